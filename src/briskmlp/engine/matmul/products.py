"""Matrix products and transposes, assembled from tiles."""

from typing import Any, NamedTuple

import numpy as np

from briskmlp.engine.layers import layout
from briskmlp.engine.simd import blocks
from briskmlp.engine.simd.blocks import list_nonzero, load_wide, store, transpose_square, zeros_wide
from briskmlp.engine.simd.jit import inline, kernel
from briskmlp.engine.simd.pointers import Ints, Reals
from briskmlp.engine.simd.target import BLOCK, SHORT, TALLEST

from .tiles import ADD, MULTIPLY, SET, dense_tiles, geometry, skipping_tile

SLAB = 96  # rows of b whose strip stays in the nearest cache
SAMPLES = 16  # blocks of a that are read to guess how sparse it is


class Matrix(NamedTuple):
    """Element (i, j) lies at data + i * row_step + j * column_step.

    For the result and the right side of a product, that need hold only at the first column of each
    panel: a panel's columns are always adjacent. So one type describes plain rows, their
    transpose, and weights stored panel by panel.
    """

    data: Reals
    row_step: int
    column_step: int


class Product(NamedTuple):
    """c = a @ b, where a is `rows` x `depth`.

    Whole vectors of b are read, and of c written. If a is plain rows, its padding must be zero.
    """

    c: Matrix
    a: Matrix
    b: Matrix
    rows: int
    depth: int
    columns: int
    mode: int  # SET, SET_WITH_BIAS, ADD or MULTIPLY
    bias: Reals  # read only by SET_WITH_BIAS


round_up = inline(layout.round_up)


@inline
def corner(matrix: Matrix, row: int, column: int) -> Matrix:
    """The part of `matrix` from (row, column) on."""
    offset = row * matrix.row_step + column * matrix.column_step
    return Matrix(matrix.data + offset, matrix.row_step, matrix.column_step)


@kernel
def transpose(out: Matrix, source: Matrix, rows: int, columns: int) -> None:
    """out[j, i] = source[i, j], with each row of `out` filled up to a whole vector by zeros.

    `source` may be in panels. `out` is plain rows, or a single panel.
    """
    shape = geometry(out.data)
    for j in range(0, columns, BLOCK):
        within = j % shape.panel
        data = source.data + ((j - within) * source.column_step + within)
        for i in range(0, round_up(rows, shape.lanes), BLOCK):
            block = Matrix(data + i * source.row_step, source.row_step, 1)
            place = Matrix(out.data + (j * out.row_step + i), out.row_step, 1)
            if i + BLOCK <= rows and j + BLOCK <= columns:  # the same, without the edge's tests
                transpose_square(place, block, BLOCK, BLOCK)
            else:
                transpose_square(place, block, rows - i, columns - j)


@kernel
def clear_padding(matrix: Matrix, rows: int, columns: int) -> None:
    for j in range(columns // BLOCK * BLOCK, round_up(columns, geometry(matrix.data).lanes), BLOCK):
        for i in range(rows):
            place = matrix.data + (i * matrix.row_step + j)
            store(place, blocks.first(blocks.load(place), columns - j))


@inline
def clear(values: Reals, count: int) -> None:
    for i in range(count):
        values[i] = 0


@inline
def add_to(total: Reals, more: Reals, count: int) -> None:
    for i in range(0, count, geometry(total).lanes):
        store(total + i, load_wide(total + i) + load_wide(more + i))


@kernel
def add_rows(out: Reals, matrix: Matrix, rows: int, columns: int, mode: int) -> None:
    """SET `out` to the sum of the rows, or ADD that to it."""
    step = matrix.row_step
    for j in range(0, columns, geometry(out).lanes):
        top = matrix.data + j
        total = load_wide(out + j) if mode == ADD else zeros_wide(out)
        for i in range(0, rows - 7, 8):  # eight rows at a time, so that the additions overlap
            total += _add_four(top + i * step, step) + _add_four(top + (i + 4) * step, step)
        for i in range(rows // 8 * 8, rows):
            total += load_wide(top + i * step)
        store(out + j, total)


@inline
def _add_four(top: Reals, step: int) -> Any:
    return (load_wide(top) + load_wide(top + step)) + (
        load_wide(top + 2 * step) + load_wide(top + 3 * step)
    )


def multiply(p: Product, spare: Reals, lists: Ints) -> None:
    """Compute a product. All routes give the same bits, so a row's batch never matters.

    `spare` has room for a's transpose if a's rows are not contiguous, and `lists` for a's indices.
    """
    lanes, by_rows = geometry(spare).lanes, p.a.column_step == 1
    if p.depth == 1 and (p.mode == SET or p.mode == ADD):  # a tile would be all start and finish
        _outer(p)
    elif by_rows and p.rows <= 2:  # too few sums in a dense tile to keep the CPU busy
        _skipping_zeros(p, p.a, lists)
    elif skipping_cost(p, lists) >= 1:
        _dense(p)
    elif by_rows:
        _skipping_zeros(p, p.a, lists)
    else:
        a = Matrix(spare, round_up(p.depth, lanes), 1)
        transpose(a, transposed(p.a), p.depth, p.rows)
        _skipping_zeros(p, a, lists)


exactly = kernel(multiply)  # for other kernels to call


@inline
def transposed(matrix: Matrix) -> Matrix:
    return Matrix(matrix.data, matrix.column_step, matrix.row_step)


@inline
def skipping_cost(p: Product, lists: Ints) -> float:
    """A guess at the time that skipping a's zeros takes, where the dense product takes 1."""
    if p.columns < 48 or p.depth < 24 or p.rows * p.depth * p.columns < 100_000:
        return 1.0
    by_rows = p.a.column_step == 1
    a, rows, length = (p.a, p.rows, p.depth) if by_rows else (transposed(p.a), p.depth, p.rows)
    found, lanes = 0, geometry(p.bias).lanes
    for k in range(SAMPLES):  # spread evenly over the rows, and by the golden ratio along them
        block = (k * 40503 & 0xFFFF) * (length // lanes) >> 16
        found += list_nonzero(lists, corner(a, k * rows // SAMPLES, block * lanes).data, 0)
    density = found / (SAMPLES * min(lanes, length))
    # Measured costs: the terms, listing them, starting each tile.
    # A term loads a vector for each multiply-add, and caches keep up less well with wide vectors.
    near, far = (1.4, 2.0) if lanes == BLOCK else (1.9, 3.2)
    term = near if _slab(p) <= SLAB * 3 // 2 else far
    return term * density + 12 / p.columns + 12 / p.depth


@inline
def _slab(p: Product) -> int:
    """How many rows of b a sparse product takes at a time."""
    return SLAB if p.rows > 16 and p.depth > SLAB * 3 // 2 and p.mode != MULTIPLY else p.depth


@kernel
def _outer(p: Product) -> None:
    lanes, _, panel, _ = geometry(p.bias)
    if p.b.column_step == p.c.column_step == 1 and p.columns > panel:  # plain rows
        _outer_columns(p, 0, round_up(p.columns, lanes))
        return
    for j in range(0, p.columns, panel):
        if p.columns - j > panel - lanes:  # each width is a constant, so its loop is unrolled
            _outer_columns(p, j, panel)
        else:
            _outer_columns(p, j, lanes)


@inline
def _outer_columns(p: Product, j: int, width: int) -> None:
    right = corner(p.b, 0, j).data
    for i in range(p.rows - 1, -1, -1):  # the forward pass left the last rows in the cache
        out, left = corner(p.c, i, j).data, corner(p.a, i, 0).data[0]
        for k in range(0, width, geometry(out).lanes):
            before = load_wide(out + k) if p.mode == ADD else zeros_wide(out)
            store(out + k, before + load_wide(right + k) * left)


@inline
def stack(rows: int, tallest: int) -> tuple[int, int, int]:
    """How many tiles cover some rows, their height, and how many have it; the rest have one less.

    A last sliver would have too few sums to keep the CPU busy.
    """
    tiles = (rows - 1) // tallest + 1
    height = rows if tiles == 1 else (rows - 1) // tiles + 1
    return tiles, height, rows - tiles * (height - 1)


@kernel
def _dense(p: Product) -> None:
    shape = geometry(p.bias)
    full, partial = stack(p.rows, shape.rows), stack(p.rows, TALLEST)
    width = 2 * shape.panel if p.rows <= SHORT else shape.panel
    for j in range(0, p.columns, width):
        vectors = round_up(min(width, p.columns - j), shape.lanes) // shape.lanes
        b = corner(p.b, 0, j)
        tiles, height, count = partial if vectors * shape.lanes < shape.panel else full
        i = 0
        while i < p.rows:
            operands = corner(p.c, i, j), corner(p.a, i, 0), b, p.bias + j, p.depth, p.mode
            dense_tiles(operands, height, vectors, count)
            i, height, count = i + height * count, height - 1, tiles - count


@kernel
def _skipping_zeros(p: Product, a: Matrix, lists: Ints) -> None:
    shape = geometry(p.bias)
    slab = _slab(p)
    room = slab + shape.lanes + 1  # for each row: a count, then the indices
    for top in range(0, p.depth, slab):
        stop, mode = min(top + slab, p.depth), ADD if top else p.mode
        for i in range(p.rows):
            values, found = a.data + i * a.row_step, lists + i * room
            count = 0
            for k in range(top, stop, shape.lanes):
                count += list_nonzero(found + (1 + count), values + k, k)
            found[0] = count
        for j in range(0, p.columns, shape.strip):
            vectors = round_up(min(shape.strip, p.columns - j), shape.lanes) // shape.lanes
            b = corner(p.b, 0, j)
            for i in range(p.rows):
                found, row = lists + i * room, Matrix(a.data + i * a.row_step, 0, 1)
                operands = corner(p.c, i, j), row, b, p.bias + j, np.int64(found[0]), mode
                skipping_tile(operands, found + 1, vectors)
