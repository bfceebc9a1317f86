import math

import numpy as np
import oracle
import pytest

import briskmlp as bm

OUTPUTS = list(oracle.ACTIVATIONS)
HIDDEN = [name for name in OUTPUTS if name != "softmax"]
PAIRS = [(output, loss, 0) for output in OUTPUTS for loss in ("squared", "absolute", "huber")]
PAIRS += [(output, "cross_entropy", s) for output in ("sigmoid", "softmax") for s in (0, 0.1)]
PAIRS += [("exp", "poisson", 0)]


def finite_differences(loss, parameters):
    steps = 1e-6 * np.eye(parameters.flat.size)
    pairs = (
        (parameters + parameters.with_flat(h), parameters - parameters.with_flat(h)) for h in steps
    )
    return np.array([(loss(up) - loss(down)) / 2e-6 for up, down in pairs])


@pytest.mark.parametrize("hidden", HIDDEN)
@pytest.mark.parametrize(("output", "loss", "smoothing"), PAIRS)
def test_gradients_match_finite_differences_of_numpy(hidden, output, loss, smoothing):
    random = np.random.default_rng(0)
    X, Y, weights = random.normal(size=(7, 2)), random.dirichlet([1] * 3, 7), random.random(7)
    net = bm.Network(
        [2, 3, 3],
        hidden,
        output,
        loss,
        "float64",
        3,
        initializer="uniform",
        label_smoothing=smoothing,
    )
    assert net.loss(X, Y, weights) == pytest.approx(
        oracle.loss(net, X, Y, weights=weights), rel=1e-5 if "step" in hidden + output else 1e-12
    )
    expected = finite_differences(lambda p: oracle.loss(net, X, Y, p, weights), net.parameters)
    np.testing.assert_allclose(net.gradient(X, Y, weights).flat, expected, atol=1e-7)


def applied(activation, z, dtype):
    net = bm.Network([1, 1], output=activation, dtype=dtype)
    net.parameters = bm.Parameters([[[1]]], [[0]])
    return net.run(z.reshape(-1, 1))[:, 0]


@pytest.mark.parametrize(("dtype", "rtol"), [("float32", 1e-6), ("float64", 1e-14)])
def test_elementary_functions_are_accurate_across_their_range(dtype, rtol):
    sizes = np.geomspace(1e-30, 80, 4000).astype(dtype)
    z = np.concatenate([-sizes, [0], sizes]).astype(dtype)
    for name in ("sigmoid", "tanh", "silu", "exp"):
        np.testing.assert_allclose(
            applied(name, z, dtype), oracle.ACTIVATIONS[name](z.astype(float)), rtol
        )
    for function in (np.log, np.log1p):
        own = bm.Activation(function, lambda z: 1 / z)
        np.testing.assert_allclose(applied(own, sizes, dtype), function(sizes.astype(float)), rtol)
    assert applied("sigmoid", np.array([-1e30, 1e30]), dtype).tolist() == [0, 1]


@pytest.mark.parametrize("output", ["sigmoid", "softmax"])
def test_cross_entropy_comes_from_the_logits(output):
    net = bm.Network([1, 2], output=output, loss="cross_entropy")
    net.parameters = bm.Parameters([[[500], [-500]]], [[0, 0]])
    assert net.loss([[1]], [[0, 1]]) == pytest.approx(1000)
    np.testing.assert_allclose(net.gradient([[1]], [[0, 1]]).biases[0], [1, -1])


def softplus(z):
    return max(z, 0) + math.log1p(np.exp(-abs(z)))


def test_own_functions_match_their_python_selves():
    softsign = bm.Activation(lambda z: z / (1 + abs(z)), lambda z: 1 / (1 + abs(z)) ** 2)
    output = bm.Activation(lambda z: softplus(z), lambda z: 1 / (1 + math.exp(-z)))
    cubic = bm.Loss(lambda a, y: abs(a - y) ** 3, lambda a, y: 3 * (a - y) * abs(a - y))
    net = bm.Network([2, 3, 2], softsign, output, cubic, "float64", seed=0)
    X, Y = np.random.default_rng(0).random((2, 5, 2))

    def loss(p):
        hidden = softsign.value(X @ p.weights[0].T + p.biases[0])
        return cubic.value(np.logaddexp(0, hidden @ p.weights[1].T + p.biases[1]), Y).mean()

    assert net.loss(X, Y) == pytest.approx(loss(net.parameters), rel=1e-12)
    np.testing.assert_allclose(
        net.gradient(X, Y).flat, finite_differences(loss, net.parameters), atol=1e-8
    )


def test_a_number_that_a_function_names_is_read_afresh():
    slope = 2.0
    scaled = bm.Activation(lambda z: slope * z, lambda z: slope)
    assert applied(scaled, np.ones(1), "float32") == 2
    slope = 3.0
    assert applied(scaled, np.ones(1), "float32") == 3


def test_an_infinite_slope_at_zero_does_not_spoil_the_padding():
    root = bm.Activation(
        lambda z: math.sqrt(abs(z)), lambda z: math.copysign(0.5, z) / math.sqrt(abs(z))
    )
    X = np.random.default_rng(0).normal(size=(9, 2))
    for batch in (1, 9):
        result = bm.Network([2, 3, 1], root, "identity", seed=0).train(
            X, X[:, 0], bm.Adam(), 3, batch
        )
        assert result.reason == "completed"


@pytest.mark.parametrize(
    "value", [lambda z: str(z), lambda z, y: z, lambda z: {1: 2}[z], lambda z: None]
)
def test_what_cannot_be_compiled_gets_one_line(value):
    with pytest.raises(ValueError, match="activation cannot be compiled") as error:
        bm.Network([1, 2, 1], bm.Activation(value, lambda z: 1)).run([1])
    assert "\n" not in str(error.value)


def test_a_function_that_raises_gives_nan_and_no_wrong_number():
    def doubled(z):
        if z > 1:
            raise ValueError("too large")
        return 2 * z

    net = bm.Network([1, 1], output=bm.Activation(doubled, lambda z: 2))
    net.parameters = bm.Parameters([[[1]]], [[0]])
    assert net.run([[0.5], [0.25]]).tolist() == [[1], [0.5]]
    assert np.isnan(net.run([[0.5], [3], [0.25]])).all()
    with pytest.warns(bm.DivergenceWarning):
        net.train([[3]], [[0]], epochs=1)
