"""Randomness as a pure function of a key and a counter.

There is no generator to share between threads or to save: the seed and the clock are all the state.
"""

import math
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from .emit import I32, operation
from .jit import inline, kernel
from .loops import interleaved
from .pointers import Longs

U32, U64 = np.uint32, np.uint64


@inline
def mix(key: int, counter: int) -> int:
    """A new key (the finaliser of SplitMix64; Steele, Lea and Flood 2014)."""
    x = U64(key) + (U64(counter) + U64(1)) * U64(0x9E3779B97F4A7C15)
    x = (x ^ x >> U64(30)) * U64(0xBF58476D1CE4E5B9)
    x = (x ^ x >> U64(27)) * U64(0x94D049BB133111EB)
    return np.int64(x ^ x >> U64(31))  # type: ignore[return-value]


@intrinsic
def bits(_: Any, key: Any, counter: Any) -> Any:
    """32 random bits (MurmurHash3's finaliser). Numba would widen this to slow 64-bit products."""

    @operation(types.uint32, types.uint32, types.uint32)
    def emit(builder: Any, key: Any, counter: Any) -> Any:
        x = builder.add(builder.mul(counter, I32(0x9E3779B9)), key)
        for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1)):
            x = builder.mul(builder.xor(x, builder.lshr(x, I32(shift))), I32(factor))
        return x

    return emit


@inline
def uniform(key: int, counter: int) -> np.float32:
    """A number from -1 to 1."""
    return np.float32(np.int32(bits(key, counter))) * np.float32(2.0**-31)


@inline
def _encipher(key: int, index: int, side: int) -> int:
    left = np.int32((U32(index) + 0.5) * (1 / side))
    right = np.int32(index - left * side)
    for stage in range(4):
        total = np.int32(
            left + (U32((bits(key, right * 4 + stage) >> U32(16)) * U32(side)) >> U32(16))
        )
        left, right = right, np.int32(total - side if total >= side else total)
    return np.int64(U32(left * side + right))  # type: ignore[return-value]


@kernel
def permute(key: int, indices: Longs, length: int, count: int) -> None:
    """Replace each index by its place in a random order of range(count), with no table.

    A Feistel cipher on a square that just holds `count`; a result outside goes round again
    (Black and Rogaway 2002).
    """
    side = int(math.sqrt(count - 1)) + 1
    for i in range(interleaved(length)):
        indices[i] = _encipher(key, indices[i], side)
    for i in range(length):
        while indices[i] >= count:
            indices[i] = _encipher(key, indices[i], side)
