"""Checks users' arrays, and settles their types and layout for the engine."""

from typing import Any

import numpy as np

from briskmlp.checks import is_sparse
from briskmlp.engine.step.readers import SOURCE_TYPES, Rows, csr_rows, describe_bad, plain_reading
from briskmlp.engine.stepper import Examples

from .activations import SIGMOID, SOFTMAX, Activation

MOST_ROWS = 2**31 - 1


def as_numbers(name: str, values: Any) -> np.ndarray:
    try:
        array = np.asanyarray(values)
        if array.dtype == object:
            array = array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be numbers, in rows of one length: {error}") from None
    if array.dtype.kind not in "fiub":
        raise ValueError(f"{name} must be real numbers, not {array.dtype}")
    if isinstance(array, np.ma.MaskedArray):
        return np.ma.filled(array.astype(np.float64), np.nan)
    return array if isinstance(array, np.memmap) else np.asarray(array)


def is_dask(X: Any) -> bool:
    return hasattr(X, "compute_chunk_sizes")  # xarray and Dask's frames have the commoner names


def from_dask(X: Any, dtype: np.dtype) -> np.ndarray:
    """A Dask array in a temporary file, for mini-batches, which must be taken one after another."""
    from briskmlp.training import cluster

    X = cluster.in_rows(X)
    if not X.size:
        return np.empty(X.shape)
    out, first = scratch_array(X.shape, X.dtype if X.dtype == np.uint8 else dtype), 0
    for block in cluster.fetch(X):
        out[first : first + len(block)] = block
        first += len(block)
    return out


def as_rows(X: Any, width: int, dtype: np.dtype) -> Rows:
    """X as the engine reads it. Bytes stay bytes, and a mapped file stays on the disk."""
    if isinstance(X, Rows):
        rows = X
    elif is_sparse(X):
        rows = _sparse_rows(X.tocsr(), dtype)
    else:
        data = as_numbers("X", X)
        if data.ndim == 0:
            raise ValueError(f"X must be a row of {width} inputs, or many such rows")
        if data.ndim != 2:  # one row, or a stack of images
            count = 1 if data.ndim == 1 else len(data)
            data = data.reshape(count, data.size // max(count, 1))
        rows = Rows(readable(data, dtype), len(data), plain_reading(data.shape[1]))
    if rows.reading.width != width:
        raise ValueError(
            f"the network has {width} inputs, but a row of X has {rows.reading.width} values"
        )
    return rows


def readable(data: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """`data` itself if the engine can read it, and otherwise a copy in `dtype`."""
    if data.dtype in SOURCE_TYPES and data.flags.c_contiguous and data.flags.aligned:
        return data
    if not isinstance(data, np.memmap) or not data.size:
        return np.array(data, dtype, order="C")
    copy = scratch_array(data.shape, dtype)  # it may be larger than memory
    copy[...] = data
    return copy


def scratch_array(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """An array in a temporary file, which vanishes with it."""
    import tempfile

    with tempfile.TemporaryFile() as file:
        return np.memmap(file, dtype, "w+", shape=shape)


def _sparse_rows(X: Any, dtype: np.dtype) -> Rows:
    if X.ndim != 2:
        raise ValueError(f"a sparse X must have rows and columns, not shape {X.shape}")
    X.check_format()
    return csr_rows(readable(as_numbers("X", X.data), dtype), X.indptr, X.indices, X.shape[1])


def as_examples(
    X: Any, Y: Any, weights: Any, sizes: tuple[int, ...], output: Activation, dtype: np.dtype
) -> Examples:
    targets = as_numbers("Y", Y)
    if not isinstance(X, Rows) and not is_sparse(X):
        X = as_numbers("X", X)
        if X.size == 0:
            raise ValueError("X is empty: there are no rows to learn from")
        if X.ndim == 1 and sizes[0] == 1:
            X = X.reshape(-1, 1)
    length = X.length if isinstance(X, Rows) else X.shape[0] if X.ndim > 1 else 1
    if not 0 < length <= MOST_ROWS:
        raise ValueError(f"X has {length:,} rows, and the limits are 1 and {MOST_ROWS:,}")
    rows = as_rows(X, sizes[0], dtype)
    if rows.length == 1 and targets.ndim < 2:
        targets = targets.reshape(1, -1)
    if targets.ndim not in (1, 2):
        raise ValueError(
            f"Y must have a row or a label for each row of X, not shape {targets.shape}"
        )
    if len(targets) != rows.length:
        raise ValueError(f"X has {rows.length} rows, but Y has {len(targets)}")
    targets = targets.reshape(len(targets), -1)
    if targets.shape[1] == sizes[-1]:
        targets = _reachable(targets, output, dtype)
    elif targets.shape[1] == 1 and (output is SOFTMAX or output is SIGMOID):
        targets = _labels(targets[:, 0], sizes[-1])
    else:
        width = targets.shape[1]
        raise ValueError(f"the network has {sizes[-1]} outputs, but a row of Y has {width} values")
    return Examples(rows, targets, as_weights(weights, rows.length, dtype))


def _labels(labels: np.ndarray, classes: int) -> np.ndarray:
    good = (labels >= 0) & (labels < classes)
    if labels.dtype.kind == "f":
        good &= labels == np.floor(labels)
    if not good.all():
        row = np.argmin(good)
        raise ValueError(
            f"Y has the label {labels[row]} in row {row}, but labels for {classes} outputs are "
            f"whole numbers from 0 to {classes - 1}"
        )
    return np.require(labels, np.int32, ["C", "A"])


def _reachable(targets: np.ndarray, output: Activation, dtype: np.dtype) -> np.ndarray:
    limit, slack = float(np.finfo(dtype).max), 1e-6  # scaling to 0..1 may round to just outside
    low, high = max(output.reach[0] - slack, -limit), min(output.reach[1] + slack, limit)
    if not (low <= float(targets.min()) and float(targets.max()) <= high):
        exact = targets.astype(np.float64)
        row, column = np.argwhere(~((exact >= low) & (exact <= high)))[0]
        value, place = exact[row, column], f"in row {row}, column {column}"
        if not abs(value) <= limit:
            raise ValueError(f"Y has {describe_bad(value, dtype)} {place}")
        raise ValueError(
            f"Y has {value:g} {place}, but {output.name} outputs lie between {output.reach[0]:g} "
            f"and {output.reach[1]:g}: scale the targets, or use the output 'identity'"
        )
    targets = np.require(targets, dtype, ["C", "A"])
    if output is SOFTMAX:
        sums = targets @ np.ones(targets.shape[1], dtype)
        if (wrong := abs(sums - 1) > 1e-2).any():
            row = np.argmax(wrong)
            raise ValueError(
                f"row {row} of Y adds up to {sums[row]:g}, but softmax outputs add to 1"
            )
    return targets


def as_weights(sample_weight: Any, rows: int, dtype: np.dtype) -> np.ndarray | None:
    """Sample weights, scaled to a mean of 1."""
    if sample_weight is None:
        return None
    weights = check_weights(sample_weight, rows)
    weights /= weights.max()
    return (weights / weights.mean()).astype(dtype)


def check_weights(sample_weight: Any, rows: int) -> np.ndarray:
    """A copy of the sample weights, as float64."""
    weights = as_numbers("sample_weight", sample_weight).astype(np.float64)
    if weights.shape != (rows,):
        raise ValueError(f"X has {rows} rows, but sample_weight has shape {weights.shape}")
    if not (good := (weights >= 0) & (weights < np.inf)).all():
        row = np.argmin(good)
        raise ValueError(f"sample_weight must be 0 or more, but is {weights[row]} in row {row}")
    if not weights.any():
        raise ValueError("sample_weight is zero for every row")
    return weights
