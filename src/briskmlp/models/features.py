"""From a table's raw numbers to a network's inputs.

Features are computed inside the training threads, a batch at a time, so they take no memory.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from ..engine.jit import inline
from ..engine.loops import independent
from ..engine.pointers import as_doubles, prefetch, real
from ..engine.readers import Reading
from ..engine.structures import Request

# Every feature starts as t = (x - offset) * scale of one column x, or as `fill` where x is missing.
# Its shape then makes t into the network's input:
LINEAR = 0  # t
SOFT = 1  # t / sqrt(1 + t * t / 9), which tames outliers
MATCH = 2  # 1 if t is 0, else 0: a category, or a flag for missing values
WAVE = 3  # 4 * abs(t - round(t)) - 1: the place in a day, week or year
RAMP = 4  # t, clipped to -0.5 .. 0.5: a piecewise-linear bin
SHAPES = 5
LIMIT = 1e9  # t is clipped to this before it is shaped

Feature = tuple[int, int, float, float, float]  # shape, source, offset, scale, fill


@dataclass(frozen=True, eq=False)
class Features:
    """Parallel arrays with an entry for each feature, in the order of their shapes."""

    FIELDS: ClassVar = ("shape", "source", "offset", "scale", "fill")

    columns: int  # of the raw rows
    shape: np.ndarray
    source: np.ndarray  # which column
    offset: np.ndarray
    scale: np.ndarray
    fill: np.ndarray

    def __post_init__(self) -> None:
        arrays = self.shape, self.source, self.offset, self.scale, self.fill
        if not (
            all(array.shape == (len(self),) and np.isfinite(array).all() for array in arrays)
            and len(self) > 0
            and self.shape.dtype.kind == self.source.dtype.kind == "i"
            and np.isin(self.shape, range(SHAPES)).all()
            and (np.diff(self.shape) >= 0).all()
            and ((self.source >= 0) & (self.source < self.columns)).all()
        ):
            raise ValueError("its features do not fit together")

    @classmethod
    def of(cls, columns: int, features: Sequence[Feature]) -> Self:
        # With nothing to learn from, a network still needs an input.
        table = np.array(sorted(features, key=lambda f: f[0]) or [(LINEAR, 0, 0, 0, 0)], float).T
        return cls(columns, *table[:2].astype(np.int64), *table[2:].copy())

    def __len__(self) -> int:
        return len(self.shape)

    def reading(self, width: int) -> Reading:
        """For the first `width` features. The settings are: how many at the start read column i as
        feature i, where each shape ends, and then the arrays."""
        shape, *arrays = (getattr(self, name)[:width] for name in self.FIELDS)
        straight = np.argmin([*(arrays[0] == np.arange(width)), False])
        ends = np.searchsorted(shape, range(SHAPES), "right")
        settings = np.concatenate([[straight], ends, *arrays])
        return Reading(width, encode_rows, settings, 2 * width, 30 * width, takes_nan=True)


@inline
def _scaled(x: float, offset: float, scale: float, fill: float) -> float:
    t = min(max((x - offset) * scale, -LIMIT), LIMIT) + 0 * x  # infinity must show
    return fill if math.isnan(x) else t


def encode_rows(request: Request) -> None:
    settings, width = request.feed.settings, int(request.feed.settings[SHAPES])
    straight, source = int(settings[0]), settings + (1 + SHAPES)
    offset, scale, fill = source + width, source + 2 * width, source + 3 * width
    soft, match, wave, ramp = int(settings[1]), int(settings[2]), int(settings[3]), int(settings[4])
    data, columns, values = request.feed.data, request.feed.columns, as_doubles(request.spare)
    one, half = real(request.out, 1), real(request.out, 0.5)
    for i in range(request.count):
        row, out = data + request.picks[i] * columns, request.out + i * request.stride
        later = data + request.picks[min(i + 8, request.known - 1)] * columns
        for j in range(0, columns + 7, 8):
            prefetch(later + j)
        if straight == soft == width:  # plain scaling
            for f in range(independent(width)):
                out[f] = _scaled(row[f], offset[f], scale[f], fill[f])
            continue
        for f in range(independent(width)):
            values[f] = row[int(source[f])]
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
