"""Leaving out the rows below a header that are not data."""

import re
from collections.abc import Callable, Iterable, Iterator

import numpy as np
import polars as pl

from .cells import clean_text
from .numbers import number_readings

TOTAL = re.compile(r"\s*((grand )?totals?|sum)\b", re.IGNORECASE)
STARTS_AS_NUMBER = r"^\W*\d"


def data_rows(read: Callable[[], Iterable[pl.DataFrame]]) -> Iterator[pl.DataFrame]:
    """The frames that `read` gives, less empty rows, repeated headers and a last row of totals.

    `read` is called again only to add up a file of several frames whose last row says "Total".
    """

    def frames() -> Iterator[pl.DataFrame]:
        tidied = (_without_headers(_without_empty_rows(frame)) for frame in read())
        return (frame for frame in tidied if frame.height)

    last, rows = None, 0
    for frame in frames():
        if last is not None:
            yield last
        last, rows = frame, rows + frame.height
    if last is None:
        return
    if rows >= 3 and any(TOTAL.match(str(cell)) for cell in last.row(-1)):
        claimed = _sums(last.tail(1))
        whole = sum(map(_sums, [last] if rows == last.height else frames()))
        if np.isclose(whole - claimed, claimed, rtol=1e-3)[claimed != 0].any():
            last = last.head(-1)
    yield last


def without_units(frame: pl.DataFrame, units: list[str] | None) -> pl.DataFrame:
    """Joined files repeat their row of units too."""
    if units is None:
        return frame
    unit = dict(zip(frame.columns, units, strict=False))

    def is_unit(column: pl.Series) -> pl.Series:
        return column.cast(pl.String).str.strip_chars().fill_null("") == unit.get(column.name, "")

    return frame.filter(~_in_every_column(frame, is_unit))


def _sums(frame: pl.DataFrame) -> np.ndarray:
    """Each column's sum, read with decimal points and with decimal commas."""
    return np.array([np.nansum(number_readings(clean_text(c), "%"), axis=1) for c in frame])


def _without_empty_rows(frame: pl.DataFrame) -> pl.DataFrame:
    def is_blank(column: pl.Series) -> pl.Series:
        blank = column.str.strip_chars() == "" if column.dtype == pl.String else column.is_null()
        return blank.fill_null(True)

    return frame.filter(~_in_every_column(frame, is_blank))


def _without_headers(frame: pl.DataFrame) -> pl.DataFrame:
    """Joined files repeat their header. It is no data if it has words among numbers, or if no
    other row has any of its words.
    """

    def is_name(column: pl.Series) -> pl.Series:
        cells = column.str.strip_chars(" \ufeff")  # each file may bring a byte-order mark
        return (cells == column.name).fill_null(column.name.startswith("unnamed_"))

    if any(dtype != pl.String for dtype in frame.dtypes):
        return frame
    headers = _in_every_column(frame, is_name)
    if not headers.any():
        return frame
    words = [column for column in frame if not re.match(STARTS_AS_NUMBER, column.name)]
    rest, names = frame.filter(~headers), [column.name for column in words]
    among_numbers = any(column.str.contains(STARTS_AS_NUMBER).any() for column in words)
    unseen = words and not any(column.is_in(names).any() for column in rest)
    return rest if among_numbers or unseen else frame


def _in_every_column(frame: pl.DataFrame, test: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """The rows that pass in every column. The first column nearly always rules them all out."""
    passed = pl.repeat(True, frame.height, eager=True)
    for column in frame:
        passed &= test(column)
        if not passed.any():
            break
    return passed
