import warnings

from sklearn.neural_network import MLPClassifier, MLPRegressor
from threadpoolctl import threadpool_limits


def prepare(workload, X, Y, threads):
    if workload.optimizer == "rprop" or workload.entries:  # its gradients are dense
        return None
    start, regression = workload.network().parameters, workload.output == "identity"
    halved = regression and workload.optimizer == "sgd"  # its squared loss is half of ours

    class Model(MLPRegressor if regression else MLPClassifier):
        def _initialize(self, *arguments):
            super()._initialize(*arguments)
            # It gives two classes one output, and drops classes that no row has.
            for layer, (w, b) in enumerate(zip(start.weights, start.biases, strict=True)):
                if self.coefs_[layer].shape == w.T.shape:
                    self.coefs_[layer][:], self.intercepts_[layer][:] = w.T, b

    def train():
        model = Model(
            hidden_layer_sizes=workload.sizes[1:-1],
            activation=workload.activation.replace("sigmoid", "logistic"),
            solver=workload.optimizer,
            alpha=0,
            batch_size=workload.batch,
            learning_rate_init=workload.rate * (2 if halved else 1),
            momentum=0,
            max_iter=workload.epochs,
            n_iter_no_change=workload.epochs,
            random_state=0,
        )
        with threadpool_limits(threads), warnings.catch_warnings(action="ignore"):
            model.fit(X, Y.ravel())
        return lambda: _in_our_shape(model, start)

    return train


def _in_our_shape(model, start):
    weights, biases = [w.T for w in model.coefs_], list(model.intercepts_)
    if weights[-1].shape != start.weights[-1].shape:
        last, offsets = 0 * start.weights[-1], 0 * start.biases[-1] - 50
        offsets[model.classes_[0]] = 0
        classes = model.classes_[-len(biases[-1]) :]
        last[classes], offsets[classes] = weights[-1], biases[-1]
        weights[-1], biases[-1] = last, offsets
    return weights, biases
