"""Checks on settings, with messages that name the setting, and on the kind of a matrix."""

import math
from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any, TypeVar

T = TypeVar("T")


def choose(what: str, name: object, choices: Mapping[str, T]) -> T:
    if isinstance(name, str) and (key := name.lower()) in choices:
        return choices[key]
    raise ValueError(f"unknown {what} {name!r}: choose from {', '.join(choices)}")


def pair(what: str, value: object) -> Sequence[Any]:
    if isinstance(value, Sequence) and len(value) == 2:
        return value
    raise ValueError(f"{what} must be a pair: inputs, and their targets")


def whole(what: str, value: object, least: int = 1) -> int:
    if isinstance(value, int | Integral) and not isinstance(value, bool) and int(value) >= least:
        return int(value)
    raise ValueError(f"{what} must be a whole number, {least:d} or more, not {value!r}")


def number(what: str, value: object, *, zero: bool = True, below: float = math.inf) -> float:
    """A number from 0 (or, without `zero`, above it) up to but not including `below`."""
    if isinstance(value, float | Real) and 0 <= float(value) < below and (zero or value != 0):
        return float(value)
    limit = "" if below == math.inf else f" and below {below:g}"
    raise ValueError(f"{what} must be {'0 or more' if zero else 'above 0'}{limit}, not {value!r}")


def is_sparse(matrix: object) -> bool:
    """Whether it is one of SciPy's sparse matrices, without the time that SciPy takes to import."""
    return hasattr(matrix, "tocsr")


def as_dense(matrix: Any) -> Any:
    return matrix.toarray() if is_sparse(matrix) else matrix
