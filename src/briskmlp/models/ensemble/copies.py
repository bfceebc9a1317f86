"""Tables in which some rows come again: the same wine, the same small program, the same order.

Copies stay on one side of a split, so held-out rows show only how a candidate does on new inputs.
That is the score to print. But in use about as many rows will repeat a training row as do in the
table itself, and there a candidate that fits its training rows closely does better. So its weight
in the ensemble is chosen on both kinds of row.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .candidates import Candidate, Folds

LEAST_SHARE = 0.08  # of rows that have a copy
# More than that, if copies hardly ever differ in their targets, come of oversampling or of a join.
MOST_SHARE, LEAST_DIFFERING = 1 / 3, 0.02
MOST_CLASSES, SAMPLE_ROWS = 100, 250  # rows of each fold


@dataclass
class Copies:
    folds: Folds
    targets: list[np.ndarray]  # of each fold's held-out rows, as the networks' outputs should be
    others: list[np.ndarray]  # the mean of those over each row's copies; NaN if it has none

    @classmethod
    def of(cls, folds: Folds) -> Self | None:
        """None unless new rows are likely to repeat these."""
        data, units = folds.data, folds.split.units
        if units is None or data.groups is not None or data.times is not None:
            return None
        counts = np.bincount(units)[units]
        share = np.mean(counts > 1)
        if share < LEAST_SHARE or folds.task.width > MOST_CLASSES or not folds.held_out:
            return None
        targets = folds.task.scaled(data.targets)
        if targets.ndim == 1:
            targets = np.eye(folds.task.width, dtype=np.float32)[targets]
        totals = np.column_stack([np.bincount(units, column)[units] for column in targets.T])
        others = (totals - targets) / np.where(counts > 1, counts - 1, np.nan)[:, None]
        differing = np.mean(~np.isclose(others, targets, atol=1e-5).all(1)[counts > 1])
        if share > MOST_SHARE and differing < LEAST_DIFFERING:
            return None
        rows = [fold.held_out for fold in folds.split.folds]
        return cls(folds, [targets[x] for x in rows], [others[x].astype(np.float32) for x in rows])

    def in_use(self, candidate: Candidate, outputs: list[np.ndarray]) -> list[np.ndarray]:
        """Its held-out outputs, as they would be had it trained on each row's copies."""
        pull = self._pull(candidate, outputs)
        return [
            own + pull * np.nan_to_num(others - own)
            for own, others in zip(outputs, self.others, strict=True)
        ]

    def _pull(self, candidate: Candidate, outputs: list[np.ndarray]) -> float:
        """How far, from 0 to 1, training on a row moves its answer towards that row's target."""
        some, model = slice(SAMPLE_ROWS), self.folds.model([candidate], [1])
        seen = np.vstack([model.compute(rows.raw[some]) for rows in self.folds.held_out])
        unseen, targets = (np.vstack([x[some] for x in each]) for each in (outputs, self.targets))
        errors = (targets - unseen).astype(np.float64)
        return float(np.clip(np.vdot(seen - unseen, errors) / (np.vdot(errors, errors) or 1), 0, 1))
