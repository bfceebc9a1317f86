"""What every task provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from briskmlp.documents import Document, numbers
from briskmlp.training.settings import Settings
from briskmlp.training.trainer import Validation

from .intervals import Intervals, Spread


class Answers(NamedTuple):
    """As much of a model's answers as scores and plots need, which does not grow with classes."""

    predicted: np.ndarray  # class numbers, or (rows, targets) of labels or numbers
    # With one class for each row, the probabilities of:
    confidence: Any = None  # the predicted class,
    likelihood: Any = None  # the true class,
    positive: Any = None  # and the positive class. With several labels, those of each.


class Task(ABC):
    """The defaults are those of a task that lacks the thing in question, such as a threshold."""

    score_name: ClassVar[str]  # of a `Validation`'s score
    link: ClassVar[str]  # the usual output activation
    has_classes: ClassVar[bool] = False  # whether answers are classes, and not numbers
    is_exclusive: ClassVar[bool] = False  # whether each row has exactly one class
    multilabel: ClassVar[bool] = False

    classes: np.ndarray  # sorted. Only a task that `has_classes` has this attribute
    positive: int = 1  # the place of the class that a threshold flags
    threshold: float | None = None  # the least probability at which it is flagged
    goal: str | None = None  # what the threshold is chosen for, if it is not given
    intervals: Intervals | None = None

    @property
    def labels(self) -> list[str]:
        """The classes as text. Numbers have none."""
        return []

    @property
    def rule(self) -> str:
        """What its threshold does, as a clause to follow a summary. Empty if it has none."""
        if self.threshold is None:
            return ""
        flagged = repr(self.labels[self.positive][:40]) if self.is_exclusive else "each label"
        return f"; it flags {flagged} from a probability of {self.threshold:g}"

    @property
    def is_binary(self) -> bool:
        return self.is_exclusive and len(self.classes) == 2

    def is_positive(self, truth: np.ndarray) -> np.ndarray:
        """For true or predicted class numbers."""
        return truth == self.positive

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
    def judge(
        self, loss: float, outputs: np.ndarray, targets: np.ndarray, weights: Any
    ) -> Validation:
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

    def output_scaling(self, link: str) -> tuple[np.ndarray, np.ndarray]:
        """A factor and a shift, which take the last layer's sums to those that would give answers
        in the user's own units."""
        return np.ones(self.width), np.zeros(self.width)

    def unconstrained(self) -> Self:
        """The task, with no floor or constant that would overrule what the networks give."""
        return self

    def multiplied(self, factors: np.ndarray) -> Self:
        """The task, with each target's outputs counting so many times as much."""
        return self

    @property
    def needs_double(self) -> bool:
        """Whether its answers would lose digits that matter in a float32."""
        return False

    def rounded(self, answers: np.ndarray) -> np.ndarray:
        """Numbers or probabilities, to the digits that a float32 network knows."""
        return answers.round(6)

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

    def flagging_from(self, threshold: float | None) -> Self:
        """After training: the task with another threshold, for the same positive class."""
        raise ValueError(f"a threshold needs two classes, and the model predicts {self.summary}")

    def calibrated(self, held_out: Answers, truth: np.ndarray) -> Self:
        """After training: the task with the threshold that meets its goal on held-out rows."""
        return self

    def cross_fitted(self, held_out: Answers, truth: np.ndarray) -> Answers:
        """Those answers, each decided by a threshold that its own row had no say in."""
        return held_out

    def with_intervals(self, learn: Callable[[], Intervals]) -> Self:
        """After training: the task with the intervals that `learn` gives, if it can use any."""
        return self

    def probabilities(self, outputs: np.ndarray) -> np.ndarray:
        raise ValueError("this model predicts numbers: it has intervals, not probabilities")

    def interval(
        self, raw: Any, answers: np.ndarray, coverage: float, spread: Spread
    ) -> np.ndarray:
        raise ValueError("this model predicts classes: it has probabilities, not intervals")


def with_baselines(scores: dict[str, float], baselines: dict[str, float]) -> dict[str, float]:
    missing = (name for name in baselines if f"baseline_{name}" not in scores)
    return scores | {f"baseline_{name}": baselines[name] for name in missing}
