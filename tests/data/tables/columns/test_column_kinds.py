import json
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from table_reading import learn, read, series

from briskmlp.data.tables.columns.frames import as_cells, as_table
from briskmlp.data.tables.columns.kinds import infer_columns
from briskmlp.data.tables.columns.measures import Number
from briskmlp.models.tables.schema import Schema

NAN = np.nan
JANUARY_31, FEBRUARY_1 = 19753, 19754  # of 2024, in days since 1970


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (" 1.5|2. |-3e2|NA|?| |-|None", [1.5, 2, -300] + [NAN] * 5),
        ("1,5|1,234|-2", [1.5, 1.234, -2]),
        ("1.234,5|1.234|1\u00a0234,5", [1234.5, 1234, 1234.5]),
        ("1,234.5|1,234|1'234|12,34,567", [1234.5, 1234, 1234, 1234567]),
        ("1.234|2.345|7", [1.234, 2.345, 7]),
        ("$1,200.50|-$3|€ 4|5 EUR", [1200.5, -3, 4, 5]),
        ("12.5%|0|0|0|(3 %)|%4|7", [12.5, 0, 0, 0, -3, 4, 7]),
        ("12 m²|7 m²", [12, 7]),
        ("1.2 million|3 million", [1.2, 3]),
        ("(1.5)|2-|\u22123|\uff14", [-1.5, -2, -3, 4]),
        ("12 kg|7.5kg|3 KG", [12, 7.5, 3]),
        ("true|FALSE|True", [1, 0, 1]),
        ([True, None, False], [1, NAN, 0]),
        ([Decimal("1.5"), Decimal("2.5")], [1.5, 2.5]),
        ([timedelta(minutes=1), timedelta(0)], [60, 0]),
    ],
)
def test_numbers_read_alike_together_and_alone(cells, expected):
    cells = series(cells)
    column = learn(cells)
    assert (column.kind, column.strays) == ("number", ())
    assert_array_equal(read(cells, column), expected)
    assert_array_equal([read(cells[[i]], column)[0] for i in range(len(cells))], expected)


@pytest.mark.parametrize(
    "cells",
    [
        "2024-01-31|2024-02-01 12:00",
        "2024/1/31|2024-02-01T12:00:00.000Z",
        "31/01/2024|01/02/2024 12:00 PM",
        "1/31/24 12:00 am|2/1/24 12:00",
        "31.01.2024|1.2.2024 12:00",
        "01.31.2024|2.1.2024 12:00",
        "01.31.24|02.01.24 12:00",
        "31. 1. 2024.|1. 2. 2024 12:00",
        "01 31 2024|02 01 2024 12:00",
        "31-Jan-24|1st February 2024 12:00+01:30",
        "Wed, Jan 31, 2024|February 1 2024, 12:00 -0500",
        [datetime(2024, 1, 31), datetime(2024, 2, 1, 12)],
        [datetime(2024, 1, 31, tzinfo=UTC), datetime(2024, 2, 1, 12, tzinfo=UTC)],
    ],
)
def test_dates_read_alike_together_and_alone(cells):
    cells = series(cells)
    column = learn(cells)
    assert column.kind == "date"
    assert_array_equal(read(cells, column), [JANUARY_31, FEBRUARY_1 + 0.5])
    assert read(cells[1:], column) == FEBRUARY_1 + 0.5


@pytest.mark.parametrize(
    ("training", "later", "expected"),
    [
        ("1,5|2,5", "1.5", [1.5]),
        ("1,5|2,5", "1.234", [1.234]),
        ("1,5|2,5", [1.234], [1.234]),
        ("1.000,5|2,5", "1.234", [1234]),
        ("1.5|2500", "0,5|1.234,5", [0.5, 1234.5]),
        ("1.5|2500", "1,234", [1234]),
        ("1.5|2500", [None], [NAN]),
        ([True, False], "TRUE", [1]),
        ([True, False], "yes|No|Y", [1, 0, 1]),
        ("12%|30%", [12.0, 0.0, None], [12, 0, NAN]),
        ("31/01/2024|01/02/2024", "2024-02-01", [FEBRUARY_1]),
        ("31/01/2024|01/02/2024", "01/31/2024", [JANUARY_31]),
        ("31/01/2024|01/02/2024", [date(2024, 2, 1)], [FEBRUARY_1]),
        ("31/01/2024|01/02/2024", [None], [NAN]),
        ("01.02.2024|01.03.2024", "01.02.2024", [FEBRUARY_1]),
        ("2024-01-31|2024-02-01", "1.2.2024", [FEBRUARY_1]),
        ("01.31.2024|02.01.2024", "02.01.2024", [FEBRUARY_1]),
        ("31/01/2024|01/02/2024", [NAN], [NAN]),
        ("1|2|3|absent", "Absent|NA", [NAN, NAN]),
    ],
)
def test_another_spelling_at_prediction(training, later, expected):
    assert_array_equal(read(series(later), learn(series(training))), expected)


@pytest.mark.parametrize(
    ("training", "later", "message"),
    [
        ("1|2", "3|abc", "column 'x', row 12: 'abc' is not a finite number"),
        ("1|2", "1,23,4", "'1,23,4' is not"),
        ("1|2", [np.inf], "'inf' is not"),
        ("1|2", [date(2024, 1, 1)], "is not a finite number"),
        ("1|2", "yes", "'yes' is not"),
        ("14:35|09:00", "2024-01-31", "is not a time of day"),
        ("2024-01-31|2024-02-01", "14:35", "is not a date"),
        ("1|2", "10²", "'10²' is not"),
        ([0.12, 0.3], "12%", "'12%' has a % sign"),
        ("12%|30%", [0.0, 0.12], "row 12: '0.12' is not a percentage"),
        ("1 kg|2 kg", "3 lb", "'3 lb' is not"),
        ("2024-01-31|2024-02-01", "2024-02-30", "is not a date"),
        ("2024-01-31|2024-02-01", [45322], "is not a date"),
        ("2024-01-31|2024-02-01", "01/02/2024", "row 11: '01/02/2024' could be day first"),
    ],
)
def test_unreadable_cells_are_named(training, later, message):
    with pytest.raises(ValueError, match=message):
        learn(series(training)).read(as_cells("x", series(later)), first_row=11)


def test_unreadable_cells_are_missing_when_not_strict():
    assert np.isnan(Number("x").read(as_cells("x", ["abc"]), strict=False)).all()


@pytest.mark.parametrize("separator", "/- ")
def test_dates_in_no_known_order_are_refused(separator):
    with pytest.raises(ValueError, match="could be day first or month first"):
        learn(series("01/02/2024|01/03/2024".replace("/", separator)))


def test_neighbours_settle_a_doubtful_cell():
    frame = pl.DataFrame({"a": ["1,234", "5,678"], "b": ["1,5", "2"]})
    assert learn(frame["a"]).remark == "'1,234' is read as 1234"
    assert infer_columns(as_table(frame))[0].remark == "'1,234' is read as 1.234"
    days = {"a": ["01/02/2024", "01/03/2024"], "b": ["31/01/2024", "01/02/2024"]}
    assert Schema(infer_columns(as_table(days))).read(days)[0].tolist() == [FEBRUARY_1, JANUARY_31]


@pytest.mark.parametrize("copies", [1, 40])
@pytest.mark.parametrize(
    ("training", "doubtful", "contrary"),
    [("1.5|2500", "1.250", "1,5"), ("31/01/2024|01/02/2024", "02/01/2024", "01/31/2024")],
)
def test_a_row_never_changes_how_another_is_read(training, doubtful, contrary, copies):
    schema = Schema([learn(series(training)), learn(series(training, "z"))])
    beside = {"x": [doubtful, contrary] * copies, "z": [None, None] * copies}
    for frame in (beside, {"x": [doubtful] * copies, "z": [contrary] * copies}):
        with pytest.raises(ValueError, match=f"'{contrary}' is not spelled as .* '{doubtful}'"):
            schema.read(frame)


@pytest.mark.parametrize(
    "cells",
    ["06:00|18:00:00", "6:00 am|6:00 PM", [time(6), time(18)], "1899-12-31 06:00|1899-12-31 18:00"],
)
def test_times_of_day_are_dates_below_one(cells):
    column = learn(series(cells))
    assert column.kind == "date"
    for later in (cells, "6:00|18:00", [time(6), time(18)]):
        assert read(series(later), column).tolist() == [0.25, 0.75]


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "Europe/Paris", "UTC"])
@pytest.mark.parametrize("make", [pd.Series, pl.Series, lambda t: pd.Series(map(str, t))])
def test_a_zoned_time_is_its_own_clock(zone, make):
    zoned = pd.date_range("2024-03-30", periods=30, freq="150min", tz=zone)  # Paris changes clocks
    bare = zoned.tz_localize(None)
    expected = (bare - pd.Timestamp(0)) / pd.Timedelta(days=1)
    for training in (zoned, bare):
        for later in (zoned, bare):
            assert_allclose(read(make(later), learn(make(training))), expected, 1e-14)
    # UTC shows no local clock, so it is moved to the one that training had.
    assert_allclose(read(make(zoned.tz_convert("UTC")), learn(pd.Series(zoned))), expected, 1e-14)


def test_a_column_of_version_1_moves_times_to_utc():
    schema = Schema.rebuild({"columns": [{"name": "x", "kind": "date", "day_first": None}]})
    noon = pd.Series(pd.to_datetime(["2024-01-31 21:00+09:00"]))
    for cells in (noon, noon.astype(str)):
        assert read(cells, schema.columns[0]) == JANUARY_31 + 0.5


@pytest.mark.parametrize("cells", ["12%|30%|0.15", "1.2 million|3 million|950000"])
def test_numbers_on_two_scales_are_not_mixed(cells):
    column = learn(series(cells))
    assert column.kind == "category" or column.strays


def test_strays_are_known_again_but_not_saved():
    cells = series([*map(str, range(50_000)), "call Ann on 555 0199", "#DIV/0!"])
    saved = json.dumps(Schema([learn(cells)]).describe())
    assert "Ann" not in saved and "DIV" not in saved
    schema = Schema.rebuild(json.loads(saved))
    assert_array_equal(schema.read(cells.to_frame())[-3:, 0], [49_999, NAN, NAN])
    with pytest.raises(ValueError, match="'call Bob' is not"):
        schema.read({"x": "call Bob"})


@pytest.mark.parametrize("usual", [["red", "blue"], ["1", "2", "3+"]])
def test_a_note_among_categories_is_not_saved(usual):
    column = learn(series(["call Ann on 555 0199", *usual * 40]))
    assert column.kind == "category" and "Ann" not in json.dumps(column.describe())


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("x", range(100), "number"),
        ("year", range(1900, 2000), "number"),
        ("humid", range(100), "number"),
        ("heat index", range(100), "number"),
        ("store_id", [1, 2, 3] * 9, "number"),
        ("week_no", range(100), "number"),
        ("No", range(100), "number"),
        ("number", range(100), "number"),
        ("PassengerId", range(100), "identifier"),
        ("Unnamed: 0", range(100), "identifier"),
        ("remark", [f"text {i}" for i in range(50)], "identifier"),
        ("lists", [[1], [2]], "identifier"),
        ("zip", "01234|90210|01234", "category"),
        ("children", ["0", "1", "2", "3+"] * 10, "category"),
        ("colour", "red|green|blue", "category"),
        ("version", "1.2.10|1.3.11", "category"),
        ("python", ["3.1", "3.10", "3.9"] * 5, "category"),
        ("price", ["3.1", "3.10", *(f"{i}.25" for i in range(99))] * 5, "number"),
        ("account", [10**17, 10**17 + 1] * 20, "category"),
        ("nanoseconds", range(10**18, 2 * 10**18, 10**16), "number"),
        ("product", [f"p{i % 9000}" for i in range(12_000)], "category"),
        ("flag", "yes||yes", "category"),
        ("code", pl.Series(["1", "2"], dtype=pl.Categorical), "category"),
        ("x", "Red|red ", "constant"),
        ("x", [3, 3], "constant"),
        ("x", [None, None], "constant"),
        ("x", [NAN, NAN], "constant"),
    ],
)
def test_kinds(name, cells, kind):
    assert learn(series(cells, name)).kind == kind


def test_a_target_is_never_left_out():
    assert learn(series(range(50), "id"), keep=True).kind == "number"
    assert learn(series("a|a"), keep=True).kind == "category"


def test_the_user_overrules_the_kind():
    assert learn(series(range(50), "id"), kind="number").kind == "number"
    assert learn(series([1, 2, 1]), kind="category").levels == ("1", "2")
    for cells, kind, expected in [
        ("01|02|3+", "number", [1, 2, NAN]),
        ([20240131, 20240201], "date", [JANUARY_31, FEBRUARY_1]),
    ]:
        assert_array_equal(read(series(cells), learn(series(cells), kind=kind)), expected)
    for kind, message in [
        ("number", "no numbers in cells like 'a'"),
        ("word", "choose from number"),
    ]:
        with pytest.raises(ValueError, match=message):
            learn(series("a|b"), kind=kind)


@given(st.lists(st.integers(-(10**11), 10**11), min_size=1), st.sampled_from([",.", ".,", " ,"]))
def test_grouped_numbers_round_trip(cents, marks):
    cells = series([f"{c / 100:,.2f}".translate(str.maketrans(",.", marks)) for c in cents])
    assert_allclose(read(cells, learn(cells, keep=True)), np.array(cents) / 100)


@given(
    st.lists(st.dates(date(1000, 1, 1))),
    st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y"]),
)
def test_dates_round_trip(days, spelling):
    days = [*days, date(2024, 1, 31)]
    cells = series([day.strftime(spelling) for day in days])
    expected = [(day - date(1970, 1, 1)).days for day in days]
    assert_array_equal(read(cells, learn(cells, keep=True)), expected)


@given(st.lists(st.none() | st.text("0123,.-e$% a", max_size=6) | st.text(max_size=3)))
def test_a_column_can_always_be_read_as_it_was_inferred(cells):
    cells = pl.Series("x", cells, dtype=pl.String)
    column = learn(cells)
    if column.kind == "number":
        assert not np.isinf(read(cells, column)).any()
    if column.kind == "category":
        assert len(read(cells, column)) == len(cells)
