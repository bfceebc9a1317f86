"""Compiler options, signatures from annotations, and the disk cache."""

import gc
import hashlib
import inspect
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Annotated, Any, TypeVar, cast, get_args, get_origin

import numba
import numpy as np
from numba import types
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher, cpu_target
from numba.extending import intrinsic

from . import pipeline, target
from .pointers import Pointer

Function = TypeVar("Function", bound=Callable[..., Any])

# Fused multiply-add is the only liberty taken with floats: NaN and infinity stay visible.
OPTIONS: dict[str, Any] = {"fastmath": {"contract"}, "error_model": "numpy", "_nrt": False}
INNER: dict[str, Any] = {**OPTIONS, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}


class _Kernel(CPUDispatcher):
    """Numba would compile a function anew for each constant that it is called with."""

    def get_call_template(self, args: Any, keywords: Any) -> Any:
        return super().get_call_template(tuple(map(types.unliteral, args)), keywords)

    def add_overload(self, compiled: Any) -> None:
        """With no machine code there is no entry point, by which Numba would file it."""
        compiled = compiled._replace(entry_point=object())
        self.targetctx.insert_user_function(
            compiled.entry_point, compiled.fndesc, [compiled.library]
        )
        self.overloads[compiled.signature.args] = compiled


def kernel(function: Function, inlined: bool = False, compiler: type = pipeline.Inner) -> Function:
    """A function that only other kernels call."""
    options = {**INNER, "nopython": True, "forceinline": inlined}
    return cast(Function, _Kernel(function, {}, options, compiler))


def inline(function: Function) -> Function:
    """A small kernel that is always inlined, so that loops around it vectorise."""
    return kernel(function, True)


def generic(factory: Callable[..., Any]) -> Callable[..., Any]:
    """An inlined kernel whose body depends on its one or two arguments' types: `factory` takes
    those, and returns a function."""
    body = cache(lambda *kinds: inline(factory(*kinds)))

    def typing(context: Any, *kinds: Any) -> Any:
        callee = types.Dispatcher(body(*map(types.unliteral, kinds)))
        signature = context.resolve_function_type(callee, kinds, {})

        def emit(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
            return context.get_function(callee, signature)(builder, values)

        return signature, emit

    if factory.__code__.co_argcount == 1:  # an intrinsic must spell its arguments out
        return intrinsic(lambda context, x: typing(context, x))
    return intrinsic(lambda context, x, y: typing(context, x, y))


@cache
def entry(function: Any, dtype: np.dtype) -> Callable[..., Any]:
    """`function` for calls from Python, without the GIL. Nothing checks its arguments' types."""
    signature = tuple(_signature(function, dtype, dtype))

    def build(copy: Any, cached: bool) -> Any:
        options = {**OPTIONS, "nogil": True, "no_cfunc_wrapper": True, "cache": cached}
        return numba.njit([signature], **options, pipeline_class=pipeline.Outer)(copy)

    return _cached(build, function, dtype).get_overload(signature)


@cache
def address(function: Any, dtype: np.dtype, source: np.dtype | None = None) -> int:
    """The address of `function`, for kernels to `call`. Callers stay cacheable, whoever it is."""
    return specialise(function, dtype, source, {}, "")


def specialise(
    function: Any,
    dtype: np.dtype,
    source: np.dtype | None,
    bindings: dict[str, Any],
    identity: str | None,
) -> int:
    """The address of `function` with some of its global names bound anew.

    `identity` is the bindings' fingerprint. None keeps the result off the disk.
    """
    signature = tuple(_signature(function, dtype, dtype if source is None else source))

    def build(copy: Any, cached: bool) -> Any:
        return numba.njit([signature], **INNER, cache=cached, pipeline_class=pipeline.Outer)(
            copy
        ).overloads[signature]

    if identity is None:
        _ALIVE.append(compiled := build(rebind(function, "own", bindings), False))
    else:
        compiled = _cached(build, function, (dtype, source, identity), bindings)
    return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name))


def rebind(function: Any, suffix: str, bindings: dict[str, Any]) -> Any:
    """A copy of `function` under a name of its own, which is what Numba files its code by."""
    names = function.__globals__ | bindings
    copy = FunctionType(function.__code__, names, None, function.__defaults__, function.__closure__)
    copy.__qualname__ = f"{function.__name__}_{suffix}"
    return copy


_ALIVE: list[Any] = []  # machine code lasts as long as its Python object


def _cached(
    build: Callable[[Any, bool], Any],
    function: Any,
    variant: object,
    bindings: dict[str, Any] | None = None,
) -> Any:
    """Build a copy of `function` whose name is a digest of all that its machine code depends on.

    Numba alone watches only the function's own file. With one name per variant, each cache index
    also has a single entry, so that processes which compile at the same moment cannot mix them up.
    """
    cpu = target.name(), cpu_target.target_context.codegen().magic_tuple()  # its model and features
    key = (variant, cpu, _sources(function.__code__.co_filename))
    copy = rebind(function, hashlib.sha256(repr(key).encode()).hexdigest()[:16], bindings or {})
    with global_compiler_lock, event.install_listener("numba:compile", _Announcer()):
        collecting = gc.isenabled()
        gc.disable()  # the collector would walk the compiler's many objects, time and again
        try:
            compiled = build(copy, True)
        except (RuntimeError, OSError):  # nowhere to write a cache, or no room
            compiled = build(copy, False)
        finally:
            if collecting:
                gc.enable()
    _ALIVE.append(compiled)
    return compiled


@cache
def _sources(file: str) -> str:
    paths = [*sorted(Path(__file__).parents[1].rglob("*.py")), Path(file)]
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()


class _Announcer(event.Listener):
    """Explains the wait to someone at a terminal, once."""

    said = False

    def on_start(self, event: Any) -> None:
        if not _Announcer.said and sys.stderr is not None and sys.stderr.isatty():
            print("Compiling for this CPU. It takes some seconds, once.", file=sys.stderr)
        _Announcer.said = True

    def on_end(self, event: Any) -> None:
        pass


def _signature(function: Any, dtype: np.dtype, source: np.dtype) -> list[Any]:
    def translate(hint: Any) -> Any:
        if hint in (int, float, bool):
            return {int: types.int64, float: types.float64, bool: types.boolean}[hint]
        if get_origin(hint) is not Annotated:  # a NamedTuple
            return types.BaseTuple.from_types(list(map(translate, _hints(hint))), hint)
        item = get_args(hint)[1]
        if isinstance(item, np.dtype):  # a record, passed by reference
            return numba.from_dtype(item)
        if isinstance(item, str):
            return Pointer(numba.from_dtype({"real": dtype, "source": source}[item]))
        return Pointer(item if isinstance(item, types.Type) else translate(item))

    return list(map(translate, _hints(function)))


def _hints(owner: Any) -> list[Any]:
    return [hint for name, hint in inspect.get_annotations(owner).items() if name != "return"]
