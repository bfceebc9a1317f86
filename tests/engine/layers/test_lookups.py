"""Levels and bins that are looked up, against the same inputs worked out by NumPy."""

from itertools import pairwise

import numpy as np
import oracle
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import briskmlp as bm
from briskmlp.engine.predictor import Predictor
from briskmlp.engine.step.readers import Rows, for_ensemble
from briskmlp.models.features.features import Feature, Features
from briskmlp.models.features.shapes import MATCH, RAMP, SOFT, WAVE

pytestmark = pytest.mark.usefixtures("fenced_memory")


def table(random, rows):
    """Two columns of codes, some unknown, and two of numbers. All have gaps."""
    X = np.hstack([random.integers(-1, 45, (rows, 2)), random.normal(size=(rows, 2)).round(1)])
    return np.where(random.random(X.shape) < 0.1, np.nan, X)


def some_features(random, levels, bins, others, odd=False):
    """As after pruning, some levels and bins are left out. `odd` ones are of a hand-made file."""
    found = [Feature(shape, 2, 0.1, 0.7, 0.25) for shape in (SOFT, WAVE) for _ in range(others)]
    for j in (0, 1):
        found += [
            Feature(MATCH, j, code, 1, 1) for code in np.sort(random.permutation(40)[:levels])
        ]
    for j in (2, 3):
        edges = np.sort(random.permutation(60)[: bins + 1] / 10 - 3)
        for low, high in list(pairwise(edges)):
            fill = np.clip((0.05 - low) / (high - low), 0, 1) - 0.5
            if random.random() < 0.9:
                found.append(Feature(RAMP, j, (low + high) / 2, 1 / (high - low), fill))
    for change in ({"fill": 0}, {"scale": -1}, {"offset": 0.3}, {"scale": 0}) if odd else ():
        i = random.integers(len(found))
        found[i] = found[i]._replace(**change)
    return Features.of(4, [each._replace(height=random.uniform(0.2, 1)) for each in found])


def by_numpy(X, f):
    x = X[:, f.source]
    t = np.where(np.isnan(x), f.fill, (x - f.offset) * f.scale)
    shapes = [t, t / np.sqrt(1 + t * t / 9), t == 0, 4 * abs(t - t.round()) - 1, t.clip(-0.5, 0.5)]
    return np.choose(f.shape, shapes) * f.height


@settings(max_examples=120)
@given(
    counts=st.sampled_from([(30, 0), (0, 40), (9, 25), (40, 31), (2, 30), (25, 2)]),
    others=st.sampled_from([0, 1, 9]),
    layers=st.sampled_from([[1], [13], [5, 2], [16, 1], [40, 3], [130, 9, 1]]),
    rows=st.sampled_from([1, 3, 5, 50, 300]),
    dtype=st.sampled_from(["float32", "float64"]),
    threads=st.sampled_from([1, 3]),
    momentum=st.sampled_from([0, 0.5]),
    odd=st.booleans(),
)
def test_answers_and_steps(counts, others, layers, rows, dtype, threads, momentum, odd):
    random = np.random.default_rng([*counts, rows])
    X, features = table(random, rows), some_features(random, *counts, others, odd)
    assert odd or features.reading.lookup_entries
    listed, dense = Rows(X, rows, features.reading), by_numpy(X, features)
    Y, close = random.normal(size=(rows, layers[-1])), 3e-5 if dtype == "float32" else 1e-11
    net = bm.Network(
        [len(features), *layers], "tanh", "identity", dtype=dtype, initializer="glorot", seed=0
    )
    start, gradient = net.parameters, oracle.gradient(net, dense, Y)

    answers = net.run(listed)
    np.testing.assert_allclose(answers, oracle.layers(net, dense)[-1], atol=close)
    np.testing.assert_array_equal(net.run(Rows(X[-1:], 1, features.reading)), answers[-1:])
    net.train(listed, Y, bm.SGD(0.5, momentum), epochs=1, threads=threads)
    np.testing.assert_allclose(net.parameters.flat, (start - 0.5 * gradient).flat, atol=close)


@pytest.mark.parametrize("batch", [7, 64, None])
def test_multipliers_are_learned_as_for_dense_rows(batch):
    random = np.random.default_rng(0)
    X, features, Y = table(random, 400), some_features(random, 20, 25, 3), random.random((400, 1))
    states = []
    for inputs in (Rows(X, 400, features.reading), by_numpy(X, features)):
        net = bm.Network([len(features), 24, 1], "tanh", dtype="float64", seed=0)
        net.train(inputs, Y, bm.SGD(0.1, 0.5), 3, batch, None, scale_rate=5)
        states.append(net.state.flat)
    np.testing.assert_allclose(*states, atol=1e-10)


@pytest.mark.parametrize("column", [0, 3])
def test_infinity_is_refused_and_leaves_nothing_behind(column):
    random = np.random.default_rng(0)
    X, features = table(random, 60), some_features(random, 20, 25, 0)
    net = bm.Network([len(features), 24, 1], seed=0)
    before, bad = net.run(Rows(X, 60, features.reading)), X.copy()
    bad[55, column] = np.inf
    with pytest.raises(ValueError, match=f"infinity in row 55, column {column}"):
        net.run(Rows(bad, 60, features.reading))
    np.testing.assert_array_equal(net.run(Rows(X, 60, features.reading)), before)


@pytest.mark.parametrize("hidden", [[20], []])
def test_an_ensemble_in_which_only_some_networks_look_up(hidden):
    random = np.random.default_rng(0)
    X = table(random, 333)
    each = [some_features(random, *counts) for counts in ((2, 2, 30), (30, 30, 1), (0, 20, 0))]
    nets = [
        bm.Network([len(f), *x, 2], seed=0) for f, x in zip(each, ([9], hidden, [33]), strict=True)
    ]
    predictor = Predictor([net.machine for net in nets], [1, 1, 1])
    together = predictor.predict(Rows(X, len(X), for_ensemble([f.reading for f in each])))
    alone = [oracle.layers(net, by_numpy(X, f))[-1] for net, f in zip(nets, each, strict=True)]
    np.testing.assert_allclose(together, np.mean(alone, 0), atol=1e-5)
