import briskmlp as bm


def prepare(workload, X, Y, threads, dtype=None):
    """Unlike the peers', our time includes building the network and checking the data."""
    if workload.optimizer == "rprop":
        optimizer = bm.Rprop("irprop-")  # the variant that the peers have
    else:
        optimizer = {"adam": bm.Adam, "sgd": bm.SGD}[workload.optimizer](workload.rate)

    def train():
        net = workload.network(dtype)
        net.train(X, Y, optimizer, workload.epochs, workload.batch, None, threads=threads)
        return lambda: (net.parameters.weights, net.parameters.biases)

    return train
