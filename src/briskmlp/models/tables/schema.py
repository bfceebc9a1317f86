"""A table's columns as the model learned them, and reading any later table by them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import cycle
from math import inf
from operator import call
from typing import Any, Self

import numpy as np

from briskmlp.checks import choose
from briskmlp.data.tables.bags import Bags, with_bags
from briskmlp.data.tables.columns.categories import Category
from briskmlp.data.tables.columns.cells import Cells
from briskmlp.data.tables.columns.column import Column
from briskmlp.data.tables.columns.frames import Table, as_table
from briskmlp.data.tables.columns.kinds import KINDS
from briskmlp.data.tables.columns.levels import UNSEEN, Level
from briskmlp.data.tables.columns.measures import Measure
from briskmlp.data.tables.columns.names import match_columns
from briskmlp.data.tables.columns.spelling import FIRST_LOOK, check_frame
from briskmlp.documents import Document, texts

FEW_ROWS = 32  # up to here, setting up each column would cost more than reading its cells
MOST_HEADERS = 64  # whose matching is remembered


@dataclass(eq=False)
class Schema:
    columns: Sequence[Column]  # all of the training table's but the targets, left-out ones too
    separator: str = ""  # the training file's
    _places: dict[tuple[str, ...], list[int]] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        if not self.used:
            raise ValueError("nothing to learn from: every column is a constant or an identifier")

    @cached_property
    def used(self) -> list[Column]:
        return [column for column in self.columns if column.used]

    @cached_property
    def levels(self) -> dict[str, Sequence[Level]]:
        """Each category's values by code, which is commonest first. None is "missing"."""
        return {column.name: column.levels for column in self.used if isinstance(column, Category)}

    @cached_property
    def _measures(self) -> list[int]:
        return [j for j, column in enumerate(self.used) if isinstance(column, Measure)]

    @cached_property
    def worded(self) -> list[int]:
        """The places of the used columns whose words are read."""
        return [j for j, column in enumerate(self.used) if column.worded]

    def read(self, X: Any) -> np.ndarray:
        """A float64 for each used column: the number, days since 1970, the category's code, or
        a number that leads to a text's words: see `bags.WordedRows`.

        X is a data frame, a dict, a list of dicts, or rows with the training table's columns.
        """
        table = as_table(X)
        raw = self._read_rows(table) if 0 < table.height <= FEW_ROWS else None
        if raw is not None:
            return raw
        cells = self._cells(table)
        written = [j for j in self._measures if cells[j].array is None]
        check_frame([self.used[j] for j in written], [cells[j].sample(FIRST_LOOK) for j in written])
        return self._read_columns(cells, first_row=1, strict=True)

    def read_table(self, table: Table, first_row: int = 1, strict: bool = True) -> np.ndarray:
        """As `read`, for a table whose spelling is settled. See `Column.read` for the rest."""
        return self._read_columns(self._cells(table), first_row, strict)

    def _cells(self, table: Table) -> list[Cells]:
        return list(map(table.column, (column.name for column in self.used), self._find(table)))

    def _read_columns(self, cells: list[Cells], first_row: int, strict: bool) -> np.ndarray:
        raw = np.empty((len(cells[0]), len(cells)))
        for j, column in enumerate(self.used):
            raw[:, j] = column.read(cells[j], first_row, strict)
            cells[j].forget()
        return self.with_words(raw, lambda j: cells[j].tolist())

    def with_words(self, raw: np.ndarray, cells: Callable[[int], Sequence[Any]]) -> np.ndarray:
        """Raw rows with their texts' bags beside them. `cells` gives a column's."""
        bags = {}
        for j in self.worded:
            numbers, rows = np.unique(raw[:, j], return_index=True)
            is_text = numbers % 1 == 0  # not a gap, nor a stand-in of the background
            numbers, rows = numbers[is_text], rows[is_text]
            firsts = map(cells(j).__getitem__, rows.tolist())
            texts = list(map(self.used[j].text, numbers.tolist(), firsts))
            bags[j] = Bags.of(numbers, texts)
        return with_bags(raw, bags)

    def _read_rows(self, table: Table) -> np.ndarray | None:
        """Cell by cell. None if there may be something to refuse, which takes whole columns."""
        places, rows = self._find(table), table.rows()
        cells = [row[place] for row in rows for place in places]
        values = list(map(call, cycle(self._readers), cells))
        if inf in values or -inf in values or (len(rows) > 1 and UNSEEN in values):
            return None
        width, is_text = len(places), [type(cell) is str for cell in cells]
        written = [j for j in self._measures if True in is_text[j::width]]
        if len(written) * len(rows) > 1:
            check_frame([self.used[j] for j in written], [cells[j::width] for j in written])
        raw = np.array(values, np.float64).reshape(-1, width)
        return self.with_words(raw, lambda j: cells[j::width]) if self.worded else raw

    @cached_property
    def _readers(self) -> list[Any]:
        return [column.read_cell for column in self.used]

    def _find(self, table: Table) -> list[int]:
        """Where each used column is in a table."""
        if not table.named:
            if len(table.names) != len(self.columns):
                raise ValueError(
                    f"X has {len(table.names)} columns, but the model takes {len(self.columns)}"
                )
            return [j for j, column in enumerate(self.columns) if column.used]
        places = self._places.get(table.names)
        if places is None:
            places = match_columns(table.names, [column.name for column in self.used])
            if len(self._places) < MOST_HEADERS:
                self._places[table.names] = places
        return places

    def describe(self) -> Document:
        columns = [column.describe() for column in self.columns]
        return {"columns": columns, "separator": self.separator}

    @classmethod
    def rebuild(cls, saved: Document) -> Self:
        columns = [
            choose("kind of column", fields["kind"], KINDS).rebuild(fields)
            for fields in saved["columns"]
        ]
        if len({column.name for column in columns}) < len(columns):
            raise ValueError("two of its columns have the same name")
        return cls(columns, *texts("separator", [saved.get("separator", "")]))
