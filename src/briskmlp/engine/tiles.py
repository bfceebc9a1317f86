"""Vector code, written as LLVM instructions: register tiles, a transpose, a search for zeros.

Vectors here have the width that `target.py` chooses, and LLVM maps them to the CPU's registers.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import product
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from . import target
from .pointers import I32, I64, llvm_call, operation
from .target import BLOCK, TALLEST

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


class _Vectors:
    """Loads, stores and arithmetic for one vector type."""

    def __init__(self, builder: Any, scalar: Any, lanes: int) -> None:
        self.builder, self.type = builder, ir.VectorType(scalar, lanes)
        self.zero = ir.Constant(self.type, None)

    def load(self, pointer: Any) -> Any:
        return self.builder.load(self.builder.bitcast(pointer, self.type.as_pointer()), align=1)

    def store(self, vector: Any, pointer: Any) -> None:
        self.builder.store(vector, self.builder.bitcast(pointer, self.type.as_pointer()), align=1)

    def shuffle(self, x: Any, y: Any, order: list[int]) -> Any:
        return self.builder.shuffle_vector(x, y, ir.VectorType(I32, len(order))(order))

    def broadcast(self, scalar: Any) -> Any:
        first = self.builder.insert_element(self.zero, scalar, I32(0))
        return self.shuffle(first, first, [0] * self.type.count)

    def fma(self, x: Any, y: Any, z: Any) -> Any:
        name = f"llvm.fmuladd.v{self.type.count}{self.type.element.intrinsic_name}"
        return llvm_call(self.builder, name, self.type, x, y, z)


@contextmanager
def _loop(builder: Any, count: Any) -> Iterator[Any]:
    """A counted loop that LLVM leaves rolled: unrolling costs compile time and gains nothing."""
    with cgutils.for_range(builder, count) as loop:
        yield loop.index
        body = builder.block
    module = builder.module
    hint = ir.MDValue(module, [], name=str(len(module.metadata)))
    hint.operands = (hint, module.add_metadata(["llvm.loop.unroll.disable"]))
    body.terminator.set_metadata("llvm.loop", hint)


def _opaque(builder: Any, pointer: Any) -> Any:
    """Hide where a pointer came from, or LLVM derives each row's from the last: a slow chain."""
    signature = ir.FunctionType(pointer.type, [pointer.type])
    return builder.asm(signature, "", "=r,0", [pointer], side_effect=False)


def _switch(builder: Any, value: Any, most: int, emit: Callable[[int], None]) -> None:
    """Emit one version of some code for each value from 1 to `most`, and jump to the right one."""
    end = builder.append_basic_block()
    switch = builder.switch(value, end)
    for case in range(1, most + 1):
        switch.add_case(I64(case), block := builder.append_basic_block())
        builder.position_at_end(block)
        emit(case)
        builder.branch(end)
    builder.position_at_end(end)


def _tile(
    builder: Any,
    shape: target.Geometry,
    operands: Any,
    top: Any,
    rows: int,
    vectors: int,
    listed: Any = None,
) -> None:
    """Emit c = a @ b from row `top` on, for `rows` x `vectors` sums that stay in registers.

    Each step broadcasts a column of a and loads a row of b. With `listed`, the steps are those
    that it lists. Every sum adds its terms in the same order, whatever the tile's shape.
    """
    c, a, b, bias, depth, mode = cgutils.unpack_tuple(builder, operands)
    v = _Vectors(builder, bias.type.pointee, shape.lanes)

    def at(matrix: Any, row: Any, column: Any, offset: int = 0) -> Any:
        data, row_step, column_step = cgutils.unpack_tuple(builder, matrix)
        index = builder.add(builder.mul(row, row_step), builder.mul(column, column_step))
        return builder.gep(builder.gep(data, [index]), [I64(offset)])

    def vector_at(matrix: Any, row: Any, vector: int) -> Any:
        offset = vector * shape.lanes % shape.panel
        return at(matrix, row, I64(vector * shape.lanes - offset), offset)

    def mode_is(value: int) -> Any:
        return builder.if_then(builder.icmp_signed("==", mode, I64(value)))

    places = [builder.add(top, I64(i)) for i in range(rows)]
    cells = product(range(rows), range(vectors))
    sums = {cell: cgutils.alloca_once_value(builder, v.zero) for cell in cells}
    with mode_is(SET_WITH_BIAS):
        for (_, j), total in sums.items():
            builder.store(v.load(builder.gep(bias, [I64(j * shape.lanes)])), total)
    with mode_is(ADD):
        for (i, j), total in sums.items():
            builder.store(v.load(vector_at(c, places[i], j)), total)
    lefts = [_opaque(builder, at(a, place, I64(0))) for place in places]
    with _loop(builder, depth) as k:
        if listed is not None:
            k = builder.zext(builder.load(builder.gep(listed, [k])), I64)
        along = builder.mul(k, builder.extract_value(a, 2))
        right = [v.load(vector_at(b, k, j)) for j in range(vectors)]
        for i in range(rows):
            left = v.broadcast(builder.load(builder.gep(lefts[i], [along])))
            for j in range(vectors):
                builder.store(v.fma(left, right[j], builder.load(sums[i, j])), sums[i, j])
    with mode_is(MULTIPLY):
        for (i, j), total in sums.items():
            # Zero stays zero, so padding stays clean even where a slope at 0 is infinite.
            value = builder.load(total)
            scaled = builder.fmul(value, v.load(vector_at(c, places[i], j)))
            zero = builder.fcmp_ordered("==", value, v.zero)
            builder.store(builder.select(zero, v.zero, scaled), total)
    for (i, j), total in sums.items():
        v.store(builder.load(total), vector_at(c, places[i], j))


@intrinsic
def dense_tiles(_: Any, operands: Any, rows: Any, vectors: Any, count: Any) -> Any:
    """Compute `count` tiles, one below another, each at most a panel wide."""
    shape = _geometry(operands[0][0])

    @operation(types.void, operands, types.int64, types.int64, types.int64)
    def emit(builder: Any, operands: Any, rows: Any, vectors: Any, count: Any) -> None:
        def tiles(height: int, width: int) -> None:
            with _loop(builder, count) as index:
                _tile(builder, shape, operands, builder.mul(index, I64(height)), height, width)

        def of_width(width: int) -> None:
            tallest = shape.rows if width * shape.lanes == shape.panel else TALLEST
            _switch(builder, rows, tallest, lambda height: tiles(height, width))

        _switch(builder, vectors, shape.panel // shape.lanes, of_width)

    return emit


@intrinsic
def sparse_tile(_: Any, operands: Any, listed: Any, vectors: Any) -> Any:
    """Compute one row of up to a strip, from the `listed` columns of a alone."""
    shape = _geometry(operands[0][0])

    @operation(types.void, operands, listed, types.int64)
    def emit(builder: Any, operands: Any, listed: Any, vectors: Any) -> None:
        most = shape.strip // shape.lanes
        _switch(
            builder, vectors, most, lambda n: _tile(builder, shape, operands, I64(0), 1, n, listed)
        )

    return emit


@intrinsic
def transpose_block(_: Any, out: Any, source: Any, rows: Any, columns: Any) -> Any:
    """Transpose 8 x 8 values. Rows past `rows` are zeros; columns past `columns` are dropped."""

    @operation(types.void, out, source, types.int64, types.int64)
    def emit(builder: Any, out: Any, source: Any, rows: Any, columns: Any) -> None:
        v = _Vectors(builder, builder.extract_value(out, 0).type.pointee, BLOCK)
        spare = cgutils.alloca_once_value(builder, v.zero)

        def row(matrix: Any, i: int, count: Any) -> Any:
            data, step, _ = cgutils.unpack_tuple(builder, matrix)
            pointer = builder.gep(data, [builder.mul(I64(i), step)])
            inside = builder.icmp_signed("<", I64(i), count)
            return builder.select(inside, pointer, builder.bitcast(spare, pointer.type))

        lines = [v.load(row(source, i, rows)) for i in range(BLOCK)]
        # Interleave single values, then pairs, then halves: shuffles that every CPU does quickly.
        for apart, low in ((1, [0, 8, 1, 9, 4, 12, 5, 13]), (2, [0, 1, 8, 9, 4, 5, 12, 13])):
            for i in (i for i in range(BLOCK) if not i & apart):
                pair = lines[i], lines[i + apart]
                lines[i] = v.shuffle(*pair, low)
                lines[i + apart] = v.shuffle(*pair, [lane + 2 for lane in low])
        for i, column in enumerate((0, 2, 1, 3)):
            for half in (0, 4):
                order = [lane + half for lane in (0, 1, 2, 3, 8, 9, 10, 11)]
                v.store(v.shuffle(lines[i], lines[i + 4], order), row(out, column + half, columns))

    return emit


@intrinsic
def list_block(_: Any, out: Any, values: Any, first: Any, count: Any) -> Any:
    """List which of values[first:first + count] are not zero, and return how many they are.

    Reads 8 values and writes 8 indices, whatever `count` (at most 8) is.
    """

    @operation(types.int64, out, values, types.int64, types.int64)
    def emit(builder: Any, out: Any, values: Any, first: Any, count: Any) -> Any:
        v, indices = _Vectors(builder, values.type.pointee, BLOCK), _Vectors(builder, I32, BLOCK)
        table = _Vectors(builder, ir.IntType(8), BLOCK)
        nonzero = builder.fcmp_unordered("!=", v.load(builder.gep(values, [first])), v.zero)
        mask = builder.zext(builder.bitcast(nonzero, ir.IntType(BLOCK)), I64)
        mask = builder.and_(mask, builder.sub(builder.shl(I64(1), count), I64(1)))
        # For each mask, the places of its set bits come first.
        places = [sorted(range(BLOCK), key=lambda i: ~m >> i & 1) for m in range(2**BLOCK)]
        data = cgutils.make_bytearray(bytes(i for row in places for i in row))
        lookup = cgutils.global_constant(builder, builder.module.get_unique_name("places"), data)
        found = table.load(builder.gep(lookup, [I64(0), builder.mul(mask, I64(BLOCK))]))
        offset = indices.broadcast(builder.trunc(first, I32))
        indices.store(builder.add(builder.zext(found, indices.type), offset), out)
        return builder.ctpop(mask)

    return emit


@intrinsic
def copy_block(_: Any, out: Any, source: Any) -> Any:
    """Copy 8 values, converting bytes or floats to the type of `out`."""

    @operation(types.void, out, source)
    def emit(builder: Any, to: Any, start: Any) -> None:
        v = _Vectors(builder, to.type.pointee, BLOCK)
        values = _Vectors(builder, start.type.pointee, BLOCK).load(start)
        if source.dtype == types.uint8:
            values = builder.uitofp(values, v.type)
        elif source.dtype != out.dtype:
            values = (builder.fpext if source.dtype < out.dtype else builder.fptrunc)(
                values, v.type
            )
        v.store(values, to)

    return emit


@intrinsic
def dot(_: Any, x: Any, y: Any, length: Any) -> Any:
    """The dot product of the first rows of two matrices, whose padding is zero."""
    shape = _geometry(x[0])

    @operation(x[0].dtype, x, y, types.int64)
    def emit(builder: Any, x: Any, y: Any, length: Any) -> Any:
        v = _Vectors(builder, builder.extract_value(x, 0).type.pointee, shape.lanes)
        total = cgutils.alloca_once_value(builder, v.zero)

        def load(matrix: Any, column: Any) -> Any:
            data, _, step = cgutils.unpack_tuple(builder, matrix)
            within = builder.and_(column, I64(shape.panel - 1))
            offset = builder.add(builder.mul(builder.sub(column, within), step), within)
            return v.load(builder.gep(data, [offset]))

        vectors = builder.udiv(builder.add(length, I64(shape.lanes - 1)), I64(shape.lanes))
        with _loop(builder, vectors) as index:
            column = builder.mul(index, I64(shape.lanes))
            builder.store(v.fma(load(x, column), load(y, column), builder.load(total)), total)
        terms, apart = builder.load(total), shape.lanes
        while apart := apart // 2:
            order = [lane ^ apart for lane in range(shape.lanes)]
            terms = builder.fadd(terms, v.shuffle(terms, terms, order))
        return builder.extract_element(terms, I32(0))

    return emit


@intrinsic
def blend_block(_: Any, out: Any, weights: Any, lines: Any, step: Any, count: Any) -> Any:
    """8 values of the weighted sum of `count` lines, which lie `step` apart."""

    @operation(types.void, out, weights, lines, types.int64, types.int64)
    def emit(builder: Any, out: Any, weights: Any, lines: Any, step: Any, count: Any) -> None:
        v = _Vectors(builder, out.type.pointee, BLOCK)
        total = cgutils.alloca_once_value(builder, v.zero)
        with cgutils.for_range(builder, count) as loop:
            weight = v.broadcast(builder.load(builder.gep(weights, [loop.index])))
            line = v.load(builder.gep(lines, [builder.mul(loop.index, step)]))
            builder.store(v.fma(weight, line, builder.load(total)), total)
        v.store(builder.load(total), out)

    return emit
