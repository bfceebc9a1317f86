"""The features that stand for one column, given its values in the training rows."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from briskmlp.data.tables.columns.column import Kind
from briskmlp.models.moments import moments

from .features import Feature, Features
from .shapes import LINEAR, MATCH, RAMP, SOFT, WAVE

PLAIN_LEVELS = 1000  # of a category, for a plain network: the commonest
SLOWEST_WAVE, WAVE_HEIGHT = 0.15, 0.42  # in cycles for each standard deviation; and its height
AT_ZERO = 0.25  # the place in a cycle that a gap takes, where the wave is 0
RICH_LEVELS, RARE = 40, 3  # rarer levels are left to their target means


def plain_features(
    raw: np.ndarray, kinds: Sequence[Kind], scaled: bool, weights: np.ndarray | None
) -> Features:
    """One input for each number, so that a network's weights line up with the columns."""
    mean, spread = moments(raw, weights)
    features: list[Feature] = []
    for j, kind in enumerate(kinds):
        if kind.coded:
            codes = np.unique(raw[raw[:, j] >= 0, j])[:PLAIN_LEVELS]
            features += [Feature(MATCH, j, code, 1, 1) for code in codes]
        elif not kind.ordered:
            continue  # a text's `Words` follow
        elif scaled:
            features.append(Feature(LINEAR, j, mean[j], 1 / spread[j], 0))
        else:
            features.append(Feature(LINEAR, j, 0, 1, mean[j]))
        if kind.calendar:
            features += _calendar(j, raw[:, j])
    return Features.of(len(kinds), features)


def smooth_features(j: int, column: np.ndarray, kind: Kind) -> Iterator[Feature]:
    """One-hot levels, or robust scaling with soft clipping (Holzmüller et al. 2024)."""
    if kind.coded:
        codes, counts = np.unique(column[column >= 0], return_counts=True)
        common = np.argsort(-counts, kind="stable")[:RICH_LEVELS]
        common = common[counts[common] >= (RARE if len(codes) > 10 else 1)]
        yield from (Feature(MATCH, j, code, 1, 1) for code in np.sort(codes[common]))
        return
    x = np.sort(column[np.isfinite(column) & kind.ordered])
    if 0 < len(x) < len(column):
        yield Feature(LINEAR, j, 0, 0, 1)  # 1 where it is missing
    if len(x) and x[0] < x[-1]:
        low, median, high = _quantiles(x, 4)[1:4]
        spread = max(high - low, moments(x[:, None], None)[1][0] / 20)
        if high == low or len(np.unique(x)) == 2:
            spread = (x[-1] - x[0]) / (1 if len(np.unique(x)) == 2 else 2)
        yield Feature(SOFT, j, median, 1 / spread, 0)
        if kind.calendar:
            yield from _calendar(j, x)


def bin_features(j: int, column: np.ndarray, bins: int) -> Iterator[Feature]:
    """Piecewise-linear bins (Gorishniy et al. 2022). A gap counts as the median."""
    x = np.sort(column[np.isfinite(column)])
    edges = bin_edges(x, bins).tolist() if len(x) and bins > 1 else []
    for low, high in pairwise(edges if len(edges) > 2 else []):
        if math.isfinite(scale := 1 / (high - low)):
            fill = min(max((x[len(x) // 2] - low) * scale, 0), 1) - 0.5
            yield Feature(RAMP, j, (low + high) / 2, scale, fill)


def wave_features(j: int, count: int, top: float, random: np.random.Generator) -> Iterator[Feature]:
    """Periodic embeddings (Gorishniy et al. 2022) of a column of ranks, with random phases.

    Frequencies are spread evenly over the octaves up to `top`, and are not learned: the inputs'
    multipliers choose among them. Faster waves start lower, so smooth answers come first.
    """
    for i in range(count):
        ratio = (top / SLOWEST_WAVE) ** ((i + random.random()) / count)
        frequency = SLOWEST_WAVE * ratio
        offset, height = random.random() / frequency, WAVE_HEIGHT / ratio**0.55
        yield Feature(WAVE, j, offset, frequency, AT_ZERO, height)


def bin_edges(ordered: np.ndarray, bins: int) -> np.ndarray:
    """From the least value to the greatest, with about as many rows between any two."""
    distinct = ordered[np.concatenate([[True], ordered[1:] != ordered[:-1]])]
    if len(distinct) <= bins + 1:
        return distinct
    edges = np.unique(_quantiles(ordered, bins))
    if len(edges) < 0.6 * bins:  # one value fills many bins: spend the others on the rest
        edges = np.union1d(edges, _quantiles(distinct, bins + 1 - len(edges)))
    return edges


def _calendar(j: int, days: np.ndarray) -> Iterator[Feature]:
    """The place in the year, the week and the day, where the dates can show one."""
    days = days[np.isfinite(days)]
    span = np.ptp(days) if len(days) else 0
    periods = [period for period in (365.2425, 7, 7 / 2, 7 / 3) if span > max(period, 14)]
    if (days % 1).any():
        periods += [1, 1 / 2, 1 / 3]
    for period in periods:
        for phase in (0.0, 0.25):
            yield Feature(WAVE, j, phase * period, 1 / period, AT_ZERO)


def _quantiles(ordered: np.ndarray, parts: int) -> np.ndarray:
    """Values of the column itself, so that the choice is the same at any scale."""
    return ordered[np.arange(parts + 1) * (len(ordered) - 1) // parts]
