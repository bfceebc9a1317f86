"""A quick look at a fold's training rows: which columns matter, and which to derive from them.

A sum of one-column effects is fitted first. What is then worth deriving is whatever explains the
residuals of that sum, since a network would be slow to find it.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from briskmlp.data.tables.columns.column import Kind
from briskmlp.models.features.encodings import bin_edges

from .column import Derived
from .gains import gain, group_sums
from .ranks import OPERATIONS, Rank
from .target_means import KEY_SPAN, TargetMeans
from .whitening import MOST_WHITENED, Whitened

BINS, PAIR_BINS = 16, 6
MANY_LEVELS = 10  # from here a category also gets its target means
MOST_FITTED, MOST_PAIRED = 300, 24  # columns, the most telling first
MOST_CROSSES, MOST_COMBINATIONS = 20, 24
COMBINATION_ROWS = 5000
MAP_BINS, MOST_MAPPED, MOST_MAPS = (16, 40, 100), 10, 3  # columns, and maps of each fineness
LEAST_GAIN = 6.0  # for a derived column. One that is no use seldom reaches it.


class Findings(NamedTuple):
    strengths: np.ndarray  # of each raw column: about a chi-squared statistic
    significant: np.ndarray  # for each: whether it adds to what the stronger ones tell
    derived: list[Derived]  # not yet learned


class Survey:
    """Holds what does not depend on targets, for all folds. The rows are in a random order."""

    def __init__(self, raw: np.ndarray, kinds: Sequence[Kind]) -> None:
        self.raw, self.kinds = np.asfortranarray(raw, np.float64), kinds
        self.codes, self.edges = cache(self._codes), cache(self._edges)
        self.combination_codes = cache(self._combination_codes)

    def _edges(self, j: int, bins: int) -> np.ndarray | None:
        """Between values, so that no rounding moves one to another bin. None for levels."""
        if not bins or self.kinds[j].coded:
            return None
        x = np.sort(self.raw[np.isfinite(self.raw[:, j]), j])
        if not len(x) or x[0] == x[-1] or not self.kinds[j].ordered:
            return np.zeros(1)
        inner = bin_edges(x, bins)[1:]
        # All later dates and larger numbers will fall in the last bin, so it must have its share.
        if len(inner) >= bins and len(x) - x.searchsorted(inner[-1]) < len(x) / bins / 2:
            inner = inner[:-1]
        share = 0.5 - 1 / 99  # exactly halfway is a round number, which a later row may have
        return share * inner + (1 - share) * x[x.searchsorted(inner) - 1]

    def _codes(self, sources: tuple[int, ...], bins: tuple[int, ...]) -> np.ndarray:
        """Each row's group, from 0, by one column or two. 0 bins takes whole numbers as levels."""
        if len(sources) == 1:
            key = self._means(sources, bins).key(self.raw)
        else:
            a, b = (self.codes((j,), (n,)) for j, n in zip(sources, bins, strict=True))
            key = a.astype(np.int64) * (b.max() + 1) + b
        if np.ptp(key) < len(key):
            return (key - key.min()).astype(np.int32)
        return np.unique(key, return_inverse=True)[1].astype(np.int32)

    def _means(self, sources: tuple[int, ...], bins: tuple[int, ...]) -> TargetMeans:
        return TargetMeans(sources, tuple(map(self.edges, sources, bins)))

    def _combination_codes(self, sources: tuple[int, int], operation: str) -> np.ndarray:
        with np.errstate(over="ignore"):  # infinity still falls in the last bin
            x = Rank(sources, operation).number(self.raw[:COMBINATION_ROWS]).astype(np.float32)
        some = np.sort(x[:400])
        codes = np.isnan(x) * np.uint8(BINS)
        for edge in some[np.arange(1, BINS) * len(some) // BINS]:
            codes += x > edge
        return codes

    def findings(self, rows: np.ndarray, targets: np.ndarray) -> Findings:
        """From the given rows alone, in rising order, whose targets are as in a `Sample`."""
        strengths, significant, residuals = self._fit_each_column(rows, targets)
        best = np.argsort(-strengths, kind="stable")[:MOST_FITTED].tolist()
        best = [j for j in best if self.kinds[j].ordered or self.kinds[j].coded]
        codes = [j for j in best if self._holds_codes(j, rows, residuals)]
        significant[codes], strengths[codes] = True, np.maximum(strengths[codes], strengths.mean())
        bins = {j: 0 if j in codes else PAIR_BINS for j in best}
        categories = [j for j, kind in enumerate(self.kinds) if kind.coded]
        many = [j for j in categories if self.codes((j,), (BINS,)).max() >= MANY_LEVELS]
        derived: list[Derived] = [self._means((j,), (0,)) for j in many + codes]
        derived += self._crosses(sorted(best[:MOST_PAIRED]), bins, rows, residuals)
        measured = [j for j in best if self.kinds[j].ordered and bins[j]]
        measured = [j for j in measured if self.codes((j,), (BINS,)).max() > PAIR_BINS]
        derived += self._combinations(sorted(measured[:MOST_PAIRED]), rows, residuals)
        derived += self._maps(sorted(measured[:MOST_MAPPED]), rows, residuals)
        varied = [
            j for j in best if self.kinds[j].arithmetic and self.codes((j,), (BINS,)).max() > 3
        ]
        if len(varied := varied[: min(MOST_WHITENED, len(rows) // 8)]) > 2:
            derived.append(Whitened(tuple(sorted(varied))))
        return Findings(strengths, significant, derived)

    def residuals(self, targets: np.ndarray) -> np.ndarray:
        """What the sum of one-column effects leaves of all rows' targets, scaled as they are."""
        return self._fit_each_column(np.arange(len(targets)), targets)[2] if self.kinds else targets

    def _fit_each_column(
        self, rows: np.ndarray, targets: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Twice round the columns, the strongest first, each takes what it can of the residuals."""
        width, residuals = len(self.kinds), targets.copy()
        alone = np.array([self._take(j, rows, residuals, math.inf) for j in range(width)])
        least, added = 2 * math.log(width) + 1, np.zeros(width)
        for j in 2 * np.argsort(-alone, kind="stable")[:MOST_FITTED].tolist():
            if (found := self._take(j, rows, residuals, least)) > least:
                added[j] += found
                residuals /= np.sqrt((residuals**2).sum() / len(rows)) or 1
        return alone + 3 * added, added > 0, residuals

    def _take(self, j: int, rows: np.ndarray, residuals: np.ndarray, least: float) -> float:
        """A column's gain, as a trend or by its bins. If over `least`, its effect is subtracted."""
        codes = self.codes((j,), (BINS,))[rows]
        by_bins, prior = gain(codes, residuals)
        trend = codes - codes.mean()
        slopes = trend @ residuals / (trend @ trend or 1)
        by_trend = (not self.kinds[j].coded) * (slopes @ slopes * (trend @ trend) - 2)
        if by_trend > max(by_bins, least):
            residuals -= trend[:, None] * slopes
        elif by_bins > least:
            residuals -= _others_means(codes, residuals, prior)
        return max(by_bins, by_trend)

    def _holds_codes(self, j: int, rows: np.ndarray, residuals: np.ndarray) -> bool:
        """Whether a number's exact values tell what its size does not, as with postcodes."""
        x = self.raw[:, j]
        if not self.kinds[j].arithmetic or (x % 1 > 0).any() or (np.abs(x) >= KEY_SPAN).any():
            return False
        codes = self.codes((j,), (0,))[rows]
        levels = np.count_nonzero(np.bincount(codes))
        return bool(levels > BINS and gain(codes, residuals)[0] > LEAST_GAIN)

    def _crosses(
        self, columns: list[int], bins: dict[int, int], rows: np.ndarray, residuals: np.ndarray
    ) -> list[Derived]:
        pairs = [((a, b), (bins[a], bins[b])) for a, b in combinations(columns, 2)]
        gains = np.array([gain(self.codes(*pair)[rows], residuals)[0] for pair in pairs])
        best = np.argsort(-gains, kind="stable")[:MOST_CROSSES]
        return [self._means(*pairs[i]) for i in best if gains[i] > LEAST_GAIN]

    def _maps(self, columns: list[int], rows: np.ndarray, residuals: np.ndarray) -> list[Derived]:
        """Finer crosses of two numbers, as latitude and longitude need."""
        residuals, maps = residuals.copy(), []
        for bins in MAP_BINS:
            fine = [j for j in columns if self.codes((j,), (bins,)).max() > bins / 3]
            choices = [(pair, (bins, bins)) for pair in combinations(fine, 2)]
            chosen = _choose(
                choices, lambda c: self.codes(*c)[rows], residuals, MOST_MAPS, 2 * LEAST_GAIN
            )
            maps += [self._means(*choice) for choice in chosen]
        return list(maps)

    def _operations(self, pair: tuple[int, int]) -> Iterable[str]:
        """Of a date, only the time since another date means anything."""
        dates = sum(self.kinds[j].calendar for j in pair)
        return OPERATIONS if dates == 0 else ["difference"] if dates == 2 else []

    def _combinations(
        self, columns: list[int], rows: np.ndarray, residuals: np.ndarray
    ) -> list[Derived]:
        rows = rows[rows < COMBINATION_ROWS]
        choices = [(pair, x) for pair in combinations(columns, 2) for x in self._operations(pair)]

        def codes(choice: Any) -> np.ndarray:
            return self.combination_codes(*choice)[rows].astype(np.int32)

        some = residuals[: len(rows)].copy()
        chosen = _choose(choices, codes, some, MOST_COMBINATIONS, LEAST_GAIN) if len(rows) else []
        return [Rank(*choice) for choice in chosen]


def _choose(
    choices: list[Any],
    codes: Callable[[Any], np.ndarray],
    residuals: np.ndarray,
    most: int,
    least: float,
) -> list[Any]:
    """The groupings that gain most. Each takes half of what it explains out of `residuals`, so that
    the next differs from it."""
    gains, chosen = np.array([gain(codes(choice), residuals)[0] for choice in choices]), []
    for i in np.argsort(-gains, kind="stable")[: 4 * most]:
        if gains[i] <= least:
            break
        found, prior = gain(own := codes(choices[i]), residuals)
        if found > least:
            residuals -= _others_means(own, residuals, prior) / 2
            chosen.append(choices[i])
    return chosen[:most]


def _others_means(codes: np.ndarray, values: np.ndarray, prior: float) -> np.ndarray:
    """For each row, the shrunken mean of the other rows of its group."""
    sums = group_sums(codes, values, codes.max() + 1)[codes]
    return (sums[:, :-1] - values) / (sums[:, -1:] - 1 + prior)
