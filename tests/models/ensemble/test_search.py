"""The default table model, judged on rows that it never saw."""

import itertools

import numpy as np
import pandas as pd
import pytest

import briskmlp as bm
from briskmlp.models.ensemble import search
from briskmlp.models.model import Data
from briskmlp.models.resuming import resumed
from briskmlp.models.tables.building import table_fitting
from briskmlp.models.tasks import Classification
from briskmlp.training import trainer
from briskmlp.training.settings import Settings


def test_three_columns_are_found_among_a_thousand_and_the_rest_dropped():
    X = np.random.default_rng(0).normal(size=(400, 1000))
    y = X[:, 5] - X[:, 500] + X[:, 900]
    model = bm.MLPRegressor(random_state=0).fit(X[:120], y[:120])
    assert model.score(X[120:], y[120:]) > 0.9
    heaviest = max(model.model_.members, key=lambda member: member.weight)
    assert heaviest.network.sizes[0] < 200


@pytest.mark.parametrize("form", ["{}", "p{}"])
def test_levels_beyond_the_thousandth_count_as_codes_or_text(form):
    random = np.random.default_rng(0)
    which = random.permutation(9000) % 1500
    codes = [form.format(code) for code in random.permutation(90_000)[which]]
    X = pd.DataFrame(
        {"a": list(map(int, codes)) if form == "{}" else codes, "x": random.normal(size=9000)}
    )
    y = random.normal(size=1500)[which] + random.normal(0, 0.1, 9000)
    model = bm.MLPRegressor(n_networks=2, max_iter=5, random_state=0).fit(X[:8000], y[:8000])
    assert model.score(X[8000:], y[8000:]) > 0.9


def test_pure_noise_scores_at_chance_though_much_is_chosen():
    scores = []
    for seed in range(10):
        random = np.random.default_rng(seed)
        X = np.hstack([random.normal(size=(300, 60)), random.integers(60, size=(300, 5))])
        data = Data(X, random.integers(2, size=300, dtype=np.int32))
        fitting = table_fitting(data, Classification(np.arange(2)), Settings(seed=seed, epochs=8))
        fitting.run()
        scores.append(fitting.evaluations[""].scores()["roc_auc"])
    assert np.mean(scores) < 0.55  # its standard error is 0.013


def test_probabilities_are_calibrated():
    random = np.random.default_rng(0)
    X = random.normal(size=(21_000, 4))
    chance = 1 / (1 + np.exp(1 - 1.5 * X[:, 0] - X[:, 1] * X[:, 2]))
    y = random.random(len(X)) < chance
    said = bm.MLPClassifier(random_state=0).fit(X[:1500], y[:1500]).predict_proba(X[1500:])[:, 1]
    for fifth in np.split(np.argsort(said), 5):
        assert said[fifth].mean() == pytest.approx(y[1500:][fifth].mean(), abs=0.05)


def test_a_long_tail_gets_a_log_link_that_keeps_the_total():
    random = np.random.default_rng(0)
    X = random.normal(size=(2000, 3))
    y = np.exp(5 + 1.3 * X[:, 0] + 0.8 * X[:, 1] + random.normal(0, 0.3, 2000))
    model = bm.MLPRegressor(random_state=0).fit(X[:800], y[:800])
    by_hand = np.exp(bm.MLPRegressor(random_state=0).fit(X[:800], np.log(y[:800])).predict(X[800:]))
    ours, theirs = (np.median(abs(p / y[800:] - 1)) for p in (model.predict(X[800:]), by_hand))
    assert ours < 1.2 * theirs
    assert model.predict(X[:800]).sum() == pytest.approx(y[:800].sum(), 0.03)


def test_a_target_that_was_never_negative_gets_no_negative_answer_or_bound():
    X = np.random.default_rng(0).normal(size=(400, 2))
    model = bm.MLPRegressor(random_state=0).fit(X, np.maximum(X[:, 0], 0))
    assert model.predict(3 * X).min() == model.predict_interval(3 * X).min() == 0


def test_with_nothing_held_out_a_clean_target_is_still_fitted_closely():
    X = np.random.default_rng(0).uniform(-2, 2, (900, 2))
    y = np.sin(2 * X[:, 0]) * X[:, 1]
    model = bm.MLPRegressor(early_stopping=False, random_state=0).fit(X[:500], y[:500])
    assert model.score(X[500:], y[500:]) > 0.99


def regression(rows=300):
    random = np.random.default_rng(0)
    X = np.column_stack([random.normal(size=(rows, 3)), random.integers(30, size=rows)])
    return Data(X, X[:, :1] * X[:, 1:2] + random.normal(size=(30, 1))[X[:, 3].astype(int)])


@pytest.mark.parametrize("ticks", [3, 11, 25])
def test_a_checkpoint_predicts_and_resumes_to_the_same_model(tmp_path, ticks):
    data, settings, count = regression(), Settings(seed=0, epochs=10), itertools.count(1)
    fitting = table_fitting(data, None, settings)

    def tick():
        if next(count) == ticks:
            fitting.model.save(tmp_path / "checkpoint.safetensors")

    expected = fitting.run(tick).predict(data.raw)
    checkpoint = bm.load(tmp_path / "checkpoint.safetensors")
    assert np.isfinite(checkpoint.predict(data.raw)).all()
    finished = resumed(checkpoint, data, Settings()).run()
    np.testing.assert_array_equal(finished.predict(data.raw), expected)


def test_a_time_limit_is_spent_on_more_candidates(monkeypatch):
    """On a clock that only training moves: a hundredth of a second at each tick."""

    class Clock:
        now = 1.0

        def monotonic(self):
            return self.now

        def tick(self):
            self.now += 0.01

    monkeypatch.setattr(search, "time", clock := Clock())
    monkeypatch.setattr(trainer, "time", clock)
    fitting = table_fitting(regression(), None, Settings(seed=0, time_limit=3.5, epochs=10))
    model = fitting.run(clock.tick)
    assert clock.now - 1 == pytest.approx(3.5, 0.1)
    assert fitting.tried > search.MOST_KEPT == len(fitting.pool)
    assert min(member.weight for member in model.members) > 0


def test_a_time_limit_is_refused_where_it_could_not_be_spent():
    with pytest.raises(ValueError, match="time_limit is for the default ensemble"):
        bm.MLPRegressor((8,), time_limit=1).fit([[0], [1]], [0, 1])
