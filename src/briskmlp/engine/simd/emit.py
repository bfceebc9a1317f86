"""Helpers for intrinsics: the functions that are written as LLVM instructions."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import ir
from numba.core import cgutils

I32, I64, BYTES = ir.IntType(32), ir.IntType(64), ir.IntType(8).as_pointer()


def operation(returns: Any, *takes: Any) -> Any:
    """Make the decorated `emit(builder, *values)` into the typing of an intrinsic."""
    return lambda emit: (returns(*takes), lambda _c, builder, _s, values: emit(builder, *values))


def llvm_call(builder: Any, name: str, returns: Any, *values: Any) -> Any:
    signature = ir.FunctionType(returns, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), values)


def ask_for(builder: Any, pointer: Any, level: int = 1, to_write: bool = False) -> None:
    """Start to bring a line into the first or second `level` of cache. This never faults."""
    hints = I32(int(to_write)), I32(4 - level), I32(1)
    llvm_call(builder, "llvm.prefetch.p0", ir.VoidType(), builder.bitcast(pointer, BYTES), *hints)


class _BFloat(ir.Type):
    def _to_string(self) -> str:
        return "bfloat"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _BFloat)

    def __hash__(self) -> int:
        return hash(_BFloat)


class Vectors:
    """Loads, stores and arithmetic for one vector type. LLVM maps it to the CPU's registers."""

    def __init__(self, builder: Any, scalar: Any, lanes: int) -> None:
        self.builder, self.type = builder, ir.VectorType(scalar, lanes)
        self.zero = ir.Constant(self.type, None)

    def load(self, pointer: Any) -> Any:
        return self.builder.load(self.builder.bitcast(pointer, self.type.as_pointer()), align=1)

    def store(self, vector: Any, pointer: Any) -> None:
        self.builder.store(vector, self.builder.bitcast(pointer, self.type.as_pointer()), align=1)

    def shuffle(self, x: Any, y: Any, order: list[int]) -> Any:
        return self.builder.shuffle_vector(x, y, ir.VectorType(I32, len(order))(order))

    def zip_order(self, run: int) -> tuple[list[int], list[int]]:
        """Two shuffles that every CPU does quickly. Within each four lanes, they take runs of 1 or
        2 values from two vectors alternately: from the low halves, and from the high ones."""
        lanes = self.type.count
        four = (0, lanes, 1, lanes + 1) if run == 1 else (0, 1, lanes, lanes + 1)
        low = [start + lane for start in range(0, lanes, 4) for lane in four]
        return low, [lane + 2 for lane in low]

    def broadcast(self, scalar: Any) -> Any:
        first = self.builder.insert_element(self.zero, scalar, I32(0))
        return self.shuffle(first, first, [0] * self.type.count)

    def accumulate(self, total: Any, x: Any, y: Any) -> None:
        """Add x * y to a variable."""
        name = f"llvm.fmuladd.v{self.type.count}{self.type.element.intrinsic_name}"
        result = llvm_call(self.builder, name, self.type, x, y, self.builder.load(total))
        self.builder.store(result, total)

    def accumulate_pairs(self, total: Any, x: Any, y: Any) -> None:
        """As `accumulate`, where each lane of x and y holds two bfloat16 numbers."""
        x, y = (self.builder.bitcast(z, ir.VectorType(_BFloat(), 32)) for z in (x, y))
        name = "llvm.x86.avx512bf16.dpbf16ps.512"
        result = llvm_call(self.builder, name, self.type, self.builder.load(total), y, x)
        self.builder.store(result, total)

    def add_lanes(self, terms: list[Any]) -> Any:
        """A vector whose i-th lane is the sum of the i-th term's lanes, for 1, 2, 4 or 8 terms."""
        lanes = self.type.count
        orders = [self.zip_order(1), self.zip_order(2)]
        for apart in (4, 8)[: lanes // 8]:
            stay = [lane + lanes * bool(lane & apart) for lane in range(lanes)]
            orders.append((stay, [lane ^ apart for lane in stay]))
        for low, high in orders:  # each round halves the sums, and two terms' share a vector
            terms = [
                self.builder.fadd(self.shuffle(x, y, low), self.shuffle(x, y, high))
                for x, y in zip(terms[::2], terms[1::2] or terms, strict=True)
            ]
        return terms[0]


def advise(jump: Any, *advice: list[Any]) -> None:
    """Tell LLVM how to treat the loop that `jump` closes."""
    node = ir.MDValue(jump.module, [], name=str(len(jump.module.metadata)))
    node.operands = (node, *map(jump.module.add_metadata, advice))
    jump.set_metadata("llvm.loop", node)


@contextmanager
def loop(builder: Any, count: Any) -> Iterator[Any]:
    """A counted loop that LLVM leaves rolled: unrolling costs compile time and gains nothing."""
    with cgutils.for_range(builder, count) as counted:
        yield counted.index
        body = builder.block
    advise(body.terminator, ["llvm.loop.unroll.disable"])


def switch(builder: Any, value: Any, most: int, emit: Callable[[int], None]) -> None:
    """Emit one version of some code for each value from 1 to `most`, and jump to the right one."""
    end = builder.append_basic_block()
    cases = builder.switch(value, end)
    for case in range(1, most + 1):
        cases.add_case(I64(case), block := builder.append_basic_block())
        builder.position_at_end(block)
        emit(case)
        builder.branch(end)
    builder.position_at_end(end)


def opaque(builder: Any, pointer: Any) -> Any:
    """Hide where an address came from, or LLVM derives each row's from the last: a slow chain."""
    signature = ir.FunctionType(pointer.type, [pointer.type])
    return builder.asm(signature, "", "=r,0", [pointer], side_effect=False)
