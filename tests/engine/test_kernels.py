"""The engine against NumPy. `test_targets.py` runs this file again for other CPUs' tiles."""

import math

import numpy as np
import oracle
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy import sparse

import briskmlp as bm
from briskmlp.engine.layers import layout
from briskmlp.engine.parallel import division
from briskmlp.engine.predictor import Predictor
from briskmlp.engine.step.readers import Reading, Rows

EDGES = [1, 2, 3, 4, 5, 6, 7, 8, 9, 11, 12, 13, 15, 16, 17, 31, 32, 33, 47, 48, 49, 63, 64, 65]
FAR_EDGES = [127, 128, 129, 143, 144, 145, 193, 287, 288, 289]
DTYPES = pytest.mark.parametrize("dtype", ["float32", "float64"])
pytestmark = pytest.mark.usefixtures("fenced_memory")


def fenced(array):
    copy = layout.zeros(array.size, array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def compare(sizes, rows, dtype, activation="tanh", density=1.0, threads=1, momentum=0.5):
    random = np.random.default_rng([*sizes, rows])
    X = random.normal(size=(rows, sizes[0])) * (random.random((rows, sizes[0])) < density)
    X, Y = fenced(X.astype(dtype)), fenced(random.normal(size=(rows, sizes[-1])).astype(dtype))
    net = bm.Network(sizes, activation, "identity", dtype=dtype, seed=1, initializer="glorot")
    start = net.parameters
    net.parameters = start = start + start.with_flat(random.normal(0, 0.02, start.flat.size))
    close = {"rtol": 0, "atol": 3e-5 if dtype == "float32" else 1e-12}

    for ours, theirs in zip(net.activations(X), oracle.layers(net, X)[1:], strict=True):
        np.testing.assert_allclose(ours, theirs, **close)
    np.testing.assert_array_equal(net.run(X[-1]), net.run(X)[-1])
    np.testing.assert_allclose(net.loss(X, Y), oracle.loss(net, X, Y), **close)
    gradient = oracle.gradient(net, X, Y)
    np.testing.assert_allclose(net.gradient(X, Y).flat, gradient.flat, **close)
    net.train(X, Y, bm.SGD(0.5, momentum), epochs=1, threads=threads)
    np.testing.assert_allclose(net.parameters.flat, (start - 0.5 * gradient).flat, **close)
    padding = net.state.flat.copy()
    zeros = start.zeros_like()
    net.state.layout.pack(zeros.weights, zeros.biases, padding)
    assert not padding[sizes[0] :].any()


@DTYPES
def test_every_width_and_row_count_around_a_tile_edge(dtype):
    for edge in EDGES + FAR_EDGES:
        compare([edge, 5, 3], 10, dtype)
        compare([5, edge, 3], 20, dtype)
        compare([5, 19, edge], 10, dtype)
        compare([18, 21, 2], edge, dtype)
        compare([edge, edge, edge], edge, dtype, threads=2)


@DTYPES
@settings(max_examples=150)
@given(
    sizes=st.lists(st.sampled_from(EDGES + FAR_EDGES), min_size=2, max_size=5),
    rows=st.sampled_from([*EDGES, *FAR_EDGES, 700]),
    density=st.sampled_from([1, 0.15, 0]),
    threads=st.sampled_from([1, 2, 3, 16]),
    momentum=st.sampled_from([0, 0.5]),
)
def test_random_shapes(dtype, sizes, rows, density, threads, momentum):
    compare(sizes, rows, dtype, "tanh", density, threads, momentum)


@DTYPES
@settings(max_examples=150)
@given(
    inputs=st.integers(1, 16),
    hidden=st.lists(st.integers(1, 8), max_size=3),
    outputs=st.integers(1, 12),
    rows=st.sampled_from([16, 17, 23, 24, 47, 49, 100, 288, 289, 577]),
    threads=st.sampled_from([1, 2, 3]),
)
def test_tiny_networks(dtype, inputs, hidden, outputs, rows, threads):
    compare([inputs, *hidden, outputs], rows, dtype, threads=threads)


@DTYPES
@settings(max_examples=60)
@given(
    ends=st.tuples(st.sampled_from(EDGES), st.sampled_from(EDGES)),
    hidden=st.lists(
        st.lists(st.sampled_from(EDGES + FAR_EDGES), max_size=2), min_size=2, max_size=4
    ),
    rows=st.sampled_from([1, 2, 17, 289, 700]),
)
def test_the_weighted_mean_of_networks_that_share_their_memory(dtype, ends, hidden, rows):
    random = np.random.default_rng(rows)
    X, weights = fenced(random.normal(size=(rows, ends[0]))), random.random(len(hidden)) + 0.1
    nets = [bm.Network([ends[0], *x, ends[1]], "tanh", dtype=dtype, seed=len(x)) for x in hidden]
    predictor = Predictor([net.machine for net in nets], weights)
    mean = predictor.predict(Rows(X, rows, Reading(ends[0])))
    expected = np.average([oracle.layers(net, X)[-1] for net in nets], 0, weights)
    np.testing.assert_allclose(mean, expected, atol=3e-5 if dtype == "float32" else 1e-12)
    np.testing.assert_array_equal(predictor.predict_row(X[-1], Reading(ends[0])), mean[-1])


@DTYPES
@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("sizes", [[4, 5, 3], [21, 32, 3], [130, 150, 20]])
@pytest.mark.parametrize("rows", [1, 50, 299, 700])
@pytest.mark.parametrize("scale_rate", [0, 2])
def test_examples_that_are_cached_give_the_steps_of_those_read_anew(
    dtype, threads, sizes, rows, scale_rate
):
    random = np.random.default_rng(0)
    X, Y = random.normal(size=(rows, sizes[0])), random.random((rows, sizes[-1]))
    weights = random.random(rows)
    options = {"sample_weight": weights, "scale_rate": scale_rate, "threads": threads}
    at_once, singly = (bm.Network(sizes, dtype=dtype, seed=0) for _ in range(2))
    at_once.train(X, Y, bm.Adam(), 3, error_threshold=None, **options)
    for _ in range(3):
        singly.train(X, Y, bm.Adam(), 1, error_threshold=None, **options)
    np.testing.assert_array_equal(at_once.state.flat, singly.state.flat)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("batch", [1, 7, 13, 64, 65])
def test_rows_picked_ahead_are_those_picked_when_needed(threads, batch):
    random = np.random.default_rng(0)
    X, Y = fenced(random.normal(size=(263, 60))), random.random((263, 2))
    at_once, singly = (bm.Network([60, 40, 2], seed=0) for _ in range(2))
    options = {"batch_size": batch, "error_threshold": None, "threads": threads}
    for _ in range(at_once.train(X, Y, bm.Adam(), 2, **options).steps):
        singly.train(X, Y, bm.Adam(), steps=1, **options)
    np.testing.assert_array_equal(at_once.state.flat, singly.state.flat)


@settings(max_examples=100)
@given(rows=st.integers(1, 300), batch=st.integers(1, 70), threads=st.integers(1, 12))
@example(rows=10, batch=6, threads=4)  # the last part has a row in the short last batch alone
def test_an_epoch_that_learns_nothing_shows_the_loss_of_every_row_once(rows, batch, threads):
    random = np.random.default_rng(0)
    X, Y = random.normal(size=(rows, 200)), random.normal(size=(rows, 2))
    net = bm.Network([200, 20, 2], output="identity", dtype="float64", seed=0)
    result = net.train(X, Y, bm.SGD(0, 0.5), 2, batch, threads=threads)
    assert result.history == pytest.approx([oracle.loss(net, X, Y)] * 2)


@pytest.mark.parametrize("rows", [33, 34, 47])
@pytest.mark.parametrize("settings", [{"l2": 0.1}, {"scale_rate": 2}, {"dropout": 0.3}], ids=str)
def test_a_tiny_network_learns_as_any_other(monkeypatch, rows, settings):
    random = np.random.default_rng(0)
    X, labels = random.normal(size=(rows, 6)), random.integers(3, size=rows)

    def trained():
        net = bm.Network([6, 7, 5, 3], "silu", "softmax", "cross_entropy", "float64", seed=0)
        result = net.train(X, labels, bm.Adam(), 3, 16, threads=1, **settings)
        return [*net.state.flat, *result.history]

    as_tiny = trained()
    monkeypatch.setattr(division, "TINY_INPUTS", 0)
    np.testing.assert_allclose(as_tiny, trained(), atol=1e-9)


@DTYPES
def test_sparse_images_through_wide_relu_layers(dtype):
    compare([784, 200, 130, 10], 100, dtype, "relu", density=0.1, threads=2)


@DTYPES
@pytest.mark.parametrize("threads", [2, 3, 7])
@pytest.mark.parametrize(
    ("sizes", "rows"),
    [
        ([130, 150, 3], 1),
        ([130, 150, 121, 40], 9),
        ([9, 150, 10, 129, 20], 30),
        ([400, 333, 50], 150),
    ],
)
def test_layers_in_bands(dtype, threads, sizes, rows):
    divided = division.divide(
        layout.lay_out(tuple(sizes), np.dtype(dtype)), rows, Reading(sizes[0]), threads
    )
    assert divided.parts == threads and any(divided.banded)
    compare(sizes, rows, dtype, "relu", 0.3, threads)


@pytest.mark.parametrize(
    "settings",
    [{"l2": 0.1}, {"scale_rate": 2}, {"dropout": 0.3}, {"sample_weight": np.arange(47)}],
    ids=lambda s: next(iter(s)),
)
@pytest.mark.parametrize("optimizer", [bm.Adam(weight_decay=0.1), bm.SGD(0.1, 0.9)])
def test_the_division_changes_only_the_rounding(optimizer, settings):
    random = np.random.default_rng(0)
    X, labels = random.normal(size=(47, 70)), random.integers(3, size=47)

    def trained(threads):
        net = bm.Network([70, 90, 50, 3], "silu", "softmax", "cross_entropy", "float64", seed=0)
        result = net.train(X, labels, optimizer, 3, 15, threads=threads, **settings)
        return [*net.parameters.flat, *result.history]

    np.testing.assert_allclose(trained(3), trained(1), atol=1e-9)


@pytest.mark.parametrize("form", [np.array, sparse.csr_matrix])
@pytest.mark.parametrize(("row", "column"), [(0, 0), (0, 99), (149, 207), (150, 208), (150, 399)])
def test_bad_input_is_found_when_the_first_layer_is_in_bands(form, row, column):
    X = np.ones((151, 400))
    X[row, column] = np.nan
    with pytest.raises(ValueError, match=f"NaN in row {row}, column {column}"):
        bm.Network([400, 50, 1], seed=0).train(form(X), np.ones(151), epochs=1, threads=2)


@pytest.mark.parametrize("source", [np.uint8, np.float32, np.float64])
@pytest.mark.parametrize("threads", [2, 5])
def test_bands_of_inputs_are_read_and_scaled_as_whole_rows_are(source, threads):
    random = np.random.default_rng(0)
    X, Y = fenced(random.integers(9, size=(99, 131)).astype(source)), random.random((99, 2))
    scales = random.random(131) / 9

    def trained(threads):
        net = bm.Network([131, 70, 2], dtype="float64", seed=0)
        net.input_scales[:] = scales
        net.train(X, Y, bm.Adam(), 2, 40, threads=threads)
        return net.state.flat

    np.testing.assert_allclose(trained(threads), trained(1), atol=1e-9)


@pytest.mark.parametrize("hidden", [3, 11])
def test_an_activation_that_is_infinite_at_zero_does_not_leak_from_the_padding(hidden):
    inverse = bm.Activation(lambda z: 1 / z, lambda z: -1 / z**2)
    net = bm.Network([2, hidden, 1], inverse, "identity", dtype="float64", seed=0)
    X = np.arange(40.0).reshape(20, 2) + 1
    (w, v), (b, c) = net.parameters.weights, net.parameters.biases
    np.testing.assert_allclose(net.run(X), 1 / (X @ w.T + b) @ v.T + c)
    assert np.isfinite(net.gradient(X, X[:, :1]).flat).all()


@pytest.mark.parametrize("source", [np.uint8, np.float32, np.float64])
def test_each_source_type_is_read_to_its_last_value_and_no_further(source):
    for width in (1, 7, 8, 9, 23):
        X = fenced(np.arange(5 * width).reshape(5, width).astype(source))
        net = bm.Network([width, 2], output="identity", seed=0)
        np.testing.assert_allclose(net.run(X), oracle.layers(net, X)[-1], rtol=1e-4, atol=1e-4)


def test_no_rows_give_no_outputs():
    assert bm.Network([3, 4, 2]).run(np.zeros((0, 3))).shape == (0, 2)


@DTYPES
@pytest.mark.parametrize("output", ["softmax", "sigmoid"])
def test_one_row_gives_the_bits_that_it_does_among_many(dtype, output):
    X, labels = np.random.default_rng(0).normal(size=(20, 9)), np.arange(20) % 2
    for classes in (2, 7, 100):
        net = bm.Network([9, 11, classes], "silu", output, "cross_entropy", dtype, seed=0)
        np.testing.assert_array_equal([net.run(x) for x in X], net.run(X))
        singly = sum(net.gradient(X[i : i + 1], labels[i : i + 1]) for i in range(20)) / 20
        np.testing.assert_allclose(singly.flat, net.gradient(X, labels).flat, atol=1e-6)


def test_a_function_that_cannot_be_vectorised_compiles_quietly(capfd):
    erf = bm.Activation(lambda z: math.erf(z), lambda z: 1.128 * math.exp(-z * z))
    net = bm.Network([1, 1], output=erf)
    net.parameters = bm.Parameters([[[1]]], [[0]])
    assert net.run([0.5])[0] == pytest.approx(math.erf(0.5))
    assert capfd.readouterr() == ("", "")
