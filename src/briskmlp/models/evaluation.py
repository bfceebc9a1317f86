"""A model's answers beside the truth."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from briskmlp.checks import is_sparse
from briskmlp.data.tables.bags import bags_of, with_bags
from briskmlp.training import metrics

from .model import Data, Model
from .tasks import Answers

BLOCK_VALUES = 1 << 21  # outputs computed at a time, so that memory does not grow with the classes


def _stacked(raws: list[Any]) -> Any:
    if not is_sparse(raws[0]):
        return with_bags(np.concatenate(raws), bags_of(*raws))
    import scipy.sparse

    return scipy.sparse.vstack(raws, "csr")


@dataclass(frozen=True, eq=False)
class Evaluation:
    """For one class in each row, `truth` holds class numbers, with -1 for a class that the model
    does not know. For numbers and multi-label targets, it is (rows, targets)."""

    model: Model
    raw: Any
    truth: np.ndarray
    # For rows held out of training: each fold's model, and how many rows in turn it answers.
    folds: tuple[tuple[Model, int], ...] | None = None
    files: np.ndarray | None = None  # as in `Data`

    @classmethod
    def of(cls, model: Model, X: Any, y: Any) -> Self:
        """From inputs and targets as a user has them."""
        raw, y = model.encoder.read(X), np.asarray(y)
        if len(y) != raw.shape[0] or not len(y):
            raise ValueError(f"X has {raw.shape[0]} rows, and y has {len(y)}")
        return cls(model, raw, model.task.truth(y.reshape(len(y), -1)))

    @classmethod
    def of_folds(cls, model: Model, parts: Sequence[tuple[Model, Data]]) -> Self:
        """From each fold's model and held-out rows. Those of weight 0 are left out."""
        held_out = [
            rows if rows.weights is None else rows.take(rows.weights > 0) for _, rows in parts
        ]
        raws = [rows.raw for rows in held_out]
        raw = raws[0] if len(raws) == 1 else _stacked(raws)
        folds = tuple(
            (own, len(rows.targets)) for (own, _), rows in zip(parts, held_out, strict=True)
        )
        files = [rows.files for rows in held_out if rows.files is not None]
        truth = np.concatenate([rows.targets for rows in held_out])
        return cls(model, raw, truth, folds, np.concatenate(files) if files else None)

    def squared_errors(self) -> np.ndarray:
        """For each row: of its answers, or of the probability that its class was given."""
        if self.answers.likelihood is not None:
            return (1 - self.answers.likelihood) ** 2
        return ((self.answers.predicted - self.truth) ** 2).sum(1)

    def take(self, rows: np.ndarray) -> Self:
        """Some rows, in rising order, each still answered by the model that answered it before."""
        folds = self.folds
        if folds is not None:
            models, counts = zip(*folds, strict=True)
            taken = np.diff(rows.searchsorted(np.cumsum([0, *counts]))).tolist()
            folds = tuple(zip(models, taken, strict=True))
        files = None if self.files is None else self.files[rows]
        return replace(self, raw=self.raw[rows], truth=self.truth[rows], folds=folds, files=files)

    def sample(self, most: int, random: np.random.Generator) -> Self:
        count = len(self.truth)
        return self if count <= most else self.take(np.sort(random.choice(count, most, False)))

    @cached_property
    def answers(self) -> Answers:
        task, blocks, stop = self.model.task, [], 0
        step = max(BLOCK_VALUES // task.width, 1)
        for model, count in self.folds or [(self.model, len(self.truth))]:
            first, stop = stop, stop + count
            for start in range(first, stop, step):
                rows = slice(start, min(start + step, stop))
                blocks.append(task.answers(model.compute(self.raw[rows]), self.truth[rows]))
        fields = zip(*blocks, strict=True)
        answers = Answers._make(None if x[0] is None else np.concatenate(x) for x in fields)
        return answers if self.folds is None else task.cross_fitted(answers, self.truth)

    def scores(self) -> dict[str, Any]:
        """By name. Those of the baseline, which always gives the same answer, start "baseline_"."""
        truth, model = self.truth, self.model
        scores = {"rows": len(truth), **model.task.scores(self.answers, truth, model.baseline)}
        # A bare network does not know that its outputs are classes, but targets of 0 and 1 show it.
        if model.settings is None and "accuracy" not in scores and np.isin(truth, (0, 1)).all():
            outputs = self.answers.predicted
            if truth.shape[1] > 1 and (truth.sum(1) == 1).all():
                scores["accuracy"] = metrics.accuracy(truth.argmax(1), outputs.argmax(1))
            else:
                scores["accuracy"] = metrics.accuracy(truth, outputs > 0.5)
        return scores

    def confusion(self) -> np.ndarray:
        """Counts, with a row for each true class and a column for each predicted one."""
        count, known = len(self.model.classes_), self.truth >= 0
        cells = self.truth[known].astype(np.int64) * count + self.answers.predicted[known]
        return np.bincount(cells, minlength=count * count).reshape(count, count)
