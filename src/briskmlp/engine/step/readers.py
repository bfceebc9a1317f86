"""Readers fill a network's input rows from the user's data, inside the training threads.

The models add their own: table encoding and image distortion.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, lru_cache
from typing import Annotated, Any, NamedTuple

import numpy as np

from briskmlp.engine.matmul.products import Matrix
from briskmlp.engine.simd.blocks import load, store
from briskmlp.engine.simd.jit import inline
from briskmlp.engine.simd.loops import independent
from briskmlp.engine.simd.pointers import Ints, Longs, Reals, as_ints, pack, prefetch, prefetch_far
from briskmlp.engine.simd.target import BLOCK

from .structures import Lookups, Request

SOURCE_TYPES = frozenset(map(np.dtype, (np.float32, np.float64, np.uint8)))
NOTHING = np.zeros(1, np.int64)  # stands for an array that a job does not use
DENSE_COLUMNS = 1000  # a sparse matrix with no more is read as dense rows


def copy_rows(request: Request, no_settings: Longs) -> None:
    data, columns = request.feed.data + request.first, request.feed.columns
    band, width = request.out + request.first, request.stop - request.first
    soon = 3 + 256 // width  # shuffled rows come from far away: ask for them early
    for i in range(request.count):
        row, out = data + request.picks[i] * columns, band + i * request.stride
        if width < BLOCK:
            for j in range(width):
                out[j] = row[j]
            continue
        later = data + request.picks[min(i + soon, request.known - 1)] * columns
        for j in range(0, width, BLOCK):
            place = min(j, width - BLOCK)  # the last block overlaps the one before
            prefetch_far(later + (place + BLOCK - 1))
            store(out + place, load(row + place))
        prefetch_far(later)


class Sparse(NamedTuple):
    """Where the values of a CSR matrix belong."""

    width: int
    starts: Longs  # of each row's values
    columns: Ints  # of each value


def scatter_rows(request: Request, settings: Annotated[Any, Sparse]) -> None:
    sparse, data = settings[0], request.feed.data
    for i in range(request.count):
        out, row = request.out + i * request.stride, request.picks[i]
        for j in range(sparse.width):
            out[j] = 0
        for k in range(sparse.starts[row], sparse.starts[row + 1]):
            out[sparse.columns[k]] += data[k]


@inline
def entries_at(inputs: Matrix, row: int) -> tuple[Reals, Ints, int]:
    """A row's values, their inputs' numbers and how many there are, as a reader listed them.

    Values take the first half of the row. The count and the numbers take the second.
    """
    values = inputs.data + row * inputs.row_step
    count = as_ints(values + inputs.row_step // 2)
    return values, count + 1, np.int64(count[0])  # type: ignore[return-value]


@inline
def start_entries(request: Request, row: int) -> tuple[Reals, Ints]:
    """Where a reader writes the values of its `row`-th row, and their inputs' numbers."""
    return entries_at(Matrix(request.out, request.stride, 1), row)[:2]


@inline
def end_entries(request: Request, row: int, count: int) -> None:
    """Say how many entries that row has."""
    (start_entries(request, row)[1] + -1)[0] = count


def list_rows(request: Request, settings: Annotated[Any, Sparse]) -> None:
    sparse, data = settings[0], request.feed.data
    for i in range(request.count):
        later = sparse.starts[request.picks[min(i + 4, request.known - 1)]]
        for k in range(later, later + 48, 16):
            prefetch(data + k)
            prefetch(sparse.columns + k)
        first, stop = sparse.starts[request.picks[i]], sparse.starts[request.picks[i] + 1]
        values, indices = start_entries(request, i)
        for k in range(independent(stop - first)):
            values[k], indices[k] = data[first + k], sparse.columns[first + k]
        end_entries(request, i, stop - first)


@dataclass(frozen=True, eq=False)
class Reading:
    """A reader with its settings: how a row of data becomes `width` inputs."""

    width: int
    reader: Callable[[Request, Any], None] = copy_rows
    settings: Any = None  # the NamedTuple that the reader takes, or a list with each network's
    spare: int = 0  # working memory that the reader needs, in values
    cost: int = 0  # of reading a row, in multiply-adds, if that is more than a copy
    takes_nan: bool = False
    finishes: bool = False  # whether the reader applies `Request.scales`, and reports infinity
    random: bool = False  # whether a row reads differently in each epoch
    # If not 0, the reader lists a row's entries, at most so many, in place of all its inputs.
    entries: int = 0
    lookups: tuple[Lookups, ...] = ()  # each network's, if the reader can list some inputs so

    @cached_property
    def packed(self) -> np.ndarray:
        if self.settings is None:
            return NOTHING
        return pack(*self.settings) if type(self.settings) is list else pack(self.settings)

    @cached_property
    def packed_lookups(self) -> np.ndarray:
        return pack(*self.lookups) if self.lookups else NOTHING

    @cached_property
    def lookup_entries(self) -> int:
        """The most that a row has."""
        return max((x.level_entries + x.bin_entries for x in self.lookups), default=0)

    @property
    def settings_apart(self) -> int:
        """In `packed`, from one network's settings to the next one's."""
        return len(self.settings[0]) if type(self.settings) is list else 0

    def __getstate__(self) -> dict[str, Any]:
        """Without what is packed, whose addresses mean nothing to a copy."""
        return {field.name: getattr(self, field.name) for field in fields(self)}


@lru_cache
def plain_reading(width: int) -> Reading:
    """Of rows that are the inputs as they stand."""
    return Reading(width)


def for_ensemble(readings: Sequence[Reading]) -> Reading:
    """Each network's own reading of the same rows, by the same reader, as one."""
    return replace(
        readings[0],
        settings=[reading.settings for reading in readings],
        spare=max(reading.spare for reading in readings),
        cost=max(reading.cost for reading in readings),
        lookups=tuple(lookups for reading in readings for lookups in reading.lookups),
    )


class Rows(NamedTuple):
    data: np.ndarray  # C-contiguous and aligned, of one of the SOURCE_TYPES
    length: int
    reading: Reading


def csr_rows(data: np.ndarray, starts: np.ndarray, columns: np.ndarray, width: int) -> Rows:
    """A CSR matrix with valid indices. With few columns, it trains just as its dense form does."""
    settings = Sparse(width, starts.astype(np.int64), np.ascontiguousarray(columns, np.int32))
    if width <= DENSE_COLUMNS:
        return Rows(data, len(starts) - 1, Reading(width, scatter_rows, settings))
    longest = 1 << int(np.diff(starts).max(initial=0)).bit_length()  # so that workspaces are reused
    return Rows(data, len(starts) - 1, Reading(width, list_rows, settings, entries=longest))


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
            if isinstance(settings, Sparse):
                column = settings.columns[row]
                row = np.searchsorted(settings.starts, row, "right") - 1
            return NotFinite(f"X has {describe_bad(value, dtype)} in row {row}, column {column}")
    return NotFinite(f"X has values too large for {dtype}")


def describe_bad(value: float, dtype: np.dtype) -> str:
    if np.isfinite(value):
        return f"{value:g}, which is too large for {dtype},"
    return "NaN" if np.isnan(value) else "infinity"
