"""The mean and spread of columns, with no copy of the table."""

import math

import numpy as np

from briskmlp.engine.simd import jit
from briskmlp.engine.simd.loops import independent
from briskmlp.engine.simd.pointers import Doubles, Source
from briskmlp.network.examples import readable


def moments(values: np.ndarray, weights: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and spread, without its gaps. A constant's spread is its size, or 1."""
    values = readable(values, np.dtype(np.float64))
    weights = np.full(len(values), 1 if weights is None else weights, np.float64)
    found = np.zeros((5, values.shape[1]))
    jit.entry(fill_in_moments, values.dtype)(values, *values.shape, weights, found)
    return found[0], found[1]


def fill_in_moments(
    values: Source, rows: int, columns: int, weights: Doubles, out: Doubles
) -> None:
    mean, spread, total, unit = out, out + columns, out + 2 * columns, out + 3 * columns
    drift = out + 4 * columns  # the first mean's rounding error, which would pass for a spread
    for i in range(rows):
        row, weight = values + i * columns, weights[i]
        for j in range(independent(columns)):
            known = abs(np.float64(row[j])) < math.inf
            x = np.float64(row[j]) if known and weight > 0 else 0.0
            mean[j] += weight * x
            total[j] += weight if known else 0.0
            unit[j] = max(unit[j], abs(x)) + 0.0  # the added zero is as in `lifting.activate`
    for j in range(columns):
        total[j] = max(total[j], 1e-300)
        mean[j] /= total[j]
        unit[j] = 1 / max(unit[j], 1e-300)  # so that no square overflows or vanishes
    for i in range(rows):
        row, weight = values + i * columns, weights[i]
        for j in range(independent(columns)):
            x = np.float64(row[j])
            away = (x - mean[j]) * unit[j] if abs(x) < math.inf and weight > 0 else 0.0
            drift[j] += weight * away
            spread[j] += weight * away * away
    for j in range(columns):
        error = drift[j] / total[j]
        mean[j] += error / unit[j]
        spread[j] = math.sqrt(max(spread[j] / total[j] - error * error, 0.0)) / unit[j]
        if not max(1e-12 * abs(mean[j]), 1e-300) < spread[j] < math.inf:
            spread[j] = max(abs(mean[j]), 1.0)
