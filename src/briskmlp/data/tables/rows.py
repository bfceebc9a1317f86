"""Telling rows of data from the others below a header: repeated headers, totals and notes."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import takewhile
from math import inf, isnan
from typing import Any

import numpy as np
import polars as pl

from .columns.cells import BARE_NA, NO_VALUE, as_text
from .columns.frames import as_table
from .columns.numbers import any_reading
from .summaries import TOTAL, Row, Summaries

FOOTER_ROWS = 20  # totals and notes are sought among so many last rows
LABEL, LABEL_COLUMNS = rf"(?i)\b({TOTAL})\b", 5  # of a subtotal, in so many first columns
STARTS_AS_NUMBER = r"^\W*\d"
NOTE = re.compile(
    r"(data )?(sources?|notes?|quelle|fuente|fonte|источник|出典|(资料|数据)?来源|注)\s*[:\uff1a]"
    r"|[*†©]+\s*\w|# ",
    re.IGNORECASE,
)


def data_rows(
    read: Callable[[], Iterable[pl.DataFrame]], tell: Callable[[str], None], by_hand: bool = True
) -> Iterator[pl.DataFrame]:
    """The frames that `read` gives, with totals emptied so that every row keeps its place.

    In a file that people make `by_hand`, repeated headers go too, and so does all that follows the
    last row of data. `read` is called again only to add up a file of several frames.
    """

    def frames() -> Iterable[pl.DataFrame]:
        return map(_without_headers, read()) if by_hand else read()

    last: Any = None  # the latest frame, which is held back since the footer may be in it
    before = 0  # the rows above it
    summaries = Summaries(lambda: map(as_table, frames() if before else [last]))
    for frame in frames():
        is_short = last is not None and (by_hand or frame.height < last.height)
        if is_short and len(_filled(frame)) <= 2 * FOOTER_ROWS:
            frame = pl.concat([last, frame])  # so that a footer is in one frame
        elif last is not None:
            yield _emptied(last, _totals(last, before, summaries))
            before += last.height
        last = frame
    if last is None:
        return
    totals = _totals(last, before, summaries)
    footer = _footer(last, before, summaries, set(totals), by_hand)
    if count := len(summaries.totals) - len(set(totals).intersection(footer)):
        tell(f"Left out as subtotals: {count:,} {'rows' if count > 1 else 'row'}")
    if footer:
        openings = ", ".join(repr(_texts(last.row(place))[0][:30]) for place in footer)
        tell(f"Left out as totals or notes below the table: {openings}")
    kept = _emptied(last, totals + footer)
    yield kept.head(max(_filled(kept)[-1:], default=-1) + 1) if by_hand else kept


def _totals(frame: pl.DataFrame, before: int, summaries: Summaries) -> list[int]:
    """`before` counts the rows of earlier frames."""
    labelled = np.zeros(frame.height, bool)
    for j in range(min(frame.width, LABEL_COLUMNS)):
        if (column := frame.to_series(j)).dtype in (pl.String, pl.Categorical, pl.Enum):
            labelled |= column.cast(pl.String).str.contains(LABEL).fill_null(False).to_numpy()
    rows = ((before + place, frame.row(place)) for place in np.flatnonzero(labelled).tolist())
    return [place - before for place in summaries.find_totals(rows)]


def _footer(
    frame: pl.DataFrame, before: int, summaries: Summaries, totals: set[int], has_notes: bool
) -> list[int]:
    """The longest run of last rows that opens with a note or a summary of the rows above it, and
    goes on with more of those, or with words.

    A word such as "Total" is never enough, since it may be a name: the numbers have to agree.
    """
    rows = {place: frame.row(place) for place in _filled(frame)[1:][-FOOTER_ROWS:].tolist()}
    known = set(totals)
    if has_notes:
        usual = float(np.median([len(_texts(row)) for row in frame.head(100).rows()] or 0))
        known.update(place for place, row in rows.items() if is_note(row, usual))
    last = takewhile(lambda place: place in totals or _is_unlike_data(frame, place), reversed(rows))
    places = sorted(last)
    for i, first in enumerate(places):
        if all(
            place in known
            or (place > first and is_words(rows[place]))
            or summaries.fits(rows[place], before + first, needs_label=before > 0)
            for place in places[i:]
        ):
            return places[i:]
    return []


def _filled(frame: pl.DataFrame) -> np.ndarray:
    return np.flatnonzero(~is_empty(frame).to_numpy())


def _emptied(frame: pl.DataFrame, places: list[int]) -> pl.DataFrame:
    if not places:
        return frame
    kept = pl.Series(~np.isin(np.arange(frame.height), places))
    return frame.select(pl.when(kept).then(pl.all()))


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
