"""The compiled reader that works features out, inside the engine's threads."""

from typing import Annotated, Any, NamedTuple

from briskmlp.engine.matmul.products import Matrix, round_up, transpose
from briskmlp.engine.simd.jit import inline
from briskmlp.engine.simd.loops import independent, rolled
from briskmlp.engine.simd.pointers import Doubles, Longs, Reals, as_doubles, prefetch, real
from briskmlp.engine.simd.target import BLOCK
from briskmlp.engine.step.structures import Request

from .shapes import LINEAR, MATCH, RAMP, SOFT, WAVE, scaled, shaped

SIDE_BY_SIDE, FEWEST_SIDE_BY_SIDE = 48, 5  # rows that are encoded together


class Plan(NamedTuple):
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


def encode_rows(request: Request, settings: Annotated[Any, Plan]) -> None:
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
def _scale_rows(request: Request, s: Plan) -> None:
    for i in range(request.count):
        row, out = _row(request, i), request.out + i * request.stride
        for f in range(independent(s.width)):
            out[f] = scaled(row[f], s.offset[f], s.scale[f], s.fill[f])


@inline
def _encode(request: Request, s: Plan, first: int, rows: int) -> Reals:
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
def _feature(s: Plan, shape: int, f: int, columns: Doubles, values: Reals, rows: int) -> None:
    """Work out feature `f` for each row. `shape` is a constant, so the loop has no branch."""
    column, out = columns + s.places[f] * rows, values + f * rows
    offset, scale, fill, height = s.offset[f], s.scale[f], s.fill[f], real(values, s.height[f])
    for i in range(independent(rows)):
        out[i] = height * shaped(shape, scaled(column[i], offset, scale, fill), values)
