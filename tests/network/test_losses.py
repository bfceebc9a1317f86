"""Losses with a parameter, against scikit-learn's, through each interface."""

import pickle

import numpy as np
import pytest
from sklearn import metrics

import briskmlp as bm

X = np.random.default_rng(0).uniform(size=(3000, 2))
GAMMA = np.random.default_rng(1).gamma(2, np.exp(X[:, 0]) / 2)
CASES = [("quantile", "quantile", q) for q in (0.1, 0.9)]
CASES += [("tweedie", "power", power) for power in (1, 1.5, 2)]


@pytest.mark.parametrize(("loss", "parameter", "value"), CASES)
def test_value_gradient_and_saving(loss, parameter, value, tmp_path):
    net = bm.Network([2, 1], output="exp", loss=loss, dtype="float64", seed=0, **{parameter: value})
    outputs = net.run(X)[:, 0]
    if loss == "quantile":
        expected = metrics.mean_pinball_loss(GAMMA, outputs, alpha=value)
    else:
        expected = metrics.mean_tweedie_deviance(GAMMA, outputs, power=value) / 2
    net.save(tmp_path / "net.json")
    for twin in (net, bm.load(tmp_path / "net.json"), pickle.loads(pickle.dumps(net))):
        assert twin.loss(X, GAMMA) == pytest.approx(expected, 1e-9)
    slope, start = net.gradient(X, GAMMA).flat.sum(), net.parameters
    net.parameters = start + 1e-7
    assert (net.loss(X, GAMMA) - expected) / 1e-7 == pytest.approx(slope, 1e-3)


def test_a_regressor_predicts_the_quantile():
    model = bm.MLPRegressor(loss="quantile", quantile=0.9, random_state=0)
    predicted = model.fit(X[:2000], GAMMA[:2000]).predict(X[2000:])
    assert np.mean(GAMMA[2000:] <= predicted) == pytest.approx(0.9, abs=0.03)


def test_a_tweedie_regressor_predicts_the_mean_of_claims():
    claims = GAMMA * (np.random.default_rng(2).random(3000) < 0.5)
    model = bm.MLPRegressor(loss="tweedie", power=1.5, random_state=0).fit(X[:2000], claims[:2000])
    assert np.median(model.predict(X[2000:]) / np.exp(X[2000:, 0])) == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"loss": "huber", "quantile": 0.9}, "huber loss takes no quantile"),
        ({"loss": "quantile", "quantile": 0}, "between 0 and 1"),
        ({"loss": "tweedie", "power": 3}, "from 1 .* to 2"),
    ],
)
def test_a_parameter_that_does_not_fit_is_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        bm.MLPRegressor(**settings).fit(X, GAMMA)
