"""The shape of a register tile on the CPU at hand."""

import os
from functools import cache
from typing import NamedTuple

import llvmlite.binding as llvm
from numba import config

# name: (bytes in a vector register, how many registers)
REGISTERS = {"avx512": (64, 32), "avx2": (32, 16), "neon": (16, 32), "generic": (16, 16)}
BLOCK = 8  # values in a block
TALLEST = 8  # rows of a tile at most: each takes an address register
SHORT = 3  # a tile of so few rows needs two panels to keep the CPU busy


class Geometry(NamedTuple):
    lanes: int  # values in a vector, which is one or more registers; widths are padded to this
    rows: int  # rows of a dense tile
    panel: int  # columns of a dense tile, and of a wide layer's panels of weights
    strip: int  # columns of a sparse tile, which has one row


@cache
def name() -> str:
    """The instruction set that tiles are shaped for. BRISKMLP_TILES overrules it, for tests."""
    if forced := os.environ.get("BRISKMLP_TILES"):
        return forced
    features = _features()
    if "+avx512f" in features:
        return "avx512"
    if "+avx" in features:
        return "avx2"
    return "neon" if llvm.get_process_triple().startswith(("aarch64", "arm64")) else "generic"


@cache
def has_bfloat16() -> bool:
    return name() == "avx512" and "+avx512bf16" in _features()


def _features() -> str:
    given = config.CPU_FEATURES
    return llvm.get_host_cpu_features().flatten() if given is None else given


@cache
def geometry(itemsize: int) -> Geometry:
    """Give three quarters of the registers to sums, and leave the rest to the operands."""
    register_bytes, registers = REGISTERS[name()]
    lanes = max(BLOCK, register_bytes // itemsize)
    sums = registers * 3 // 4 // (lanes * itemsize // register_bytes)
    vectors = 2 if sums >= 12 else 1
    strip = min(8, sums * 2 // 3)
    return Geometry(lanes, min(TALLEST, sums // vectors), vectors * lanes, strip * lanes)
