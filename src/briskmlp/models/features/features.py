"""From a table's raw numbers to a network's inputs.

Features are computed inside the training threads, a batch at a time, so they take no memory.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, ClassVar, NamedTuple, Self

import numpy as np

from briskmlp.engine.simd.jit import inline
from briskmlp.engine.simd.loops import independent
from briskmlp.engine.simd.pointers import Doubles, Longs, as_doubles, prefetch, real
from briskmlp.engine.step.readers import Reading
from briskmlp.engine.step.structures import Request


class Shape(NamedTuple):
    """What a feature does to t, as exports write it. `encode_rows` has a loop for each."""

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
        settings = _Settings(
            width, plain, soft, match, wave, ramp, self.source.astype(np.int64), *arrays
        )
        return Reading(width, encode_rows, settings, 2 * width, 30 * width, takes_nan=True)


class _Settings(NamedTuple):
    width: int
    plain: int  # whether feature i is column i, scaled
    soft: int  # where the features of each shape start
    match: int
    wave: int
    ramp: int
    source: Longs
    offset: Doubles
    scale: Doubles
    fill: Doubles
    height: Doubles


@inline
def _scaled(x: float, offset: float, scale: float, fill: float) -> float:
    t = min(max((x - offset) * scale, -LIMIT), LIMIT) + 0 * x  # infinity must show
    return fill if math.isnan(x) else t


def encode_rows(request: Request, settings: Annotated[Any, _Settings]) -> None:
    width, plain, soft, match, wave, ramp, source, offset, scale, fill, height = settings[0]
    data, columns, values = request.feed.data, request.feed.columns, as_doubles(request.spare)
    one, half = real(request.out, 1), real(request.out, 0.5)
    for i in range(request.count):
        row, out = data + request.picks[i] * columns, request.out + i * request.stride
        later = data + request.picks[min(i + 8, request.known - 1)] * columns
        for j in range(0, columns + 7, 8):
            prefetch(later + j)
        if plain:
            for f in range(independent(width)):
                out[f] = _scaled(row[f], offset[f], scale[f], fill[f])
            continue
        for f in range(independent(width)):
            values[f] = row[source[f]]
        for f in range(independent(width)):
            out[f] = values[f] = _scaled(values[f], offset[f], scale[f], fill[f])
        for f in range(soft, independent(match)):
            out[f] /= math.sqrt(one + out[f] * out[f] * real(out, 1 / 9))
        for f in range(match, independent(wave)):
            out[f] = one if out[f] == 0 else out[f] - out[f]
        for f in range(wave, independent(ramp)):
            out[f] = 4 * abs(values[f] - np.rint(values[f])) - 1
        for f in range(ramp, independent(width)):
            out[f] = min(max(out[f], -half), half) + (out[f] - out[f])
        for f in range(independent(width)):
            out[f] *= height[f]
