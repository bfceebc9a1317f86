"""The table in a spreadsheet."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import fastexcel
import polars as pl

from .columns.names import find_column
from .layout import SAMPLE_ROWS, Hints, Row, find_layout, is_cover
from .rows import with_gaps_marked, without_units

MAX_BYTES = 250 << 20


def read_sheet(path: Path, hints: Hints, tell: Callable[[str], None]) -> pl.DataFrame:
    """The whole table. A column that mixes types comes as text."""
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(
            f"spreadsheets are limited to {MAX_BYTES >> 20} MB; save it as CSV or Parquet"
        )
    # It logs each empty column, which Python would print in a program that has no log handler.
    logger, handler = logging.getLogger("fastexcel"), logging.NullHandler()
    logger.addHandler(handler)
    try:
        return _read_table(fastexcel.read_excel(path), hints, tell)
    except fastexcel.FastExcelError as error:
        raise OSError(str(error)) from None
    finally:
        logger.removeHandler(handler)


def _read_table(
    book: fastexcel.ExcelReader, hints: Hints, tell: Callable[[str], None]
) -> pl.DataFrame:
    sheet, sample = _choose_sheet(book, hints, tell)
    start, names, units = find_layout(sample, hints)
    if start == len(sample):
        return pl.DataFrame()

    def load(**options: Any) -> list[pl.Series]:
        options = {"header_row": None, "skip_rows": start, "schema_sample_rows": None, **options}
        return book.load_sheet(sheet, **options).to_polars().get_columns()

    try:
        columns = load()
    except fastexcel.UnsupportedColumnTypeCombinationError:
        columns = _with_mixed_durations(load)
    if any(map(_has_numbers_as_text, columns)):
        # Asked for floats, fastexcel parses text too; asked for booleans, it leaves text null.
        columns = list(map(_exact_text, columns, load(dtypes="float"), load(dtypes="boolean")))
    frame = pl.DataFrame(dict(zip(names, columns, strict=False)))
    return without_units(with_gaps_marked(frame), units)


def _with_mixed_durations(load: Callable[..., list[pl.Series]]) -> list[pl.Series]:
    """fastexcel finds no type for durations beside words. They come as text, in seconds."""
    mixed = {}
    for j, spans in enumerate(load(dtypes="duration")):
        try:
            if spans.count():
                load(use_columns=[j])
        except fastexcel.UnsupportedColumnTypeCombinationError:
            mixed[j] = (spans.dt.total_milliseconds() / 1000).cast(pl.String)
    columns = load(dtypes=dict.fromkeys(mixed, "string"))
    for j, seconds in mixed.items():
        columns[j] = seconds.zip_with(seconds.is_not_null(), columns[j])
    return columns


def _choose_sheet(
    book: fastexcel.ExcelReader, hints: Hints, tell: Callable[[str], None]
) -> tuple[str, list[Row]]:
    """The name and top rows of the first visible sheet that is no cover, or else of the fullest."""
    tops: dict[str, list[Row]] = {}
    for name in [_named_sheet(book.sheet_names, hints.sheet)] if hints.sheet else book.sheet_names:
        top = book.load_sheet(
            name, header_row=None, skip_rows=0, n_rows=SAMPLE_ROWS, dtypes="string"
        )
        if top.height and (hints.sheet or top.visible == "visible"):
            tops[name] = [[(cell or "").strip() for cell in row] for row in top.to_polars().rows()]
    if not tops:
        raise ValueError("the sheet is empty" if hints.sheet else "the file is empty")
    tables = [name for name, rows in tops.items() if not is_cover(rows, hints)]
    chosen = tables[0] if tables else max(tops, key=lambda name: _fullness(tops[name]))
    header = find_layout(tops[chosen], hints).names
    if alike := [name for name in tables[1:] if any(set(header) <= set(row) for row in tops[name])]:
        raise ValueError(
            f"the sheets {', '.join(map(repr, [chosen, *alike]))} hold tables with the same "
            "columns: choose one with --sheet, or put all the rows in one"
        )
    if others := ", ".join(repr(name) for name in tops if name != chosen):
        tell(f"Read the sheet {chosen!r}, and not {others}. --sheet chooses another.")
    return chosen, tops[chosen]


def _named_sheet(names: list[str], wanted: str) -> str:
    try:
        return find_column(names, wanted)
    except ValueError:
        listing = ", ".join(map(repr, names))
        raise ValueError(f"there is no sheet {wanted!r}; the sheets are {listing}") from None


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
