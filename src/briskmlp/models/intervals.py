"""Prediction intervals: split conformal prediction, in bands of similar prediction."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from briskmlp.documents import Document, numbers

BAND_ROWS, MOST_BANDS, MOST_ERRORS = 400, 6, 1000


@dataclass(frozen=True, eq=False)
class Intervals:
    centres: np.ndarray  # (targets, bands): each band's median prediction
    errors: np.ndarray  # (targets, bands, n): truth less prediction, sorted

    @classmethod
    def learn(cls, answers: np.ndarray, errors: np.ndarray) -> Self:
        """From the errors of answers on held-out rows, both (rows, targets)."""
        bands = min(max(len(answers) // BAND_ROWS, 1), MOST_BANDS)
        size = len(answers) // bands
        order = np.argsort(answers, 0, kind="stable")[: bands * size]
        answers = np.take_along_axis(answers, order, 0).T.reshape(-1, bands, size)
        errors = np.take_along_axis(errors, order, 0).T.reshape(-1, bands, size)
        kept = np.linspace(0, size + 1, min(size, MOST_ERRORS) + 2)[1:-1].round().astype(int) - 1
        return cls(np.median(answers, 2), np.sort(errors, 2)[..., kept])

    def around(self, answers: np.ndarray, coverage: float) -> np.ndarray:
        """Lower and upper bounds, along a new last axis."""
        if not 0 < coverage < 1:
            raise ValueError(f"coverage must lie between 0 and 1, such as 0.9, not {coverage!r}")
        tails, width = ((1 - coverage) / 2, (1 + coverage) / 2), len(self.centres)
        lows, highs = np.quantile(self.errors, tails, 2, method="weibull")  # (targets, bands)
        bounds = np.empty((len(answers), width, 2))
        for j, column in enumerate(answers.reshape(len(answers), width).T):
            bounds[:, j, 0] = column + np.interp(column, self.centres[j], np.minimum(lows[j], 0))
            bounds[:, j, 1] = column + np.interp(column, self.centres[j], np.maximum(highs[j], 0))
        return bounds.reshape(*answers.shape, 2)

    def describe(self) -> Document:
        return dict(vars(self))

    @classmethod
    def rebuild(cls, saved: Document, targets: int) -> Self:
        centres = numbers("intervals", saved["centres"], targets, None)
        return cls(centres, numbers("intervals", saved["errors"], targets, centres.shape[1], None))
