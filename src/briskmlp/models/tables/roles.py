"""Columns that say how rows are held out and how much each counts: groups, times and weights."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from briskmlp.data.tables.columns.categories import Category
from briskmlp.data.tables.columns.cells import Cells, as_text
from briskmlp.data.tables.columns.column import Column
from briskmlp.data.tables.columns.frames import Table, as_cells, as_table, is_frame
from briskmlp.data.tables.columns.kinds import infer_columns
from briskmlp.data.tables.columns.levels import plain_key
from briskmlp.data.tables.columns.names import find_column

from .choices import Choices

NO_GROUP = -1


def groups_and_times(
    X: Any, groups: Any, times: Any, rows: int
) -> tuple[np.ndarray | None, np.ndarray | None]:
    """What `Data` holds, from a name of one of X's columns, a value for each row, or None."""
    codes = moments = None
    if groups is not None:
        codes = number_groups(Groups().read(_given(X, "groups", groups, rows)))
    if times is not None:
        cells = _given(X, "times", times, rows)
        (column,) = infer_columns(as_table({cells.name: cells.source}), keep=[cells.name])
        moments = fill_times(check_time(column).read(cells))
    return codes, moments


def _given(X: Any, what: str, given: Any, rows: int) -> Cells:
    if isinstance(given, str):
        if not is_frame(X):
            raise ValueError(f"{what}={given!r} names a column, but X has no names: give an array")
        table = as_table(X)
        return table.cells(find_column(table.names, given))
    if np.ndim(given) != 1 or len(given) != rows:
        raise ValueError(f"{what} must be a column's name, or have a value for each of {rows} rows")
    return as_cells(what, given)


class Groups:
    """Numbers the groups of a column as its batches come, in the order of their first rows."""

    def __init__(self) -> None:
        self.codes: dict[str, int] = {}

    def read(self, cells: Cells) -> np.ndarray:
        values, places = cells.distinct
        present, first_rows = np.unique(places, return_index=True)
        codes = np.full(len(values), NO_GROUP)
        for place in present[np.argsort(first_rows)].tolist():
            if (text := as_text(values[place])) is not None:
                codes[place] = self.codes.setdefault(plain_key(text), len(self.codes))
        return codes[places]


def number_groups(codes: np.ndarray) -> np.ndarray:
    """Codes from 0 without gaps, in which each row that has no group is one of its own."""
    alone = codes.max() + 1 + np.arange(len(codes))
    return np.unique(np.where(codes == NO_GROUP, alone, codes), return_inverse=True)[1]


def check_time(column: Column) -> Column:
    if not column.ordered:
        raise ValueError(f"{column.name!r} must hold dates or numbers, to put the rows in order")
    return column


def fill_times(times: np.ndarray) -> np.ndarray:
    """A row without a time counts as one of the earliest, so it is never held out as a late one."""
    if np.isnan(times).all():
        raise ValueError("the column of times is empty")
    return np.where(np.isnan(times), np.nanmin(times), times)


def open_to_new_groups(columns: Sequence[Column], group: str | None) -> list[Column]:
    """A table of none but new groups is to be expected, and is not refused."""
    return [
        replace(column, closed=False)
        if column.name == group and isinstance(column, Category)
        else column
        for column in columns
    ]


@dataclass
class Roles:
    """Gathers a file's weights, groups and times, from the columns that have these names."""

    weight: str | None
    group: str | None
    time: str | None
    measures: list[Column] = field(default_factory=list)  # how the weights and times are read
    _groups: Groups = field(default_factory=Groups)
    _parts: dict[str, list[np.ndarray]] = field(default_factory=lambda: defaultdict(list))

    @classmethod
    def find(cls, names: Sequence[str], choices: Choices) -> Self:
        weight, group, time = (
            None if wanted is None else find_column(names, wanted)
            for wanted in (choices.weight, choices.group, choices.time)
        )
        return cls(weight, group, time)

    @property
    def names(self) -> list[str]:
        return [name for name in (self.weight, self.group, self.time) if name]

    def typed(self, columns: Mapping[str, Column]) -> Self:
        """The roles, once the columns' kinds are known and found to suit them."""
        if self.weight and not columns[self.weight].arithmetic:
            raise ValueError(f"the weights in {self.weight!r} must be numbers")
        if self.time:
            check_time(columns[self.time])
        return replace(self, measures=[columns[name] for name in (self.weight, self.time) if name])

    def read(
        self, table: Table, columns: Mapping[str, Column], wanted: np.ndarray, first_row: int
    ) -> None:
        """Take in the `wanted` rows of a batch."""
        if self.weight:
            weights = columns[self.weight].read(table.find([self.weight])[0], strict=False)
            if (bad := wanted & ~(weights >= 0)).any():
                place = f"column {self.weight!r}, row {first_row + bad.argmax()}"
                raise ValueError(f"{place}: a weight must be a number, 0 or more")
            self._parts["weights"].append(weights[wanted])
        if self.group:
            self._parts["groups"].append(self._groups.read(table.find([self.group])[0])[wanted])
        if self.time:
            times = columns[self.time].read(table.find([self.time])[0], strict=False)
            self._parts["times"].append(times[wanted])

    def finish(self) -> tuple[np.ndarray | None, np.ndarray | None, np.ndarray | None]:
        """Weights, groups and times, as `Data` holds them."""
        whole = {role: np.concatenate(parts) for role, parts in self._parts.items()}
        if self.weight and not whole["weights"].any():
            raise ValueError(f"the weights in {self.weight!r} are all 0")
        return (
            whole.get("weights"),
            number_groups(whole["groups"]) if self.group else None,
            fill_times(whole["times"]) if self.time else None,
        )
