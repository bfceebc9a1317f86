"""Columns that are worked out from a table's own, and follow them in an *extended* row.

Each kind has a file, which says how it is learned, computed, saved and exported.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Annotated, Any, ClassVar, NamedTuple, Self

import numpy as np

from briskmlp.checks import whole
from briskmlp.documents import Document
from briskmlp.engine.machine import Compilation
from briskmlp.engine.simd import jit
from briskmlp.engine.simd.loops import rolled
from briskmlp.engine.simd.pointers import Doubles, Longs, call

INNER_FOLDS = 8
BLOCK_ROWS = 64  # that go through every routine before the next ones do
DOUBLE = np.dtype(np.float64)


class Sample(NamedTuple):
    """The training rows that a derived column learns from."""

    raw: Any
    targets: np.ndarray  # float64 (rows, a few), centred, with a mean square of 1 for a row
    inner_folds: np.ndarray  # each row's, from 0 to INNER_FOLDS - 1
    truth: Any = None  # the targets as `Data` holds them


class Block(NamedTuple):
    """Some raw rows, and where a kernel writes a derived column's values for them."""

    raw: Doubles
    raw_stride: int
    out: Doubles
    out_stride: int
    rows: int  # at most BLOCK_ROWS
    # Working memory, with room for a value for each row:
    numbers: Doubles
    keys: Longs
    places: Longs


class Routine(NamedTuple):
    """How compiled code computes a derived column."""

    kernel: Callable[[Block, Any], None]
    first: int  # the first column that it writes
    settings: np.ndarray  # for the kernel, from `pack`
    arrays: Any = None  # that the settings point to, and that nothing else keeps alive


class Derived(ABC):
    kind: ClassVar[str]
    supervised: ClassVar[bool] = False  # whether it is learned from targets
    sources: tuple[int, ...]  # the raw columns that it reads

    @property
    @abstractmethod
    def width(self) -> int:
        """How many columns it gives, once it has been learned."""

    @property
    @abstractmethod
    def identity(self) -> tuple[Any, ...]:
        """What it is, apart from what it has learned. These can be sorted."""

    @abstractmethod
    def learn(self, sample: Sample) -> tuple[Self, np.ndarray]:
        """A learned copy, and its values for the sample's rows. A row's own target, and its inner
        fold's, play no part in those, or networks would trust them more than new rows bear out."""

    def routines(self, first: int) -> list[Routine]:
        """That write its values from column `first` on. None, if it has a `compute` of its own."""
        return []

    def compute(self, raw: Any) -> np.ndarray:
        """(rows, width)"""
        out = np.empty((len(raw), self.width))
        Routines(self.routines(0)).run(for_kernel(raw), out)
        return out

    @abstractmethod
    def onnx(self, columns: list[Any]) -> Any:
        """`compute`, on a `formats.onnx_graph.Value` of shape (rows, 1) for each raw column."""

    @abstractmethod
    def c(self, header: Any, name: str, first: int) -> str:
        """`compute`, as a C statement that reads `columns` and fills it in from `first` on. It adds
        the tables and functions that it needs to a `formats.c.header.Header`."""

    def needs_double(self, sizes: np.ndarray) -> tuple[int, ...]:
        """The sources for which float32 is too coarse, given each raw column's usual size."""
        return ()

    def describe(self) -> Document:
        return {"kind": self.kind, **vars(self)}


def saved_sources(saved: Document, columns: int, counts: tuple[int, ...]) -> tuple[int, ...]:
    sources = tuple(whole("a derived column's source", j, 0) for j in saved["sources"])
    if len(sources) not in counts or max(sources) >= columns:
        raise ValueError("a derived column reads columns that it cannot have")
    return sources


def for_kernel(array: Any, dtype: Any = DOUBLE) -> np.ndarray:
    return np.require(array, dtype, ["C_CONTIGUOUS", "ALIGNED"])


class Routines:
    """Several derived columns' routines, which one compiled call runs."""

    def __init__(self, routines: Sequence[Routine]) -> None:
        self._routines = routines  # which keep their settings alive
        calls = [(jit.address(x.kernel, DOUBLE), x.first, x.settings.ctypes.data) for x in routines]
        self._calls, self._run = np.array(calls, np.int64), jit.entry(_run, DOUBLE)

    def run(self, raw: np.ndarray, out: np.ndarray) -> None:
        """Both are contiguous float64 rows, and may be the same ones."""
        spare = np.empty(BLOCK_ROWS), np.empty(BLOCK_ROWS, np.int64), np.empty(BLOCK_ROWS, np.int64)
        block = raw, raw.shape[1], out, out.shape[1], len(raw), *spare
        self._run(block, self._calls, len(self._calls))


def compilations(kernels: Iterable[Callable[[Block, Any], None]]) -> list[Compilation]:
    """Of what it takes to run routines with these kernels."""
    each = [partial(jit.address, kernel, DOUBLE) for kernel in kernels]
    return [partial(jit.entry, _run, DOUBLE), *each] if each else []


def compilations_of(columns: Iterable[Derived]) -> list[Compilation]:
    return compilations(routine.kernel for column in columns for routine in column.routines(0))


class _Call(NamedTuple):
    kernel: int
    first: int
    settings: Longs


def _run(block: Block, calls: Annotated[Any, _Call], count: int) -> None:
    raw, raw_stride, out, out_stride, rows, numbers, keys, places = block
    for row in range(0, rows, BLOCK_ROWS):
        source, some = raw + row * raw_stride, min(BLOCK_ROWS, rows - row)
        for i in range(count):
            target = out + (row * out_stride + calls[i].first)
            part = Block(source, raw_stride, target, out_stride, some, numbers, keys, places)
            call(calls[i].kernel, (part, calls[i].settings))


@jit.kernel
def search_sorted(ordered: Any, length: int, values: Any, block: Block) -> None:
    """Set each row's place to the number of `ordered` that are below its value.

    Rows go side by side, so that none waits for another. Each cut is in three, since LLVM would
    make a bisection's choice into a branch that is mispredicted half the time.
    """
    places, choices = block.places, length + 1
    for i in range(rolled(block.rows)):
        places[i] = 0
    while choices > 2:
        step = choices // 3
        for i in range(rolled(block.rows)):
            marks = ordered + (places[i] - 1)
            places[i] += step * ((marks[step] < values[i]) + (marks[2 * step] < values[i]))
        choices -= 2 * step
    if choices == 2:
        for i in range(rolled(block.rows)):
            places[i] += ordered[places[i]] < values[i]
