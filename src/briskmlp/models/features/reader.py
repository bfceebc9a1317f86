"""The compiled reader that works features out, inside the engine's threads."""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np

from briskmlp.engine.layers.lookups import entries_after
from briskmlp.engine.matmul.products import Matrix, corner, round_up, transpose
from briskmlp.engine.matmul.tiles import geometry
from briskmlp.engine.simd.jit import inline
from briskmlp.engine.simd.loops import independent, rolled, widened
from briskmlp.engine.simd.pointers import (
    Doubles,
    Ints,
    Longs,
    Reals,
    Source,
    as_doubles,
    as_longs,
    prefetch,
    real,
)
from briskmlp.engine.step.structures import Request

from .shapes import LINEAR, MATCH, RAMP, SOFT, WAVE, shaped

SIDE_BY_SIDE, FEWEST_SIDE_BY_SIDE = 48, 5  # rows that are encoded together
BIN_ENTRIES = 3  # that stand for a column's bins
Entries = tuple[Reals, Ints]  # from `entries_after`


class Group(NamedTuple):
    """A column's levels or bins, in rising order, whose weights the first layer looks up."""

    first: int  # its features
    stop: int
    gap: int  # the one in which a missing value lies


class Plan(NamedTuple):
    width: int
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
    groups: Annotated[Any, Group]  # of levels, then of bins, as many as its `Lookups` say
    lower: Doubles  # for each feature of a group, the least value that lies in it


def encode_rows(request: Request, settings: Annotated[Any, Plan]) -> None:
    """A reader. It takes many rows side by side, and the last few one at a time."""
    s, first = settings[0], 0
    while first < request.count:
        rows = min(SIDE_BY_SIDE, request.count - first)
        rows = rows if rows >= FEWEST_SIDE_BY_SIDE else 1
        _write(request, s, first, rows)
        first += rows


@inline
def _start(request: Request, i: int) -> int:
    """Of the request's i-th row of data, or its last. A later one is asked for meanwhile."""
    data, columns = request.feed.data, request.feed.columns
    later = data + request.picks[min(i + 8, request.known - 1)] * columns
    for j in range(0, rolled(columns + 7), 8):
        prefetch(later + j)
    return request.picks[min(i, request.count - 1)] * columns


def scale_rows(request: Request, settings: Annotated[Any, Plan]) -> None:
    """A quicker reader, for features that are just the columns, scaled."""
    s = settings[0]
    for i in range(request.count):
        row, out = request.feed.data + _start(request, i), request.out + i * request.stride
        infinities = 0
        for f in range(independent(s.width)):
            x = row[f]
            out[f] = request.scales[f] * shaped(LINEAR, x, s.offset[f], s.scale[f], s.fill[f], out)
            infinities += math.isinf(x)
        request.infinities[0] |= infinities > 0


@inline
def _write(request: Request, s: Plan, first: int, rows: int) -> None:
    """Fill in so many `rows` from `first` on. Their columns and features are first held as vectors
    of some `length`, along the rows, so that nothing need be gathered for each feature."""
    length = 1 if rows == 1 else round_up(rows, geometry(request.out).lanes)
    columns, values = as_doubles(request.spare), request.spare + 2 * length * (s.source_count + 1)
    _gather(request, s, first, length, columns)
    lookups, looks_up = request.feed.lookups, request.feed.lookup_linear != 0
    levels = lookups[0].level_entries if looks_up else 0
    bins = lookups[0].bin_entries // BIN_ENTRIES if looks_up else 0
    match_stop, ramp_stop = s.match if levels else s.wave, s.ramp if bins else s.width
    for f in range(rolled(s.soft)):
        _feature(request, s, LINEAR, f, columns, values, length)
    for f in range(s.soft, rolled(s.match)):
        _feature(request, s, SOFT, f, columns, values, length)
    for f in range(s.match, rolled(match_stop)):
        _feature(request, s, MATCH, f, columns, values, length)
    for f in range(s.wave, rolled(s.ramp)):
        _feature(request, s, WAVE, f, columns, values, length)
    for f in range(s.ramp, rolled(ramp_stop)):
        _feature(request, s, RAMP, f, columns, values, length)

    out = Matrix(request.out + first * request.stride, request.stride, 1)
    if match_stop == s.wave:
        _turn(out, values, 0, ramp_stop, rows, length)
    else:
        _turn(out, values, 0, match_stop, rows, length)
        _turn(out, values, s.wave, ramp_stop, rows, length)
    places = as_longs(columns + s.source_count * length)
    for g in range(levels + bins):
        group = s.groups[g]
        column = columns + s.places[group.first] * length
        _locate(s, group, column, length, places)
        for i in range(rolled(rows)):
            x, entries = column[i], entries_after(corner(out, i, 0).data, lookups[0])
            f = group.gap if math.isnan(x) else places[i]
            if g < levels:
                _list_level(request, s, x, f, entries, g)
            else:
                _list_bins(s, group, x, f, entries, levels + BIN_ENTRIES * (g - levels))


@inline
def _gather(request: Request, s: Plan, first: int, length: int, columns: Doubles) -> None:
    """Copy the columns that the features read."""
    starts = as_longs(columns + s.source_count * length)
    for i in range(length):
        starts[i] = _start(request, first + i)
    for j in range(rolled(s.source_count)):
        column, data = columns + j * length, request.feed.data + s.sources[j]
        request.infinities[0] |= _gather_column(column, data, starts, length) > 0


@inline
def _gather_column(column: Doubles, data: Source, starts: Longs, length: int) -> int:
    """Return how many values are infinite."""
    infinities = 0
    for i in range(independent(length)):
        column[i] = x = data[starts[i]]
        infinities += math.isinf(x)
    return infinities


@inline
def _turn(out: Matrix, values: Reals, first: int, stop: int, rows: int, length: int) -> None:
    """Copy some features into the rows."""
    if length == 1:
        for f in range(first, independent(stop)):
            out.data[f] = values[f]
    else:
        source = Matrix(values + first * length, length, 1)
        transpose(corner(out, 0, first), source, stop - first, rows)


@inline
def _locate(s: Plan, group: Group, column: Doubles, length: int, places: Longs) -> None:
    """Find the feature of a group in which each value lies, or else the nearest."""
    for i in range(independent(length)):
        places[i] = group.first
    for f in range(group.first + 1, rolled(group.stop), 4):
        _count_above(places, column, length, s.lower + f, group.stop - f)


@inline
def _list_level(request: Request, s: Plan, x: float, f: int, entries: Entries, k: int) -> None:
    values, inputs = entries
    matches = shaped(MATCH, x, s.offset[f], s.scale[f], s.fill[f], values)
    values[k], inputs[k] = matches * _height(request, s, f), f


@inline
def _list_bins(s: Plan, group: Group, x: float, f: int, entries: Entries, k: int) -> None:
    """Between two running sums, less half of the last one: a bin goes from -0.5 to 0.5."""
    values, inputs = entries
    one, half = real(values, 1), real(values, 0.5)
    part = shaped(RAMP, x, s.offset[f], s.scale[f], s.fill[f], values) + half
    values[k], inputs[k] = part, f
    values[k + 1] = one - part if f > group.first else real(values, 0)
    inputs[k + 1] = max(f - 1, group.first)
    values[k + 2], inputs[k + 2] = -half, group.stop - 1


@inline
def _height(request: Request, s: Plan, f: int) -> float:
    """With the network's multiplier for that input."""
    return real(request.out, s.height[f]) * request.scales[f]


@inline
def _count_above(counts: Longs, column: Doubles, length: int, edges: Doubles, most: int) -> None:
    """Add how many of the next four edges, or of `most`, each value has reached."""
    a, b = edges[0], edges[1] if most > 1 else math.nan
    c, d = edges[2] if most > 2 else math.nan, edges[3] if most > 3 else math.nan
    for i in range(independent(length)):
        x = column[i]
        counts[i] += np.int64(x >= a) + np.int64(x >= b) + np.int64(x >= c) + np.int64(x >= d)


@inline
def _feature(
    request: Request, s: Plan, shape: int, f: int, columns: Doubles, values: Reals, rows: int
) -> None:
    """Work out feature `f` for each row. `shape` is a constant, so the loop has no branch."""
    column, out = columns + s.places[f] * rows, values + f * rows
    offset, scale, fill, height = s.offset[f], s.scale[f], s.fill[f], _height(request, s, f)
    for i in range(widened(rows)):
        out[i] = height * shaped(shape, column[i], offset, scale, fill, values)
