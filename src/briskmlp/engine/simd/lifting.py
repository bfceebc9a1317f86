"""Turns a scalar Python function and its derivative into one compiled loop over arrays.

Built-in activations and losses take this path, and so do a user's own.
"""

import operator
import uuid
from collections.abc import Callable
from functools import cache, lru_cache
from types import FunctionType, ModuleType
from typing import Any

import numpy as np
from numba.core import ir
from numba.core.compiler import DefaultPassBuilder
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.untyped_passes import IRProcessing

from . import disk, jit, pipeline
from .elementary import REPLACEMENTS, power
from .fingerprint import fingerprint
from .loops import independent, interleaved
from .pointers import Reals, real

value: Any = None  # bound anew in each copy of the two loops below
derivative: Any = None


def activate(values: Reals, derivatives: Reals, count: int, with_derivatives: bool) -> None:
    """Replace each z in `values` by its activation, and put the derivative in `derivatives`."""
    # Without the added zero, LLVM makes ReLU a masked store, which is 8 times slower on AMD.
    zero = real(values, 0)
    try:
        if with_derivatives:
            for i in range(interleaved(count)):
                z = values[i]
                values[i], derivatives[i] = value(z) + zero, derivative(z)
        else:
            for i in range(independent(count)):
                values[i] = value(values[i]) + zero
    except Exception:
        _spoil(values, count)


def compare(outputs: Reals, targets: Reals, losses: Reals, count: int) -> None:
    """Fill in each output's loss, and replace the output by the loss's derivative there."""
    try:
        for i in range(independent(count)):
            a, y = outputs[i], targets[i]
            losses[i], outputs[i] = value(a, y), derivative(a, y)
    except Exception:
        _spoil(losses, count)


@jit.inline
def _spoil(results: Reals, count: int) -> None:
    """An exception cannot leave the engine's threads, so it shows as NaN. It is caught outside the
    loops, since a `try` within one makes it up to three times as slow."""
    for i in range(count):
        results[i] = np.nan


def is_built_in(functions: tuple[Callable[..., float], ...]) -> bool:
    """Whether they are the package's own, whose constants never change."""
    return all(str(getattr(f, "__module__", "")).startswith("briskmlp.") for f in functions)


def lift(loop: Any, functions: tuple[Callable[..., float], ...], dtype: np.dtype) -> int:
    """The address of `activate` or `compare`, compiled around a function and its derivative, with
    the values that their constants have now."""
    identity = _fixed_fingerprint(functions) if is_built_in(functions) else fingerprint(functions)
    if (key := (loop, identity, dtype)) not in _ADDRESSES:
        _ADDRESSES[key] = _compile_loop(loop, functions, dtype, identity)
    return _ADDRESSES[key]


_ADDRESSES: dict[Any, int] = {}
_fixed_fingerprint = lru_cache(maxsize=256)(lambda functions: repr(fingerprint(functions)))


def _compile_loop(loop: Any, functions: tuple[Any, ...], dtype: np.dtype, identity: Any) -> int:
    try:
        compiled = [_compile(function, dtype.type) for function in functions]
        bindings = {"value": compiled[0], "derivative": compiled[1]}
        on_disk = identity if is_built_in(functions) else None
        return jit.specialise(loop, dtype, None, bindings, on_disk)
    except Exception as error:  # Numba has no one class for what it cannot compile
        kind, takes = ("activation", "z") if loop is activate else ("loss", "output, target")
        raise ValueError(
            f"the {kind} cannot be compiled: give it two functions of ({takes}) that return a "
            "number, using arithmetic, if, and math or NumPy functions. Numba's reason is above"
        ) from error


def _compile(function: Any, precision: type) -> Any:
    function = getattr(function, "py_func", function)
    if not isinstance(function, FunctionType):  # np.tanh, abs and the like
        return REPLACEMENTS.get(function, function)
    # Numba links by name, and every lambda has the same one.
    copy = disk.rebind(function, uuid.uuid4().hex, {})
    return jit.kernel(copy, True, _pipeline(precision))


def _adapt(code: Any, precision: type) -> None:
    """Make ordinary Python vectorise, by changing the constants that it names.

    Numbers get the network's precision, since `1 + z` would otherwise be float64. `math.exp` and
    `**` become our polynomials. Plain functions that it calls are compiled in the same way.
    """
    assignments = [step for block in code.blocks.values() for step in block.find_insts(ir.Assign)]
    expressions = [step.value for step in assignments if isinstance(step.value, ir.Expr)]
    counts = any(e.op in ("getiter", "getitem") for e in expressions)
    exponents = {e.rhs.name for e in expressions if _is_power(e)}
    known: dict[str, Any] = {}
    for step in assignments:
        source, name = step.value, step.target.name
        if isinstance(source, ir.Const | ir.Global | ir.FreeVar):
            thing = source.value
        elif isinstance(source, ir.Expr) and source.op == "getattr" and source.value.name in known:
            thing = getattr(known[source.value.name], source.attr, None)
        else:
            continue
        whole = type(thing) is int and not counts and name not in exponents
        if isinstance(thing, ModuleType):
            known[name] = thing
        elif whole or isinstance(thing, float):
            step.value = ir.Global("number", precision(thing), step.loc)
        elif callable(thing) and not isinstance(thing, type):
            library = str(getattr(thing, "__module__", "")).startswith("numpy")
            found = REPLACEMENTS.get(thing, thing) if library else _compile(thing, precision)
            if found is not thing:
                step.value = ir.Global("function", found, step.loc)
    for block in code.blocks.values():
        for step in list(block.find_insts(ir.Assign)):
            if _is_power(step.value):
                callee = block.scope.redefine("$power", step.loc)
                block.prepend(ir.Assign(ir.Global("power", power, step.loc), callee, step.loc))
                step.value = ir.Expr.call(callee, [step.value.lhs, step.value.rhs], (), step.loc)


def _is_power(source: Any) -> bool:
    is_operator = isinstance(source, ir.Expr) and source.op in ("binop", "inplace_binop")
    return is_operator and source.fn in (operator.pow, operator.ipow)


@register_pass(mutates_CFG=False, analysis_only=False)
class _Adapt(FunctionPass):
    _name = "briskmlp_adapt"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        _adapt(state.func_ir, state.pipeline.real)
        return True


@cache
def _pipeline(precision: type) -> type:
    class Pipeline(pipeline.Inner):
        real = precision

        def passes(self) -> Any:
            """All of Numba's, since a user's function may need any."""
            passes = DefaultPassBuilder.define_nopython_pipeline(self.state)
            passes.add_pass_after(_Adapt, IRProcessing)
            return passes

    return Pipeline
