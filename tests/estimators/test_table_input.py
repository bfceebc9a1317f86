import multiprocessing
import os
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import briskmlp as bm

QUICK = {"max_iter": 2, "random_state": 0}
COLUMNS = {
    "id": list(range(60)),
    "same": [1] * 60,
    "zip": [10, 30, 20] * 20,
    "town": ["a", "b"] * 30,
}
y = np.arange(60) % 3 * 1.0


def kinds_of(model):
    return {column.name: column.kind for column in model.model_.encoder.schema.used}


def test_columns_that_are_left_out_are_told_of_and_can_be_kept():
    with pytest.warns(UserWarning, match=r"'id' \(identifier\), 'same' \(constant\)"):
        model = bm.MLPRegressor(n_networks=1, **QUICK).fit(COLUMNS, y)
    assert kinds_of(model) == {"zip": "number", "town": "category"}
    assert list(model.feature_names_in_) == list(COLUMNS)
    kinds = {"id": "number", 1: "number", "ZIP": "category"}
    model = bm.MLPRegressor(n_networks=1, kinds=kinds, **QUICK).fit(COLUMNS, y)
    assert list(kinds_of(model).values()) == ["number", "number", "category", "category"]


def test_a_plain_network_drops_nothing():
    X = pd.DataFrame(COLUMNS).drop(columns="town")
    assert len(bm.MLPRegressor((3,), **QUICK).fit(X, y).coefs_[0]) == 3


def test_kinds_of_an_array():
    X = np.array([COLUMNS["id"], COLUMNS["zip"]]).T
    model = bm.MLPRegressor((3,), kinds={1: "category"}, **QUICK).fit(X, y)
    assert list(kinds_of(model).values()) == ["number", "category"]
    assert_allclose(model.predict(X[:1] * 1.0), model.predict(X)[:1], 1e-5)


def test_a_pickle_holds_no_stray_cell():
    model = bm.MLPRegressor((3,), **QUICK).fit({"x": [*range(59), "call 555 0199"]}, y)
    assert b"555 0199" not in pickle.dumps(model)


def test_a_code_for_a_missing_target_is_refused():
    with pytest.raises(ValueError, match="y has -9999 in row 59"):
        bm.MLPRegressor().fit(np.eye(60), [*range(59), -9999])


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_pool_of_forked_workers_predicts():
    frame = pl.DataFrame(COLUMNS)
    frame.group_by("town").len()  # polars has started its threads
    model = bm.MLPRegressor((3,), **QUICK).fit(frame, y)
    expected = model.predict(frame)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        tables = [frame, frame.to_pandas(), COLUMNS, frame.to_dicts()]
        for answers in pool.map_async(model.predict, tables).get(120):
            assert_allclose(answers, expected, 1e-5)
