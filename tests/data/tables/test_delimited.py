"""Quotes and cells, against the csv module."""

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st
from table_reading import NAMES, read_file, read_table

from briskmlp.data.tables.columns.frames import as_table
from briskmlp.data.tables.columns.kinds import infer_columns


@pytest.mark.parametrize("last", ["", "3,x,\n"], ids=["regular", "irregular"])
def test_a_quoted_na_is_a_value(last):
    assert read_file('n,land\n5,"NA"\n1,NA\n2,"EU"\n' + last)["land"][:3].to_list() == [
        "NA",
        None,
        "EU",
    ]


def test_inch_marks_are_text():
    assert read_file('n,item\n1,5" nail\n2,tack\n3,6" nail\n')["item"][2] == '6" nail'


@given(
    st.lists(st.lists(st.text('b ,;"\né1', max_size=5), min_size=2, max_size=2), min_size=1),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_the_csv_module_writes_is_read_back(rows, separator, quoting):
    rows = [(str(7 * number), a, b) for number, (a, b) in enumerate(rows)]
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=quoting).writerows([NAMES, *rows])
    expected = [tuple(cell.strip() or None for cell in row) for row in rows]
    assert read_file(text.getvalue(), names=NAMES).rows() == expected


@given(st.binary() | st.text('a1.,;"\t \r\n-/'), st.sampled_from([None, ["a", "b"]]))
def test_any_bytes_give_a_table_or_one_line_of_error(content, names):
    try:
        infer_columns(as_table(read_file(content, names=names)))
    except ValueError as error:
        assert "\n" not in str(error)
        assert "damaged" not in str(error)


def test_a_long_cell_is_read_and_the_limit_of_the_csv_module_stays(tmp_path):
    (tmp_path / "t.csv").write_text(f"a,b\n1,{'x' * 200_000}\n2,y\n")
    assert read_table(tmp_path / "t.csv")["b"].str.len_chars().to_list() == [200_000, 1]
    assert csv.field_size_limit() < 200_000
