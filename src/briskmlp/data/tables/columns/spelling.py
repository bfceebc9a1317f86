"""Settling a table's one spelling of numbers (1.5 or 1,5) and of dates (month or day first).

Most cells make sense in only one spelling, and are votes for it. The vote decides the cells that
are in doubt, such as 1.234 or 01/02/2024.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from math import isnan
from typing import Any

import numpy as np

from .cells import Cells
from .column import Column
from .frames import Table
from .measures import DOTTED_DATE, Date, Measure, Number

FIRST_LOOK, FIRST_LOOK_IN_ALL = 100, 30_000  # cells of each column, and of a wide table
CLEAR = 0.9  # the share of votes that makes the rest slips
DECIMAL_COMMAS = {";": True, ",": False}  # what a file's separator suggests


@dataclass
class Votes:
    counts: list[int] = field(default_factory=lambda: [0, 0])  # for the first spelling, the second
    examples: list[str] = field(default_factory=lambda: ["", ""])
    marked: int = 0
    doubts: int = 0
    doubt: str = ""  # the first cell in doubt

    def __len__(self) -> int:
        return sum(self.counts)

    def add(self, column: Measure, cells: Iterable[Any]) -> None:
        for cell in cells:
            if isinstance(cell, str) and column.marked.search(cell):
                self.marked += 1
                first, second = column.readings(cell := cell.strip())
                if isnan(first) != isnan(second):
                    self.counts[isnan(first)] += 1
                    self.examples[isnan(first)] = cell
                elif abs(first - second) > 0:
                    self.doubts, self.doubt = self.doubts + 1, self.doubt or cell

    @classmethod
    def total(cls, parts: Sequence["Votes"]) -> "Votes":
        return cls([sum(votes.counts[side] for votes in parts) for side in (0, 1)])

    @property
    def winner(self) -> bool | None:
        is_clear = self and max(self.counts) >= CLEAR * len(self)
        return self.counts[1] > self.counts[0] if is_clear else None


def settle(
    columns: Sequence[Column],
    sample: Table,
    batches: Callable[[], Iterable[Table]],
    separator: str = "",
    *,
    trained: bool = False,
) -> list[Column]:
    """The columns, with the spelling of a whole table.

    `sample` has some of its rows, and `batches` all, for when the sample shows no spelling. Where
    no cell does, a file's `separator` decides. If the columns are a `trained` model's, theirs does,
    and a separator that suggests otherwise leaves the cells in doubt.
    """
    settled: dict[str, Column] = {}
    suggested = DECIMAL_COMMAS.get(separator)
    for kind in (Number, Date):
        some = [column for column in columns if isinstance(column, kind)]
        votes = _count(some, sample, batches)
        total = Votes.total(votes)
        for column, own in zip(some, votes, strict=True):
            if total:
                settled[column.name] = _by_vote(column, own, total, suggested)
            else:
                settled[column.name] = _by_default(column, own, suggested, trained)
        # Those who write decimal commas put the day first. Others may put either first.
        suggested = (total.winner if total else suggested) or None
    return [settled.get(column.name, column) for column in columns]


def check_frame(columns: Sequence[Column], cells: Sequence[Sequence[Any]]) -> None:
    """A frame is read in the model's spelling. Refuse a cell in doubt if others contradict that.

    `cells` has a few of each column's.
    """
    for kind in (Number, Date):
        contrary, doubtful = "", None
        for column, some in zip(columns, cells, strict=True):
            if isinstance(column, kind) and column.spelling is not None:
                (votes := Votes()).add(column, some)
                contrary = contrary or votes.examples[not column.spelling]
                if votes.doubt and not column.is_beyond_doubt:
                    doubtful = doubtful or (column, votes.doubt)
        if contrary and doubtful:
            raise _refusal(*doubtful, f"{contrary!r} is not spelled as in training, so ")


def _count(
    columns: Sequence[Measure], sample: Table, batches: Callable[[], Iterable[Table]]
) -> list[Votes]:
    votes = {column.name: Votes() for column in columns}
    look = min(max(FIRST_LOOK_IN_ALL // max(len(columns), 1), 10), FIRST_LOOK)
    unsure = []
    for column, cells in zip(columns, sample.find(list(votes)), strict=True):
        if cells.array is None:
            votes[column.name].add(column, cells.sample(look))
            if votes[column.name].marked or not column.often_marked:
                unsure.append(column)
    for batch in batches() if unsure and not any(votes.values()) else ():
        for column, cells in zip(unsure, batch.find([c.name for c in unsure]), strict=True):
            if not _are_whole_numbers(cells):
                votes[column.name].add(column, cells.distinct[0])
        if any(votes.values()):
            break
    return list(votes.values())


def _are_whole_numbers(cells: Cells) -> bool:
    whole = cells.bare_numbers(whole=True)
    return whole is not None and not np.isnan(whole).any()


def _by_vote(column: Measure, own: Votes, total: Votes, suggested: bool | None) -> Measure:
    """A column goes with the table, unless most of its own cells show the other spelling."""
    if own.winner is not None and len(own) >= own.doubts:
        return column.spelled(own.winner, shown=True)
    is_slip = suggested is False and total.winner and len(total) < own.doubts * (1 - CLEAR)
    if total.winner is not None and own.winner in (None, total.winner) and not is_slip:
        return _remarked(column.spelled(total.winner, shown=True), own)
    if own.doubts:
        raise _refusal(column, own.doubt, "other cells do not agree on a spelling, so ")
    counts = (own or total).counts
    return column.spelled(counts[1] > counts[0], shown=False)


def _by_default(column: Measure, own: Votes, suggested: bool | None, trained: bool) -> Measure:
    if not trained or column.spelling is None:
        column = column.spelled(suggested, shown=False)
    elif own.doubt and suggested not in (None, column.spelling) and not column.is_beyond_doubt:
        raise _refusal(column, own.doubt, "the file is not written as in training, so ")
    if own.doubt and column.spelling is None and not DOTTED_DATE.search(own.doubt):
        raise _refusal(column, own.doubt)
    return _remarked(column, own)


def _remarked(column: Measure, own: Votes) -> Measure:
    """Say how a number in doubt is read, if its column does not show it and it is not plain."""
    if own or not own.doubt or not column.arithmetic:
        return column
    if "," not in own.doubt and not column.spelling:
        return column
    return replace(column, remark=f"{own.doubt!r} is read as {column.read_cell(own.doubt):.15g}")


def _refusal(column: Measure, cell: str, cause: str = "") -> ValueError:
    return ValueError(f"column {column.name!r}: {cause}{cell[:60]!r} {column.doubt(cell)}")
