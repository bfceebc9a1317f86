"""Eight values as one, for the loops that LLVM does not vectorise well by itself.

Kernels `load` and `store` blocks, and add or multiply them, by each other or by a number. A *wide*
block is a whole vector of the CPU's, which with AVX-512 is sixteen float32 values.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from . import target
from .emit import I32, I64, Vectors, llvm_call, operation
from .target import BLOCK


class Block(types.Type):
    def __init__(self, dtype: Any, lanes: int = BLOCK) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Block({dtype}, {lanes})")


@register_model(Block)
class _BlockModel(models.PrimitiveModel):
    def __init__(self, manager: Any, block: Block) -> None:
        vector = ir.VectorType(manager[block.dtype].get_value_type(), block.lanes)
        super().__init__(manager, block, vector)


def _define(instruction: str, *operators: Any) -> None:
    def typer(x: Any, y: Any) -> Any:
        return x if isinstance(x, Block) and y in (x, x.dtype) else None

    def emit(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        x, y = values
        y = y if y.type == x.type else Vectors(builder, y.type, x.type.count).broadcast(y)
        return getattr(builder, instruction)(x, y, flags=["contract"])

    for function in operators:
        type_callable(function)(lambda _: typer)
        lower_builtin(function, Block, types.Any)(emit)


_define("fadd", operator.add, operator.iadd)
_define("fmul", operator.mul)


@intrinsic
def load(_: Any, pointer: Any) -> Any:
    typed = operation(Block(pointer.dtype), pointer)
    return typed(lambda builder, p: Vectors(builder, p.type.pointee, BLOCK).load(p))


@intrinsic
def load_wide(_: Any, pointer: Any) -> Any:
    typed = operation(Block(pointer.dtype, lanes := _lanes(pointer)), pointer)
    return typed(lambda builder, p: Vectors(builder, p.type.pointee, lanes).load(p))


def _lanes(pointer: Any) -> int:
    return target.geometry(pointer.dtype.bitwidth // 8).lanes


@intrinsic
def store(_: Any, pointer: Any, block: Any) -> Any:
    """Write a block of bytes or floats, as the type of float that `pointer` points to."""

    @operation(types.void, pointer, block)
    def emit(builder: Any, out: Any, values: Any) -> None:
        v = Vectors(builder, out.type.pointee, block.lanes)
        if block.dtype == types.uint8:
            values = builder.uitofp(values, v.type)
        elif block.dtype != pointer.dtype:
            convert = builder.fpext if block.dtype < pointer.dtype else builder.fptrunc
            values = convert(values, v.type)
        v.store(values, out)

    return emit


@intrinsic
def zeros(_: Any, like: Any) -> Any:
    """A block of the type that `like` points to."""
    typed = operation(Block(like.dtype), like)
    return typed(lambda builder, p: Vectors(builder, p.type.pointee, BLOCK).zero)


@intrinsic
def zeros_wide(_: Any, like: Any) -> Any:
    typed = operation(Block(like.dtype, lanes := _lanes(like)), like)
    return typed(lambda builder, p: Vectors(builder, p.type.pointee, lanes).zero)


@intrinsic
def add_up(_: Any, block: Any) -> Any:
    @operation(block.dtype, block)
    def emit(builder: Any, values: Any) -> Any:
        v = Vectors(builder, values.type.element, block.lanes)
        return builder.extract_element(v.add_lanes([values]), I32(0))

    return emit


@intrinsic
def first(_: Any, block: Any, count: Any) -> Any:
    """The first `count` values of a block, and then zeros. `count` is from -8 to 8."""

    @operation(block, block, types.int64)
    def emit(builder: Any, values: Any, count: Any) -> Any:
        # A mask is read from a table. LLVM would make a masked store of a select: slow on AMD.
        v = Vectors(builder, ir.IntType(block.dtype.bitwidth), BLOCK)
        masks = ir.ArrayType(v.type.element, 3 * BLOCK)([-1] * BLOCK + [0] * 2 * BLOCK)
        table = cgutils.global_constant(builder, builder.module.get_unique_name("masks"), masks)
        mask = v.load(builder.gep(table, [I64(0), builder.sub(I64(BLOCK), count)]))
        return builder.bitcast(builder.and_(builder.bitcast(values, v.type), mask), values.type)

    return emit


@intrinsic
def list_nonzero(_: Any, out: Any, values: Any, start: Any) -> Any:
    """List the places in a vector that are not zero, counted from `start`, and return how many.

    Writes a whole vector of indices, however many count.
    """
    lanes = _lanes(values)

    @operation(types.int64, out, values, types.int64)
    def emit(builder: Any, out: Any, values: Any, start: Any) -> Any:
        v, indices = Vectors(builder, values.type.pointee, lanes), Vectors(builder, I32, lanes)
        nonzero = builder.fcmp_unordered("!=", v.load(values), v.zero)
        mask = builder.zext(builder.bitcast(nonzero, ir.IntType(lanes)), I64)
        if lanes > BLOCK:  # AVX-512 has an instruction for it
            name, places = f"llvm.experimental.vector.compress.v{lanes}i32", list(range(lanes))
            found = llvm_call(
                builder, name, indices.type, indices.type(places), nonzero, indices.zero
            )
        else:
            found = builder.zext(_set_bits(builder, mask), indices.type)
        indices.store(builder.add(found, indices.broadcast(builder.trunc(start, I32))), out)
        return builder.ctpop(mask)

    return emit


def _set_bits(builder: Any, mask: Any) -> Any:
    """A block of bytes that starts with the places of a byte's set bits, from a table."""
    places = [sorted(range(BLOCK), key=lambda i: ~m >> i & 1) for m in range(2**BLOCK)]
    data = cgutils.make_bytearray(bytes(i for row in places for i in row))
    table = cgutils.global_constant(builder, builder.module.get_unique_name("places"), data)
    row = builder.gep(table, [I64(0), builder.mul(mask, I64(BLOCK))])
    return Vectors(builder, ir.IntType(8), BLOCK).load(row)


@intrinsic
def transpose_square(_: Any, out: Any, source: Any, rows: Any, columns: Any) -> Any:
    """Transpose 8 x 8 values. Rows past `rows` are zeros; columns past `columns` are dropped."""

    @operation(types.void, out, source, types.int64, types.int64)
    def emit(builder: Any, out: Any, source: Any, rows: Any, columns: Any) -> None:
        v = Vectors(builder, builder.extract_value(out, 0).type.pointee, BLOCK)
        spare = cgutils.alloca_once_value(builder, v.zero)

        def row(matrix: Any, i: int, count: Any) -> Any:
            data, step, _ = cgutils.unpack_tuple(builder, matrix)
            pointer = builder.gep(data, [builder.mul(I64(i), step)])
            inside = builder.icmp_signed("<", I64(i), count)
            return builder.select(inside, pointer, builder.bitcast(spare, pointer.type))

        block = [v.load(row(source, i, rows)) for i in range(BLOCK)]
        for run in (1, 2):
            for i in (i for i in range(BLOCK) if not i & run):
                pair = block[i], block[i + run]
                block[i], block[i + run] = (v.shuffle(*pair, order) for order in v.zip_order(run))
        for i, column in enumerate((0, 2, 1, 3)):
            for half in (0, 4):
                order = [lane + half for lane in (0, 1, 2, 3, 8, 9, 10, 11)]
                v.store(v.shuffle(block[i], block[i + 4], order), row(out, column + half, columns))

    return emit
