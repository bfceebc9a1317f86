import subprocess
import sys
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from briskmlp.data.tables.columns import infer_column, read_categories, read_numbers
from briskmlp.data.tables.frames import as_frame, is_frame


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (pd.array([1, None, 3], dtype="Int64"), [1, np.nan, 3]),
        (pd.array([True, None, False], dtype="boolean"), [1, np.nan, 0]),
        (pd.array([1.5, None, 3], dtype="float64[pyarrow]"), [1.5, np.nan, 3]),
        (np.array([1.5, np.nan], dtype="float16"), [1.5, np.nan]),
        (pd.arrays.SparseArray([0, 2]), [0, 2]),
        ([1, "2.5", None, pd.NA, Decimal("4")], [1, 2.5, np.nan, np.nan, 4]),
        ([Decimal("1.5"), 2], [1.5, 2]),
        (pd.to_timedelta(["1min", None]), [60, np.nan]),
        (pd.to_datetime(["1970-01-02 01:00", None]).tz_localize("Europe/Paris"), [1, np.nan]),
        (np.array(["1970-01-02", "NaT"], dtype="datetime64[s]"), [1, np.nan]),
        ([date(1970, 1, 2), datetime(1970, 1, 2, 12), None], [1, 1.5, np.nan]),
        (pd.period_range("1970-01", periods=2, freq="M"), [0, 31]),
    ],
)
def test_pandas_values(cells, expected):
    column = as_frame(pd.DataFrame({"x": cells}))["x"]
    assert_array_equal(read_numbers(column, infer_column(column)), expected)


def test_a_pandas_categorical_of_numbers_stays_a_category():
    column = as_frame(pd.DataFrame({"x": pd.Categorical([1, 2, None])}))["x"]
    assert infer_column(column).kind == "category"
    assert read_categories(column).to_list() == ["1", "2", None]


def test_names_become_unique_text():
    assert as_frame(pd.DataFrame([[1, 2, 3]], columns=[0, "a", "a"])).columns == ["0", "a", "a_2"]


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table])
def test_frames(make):
    frame = make({"n": [1, 2], "text": ["a", None]})
    assert is_frame(frame)
    assert as_frame(frame).rows() == [(1, "a"), (2, None)]


def test_rows():
    rows = [[1.5, "a"], [2, None]]
    for X in (rows, np.array(rows, dtype=object)):
        assert not is_frame(X)
        assert as_frame(X).to_dict(as_series=False) == {
            "column_1": [1.5, 2],
            "column_2": ["a", None],
        }
    assert as_frame(np.array([["1", "a"]])).rows() == [("1", "a")]


@pytest.mark.parametrize("X", [[1, 2], [[1, 2], [3]], None, pd.Series([1])])
def test_other_shapes_are_refused(X):
    with pytest.raises(ValueError, match="rows of equal length"):
        as_frame(X)


def test_imports_are_light_and_pandas_needs_no_pyarrow():
    script = """
import sys
sys.modules["pyarrow"] = None
from briskmlp.data import columns, csv_output, frames, tables
assert not {"pandas", "fastexcel", "narwhals", "charset_normalizer"} & set(sys.modules)
import pandas
X = pandas.DataFrame({"a": ["x", None], "b": pandas.Categorical(["y", "z"])})
assert frames.as_frame(X).rows() == [("x", "y"), (None, "z")]
"""
    subprocess.run([sys.executable, "-c", script], check=True)
