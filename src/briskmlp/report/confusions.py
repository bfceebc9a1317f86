"""Ranking the cells of a confusion matrix, for the page and the terminal."""

import numpy as np


def commonest_confusions(counts: np.ndarray) -> np.ndarray:
    """An (actual, predicted) row for each kind of mistake that was made, the commonest first."""
    pairs = np.argwhere(counts)
    pairs = pairs[pairs[:, 0] != pairs[:, 1]]
    return pairs[np.argsort(-counts[*pairs.T], kind="stable")]
