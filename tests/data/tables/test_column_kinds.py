import json
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from briskmlp.data.tables.columns import (
    Column,
    clean_text,
    infer_column,
    infer_columns,
    read_categories,
    read_numbers,
)

NAN = np.nan
JANUARY_31, FEBRUARY_1 = 19753, 19754  # of 2024, in days since 1970


def series(cells, name="x"):
    return pl.Series(name, cells.split("|") if isinstance(cells, str) else cells)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (" 1.5|2. |-3e2|NA|?| |-|None", [1.5, 2, -300] + [NAN] * 5),
        ("1,5|1,234|-2", [1.5, 1.234, -2]),
        ("1.234,5|1.234|1\u00a0234,5", [1234.5, 1234, 1234.5]),
        ("1,234.5|1,234|1'234|12,34,567", [1234.5, 1234, 1234, 1234567]),
        ("1.234|2.345|7", [1.234, 2.345, 7]),
        ("1.234|2.345|32.468|4.000|5.500|950", [1234, 2345, 32468, 4000, 5500, 950]),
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
        ([time(0, 1), time(1)], [60, 3600]),
    ],
)
def test_numbers_read_alike_together_and_alone(cells, expected):
    cells = series(cells)
    column = infer_column(cells)
    assert (column.kind, column.strays) == ("number", ())
    assert_array_equal(read_numbers(cells, column), expected)
    assert_array_equal([read_numbers(cells[[i]], column)[0] for i in range(len(cells))], expected)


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
        "31-Jan-24|1st February 2024 13:30+01:30",
        "Wed, Jan 31, 2024|February 1 2024, 07:00 -0500",
        [datetime(2024, 1, 31), datetime(2024, 2, 1, 12)],
        [datetime(2024, 1, 31, tzinfo=UTC), datetime(2024, 2, 1, 12, tzinfo=UTC)],
    ],
)
def test_dates_read_alike_together_and_alone(cells):
    cells = series(cells)
    column = infer_column(cells)
    assert column.kind == "date"
    assert_array_equal(read_numbers(cells, column), [JANUARY_31, FEBRUARY_1 + 0.5])
    assert read_numbers(cells[1:], column) == FEBRUARY_1 + 0.5


@pytest.mark.parametrize(
    ("training", "later", "expected"),
    [
        ("1,5|2,5", "1.5", [1.5]),
        ("1,5|2,5", "1.234", [1.234]),
        ("1,5|2,5", [1.234], [1.234]),
        ("1.000,5|2,5", "1.234|0.5", [1.234, 0.5]),
        ("1.5|2500", "1,234|0,5", [1.234, 0.5]),
        ("1.5|2500", "1,234", [1234]),
        ("1.5|2500", [None], [NAN]),
        ([True, False], "TRUE", [1]),
        ("12%|30%", [12.0, 0.5, None], [12, 0.5, NAN]),
        ("31/01/2024|01/02/2024", "2024-02-01", [FEBRUARY_1]),
        ("31/01/2024|01/02/2024", "01/31/2024|02/01/2024", [JANUARY_31, FEBRUARY_1]),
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
    assert_array_equal(read_numbers(series(later), infer_column(series(training))), expected)


@pytest.mark.parametrize(
    ("training", "later", "message"),
    [
        ("1|2", "3|abc", "column 'x', row 12: 'abc' is not a finite number"),
        ("1|2", "1,23,4", "'1,23,4' is not"),
        ("1|2", [np.inf], "'inf' is not"),
        ("1|2", [date(2024, 1, 1)], "is not a finite number"),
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
        read_numbers(series(later), infer_column(series(training)), first_row=11)


def test_unreadable_cells_are_missing_when_not_strict():
    assert np.isnan(read_numbers(series("abc"), Column("x", "number"), strict=False)).all()


@pytest.mark.parametrize("separator", "/- ")
def test_dates_in_no_known_order_are_refused(separator):
    with pytest.raises(ValueError, match="could be day first or month first"):
        infer_column(series("01/02/2024|01/03/2024".replace("/", separator)))


def test_neighbours_settle_a_doubtful_comma():
    frame = pl.DataFrame({"a": ["1,234", "5,678"], "b": ["1,5", "2"]})
    assert infer_column(frame["a"]).note == "'1,234' is read as 1234"
    assert infer_columns(frame)[0].note == "'1,234' is read as 1.234"


@pytest.mark.parametrize("cells", ["12%|30%|0.15", "1.2 million|3 million|950000"])
def test_numbers_on_two_scales_are_not_mixed(cells):
    column = infer_column(series(cells))
    assert column.strays or column.kind == "category"


def test_strays_are_found_beyond_the_sample():
    column = infer_column(series([*map(str, range(50_000)), "oops", "#DIV/0!"]))
    assert (column.kind, column.strays) == ("number", ("#DIV/0!", "oops"))
    assert Column.from_dict(json.loads(json.dumps(column.to_dict()))) == column


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("x", range(100), "number"),
        ("year", range(1900, 2000), "number"),
        ("humid", range(100), "number"),
        ("heat index", range(100), "number"),
        ("store_id", [1, 2, 3] * 9, "number"),
        ("PassengerId", range(100), "identifier"),
        ("Unnamed: 0", range(100), "identifier"),
        ("remark", [f"text {i}" for i in range(50)], "identifier"),
        ("lists", [[1], [2]], "identifier"),
        ("zip", "01234|90210|01234", "category"),
        ("children", ["0", "1", "2", "3+"] * 10, "category"),
        ("colour", "red|green|blue", "category"),
        ("version", "1.2.10|1.3.11", "category"),
        ("flag", "yes||yes", "category"),
        ("code", pl.Series(["1", "2"], dtype=pl.Categorical), "category"),
        ("x", "Red|red ", "constant"),
        ("x", [3, 3], "constant"),
        ("x", [None, None], "constant"),
        ("x", [NAN, NAN], "constant"),
    ],
)
def test_kinds(name, cells, kind):
    assert infer_column(series(cells, name)).kind == kind


def test_a_target_is_never_left_out():
    assert infer_column(series(range(50), "id"), target=True).kind == "number"
    assert infer_column(series("a|a"), target=True).kind == "category"


def test_category_keys():
    keys = read_categories(series(" Café  Noir|CAFE\u0301 noir|None|unknown|-|Na|NA|?|007|1.0"))
    assert keys.to_list() == [
        *["café noir"] * 2,
        "none",
        "unknown",
        "-",
        "na",
        None,
        None,
        "007",
        "1",
    ]
    for cells in ([1, None], [1.0, NAN], "1|"):
        assert read_categories(series(cells)).to_list() == ["1", None]
    assert read_categories(series(["A", "b ", "NA"] * 500)).to_list() == ["a", "b", None] * 500


def test_clean_text_keeps_case_and_zeros():
    assert clean_text(series(" Yes |007|1.0|N/A")).to_list() == ["Yes", "007", "1.0", None]


@pytest.mark.parametrize("fields", [{}, {"name": "x", "kind": "other"}, {"name": "x", "y": 1}])
def test_bad_descriptions_are_refused(fields):
    with pytest.raises(ValueError, match="column"):
        Column.from_dict(fields)


@given(st.lists(st.integers(-(10**11), 10**11), min_size=1), st.sampled_from([",.", ".,", " ,"]))
def test_grouped_numbers_round_trip(cents, marks):
    cells = series([f"{c / 100:,.2f}".translate(str.maketrans(",.", marks)) for c in cents])
    assert_allclose(read_numbers(cells, infer_column(cells, target=True)), np.array(cents) / 100)


@given(
    st.lists(st.dates(date(1000, 1, 1))),
    st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y"]),
)
def test_dates_round_trip(days, spelling):
    days = [*days, date(2024, 1, 31)]
    cells = series([day.strftime(spelling) for day in days])
    expected = [(day - date(1970, 1, 1)).days for day in days]
    assert_array_equal(read_numbers(cells, infer_column(cells, target=True)), expected)


@given(st.lists(st.none() | st.text("0123,.-e$% a", max_size=6) | st.text(max_size=3)))
def test_a_column_can_always_be_read_as_it_was_inferred(cells):
    cells = pl.Series("x", cells, dtype=pl.String)
    column = infer_column(cells)
    if column.kind == "number":
        assert not np.isinf(read_numbers(cells, column)).any()
    assert len(read_categories(cells)) == len(cells)
