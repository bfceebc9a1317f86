"""How good a model's answers are, beside a trivial baseline's."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from .model import Model
from .tasks import Classification


@dataclass(frozen=True, eq=False)
class Evaluation:
    """A model's answers for some raw rows, and the truth.

    For classes, `truth` holds class numbers (-1 for a class that the model does not know) and
    `answers` probabilities. For numbers and multi-label targets, both are (rows, targets).
    """

    model: Model
    raw: Any
    truth: np.ndarray
    # For rows held out of training: how many in turn belong to each network, which alone answers.
    folds: tuple[int, ...] | None = None

    @classmethod
    def of(cls, model: Model, X: Any, y: Any) -> "Evaluation":
        """From inputs and targets as a user has them."""
        raw, truth, outputs = model.encoder.read(X), np.asarray(y), model.task
        if len(truth) != raw.shape[0] or not len(truth):
            raise ValueError(f"X has {raw.shape[0]} rows, and y has {len(truth)}")
        truth = truth.reshape(len(truth), -1)
        one_class_each = isinstance(outputs, Classification) and not outputs.multilabel
        if truth.shape[1] != (width := 1 if one_class_each else outputs.width):
            raise ValueError(f"y must have {width} values for each row, not {truth.shape[1]}")
        if isinstance(outputs, Classification) and one_class_each:
            return cls(model, raw, outputs.encode(truth[:, 0]))
        truth = truth.astype(np.float64)
        if not (finite := np.isfinite(truth).all(1)).all():
            row = np.argmin(finite)
            raise ValueError(f"y is missing or infinite in row {row}: drop such rows")
        return cls(model, raw, truth)

    @cached_property
    def answers(self) -> np.ndarray:
        model = self.model
        if self.folds is None:
            outputs = model.compute(self.raw)
        else:
            bounds = enumerate(pairwise(np.cumsum([0, *self.folds])))
            outputs = np.vstack([model.member(i).compute(self.raw[a:b]) for i, (a, b) in bounds])
        if isinstance(model.task, Classification):
            return model.task.probabilities(outputs)
        return model.task.decode(outputs).reshape(len(outputs), -1)

    def scores(self) -> dict[str, Any]:
        """By name. Those of the baseline, which always gives the same answer, start "baseline_"."""
        if not isinstance(self.model.task, Classification):
            scores = self._number_scores()
            if self.model.recipe is None and np.isin(self.truth, (0, 1)).all():
                scores["accuracy"] = self._accuracy_of_a_bare_network()
        elif self.model.task.multilabel:
            scores = self._label_scores()
        else:
            scores = self._class_scores()
        return {"rows": len(self.truth), **scores}

    def confusion(self) -> np.ndarray:
        """Counts, with a row for each true class and a column for each predicted one."""
        count, known = self.answers.shape[1], self.truth >= 0
        cells = self.truth[known].astype(np.int64) * count + self.answers.argmax(1)[known]
        return np.bincount(cells, minlength=count * count).reshape(count, count)

    def _class_scores(self) -> dict[str, Any]:
        truth, predicted, count = self.truth, self.answers.argmax(1), self.answers.shape[1]
        known = truth >= 0
        actual = np.bincount(truth[known], minlength=count)
        said = np.bincount(predicted, minlength=count)
        right = np.bincount(predicted[predicted == truth], minlength=count)
        recalls, f1s = right / np.maximum(actual, 1), 2 * right / np.maximum(actual + said, 1)
        probabilities = np.where(known, self.answers[np.arange(len(truth)), truth], 0)
        usual = actual.argmax() if self.model.baseline is None else self.model.baseline
        scores = {
            "accuracy": right.sum() / len(truth),
            "baseline_accuracy": (truth == usual).mean(),
            "balanced_accuracy": recalls.sum() / max(np.count_nonzero(actual), 1),
            "macro_f1": f1s.sum() / np.count_nonzero(actual + said),
            "log_loss": -np.log(np.maximum(probabilities, 1e-15)).mean(),
        }
        if count == 2 and actual.all():
            scores["roc_auc"] = _area(self.answers[truth == 0, 1], self.answers[truth == 1, 1])
        return {name: float(score) for name, score in scores.items()}

    def _label_scores(self) -> dict[str, Any]:
        """The baseline gives the labels that most rows have."""
        return {
            "accuracy": self._all_right(self.answers),
            "baseline_accuracy": self._all_right(self._usual()),
        }

    def _accuracy_of_a_bare_network(self) -> float:
        """For targets that are all 0 or 1."""
        if self.truth.shape[1] > 1 and (self.truth.sum(1) == 1).all():
            return float((self.answers.argmax(1) == self.truth.argmax(1)).mean())
        return self._all_right(self.answers)

    def _all_right(self, probabilities: np.ndarray) -> float:
        return float(((probabilities > 0.5) == self.truth).all(1).mean())

    def _usual(self) -> np.ndarray:
        """Each target's mean: in training, or here if that is not known."""
        baseline = self.model.baseline
        return self.truth.mean(0) if baseline is None else np.asarray(baseline)

    def _number_scores(self) -> dict[str, Any]:
        errors = self.answers - self.truth
        squares, variance = (errors**2).mean(0), self.truth.var(0)
        unexplained = np.divide(squares, variance, out=1.0 * (squares > 0), where=variance > 0)
        return {
            "rmse": float(np.sqrt(squares.mean())),
            "baseline_rmse": float(np.sqrt(((self.truth - self._usual()) ** 2).mean())),
            "mae": float(np.abs(errors).mean()),
            "r2": float(1 - unexplained.mean()),
        }


def _area(negatives: np.ndarray, positives: np.ndarray) -> float:
    """Under the ROC curve: the chance that a positive outranks a negative."""
    ordered = np.sort(negatives)
    below, up_to = ordered.searchsorted(positives, "left"), ordered.searchsorted(positives, "right")
    return float((below + up_to).mean() / (2 * len(negatives)))
