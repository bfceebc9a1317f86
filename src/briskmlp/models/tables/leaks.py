"""Finding columns that nearly give the target away."""

import numpy as np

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
        y = 1.0 * (y[:, None] == np.argsort(-np.bincount(y))[:BINS])
    y = y - y[:half].mean(0)
    spread, found = (y[half:] ** 2).sum(), {}
    for j in range(raw.shape[1] if spread else 0):
        values, groups = np.unique(raw[:, j], return_inverse=True)
        bins = min(BINS, half // 4)
        if len(values) > bins and not categorical[j]:
            groups = np.searchsorted(np.sort(groups), groups) * bins // len(groups)
        sums = np.zeros((groups.max() + 1, y.shape[1]))
        np.add.at(sums, groups[:half], y[:half])
        means = sums / np.maximum(np.bincount(groups[:half], minlength=len(sums)), 1)[:, None]
        explained = 1 - ((y[half:] - means[groups[half:]]) ** 2).sum() / spread
        if explained > SUSPECT["classes" if are_classes else "numbers"]:
            found[j] = float(explained)
    return found
