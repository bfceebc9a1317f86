"""Training with bfloat16 products, against NumPy's on operands that are rounded alike."""

import pickle

import numpy as np
import oracle
import pytest
from hypothesis import given
from hypothesis import strategies as st

import briskmlp as bm
from briskmlp.engine.simd import target

pytestmark = pytest.mark.usefixtures("fenced_memory")
needs_the_instruction = pytest.mark.skipif(not target.has_bfloat16(), reason="no AVX512-BF16")
SIZES = st.sampled_from([48, 49, 63, 64, 65, 80, 81, 97, 193, 250])


def network(sizes, dtype="bfloat16"):
    return bm.Network(sizes, "tanh", "identity", dtype=dtype, seed=0, initializer="glorot")


def rounded(x):
    return ((np.float32(x).view(np.uint32) + 0x8000) & 0xFFFF0000).view(np.float32).astype(float)


@needs_the_instruction
@given(inputs=SIZES, outputs=SIZES, rows=st.sampled_from([48, 49, 64, 65, 97, 143]))
def test_a_product_is_that_of_the_rounded_operands(inputs, outputs, rows):
    random, net = np.random.default_rng(0), network([inputs, outputs])
    X, Y = random.normal(size=(rows, inputs)), random.normal(size=(rows, outputs))
    expected = np.mean((rounded(X) @ rounded(net.parameters.weights[0]).T - Y) ** 2)
    assert net.train(X, Y, bm.SGD(0, 0.5), 1, threads=1).error == pytest.approx(expected, 1e-6)


@needs_the_instruction
@given(
    sizes=st.lists(SIZES, min_size=2, max_size=4),
    rows=st.sampled_from([47, 48, 97, 150, 700]),
    density=st.sampled_from([1, 0.1]),
    threads=st.sampled_from([1, 2, 3]),
)
def test_a_step_is_close_to_the_exact_one(sizes, rows, density, threads):
    random, net = np.random.default_rng(0), network(sizes)
    X = random.normal(size=(rows, sizes[0])) * (random.random((rows, sizes[0])) < density)
    Y, start = random.normal(size=(rows, sizes[-1])), net.parameters
    gradient = oracle.gradient(net, X, Y)
    net.train(X, Y, bm.SGD(1, 0.5), 1, threads=threads)
    for ours, exact in zip((start - net.parameters).weights, gradient.weights, strict=True):
        assert abs(ours - exact).max() < 0.02 * abs(exact).max()


def test_predictions_and_gradients_are_exact_and_so_is_training_on_other_cpus(monkeypatch):
    X, Y = np.random.default_rng(0).normal(size=(2, 100, 64))
    net, exact = network([64, 64, 64]), network([64, 64, 64], "float32")
    np.testing.assert_array_equal(net.run(X), exact.run(X))
    assert net.gradient(X, Y) == exact.gradient(X, Y)
    monkeypatch.setattr(target, "has_bfloat16", lambda: False)
    assert net.train(X, Y, bm.Adam(), 2).history == exact.train(X, Y, bm.Adam(), 2).history


def test_the_choice_survives_a_file_a_copy_and_a_pickle(tmp_path):
    net = network([3, 2])
    net.save(tmp_path / "net.safetensors")
    for other in (
        bm.load(tmp_path / "net.safetensors"),
        net.copy(),
        pickle.loads(pickle.dumps(net)),
    ):
        assert other.machine.bfloat16 and other.parameters == net.parameters
