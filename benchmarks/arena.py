"""Runs contestants in processes of their own, in interleaved rounds."""

import importlib
import multiprocessing
import os
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

CORES = len(os.sched_getaffinity(0))
THREADS = sorted({1, CORES})
_prepared = {}  # in a contestant's process


class Timing(NamedTuple):
    seconds: float  # the best round, at its best thread count
    first: float  # the first run, which includes any compilation
    threads: int
    by_threads: dict[int, float]
    check: float  # what it computed, such as the final loss


@contextmanager
def processes(names):
    context = multiprocessing.get_context("spawn")
    with ExitStack() as stack:
        yield {name: stack.enter_context(ProcessPoolExecutor(1, context)) for name in names}


def race(pools, entries, rounds):
    """`entries` maps a name to (function, arguments). `function(*arguments, threads)` returns None
    to stand aside, or a function to time, which in turn returns a function that gives the check."""

    def run(name, threads):
        result = pools[name].submit(_run, entries[name], threads).result()
        if result:
            time.sleep(0.1)  # for its threads to stop spinning
        return result

    first = {(name, threads): run(name, threads) for name in entries for threads in THREADS}
    best = {key: float("inf") for key, result in first.items() if result}
    for _ in range(rounds):
        for key in best:
            best[key] = min(best[key], run(*key)[0])
    timings = {}
    for name in dict.fromkeys(name for name, _ in best):
        times = {threads: seconds for (who, threads), seconds in best.items() if who == name}
        # We get no such choice: our time is with every core allowed, as users run it.
        threads = CORES if name.startswith("briskmlp") else min(times, key=times.get)
        timings[name] = Timing(
            times[threads], first[name, min(times)][0], threads, times, first[name, threads][1]
        )
    return timings


def contestant(name):
    return importlib.import_module(f"benchmarks.contestants.{name}")


def _run(entry, threads):
    function, arguments = entry
    if _prepared.get("entry") != entry:
        _prepared.clear()
        _prepared["entry"] = entry
    if threads not in _prepared:
        _prepared[threads] = function(*arguments, threads)
    if _prepared[threads] is None:
        return None
    began = time.perf_counter()
    check = _prepared[threads]()
    return time.perf_counter() - began, check()


def table(header, rows):
    """Print Markdown."""
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)
