"""Tasks whose answers are classes: one for each row, or any number of labels."""

import re
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from briskmlp.checks import number, whole
from briskmlp.documents import Document, texts
from briskmlp.training import metrics
from briskmlp.training.settings import Settings
from briskmlp.training.trainer import Validation

from .task import Answers, Task, with_baselines
from .thresholds import choose_threshold, cross_fitted_flags, positive_class

MOST_CLASSES = 10_000
LABEL_TYPES = r"[biuf]\d\d?|[mM]8(\[\w+\])?|[USOT]"  # as `describe` writes them


@dataclass(frozen=True, eq=False)
class Classification(Task):
    """One class for each row: the likeliest, unless there are two and a `threshold`."""

    classes: np.ndarray
    positive: int = 1
    threshold: float | None = None
    goal: str | None = None
    kind: ClassVar[str] = "classes"
    score_name, link, has_classes, is_exclusive = "accuracy", "softmax", True, True

    def __post_init__(self) -> None:
        if len(self.classes) > MOST_CLASSES:
            raise ValueError(
                f"the target has {len(self.classes):,} classes, and the limit is {MOST_CLASSES:,}"
            )

    @property
    def width(self) -> int:
        return max(len(self.classes), 2)

    @property
    def labels(self) -> list[str]:
        return list(map(label_text, self.classes))

    @property
    def summary(self) -> str:
        return f"one of {len(self.classes):,} classes"

    def default_settings(self, settings: Settings) -> Settings:
        if settings.output not in (None, "softmax", "sigmoid"):
            raise ValueError(f"classes need a softmax or sigmoid output, not {settings.output}")
        return settings.over(output=self.link, loss="cross_entropy")

    def encode(self, labels: np.ndarray) -> np.ndarray:
        """Each label's place among the classes; -1 for a stranger."""
        try:
            places = self.classes.searchsorted(labels).astype(np.int32)
        except TypeError:
            raise ValueError(f"the labels lack the classes' type, {self.classes.dtype}") from None
        places[self.classes.take(places, mode="clip") != labels] = -1
        return places

    def truth(self, y: np.ndarray) -> np.ndarray:
        if y.shape[1] != 1:
            raise ValueError(f"y must have 1 value for each row, not {y.shape[1]}")
        return self.encode(y[:, 0])

    def probabilities(self, outputs: np.ndarray) -> np.ndarray:
        if len(self.classes) == 1:
            return np.ones((len(outputs), 1))
        probabilities = outputs.astype(np.float64)
        probabilities += 1e-300  # sigmoid outputs may all be 0
        probabilities /= np.add.reduce(probabilities, 1, keepdims=True)
        return probabilities

    def choose(self, outputs: np.ndarray) -> np.ndarray:
        """The number of each row's predicted class."""
        if self.threshold is None:
            return outputs[:, : len(self.classes)].argmax(1)
        return self._predicted(self.probabilities(outputs)[:, self.positive] >= self.threshold)

    def _predicted(self, flagged: np.ndarray) -> np.ndarray:
        return np.where(flagged, self.positive, 1 - self.positive)

    @property
    def explained_classes(self) -> np.ndarray:
        return self.classes[self._explained]

    def explained(self, outputs: np.ndarray) -> np.ndarray:
        return self.probabilities(outputs)[:, self._explained]

    @property
    def _explained(self) -> slice:
        """Of two classes, the positive one's probability says all."""
        return slice(self.positive, self.positive + 1) if self.is_binary else slice(None)

    def row_weights(self, class_weight: Any, targets: np.ndarray, weights: Any) -> Any:
        """Unlike scikit-learn's, this takes labels of any type, and classes with no rows."""
        if class_weight is None:
            return weights
        class_weight, labels = Settings(class_weight=class_weight).class_weight, list(self.classes)
        if class_weight == "balanced":
            totals = np.bincount(targets, weights, minlength=len(labels))
            by_class = totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, 1)
        else:
            given, names = dict(class_weight), self.labels
            by_class = np.array([given.get(x, given.get(label_text(x), np.nan)) for x in labels])
            if np.isnan(by_class).any() and (strangers := given.keys() - {*labels, *names}):
                raise ValueError(f"class_weight names {strangers}, but the classes are {names}")
            by_class = np.nan_to_num(by_class, nan=1)
        weights = by_class[targets] if weights is None else by_class[targets] * weights
        if not weights.any():
            raise ValueError("class_weight gives every row a weight of zero")
        return weights

    def with_threshold(self, threshold: Any, targets: np.ndarray, holds_out: bool) -> Self:
        if not self.is_binary:
            return super().with_threshold(threshold, targets, holds_out)
        positive = positive_class(self.labels, np.bincount(targets, minlength=2), threshold)
        return replace(self, positive=positive)._with(threshold, holds_out)

    def _with(self, threshold: Any, holds_out: bool) -> Self:
        if not isinstance(threshold, str):
            return replace(self, threshold=threshold, goal=None)
        if not holds_out:
            raise ValueError(
                f"the threshold for {threshold} is chosen on held-out rows, and this run has none: "
                "give it as a number, or hold rows out (--validation 0.2, early_stopping=True)"
            )
        return replace(self, goal=threshold)

    def flagging_from(self, threshold: float | None) -> Self:
        if not (self.is_binary or self.multilabel):
            return super().flagging_from(threshold)
        if threshold is not None:
            threshold = number("a trained model's threshold", threshold, zero=False, below=1)
        return replace(self, threshold=threshold, goal=None)

    def calibrated(self, held_out: Answers, truth: np.ndarray) -> Self:
        if self.goal is None:
            return self
        threshold = choose_threshold(self.goal, self.is_positive(truth), held_out.positive)
        return replace(self, threshold=threshold)

    def cross_fitted(self, held_out: Answers, truth: np.ndarray) -> Answers:
        if self.goal is None:
            return held_out
        flagged = cross_fitted_flags(self.goal, self.is_positive(truth), held_out.positive)
        return held_out._replace(predicted=self._predicted(flagged))

    def decode(self, outputs: np.ndarray) -> np.ndarray:
        return self.classes.take(self.choose(outputs))

    def answers(self, outputs: np.ndarray, truth: np.ndarray) -> Answers:
        p, predicted = self.probabilities(outputs), self.choose(outputs)
        rows, positive = np.arange(len(truth)), p.take(self.positive, 1, mode="clip")
        likelihood = np.where(truth >= 0, p[rows, truth], 0)
        return Answers(predicted, p[rows, predicted], likelihood, positive)

    def judge(
        self, loss: float, outputs: np.ndarray, targets: np.ndarray, weights: Any
    ) -> Validation:
        """The error is the Brier score, which one confident mistake cannot swamp."""
        brier = metrics.squared_errors(targets[:, None] == np.arange(self.width), outputs, weights)
        return Validation(loss, brier.sum(), metrics.accuracy(targets, outputs.argmax(1), weights))

    def scores(self, answers: Answers, truth: np.ndarray, baseline: Any) -> dict[str, float]:
        """The baseline gives the commonest class, and as probabilities these rows' shares."""
        usual = np.full(len(truth), self.baseline(truth) if baseline is None else baseline)
        shares = np.bincount(truth + 1, minlength=self.width + 1)[1:] / len(truth)
        likelihood, positive = np.where(truth >= 0, shares[truth], 0), shares[self.positive]
        blind = Answers(usual, None, likelihood, np.full(len(truth), positive))
        scores = self._measure(answers, truth)
        if "f1" in scores:  # to flag nobody is too easily beaten: these flag as many, at random
            flagged = self.is_positive(answers.predicted).mean()
            scores |= {"baseline_precision": positive, "baseline_recall": flagged}
            scores["baseline_f1"] = 2 * positive * flagged / (positive + flagged)
        return with_baselines(scores, self._measure(blind, truth))

    def _measure(self, answers: Answers, truth: np.ndarray) -> dict[str, float]:
        recall, f1 = metrics.class_averages(truth, answers.predicted, len(self.classes))
        scores = {
            "accuracy": metrics.accuracy(truth, answers.predicted),
            "balanced_accuracy": recall,
            "macro_f1": f1,
            "log_loss": metrics.log_loss(answers.likelihood),
        }
        if self.is_binary and (truth == 0).any() and (truth == 1).any():
            actual, p = self.is_positive(truth), answers.positive
            scores["roc_auc"] = metrics.roc_auc(p[truth == 1 - self.positive], p[actual])
            scores["average_precision"] = metrics.average_precision(actual, p)
            flags = metrics.precision_recall_f1(actual, self.is_positive(answers.predicted))
            scores |= zip(("precision", "recall", "f1"), flags, strict=True)
        return scores

    def baseline(self, truth: np.ndarray) -> Any:
        return int(np.bincount(truth[truth >= 0], minlength=1).argmax())

    def check_baseline(self, saved: Any) -> None:
        if whole("baseline", saved, 0) >= len(self.classes):
            raise ValueError(f"its baseline, {saved}, is not one of its classes")

    def describe(self) -> Document:
        dtype = self.classes.dtype
        values = self.classes.astype(np.int64) if dtype.kind in "mM" else self.classes
        cells = [x.item() if isinstance(x, np.generic) else x for x in values.tolist()]
        return {
            "kind": self.kind,
            "classes": [x if isinstance(x, str | int | float) else label_text(x) for x in cells],
            "type": dtype.str[1:] if dtype.kind in "biufmM" else dtype.kind,
            "positive": self.positive,
            "threshold": self.threshold,
            "goal": self.goal,
        }

    @classmethod
    def rebuild(cls, saved: Document, columns: int) -> Self:
        labels = saved["classes"]
        texts("labels", [x for x in labels if not isinstance(x, int | float)])
        if not (isinstance(labels, list) and labels and re.fullmatch(LABEL_TYPES, saved["type"])):
            raise ValueError("its classes are not a list of labels of a known type")
        labels = [label.encode() for label in labels] if saved["type"] == "S" else labels
        positive = whole("its positive class", saved.get("positive", 1), 0)
        threshold, goal = saved.get("threshold"), Settings(threshold=saved.get("goal")).threshold
        if threshold is not None:
            threshold = number("its threshold", threshold)
        has_threshold = threshold is not None or goal is not None
        if positive > 1 or (has_threshold and cls.is_exclusive and len(labels) != 2):
            raise ValueError("its threshold does not fit its classes")
        goal = None if goal is None else str(goal)
        return cls(np.array(labels, saved["type"]), positive, threshold, goal)


def label_text(label: object) -> str:
    return label.decode() if isinstance(label, bytes) else str(label)


class Multilabel(Classification):
    """Any number of labels for each row, as a row of 0 and 1. One threshold serves them all."""

    kind, link, multilabel, is_exclusive = "labels", "sigmoid", True, False
    truth, baseline, check_baseline = Task.truth, Task.baseline, Task.check_baseline
    row_weights = Task.row_weights

    @property
    def width(self) -> int:
        return len(self.classes)

    @property
    def summary(self) -> str:
        return f"any of {len(self.classes):,} labels"

    def probabilities(self, outputs: np.ndarray) -> np.ndarray:
        return outputs.astype(np.float64)

    def choose(self, outputs: np.ndarray) -> np.ndarray:
        return outputs > 0.5 if self.threshold is None else outputs >= self.threshold

    def _predicted(self, flagged: np.ndarray) -> np.ndarray:
        return flagged

    def is_positive(self, truth: np.ndarray) -> np.ndarray:
        return truth > 0

    def with_threshold(self, threshold: Any, targets: np.ndarray, holds_out: bool) -> Self:
        return self._with(threshold, holds_out)

    def decode(self, outputs: np.ndarray) -> np.ndarray:
        return self.choose(outputs).astype(np.int64)

    def answers(self, outputs: np.ndarray, truth: np.ndarray) -> Answers:
        return Answers(self.choose(outputs), positive=outputs)

    def judge(
        self, loss: float, outputs: np.ndarray, targets: np.ndarray, weights: Any
    ) -> Validation:
        brier = metrics.squared_errors(targets, outputs, weights).sum()
        return Validation(loss, brier, metrics.accuracy(targets, outputs > 0.5, weights))

    def scores(self, answers: Answers, truth: np.ndarray, baseline: Any) -> dict[str, float]:
        """The baseline gives the labels that most rows have."""
        usual = np.asarray(self.baseline(truth) if baseline is None else baseline) > 0.5
        return {
            "accuracy": metrics.accuracy(truth, answers.predicted),
            "baseline_accuracy": metrics.accuracy(truth, usual),
        }
