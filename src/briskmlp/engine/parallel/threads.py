"""How many threads to use, and the pool that they come from."""

import ctypes
import os
import sys
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from typing import Any


def available() -> int:
    """The cores that this process may use, or fewer where a limit is set.

    joblib and Dask give their workers a limit through OMP_NUM_THREADS.
    """
    limits = (os.environ.get(name, "") for name in ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS"))
    return min([_cores(), *(int(limit) for limit in limits if limit.isdigit() and int(limit))])


def allowed(wanted: int, most: int | None) -> int:
    """How many threads some work gets, if it could use `wanted` and its caller allows `most`."""
    return 1 if wanted < 2 else min(wanted, most or available())


@cache
def _cores() -> int:
    """By the process's affinity and its container's CPU quota."""
    import joblib  # it takes 40 ms, which work too small for threads is spared

    return joblib.cpu_count()


@cache
def pool() -> ThreadPoolExecutor:
    """Helper threads, which start when first needed and sleep between calls."""
    return ThreadPoolExecutor(max_workers=2 * (os.cpu_count() or 1), thread_name_prefix="briskmlp")


def share(function: Callable[[int], Any], items: range, count: int) -> list[Any]:
    """Apply `function` to each item, on this thread and `count - 1` helpers. Order is not kept."""
    waiting = iter(items)

    def drain() -> list[Any]:
        return [function(item) for item in waiting]

    helpers = [pool().submit(drain) for _ in range(min(count, len(items)) - 1)]
    try:
        results = drain()
    finally:
        deque(waiting, maxlen=0)  # after Ctrl-C, leave the helpers nothing to start
        busy = [helper for helper in helpers if not helper.cancel()]
        wait(busy)
    return results + [x for helper in busy for x in helper.result()]


@cache
def yield_core() -> int:
    """The address of the system call that offers this thread's core to another."""
    if sys.platform == "win32":
        function = ctypes.windll.kernel32.SwitchToThread
    else:
        function = ctypes.CDLL(None).sched_yield
    return ctypes.cast(function, ctypes.c_void_p).value or 0


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=pool.cache_clear)  # a child has none of the threads,
    os.register_at_fork(after_in_child=_cores.cache_clear)  # and may be given other cores
