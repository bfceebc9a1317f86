"""Register tiles: small parts of a matrix product, whose sums stay in registers."""

from itertools import product
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from briskmlp.engine.simd import target
from briskmlp.engine.simd.blocks import Block
from briskmlp.engine.simd.emit import I64, Vectors, loop, opaque, operation, switch
from briskmlp.engine.simd.target import BLOCK, SHORT, TALLEST

# What a product does with the matrix that it writes to.
SET, SET_WITH_BIAS, ADD, MULTIPLY = range(4)


def _geometry(pointer: Any) -> target.Geometry:
    return target.geometry(pointer.dtype.bitwidth // 8)


@intrinsic
def geometry(_: Any, like: Any) -> Any:
    """The tile geometry for the type that `like` points to, as constants."""
    constants = ir.Constant.literal_array([I64(size) for size in _geometry(like)])
    returns = types.NamedUniTuple(types.int64, len(target.Geometry._fields), target.Geometry)
    return operation(returns, like)(lambda _builder, _like: constants)


class _Matrix:
    """Addresses within a `products.Matrix`."""

    def __init__(self, builder: Any, shape: target.Geometry, matrix: Any) -> None:
        self.builder, self.shape = builder, shape
        self.data, self.row_step, self.column_step = cgutils.unpack_tuple(builder, matrix)

    def row(self, index: Any) -> Any:
        return self.builder.gep(self.data, [self.builder.mul(index, self.row_step)])

    def rows(self, top: Any, count: int) -> list[Any]:
        builder, first = self.builder, opaque(self.builder, self.row(top))
        offsets = (builder.mul(I64(i), self.row_step) for i in range(count))
        return [opaque(builder, builder.gep(first, [offset])) for offset in offsets]

    def offset(self, index: Any) -> Any:
        """Of a row's `index`-th vector, in whichever panel."""
        builder = self.builder
        column = builder.mul(index, I64(self.shape.lanes))
        within = builder.urem(column, I64(self.shape.panel))
        return builder.add(builder.mul(builder.sub(column, within), self.column_step), within)


def _tile(
    builder: Any,
    shape: target.Geometry,
    operands: Any,
    top: Any,
    rows: int,
    vectors: int,
    listed: Any = None,
    packed: bool = False,
    accumulate: Any = Vectors.accumulate,
) -> None:
    """Emit c = a @ b from row `top` on, for `rows` x `vectors` sums.

    Each step broadcasts a column of a and loads a row of b. With `listed`, the steps are those
    that it lists, and if a is `packed` it holds only their values. Every sum adds
    its terms in the same order, whatever the tile's shape.
    """
    *matrices, bias, depth, mode = cgutils.unpack_tuple(builder, operands)
    c, a, b = (_Matrix(builder, shape, matrix) for matrix in matrices)
    v = Vectors(builder, bias.type.pointee, shape.lanes)
    # In this order, the operands of the shorter side stay in the few registers that are left.
    cells = sorted(product(range(rows), range(vectors)), key=lambda cell: cell[vectors > rows])
    sums = {cell: cgutils.alloca_once_value(builder, v.zero) for cell in cells}

    def places() -> list[tuple[Any, Any]]:
        outs = c.rows(top, rows)
        return [(sums[i, j], builder.gep(outs[i], [c.offset(I64(j))])) for i, j in sorted(cells)]

    def mode_is(value: int) -> Any:
        return builder.if_then(builder.icmp_signed("==", mode, I64(value)))

    with mode_is(SET_WITH_BIAS):
        for (_, j), total in sums.items():
            builder.store(v.load(builder.gep(bias, [I64(j * shape.lanes)])), total)
    with mode_is(ADD):
        for total, place in places():
            builder.store(v.load(place), total)
    lefts = a.rows(top, rows)
    with loop(builder, depth) as step:
        k = step if listed is None else builder.zext(builder.load(builder.gep(listed, [step])), I64)
        along, right = builder.mul(step if packed else k, a.column_step), b.row(k)
        for (i, j), total in sums.items():  # LLVM merges the repeated loads
            left = v.broadcast(builder.load(builder.gep(lefts[i], [along])))
            accumulate(v, total, left, v.load(builder.gep(right, [b.offset(I64(j))])))
    results = places()
    with mode_is(MULTIPLY):
        for total, place in results:
            builder.store(builder.fmul(builder.load(total), v.load(place)), total)
    for total, place in results:
        v.store(builder.load(total), place)


@intrinsic
def dense_tiles(_: Any, operands: Any, rows: Any, vectors: Any, count: Any) -> Any:
    """Compute `count` tiles, one below another. SHORT ones may be two panels wide, others one."""
    shape = _geometry(operands[0][0])
    panel = shape.panel // shape.lanes

    @operation(types.void, operands, types.int64, types.int64, types.int64)
    def emit(builder: Any, operands: Any, rows: Any, vectors: Any, count: Any) -> None:
        def tiles(height: int, width: int) -> None:
            with loop(builder, count) as index:
                _tile(builder, shape, operands, builder.mul(index, I64(height)), height, width)

        def of_width(width: int) -> None:
            tallest = SHORT if width > panel else shape.rows if width == panel else TALLEST
            switch(builder, rows, tallest, lambda height: tiles(height, width))

        switch(builder, vectors, 2 * panel, of_width)

    return emit


@intrinsic
def paired_tiles(_: Any, operands: Any, rows: Any, vectors: Any, count: Any) -> Any:
    """As `dense_tiles`, one panel wide at most, for operands that `bfloat16.py` has paired."""
    shape = _geometry(operands[0][0])

    @operation(types.void, operands, types.int64, types.int64, types.int64)
    def emit(builder: Any, operands: Any, rows: Any, vectors: Any, count: Any) -> None:
        def tiles(height: int, width: int) -> None:
            with loop(builder, count) as index:
                top, add = builder.mul(index, I64(height)), Vectors.accumulate_pairs
                _tile(builder, shape, operands, top, height, width, accumulate=add)

        def of_width(width: int) -> None:
            switch(builder, rows, shape.rows, lambda height: tiles(height, width))

        switch(builder, vectors, shape.panel // shape.lanes, of_width)

    return emit


def _one_row_tile(packed: bool) -> Any:
    """Computes one row of up to a strip, from the `listed` columns of a alone."""

    def typing(_: Any, operands: Any, listed: Any, vectors: Any) -> Any:
        shape = _geometry(operands[0][0])

        @operation(types.void, operands, listed, types.int64)
        def emit(builder: Any, operands: Any, listed: Any, vectors: Any) -> None:
            def of_width(width: int) -> None:
                _tile(builder, shape, operands, I64(0), 1, width, listed, packed)

            switch(builder, vectors, shape.strip // shape.lanes, of_width)

        return emit

    return intrinsic(typing)


skipping_tile, entries_tile = _one_row_tile(False), _one_row_tile(True)


@intrinsic
def dots(_: Any, matrix: Any, rows: Any, vector: Any, length: Any) -> Any:
    """A block of the dot products of a matrix's first rows with a vector. Padding must be zero.

    If there are fewer than 8 `rows`, the last is repeated.
    """
    shape = _geometry(vector)

    @operation(Block(vector.dtype), matrix, types.int64, vector, types.int64)
    def emit(builder: Any, matrix: Any, rows: Any, vector: Any, length: Any) -> Any:
        m, v = _Matrix(builder, shape, matrix), Vectors(builder, vector.type.pointee, shape.lanes)
        starts = [m.data]
        for i in range(1, BLOCK):
            inside = builder.icmp_signed("<", I64(i), rows)
            starts.append(opaque(builder, builder.select(inside, m.row(I64(i)), starts[-1])))
        sums = [cgutils.alloca_once_value(builder, v.zero) for _ in starts]
        vectors = builder.udiv(builder.add(length, I64(shape.lanes - 1)), I64(shape.lanes))
        with loop(builder, vectors) as j:
            right = v.load(builder.gep(vector, [builder.mul(j, I64(shape.lanes))]))
            along = opaque(builder, m.offset(j))
            for total, start in zip(sums, starts, strict=True):
                v.accumulate(total, v.load(builder.gep(start, [along])), right)
        totals = v.add_lanes([builder.load(total) for total in sums])
        return v.shuffle(totals, totals, list(range(BLOCK)))

    return emit
