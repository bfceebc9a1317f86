"""XOR with Rprop: the smallest job there is."""

import briskmlp as bm

X = [[0, 0], [0, 1], [1, 0], [1, 1]]
Y = [[0], [1], [1], [0]]

net = bm.Network([2, 4, 1], seed=0)
result = net.train(X, Y)
print(f"{result.reason} after {result.epochs} epochs")
print(net.run(X).round().ravel())
