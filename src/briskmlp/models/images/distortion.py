"""Fresh distortions of handwriting in every epoch, made inside the training threads.

A grid of control points gets a random affine transformation and elastic jitter (after Simard et
al. 2003). A cubic B-spline through it is the sampling field: it says where each pixel comes from.
A partial dilation or erosion then makes the pen thicker or thinner.
"""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np

from briskmlp.engine.simd.blocks import load, store
from briskmlp.engine.simd.jit import inline, kernel
from briskmlp.engine.simd.pointers import (
    Bytes,
    Ints,
    Longs,
    Reals,
    Source,
    as_floats,
    as_ints,
    prefetch,
)
from briskmlp.engine.simd.randomness import mix, uniform
from briskmlp.engine.step.readers import Reading, Rows
from briskmlp.engine.step.structures import Request

GRID = 7  # control points along a side: the image spans four cells
# The most, at strength 1. Rotation is in radians, and lengths are shares of the image's side.
LIMITS = {
    "rotation": 0.15,
    "shear": 0.3,
    "scale_x": 0.2,
    "scale_y": 0.1,
    "translation": 0.05,
    "elastic": 0.12,
}
DILATION, EROSION = 0.9, 0.5  # how far a pixel may go towards its greatest or least neighbour
ANY_OF_POOL = -1
F32, I32 = np.float32, np.int32


class _Distortion(NamedTuple):
    height: int
    width: int
    padded_width: int  # rounded up to whole vectors
    sources: Longs  # as in `distorted`
    data_rows: int
    extra: Bytes
    pool_start: int  # the rows that ANY_OF_POOL chooses from
    pool_size: int
    morphology: float  # how much of DILATION and EROSION applies
    rotation: float  # and the LIMITS, at this strength
    shear: float
    scale_x: float
    scale_y: float
    translation: float
    elastic: float


def distorted(
    pixels: np.ndarray,
    shape: tuple[int, int],
    strength: float,
    sources: np.ndarray | None = None,
    extra: np.ndarray | None = None,
    pool_size: int = 0,
) -> Rows:
    """Rows that are each read as a new distortion of an image.

    Args:
        pixels: The images, as rows of bytes.
        sources: For each row, the number of its image; by default, every image once.
        extra: More images, numbered on from `pixels`, which then need not be copied.
        pool_size: The source ANY_OF_POOL draws one of so many last images, anew in each epoch.
            These get no elastic jitter, so that a zigzag keeps the straight lines that mark it.
    """
    height, width = shape
    if width < 8:
        raise ValueError(f"images {width} pixels wide are too narrow to augment")
    padded_width = -(-width // 8) * 8
    extra = np.empty(0, np.uint8) if extra is None else np.ascontiguousarray(extra, np.uint8)
    images = len(pixels) + len(extra)
    sources = np.arange(images) if sources is None else sources
    settings = _Distortion(
        height,
        width,
        padded_width,
        sources.astype(np.int64),
        len(pixels),
        extra,
        pool_start=images - pool_size,
        pool_size=pool_size,
        morphology=min(strength, 1),
        **{name: strength * limit for name, limit in LIMITS.items()},
    )
    spare = 5 * (height + 4) * (padded_width + 4) + 3 * GRID * padded_width + 2 * GRID**2
    cost = 80 * height * width
    reading = Reading(height * width, distort_rows, settings, spare, cost, random=True)
    return Rows(pixels.astype(np.uint8, copy=False), len(sources), reading)


def distort_rows(request: Request, given: Annotated[Any, _Distortion]) -> None:
    settings, data, size = given[0], request.feed.data, request.feed.columns
    height, width, padded_width = settings.height, settings.width, settings.padded_width
    data_rows, extra = settings.data_rows, settings.extra
    area, pitch = height * padded_width, width + 3
    cells = (height + 2) * pitch
    # The scratch space, in order:
    x_weights = as_floats(request.spare)  # the spline's weights: a line for each control column
    y_weights = x_weights + GRID * padded_width  # for each row, four and its first control row
    points = y_weights + 5 * height  # the control points
    lines = points + 2 * GRID**2  # each row of them, interpolated
    xs = lines + 2 * GRID * padded_width  # the sampling field
    ys, indices = xs + area, as_ints(xs + 2 * area)
    bordered = xs + 3 * area  # the image, in a black border
    corners = as_ints(bordered + (cells + pitch + 1))  # and as `_pack` leaves it
    _spline_weights(x_weights, y_weights, height, width, padded_width)
    for i in range(cells + pitch + 1):
        bordered[i] = 0
    for i in range(request.count):
        key = mix(request.key, request.picks[i])
        source = settings.sources[request.picks[i]]
        if source == ANY_OF_POOL:
            source = settings.pool_start + mix(key, 0) % settings.pool_size
        image = data + source * size if source < data_rows else extra + (source - data_rows) * size
        later = settings.sources[request.picks[min(i + 1, request.known - 1)]]
        for j in range(0, size, 64):
            prefetch(data + (later * size + j))
        dilation = _control_points(points, key, settings, source < settings.pool_start)
        _sampling_field(xs, points, lines, x_weights, y_weights, height, padded_width)
        _sampling_field(ys, points + GRID**2, lines, x_weights, y_weights, height, padded_width)
        _copy_rows(bordered + (pitch + 1), pitch, image, width, height, width)
        _pack(corners, bordered, pitch, cells)
        _sample(xs, ys, indices, corners, area, height, width, dilation)
        _copy_rows(request.out + i * request.stride, width, xs, padded_width, height, width)


@inline
def _cubic_bspline(distance: float) -> float:
    return (max(2 - abs(distance), 0.0) ** 3 - 4 * max(1 - abs(distance), 0.0) ** 3) / 6


@kernel
def _spline_weights(
    x_weights: Reals, y_weights: Reals, height: int, width: int, padded_width: int
) -> None:
    for k in range(GRID):
        for x in range(padded_width):
            x_weights[k * padded_width + x] = _cubic_bspline((x + 0.5) * (GRID - 3) / width + 1 - k)
    for y in range(height):
        place = (y + 0.5) * (GRID - 3) / height
        for k in range(4):
            y_weights[5 * y + k] = _cubic_bspline(place + 1 - (int(place) + k))
        y_weights[5 * y + 4] = int(place)


@inline
def _control_points(points: Reals, key: int, limits: _Distortion, bends: bool) -> np.float32:
    """Fill in where each control point comes from, all x then all y.

    Returns the dilation, which is negative for an erosion. `uniform` lies between -1 and 1.
    """
    # Some images are distorted little, so that the network also knows them as they are.
    magnitude = min(1.0, 1.2 + float(uniform(key, 0)))
    angle = magnitude * limits.rotation * uniform(key, 1)
    cos, sin = F32(math.cos(angle)), F32(math.sin(angle))
    shear = F32(magnitude * limits.shear * uniform(key, 2))
    scale_x = F32(math.exp(magnitude * limits.scale_x * uniform(key, 3)))
    scale_y = F32(math.exp(magnitude * limits.scale_y * uniform(key, 4)))
    shift_x = F32(magnitude * limits.translation * uniform(key, 5))
    shift_y = F32(magnitude * limits.translation * uniform(key, 6))
    elastic = F32(magnitude * limits.elastic if bends else 0)
    height, width, half = F32(limits.height), F32(limits.width), F32(0.5)
    for k in range(GRID**2):
        row = np.floor((F32(I32(k)) + half) * F32(1 / GRID))
        v = (row - F32(1)) * F32(1 / (GRID - 3)) - half  # from the middle, in sides
        u = (F32(I32(k)) - row * F32(GRID) - F32(1)) * F32(1 / (GRID - 3)) - half
        u += shear * v
        x = (cos * u - sin * v) * scale_x + shift_x + elastic * uniform(key, 8 + 2 * k)
        y = (sin * u + cos * v) * scale_y + shift_y + elastic * uniform(key, 9 + 2 * k)
        # In pixels of `corners`, whose border is one pixel wide.
        points[k], points[GRID**2 + k] = (x + half) * width + half, (y + half) * height + half
    change = magnitude * limits.morphology * uniform(key, 7)
    return F32(change * (DILATION if change > 0 else EROSION))


@kernel
def _sampling_field(
    out: Reals,
    points: Reals,
    lines: Reals,
    x_weights: Reals,
    y_weights: Reals,
    height: int,
    padded_width: int,
) -> None:
    """Interpolate the grid to every pixel: along each of its rows, and then between them."""
    for row in range(GRID):
        for x in range(0, padded_width, 8):
            _weighted_sum(
                lines + (row * padded_width + x),
                points + row * GRID,
                x_weights + x,
                padded_width,
                GRID,
            )
    for y in range(height):
        first = lines + int(y_weights[5 * y + 4]) * padded_width
        for x in range(0, padded_width, 8):
            _weighted_sum(
                out + (y * padded_width + x), y_weights + 5 * y, first + x, padded_width, 4
            )


@inline
def _weighted_sum(out: Reals, weights: Reals, lines: Reals, step: int, count: int) -> None:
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
def _pack(corners: Ints, bordered: Reals, pitch: int, count: int) -> None:
    """Put each 2 x 2 square of pixels in one word, so that a sample takes one load and not four."""
    for i in range(count):
        top = I32(bordered[i]) | I32(bordered[i + 1]) << 8
        corners[i] = top | I32(bordered[i + pitch]) << 16 | I32(bordered[i + pitch + 1]) << 24


@kernel
def _sample(
    xs: Reals,
    ys: Reals,
    indices: Ints,
    corners: Ints,
    area: int,
    height: int,
    width: int,
    dilation: np.float32,
) -> None:
    """Replace each x by the ink found at (x, y)."""
    for i in range(area):
        x, y = min(max(xs[i], F32(0)), F32(width + 1)), min(max(ys[i], F32(0)), F32(height + 1))
        column, row = np.floor(x), np.floor(y)
        xs[i], ys[i], indices[i] = x - column, y - row, I32(row * F32(width + 3) + column)
    for i in range(area):
        indices[i] = corners[indices[i]]
    for i in range(area):
        word = indices[i]
        a, b = F32(I32(word & 255)), F32(I32(word >> 8 & 255))
        c, d = F32(I32(word >> 16 & 255)), F32(I32(word >> 24 & 255))
        top, bottom = a + xs[i] * (b - a), c + xs[i] * (d - c)
        ink = top + ys[i] * (bottom - top)
        extreme = max(max(a, b), max(c, d)) if dilation > 0 else min(min(a, b), min(c, d))
        ink += abs(dilation) * (extreme - ink)
        # Interpolation blurs. More contrast undoes that, and keeps the zeros that the engine skips.
        xs[i] = min(max((ink - F32(20)) * F32(1.15), F32(0)), F32(255))
