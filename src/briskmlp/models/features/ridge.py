"""Ridge regression on texts, for several folds at once.

It is solved in the dual by conjugate gradients, so a step is one pass over the sparse terms for all
folds together. The penalty falls until the held-out folds gain no more, each solution starting from
the one before.
"""

from typing import Any, NamedTuple

import numpy as np

PENALTIES = (20.0, 5.0, 1.5, 0.5, 0.15, 0.04)
TOLERANCE, MOST_STEPS = 1e-3, 30  # of the squared residual; for each penalty
LEAST_RISE = 1.002  # of the held-out correlation, for which a lower penalty is worth trying


class Vectors(NamedTuple):
    """A row for each text, as a product that is several times as sparse unmultiplied."""

    terms: Any  # sparse (texts, terms)
    buckets: Any  # sparse (terms, buckets)

    def times(self, weights: np.ndarray) -> np.ndarray:
        return self.terms @ (self.buckets @ weights)

    def transposed_times(self, values: np.ndarray) -> np.ndarray:
        return self.buckets.T @ (self.terms.T @ values)


def ridge(
    vectors: Vectors, texts: np.ndarray, targets: np.ndarray, folds: np.ndarray, count: int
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
    best, best_score = duals, -np.inf
    for penalty in PENALTIES:
        duals, residual = duals.copy(), wanted - roots * fitted - penalty * duals
        scale = 1 / (roots**2 + penalty)  # Jacobi's preconditioner
        direction = scale * residual
        size, enough = _dots(residual, direction), TOLERANCE * _dots(wanted, scale * wanted).sum()
        for _ in range(MOST_STEPS):
            if size.sum() <= enough:
                break
            change = answers(direction)
            product = roots * change + penalty * direction
            step = size / (_dots(direction, product) + 1e-30)
            duals += step * direction
            fitted += step * change
            residual -= step * product
            size, before = _dots(residual, scale * residual), size
            direction = scale * residual + size / (before + 1e-30) * direction
        spread = np.sqrt((held_out[..., :1] * fitted**2).sum(dtype=float)) + 1e-30
        score = (held_out[..., 1:] * fitted).sum(dtype=float) / spread
        if score > best_score:
            best = duals
        if score < max(best_score * LEAST_RISE, 0):
            break
        best_score = score
    return weights(best).reshape(-1, *wanted.shape[1:])


def _dots(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("i...,i...->...", a, b)
