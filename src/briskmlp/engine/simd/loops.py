"""Hints for loops, as in `for i in range(independent(n))`.

That one says that iterations do not depend on each other. Without it, LLVM tests the arrays for
overlap and leaves short loops unvectorised.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from .emit import I32, advise, llvm_call, operation
from .target import geometry


class _Group(ir.MDValue):
    """A set of memory accesses. LLVM merges nodes that are alike, unless they are `distinct`."""

    def descr(self, text: list[str]) -> None:
        text.append("distinct !{}\n")


def _vectorised(vectors: int, lanes: int = 0) -> Callable[[Any], None]:
    def close(jump: Any) -> None:
        group = _Group(jump.module, [], name=str(len(jump.module.metadata)))
        for block in jump.function.blocks:
            for step in block.instructions:
                # A call hands its group on to the accesses of a kernel that is inlined there.
                if isinstance(step, ir.LoadInstr | ir.StoreInstr | ir.CallInstr):
                    step.metadata.setdefault("llvm.access.group", group)
        advice = [["llvm.loop.interleave.count", I32(vectors)]]
        if lanes:
            advice.append(["llvm.loop.vectorize.width", I32(lanes)])
        advise(jump, ["llvm.loop.parallel_accesses", group], *advice)

    return close


def _scalar(jump: Any) -> None:
    advise(jump, ["llvm.loop.unroll.disable"], ["llvm.loop.isvectorized", I32(1)])


def _hint(close: Callable[[Any], None]) -> Any:
    def emit(builder: Any, count: Any) -> Any:
        def branch(destination: Any) -> Any:
            if not destination.is_terminated:
                return type(builder).branch(builder, destination)
            # The first jump backwards closes the loop. Within `try`, it has a block to itself,
            # which LLVM would drop along with the hint. A call that does nothing keeps it.
            del builder.branch
            if not builder.block.instructions:
                llvm_call(builder, "llvm.sideeffect", ir.VoidType())
            close(jump := builder.branch(destination))
            return jump

        builder.branch = branch
        return count

    return intrinsic(lambda _, count: operation(types.int64, types.int64)(emit))


independent = _hint(_vectorised(1))
# Four vectors at a time: a long chain of arithmetic, such as `exp`, otherwise waits for itself.
interleaved = _hint(_vectorised(4))
# Whole vectors of float32, in a loop that has float64 too. LLVM complains aloud if it cannot.
widened = _hint(_vectorised(1, geometry(4).lanes))
# A short loop, left as it is written: LLVM's copies of it would only cost compile time.
rolled = _hint(_scalar)
