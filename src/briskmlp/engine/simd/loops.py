"""Hints for loops whose iterations do not depend on each other: `for i in range(independent(n))`.

Without one, LLVM tests the arrays for overlap and leaves short loops unvectorised.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from .emit import I32, advise, operation


class _Group(ir.MDValue):
    """A set of memory accesses. LLVM merges nodes that are alike, unless they are `distinct`."""

    def descr(self, text: list[str]) -> None:
        text.append("distinct !{}\n")


def _hint(vectors: int) -> Any:
    def close(jump: Any) -> None:
        group = _Group(jump.module, [], name=str(len(jump.module.metadata)))
        for block in jump.function.blocks:
            for step in block.instructions:
                if isinstance(step, ir.LoadInstr | ir.StoreInstr):
                    step.metadata.setdefault("llvm.access.group", group)
        # Asked for a width too, LLVM complains aloud of any function that it cannot widen.
        parallel = ["llvm.loop.parallel_accesses", group]
        advise(jump, parallel, ["llvm.loop.interleave.count", I32(vectors)])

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


independent = _hint(1)
# Four vectors at a time: a long chain of arithmetic, such as `exp`, otherwise waits for itself.
interleaved = _hint(4)
