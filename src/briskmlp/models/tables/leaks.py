"""Finding columns that nearly give the target away."""

import numpy as np

from briskmlp.models.derived.gains import group_sums
from briskmlp.models.model import Data

MOST_ROWS, BINS = 6000, 40
# The share of the target's variation that one column must explain. Real measurements can come
# close with classes: petal width explains nine tenths of an iris's species.
SUSPECT = {"classes": 0.97, "numbers": 0.9}


def telltale_columns(data: Data, categorical: list[bool]) -> dict[int, float]:
    """For each suspect column, how much of the target it explains on rows that it did not see."""
    rows = np.random.default_rng(0).permutation(min(len(data.targets), MOST_ROWS))
    rows = rows * len(data.targets) // len(rows)
    raw, y, half = data.raw[rows], data.targets[rows], len(rows) // 2
    are_classes = y.ndim == 1
    if half < 15 or raw.shape[1] < 2:
        return {}
    if are_classes:
        y = (y[:, None] == np.argsort(-np.bincount(y))[:BINS]).astype(float)
    y = y - y[:half].mean(0)
    spread, bins, found = (y[half:] ** 2).sum(), min(BINS, half // 4), {}
    if not spread:
        return {}
    for j in range(raw.shape[1]):
        _, groups, counts = np.unique(raw[:, j], return_inverse=True, return_counts=True)
        if len(counts) > bins and not categorical[j]:
            ranks = np.cumsum(counts) - counts
            groups = ranks[groups] * bins // len(groups)
        sums = group_sums(groups[:half], y[:half], groups.max() + 1)
        means = sums[:, :-1] / np.maximum(sums[:, -1:], 1)
        explained = 1 - ((y[half:] - means[groups[half:]]) ** 2).sum() / spread
        if explained > SUSPECT["classes" if are_classes else "numbers"]:
            found[j] = float(explained)
    return found
