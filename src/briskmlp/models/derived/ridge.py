"""Ridge regression on texts, for several folds at once.

It is solved in the dual by conjugate gradients, so a step is one pass over the sparse terms for all
folds together. The penalty falls until the held-out folds gain no more, each solution starting from
the one before. Each target takes its best penalty, and is scaled to fit the held-out folds, so that
its answers are of one size whichever penalty that was.
"""

from typing import Any, NamedTuple

import numpy as np

PENALTIES = (20.0, 5.0, 1.5, 0.5, 0.15, 0.04)
TOLERANCE = 1e-3  # of the squared residual
FEWEST_STEPS, MOST_STEPS, EFFORT = 6, 30, 2e7  # for each penalty; steps times entries
LEAST_RISE = 1.004  # of the variance explained, for which a lower penalty is worth trying


class TermVectors(NamedTuple):
    """A row for each text, as a product that is several times as sparse unmultiplied."""

    terms: Any  # sparse (texts, terms)
    buckets: Any  # sparse (terms, buckets)

    def times(self, weights: np.ndarray) -> np.ndarray:
        return self.terms @ (self.buckets @ weights)

    def transposed_times(self, values: np.ndarray) -> np.ndarray:
        return self.buckets.T @ (self.terms.T @ values)


def ridge(
    vectors: TermVectors, texts: np.ndarray, targets: np.ndarray, folds: np.ndarray, count: int
) -> np.ndarray:
    """Weights (buckets, count + 1, targets): learned without each fold in turn, and from all rows.

    For each row, `texts` has its place in `vectors`, and `folds` its fold, below `count`.
    """
    shape = vectors.terms.shape[0], count + 1
    cells = texts * (count + 1) + folds
    columns = [np.bincount(cells, x, np.prod(shape)).reshape(shape) for x in (None, *targets.T)]
    held_out = np.stack(columns, 2).astype(np.float32)  # for each text and fold: rows, then sums
    taught = held_out.sum(1, keepdims=True) - held_out
    roots = np.sqrt(taught[..., :1])  # the rows that have one text count as one, with a weight
    wanted = taught[..., 1:] / np.maximum(roots, 1) * (roots > 0)

    def weights(duals: np.ndarray) -> np.ndarray:
        return vectors.transposed_times((roots * duals).reshape(shape[0], -1))

    def answers(duals: np.ndarray) -> np.ndarray:
        return vectors.times(weights(duals)).reshape(duals.shape)

    duals, fitted = np.zeros_like(wanted), np.zeros_like(wanted)
    best, explained = np.zeros_like(wanted), np.zeros(targets.shape[1])
    steps = min(max(int(EFFORT / (vectors.terms.nnz + 1)), FEWEST_STEPS), MOST_STEPS)
    for penalty in PENALTIES:
        residual = wanted - roots * fitted - penalty * duals
        scale = 1 / (roots**2 + penalty)  # Jacobi's preconditioner
        direction = scale * residual
        size, enough = _dots(residual, direction), TOLERANCE * _dots(wanted, scale * wanted).sum()
        for _ in range(steps):
            if size.sum() <= enough:
                break
            change = answers(direction)
            product = roots * change + penalty * direction
            step = size / (_dots(direction, product) + 1e-30)
            duals += step * direction
            fitted += step * change
            residual -= step * product
            size, last = _dots(residual, scale * residual), size
            direction = scale * residual + size / (last + 1e-30) * direction
        agreement = np.maximum((held_out[..., 1:] * fitted).sum((0, 1), float), 0)
        slopes = agreement / ((held_out[..., :1] * fitted**2).sum((0, 1), float) + 1e-30)
        before, is_better = explained.sum(), slopes * agreement > explained
        best[..., is_better] = (duals * slopes)[..., is_better]
        explained = np.maximum(explained, slopes * agreement)
        if 0 < explained.sum() < before * LEAST_RISE or (not explained.any() and penalty < 1):
            break
    return weights(best).reshape(-1, *wanted.shape[1:])


def _dots(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("i...,i...->...", a, b)
