"""Which rows train a network, and which judge it."""

import math
from typing import Any, NamedTuple

import numpy as np

from briskmlp.checks import is_sparse

from .settings import Settings

TIME_FOLDS, TIME_SHARE = 4, 0.15  # so many periods, each of that share of the rows, are held out
BLOCK_CELLS = 1 << 20
MEASURED = 32  # a column with so many distinct fractions is a measurement, and not a choice


class Fold(NamedTuple):
    train: np.ndarray | None  # None: every row
    held_out: np.ndarray | None


EVERY_ROW = Fold(None, None)


class Split(NamedTuple):
    """Network i trains on fold i, and the folds come round again if there are more networks."""

    folds: list[Fold]
    # Rows with the same number stay together, here and in any further split of the training rows.
    units: np.ndarray | None = None
    in_time: bool = False  # no fold then trains on the latest rows

    def with_weight(self, weights: np.ndarray | None) -> "Split":
        """Without the folds whose training rows all have a weight of 0, and so teach nothing."""
        if weights is None:
            return self
        folds = [fold for fold in self.folds if fold.train is None or weights[fold.train].any()]
        return self._replace(folds=folds) if folds else Split([EVERY_ROW], self.units)


def make_folds(
    targets: np.ndarray, settings: Settings, units: np.ndarray | None = None
) -> list[Fold]:
    """Up to `settings.networks` folds, which each hold out another `settings.validation` of the
    units: spread over the classes, but never a class's last."""
    rows = np.arange(len(targets), dtype=np.int32)
    firsts = rows if units is None else np.unique(units, return_index=True)[1]
    if not settings.validation or len(firsts) < 2:
        return [EVERY_ROW]
    random = np.random.default_rng(settings.seed)
    order = random.permutation(len(firsts))
    if targets.ndim == 1:
        order = order[np.argsort(targets[firsts[order]], kind="stable")]
    size = math.ceil(settings.validation * len(firsts) - 1e-9)
    count = max(1, min(settings.networks or 1, round(1 / settings.validation), len(firsts)))
    most = len(firsts) - 1 if count == 1 else len(firsts)  # a lone fold needs a unit to train on
    wanted = min(size * count, most)
    # Evenly spaced places in that order, so that each class gives its share.
    chosen = order[((np.arange(wanted) + random.random()) * len(order) / wanted).astype(np.int64)]
    parts = np.full(len(firsts), -1, np.int16)
    parts[chosen] = np.arange(wanted) % count
    if units is not None:
        parts = parts[np.unique(units, return_inverse=True)[1]]
    folds = [_fold(targets, parts != i, parts == i) for i in range(count)]
    return [fold for fold in folds if fold.held_out is not None] or [EVERY_ROW]


def split_in_time(
    targets: np.ndarray, times: np.ndarray, settings: Settings, groups: np.ndarray | None = None
) -> Split:
    """Each fold holds out a later period than all that it trains on and, with `groups`, holds out
    only groups that it has never seen."""
    count = min(settings.networks or 1, TIME_FOLDS)
    share = TIME_SHARE if count > 1 else settings.validation or 0
    ordered = np.sort(times)
    if ordered[0] == ordered[-1]:
        raise ValueError("all rows have the same time, so there is no later period to hold out")
    second = ordered[ordered.searchsorted(ordered[0], "right")]
    places = [min(int(len(times) * (1 - share * n)), len(times) - 1) for n in range(count, 0, -1)]
    starts = np.unique(np.maximum(ordered[places], second))
    if groups is None:
        periods = starts.searchsorted(times, "right") - 1
        folds = [_fold(targets, periods < i, periods == i) for i in range(len(starts))]
    else:
        parts = np.random.default_rng(settings.seed).permutation(groups.max() + 1)[groups]
        parts, late = parts % TIME_FOLDS, times >= starts[0]
        folds = [_fold(targets, ~late & (parts != i), late & (parts == i)) for i in range(count)]
    folds = [fold for fold in folds if fold.held_out is not None]
    # Learned encodings then see what a period is like from other periods alone.
    eras = ordered[np.arange(1, 16) * len(times) // 16].searchsorted(times, "right")
    return Split(folds or [EVERY_ROW], eras if groups is None else groups, bool(folds))


def _fold(targets: np.ndarray, train: np.ndarray, held_out: np.ndarray) -> Fold:
    """From masks of the rows. A class that training would lack is not held out, even if that
    parts a unit: its other rows are of other classes, and so are not given away."""
    if targets.ndim == 1:
        is_taught = np.bincount(targets[train], minlength=targets.max() + 1) > 0
        untaught = held_out & ~is_taught[targets]
        train, held_out = train | untaught, held_out & ~untaught
    if not (train.any() and held_out.any()):
        return EVERY_ROW
    return Fold(np.flatnonzero(train).astype(np.int32), np.flatnonzero(held_out).astype(np.int32))


def row_hashes(raw: Any) -> np.ndarray:
    """A 64-bit number for each row of an array or a sparse matrix, which equal rows share."""
    factors = np.random.default_rng(0).integers(2**64, size=raw.shape[1], dtype=np.uint64) | 1

    def bits(values: np.ndarray) -> np.ndarray:
        if values.dtype == np.uint8:
            return values
        words = np.where(np.isnan(values), np.nan, values + np.float64(0)).view(np.uint64)
        return words ^ words >> np.uint64(32)  # a product would lose the sign and the exponent

    if is_sparse(raw):
        totals = np.cumsum(bits(raw.data) * factors[raw.indices], dtype=np.uint64)
        return np.diff(np.concatenate([np.zeros(1, np.uint64), totals])[raw.indptr])
    step = max(BLOCK_CELLS // raw.shape[1], 1)
    return np.concatenate([bits(raw[i : i + step]) @ factors for i in range(0, len(raw), step)])


def copies(raw: Any) -> np.ndarray | None:
    """A number for each row, which rows with identical inputs share. None if there are none, or if
    they are no copies (see `repeats_by_nature`)."""
    _, units, counts = np.unique(row_hashes(raw), return_inverse=True, return_counts=True)
    return None if counts.max() == 1 or repeats_by_nature(raw, counts) else units


def repeats_by_nature(raw: Any, counts: np.ndarray) -> bool:
    """Whether the inputs have so few possible values that new rows will repeat old ones, as with a
    truth table or two categories. To hold out all rows with some inputs would then leave a hole in
    training, and the score would be of a case that never comes.

    `counts` says how often each distinct row occurs.
    """
    rows = raw.shape[0]
    if is_sparse(raw):
        return 10 * len(counts) <= rows and len(np.unique(raw.data)) < MEASURED
    chance = 1.0  # that two rows agree, if the columns are independent
    for column in np.asarray(raw[:: rows // 5000 + 1]).T:
        values, times = np.unique(column, return_counts=True)
        if np.count_nonzero(values[np.isfinite(values)] % 1) >= MEASURED:
            return False
        chance *= float(times @ (times - 1.0)) / max(len(column) * (len(column) - 1), 1)
    equal_pairs, by_chance = counts @ (counts - 1.0), chance * rows * (rows - 1)
    return 10 * len(counts) <= rows or equal_pairs <= 3 * by_chance


def combined(first: np.ndarray, second: np.ndarray | None) -> np.ndarray:
    """Units that keep together whatever either keeps together."""
    if second is None:
        return first
    from scipy.sparse import coo_array, csgraph

    offset, size = first.max() + 1, first.max() + second.max() + 2
    links = coo_array((np.ones(len(first), bool), (first, second + offset)), (size, size))
    return csgraph.connected_components(links, directed=False)[1][first]
