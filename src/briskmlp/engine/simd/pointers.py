"""Raw pointers for kernels, and the few machine operations that Numba has no word for.

Kernels take pointers and not arrays: they compile in half the time and cost nothing to pass.
Python hands a kernel contiguous NumPy arrays, and `step/memory.py` answers for their sizes.
"""

import operator
import platform
import struct
from typing import Annotated, Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import (
    NativeValue,
    intrinsic,
    lower_builtin,
    models,
    register_model,
    type_callable,
    unbox,
)

from .emit import BYTES, I32, I64, ask_for, llvm_call, operation

# Annotations of kernels, from which `jit.py` derives their signatures.
Reals: TypeAlias = Annotated[Any, "real"]  # to the network's own float type
Source: TypeAlias = Annotated[Any, "source"]  # to the type that the user's rows have
Doubles: TypeAlias = Annotated[Any, types.float64]
Floats: TypeAlias = Annotated[Any, types.float32]
Bytes: TypeAlias = Annotated[Any, types.uint8]
Ints: TypeAlias = Annotated[Any, types.int32]
Longs: TypeAlias = Annotated[Any, types.int64]

ON_X86 = platform.machine().lower() in ("x86_64", "amd64")


def pack(*tuples: tuple[Any, ...]) -> np.ndarray:
    """NamedTuples of ints, floats and contiguous arrays, as the structs that a kernel reads.

    The kernel annotates its argument `Annotated[Any, TheTuple]`, and finds the i-th at index i.
    Arrays are stored by address, so the caller must keep the tuples alive.
    """
    layout = "".join("d" if x is float else "q" for x in type(tuples[0]).__annotations__.values())
    values = (x.ctypes.data if isinstance(x, np.ndarray) else x for each in tuples for x in each)
    return np.frombuffer(struct.pack(layout * len(tuples), *values), np.int64)


class Pointer(types.CPointer):
    """`p[i]` reads or writes a value, and `p + i` points i values further on."""

    def __init__(self, dtype: Any) -> None:
        super().__init__(dtype)
        self.name = f"Pointer({dtype})"


@register_model(Pointer)
class _PointerModel(models.PrimitiveModel):
    def __init__(self, manager: Any, pointer: Pointer) -> None:
        super().__init__(manager, pointer, manager[pointer.dtype].get_data_type().as_pointer())


@unbox(Pointer)
def _array_data(pointer: Pointer, array: Any, c: Any) -> NativeValue:
    """As NumPy's inline PyArray_DATA: the address is the first field after the object's head."""
    field = c.builder.gep(c.builder.bitcast(array, BYTES), [I64(object.__basicsize__)])
    field = c.builder.bitcast(field, c.context.get_value_type(pointer).as_pointer())
    return NativeValue(c.builder.load(field))


@type_callable(operator.add)
def _type_add(_: Any) -> Any:
    return lambda p, count: (
        p if isinstance(p, Pointer) and isinstance(count, types.Integer) else None
    )


@lower_builtin(operator.add, Pointer, types.Integer)
def _add(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.gep(
        values[0], [context.cast(builder, values[1], signature.args[1], types.int64)]
    )


@intrinsic
def real(_: Any, like: Any, number: Any) -> Any:
    """`number` in the type that `like` points to: a bare 0.5 would widen float32 sums."""
    return operation(like.dtype, like, like.dtype)(lambda _b, _like, number: number)


@intrinsic
def fma(_: Any, x: Any, y: Any, z: Any) -> Any:
    """x * y + z. Given two products and a sum, LLVM would fuse now one and now the other."""
    typed = operation(z, z, z, z)
    name = f"llvm.fmuladd.f{z.bitwidth}"
    return typed(lambda builder, *values: llvm_call(builder, name, values[0].type, *values))


def _caster(dtype: Any) -> Any:
    """Takes the same memory to hold another type."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(values[0], context.get_value_type(signature.return_type))

    return intrinsic(lambda _, pointer: (Pointer(dtype)(pointer), emit))


as_doubles, as_floats = _caster(types.float64), _caster(types.float32)
as_ints, as_longs = _caster(types.int32), _caster(types.int64)


@intrinsic
def call(_: Any, address: Any, arguments: Any) -> Any:
    """Call the kernel at `address` with a tuple of arguments.

    This is Numba's own calling convention: a wrapper with C's would copy every argument again.
    A C function with no arguments will do too. Kernels never raise, so no status is read.
    """

    def emit(context: Any, builder: Any, _signature: Any, values: Any) -> None:
        kind = context.call_conv.get_function_type(types.void, arguments.types)
        function = builder.inttoptr(values[0], kind.as_pointer())
        given = cgutils.unpack_tuple(builder, values[1])
        context.call_conv.call_function(builder, function, types.void, arguments.types, given)

    return types.void(address, arguments), emit


@intrinsic
def prefetch(_: Any, pointer: Any) -> Any:
    """Start to bring a cache line in. Any address will do: a prefetch never faults."""
    return operation(types.void, pointer)(ask_for)


@intrinsic
def prefetch_to_write(_: Any, pointer: Any) -> Any:
    """As `prefetch`, and have other cores give their copies up."""
    return operation(types.void, pointer)(lambda builder, p: ask_for(builder, p, to_write=True))


@intrinsic
def prefetch_far(_: Any, pointer: Any) -> Any:
    """As `prefetch`, to the second-level cache, which can wait for more lines at a time."""
    return operation(types.void, pointer)(lambda builder, p: ask_for(builder, p, level=2))


@intrinsic
def lowest_bit(_: Any, word: Any) -> Any:
    """The place of the lowest bit that is set."""
    return operation(types.int64, types.int64)(lambda b, x: b.cttz(x, ir.IntType(1)(0)))


@intrinsic
def atomic_load(_: Any, pointer: Any) -> Any:
    return operation(types.int64, pointer)(lambda b, p: b.load_atomic(p, "acquire", 8))


@intrinsic
def atomic_add(_: Any, pointer: Any, amount: Any) -> Any:
    """Add, and return the value from before."""
    typed = operation(types.int64, pointer, types.int64)
    return typed(lambda b, p, amount: b.atomic_rmw("add", p, amount, "acq_rel"))


@intrinsic
def atomic_replace(_: Any, pointer: Any, old: Any, new: Any) -> Any:
    """Write `new` if the value is `old`, and say whether it was."""
    typed = operation(types.boolean, pointer, types.int64, types.int64)
    return typed(lambda b, p, x, y: b.extract_value(b.cmpxchg(p, x, y, "acq_rel", "acquire"), 1))


@intrinsic
def pause(_: Any) -> Any:
    """Tell the core that this is a waiting loop."""

    @operation(types.void)
    def emit(builder: Any) -> None:
        if ON_X86:
            llvm_call(builder, "llvm.x86.sse2.pause", ir.VoidType())

    return emit


# Adam's moments decay into denormal numbers, on which x86 is up to a hundred times slower.
FLUSH_DENORMALS = 0x9FC0  # x86's default mode, plus flush-to-zero and denormals-are-zero


@intrinsic
def swap_float_mode(_: Any, mode: Any) -> Any:
    """Set this thread's floating-point mode, and return the one from before."""

    @operation(types.int32, types.int32)
    def emit(builder: Any, mode: Any) -> Any:
        if not ON_X86:
            return mode
        old, new = cgutils.alloca_once(builder, I32), cgutils.alloca_once_value(builder, mode)
        llvm_call(builder, "llvm.x86.sse.stmxcsr", ir.VoidType(), builder.bitcast(old, BYTES))
        llvm_call(builder, "llvm.x86.sse.ldmxcsr", ir.VoidType(), builder.bitcast(new, BYTES))
        return builder.load(old)

    return emit
