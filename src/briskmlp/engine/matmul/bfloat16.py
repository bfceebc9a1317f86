"""A matrix product that rounds its operands to bfloat16, and sums in float32.

AVX512-BF16 multiplies a pair of such numbers in each lane, and so does twice the work. A pair takes
the room of one float32. Once the terms are paired, the product is one of half the depth, and the
usual tiles serve. Term k is paired with term k + 16, in blocks of 32.
"""

from typing import Any

from numba import types
from numba.extending import intrinsic

from briskmlp.engine.simd.emit import I32, I64, Vectors, operation
from briskmlp.engine.simd.jit import kernel
from briskmlp.engine.simd.pointers import Ints, Reals, as_floats

from . import products
from .products import Matrix, Product, corner, round_up, transposed
from .tiles import paired_tiles

LANES, PANEL, TILE_ROWS = 16, 32, 8  # the geometry of every CPU that has the instruction
LEAST = 48  # rows, depth and columns that repay the pairing


def room(rows: int, depth: int) -> int:
    """How much of `lists` a product needs."""
    return (rows + 2 * PANEL) * (depth // 2 + 3 * LANES)


def multiply(p: Product, spare: Reals, lists: Ints) -> None:
    """As `products.multiply`, which is left the products that are small or mostly zeros."""
    if min(p.rows, p.depth, p.columns) < LEAST or products.skipping_cost(p, lists) < 0.5:
        products.exactly(p, spare, lists)
        return
    depth = p.depth // PANEL * LANES + min(p.depth % PANEL, LANES)
    b = Matrix(as_floats(lists), PANEL, 1)
    if p.a.column_step == 1:
        a = Matrix(b.data + depth * PANEL, round_up(depth, LANES) | LANES, 1)  # no power of two
        _pair_columns(a, p.a, p.rows, p.depth)
    else:
        a = Matrix(b.data + depth * PANEL, 1, round_up(p.rows, LANES) | LANES)
        _pair_rows(transposed(a), transposed(p.a), p.depth, p.rows)
    tiles, height, count = products.stack(p.rows, TILE_ROWS)
    for j in range(0, p.columns, PANEL):
        width = round_up(min(PANEL, p.columns - j), LANES)
        _pair_rows(b, corner(p.b, 0, j), p.depth, width)
        for i, rows, many in ((0, height, count), (height * count, height - 1, tiles - count)):
            operands = corner(p.c, i, j), corner(a, i, 0), b, p.bias + j, depth, p.mode
            paired_tiles(operands, rows, width // LANES, many)


@kernel
def _pair_columns(out: Matrix, source: Matrix, rows: int, depth: int) -> None:
    for i in range(rows):
        row, pairs = corner(source, i, 0).data, corner(out, i, 0).data
        for k in range(0, depth, PANEL):
            _pair(pairs + k // 2, row + k, LANES if k + LANES < depth else 0)


@kernel
def _pair_rows(out: Matrix, source: Matrix, depth: int, columns: int) -> None:
    for first in range(0, depth, PANEL):
        for k in range(first, min(first + LANES, depth)):
            row, pairs = corner(source, k, 0).data, corner(out, k - first // 2, 0).data
            for j in range(0, columns, LANES):
                _pair(pairs + j, row + j, LANES * source.row_step if k + LANES < depth else 0)


@intrinsic
def _pair(_: Any, out: Any, source: Any, apart: Any) -> Any:
    """Pair a vector with the one `apart` values on, or with zeros if that is 0."""

    @operation(types.void, out, source, types.int64)
    def emit(builder: Any, out: Any, source: Any, apart: Any) -> None:
        v = Vectors(builder, I32, LANES)
        half = v.broadcast(I32(0x8000))  # bfloat16 is the upper half of a float32, rounded
        low, high = (builder.add(v.load(builder.gep(source, [i])), half) for i in (I64(0), apart))
        upper = builder.select(builder.icmp_signed("!=", apart, I64(0)), I32(-0x10000), I32(0))
        low, high = builder.lshr(low, v.broadcast(I32(16))), builder.and_(high, v.broadcast(upper))
        v.store(builder.or_(low, high), out)

    return emit
