import multiprocessing
import os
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
from table_reading import learn, read

from briskmlp.data.tables.columns.frames import as_table, is_frame
from briskmlp.data.tables.columns.kinds import infer_columns
from briskmlp.models.tables.schema import Schema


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
        (pd.to_datetime(["1970-01-02", None]).tz_localize("Europe/Paris"), [1, np.nan]),
        (np.array(["1970-01-02", "NaT"], dtype="datetime64[s]"), [1, np.nan]),
        ([date(1970, 1, 2), datetime(1970, 1, 2, 12), None], [1, 1.5, np.nan]),
        (pd.array([date(1970, 1, 2), None], pd.ArrowDtype(pa.date32())), [1, np.nan]),
        (np.array([np.timedelta64(2, "m"), None], object), [120, np.nan]),
        (pd.period_range("1970-01", periods=2, freq="M"), [0, 31]),
    ],
)
def test_pandas_values(cells, expected):
    column = pd.Series(cells, name="x")
    assert_array_equal(read(column, learn(column)), expected)


def test_a_pandas_categorical_of_numbers_stays_a_category():
    assert learn(pd.Series(pd.Categorical([1, 2, 2, None]))).levels == ("2", None, "1")


def test_names_become_unique_text():
    assert as_table(pd.DataFrame([[1, 2, 3]], columns=[0, "a", "a"])).names == ("0", "a", "a_2")


def records(columns):
    return pl.DataFrame(columns).to_dicts()


def arrays(columns):
    return {name: np.array(cells) for name, cells in columns.items()}


COLUMNS = {"n": [1.5, 2.0], "text": ["a", None], "day": [date(1970, 1, 2), date(1970, 1, 3)]}
TABLES = [pd.DataFrame, pl.DataFrame, pa.table, dict, arrays, records]


@pytest.mark.parametrize("copies", [1, 50])
@pytest.mark.parametrize("make", [*TABLES, pl.LazyFrame])
def test_tables(make, copies):
    X = make({name: cells * copies for name, cells in COLUMNS.items()})
    assert is_frame(X)
    assert Schema(infer_columns(as_table(X))).read(X).tolist() == [[1.5, 1, 1], [2, 0, 2]] * copies


def test_a_dict_of_values_is_one_row_and_records_may_lack_a_name():
    schema = Schema(infer_columns(as_table(COLUMNS)))
    assert schema.read({"Text": "A", "day": "1970-01-05", "n": 3}).tolist() == [[3, 1, 4]]
    rows = schema.read([{"n": 1}, {"text": "a", "day": None, "n": None}])
    assert_array_equal(rows, [[1, 0, np.nan], [np.nan, 1, np.nan]])
    with pytest.raises(ValueError, match="equally long"):
        schema.read({"n": [1, 2], "text": "a", "day": None})


def test_rows():
    rows = [[1.5, "a"], [2, None]]
    for X in (rows, np.array(rows, dtype=object), np.array([["1.5", "a"], ["2", ""]])):
        assert not is_frame(X)
        assert Schema(infer_columns(as_table(X))).read(X).tolist() == [[1.5, 1], [2, 0]]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_tables_are_read_in_a_forked_child():
    columns = COLUMNS | {"written": ["1,5", "n/a"], "clock": ["14:35", "09:00"]}
    long = pl.concat([pl.DataFrame({k: v * 10_000 for k, v in columns.items()})] * 2, rechunk=False)
    long = long.with_columns(
        kind=pl.col("text").cast(pl.Categorical),
        zoned=pl.col("day").cast(pl.Datetime).dt.replace_time_zone("Asia/Tokyo"),
    )
    long.group_by("text").len()  # polars has started its threads
    schema = Schema(infer_columns(as_table(long)))
    tables = [long, long[:2], long.to_pandas(), long.to_arrow(), long.to_dicts(), long.to_dict()]
    with multiprocessing.get_context("fork").Pool(1) as pool:
        for X in tables:
            assert_array_equal(pool.apply_async(schema.read, [X]).get(60), schema.read(X))
        with pytest.raises(ValueError, match="LazyFrame in a forked process"):
            pool.apply_async(read_lazily, [schema, long[:2].to_dicts()]).get(60)


def read_lazily(schema, rows):
    return schema.read(pl.LazyFrame(rows))


@pytest.mark.parametrize("X", [[1, 2], [[1, 2], [3]], None, pd.Series([1])])
def test_other_shapes_are_refused(X):
    with pytest.raises(ValueError, match="rows of equal length"):
        as_table(X)


def test_pandas_needs_neither_polars_nor_pyarrow():
    script = """
import sys
sys.modules["pyarrow"] = sys.modules["polars"] = None
from briskmlp.data.tables.columns import frames, kinds
import pandas
X = pandas.DataFrame({"a": ["x", None], "b": pandas.Categorical(["y", "z"])})
assert [c.levels for c in kinds.infer_columns(frames.as_table(X))] == [(None, "x"), ("y", "z")]
"""
    subprocess.run([sys.executable, "-c", script], check=True)
