"""Fresh distortions of handwriting in every epoch, made inside the training threads.

A grid of control points is turned, slanted, stretched, moved and then jittered. A cubic B-spline
through it says where each pixel comes from, which is an affine and an elastic distortion in one
(after Simard et al. 2003). Leaning towards the darkest or lightest neighbour changes the pen.
"""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np

from briskmlp.engine.simd.blocks import load, store
from briskmlp.engine.simd.jit import inline, kernel
from briskmlp.engine.simd.pointers import Bytes, Ints, Reals, Source, as_floats, as_ints, prefetch
from briskmlp.engine.simd.randomness import mix, uniform
from briskmlp.engine.step.readers import Reading, Rows
from briskmlp.engine.step.structures import Request

GRID = 7  # control points along a side: the image spans four cells
# The most, at strength 1. Lengths are shares of the image's side.
LIMITS = {"turn": 0.15, "slant": 0.3, "widen": 0.2, "heighten": 0.1, "shift": 0.05, "jitter": 0.12}
THICKER, THINNER = 0.9, 0.5
F32, I32 = np.float32, np.int32


class _Settings(NamedTuple):
    height: int
    width: int
    lanes: int  # the width, rounded up to whole blocks
    stored: int  # rows of data; later ones are in `extra`
    extra: Bytes
    pen: float  # how much of THICKER and THINNER applies
    turn: float  # and the LIMITS, at this strength
    slant: float
    widen: float
    heighten: float
    shift: float
    jitter: float


def distorted(
    pixels: np.ndarray, shape: tuple[int, int], strength: float, extra: np.ndarray | None = None
) -> Rows:
    """Rows of bytes, each read as a new distortion of itself. `extra` rows follow the others, and
    travel in the settings so that those need not be copied."""
    height, width = shape
    if width < 8:
        raise ValueError(f"images {width} pixels wide are too narrow to augment")
    lanes = -(-width // 8) * 8
    extra = np.empty(0, np.uint8) if extra is None else np.ascontiguousarray(extra, np.uint8)
    limits = {name: strength * limit for name, limit in LIMITS.items()}
    settings = _Settings(height, width, lanes, len(pixels), extra, min(strength, 1), **limits)
    spare = 5 * (height + 4) * (lanes + 4) + 3 * GRID * lanes + 2 * GRID**2
    reading = Reading(
        height * width, distort_rows, settings, spare, 80 * height * width, random=True
    )
    count = len(pixels) + extra.size // reading.width
    return Rows(pixels.astype(np.uint8, copy=False), count, reading)


def distort_rows(request: Request, given: Annotated[Any, _Settings]) -> None:
    settings, data, size = given[0], request.feed.data, request.feed.columns
    height, width, lanes = settings.height, settings.width, settings.lanes
    stored, extra = settings.stored, settings.extra
    area, pitch = height * lanes, width + 3
    across = as_floats(request.spare)  # the spline's weights: for each control column, a line
    down = across + GRID * lanes  # and for each row, four weights and the first control row
    points = down + 5 * height
    lines, xs = points + 2 * GRID**2, points + (2 * GRID**2 + 2 * GRID * lanes)
    ys, taps = xs + area, as_ints(xs + 2 * area)
    framed, cells = xs + 3 * area, (height + 2) * pitch  # the image, in a black border
    corners = as_ints(framed + (cells + pitch + 1))
    _spline_weights(across, down, height, width, lanes)
    for i in range(cells + pitch + 1):
        framed[i] = 0
    for i in range(request.count):
        pick, later = request.picks[i], request.picks[min(i + 1, request.known - 1)]
        image = data + pick * size if pick < stored else extra + (pick - stored) * size
        key = mix(request.key, pick)
        for j in range(0, size, 64):
            prefetch(data + (later * size + j))
        pen = _control_points(points, key, settings)
        _field(xs, points, lines, across, down, height, lanes)
        _field(ys, points + GRID**2, lines, across, down, height, lanes)
        _copy_rows(framed + (pitch + 1), pitch, image, width, height, width)
        _pack(corners, framed, pitch, cells)
        _sample(xs, ys, taps, corners, area, height, width, pen)
        _copy_rows(request.out + i * request.stride, width, xs, lanes, height, width)


@inline
def _bell(distance: float) -> float:
    """The cubic B-spline."""
    return (max(2 - abs(distance), 0.0) ** 3 - 4 * max(1 - abs(distance), 0.0) ** 3) / 6


@kernel
def _spline_weights(across: Reals, down: Reals, height: int, width: int, lanes: int) -> None:
    for k in range(GRID):
        for x in range(lanes):
            across[k * lanes + x] = _bell((x + 0.5) * (GRID - 3) / width + 1 - k)
    for y in range(height):
        place = (y + 0.5) * (GRID - 3) / height
        for k in range(4):
            down[5 * y + k] = _bell(place + 1 - (int(place) + k))
        down[5 * y + 4] = int(place)


@inline
def _control_points(points: Reals, key: int, settings: _Settings) -> np.float32:
    """Fill in where each control point comes from, all x then all y. Return the pen's change."""
    # Some images are distorted little, so that the network also knows them as they are.
    dose = min(1.0, 1.2 + float(uniform(key, 0)))
    angle, slant = dose * settings.turn * uniform(key, 1), dose * settings.slant * uniform(key, 2)
    wide, tall = (
        1 + dose * settings.widen * uniform(key, 3),
        1 + dose * settings.heighten * uniform(key, 4),
    )
    left, top = dose * settings.shift * uniform(key, 5), dose * settings.shift * uniform(key, 6)
    cos, sin, jitter = F32(math.cos(angle)), F32(math.sin(angle)), F32(dose * settings.jitter)
    height, width, half = F32(settings.height), F32(settings.width), F32(0.5)
    for k in range(GRID**2):
        row = np.floor((F32(I32(k)) + half) * F32(1 / GRID))
        v = (row - F32(1)) * F32(1 / (GRID - 3)) - half
        u = (F32(I32(k)) - row * F32(GRID) - F32(1)) * F32(1 / (GRID - 3)) - half + F32(slant) * v
        x = (cos * u - sin * v) * F32(wide) + F32(left) + jitter * uniform(key, 8 + 2 * k)
        y = (sin * u + cos * v) * F32(tall) + F32(top) + jitter * uniform(key, 9 + 2 * k)
        # In pixels of `corners`, whose border is one pixel wide.
        points[k], points[GRID**2 + k] = (x + half) * width + half, (y + half) * height + half
    pen = dose * settings.pen * uniform(key, 7)
    return F32(pen * (THICKER if pen > 0 else THINNER))


@kernel
def _field(
    out: Reals, points: Reals, lines: Reals, across: Reals, down: Reals, height: int, lanes: int
) -> None:
    """Interpolate the grid to every pixel: along each of its rows, and then between them."""
    for row in range(GRID):
        for x in range(0, lanes, 8):
            _blend(lines + (row * lanes + x), points + row * GRID, across + x, lanes, GRID)
    for y in range(height):
        first = lines + int(down[5 * y + 4]) * lanes
        for x in range(0, lanes, 8):
            _blend(out + (y * lanes + x), down + 5 * y, first + x, lanes, 4)


@inline
def _blend(out: Reals, weights: Reals, lines: Reals, step: int, count: int) -> None:
    """A block of the weighted sum of `count` lines, which lie `step` apart."""
    total = load(lines) * weights[0]
    for k in range(1, count):
        total += load(lines + k * step) * weights[k]
    store(out, total)


@inline
def _copy_rows(out: Reals, pitch: int, source: Source, step: int, height: int, width: int) -> None:
    for y in range(height):
        for x in range(0, width, 8):
            place = min(x, width - 8)
            store(out + (y * pitch + place), load(source + (y * step + place)))


@kernel
def _pack(corners: Ints, framed: Reals, pitch: int, count: int) -> None:
    """Put each 2 x 2 square of pixels in one word, so that a sample takes one load and not four."""
    for i in range(count):
        top = I32(framed[i]) | I32(framed[i + 1]) << 8
        corners[i] = top | I32(framed[i + pitch]) << 16 | I32(framed[i + pitch + 1]) << 24


@kernel
def _sample(
    xs: Reals,
    ys: Reals,
    taps: Ints,
    corners: Ints,
    area: int,
    height: int,
    width: int,
    pen: np.float32,
) -> None:
    """Replace each x by the ink found at (x, y)."""
    for i in range(area):
        x, y = min(max(xs[i], F32(0)), F32(width + 1)), min(max(ys[i], F32(0)), F32(height + 1))
        column, row = np.floor(x), np.floor(y)
        xs[i], ys[i], taps[i] = x - column, y - row, I32(row * F32(width + 3) + column)
    for i in range(area):
        taps[i] = corners[taps[i]]
    for i in range(area):
        word = taps[i]
        a, b = F32(I32(word & 255)), F32(I32(word >> 8 & 255))
        c, d = F32(I32(word >> 16 & 255)), F32(I32(word >> 24 & 255))
        top, bottom = a + xs[i] * (b - a), c + xs[i] * (d - c)
        ink = top + ys[i] * (bottom - top)
        extreme = max(max(a, b), max(c, d)) if pen > 0 else min(min(a, b), min(c, d))
        ink += abs(pen) * (extreme - ink)
        # Interpolation blurs. More contrast undoes that, and keeps the zeros that the engine skips.
        xs[i] = min(max((ink - F32(20)) * F32(1.15), F32(0)), F32(255))
