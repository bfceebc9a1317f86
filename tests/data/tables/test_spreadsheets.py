from datetime import datetime

import pytest
import xlsxwriter
from table_reading import NAMES, ROWS, learn, read, read_table

from briskmlp.data.tables.files import TableFile


def test_spreadsheet_with_a_cover_sheet_title_and_margin(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx", {"default_date_format": "d mmm yy"}) as book:
        book.add_worksheet()
        book.add_worksheet().write_column(0, 0, ["Exported", "today"])
        sheet = book.add_worksheet()
        sheet.write(1, 1, "Prices")
        sheet.write_row(3, 1, ["x", "when", "ok", "note"])
        sheet.write_row(4, 1, [0.1234567890123, datetime(2024, 1, 31), True, 7])
        sheet.write_row(6, 1, [2, datetime(2024, 2, 1), False, "late"])
    assert read_table(tmp_path / "t.xlsx")[[0, 2]].to_dict(as_series=False) == {
        "x": [0.1234567890123, 2],
        "when": [datetime(2024, 1, 31), datetime(2024, 2, 1)],
        "ok": [True, False],
        "note": ["7", "late"],
    }


@pytest.mark.parametrize(
    "cover",
    [
        [["Survey"], ["Author", "Ann"], ["Date", datetime(2024, 1, 31)], ["Version", 2]],
        [["Rows", 4], ["Columns", 3], ["Year", 2024]],
        [["Name", "Meaning", "Type"], *([name, "its " + name, "any"] for name in NAMES)],
    ],
)
@pytest.mark.parametrize("names", [None, NAMES])
def test_a_cover_of_several_columns_is_passed_over(tmp_path, cover, names):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        for rows in (cover, [NAMES, ["m2", "", "EUR"], *ROWS], [["a", "b"], *[[1, 2]] * 50]):
            sheet = book.add_worksheet()
            for index, row in enumerate(rows):
                sheet.write_row(index, 0, row)
    frame = read_table(tmp_path / "t.xlsx", names=names)
    assert (frame.columns, frame.rows()) == (NAMES, ROWS)


def test_spreadsheet_title_left_of_the_table(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write(0, 0, "Prices")
        for row, cells in enumerate([["x", "y"], [1, 5], [2, 3]], 2):
            sheet.write_row(row, 2, cells)
    assert read_table(tmp_path / "t.xlsx").select("x", "y").rows() == [(1, 5), (2, 3)]


def test_hidden_sheets_are_passed_over(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        hidden, shown = book.add_worksheet(), book.add_worksheet()
        for sheet, names in [(hidden, "ab"), (shown, "xy")]:
            sheet.write_row(0, 0, names)
            sheet.write_row(1, 0, [1, 5])
        shown.activate()
        hidden.hide()
    assert read_table(tmp_path / "t.xlsx").columns == ["x", "y"]


def test_spreadsheet_numbers_keep_their_digits_beside_text(tmp_path):
    numbers = [1.5e-12, 2.123456789e-7, 0.1234567890123, 7, -3e22]
    texts = ["<LOD", "1.10", "007"]
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["n", *range(9)])
        sheet.write_column(0, 1, ["x", *numbers, *texts, True])
    cells = read_table(tmp_path / "t.xlsx")["x"].to_list()
    assert (list(map(float, cells[:5])), cells[5:]) == (numbers, [*texts, "true"])


def test_spreadsheet_numbers_keep_their_point_beside_decimal_commas(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        book.add_worksheet().write_column(0, 0, ["x", 1.234, "2,5", "1.234,0", "7,25", "0,5"])
    cells = read_table(tmp_path / "t.xlsx")["x"]
    assert read(cells, learn(cells)).tolist() == [1.234, 2.5, 1234, 7.25, 0.5]


def write_book(path, **sheets):
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for index, row in enumerate(rows):
                sheet.write_row(index, 0, row)
    return path


def test_a_second_sheet_is_named_or_refused(tmp_path):
    path = write_book(tmp_path / "t.xlsx", Sales=[NAMES, *ROWS], Costs=[["a", "b"], [1, 2], [4, 3]])
    file = TableFile(path)
    assert next(file.batches()).columns == NAMES
    assert file.notes == ["Read the sheet 'Sales', and not 'Costs'. --sheet chooses another."]
    for sheet in ("costs", "2"):
        assert read_table(path, sheet=sheet).columns == ["a", "b"]
    with pytest.raises(ValueError, match="no sheet 'x'; the sheets are 'Sales', 'Costs'"):
        read_table(path, sheet="x")
    write_book(path, North=[NAMES, *ROWS], South=[NAMES, *ROWS[:2]])
    with pytest.raises(ValueError, match=r"'North', 'South' .* --sheet"):
        read_table(path)


def test_durations_and_times_beside_a_stray_word(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["took", "start", "end", "day", "x"])
        styles = [book.add_format({"num_format": f}) for f in ("[h]:mm", "h:mm", "h:mm", "d/m/yy")]
        for row, values in enumerate([[0.5, 0.25, 0.5, 45322], [1.5, 0.75, 0.25, 45323]], 1):
            for j, value in enumerate(values):
                sheet.write(row, j, value, styles[j])
        sheet.write_row(3, 0, ["DNF", "late", None, None, 1])
        sheet.write_column(1, 4, [0.1234567890123, 2])
    found = [read(column, learn(column))[:2].tolist() for column in read_table(tmp_path / "t.xlsx")]
    assert found == [
        [43200, 129600],
        [0.25, 0.75],
        [0.5, 0.25],
        [19753, 19754],
        [0.1234567890123, 2],
    ]
