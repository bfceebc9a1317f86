"""Readers fill a network's input rows from the user's data, inside the training threads.

The models add their own: table encoding and image distortion.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, NamedTuple

import numpy as np

from briskmlp.engine.simd.blocks import load, store
from briskmlp.engine.simd.pointers import Longs, pack, prefetch
from briskmlp.engine.simd.target import BLOCK

from .structures import Request

SOURCE_TYPES = frozenset(map(np.dtype, (np.float32, np.float64, np.uint8)))


def copy_rows(request: Request, no_settings: Longs) -> None:
    data, columns = request.feed.data + request.first, request.feed.columns
    band, width = request.out + request.first, request.stop - request.first
    soon = 1 + 256 // width  # shuffled rows come from far away: ask for them early
    for i in range(request.count):
        row, out = data + request.picks[i] * columns, band + i * request.stride
        if width < BLOCK:
            for j in range(width):
                out[j] = row[j]
            continue
        later = data + request.picks[min(i + soon, request.known - 1)] * columns
        for j in range(0, width, BLOCK):
            place = min(j, width - BLOCK)  # the last block overlaps the one before
            prefetch(later + (place + BLOCK - 1))
            store(out + place, load(row + place))
        prefetch(later)


class Sparse(NamedTuple):
    """Where the values of a CSR matrix belong."""

    width: int
    starts: Longs  # of each row's values
    columns: Longs  # of each value


def scatter_rows(request: Request, settings: Annotated[Any, Sparse]) -> None:
    sparse, data = settings[0], request.feed.data
    for i in range(request.count):
        out, row = request.out + i * request.stride, request.picks[i]
        for j in range(sparse.width):
            out[j] = 0
        for k in range(sparse.starts[row], sparse.starts[row + 1]):
            out[sparse.columns[k]] += data[k]


@dataclass(frozen=True, eq=False)
class Reading:
    """A reader with its settings: how a row of data becomes `width` inputs."""

    width: int
    reader: Callable[[Request, Any], None] = copy_rows
    settings: Any = None  # the NamedTuple that the reader takes
    spare: int = 0  # working memory that the reader needs, in values
    cost: int = 0  # of reading a row, in multiply-adds, if that is more than a copy
    takes_nan: bool = False
    random: bool = False  # whether a row reads differently in each epoch

    @cached_property
    def packed(self) -> np.ndarray:
        return np.zeros(1, np.int64) if self.settings is None else pack(self.settings)

    def __getstate__(self) -> dict[str, Any]:
        """Without `packed`, whose addresses mean nothing to a copy."""
        return {name: value for name, value in vars(self).items() if name != "packed"}


class Rows(NamedTuple):
    data: np.ndarray  # C-contiguous and aligned, of one of the SOURCE_TYPES
    length: int
    reading: Reading


class NotFinite(ValueError):
    """The engine met NaN or infinity among the inputs."""


def not_finite(rows: Rows, dtype: np.dtype) -> NotFinite:
    """The error for such rows, with the first bad value and its place."""
    block, limit, settings = 65536, np.finfo(dtype).max, rows.reading.settings
    for first in range(0, len(rows.data), block):
        values = rows.data[first : first + block]
        bad = np.isinf(values) if rows.reading.takes_nan else ~(np.abs(values) <= limit)
        for place in np.argwhere(bad)[:1]:
            value, row, column = values[tuple(place)], first + place[0], place[-1]
            if rows.reading.reader is scatter_rows:
                column = settings.columns[row]
                row = np.searchsorted(settings.starts, row, "right") - 1
            return NotFinite(f"X has {describe_bad(value, dtype)} in row {row}, column {column}")
    return NotFinite(f"X has values too large for {dtype}")


def describe_bad(value: float, dtype: np.dtype) -> str:
    if np.isfinite(value):
        return f"{value:g}, which is too large for {dtype},"
    return "NaN" if np.isnan(value) else "infinity"
