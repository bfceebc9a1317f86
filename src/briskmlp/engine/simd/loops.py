"""Hints for loops, as in `for i in range(independent(n))`.

That one says that iterations do not depend on each other. Without it, LLVM tests the arrays for
overlap and leaves short loops unvectorised.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from .emit import I32, advise, operation


class _Group(ir.MDValue):
    """A set of memory accesses. LLVM merges nodes that are alike, unless they are `distinct`."""

    def descr(self, text: list[str]) -> None:
        text.append("distinct !{}\n")


def _vectorised(vectors: int) -> Callable[[Any], None]:
    def close(jump: Any) -> None:
        group = _Group(jump.module, [], name=str(len(jump.module.metadata)))
        for block in jump.function.blocks:
            for step in block.instructions:
                if isinstance(step, ir.LoadInstr | ir.StoreInstr):
                    step.metadata.setdefault("llvm.access.group", group)
        # Asked for a width too, LLVM complains aloud of any function that it cannot widen.
        parallel = ["llvm.loop.parallel_accesses", group]
        advise(jump, parallel, ["llvm.loop.interleave.count", I32(vectors)])

    return close


def _scalar(jump: Any) -> None:
    advise(jump, ["llvm.loop.unroll.disable"], ["llvm.loop.isvectorized", I32(1)])


def _hint(close: Callable[[Any], None]) -> Any:
    def emit(builder: Any, count: Any) -> Any:
        def branch(destination: Any) -> Any:
            jump = type(builder).branch(builder, destination)
            if destination.is_terminated:  # the first jump backwards closes the loop
                close(jump)
                del builder.branch
            return jump

        builder.branch = branch
        return count

    return intrinsic(lambda _, count: operation(types.int64, types.int64)(emit))


independent = _hint(_vectorised(1))
# Four vectors at a time: a long chain of arithmetic, such as `exp`, otherwise waits for itself.
interleaved = _hint(_vectorised(4))
# A short loop, left as it is written: LLVM's copies of it would only cost compile time.
rolled = _hint(_scalar)
