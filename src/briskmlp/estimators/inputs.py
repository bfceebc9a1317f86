"""Users' X and y, checked as scikit-learn's protocol expects."""

import sys
import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import check_array, column_or_1d

from briskmlp.checks import is_sparse
from briskmlp.data.tables.columns.frames import as_table, is_frame
from briskmlp.data.tables.columns.kinds import infer_columns
from briskmlp.data.tables.columns.names import find_column
from briskmlp.models.tables.encoder import DOUBLE
from briskmlp.models.tables.gap_codes import (
    HIGHEST_CODE,
    LARGEST_INPUT,
    LARGEST_TARGET,
    refuse_gap_codes,
    refuse_huge,
)
from briskmlp.models.tables.roles import open_to_new_groups
from briskmlp.models.tables.schema import Schema
from briskmlp.models.tables.screening import with_words
from briskmlp.network.examples import as_numbers, readable


def is_table(X: Any) -> bool:
    """Whether X has named columns, or is rows with text in them."""
    if is_frame(X):
        return True
    if is_sparse(X) or (array := np.asarray(X)).ndim != 2:
        return False
    return array.dtype.kind == "U" or (
        array.dtype == object and any(isinstance(x, str) for x in array.flat)
    )


def feature_names(X: Any) -> list[str]:
    """A table's column names, if all of them are text."""
    if not is_frame(X):
        return []
    if not hasattr(type(X), "columns"):
        return list(as_table(X).names)
    names = X.column_names if hasattr(type(X), "column_names") else X.columns  # Arrow differs
    return list(names) if all(isinstance(name, str) for name in names) else []


def learn_raw(
    X: Any,
    keep_all: bool,
    kinds: Mapping[Any, str] | None = None,
    groups: Any = None,
    targets: Callable[[int], np.ndarray] | None = None,
) -> tuple[Any, Schema | None]:
    """Training inputs as raw rows, with the schema that reads later ones if they are a table.

    A plain network keeps all columns: its weights line up with the user's columns, and later
    batches of `partial_fit` may vary. `kinds` and `groups` are as the user gave them. Text is
    sought only with `targets`, which gives those of so many rows.
    """
    if not isinstance(kinds, Mapping | None) or (kinds and is_sparse(X)):
        raise ValueError('kinds is a dict such as {"zip": "category"}, and not for sparse matrices')
    if not (kinds or is_table(X)):
        raw = as_matrix(X)
        if not is_sparse(raw):
            refuse_huge(raw, LARGEST_INPUT)
        return raw, None
    table = as_table(X)
    names = table.names
    if not (table.height and names):
        raise ValueError(f"X is empty: it has {table.height} rows and {len(names)} columns")
    wanted = {_column_name(names, key): kind for key, kind in (kinds or {}).items()}
    columns = infer_columns(table, kinds=wanted, keep=names if keep_all else ())
    group = find_column(names, groups) if isinstance(groups, str) and table.named else None
    columns = [replace(column, remark="") for column in columns]  # a pickle would keep its cells
    if targets:
        columns = with_words(columns, table, {*wanted, group}, lambda: targets(table.height))
    schema = Schema(open_to_new_groups(columns, group))
    if left_out := [f"{column.name!r} ({column.kind})" for column in columns if not column.used]:
        message = f"Left out of the model: {', '.join(left_out)}. kinds= keeps a column."
        warnings.warn(message, stacklevel=4)
    raw = schema.read_table(table)
    refuse_huge(raw, LARGEST_INPUT, [column.name for column in schema.used])
    return raw, schema


def _column_name(names: tuple[str, ...], key: Any) -> str:
    """From a name, or from a position that counts from 0."""
    if isinstance(key, Integral) and str(key) not in names:
        if not -len(names) <= int(key) < len(names):
            raise ValueError(f"kinds names column {key}, but X has only {len(names)}")
        return names[int(key)]
    return find_column(names, str(key))


def as_matrix(X: Any) -> Any:
    """A dense or sparse matrix of numbers. The engine finds any infinity as it reads."""
    if isinstance(X, np.ma.MaskedArray):
        X = as_numbers("X", X)
    is_array = type(X) in (np.ndarray, np.memmap)
    if not (is_array and X.ndim == 2 and X.size and X.dtype.kind in "fiub"):
        floats = [np.float64, np.float32]
        X = check_array(X, accept_sparse="csr", dtype=floats, ensure_all_finite=False)
    return X if is_sparse(X) else readable(X, DOUBLE)


def as_targets(y: Any, rows: int) -> np.ndarray:
    if y is None:
        raise ValueError("this estimator requires y to be passed, but the target y is None")
    if isinstance(y, np.ma.MaskedArray):
        _refuse_gaps(np.ma.getmaskarray(y))
    targets = np.asarray(y.toarray() if hasattr(y, "toarray") else y)
    if targets.ndim == 2 and targets.shape[1] == 1:
        targets = column_or_1d(targets, warn=True)
    if targets.ndim not in (1, 2) or len(targets) != rows:
        raise ValueError(f"X has {rows} rows, but y has shape {targets.shape}")
    if (kind := targets.dtype.kind) == "c":
        raise ValueError("Complex data not supported")
    if kind in "fi" and targets.size:
        least, most = ends(targets)
        if not (least > HIGHEST_CODE and most <= LARGEST_TARGET):
            _refuse_gaps(~np.isfinite(targets))
            names = ["y"] if targets.ndim == 1 else []
            refuse_huge(targets.reshape(rows, -1), LARGEST_TARGET, names)
            refuse_gap_codes(targets)
    elif targets.dtype == object:
        _refuse_gaps(np.vectorize(_is_gap)(targets))
    elif kind == "U" and isinstance(y, list | tuple):  # NaN has become "nan"
        _refuse_gaps(np.vectorize(_is_gap)(np.array(y, object)))
    return targets


def ends(values: np.ndarray) -> tuple[Any, Any]:
    """The least and the greatest, or NaN if there is one. `min` is far slower to call."""
    return values.item(values.argmin()), values.item(values.argmax())


def _refuse_gaps(gaps: np.ndarray) -> None:
    if gaps.any():
        row = np.argwhere(gaps)[0][0]
        raise ValueError(f"Input y contains NaN, None or infinity in row {row}: drop such rows")


def _is_gap(cell: Any) -> bool:
    pandas_gap = getattr(sys.modules.get("pandas"), "NA", None)
    return cell is None or cell is pandas_gap or bool(cell != cell)
