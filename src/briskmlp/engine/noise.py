"""Randomness as a pure function of a key and a counter.

There is no generator to share between threads or to save: the seed and the clock are all the state.
"""

import math

import numpy as np

from .jit import inline, kernel
from .pointers import Longs, interleaved

U32, U64 = np.uint32, np.uint64


@inline
def mix(key: int, counter: int) -> int:
    """A new key (the finaliser of SplitMix64; Steele, Lea and Flood 2014)."""
    x = U64(key) + (U64(counter) + U64(1)) * U64(0x9E3779B97F4A7C15)
    x = (x ^ x >> U64(30)) * U64(0xBF58476D1CE4E5B9)
    x = (x ^ x >> U64(27)) * U64(0x94D049BB133111EB)
    return np.int64(x ^ x >> U64(31))  # type: ignore[return-value]


@inline
def bits(key: int, counter: int | np.int32) -> np.uint32:
    """32 random bits, in arithmetic narrow enough to vectorise (MurmurHash3's finaliser)."""
    x = U32(U32(counter) * U32(0x9E3779B9) + U32(key))
    x = U32(U32(x ^ x >> U32(16)) * U32(0x85EBCA6B))
    x = U32(U32(x ^ x >> U32(13)) * U32(0xC2B2AE35))
    return U32(x ^ x >> U32(16))


@inline
def uniform(key: int, counter: int) -> np.float32:
    """A number from -1 to 1."""
    return np.float32(np.int32(bits(key, counter))) * np.float32(2.0**-31)


@inline
def _encipher(key: int, index: int, side: int) -> int:
    left = np.int32((U32(index) + 0.5) * (1 / side))
    right = np.int32(index - left * side)
    for turn in range(4):
        total = np.int32(
            left + (U32((bits(key, right * 4 + turn) >> U32(16)) * U32(side)) >> U32(16))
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
