"""Scores on rows that were not trained on, against scikit-learn's."""

import numpy as np
import polars as pl
import pytest
from sklearn import datasets, metrics

import briskmlp as bm
from briskmlp.models.evaluation import Evaluation
from briskmlp.models.model import Data
from briskmlp.models.tables.building import table_fitting
from briskmlp.models.tasks import Classification
from briskmlp.training.settings import Settings

X, y = datasets.load_iris(return_X_y=True)


@pytest.mark.parametrize(
    ("classes", "loss", "gain"),
    [
        (True, None, 1),
        (True, None, 1000),
        (True, "squared", 1),
        (False, None, 1),
        (False, "huber", 1),
    ],
)
def test_a_check_has_the_weighted_loss_and_score(classes, loss, gain):
    """A gain of 1000 makes probabilities underflow."""
    data = Data(X, y.astype(np.int32) if classes else X[:, :2], np.arange(150) % 4.0)
    settings = Settings(hidden=(6,), loss=loss, validation=0.3, epochs=1, learning_rate=0, seed=0)
    fitting = table_fitting(data, Classification(np.arange(3)) if classes else None, settings)
    network, rows = fitting.model.networks[0], fitting.folds.split.folds[0].held_out
    network.input_scales[:] = gain
    model = fitting.run()

    inputs = model.encoder.rows(X[rows], model.members[0].features)
    truth = model.task.scaled(data.targets[rows])
    outputs, weights = network.run(inputs), data.weights[rows]
    if classes:
        score = metrics.accuracy_score(truth, outputs.argmax(1), sample_weight=weights)
    else:
        score = metrics.r2_score(truth, outputs, sample_weight=weights)
    assert model.history.validation_score[-1] == pytest.approx(score, 1e-5)
    expected = network.loss(inputs, truth, weights)
    assert model.history.validation_loss[-1] == pytest.approx(expected, 1e-5)


def test_the_multi_label_baseline_gives_the_labels_that_most_training_rows_have():
    usual, rare = [1, 0, 0], [0, 1, 1]
    model = bm.MLPClassifier((2,), max_iter=1, random_state=0).fit(X[:3], [usual, usual, rare])
    scores = Evaluation.of(model.model_, X[:4], [usual, rare, rare, rare]).scores()
    assert scores["baseline_accuracy"] == 0.25


def test_forecasts_hold_their_level_past_the_last_date():
    """Each store's level drifts in its own way, so the model takes means by store and period."""
    rng = np.random.default_rng(0)
    store, week = np.tile(np.arange(10), 144), np.repeat(np.arange(144), 10)
    level = (
        rng.normal(0, 3, 10)[store] + rng.normal(0, 3, (10, 6))[store, np.minimum(week // 23, 5)]
    )
    days = np.datetime64("2020-01-03") + 7 * week
    X = pl.DataFrame({"store": np.char.add("s", store.astype(str)), "date": days})
    y, past = level + rng.normal(0, 0.3, len(level)), week < 140
    model = bm.MLPRegressor(random_state=0).fit(X.filter(past), y[past], times="date")
    assert np.sqrt(np.mean((model.predict(X.filter(~past)) - y[~past]) ** 2)) < 1


@pytest.mark.parametrize("emptied", ["a", "b", "shop"])
def test_a_column_that_is_empty_only_in_use_is_averaged_over_and_widens_the_interval(emptied):
    rng = np.random.default_rng(0)
    a, b, shop = rng.normal(size=3000), rng.normal(size=3000), rng.integers(4, size=3000)
    table = pl.DataFrame({"a": a, "b": b, "shop": np.array(list("nesw"))[shop]})
    y = a + np.sin(2 * a) * b + (shop - 1.5) * (1 + b / 2) + rng.normal(0, 0.3, 3000)
    model = bm.MLPRegressor(random_state=0).fit(table[:1500], y[:1500])
    without = bm.MLPRegressor(random_state=0).fit(table[:1500].drop(emptied), y[:1500])
    asked, y = (
        table[1500:].with_columns(pl.lit(None, table[emptied].dtype).alias(emptied)),
        y[1500:],
    )
    best = metrics.root_mean_squared_error(y, without.predict(table[1500:].drop(emptied)))
    assert metrics.root_mean_squared_error(y, model.predict(asked)) < 1.15 * best
    low, high = model.predict_interval(asked).T
    assert 0.85 < np.mean((low <= y) & (y <= high)) < 0.96


def two_shops():
    """120 days to train on, and 30 more rows from among them."""
    rng = np.random.default_rng(0)
    days, x = np.arange(150) % 120, rng.normal(size=150)
    table = pl.DataFrame({"day": days, "x": x, "shop": rng.choice(["east", "west"], 150)})
    y = x + rng.normal(0, 0.1, 150)
    return table[:120], y[:120], table[120:], y[120:]


@pytest.mark.parametrize(
    ("roles", "counted"),
    [
        ({"times": "day", "groups": "shop"}, pl.col("day") >= 0),
        ({"times": "day", "groups": "shop"}, pl.col("shop") == "east"),
        ({"groups": "shop"}, pl.col("shop") == "east"),
        ({"times": "day"}, pl.col("day") >= 60),
    ],
)
def test_every_fold_has_rows_to_learn_from(roles, counted):
    table, y, asked, truth = two_shops()
    weights = table.select(counted).to_series().cast(float)
    model = bm.MLPRegressor(random_state=0).fit(table, y, sample_weight=weights, **roles)
    assert model.score(asked, truth) > 0.8
    assert model.best_validation_score_ > 0.5


def test_one_group_is_refused_with_times_too():
    table, y, _, _ = two_shops()
    with pytest.raises(ValueError, match="all rows are of one group"):
        bm.MLPRegressor().fit(table, y, times="day", groups=np.zeros(120))
