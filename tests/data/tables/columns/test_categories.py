import numpy as np
import pandas as pd
import pytest
from table_reading import learn, read, series

from briskmlp.data.tables.columns.levels import UNSEEN
from briskmlp.models.tables.schema import Schema


def levels_of(later, training):
    column = learn(series(training), kind="category")
    codes = read(later if isinstance(later, pd.Series) else series(later), column).astype(int)
    return ["unseen" if code == UNSEEN else column.levels[code] for code in codes]


@pytest.mark.parametrize(
    ("training", "later", "expected"),
    [
        ("01234|00501", [1234, 501], ["01234", "00501"]),
        ("01|02", [1.0, 2.0, None], ["01", "02", "unseen"]),
        ([1, 2], "01|2.0| 2", ["1", "2", "2"]),
        ("Yes|No|No service", [True, False], ["Yes", "No"]),
        ("Y|N", [True, False], ["Y", "N"]),
        ("yes|no", [1, 0], ["yes", "no"]),
        ([True, False], "YES|no", ["true", "false"]),
        ("x|y|t", [True], ["unseen"]),
        ("Café Noir|Straße", " CAFE\u0301  noir|STRASSE", ["Café Noir", "Straße"]),
        ("2.50|3.25", [2.5], ["2.50"]),
        ("3.1|3.9", "3.10", ["unseen"]),
        ("a|b|", "?|NA|None", [None, None, "unseen"]),
        ("EU|NA|", ["NA", None], ["NA", None]),
        ("EU|NA|Na", ["Na", None], ["Na", "NA"]),
        (f"{10**17}|{10**17 + 1}", [10**17 + 1, 10**17], [str(10**17 + 1), str(10**17)]),
        ([10**17, 10**17 + 1], pd.Series([10**17 + 1], dtype="Int64"), [str(10**17 + 1)]),
        ([10**17, 10**17 + 1], [1e17], ["unseen"]),
    ],
)
def test_a_value_in_another_dress(training, later, expected):
    assert levels_of(later, training) == expected


@pytest.mark.parametrize(
    ("counts", "levels"),
    [
        ({"AA": 30, "Aa": 29, "aa": 28}, "AA Aa aa"),
        ({"AA": 400, "Aa": 40, "aa": 3}, "AA Aa aa"),
        ({"mW": 30, "MW": 20, "kW": 10, "KW": 1}, "mW MW kW"),
        ({"Yes": 50, "No": 40, "yes": 3}, "Yes No"),
        ({"Yes": 50, "No": 40, "yes": 45, "no": 30}, "Yes No"),
        ({"Male": 50, "Female": 40, "male": 45, "female": 30}, "Male Female"),
        ({"Oslo": 50, "Lima": 40, "OSLO": 4}, "Oslo Lima"),
        ({"3.1": 9, "3.10": 8}, "3.1 3.10"),
        ({"07": 9, "7": 8, "x": 5}, "07 x"),
    ],
)
def test_spellings_merge_unless_they_are_really_distinct(counts, levels):
    cells = series([text for text, count in counts.items() for _ in range(count)])
    column = learn(cells)
    assert list(column.levels) == levels.split()
    assert UNSEEN not in read(cells, column)


def test_no_level_is_cut_off():
    column = learn(series([f"p{i % 5000}" for i in range(10_000)] + ["p77"]))
    assert (len(column.levels), column.levels[0]) == (5000, "p77")


STATES = [a + b + "land" for a in "ABCDEFG" for b in "aeiouy"]


@pytest.mark.parametrize(
    ("name", "known", "later", "refused"),
    [
        ("x", ["x", "y", "z"], ["x town", "y town", "z town"] * 3, True),
        ("x", ["M", "F"], ["male", "female", None] * 20, True),
        ("x", ["A1", "B2", "C3"], [0, 1, 2] * 20, True),
        ("x", STATES, [state[:2].upper() for state in STATES], True),
        ("x", ["Oslo", "Lima"], ["Quito", "Bern"], False),
        ("x", ["Oslo", "Lima"], ["Quito"] * 50, False),
        ("x", ["Oslo", "Lima"], ["Quito", "Bern"] * 50 + ["oslo"], False),
        ("x", ["P001", "P002"], ["P107", "P108"] * 20, False),
        ("x", ["2023-Q3", "2023-Q4"], ["2024-Q1", "2024-Q2"] * 20, False),
        ("x", STATES, ["Zoland", "Ziland"] * 20, False),
        ("user_id", ["ann", "bob"], ["cy", "di"] * 20, False),
    ],
)
def test_a_column_with_no_known_value_is_refused_unless_it_goes_on(name, known, later, refused):
    schema = Schema([learn(series(known * 20, name))])
    if refused:
        with pytest.raises(ValueError, match="column 'x' has none of the values"):
            schema.read({name: later})
    else:
        assert np.all(schema.read({name: later})[:2] == UNSEEN)
