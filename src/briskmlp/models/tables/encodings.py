"""Choosing a table's features from its training rows."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from briskmlp.models.moments import moments

from .features import LINEAR, MATCH, RAMP, SOFT, WAVE, Feature, Features

SAMPLE_CELLS = 4_000_000  # statistics come from rows spread over the table, this many cells in all
MOST_ONE_HOT = 1000  # levels of a column, which come commonest first
# Bins for a column, and for all columns together.
COARSE_BINS, COARSE_TOTAL = 10, 300
FINE_BINS, FINE_TOTAL = 40, 700


def learn_features(
    raw: np.ndarray,
    rows: np.ndarray | None,
    kinds: Sequence[str],
    encoding: str,
    weights: np.ndarray | None,
) -> list[Features]:
    """Features for the given `rows` of `raw`. The rich encoding gives three sets: smooth, coarsely
    binned and finely binned."""
    length = len(raw) if rows is None else len(rows)
    count = max(SAMPLE_CELLS // raw.shape[1], 2000)
    if length > count:
        some = np.sort(np.random.default_rng(0).choice(length, count, replace=False))
        rows = some if rows is None else rows[some]
    if rows is not None:
        raw, weights = raw[rows], None if weights is None else weights[rows]
    raw = np.asarray(raw)
    if encoding == "rich":
        return _rich(raw.astype(np.float64), kinds)
    return [Features.of(len(kinds), list(_plain(raw, kinds, encoding == "scaled", weights)))]


def _plain(
    raw: np.ndarray, kinds: Sequence[str], scaled: bool, weights: np.ndarray | None
) -> Iterator[Feature]:
    """One input for each number, so that a network's weights line up with the columns."""
    mean, spread = moments(raw, weights)
    for j, kind in enumerate(kinds):
        if kind == "category":
            yield from _one_hot(j, raw[:, j])
        elif scaled:
            yield LINEAR, j, mean[j], 1 / spread[j], 0
        else:
            yield LINEAR, j, 0, 1, mean[j]
        if kind == "date":
            yield from _calendar(j, raw[:, j])


def _rich(raw: np.ndarray, kinds: Sequence[str]) -> list[Features]:
    """Robust scaling and soft clipping (Holzmüller et al. 2024), and piecewise-linear bins
    (Gorishniy et al. 2022)."""
    smooth: list[Feature] = []
    numbers = {}
    for j, kind in enumerate(kinds):
        if kind == "category":
            smooth += _one_hot(j, raw[:, j])
            continue
        x = np.sort(raw[np.isfinite(raw[:, j]), j])
        if 0 < len(x) < len(raw):
            smooth.append((LINEAR, j, 0, 0, 1))  # 1 where it is missing
        if len(x) and x[0] < x[-1]:
            low, median, high = _quantiles(x, 4)[1:4]
            spread = max(high - low, x.std() / 20) if high > low else (x[-1] - x[0]) / 2
            distinct = np.unique(x)
            smooth.append((SOFT, j, median, 1 / (np.ptp(x) if len(distinct) == 2 else spread), 0))
            if len(distinct) > 2:
                numbers[j] = x, distinct
            if kind == "date":
                smooth += _calendar(j, x)

    def ramps(bins: int, total: int) -> list[Feature]:
        room = min(total // max(len(numbers), 1), max(len(raw) // 5, 4))
        bins, most = min(bins, room), min(3 * bins, room)
        return [ramp for j in numbers for ramp in _ramps(j, *numbers[j], bins, most)]

    coarse, fine = ramps(COARSE_BINS, COARSE_TOTAL), ramps(FINE_BINS, FINE_TOTAL)
    seen = set(coarse)
    features = Features.of(len(kinds), smooth + coarse + [f for f in fine if f not in seen])
    return [features.take(slice(max(len(x), 1))) for x in (smooth, smooth + coarse, features)]


def _one_hot(j: int, codes: np.ndarray) -> Iterator[Feature]:
    for code in np.unique(codes[(codes >= 0) & (codes < MOST_ONE_HOT)]):
        yield MATCH, j, code, 1, 1


def _calendar(j: int, days: np.ndarray) -> Iterator[Feature]:
    """The place in the year, the week and the day, where the dates can show one."""
    days = days[np.isfinite(days)]
    span = np.ptp(days) if len(days) else 0
    periods = [period for period in (365.2425, 7, 7 / 2, 7 / 3) if span > max(period, 14)]
    if (days % 1).any():
        periods += [1, 1 / 2, 1 / 3]
    for period in periods:
        for phase in (0.0, 0.25):
            yield WAVE, j, phase * period, 1 / period, 0.25


def _ramps(j: int, x: np.ndarray, distinct: np.ndarray, bins: int, most: int) -> Iterator[Feature]:
    if bins < 2:
        return
    if len(distinct) <= most:
        edges = distinct
    else:
        edges = np.unique(_quantiles(x, bins))
        if len(edges) < 0.6 * bins:  # one value fills many bins: spend the others on the rest
            edges = np.union1d(edges, _quantiles(distinct, bins + 1 - len(edges)))
    median = x[len(x) // 2]
    for low, high in pairwise(edges.tolist()):
        if math.isfinite(scale := 1 / (high - low)):
            yield RAMP, j, (low + high) / 2, scale, min(max((median - low) * scale, 0), 1) - 0.5


def _quantiles(ordered: np.ndarray, parts: int) -> np.ndarray:
    """Values of the column itself, so that the choice is the same at any scale."""
    return ordered[np.arange(parts + 1) * (len(ordered) - 1) // parts]
