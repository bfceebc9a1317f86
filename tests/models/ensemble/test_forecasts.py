import numpy as np
import pandas as pd
import pytest

import briskmlp as bm
from briskmlp.models.derived.ranks import Rank
from briskmlp.models.ensemble import forecasts, search
from briskmlp.models.model import Data
from briskmlp.models.tables.building import table_fitting
from briskmlp.training.settings import Settings

DAYS, LATER = 500, 45


def table(level):
    """Four rows a day, whose target is the day's level plus a column and a little noise."""
    random, days = np.random.default_rng(0), np.arange(DAYS + LATER).repeat(4)
    X = pd.DataFrame({"date": pd.Timestamp("2020") + pd.to_timedelta(days, "D")})
    X["x"] = random.normal(size=len(X))
    y = level(days) + X.x + random.normal(0, 0.2, len(X))
    return X[days < DAYS], y[days < DAYS], X[days >= DAYS], y[days >= DAYS]


def trend(days):
    return days / 50


def trend_and_weeks(days):
    return days / 50 + 3.0 * (days % 7 > 4)


def holidays(days):
    """Ten busy days in every fifty, the last of which end the training period."""
    return 4.0 * (days % 50 >= 40)


@pytest.mark.parametrize("level", [trend, trend_and_weeks, holidays])
def test_later_dates_gain_and_earlier_ones_keep_their_answers(level, monkeypatch):
    X, y, later, truth = table(level)

    def fitted():
        return bm.MLPRegressor(random_state=0).fit(X, y)

    model = fitted()
    monkeypatch.setattr(search, "add_outlook", lambda *_: None)
    flat = fitted()
    assert model.predict(X) == pytest.approx(flat.predict(X), abs=1e-4)
    error, flat_error = (np.mean((each.predict(later) - truth) ** 2) for each in (model, flat))
    assert error < flat_error / 2


def test_a_peak_that_has_passed_once_before_is_not_carried_on():
    X, y, later, truth = table(lambda days: 8.0 * (days % 250 >= 243))
    model = bm.MLPRegressor(random_state=0).fit(X, y, times="date")
    assert abs(np.mean(model.predict(later) - truth)) < 8 / 4


def test_a_random_walk_is_expected_to_stay_where_it_is():
    walks = np.random.default_rng(0).normal(size=(forecasts.STEPS, 200)).cumsum(0)
    assert min(forecasts.OUTLOOKS, key=lambda x: x.error(walks)) is forecasts.UNCHANGED


def test_each_fold_in_time_ranks_its_own_past_and_no_more():
    days = np.arange(1000.0)
    data = Data(np.column_stack([days, np.sin(days)]), trend(days)[:, None], times=days)
    folds = table_fitting(data, None, Settings(seed=0)).folds
    for k, fold in enumerate(folds.split.folds):
        (rank,) = (x for x in folds.table.fold(k)[0].derived if x.identity == Rank((0,)).identity)
        assert rank.knots[[0, -1]].tolist() == [0, fold.train[-1]]
