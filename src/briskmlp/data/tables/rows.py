"""Telling rows of data from the others below a header: repeated headers, totals and notes."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from math import inf, isnan
from typing import Any

import numpy as np
import polars as pl

from .columns.cells import BARE_NA, NO_VALUE, as_text
from .columns.numbers import any_reading
from .summaries import Summary

FOOTER_ROWS = 20  # totals and notes are sought among so many last rows
STARTS_AS_NUMBER = r"^\W*\d"
NOTE = re.compile(
    r"(data )?(sources?|notes?|quelle|fuente|fonte|источник|出典|(资料|数据)?来源|注)\s*[:\uff1a]"
    r"|[*†©]+\s*\w|# ",
    re.IGNORECASE,
)
Row = Sequence[Any]


def data_rows(
    read: Callable[[], Iterable[pl.DataFrame]], tell: Callable[[str], None]
) -> Iterator[pl.DataFrame]:
    """The frames that `read` gives, less repeated headers and what follows the last row of data.

    Empty rows amid the data stay. `read` is called again only to add up a file of several frames.
    """

    def frames() -> Iterator[pl.DataFrame]:
        return map(_without_headers, read())

    last, rows_before = None, 0
    for frame in frames():
        if last is not None and (~is_empty(frame)).sum() <= 2 * FOOTER_ROWS:
            frame = pl.concat([last, frame])
        elif last is not None:
            rows_before += last.height
            yield last
        last = frame
    if last is None:
        return

    def rows_above(end: int) -> Iterator[pl.DataFrame]:
        left = rows_before + end
        for frame in frames() if rows_before else [last]:
            yield frame.head(max(left, 0))
            left -= frame.height

    filled = np.flatnonzero(~is_empty(last).to_numpy()).tolist()
    footer = _footer(last, filled[1:][-FOOTER_ROWS:], rows_above, whole_file=not rows_before)
    if footer:
        openings = ", ".join(repr(_texts(last.row(index))[0][:30]) for index in footer)
        tell(f"Left out as totals or notes below the table: {openings}")
    kept = filled[: len(filled) - len(footer)]
    yield last.head(kept[-1] + 1 if kept else 0)


def _footer(
    frame: pl.DataFrame,
    places: list[int],
    rows_above: Callable[[int], Iterable[pl.DataFrame]],
    whole_file: bool,
) -> list[int]:
    """The longest run of last rows that opens with a note or a summary of the rows above it, and
    goes on with more of those, or with words.

    A word such as "Total" is never enough, since it may be a name: the numbers have to agree.
    """
    rows = {place: frame.row(place) for place in places}
    usual = np.median([len(_texts(row)) for row in frame.head(100).rows()] or 0)
    notes = {place for place, row in rows.items() if is_note(row, float(usual))}
    start = len(places)
    while start and _is_unlike_data(frame, places[start - 1]):
        start -= 1
    for first in range(start, len(places)):
        summary = Summary(partial(rows_above, places[first]), labelled_only=not whole_file)
        for place in places[first:]:
            is_remark = place > places[first] and is_words(rows[place])
            if not (place in notes or is_remark or summary.fits(rows[place])):
                break
        else:
            return places[first:]
    return []


def _is_unlike_data(frame: pl.DataFrame, place: int) -> bool:
    """Whether a row has few words, and none that the rows above have in that column."""
    words = {
        j: cell
        for j, cell in enumerate(frame.row(place))
        if isinstance(cell, str) and is_words([cell]) and cell.strip() not in NO_VALUE
    }
    return len(words) <= 3 and not any(
        (frame.to_series(j).head(place).cast(pl.String) == cell).any() for j, cell in words.items()
    )


def is_words(row: Row) -> bool:
    """Whether a row has something in it, but no number."""
    texts = _texts(row)
    return bool(texts) and all(isnan(any_reading(text, "%")) for text in texts)


def is_note(row: Row, usual: float = inf) -> bool:
    """Whether a row with fewer cells than is `usual` opens as a note does, or is a lone phrase."""
    texts = _texts(row)
    if not 0 < len(texts) < usual:
        return False
    opening = NOTE.match(texts[0])
    if len(texts) > 1:
        return bool(opening and opening[0][-1] in ":\uff1a")
    return bool(opening) or (usual > 2 and len(texts[0].split()) >= 3)


def _texts(row: Row) -> list[str]:
    return [text for text in map(as_text, row) if text]


def without_units(frame: pl.DataFrame, units: list[str] | None) -> pl.DataFrame:
    """Joined files repeat their row of units too."""
    if units is None:
        return frame
    unit = dict(zip(frame.columns, units, strict=False))

    def is_unit(column: pl.Series) -> pl.Series:
        return column.cast(pl.String).str.strip_chars().fill_null("") == unit.get(column.name, "")

    return frame.filter(~_in_every_column(frame, is_unit))


def with_gaps_marked(frame: pl.DataFrame, quoted: str = "") -> pl.DataFrame:
    """A bare NA in a file that people type is a gap. `quoted` stands for an NA that is a value."""

    def marked(column: pl.Series) -> pl.Series:
        if column.dtype != pl.String or not column.str.contains("NA", literal=True).any():
            return column
        column = column.set((column.str.strip_chars() == "NA").fill_null(False), BARE_NA)
        return column.set((column == quoted).fill_null(False), "NA") if quoted else column

    return pl.DataFrame(list(map(marked, frame)))


def is_empty(frame: pl.DataFrame) -> pl.Series:
    """Which rows have nothing in any cell."""

    def is_blank(column: pl.Series) -> pl.Series:
        blank = column.str.strip_chars() == "" if column.dtype == pl.String else column.is_null()
        return blank.fill_null(True)

    return _in_every_column(frame, is_blank)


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
