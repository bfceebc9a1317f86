"""Columns of categories."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from briskmlp.documents import Document, texts

from .cells import MISSING, Cells, cell_text
from .column import Column
from .levels import UNSEEN, Codes, Level, commonest_first, count_texts
from .names import quoted
from .text import text_number

MOST_SPELLINGS = 8  # for a level, on average
MOST_REMEMBERED = 100_000  # cells whose codes a column keeps at hand
FEW_ROWS = 50  # in a table of up to so many, a value that comes once is no stray
SEVERAL_ROWS = 10  # with unknown values only, so many rows are refused
MANY_LEVELS = 30


@dataclass(frozen=True)
class Category(Column):
    """A cell's number is its level's place among `levels`, or UNSEEN. If the column is `worded`,
    a cell that is no level has its text's number."""

    kind, coded = "category", True

    levels: tuple[Level, ...] = ()  # commonest first
    spellings: tuple[str, ...] = ()  # other ways in which training wrote them, for exports
    closed: bool = False  # whether training seems to have shown nearly all values that there are
    worded: bool = False

    @classmethod
    def learn(cls, name: str, totals: Counter[Level], cells: Cells) -> Self:
        """From how often each level occurs, and from some cells, which show their spellings.

        A value that comes once can teach nothing, and may be a private note in the wrong place, so
        it is no level.
        """
        rows = totals.total()
        least = 1 if rows <= FEW_ROWS else 2
        levels = tuple(level for level in commonest_first(totals) if totals[level] >= least)
        codes = Codes(levels)
        others = {cell for cell in cells.distinct[0] if type(cell) is str and cell not in totals}
        spellings = sorted(cell for cell in others if codes.find(cell) != UNSEEN)
        once = sum(count == 1 for count in totals.values())
        return cls(
            name,
            levels=levels,
            spellings=tuple(spellings[: MOST_SPELLINGS * len(levels)]),
            closed=rows >= 2 * SEVERAL_ROWS and once <= rows / 5,
        )

    @property
    def summary(self) -> str:
        words = ", and their words" if self.worded else ""
        return f"category, {len(self.levels):,} values{words}"

    @cached_property
    def codes(self) -> Codes:
        return Codes(self.levels)

    @cached_property
    def _remembered(self) -> dict[str, float]:
        return {}

    def read_cell(self, cell: Any) -> float:
        code = self._remembered.get(cell) if type(cell) is str else None
        if code is None:
            code = self.codes.find(cell)
            if code == UNSEEN:
                return text_number(text) if self.worded and (text := cell_text(cell)) else code
            if type(cell) is str and len(self._remembered) < MOST_REMEMBERED:
                self._remembered[cell] = code
        return code

    def text(self, number: float, cell: Any) -> str:
        return super().text(number, self.levels[int(number)] if number >= 0 else cell)

    def read(self, cells: Cells, first_row: int = 1, strict: bool = True) -> np.ndarray:
        codes = self.read_cells(cells)
        if strict and self.closed and first_row == 1:
            gap = self.codes.find(None)
            if ((codes == UNSEEN) | (codes == gap)).all():
                self._check_new_values(count_texts(cells))
        return codes

    def _check_new_values(self, counts: Counter[Level]) -> None:
        """Several values of which none is known are the old ones renamed, or another column."""
        new = [text for text in counts if text is not None and text != "NA"]
        rows = sum(counts[text] for text in new)
        if len(new) < 2 or rows < SEVERAL_ROWS - len(new):
            return
        known = [level for level in self.levels if level is not None]
        shapes = set(map(_shape, known))
        alike = [shape for shape in map(_shape, new) if shape in shapes]
        if len(known) <= MANY_LEVELS:  # among a few levels, only numbered ones go on
            alike = [shape for shape in alike if "0" in shape]
        if 2 * len(alike) < len(new):
            raise ValueError(
                f"column {self.name!r} has none of the values that the model knows: it has "
                f"{quoted(list(new))}, and training had {quoted(known)}. Write them as in "
                "training, or leave the cells empty if they are all new"
            )

    def vocabulary(self) -> dict[str, int]:
        """The code of each text that is known to have one, for exports, which parse no text."""
        written = [*(level for level in self.levels if level is not None), *self.spellings]
        cells = [*written, *map(str.lower, written), *sorted(MISSING)]
        return {cell: code for cell in cells if (code := self.codes.find(cell)) != UNSEEN}

    @classmethod
    def rebuild(cls, saved: Document) -> Self:
        column = super().rebuild(saved | {"levels": list(saved["levels"])})
        texts("categories", [text for text in column.levels if text is not None])
        texts("categories", list(column.spellings))
        if len(set(column.levels)) < len(column.levels):
            raise ValueError(f"column {column.name!r} lists a category twice")
        return column


def _shape(text: str) -> str:
    """What a new id or period has in common with old ones: "Q3 2025" and "Q1 2024" are "a0 0"."""

    def of_word(match: re.Match[str]) -> str:
        word = match[0]
        if any(map(str.isdigit, word)):
            return "0" if word.isdigit() else "a0"
        return "A" if word.isupper() else "a"

    return re.sub(r"[^\W_]+", of_word, text)
