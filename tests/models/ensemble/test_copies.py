"""Tables in which rows come again."""

import numpy as np

from briskmlp.models.model import Data
from briskmlp.models.tables.building import table_fitting
from briskmlp.training.settings import Settings


def orders(count):
    """Rows whose targets have noise of variance 1, which a copy shares."""
    random = np.random.default_rng(0)
    X = random.normal(size=(count, 6))
    return X, (X[:, 0] + random.normal(size=count))[:, None]


def test_repeated_rows_are_answered_better_and_the_printed_score_is_for_new_ones():
    X, y = orders(4000)
    rows = np.r_[:800, :150]
    fitting = table_fitting(Data(X[rows], y[rows]), None, Settings(seed=0))
    errors = (fitting.run().predict(X) - y[:, 0]) ** 2
    on_new_rows, on_copies = errors[800:].mean(), errors[150:800].mean()
    assert on_copies < 0.7
    assert on_new_rows < 1.1
    assert fitting.evaluations[""].scores()["rmse"] ** 2 > 0.95


def test_oversampled_rows_are_not_expected_to_come_again():
    X, y = orders(300)
    rows = np.r_[:300, np.tile(np.arange(50), 5)]
    assert table_fitting(Data(X[rows], y[rows]), None, Settings(seed=0)).copies is None
