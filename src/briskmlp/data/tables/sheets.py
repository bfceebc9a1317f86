"""The table in a spreadsheet."""

import logging
from functools import partial
from pathlib import Path

import fastexcel
import polars as pl

from .layout import SAMPLE_ROWS, Hints, Row, find_layout, is_cover
from .rows import without_units

MAX_BYTES = 250 << 20


def read_sheet(path: Path, hints: Hints) -> pl.DataFrame:
    """The whole table. A column that mixes types comes as text."""
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(
            f"spreadsheets are limited to {MAX_BYTES >> 20} MB; save it as CSV or Parquet"
        )
    logging.getLogger("fastexcel").setLevel(logging.ERROR)  # it warns of every empty column
    try:
        return _read_table(fastexcel.read_excel(path), hints)
    except fastexcel.FastExcelError as error:
        raise OSError(str(error)) from None


def _read_table(book: fastexcel.ExcelReader, hints: Hints) -> pl.DataFrame:
    sheet, sample = _choose_sheet(book, hints)
    start, names, units = find_layout(sample, hints)
    if start == len(sample):
        return pl.DataFrame()
    load = partial(book.load_sheet, sheet, header_row=None, skip_rows=start)
    columns = load(schema_sample_rows=None).to_polars().get_columns()
    if any(map(_has_numbers_as_text, columns)):
        # Asked for floats, fastexcel parses text too; asked for booleans, it leaves text null.
        floats, flags = load(dtypes="float").to_polars(), load(dtypes="boolean").to_polars()
        columns = list(map(_exact_text, columns, floats, flags))
    return without_units(pl.DataFrame(dict(zip(names, columns, strict=False))), units)


def _choose_sheet(book: fastexcel.ExcelReader, hints: Hints) -> tuple[str, list[Row]]:
    """The name and top rows of the first visible sheet that is no cover, or else the fullest."""
    notes: dict[str, list[Row]] = {}
    for name in book.sheet_names:
        top = book.load_sheet(
            name, header_row=None, skip_rows=0, n_rows=SAMPLE_ROWS, dtypes="string"
        )
        if top.visible == "visible":
            rows = [[(cell or "").strip() for cell in row] for row in top.to_polars().rows()]
            if not is_cover(rows, hints):
                return name, rows
            notes[name] = rows
    return max(notes.items(), key=lambda note: _fullness(note[1]), default=("", []))


def _fullness(rows: list[Row]) -> tuple[int, int]:
    """How many rows have several cells, and how many rows there are."""
    return sum(len(row) - row.count("") > 1 for row in rows), len(rows)


def _has_numbers_as_text(column: pl.Series) -> bool:
    return column.dtype == pl.String and column.cast(pl.Float64, strict=False).count() > 0


def _exact_text(column: pl.Series, numbers: pl.Series, flags: pl.Series) -> pl.Series:
    """Spell the numbers of a mixed column so that they read back as they were."""
    if column.dtype != pl.String:
        return column
    rounded = column.cast(pl.Float64, strict=False) != numbers  # to nine decimals, by fastexcel
    column = numbers.cast(pl.String).zip_with(rounded.fill_null(False), column)
    if not column.str.contains(r"\d,\d").any():
        return column
    # Among decimal commas, 1.234 would pass for a thousand, and 1.2340 cannot.
    return column.str.replace(r"(\.\d{3})$", "${1}0").zip_with(flags.is_not_null(), column)
