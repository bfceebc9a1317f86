"""The shapes that a feature can have: in compiled code, in C and in ONNX."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from briskmlp.engine.simd.jit import inline
from briskmlp.engine.simd.pointers import Reals, real


class Shape(NamedTuple):
    """What a feature does to t, as exports write it. `shaped` computes it."""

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


@inline
def shaped(shape: int, x: float, offset: float, scale: float, fill: float, like: Reals) -> float:
    """A feature of a finite or missing x, as SHAPES has it, in the type that `like` points to."""
    exact, one, half = (x - offset) * scale, real(like, 1), real(like, 0.5)
    if shape == WAVE:  # which needs all the digits, and whose dates and ranks are far below LIMIT
        place = real(like, exact - np.rint(exact))
        place = real(like, fill - np.rint(fill)) if math.isnan(place) else place
        return real(like, 4) * abs(place) - one
    t, limit = real(like, exact), real(like, LIMIT)
    t = real(like, fill) if math.isnan(t) else min(max(t, -limit), limit)
    if shape == SOFT:
        return t / math.sqrt(one + t * t * real(like, 1 / 9))
    if shape == MATCH:
        return one if t == 0 else real(like, 0)
    if shape == RAMP:
        return min(max(t, -half), half)
    return t
