"""From files to `Data`: spellings, targets, and the columns of groups, times and weights."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from briskmlp.data.tables import text_blocks
from briskmlp.models.tables import batches
from briskmlp.models.tables.choices import Choices
from briskmlp.models.tables.files import read_new_table
from briskmlp.models.tables.roles import groups_and_times


@pytest.fixture
def table(tmp_path):
    def table(*contents, **choices):
        paths = [tmp_path / f"{i}.csv" for i in range(len(contents))]
        for path, lines in zip(paths, contents, strict=True):
            path.write_text("\n".join(lines) + "\n")
        return read_new_table(paths, Choices(**choices))

    return table


@pytest.fixture
def large(monkeypatch):
    """Makes a few hundred rows a file of many batches, which is sampled."""
    monkeypatch.setattr(text_blocks, "BLOCK_BYTES", 1000)
    for name in ("SAMPLE_CELLS", "SAMPLE_ROWS", "MOST_TEXT"):
        monkeypatch.setattr(batches, name, 100)


def with_targets(values):
    return ["x,y", *(f"{i % 7},{value}" for i, value in enumerate(values))]


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["x,y", "1.250,1", "2.500,0"], 1.25),
        (["x;y", "1.250;1", "2.500;0"], 1250),
        (["x;y", "1,250;1", "2,500;0"], 1.25),
        (["x;y", "1.250;0.5", "2.500;0"], 1.25),
        (["x\ty", "1.250\t0,5", "2.500\t0"], 1250),
        (["x,y", '"1,250",1', '"2,500",0'], 1250),
        (["x;y", "1,250;0.5", "2,5;0.25", "3,5;1.5"], 1.25),
        (["x;y", "01/02/1970;0,5", "01/03/1970;1"], 31),
    ],
)
def test_a_file_has_one_spelling(table, lines, expected):
    assert table(lines).labelled.data.raw[0, 0] == expected


def test_one_late_cell_settles_a_large_file(table, large):
    lines = [
        "x\tz\ty",
        *(f"{1 + i % 9}.250\t{i % 5}\t{i % 2}" for i in range(900)),
        "1.250\t0,5\t1",
    ]
    assert table(lines).labelled.data.raw[[0, -1]].tolist() == [[1250, 0], [1250, 0.5]]


def test_one_slip_does_not_turn_decimals_into_thousands(table):
    with pytest.raises(ValueError, match=r"'1\.250' could be 1\.25 or 1250"):
        table(["x,y", '"1,5",1', *["1.250,0"] * 40])


def test_each_joined_file_has_its_own_spelling(table):
    first = ["x,y", *(f"{i}00.5,{i % 2}" for i in range(1, 40)), "1.250,1"]
    raw = table(first, ["Y;X", "0;2,5", "1;1.250"]).labelled.data.raw
    assert raw[-3:, 0].tolist() == [1.25, 2.5, 1250]


def test_levels_come_from_all_rows_of_a_large_file(table, large):
    found = table(["shop,y", *(f"s{i % 600},{i % 2}" for i in range(1800))])
    assert len(found.schema.levels["shop"]) == 600
    assert found.labelled.data.raw.min() == 0


@pytest.mark.parametrize(
    ("values", "code", "is_gap"),
    [
        (np.linspace(-50, 50, 60), "-9999", True),
        (np.linspace(1e5, 9e5, 60), "-999.0", True),
        (np.linspace(0, 30, 60), "-99.9", True),
        (np.linspace(-5e4, 5e4, 60), "-9999", True),  # three times, among distinct values
        ([0, 1] * 30, "-999", True),
        (np.linspace(-120, 120, 60), "-99", False),
        (np.linspace(1, 800, 60), "999", False),
    ],
)
def test_nines_that_stand_for_a_missing_target(table, values, code, is_gap):
    lines = with_targets([*values, code, code, code])
    assert table(lines).labelled.unlabelled == 3 * is_gap
    assert table(lines, kind={"y": "number"}).labelled.data.targets[-1] == float(code)


def test_high_nines_are_refused_with_the_way_on(table):
    with pytest.raises(ValueError, match=r"9999 far above .* --kind y=number"):
        table(with_targets([*range(60), 9999]))


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["AA", "Aa", "aa"] * 9, ["AA", "Aa", "aa"]),
        (["Yes", "No"] * 9 + ["yes"], ["No", "Yes"]),
        (['"NA"', '"EU"', "NA"] * 9, ["EU", "NA"]),
        (["3.1", "3.10", "3.9"] * 9, ["3.1", "3.10", "3.9"]),
        (["1", "2", "1.0", "2.0"] * 9, [1, 2]),
        (["01", "02"] * 9 + ["1"], ["01", "02"]),
        (["0.5", "1"] * 9, [0.5, 1]),
        (["True", "False"] * 9, ["False", "True"]),
        ([10**17, 10**17 + 1] * 9, [10**17, 10**17 + 1]),
    ],
)
def test_classes(table, labels, classes):
    found = table(with_targets(labels)).labelled
    assert found.classes.classes.tolist() == classes
    assert sorted(set(found.data.targets)) == list(range(len(classes)))


LINES = [
    "who,day,w,x,a,b,ok,sick",
    "07,1970-01-03,2,1,1.5,10,yes,0",
    ",1970-01-02,1,2,2.5,30,no,1",
    "7,,0.5,4,0.5,20,no,1",
    "ann,1970-01-09,,3,,20,,0",
    ",1970-01-05,0,5,3.5,5,yes,1",
]


def test_several_targets(table):
    numbers = table(LINES, target=("a,b",))
    assert [column.name for column in numbers.targets] == ["a", "b"]
    assert numbers.labelled.data.targets.tolist() == [[1.5, 10], [2.5, 30], [0.5, 20], [3.5, 5]]
    flags = table(LINES, target=("ok", "sick")).labelled
    assert flags.classes.multilabel
    assert flags.data.targets.tolist() == [[1, 0], [0, 1], [0, 1], [1, 1]]
    with pytest.raises(ValueError, match="several targets must be numbers, or yes and no"):
        table(LINES, target=("a", "who"))


def test_groups_times_and_weights_of_a_file(table):
    found = table(LINES, target=("a",), group="who", time="day", weight="w", drop=("day",))
    data = found.labelled.data
    assert [column.name for column in found.schema.used] == ["who", "x", "b", "ok", "sick"]
    assert data.groups.tolist() == [0, 1, 0, 2]
    assert data.times.tolist() == [2, 1, 1, 4]
    assert data.weights.tolist() == [2, 1, 0.5, 0]
    for choices, message in [
        ({"weight": "w"}, "column 'w', row 4: a weight must be"),
        ({"time": "ok"}, "'ok' must hold dates or numbers"),
        ({"group": "a", "target": ("a",)}, "'a' is the target"),
    ]:
        with pytest.raises(ValueError, match=message):
            table(LINES, **choices)


def test_groups_and_times_in_python():
    X = pd.DataFrame(
        {"who": ["b", None, "a", "b"], "day": pd.to_datetime([3, 1, None, 2], unit="D")}
    )
    for groups, times in [
        ("who", "Day"),
        (X.who.tolist(), X.day),
        ([5, np.nan, 2, 5], [3, 1, 1, 2]),
    ]:
        codes, moments = groups_and_times(X, groups, times, 4)
        assert_array_equal(codes, [0, 2, 1, 0])
        assert_array_equal(moments, [3, 1, 1, 2])
    assert groups_and_times(X, None, None, 4) == (None, None)
    for table, groups, message in [(X, [1, 2], "each of 4 rows"), (X.values, "who", "no names")]:
        with pytest.raises(ValueError, match=message):
            groups_and_times(table, groups, None, 4)
