"""Users' X and y, checked as scikit-learn's protocol expects."""

from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.utils import check_array, column_or_1d

from briskmlp.models.tables.encoder import DOUBLE
from briskmlp.network.examples import as_numbers, readable

if TYPE_CHECKING:
    from briskmlp.models.tables.schema import Schema


def is_table(X: Any) -> bool:
    """Whether X is a frame, or rows with text in them."""
    if hasattr(type(X), "columns"):
        return True
    if hasattr(X, "tocsr") or (array := np.asarray(X)).ndim != 2:
        return False
    return array.dtype.kind == "U" or (
        array.dtype == object and any(isinstance(x, str) for x in array.flat)
    )


def feature_names(X: Any) -> list[str]:
    """A frame's column names, if all of them are text."""
    if not hasattr(type(X), "columns"):
        return []
    names = X.column_names if hasattr(type(X), "column_names") else X.columns  # Arrow differs
    return list(names) if all(isinstance(name, str) for name in names) else []


def learn_raw(X: Any, keep_constants: bool) -> tuple[Any, "Schema | None"]:
    """Training inputs as raw rows, with the schema that reads later ones if they are a table.

    A plain network keeps constant columns: its weights line up with the user's columns, and later
    batches of `partial_fit` may vary.
    """
    if not is_table(X):
        return as_matrix(X), None
    from briskmlp.data.tables.columns import infer_column, infer_columns
    from briskmlp.data.tables.frames import as_frame
    from briskmlp.models.tables.schema import Schema

    frame = as_frame(X)
    if not (frame.height and frame.width):
        raise ValueError(f"X is empty: it has {frame.height} rows and {frame.width} columns")
    columns = infer_columns(frame)
    for i, (column, series) in enumerate(zip(columns, frame, strict=True)):
        if keep_constants and column.kind == "constant":
            columns[i] = infer_column(series, target=True)
    schema = Schema.learn(frame, columns)
    return schema.read(frame), schema


def as_matrix(X: Any) -> Any:
    """A dense or sparse matrix of numbers. The engine finds any infinity as it reads."""
    if isinstance(X, np.ma.MaskedArray):
        X = as_numbers("X", X)
    is_array = type(X) in (np.ndarray, np.memmap)
    if not (is_array and X.ndim == 2 and X.size and X.dtype.kind in "fiub"):
        floats = [np.float64, np.float32]
        X = check_array(X, accept_sparse="csr", dtype=floats, ensure_all_finite=False)
    return X if hasattr(X, "tocsr") else readable(X, DOUBLE)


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
    if targets.dtype.kind == "c":
        raise ValueError("Complex data not supported")
    if targets.dtype.kind == "f":
        _refuse_gaps(~np.isfinite(targets))
    elif targets.dtype == object:
        _refuse_gaps(np.vectorize(_is_gap)(targets))
    elif targets.dtype.kind == "U" and isinstance(y, list | tuple):  # NaN has become "nan"
        _refuse_gaps(np.vectorize(_is_gap)(np.array(y, object)))
    return targets


def _refuse_gaps(gaps: np.ndarray) -> None:
    if gaps.any():
        row = np.argwhere(gaps)[0][0]
        raise ValueError(f"Input y contains NaN, None or infinity in row {row}: drop such rows")


def _is_gap(cell: Any) -> bool:
    return cell is None or type(cell).__name__ == "NAType" or bool(cell != cell)
