"""From a table's raw numbers to a network's inputs.

Features are computed inside the training threads, a batch at a time, so they take no memory.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, ClassVar, NamedTuple, Self

import numpy as np

from briskmlp.engine.matmul.products import Matrix, round_up, transpose
from briskmlp.engine.simd.jit import inline
from briskmlp.engine.simd.loops import independent, rolled
from briskmlp.engine.simd.pointers import Doubles, Longs, Reals, as_doubles, prefetch, real
from briskmlp.engine.simd.target import BLOCK
from briskmlp.engine.step.readers import Reading
from briskmlp.engine.step.structures import Request


class Shape(NamedTuple):
    """What a feature does to t, as exports write it. `_shaped` computes it."""

    c: str
    onnx: Callable[[Any], Any]  # arithmetic on a `formats.onnx_graph.Value`


# Every feature starts as t = (x - offset) * scale of one column x, or as `fill` where x is missing.
# Its shape then makes t into the network's input.
LINEAR, SOFT, MATCH, WAVE, RAMP = range(5)
SHAPES = {
    LINEAR: Shape("t", lambda t: t),
    # It tames outliers.
    SOFT: Shape("t / sqrt(1 + t * t / 9)", lambda t: t / (t * t / 9 + 1).op("Sqrt")),
    # Whether a category is a certain one.
    MATCH: Shape("t == 0", lambda t: t.op("Equal", 0, gives=bool).cast(t.dtype)),
    # The place in a day, week or year.
    WAVE: Shape("4 * fabs(t - round(t)) - 1", lambda t: (t - t.op("Round")).op("Abs") * 4 - 1),
    # A piecewise-linear bin.
    RAMP: Shape("fmin(fmax(t, -0.5), 0.5)", lambda t: t.op("Clip", -0.5, 0.5)),
}
LIMIT = 1e9  # t is clipped to this before it is shaped
SIDE_BY_SIDE, FEWEST_SIDE_BY_SIDE = 48, 5  # rows that are encoded together
MOST_COLUMNS = 10_000_000
FAR_FROM_ZERO = 10_000  # spreads: there, float32 keeps only three digits of a number's variation


def exceeds_float32(centre: Any, spread: Any, named: bool = False) -> Any:
    """Whether float32 is too coarse, or its range too short, for numbers that vary so.

    A `named` column or an answer has a type of its own in exports, and so gives float32 up ten
    times sooner than a whole array does.
    """
    size, far = np.abs(centre) + spread, FAR_FROM_ZERO / (10 if named else 1)
    return (np.abs(centre) > far * spread) | (size > 1e30) | ((size > 0) & (size < 1e-30))


class Feature(NamedTuple):
    shape: int
    source: int  # which column
    offset: float
    scale: float
    fill: float
    height: float = 1.0  # multiplies the shaped value


@dataclass(frozen=True, eq=False)
class Features:
    """Parallel arrays with an entry for each feature, in the order of their shapes."""

    FIELDS: ClassVar = ("shape", "source", "offset", "scale", "fill", "height")

    columns: int  # of the raw rows
    shape: np.ndarray
    source: np.ndarray  # which column
    offset: np.ndarray
    scale: np.ndarray
    fill: np.ndarray
    height: np.ndarray

    def __post_init__(self) -> None:
        arrays = self.shape, self.source, self.offset, self.scale, self.fill, self.height
        if not (
            all(array.shape == (len(self),) and np.isfinite(array).all() for array in arrays)
            and len(self) > 0
            and self.columns <= MOST_COLUMNS
            and np.abs(self.fill).max() <= np.finfo(np.float32).max
            and self.shape.dtype.kind == self.source.dtype.kind == "i"
            and (np.diff(self.shape) >= 0).all()
            and 0 <= self.shape[0] <= self.shape[-1] < len(SHAPES)
            and ((self.source >= 0) & (self.source < self.columns)).all()
        ):
            raise ValueError("its features do not fit together")

    @classmethod
    def of(cls, columns: int, features: Any) -> Self:
        """From `Feature`s, or an array with a row for each."""
        # With nothing to learn from, a network still needs an input.
        table = np.array(features if len(features) else [Feature(LINEAR, 0, 0, 0, 0)], float)
        table = table[np.argsort(table[:, 0], kind="stable")].T
        return cls(columns, *table[:2].astype(np.int64), *table[2:].copy())

    def __len__(self) -> int:
        return len(self.shape)

    def describe(self) -> dict[str, np.ndarray]:
        return {name: getattr(self, name) for name in self.FIELDS}

    def with_more(self, columns: int, more: Any) -> Self:
        """These and `more`, which are as for `of`, for rows of so many `columns`."""
        return self.of(columns, np.vstack([np.column_stack(list(self.describe().values())), more]))

    def take(self, places: Any) -> Self:
        return type(self)(self.columns, *(array[places] for array in self.describe().values()))

    @cached_property
    def reading(self) -> Reading:
        width = len(self)
        soft, match, wave, ramp = np.searchsorted(self.shape, list(SHAPES)[1:])
        plain = bool(soft == width and (self.height == 1).all()) and np.array_equal(
            self.source, range(width)
        )
        arrays = (
            np.ascontiguousarray(x, float)
            for x in (self.offset, self.scale, self.fill, self.height)
        )
        sources, places = np.unique(self.source.astype(np.int64), return_inverse=True)
        shapes = soft, match, wave, ramp
        settings = _Settings(width, plain, *shapes, len(sources), sources, places, *arrays)
        spare = 0 if plain else SIDE_BY_SIDE * (2 * len(sources) + width)
        return Reading(width, encode_rows, settings, spare, 20 * width, takes_nan=True)


class _Settings(NamedTuple):
    width: int
    plain: int  # whether feature i is column i, scaled
    soft: int  # where the features of each shape start
    match: int
    wave: int
    ramp: int
    source_count: int
    sources: Longs  # the columns that any feature reads
    places: Longs  # of each feature's column among those
    offset: Doubles
    scale: Doubles
    fill: Doubles
    height: Doubles


@inline
def _scaled(x: float, offset: float, scale: float, fill: float) -> float:
    t = min(max((x - offset) * scale, -LIMIT), LIMIT) + 0 * x  # infinity must show
    return fill if math.isnan(x) else t


def encode_rows(request: Request, settings: Annotated[Any, _Settings]) -> None:
    """A reader. It takes many rows side by side, and the last few one at a time."""
    if settings[0].plain:
        _scale_rows(request, settings[0])
        return
    first = 0
    while request.count - first >= FEWEST_SIDE_BY_SIDE:
        rows = min(SIDE_BY_SIDE, request.count - first)
        length = round_up(rows, BLOCK)  # the last row is repeated to fill it
        values = _encode(request, settings[0], first, length)
        out = Matrix(request.out + first * request.stride, request.stride, 1)
        transpose(out, Matrix(values, length, 1), settings[0].width, rows)
        first += rows
    for i in range(first, request.count):
        values, row = _encode(request, settings[0], i, 1), request.out + i * request.stride
        for f in range(independent(settings[0].width)):
            row[f] = values[f]


@inline
def _row(request: Request, i: int) -> Any:
    """The request's i-th row of data, or its last. A later one is asked for meanwhile."""
    data, columns = request.feed.data, request.feed.columns
    later = data + request.picks[min(i + 8, request.known - 1)] * columns
    for j in range(0, rolled(columns + 7), 8):
        prefetch(later + j)
    return data + request.picks[min(i, request.count - 1)] * columns


@inline
def _scale_rows(request: Request, s: _Settings) -> None:
    for i in range(request.count):
        row, out = _row(request, i), request.out + i * request.stride
        for f in range(independent(s.width)):
            out[f] = _scaled(row[f], s.offset[f], s.scale[f], s.fill[f])


@inline
def _encode(request: Request, s: _Settings, first: int, rows: int) -> Reals:
    """Feature by feature, the values for so many `rows` from `first` on. Vectors run along the
    rows, so that nothing need be gathered for each feature."""
    columns, values = as_doubles(request.spare), request.spare + 2 * rows * s.source_count
    for i in range(rows):
        row = _row(request, first + i)
        for j in range(rolled(s.source_count)):
            columns[j * rows + i] = row[s.sources[j]]
    for f in range(rolled(s.soft)):
        _feature(s, LINEAR, f, columns, values, rows)
    for f in range(s.soft, rolled(s.match)):
        _feature(s, SOFT, f, columns, values, rows)
    for f in range(s.match, rolled(s.wave)):
        _feature(s, MATCH, f, columns, values, rows)
    for f in range(s.wave, rolled(s.ramp)):
        _feature(s, WAVE, f, columns, values, rows)
    for f in range(s.ramp, rolled(s.width)):
        _feature(s, RAMP, f, columns, values, rows)
    return values


@inline
def _feature(s: _Settings, shape: int, f: int, columns: Doubles, values: Reals, rows: int) -> None:
    """Work out feature `f` for each row. `shape` is a constant, so the loop has no branch."""
    column, out = columns + s.places[f] * rows, values + f * rows
    offset, scale, fill, height = s.offset[f], s.scale[f], s.fill[f], real(values, s.height[f])
    for i in range(independent(rows)):
        out[i] = height * _shaped(shape, _scaled(column[i], offset, scale, fill), values)


@inline
def _shaped(shape: int, exact: float, like: Reals) -> float:
    """As SHAPES has it, in the type that `like` points to. NaN stays NaN."""
    t, one, half = real(like, exact), real(like, 1), real(like, 0.5)
    if shape == SOFT:
        return t / math.sqrt(one + t * t * real(like, 1 / 9))
    if shape == MATCH:
        return one if t == 0 else t - t
    if shape == WAVE:
        return real(like, 4) * abs(real(like, exact - np.rint(exact))) - one
    if shape == RAMP:
        return min(max(t, -half), half) + (t - t)
    return t
