"""Other libraries' data frames, arrays and lists of rows as polars frames."""

from datetime import timedelta
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np
import polars as pl

from .names import numbered_names, unique_names


def is_frame(X: object) -> bool:
    """Whether X is a table with named columns."""
    return hasattr(type(X), "columns")


def as_frame(X: Any) -> pl.DataFrame:
    """X as a polars frame. Columns without names are called column_1, column_2 and so on."""
    if isinstance(X, pl.DataFrame):
        return X
    if isinstance(X, pl.LazyFrame):
        return X.collect()
    if not is_frame(X):
        return _from_rows(X)
    if any(base.__module__.partition(".")[0] == "pandas" for base in type(X).__mro__):
        # Column by column, since polars' own converter needs pyarrow and refuses mixed values.
        columns = [_from_pandas(column) for _, column in X.items()]
        return pl.DataFrame(dict(zip(unique_names(map(str, X.columns)), columns, strict=True)))
    import narwhals

    frame = narwhals.from_native(X, pass_through=True)
    if isinstance(frame, narwhals.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, narwhals.DataFrame):
        raise ValueError(f"cannot read a {type(X).__name__} as a table")
    return as_frame(frame.to_native()) if frame.implementation.is_pandas() else frame.to_polars()


def _from_rows(X: Any) -> pl.DataFrame:
    rows = np.asarray(X) if isinstance(X, np.ndarray) else np.array(X, dtype=object)
    if rows.ndim != 2:
        raise ValueError(f"expected rows of equal length (a 2D array), but got shape {rows.shape}")
    columns = map(_from_array, rows.T)
    return pl.DataFrame(dict(zip(numbered_names(rows.shape[1]), columns, strict=True)))


def _from_pandas(column: Any) -> pl.Series:
    if getattr(column.dtype, "tz", None):
        column = column.dt.tz_convert(None)  # to UTC
    if isinstance(column.dtype, np.dtype) and column.dtype.kind != "O":
        return _from_array(column.to_numpy())
    cells = np.array(column.to_numpy(object))
    cells[column.array.isna()] = None
    series = _from_objects(cells.tolist())
    if column.dtype.name == "category":
        return series.cast(pl.String).cast(pl.Categorical)
    return series


def _from_array(values: np.ndarray) -> pl.Series:
    kind = values.dtype.kind
    if kind in "mM":
        return pl.Series(values.astype(f"{kind}8[us]"))
    if kind == "f" and values.itemsize not in (4, 8):
        return pl.Series(values.astype(np.float64))
    if kind in "biuf":
        return pl.Series(values.astype(values.dtype.newbyteorder("="), copy=False))
    if kind == "c":
        raise ValueError("Complex data not supported")
    return _from_objects(values.tolist())


def _from_objects(values: list[Any]) -> pl.Series:
    """Cells that are all of one sort keep it. A mixture becomes text, to be read as a file's is."""
    types = set(map(type, values)) - {type(None)}

    def all_are(*sorts: type) -> bool:
        return all(issubclass(found, sorts) for found in types)

    def converted(convert: Any, dtype: type[pl.DataType]) -> pl.Series:
        return pl.Series([None if v is None else convert(v) for v in values], dtype=dtype)

    if types <= {str}:
        return pl.Series(values, dtype=pl.String)
    if all_are(bool, np.bool_):
        return converted(bool, pl.Boolean)
    if all_are(timedelta):
        return converted(lambda span: span.total_seconds(), pl.Float64)
    if all_are(Integral) and all(v is None or abs(int(v)) < 2**63 for v in values):
        return converted(int, pl.Int64)
    if all_are(Real, Decimal) and not all_are(Integral):
        return converted(float, pl.Float64)
    return converted(_text, pl.String)


def _text(value: object) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)
