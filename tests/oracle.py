"""The network in a few lines of float64 NumPy, for the engine to be compared with."""

import numpy as np

import briskmlp as bm


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def softmax(z):
    e = np.exp(z - z.max(1, keepdims=True))
    return e / e.sum(1, keepdims=True)


KNEES = np.array([-2.646653, -1.472219, -0.549306, 0.549306, 1.472219, 2.646653])


def stepwise(z):
    return np.interp(z, KNEES, [0.005, 0.05, 0.25, 0.75, 0.95, 0.995], 0, 1)


ACTIVATIONS = {
    "sigmoid": sigmoid,
    "tanh": np.tanh,
    "relu": lambda z: np.maximum(z, 0),
    "leaky_relu": lambda z: np.maximum(z, 0.01 * z),
    "silu": lambda z: z * sigmoid(z),
    "identity": lambda z: z,
    "softmax": softmax,
    "exp": np.exp,
    "stepwise_sigmoid": stepwise,
    "stepwise_tanh": lambda z: 2 * stepwise(z) - 1,
}


def layers(net, X, parameters=None):
    parameters = parameters or net.parameters
    values = [np.asarray(X, float) * net.input_scales]
    for w, b, f in zip(
        parameters.weights, parameters.biases, [*net.hidden, net.output], strict=True
    ):
        values.append(ACTIVATIONS[f.name](values[-1] @ w.T.astype(float) + b))
    return values


def loss(net, X, Y, parameters=None, weights=None):
    a, smoothing = layers(net, X, parameters)[-1], net.label_smoothing
    error = abs(a - Y)
    if net.loss_function.name == "poisson":
        rows = (a - Y + Y * np.log(Y / a)).mean(1)
    elif net.loss_function.name != "cross_entropy":
        huber = np.where(error < 1, error**2 / 2, error - 0.5)
        rows = {"squared": error**2, "absolute": error, "huber": huber}[
            net.loss_function.name
        ].mean(1)
    elif net.output.name == "softmax":
        rows = -((Y * (1 - smoothing) + smoothing / Y.shape[1]) * np.log(a)).sum(1)
    else:
        Y = Y * (1 - smoothing) + smoothing / 2
        rows = -(Y * np.log(a) + (1 - Y) * np.log(1 - a)).sum(1)
    return np.average(rows, weights=weights)


def gradient(net, X, Y):
    """For tanh or ReLU hidden layers, an identity output and squared loss."""
    values, matrices = layers(net, X), net.parameters.weights
    delta, weights, biases = 2 * (values[-1] - Y) / Y.size, [], []
    for a, w in zip(values[-2::-1], matrices[::-1], strict=True):
        weights.insert(0, delta.T @ a)
        biases.insert(0, delta.sum(0))
        relu = net.hidden and net.hidden[0].name == "relu"
        delta = delta @ w * (a > 0 if relu else 1 - a**2)
    return bm.Parameters(weights, biases)
