"""How much a grouping of the rows tells about their targets."""

import numpy as np

from briskmlp.engine.simd import jit
from briskmlp.engine.simd.pointers import Doubles, Ints

PRIORS = np.array([1.0, 4, 16, 64])  # rows' worth of the overall mean that is added to each group


def gain(codes: np.ndarray, residuals: np.ndarray) -> tuple[float, float]:
    """The fall in squared error if each row is given the shrunken mean of its group's other rows,
    and the prior that makes it greatest. A grouping that is no use gains about nothing.

    `codes` is int32, from 0 up to fewer than the rows. `residuals` is float64 (rows, targets),
    centred. With a mean square of 1, gains compare with a chi-squared statistic.
    """
    (rows, width), groups = residuals.shape, int(codes.max()) + 1
    sums, falls = np.zeros((groups, width + 2)), np.zeros(len(PRIORS))
    compiled = jit.entry(measure, residuals.dtype)
    compiled(codes, residuals, rows, width, groups, sums, PRIORS, len(PRIORS), falls)
    best = falls.argmax()
    return max(falls[best], 0.0), PRIORS[best]


def measure(
    codes: Ints,
    residuals: Doubles,
    rows: int,
    width: int,
    groups: int,
    sums: Doubles,  # for each group: its rows, their summed squares, and each target's sum
    priors: Doubles,
    prior_count: int,
    falls: Doubles,
) -> None:
    for i in range(rows):
        group, row = sums + codes[i] * (width + 2), residuals + i * width
        group[0] += 1
        for k in range(width):
            group[1] += row[k] * row[k]
            group[2 + k] += row[k]
    for g in range(groups):
        group, squared_sum = sums + g * (width + 2), 0.0
        count, squares = group[0], group[1]
        if count < 2:
            continue
        for k in range(width):
            squared_sum += group[2 + k] * group[2 + k]
        for p in range(prior_count):
            share = 1 / (count - 1 + priors[p])
            spread = share * ((count - 2) * squared_sum + squares)
            falls[p] += share * (2 * (squared_sum - squares) - spread)


def group_sums(codes: np.ndarray, values: np.ndarray, groups: int) -> np.ndarray:
    """For each group, the sum of each column of `values`, and last its number of rows."""
    sums = [np.bincount(codes, column, groups) for column in values.T]
    return np.column_stack([*sums, np.bincount(codes, minlength=groups)])
