"""Data frames, dicts, arrays and lists of rows, behind one small interface."""

import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from briskmlp.checks import is_sparse

from .cells import Cells, PandasCells, PolarsCells, array_cells
from .names import match_columns, numbered_names, unique_names

SINGLE_VALUES = (str, bytes, Mapping)  # these have a length, but are no column
_forked_from = set[str]()  # has "polars" in a process that got its state, but not its threads
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _forked_from.update({"polars"} & sys.modules.keys()))


class Table(NamedTuple):
    """A view of a user's table. Nothing is converted until it is asked for."""

    names: tuple[str, ...]
    height: int
    column: Callable[[str, int], Cells]  # given the name to bear, and the column's position
    rows: Callable[[], Sequence[Sequence[Any]]]  # Python's values: the quick way for a few rows
    named: bool = True  # if not, the names are column_1, column_2 and so on

    def cells(self, name: str) -> Cells:
        return self.column(name, self.names.index(name))

    def find(self, names: Sequence[str]) -> list[Cells]:
        """The columns of those names, however they are spelled here."""
        return list(map(self.column, names, match_columns(self.names, names)))

    def columns(self) -> Iterator[Cells]:
        return map(self.column, self.names, range(len(self.names)))


def is_frame(X: Any) -> bool:
    """Whether X is a table with named columns: a data frame, a dict, or a list of dicts."""
    if isinstance(X, list | tuple):
        return bool(X) and isinstance(X[0], Mapping)
    return hasattr(type(X), "columns") or (isinstance(X, Mapping) and not is_sparse(X))


def as_table(X: Any) -> Table:
    if type(X) is dict:
        return _from_dict(X)
    if not is_frame(X):
        return _from_rows(X)
    if isinstance(X, Mapping):
        return _from_dict(X)
    if isinstance(X, list | tuple):
        return _from_records(X)
    if _is_frame_of("pandas", X):
        return _from_pandas(X)
    if _is_frame_of("polars", X):
        return Table(
            _names(*X.columns), X.height, lambda name, j: PolarsCells(name, X.to_series(j)), X.rows
        )
    return _from_other_frame(X)


def _is_frame_of(library: str, X: Any) -> bool:
    return isinstance(X, getattr(sys.modules.get(library), "DataFrame", ()))


@lru_cache(64, typed=True)
def _names(*labels: Any) -> tuple[str, ...]:
    return tuple(unique_names(map(str, labels)))


def _from_dict(X: Mapping[Any, Any]) -> Table:
    """A value for each name is one row, and a sequence for each is a column."""
    names, values = _names(*X), list(X.values())
    are_columns = list(map(_is_column, map(type, values)))
    if not any(are_columns):
        return Table(names, 1, lambda name, j: Cells(name, [values[j]]), lambda: [values])
    if not all(are_columns) or len(set(map(len, values))) > 1:
        raise ValueError("a dict must hold one row's values, or columns that are equally long")
    columns = list(map(as_cells, names, values))
    return Table(
        names,
        len(columns[0]),
        lambda name, j: as_cells(name, values[j]),
        lambda: list(zip(*(column.tolist() for column in columns), strict=True)),
    )


@lru_cache
def _is_column(kind: type) -> bool:
    return hasattr(kind, "__len__") and not issubclass(kind, SINGLE_VALUES)


def as_cells(name: str, values: Any) -> Cells:
    """A series, an array or a list."""
    if isinstance(values, getattr(sys.modules.get("pandas"), "Series", ())):
        return PandasCells(name, values)
    if isinstance(values, getattr(sys.modules.get("polars"), "Series", ())):
        return PolarsCells(name, values)
    if isinstance(values, np.ndarray) and values.ndim == 1:
        return array_cells(name, values)
    return Cells(name, values.to_pylist() if hasattr(values, "to_pylist") else list(values))


def _from_records(X: Sequence[Mapping[Any, Any]]) -> Table:
    """A name that only some rows have is missing in the others."""
    if not all(issubclass(kind, Mapping) for kind in set(map(type, X))):
        raise ValueError("a list of rows must hold dicts only, or no dicts")
    keys = list(X[0])
    if extra := set().union(*X).difference(keys):
        keys += sorted(extra, key=str)
    return Table(
        _names(*keys),
        len(X),
        lambda name, j: Cells(name, [row.get(keys[j]) for row in X]),
        lambda: [list(map(row.get, keys)) for row in X],
    )


def _from_pandas(X: Any) -> Table:
    return Table(
        _names(*X.columns.tolist()),
        len(X),
        lambda name, j: PandasCells(name, X.iloc[:, j]),
        lambda: X.to_numpy(object).tolist(),
    )


def _from_other_frame(X: Any) -> Table:
    import narwhals

    frame = narwhals.from_native(X, pass_through=True)
    if isinstance(frame, narwhals.LazyFrame):
        if frame.implementation.is_polars() and "polars" in _forked_from:
            raise ValueError(
                "polars would hang if it collected a LazyFrame in a forked process: call collect() "
                'before the fork, or start the workers with multiprocessing.get_context("spawn")'
            )
        return as_table(frame.collect().to_native())
    if not isinstance(frame, narwhals.DataFrame):
        raise ValueError(f"cannot read a {type(X).__name__} as a table")
    return Table(
        _names(*frame.columns),
        len(frame),
        lambda name, j: PolarsCells(name, frame[:, j].to_polars()),
        frame.rows,
    )


def _from_rows(X: Any) -> Table:
    if is_sparse(X):
        X = X.toarray()
    elif isinstance(X, np.ma.MaskedArray):
        X = np.where(X.mask, np.array(None), X.data)
    rows = np.asarray(X) if isinstance(X, np.ndarray) else np.array(X, dtype=object)
    if rows.ndim != 2:
        raise ValueError(f"expected rows of equal length (a 2D array), but got shape {rows.shape}")

    def column(name: str, j: int) -> Cells:
        return array_cells(name, rows[:, j])

    def as_lists() -> Any:
        return array_cells("", rows).tolist()

    return Table(tuple(numbered_names(rows.shape[1])), len(rows), column, as_lists, named=False)
