"""The whole run is one `jit` of a `lax.scan`, with the data already on the device."""

import jax
import jax.numpy as jnp
import numpy as np

ACTIVATIONS = {"relu": jax.nn.relu, "tanh": jnp.tanh, "sigmoid": jax.nn.sigmoid}


def sgd(workload, step, w, g, a, b):
    return w - workload.rate * g, a, b


def adam(workload, step, w, g, mean, square):
    mean, square = 0.9 * mean + 0.1 * g, 0.999 * square + 0.001 * g * g
    rate = workload.rate * jnp.sqrt(1 - 0.999**step) / (1 - 0.9**step)
    return w - rate * mean / (jnp.sqrt(square) + 1e-8), mean, square


def rprop(workload, step, w, g, previous, size):
    turn = jnp.sign(g) * jnp.sign(previous)
    size = jnp.clip(size * jnp.where(turn > 0, 1.2, jnp.where(turn < 0, 0.5, 1)), 1e-6, 50)
    g = jnp.where(turn < 0, 0, g)
    return w - jnp.sign(g) * size, g, size


def prepare(workload, X, Y, threads):
    if workload.entries:  # its gradients are dense
        return None
    jax.config.update("jax_enable_x64", workload.dtype == "float64")
    start, rule = workload.network().parameters, globals()[workload.optimizer]
    start = [
        jnp.array(x) for w, b in zip(start.weights, start.biases, strict=True) for x in (w.T, b)
    ]
    X, Y = jnp.array(X), jnp.array(Y)

    def loss(parameters, x, y):
        for w, b in zip(parameters[::2], parameters[1::2], strict=True):
            z = x @ w + b
            x = ACTIVATIONS[workload.activation](z)
        if workload.output == "softmax":
            return -jnp.take_along_axis(jax.nn.log_softmax(z), y[:, None], 1).mean()
        return jnp.mean(((x if workload.output == "sigmoid" else z) - y) ** 2)

    @jax.jit
    def run(parameters, X, Y, batches):
        def step(carry, rows):
            count, state = carry
            x, y = (X, Y) if rows is None else (X[rows], Y[rows])
            gradient = jax.grad(loss)([w for w, _, _ in state], x, y)
            pairs = zip(state, gradient, strict=True)
            return (count + 1, [rule(workload, count, w, g, a, b) for (w, a, b), g in pairs]), None

        state = [(w, 0 * w, 0 * w + 0.1 * (rule is rprop)) for w in parameters]
        length = None if workload.batch else workload.epochs
        (_, state), _ = jax.lax.scan(step, (jnp.ones((), X.dtype), state), batches, length)
        return [w for w, _, _ in state]

    def train():
        batches, random = None, np.random.default_rng(0)
        if workload.batch:
            orders = [random.permutation(len(X)) for _ in range(workload.epochs)]
            batches = np.array(orders, np.int32).reshape(-1, workload.batch)
        end = jax.block_until_ready(run(start, X, Y, batches))
        return lambda: ([np.array(w).T for w in end[::2]], [np.array(b) for b in end[1::2]])

    return train
