"""The disk cache of machine code, and a second process that helps to fill it.

Numba's own cache watches only a function's own file, and by its date. It cannot be read from a
read-only folder, and it sets the whole compiler up first, which takes longer than a small job does.
"""

import hashlib
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import serialize
from numba.core.compiler import CompileResult
from numba.core.registry import cpu_target
from numba.misc.appdirs import user_cache_dir

from briskmlp import atomic

from . import target

HELPER = """
import pickle, sys
sys.modules["scipy.linalg"] = None  # Numba would take a quarter of a second to import it
sys.path[:] = pickle.load(sys.stdin.buffer)
for compilation in pickle.load(sys.stdin.buffer):
    pickle.loads(compilation)()  # which imports no more than it needs
"""


def rebind(function: Any, suffix: str, bindings: dict[str, Any]) -> Any:
    """A copy of `function` under a name of its own, which is what Numba files its code by."""
    names = function.__globals__ | bindings
    copy = FunctionType(function.__code__, names, None, function.__defaults__, function.__closure__)
    copy.__qualname__ = f"{function.__name__}_{suffix}"
    return copy


def named(function: Any, variant: object, bindings: dict[str, Any]) -> Any:
    """A copy of `function` whose name is a digest of all that its machine code depends on."""
    cpu = target.name(), cpu_target.target_context.codegen().magic_tuple()  # its model and features
    versions = sys.version, numba.__version__, llvmlite.__version__, np.__version__
    key = function.__module__, variant, cpu, versions, _sources(function.__code__.co_filename)
    return rebind(function, hashlib.sha256(repr(key).encode()).hexdigest()[:16], bindings)


@cache
def _sources(file: str) -> str:
    """A digest of the engine, and of the folder of a kernel's `file`, whose kernels it may call."""
    paths = sorted({*Path(__file__).parents[1].rglob("*.py"), *Path(file).parent.glob("*.py")})
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()


def _paths(copy: Any) -> list[Path]:
    """Where a `named` function's machine code may lie, in the order of preference."""
    folders = [Path(__file__).parents[1] / "__pycache__", Path(user_cache_dir("briskmlp", False))]
    if numba.config.CACHE_DIR:
        folders = [Path(numba.config.CACHE_DIR, "briskmlp")]
    return [folder / f"{copy.__qualname__}.kernel" for folder in folders]


def has(copy: Any) -> bool:
    return any(map(os.path.exists, _paths(copy)))


def load(copy: Any) -> Any:
    """A `named` function as it was compiled, or None."""
    for path in _paths(copy):
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            stored = pickle.loads(path.read_bytes())
            return CompileResult._rebuild(cpu_target.target_context, *stored)
    return None


def save(copy: Any, compiled: Any) -> None:
    """File it in the first folder that can be written, if any can."""
    if compiled.library.has_dynamic_globals:  # addresses that mean nothing to another process
        return
    for path in _paths(copy):
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            with atomic.replacing(path) as file:
                file.write(serialize.dumps(compiled._reduce()))
            return


def compile_with_helper(compilations: Sequence[Callable[[], Any]]) -> None:
    """Make each call, while a second process makes them from the last one back.

    Numba compiles on one thread. What the helper finishes is found in the cache. Nothing waits for
    it, so nothing is lost if it is slow or fails.
    """
    import cloudpickle  # built-in activations and losses are lambdas

    helper, quiet = None, subprocess.DEVNULL
    with suppress(OSError):
        if Path(sys.executable or "").name.startswith("python"):  # not a program that embeds it
            command = [sys.executable, "-P", "-c", HELPER]
            helper = subprocess.Popen(command, 0, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet)
            assert helper.stdin
            with helper.stdin:
                each = [cloudpickle.dumps(compilation) for compilation in compilations[::-1]]
                helper.stdin.write(pickle.dumps(sys.path) + pickle.dumps(each))
    try:
        for compilation in compilations:
            compilation()
    finally:
        if helper:
            helper.kill()
            helper.wait()
