"""Iris flowers, two ways: a bare network on scaled inputs, and the estimator on raw ones."""

from sklearn.datasets import load_iris
from sklearn.model_selection import train_test_split

import briskmlp as bm

X, X_test, y, y_test = train_test_split(*load_iris(return_X_y=True), random_state=0)

net = bm.Network([4, 4, 3], seed=0)
net.train(X / X.max(0), y)
print(f"network accuracy {(net.run(X_test / X.max(0)).argmax(1) == y_test).mean():.2f}")

model = bm.MLPClassifier(random_state=0).fit(X, y)
print(f"estimator accuracy {model.score(X_test, y_test):.2f}")
