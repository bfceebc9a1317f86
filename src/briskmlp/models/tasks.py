"""What a model predicts: one class, several labels, or numbers.

A task takes the user's targets to a network's and its outputs back to answers, and chooses the
link, the loss and the scores.
"""

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from briskmlp.checks import number, whole
from briskmlp.documents import Document, numbers, texts
from briskmlp.network.losses import PARAMETERS, as_loss
from briskmlp.training import metrics
from briskmlp.training.settings import Settings
from briskmlp.training.trainer import Verdict

from .intervals import Intervals, Spread
from .moments import moments
from .thresholds import choose_threshold, cross_fitted_flags, positive_class

MOST_CLASSES = 10_000
LABEL_TYPES = r"[biuf]\d\d?|[mM]8(\[\w+\])?|[USOT]"  # as `describe` writes them


class Answers(NamedTuple):
    """As much of a model's answers as scores and plots need, which does not grow with classes."""

    predicted: np.ndarray  # class numbers, or (rows, targets) of labels or numbers
    # With one class for each row, the probabilities of:
    confidence: Any = None  # the predicted class,
    likelihood: Any = None  # the true class,
    positive: Any = None  # and the positive class. With several labels, those of each.


class Task(ABC):
    score_name: ClassVar[str]  # of a `Verdict`'s score
    is_exclusive: ClassVar[bool] = False  # whether each row has exactly one class
    multilabel: ClassVar[bool] = False
    intervals: Intervals | None = None

    @property
    @abstractmethod
    def width(self) -> int:
        """How many outputs a network has."""

    @property
    @abstractmethod
    def summary(self) -> str:
        """What it gives, such as "one of 3 classes"."""

    @abstractmethod
    def decode(self, outputs: np.ndarray) -> np.ndarray:
        """What `predict` gives for networks' outputs."""

    @abstractmethod
    def answers(self, outputs: np.ndarray, truth: np.ndarray) -> Answers: ...

    @abstractmethod
    def judge(self, loss: float, outputs: np.ndarray, targets: np.ndarray, weights: Any) -> Verdict:
        """Of a network whose held-out rows gave that loss and those outputs."""

    @abstractmethod
    def scores(self, answers: Answers, truth: np.ndarray, baseline: Any) -> dict[str, float]:
        """By name. Those of the baseline, which always gives the same answer, start "baseline_"."""

    @abstractmethod
    def describe(self) -> Document:
        """For a model file. Its "kind" names the class whose `rebuild` reads it."""

    def truth(self, y: np.ndarray) -> np.ndarray:
        """A user's targets, (rows, columns), as class numbers or as (rows, targets) of floats."""
        if y.shape[1] != self.width:
            raise ValueError(f"y must have {self.width} values for each row, not {y.shape[1]}")
        truth = y.astype(np.float64)
        if not (finite := np.isfinite(truth).all(1)).all():
            raise ValueError(f"y is missing or infinite in row {np.argmin(finite)}: drop such rows")
        return truth

    def scaled(self, truth: np.ndarray) -> np.ndarray:
        """The targets that networks learn."""
        return truth

    @abstractmethod
    def default_settings(self, settings: Settings) -> Settings:
        """`settings`, with the output activation and the loss."""

    def open_to(self, truth: np.ndarray) -> Self:
        """The task, made able to give these targets too, for training on."""
        return self

    def baseline(self, truth: np.ndarray) -> Any:
        """The best answer that ignores the inputs."""
        return truth.mean(0).tolist()

    def check_baseline(self, saved: Any) -> None:
        numbers("baselines", saved, self.width)

    @property
    def explained_classes(self) -> np.ndarray | None:
        """The labels whose probabilities `explained` gives."""
        return None

    def explained(self, outputs: np.ndarray) -> np.ndarray:
        """What explanations add up to, as (rows, answers): numbers, or probabilities."""
        return self.decode(outputs).reshape(len(outputs), -1)

    def row_weights(self, class_weight: Any, targets: np.ndarray, weights: Any) -> Any:
        """The rows' `weights`, which may be None, times those of their classes."""
        if class_weight is not None:
            raise ValueError(
                "class_weight needs one class for each row: use --weight or sample_weight"
            )
        return weights

    def with_threshold(self, threshold: Any, targets: np.ndarray, holds_out: bool) -> Self:
        """Before training on `targets`: the task with the `threshold` setting, checked."""
        if threshold is not None:
            raise ValueError(f"a threshold needs two classes, and the target is {self.summary}")
        return self

    def calibrated(self, held_out: Answers, truth: np.ndarray) -> Self:
        """After training: the task with the threshold that meets its goal on held-out rows."""
        return self

    def cross_fitted(self, held_out: Answers, truth: np.ndarray) -> Answers:
        """Those answers, each decided by a threshold that its own row had no say in."""
        return held_out

    def probabilities(self, outputs: np.ndarray) -> np.ndarray:
        raise ValueError("this model predicts numbers: it has intervals, not probabilities")

    def interval(
        self, raw: Any, answers: np.ndarray, coverage: float, spread: Spread
    ) -> np.ndarray:
        raise ValueError("this model predicts classes: it has probabilities, not intervals")


@dataclass(frozen=True, eq=False)
class Classification(Task):
    """One class for each row: the likeliest, unless there are two and a `threshold`."""

    classes: np.ndarray  # sorted
    positive: int = 1  # the place of the class that a threshold flags
    threshold: float | None = None  # the least probability at which it is flagged
    goal: str | None = None  # what the threshold is chosen for, if it is not given
    kind: ClassVar[str] = "classes"
    link: ClassVar[str] = "softmax"
    score_name, is_exclusive = "accuracy", True

    def __post_init__(self) -> None:
        if len(self.classes) > MOST_CLASSES:
            raise ValueError(
                f"the target has {len(self.classes):,} classes, and the limit is {MOST_CLASSES:,}"
            )

    @property
    def width(self) -> int:
        return max(len(self.classes), 2)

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

    @property
    def is_binary(self) -> bool:
        return self.is_exclusive and len(self.classes) == 2

    def is_positive(self, truth: np.ndarray) -> np.ndarray:
        """For true or predicted class numbers."""
        return truth == self.positive

    def row_weights(self, class_weight: Any, targets: np.ndarray, weights: Any) -> Any:
        """Unlike scikit-learn's, this takes labels of any type, and classes with no rows."""
        if class_weight is None:
            return weights
        class_weight, labels = Settings(class_weight=class_weight).class_weight, list(self.classes)
        if class_weight == "balanced":
            totals = np.bincount(targets, weights, minlength=len(labels))
            by_class = totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, 1)
        else:
            given, names = dict(class_weight), list(map(label_text, labels))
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
        labels, counts = list(map(label_text, self.classes)), np.bincount(targets, minlength=2)
        task = replace(self, positive=positive_class(labels, counts, threshold))
        return task._with(threshold, holds_out)

    def _with(self, threshold: Any, holds_out: bool) -> Self:
        if not isinstance(threshold, str):
            return replace(self, threshold=threshold, goal=None)
        if not holds_out:
            raise ValueError(
                f"the threshold for {threshold} is chosen on held-out rows, and this run has none: "
                "give it as a number, or hold rows out (--validation 0.2, early_stopping=True)"
            )
        return replace(self, goal=threshold)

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

    def judge(self, loss: float, outputs: np.ndarray, targets: np.ndarray, weights: Any) -> Verdict:
        """The error is the Brier score, which one confident mistake cannot swamp."""
        brier = metrics.squared_errors(targets[:, None] == np.arange(self.width), outputs, weights)
        return Verdict(loss, brier.sum(), metrics.accuracy(targets, outputs.argmax(1), weights))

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
        return _with_baselines(scores, self._measure(blind, truth))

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
        return cls(
            np.array(labels, saved["type"]),
            positive,
            threshold,
            None if goal is None else str(goal),
        )


def _with_baselines(scores: dict[str, float], baselines: dict[str, float]) -> dict[str, float]:
    missing = (name for name in baselines if f"baseline_{name}" not in scores)
    return scores | {f"baseline_{name}": baselines[name] for name in missing}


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

    def judge(self, loss: float, outputs: np.ndarray, targets: np.ndarray, weights: Any) -> Verdict:
        brier = metrics.squared_errors(targets, outputs, weights).sum()
        return Verdict(loss, brier, metrics.accuracy(targets, outputs > 0.5, weights))

    def scores(self, answers: Answers, truth: np.ndarray, baseline: Any) -> dict[str, float]:
        """The baseline gives the labels that most rows have."""
        usual = np.asarray(self.baseline(truth) if baseline is None else baseline) > 0.5
        return {
            "accuracy": metrics.accuracy(truth, answers.predicted),
            "baseline_accuracy": metrics.accuracy(truth, usual),
        }


@dataclass(frozen=True, eq=False)
class Regression(Task):
    """answer = output * scale + offset, but no less than `least`, for each of some targets."""

    offset: np.ndarray
    scale: np.ndarray
    least: np.ndarray | None = None  # 0 for a target that was never negative, and else -inf
    intervals: Intervals | None = None
    kind: ClassVar[str] = "numbers"
    score_name = "R²"

    @staticmethod
    def default_settings(settings: Settings) -> Settings:
        settings = settings.over(loss="squared")
        return settings.over(output=as_loss(settings.loss, settings.given(*PARAMETERS)).link)

    @classmethod
    def learn(cls, Y: np.ndarray, weights: np.ndarray | None, link: str | None) -> Self:
        """Scale targets (rows, targets) to where that output activation can reach them."""
        low, span = Y.min(0).astype(np.float64), np.ptp(Y.astype(np.float64), axis=0)
        least = np.where(low >= 0, 0, -np.inf) if (low >= 0).any() else None
        if link == "exp":
            if low.min() < 0:
                raise ValueError(
                    f"the poisson and tweedie losses need targets of 0 or more, not {low.min():g}"
                )
            offset, scale = 0 * low, np.average(Y, 0, weights)
        else:
            offset, scale = moments(Y, weights) if link == "identity" else (low, span)
        # A constant target has a scale of 0, so that it is predicted exactly.
        return cls(np.where(span > 0, offset, low), np.where(span > 0, scale, 0), least)

    def open_to(self, truth: np.ndarray) -> Self:
        stuck = (self.scale == 0) & (truth != self.offset).any(0)
        least = None if self.least is None else np.where(truth.min(0) < 0, -np.inf, self.least)
        scale = np.where(stuck, np.abs(truth - self.offset).max(0), self.scale)
        return replace(self, scale=scale, least=least)

    @classmethod
    def unscaled(cls, width: int) -> Self:
        return cls(np.zeros(width), np.ones(width))

    @property
    def width(self) -> int:
        return len(self.offset)

    @property
    def summary(self) -> str:
        return "a number" if self.width == 1 else f"{self.width:,} numbers"

    def scaled(self, truth: np.ndarray) -> np.ndarray:
        if truth.shape[1] != self.width:
            raise ValueError(f"the model has {self.width} targets, but y has {truth.shape[1]}")
        return ((truth - self.offset) / np.where(self.scale, self.scale, 1)).astype(
            np.float32, order="C"
        )

    def decode(self, outputs: np.ndarray) -> np.ndarray:
        answers = outputs * self.scale + self.offset
        if self.least is not None:
            np.maximum(answers, self.least, out=answers)
        return answers[:, 0] if len(self.offset) == 1 else answers

    def answers(self, outputs: np.ndarray, truth: np.ndarray) -> Answers:
        return Answers(self.decode(outputs).reshape(len(outputs), -1))

    def judge(self, loss: float, outputs: np.ndarray, targets: np.ndarray, weights: Any) -> Verdict:
        return Verdict(loss, loss, metrics.r2(targets, outputs, weights))

    def scores(self, answers: Answers, truth: np.ndarray, baseline: Any) -> dict[str, float]:
        def measure(predicted: np.ndarray) -> dict[str, float]:
            return {
                "rmse": metrics.rmse(truth, predicted),
                "mae": float(np.abs(predicted - truth).mean()),
                "r2": metrics.r2(truth, predicted),
            }

        usual = np.asarray(self.baseline(truth) if baseline is None else baseline)
        return _with_baselines(measure(answers.predicted), measure(usual))

    def interval(
        self, raw: Any, answers: np.ndarray, coverage: float, spread: Spread
    ) -> np.ndarray:
        if self.intervals is None:
            raise ValueError(
                "intervals come from rows held out of training, and this model had none: train "
                "on 30 rows or more with the default recipe, early_stopping=True or validation data"
            )
        bounds = self.intervals.around(raw, answers, coverage, spread)
        return bounds if self.least is None else np.maximum(bounds, self.least[:, None])

    def describe(self) -> Document:
        intervals = self.intervals and self.intervals.describe()
        never_negative = None if self.least is None else self.least == 0
        scaling = {"offset": self.offset, "scale": self.scale, "never_negative": never_negative}
        return {"kind": self.kind, **scaling, "intervals": intervals}

    @classmethod
    def rebuild(cls, saved: Document, columns: int) -> Self:
        offset = numbers("targets' offsets", saved["offset"], None)
        task = cls(offset, numbers("targets' scales", saved["scale"], len(offset)))
        if saved.get("never_negative") is not None:
            flags = numbers("targets' signs", saved["never_negative"], len(offset))
            task = replace(task, least=np.where(flags, 0, -np.inf))
        if saved["intervals"] is None:
            return task
        return replace(task, intervals=Intervals.rebuild(saved["intervals"], len(offset), columns))


TASKS: dict[str, Any] = {task.kind: task for task in (Classification, Multilabel, Regression)}
