import numpy as np
import pytest
from scipy import optimize

from briskmlp.models.ensemble.selection import Selection
from briskmlp.models.model import Data
from briskmlp.network.losses import CROSS_ENTROPY, SQUARED

RANDOM = np.random.default_rng(0)


def selection(targets, candidates, loss):
    halves = [Data(None, half) for half in np.split(targets, 2)]
    chosen = Selection(halves, loss)
    for outputs in candidates:
        chosen.add(np.split(outputs, 2))
    return chosen


def best_weights(loss_of, count):
    rule = {"type": "eq", "fun": lambda w: w.sum() - 1}
    start = np.full(count, 1 / count)
    return optimize.minimize(loss_of, start, bounds=[(0, 1)] * count, constraints=rule).x


def test_weights_for_numbers_are_the_best_and_a_useless_candidate_gets_none():
    y = RANDOM.normal(size=(4000, 1)).astype(np.float32)
    outputs = np.array([y + RANDOM.normal(0, spread, y.shape) for spread in (1, 1.5, 20)], "f")
    expected = best_weights(lambda w: np.mean((np.tensordot(w, outputs, 1) - y) ** 2), 3)
    weights = selection(y, outputs, SQUARED).weights()
    assert weights == pytest.approx(expected, abs=0.04) and weights[2] == 0


def test_weights_for_classes_nearly_minimise_the_log_loss():
    logits = RANDOM.normal(0, 1.5, 4000)
    y = (RANDOM.logistic(size=4000) < logits).astype(np.int32)
    p = 1 / (1 + np.exp(-logits - RANDOM.normal(0, [[0.6], [1.0]], (2, 4000))))
    expected = best_weights(lambda w: -np.log(np.where(y, w @ p, 1 - w @ p)).mean(), 2)
    weights = selection(y, np.stack([1 - p, p], 2), CROSS_ENTROPY).weights()
    assert weights == pytest.approx(expected, abs=0.08)


def test_weights_without_a_fold_know_nothing_of_it():
    y = np.zeros((100, 1), np.float32)
    right_at_first = np.repeat([0.0, 1.0], 50)[:, None].astype(np.float32)
    chosen = selection(y, [right_at_first, right_at_first[::-1].copy()], SQUARED)
    assert chosen.weights(without=0).tolist() == [0, 1]


def test_a_candidate_that_is_sure_and_often_wrong_gets_its_true_weight():
    logits = RANDOM.normal(0, 1, 4000)
    y = (RANDOM.logistic(size=4000) < logits).astype(np.int32)
    said = [logits, logits + RANDOM.normal(0, 0.2, 4000), 8 * (logits + RANDOM.normal(0, 1, 4000))]
    p = 1 / (1 + np.exp(-np.array(said)))
    expected = best_weights(lambda w: -np.log(np.where(y, w @ p, 1 - w @ p) + 1e-9).mean(), 3)
    weights = selection(y, np.stack([1 - p, p], 2), CROSS_ENTROPY).weights()
    assert weights[2] == pytest.approx(expected[2], abs=0.04)
