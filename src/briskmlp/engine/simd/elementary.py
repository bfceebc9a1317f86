"""exp, log and their kin as short polynomials, which LLVM vectorises; libm's calls it cannot.

Each is good to a few units in the last place, in float32 and in float64.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .emit import llvm_call, operation
from .jit import generic, inline

# For a function of `math` or NumPy, the kernel that stands in for it.
REPLACEMENTS: dict[Any, Any] = {}


def _replacing(*originals: Any) -> Callable[[Any], Any]:
    """Define a kernel by a factory that takes the float type and its limits."""

    def define(factory: Any) -> Any:
        def for_type(x: Any) -> Any:
            real = np.float32 if x.name == "float32" else np.float64
            return factory(real, np.finfo(real))

        REPLACEMENTS.update(dict.fromkeys(originals, function := generic(for_type)))
        return function

    return define


@intrinsic
def _view(_: Any, x: Any) -> Any:
    """The bits of a float as an integer of its size, or the reverse."""
    is_float = isinstance(x, types.Float)
    other = getattr(types, f"{'int' if is_float else 'float'}{x.bitwidth}")

    def emit(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.bitcast(values[0], context.get_value_type(other))

    return other(x), emit


@intrinsic
def _polynomial(_: Any, coefficients: Any, x: Any) -> Any:
    """By Horner's rule, written out: an inner loop would keep the caller's from vectorising."""

    @operation(x, coefficients, x)
    def emit(builder: Any, coefficients: Any, x: Any) -> Any:
        total, *others = cgutils.unpack_tuple(builder, coefficients)
        for coefficient in others:
            name = f"llvm.fmuladd.{x.type.intrinsic_name}"
            total = llvm_call(builder, name, x.type, total, x, coefficient)
        return total

    return emit


@cache
def _split_exp(real: Any, info: Any) -> Any:
    """A kernel that gives (power of two, rest), where exp(x) = power * (1 + rest)."""
    whole = np.int32 if info.bits == 32 else np.int64
    # (exp(x) - 1) / x, fitted where the reduced x lies. Taylor's series needs two terms more.
    series = np.polynomial.Polynomial([1 / math.factorial(n) for n in range(1, 18)])
    fitted = series.convert([-0.35, 0.35], np.polynomial.Chebyshev).cutdeg(
        4 if info.bits == 32 else 10
    )
    terms = tuple(map(real, fitted.convert(kind=np.polynomial.Polynomial).coef[::-1]))
    lowest, highest = real((info.minexp - 1) * math.log(2)), real(info.maxexp * math.log(2))
    # Adding `magic` rounds to a whole number, and leaves it in the low bits as a biased exponent.
    magic, shift = real(1.5 * 2**info.nmant + info.maxexp - 1), info.nmant
    ln2, log2_e = real(math.log(2)), real(1.4426950409)

    @inline
    def split(x: Any) -> Any:
        x = lowest if x < lowest else real(x)
        x = highest if x > highest else x
        rounded = real(x * log2_e + magic)
        n = rounded - magic
        rest = x - n * ln2
        return _view(whole(_view(rounded) << shift)), rest * _polynomial(terms, rest)

    return split


@_replacing(math.exp, np.exp)
def exp(real: Any, info: Any) -> Any:
    split = _split_exp(real, info)

    def function(x: Any) -> Any:
        power, rest = split(x)
        return power * (real(1) + rest)

    return function


@_replacing(math.tanh, np.tanh)
def tanh(real: Any, info: Any) -> Any:
    split = _split_exp(real, info)

    def function(x: Any) -> Any:
        power, rest = split(real(-2) * abs(x))
        less_one = power * rest + (power - real(1))  # exp - 1, exact near zero
        return math.copysign(less_one / (real(2) + less_one), x)

    return function


@_replacing(math.log, np.log)
def log(real: Any, info: Any) -> Any:
    whole = np.int32 if info.bits == 32 else np.int64
    terms = tuple(real(2 / n) for n in range(9 if info.bits == 32 else 21, 0, -2))
    root_half, shift, ln2 = real(math.sqrt(0.5)).view(whole), info.nmant, real(math.log(2))

    def function(x: Any) -> Any:
        # x = m * 2**n with m near 1, and log(m) = 2 * atanh(s).
        bits = _view(real(x))
        n = np.int32(whole(bits - root_half) >> shift)
        m = _view(whole(bits - (n << shift)))
        s = (m - real(1)) / (m + real(1))
        result = real(n) * ln2 + s * _polynomial(terms, s * s)
        edge = real(-np.inf) if x == real(0) else real(x) if x > real(0) else real(np.nan)
        return result if (x > real(0)) & (x < real(np.inf)) else edge

    return function


@_replacing(math.log1p, np.log1p)
def log1p(real: Any, info: Any) -> Any:
    def function(x: Any) -> Any:
        rounded = real(1) + real(x)
        lost = (x - (rounded - real(1))) / rounded
        return log(rounded) + (lost if abs(x) < real(1) else real(0))

    return function


@generic
def power(x: Any, exponent: Any) -> Any:
    """x ** exponent. Its error grows with the result's logarithm."""
    if not isinstance(x, types.Float) or not isinstance(exponent, types.Float):
        return lambda x, exponent: x**exponent  # whole powers are products, which vectorise
    real = np.float32 if x.name == exponent.name == "float32" else np.float64

    def function(x: Any, exponent: Any) -> Any:
        if exponent == real(2):
            return real(x) * real(x)
        size = real(1) if exponent == real(0) else exp(real(exponent) * log(abs(real(x))))
        half = real(0.5) * real(exponent)
        is_even, is_whole = np.floor(half) == half, np.floor(exponent) == exponent
        return size if (x >= real(0)) | is_even else -size if is_whole else real(np.nan)

    return function


REPLACEMENTS.update(dict.fromkeys((pow, math.pow, np.power), power))
