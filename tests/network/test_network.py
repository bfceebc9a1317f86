import errno
import json
import os
import pickle

import numpy as np
import pytest

import briskmlp as bm

SOFTSIGN = bm.Activation(lambda z: z / (1 + abs(z)), lambda z: 1 / (1 + abs(z)) ** 2)


def test_shapes_of_one_row_and_of_many():
    net = bm.Network([4, 5, 3], seed=0)
    assert (net.run([1, 2, 3, 4]).shape, net.run(np.ones((1, 4))).shape) == ((3,), (1, 3))
    assert [a.shape for a in net.activations(np.ones(4))] == [(5,), (3,)]
    assert [w.shape for w in net.parameters.weights] == [(5, 4), (3, 5)]
    assert net.run(np.ones(4)).dtype == np.float32
    for row, message in ((np.ones(5), "4 inputs"), (np.full(4, np.nan), "NaN in row 0")):
        with pytest.raises(ValueError, match=message):
            net.run(row)


def test_parameters_are_values_with_arithmetic():
    net = bm.Network([2, 3, 1], seed=0)
    p = net.parameters
    np.testing.assert_allclose(
        (np.float64(3) * p - p / 2 + -p * p + (1 - p)).flat, 1.5 * p.flat - p.flat**2 + 1, 1e-5
    )
    assert p.flat.size == 13
    p.flat[:] = 0
    assert p == net.parameters.zeros_like() != net.parameters
    with pytest.raises(ValueError, match="sizes differ"):
        p + bm.Network([2, 4, 1]).parameters
    with pytest.raises(ValueError, match="NaN"):
        net.parameters = p + np.nan


def test_initializers_have_their_published_scales():
    first = bm.Network([4, 9, 3], "tanh", seed=0).parameters
    lengths = np.hypot(np.linalg.norm(first.weights[0], axis=1), first.biases[0])
    np.testing.assert_allclose(lengths, 0.7 * 9 ** (1 / 4), 1e-6)
    for name, variance in (("uniform", 1 / 12), ("glorot", 2 / 500), ("he", 2 / 200)):
        weights = bm.Network([200, 300, 1], seed=0, initializer=name).parameters.weights[0]
        assert weights.var() == pytest.approx(variance, 0.02)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"sizes": [3]}, "sizes must list"),
        ({"sizes": [3, 0, 1]}, "whole number, 1 or more"),
        ({"sizes": [10**5, 10**5]}, "over the limit"),
        ({"activation": "rellu"}, "choose from sigmoid"),
        ({"activation": "softmax"}, "softmax is for an output layer"),
        ({"output": "tanh", "loss": "cross_entropy"}, "needs a sigmoid or softmax"),
        ({"dtype": "float16"}, "float32 or float64"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(ValueError, match=message):
        bm.Network(**{"sizes": [3, 4, 2]} | settings)


def test_own_functions_must_be_handed_to_load(tmp_path):
    net, path = bm.Network([2, 3, 1], SOFTSIGN, seed=0), tmp_path / "net.safetensors"
    net.save(path)
    with pytest.raises(ValueError, match=r"own activation.*load\(path, activation="):
        bm.load(path)
    with pytest.raises(ValueError, match="computes something else"):
        bm.load(path, activation=bm.Activation(lambda z: z, lambda z: 1))
    for other in (bm.load(path, activation=SOFTSIGN), pickle.loads(pickle.dumps(net))):
        assert other.run([1, 2]) == net.run([1, 2])


def test_a_newer_format_is_refused(tmp_path):
    bm.Network([2, 1]).save(path := tmp_path / "net.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"version": 99}))
    with pytest.raises(ValueError, match="newer format version 99"):
        bm.load(path)


def test_a_full_disk_leaves_the_earlier_file(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    old = bm.Network([2, 1])
    old.save(path := tmp_path / "net.safetensors")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space left"):
        bm.Network([2, 1]).save(path)
    assert bm.load(path).parameters == old.parameters
    assert list(tmp_path.iterdir()) == [path]
