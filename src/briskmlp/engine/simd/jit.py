"""Compiling kernels: their options, and their signatures from annotations."""

import gc
import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Annotated, Any, TypeVar, cast, get_args, get_origin

import numba
import numpy as np
from numba import types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher
from numba.extending import intrinsic

from . import disk, pipeline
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
    options = {**OPTIONS, "nogil": True, "no_cfunc_wrapper": True}
    return _compile(_named(function, dtype), signature, options, True).entry_point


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
    copy = disk.named(function, (dtype, source, identity), bindings)
    compiled = _compile(copy, signature, INNER, identity is not None)
    return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name))


def on_first_run(function: Any, dtype: np.dtype, action: Callable[[], None]) -> None:
    """Call `action` if `function` is yet to be compiled. Other threads wait for it."""
    if (function, dtype) not in _ASKED:
        with global_compiler_lock:
            if (function, dtype) not in _ASKED and not disk.has(_named(function, dtype)):
                action()
            _ASKED.add((function, dtype))


def _named(function: Any, dtype: np.dtype) -> Any:
    return disk.named(function, (dtype, None, ""), {})


_ASKED: set[tuple[Any, np.dtype]] = set()
_ALIVE: list[Any] = []  # machine code lasts as long as its Python object


def _compile(copy: Any, signature: Any, options: dict[str, Any], on_disk: bool) -> Any:
    with global_compiler_lock:
        compiled = disk.load(copy) if on_disk else None
        if compiled is None:
            _announce()
            with _no_collection(), pipeline.remembering_signatures():
                dispatcher = numba.njit([signature], **options, pipeline_class=pipeline.Outer)(copy)
            _ALIVE.append(dispatcher)
            compiled = dispatcher.overloads[signature]
            if on_disk:
                disk.save(copy, compiled)
    _ALIVE.append(compiled)
    return compiled


@contextmanager
def _no_collection() -> Iterator[None]:
    """The garbage collector would walk the compiler's many objects, time and again."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@cache
def _announce() -> None:
    """Explain the wait to someone at a terminal, once."""
    if sys.stderr is not None and sys.stderr.isatty():
        print("Compiling for this CPU. It takes some seconds, once.", file=sys.stderr)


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
