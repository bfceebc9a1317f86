"""Working out what a column holds: numbers, dates, categories, or nothing to learn from.

Text is never guessed here, since that takes the targets: see `models.tables.screening`.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal
from math import isnan
from numbers import Real
from typing import Any

import numpy as np

from briskmlp.checks import choose

from . import dates
from .categories import Category
from .cells import CONTAINERS, EXACT_INTEGERS, NO_VALUE, Cells, as_text
from .column import Column, Constant, Identifier, Kind
from .frames import Table
from .levels import DECIMAL, Level, count_levels, count_texts
from .measures import Date, Measure, Number, checksum
from .names import quoted
from .numbers import any_reading, shared_unit
from .spelling import settle
from .text import Text

KINDS: dict[str, Kind] = {
    kind.kind: kind for kind in (Number, Date, Category, Text, Identifier, Constant)
}
SAMPLE_CELLS = 400  # enough to guess a kind; strays are then sought in every cell
MOST_STRAYS = 1000
MOST_COUNTED = 4_000_000  # texts, shared among the columns; one that has its share stops counting
MOST_VERSIONS = 50
MANY_REPEATED = 1000  # levels, which no column of identifiers has
ZERO_PADDED = re.compile(r"0[0-9]+")
BARE_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?(e[+-]?[0-9]+)?")
MAYBE_VALUE = re.compile(r"\d|^(true|false)$", re.IGNORECASE)
IDENTIFIER_NAME = re.compile(
    r"(.* )?(id|uuid|guid)|id .*|unnamed [01]|#|index|idx|instant|rownames|row( index)?"
    r"|(row|record|case|customer|user|client|patient|passenger|order|product|item|sample)id"
)


def infer_columns(
    sample: Table,
    *,
    kinds: Mapping[str, str] | None = None,
    keep: Collection[str] = (),
    batches: Callable[[], Iterable[Table]] | None = None,
    separator: str = "",
) -> list[Column]:
    """Describe every column of a table.

    `kinds` overrules the guess for some. Those, and the ones in `keep`, are never identifiers or
    constants. If `sample` has only some of the rows, `batches` gives all.
    """
    kinds, cells = kinds or {}, list(sample.columns())
    columns = [_guess(each, kinds.get(each.name)) for each in cells]
    columns = settle(columns, sample, batches or (lambda: [sample]), separator)
    kept = {*keep, *kinds}
    for j, (column, each) in enumerate(zip(columns, cells, strict=True)):
        if isinstance(column, Measure):
            columns[j] = _check_values(column, each, column.name in kinds, column.name in kept)
    places = [j for j, column in enumerate(columns) if isinstance(column, Category)]
    for j, counts in zip(places, _count(places, cells, batches), strict=True):
        columns[j] = _learn_levels(columns[j], counts, cells[j], columns[j].name in kept)
    return columns


def _guess(cells: Cells, wanted: str | None) -> Column:
    """The kind that the user wants, or the one that most of a few cells fit."""
    name = cells.name
    if wanted is not None:
        choices = {word: kind for word, kind in KINDS.items() if kind.used}
        if not issubclass(kind := choose(f"kind for {name!r}", wanted, choices), Measure):
            return kind(name)
    elif cells.categorical:
        return Category(name)
    if (array := cells.array) is not None and not _are_sheet_times(array):
        if wanted == "date" or (array.dtype.kind == "M" and not wanted):
            zone = dates.zone_name(cells.zone) if cells.zone else ""
            return Date(name, local_clock=True, time_of_day=array.dtype.kind == "m", zone=zone)
        return Number(name)
    some = cells.sample(SAMPLE_CELLS)
    if wanted != "date" and _are_bare_numbers(some):  # the common case, at once
        return Number(name)
    some = _with_values(some)
    if len(some) < min(len(cells), SAMPLE_CELLS) / 10:
        some = _with_values(cells.distinct[0])[:SAMPLE_CELLS]
    if containers := [cell for cell in some if isinstance(cell, CONTAINERS)]:
        return Identifier(name, f"holds a {type(containers[0]).__name__} in a cell")
    texts = [cell.strip() for cell in some if isinstance(cell, str)]
    is_words = len(texts) == len(some) and not any(map(MAYBE_VALUE.search, texts))
    if not wanted and (is_words or any(map(ZERO_PADDED.fullmatch, texts))):
        return Category(name)
    return _best_fit(name, some, texts, wanted)


def _are_sheet_times(array: np.ndarray) -> bool:
    """Spreadsheets give a time of day the last day of 1899."""
    return array.dtype.kind == "M" and np.datetime64("1899-12-31") in array.astype("M8[D]")


def _are_bare_numbers(cells: Sequence[Any]) -> bool:
    return set(map(type, cells)) == {str} and all(map(BARE_NUMBER.fullmatch, cells))


def _with_values(cells: Iterable[Any]) -> list[Any]:
    return [cell for cell in cells if (as_text(cell) or "") not in NO_VALUE]


def _best_fit(name: str, some: Sequence[Any], texts: Sequence[str], wanted: str | None) -> Column:
    number = Number(name, unit=shared_unit(texts))
    numbers = sum(isinstance(cell, Real | Decimal | timedelta | np.bool_) for cell in some)
    numbers += sum(not isnan(any_reading(text, number.unit)) for text in texts)
    if wanted == "number" or (numbers == len(some) and not wanted):
        return number
    texts = [str(as_text(cell)) for cell in some if not isinstance(cell, Real | timedelta)]
    times = sum(not isnan(dates.time_reading(text)) for text in texts)
    readings = [r for r in map(dates.date_readings, texts) if not (isnan(r[0]) and isnan(r[1]))]
    if not wanted and max(numbers, times, len(readings)) <= len(some) / 10:
        return Category(name)
    if not wanted and numbers >= max(times, len(readings)):
        return number
    if times and times >= len(readings):
        return Date(name, local_clock=True, time_of_day=True)
    offsets = {ahead for _, _, ahead in readings}
    ahead = offsets.pop() if len(offsets) == 1 else None
    return Date(name, local_clock=True, zone="" if ahead is None else dates.offset_name(ahead))


def _check_values(column: Measure, cells: Cells, wanted: bool, kept: bool) -> Column:
    """Look at every cell of what seemed to be numbers or dates."""
    values = column.read_cells(cells)
    present = values[np.isfinite(values)]
    if (unreadable := np.isinf(values)).any():
        words = count_texts(cells.take(np.flatnonzero(unreadable)))
        examples = quoted([str(word) for word, _ in words.most_common(4)])
        if wanted and (not len(present) or len(words) > MOST_STRAYS):
            raise ValueError(
                f"column {column.name!r} has no {column.kind}s in cells like {examples}"
            )
        if not (wanted or cells.array is not None or _are_strays(words, present)):
            note = f"has {column.kind}s, but too many other cells"
            return Category(column.name, note, remark=f"such as {examples}")
        remarks = column.remark, f"read as missing: {examples}"
        strays = tuple(sorted({checksum(str(word)) for word in words}))
        column = replace(column, strays=strays, remark="; ".join(filter(None, remarks)))
    if isinstance(column, Number) and not wanted and _are_codes(cells, present):
        return Category(column.name, "has codes that would be equal as numbers")
    if not kept and (not len(present) or (len(present) == len(values) and not np.ptp(present))):
        return Constant(column.name)
    if not isinstance(column, Number):
        return column
    # Values alone cannot tell a row counter from x = 0, 1, 2, so the name has to agree.
    is_key = not kept and is_named_key(column.name) and not (present % 1).any()
    if is_key and len(np.unique(present)) > 0.95 * len(present) > 2:
        return Identifier(column.name)
    small = bool(np.abs(present).max(initial=0) < 100)
    return replace(column, small=small, binary=small and bool(np.isin(present, (0, 1)).all()))


def _are_strays(words: Counter[Level], values: np.ndarray) -> bool:
    """Whether words are slips among the values, rather than levels like the last of 1, 2, 3+."""
    count, distinct = words.total(), len(words)
    if count <= 2:
        return count < len(values)
    if len(np.unique(values)) <= 10:
        return count <= len(values) / 20 and distinct <= MOST_STRAYS
    return distinct <= 5 or (count <= len(values) / 5 and distinct <= MOST_STRAYS)


def _are_codes(cells: Cells, values: np.ndarray) -> bool:
    """Whether floats would lose what tells values apart: long codes' last digits, or the zero of a
    version 3.10 beside 3.1."""
    if np.abs(values).max(initial=0) > EXACT_INTEGERS:
        counts = count_texts(cells)
        is_whole = all(text is None or text.lstrip("-").isdecimal() for text in counts)
        return is_whole and not _is_mostly_distinct(counts)
    if cells.array is not None or not (values % 1).any():
        return False
    if any(len(np.unique(some)) > MOST_VERSIONS for some in (values[:SAMPLE_CELLS], values)):
        return False
    twins: dict[float, list[int]] = {}
    for text, count in count_texts(cells).items():
        if text is not None and DECIMAL.fullmatch(text) and float(text) % 1:
            twins.setdefault(float(text), []).append(count)
    return any(len(both) > 1 and min(both) >= max(2, max(both) / 10) for both in twins.values())


def _count(
    places: Sequence[int], sample: Sequence[Cells], batches: Callable[[], Iterable[Table]] | None
) -> list[Counter[Level]]:
    """How often each text occurs in those columns, in all rows: a sample misses rare levels."""
    if batches is None or not places:
        return [count_texts(sample[j]) for j in places]
    totals: list[Counter[Level]] = [Counter() for _ in places]
    for batch in batches():
        for total, cells in zip(totals, batch.find([sample[j].name for j in places]), strict=True):
            if len(total) <= MOST_COUNTED // len(places):
                total.update(count_texts(cells))
    return totals


def _learn_levels(column: Column, counts: Counter[Level], cells: Cells, kept: bool) -> Column:
    levels, is_key = count_levels(counts), is_named_key(column.name)
    if not kept and len(levels) <= 1:
        return Constant(column.name)
    if not kept and (
        _is_mostly_distinct(levels) or (is_key and len(levels) > 0.95 * levels.total() > 2)
    ):
        return Identifier(column.name, column.note, column.remark)
    learned = Category.learn(column.name, levels, cells)
    closed = learned.closed and not is_key
    return replace(learned, closed=closed, note=column.note, remark=column.remark)


def _is_mostly_distinct(counts: Counter[Level]) -> bool:
    rows, repeated = counts.total(), sum(count > 1 for count in counts.values())
    return rows >= 20 and len(counts) > 0.7 * rows and repeated < max(MANY_REPEATED, rows / 20)


def is_named_key(name: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\s_.:-]+", " ", name).strip().lower()
    return bool(IDENTIFIER_NAME.fullmatch(words))
