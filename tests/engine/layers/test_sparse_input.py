"""Sparse matrices of many columns, against their dense form and a lazy optimiser in NumPy."""

import numpy as np
import oracle
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import briskmlp as bm

pytestmark = pytest.mark.usefixtures("fenced_memory")


def problem(rows, columns=1100, hidden=(20,), outputs=2, dtype="float64", activation="tanh"):
    random = np.random.default_rng([rows, columns])
    X = sparse.random_array((rows, columns), density=0.01, format="lil", rng=random)
    X[0, :], X[-1, -1] = 0, 2  # a row with no entries, unless it is the last; the last column
    sizes = [columns, *hidden, outputs]
    net = bm.Network(sizes, activation, "identity", dtype=dtype, seed=0, initializer="glorot")
    return net, X.tocsr(), random.normal(size=(rows, outputs))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@given(
    rows=st.sampled_from([1, 2, 7, 50, 300]),
    columns=st.sampled_from([1001, 1024, 1537]),
    hidden=st.lists(st.sampled_from([1, 8, 17, 48, 64, 150]), max_size=2),
    outputs=st.sampled_from([1, 3, 13]),
    threads=st.sampled_from([1, 2, 5]),
    momentum=st.sampled_from([0, 0.5]),
)
def test_random_shapes(dtype, rows, columns, hidden, outputs, threads, momentum):
    net, X, Y = problem(rows, columns, hidden, outputs, dtype)
    net.input_scales[:] = np.linspace(0.5, 2, columns)
    close = {"rtol": 0, "atol": 3e-5 if dtype == "float32" else 1e-12}
    start, gradient = net.parameters, oracle.gradient(net, X.toarray(), Y)
    np.testing.assert_allclose(net.run(X), oracle.layers(net, X.toarray())[-1], **close)
    np.testing.assert_array_equal(net.run(X[-1:]), net.run(X)[-1:])
    np.testing.assert_allclose(net.gradient(X, Y).flat, gradient.flat, **close)
    net.train(X, Y, bm.SGD(0.5, momentum), epochs=1, threads=threads)
    np.testing.assert_allclose(net.parameters.flat, (start - 0.5 * gradient).flat, **close)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("hidden", [(), (40,), (70, 60)])
def test_adam_moves_only_the_inputs_that_a_batch_has(hidden, threads):
    net, X, Y = problem(45, hidden=hidden)
    start, l2, decay, columns = net.parameters, 0.1, 0.2, X.shape[1]
    values = np.r_[net.input_scales, start.flat]
    mean, square = np.zeros((2, len(values)))
    is_weight = bm.Parameters([w * 0 + 1 for w in start.weights], [b * 0 for b in start.biases])
    is_weight = np.r_[np.zeros(columns), is_weight.flat]
    for step in range(1, 7):
        x, y = X[(step - 1) % 3 * 15 :][:15].toarray(), Y[(step - 1) % 3 * 15 :][:15]
        net.input_scales[:], net.parameters = values[:columns], start.with_flat(values[columns:])
        gradient, moves = oracle.gradient(net, x, y), start.zeros_like() + 1
        by_scale = (gradient.weights[0] * net.parameters.weights[0]).sum(0) / values[:columns]
        moves.weights[0][:] = x.any(0)
        moves = np.r_[x.any(0), moves.flat] != 0
        g = np.r_[by_scale, gradient.flat] + l2 * is_weight * values
        mean = np.where(moves, 0.9 * mean + 0.1 * g, mean)
        square = np.where(moves, 0.999 * square + 0.001 * g * g, square)
        move = mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.999**step)) + 1e-8)
        rate = 0.01 * np.r_[[3] * columns, [1] * start.flat.size]
        values = values - moves * rate * (move + decay * is_weight * values)
    net.input_scales[:], net.parameters = 1, start
    adam = bm.Adam(0.01, weight_decay=decay)
    net.train(X, Y, adam, 2, 15, l2=l2, scale_rate=3, shuffle=False, threads=threads)
    np.testing.assert_allclose(np.r_[net.input_scales, net.parameters.flat], values, 0, 1e-9)


@pytest.mark.parametrize("threads", [1, 3])
def test_a_run_goes_on_exactly_from_a_file(tmp_path, threads):
    (whole, X, Y), (first, _, _) = problem(100, dtype="float32"), problem(100, dtype="float32")
    options = {"batch_size": 16, "l2": 0.01, "dropout": 0.1, "scale_rate": 2, "threads": threads}
    whole.train(X, Y, bm.Adam(), steps=20, **options)
    first.train(X, Y, bm.Adam(), steps=9, **options)
    first.save(tmp_path / "net.safetensors")
    second = bm.load(tmp_path / "net.safetensors")
    second.train(X, Y, bm.Adam(), steps=11, **options)
    np.testing.assert_array_equal(second.state.flat, whole.state.flat)


def test_a_diverged_run_keeps_the_weights_of_its_good_steps():
    (net, X, Y), (again, _, _) = (problem(64, activation="identity") for _ in range(2))
    with pytest.warns(bm.DivergenceWarning):
        steps = net.train(X, Y, bm.SGD(1e3, 0.5), 100, 16).steps
    again.train(X, Y, bm.SGD(1e3, 0.5), steps=steps, batch_size=16)
    assert steps > 1 and net.parameters == again.parameters


def test_repeated_and_unsorted_columns_add_up():
    net, _, _ = problem(1)
    X = sparse.csr_array(([1.0, 2, 3], [900, 5, 900], [0, 3]), shape=(1, 1100))
    expected = oracle.gradient(net, X.toarray(), np.ones((1, 2)))
    np.testing.assert_allclose(net.gradient(X, np.ones((1, 2))).flat, expected.flat, 0, 1e-12)


def test_bad_input_is_named():
    net, X, Y = problem(30)
    X.data[-1] = np.inf
    for use in (net.run, lambda X: net.train(X, Y, bm.Adam(), 1, 8)):
        with pytest.raises(ValueError, match="infinity in row 29, column 1099"):
            use(X)
