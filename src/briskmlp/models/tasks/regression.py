"""The task whose answers are numbers."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from briskmlp.documents import Document, numbers
from briskmlp.models.features.features import exceeds_float32
from briskmlp.models.moments import moments
from briskmlp.network.losses import PARAMETERS, as_loss
from briskmlp.training import metrics
from briskmlp.training.settings import Settings
from briskmlp.training.trainer import Validation

from .intervals import Intervals, Spread
from .task import Answers, Task, with_baselines


@dataclass(frozen=True, eq=False)
class Regression(Task):
    """answer = output * scale + offset, but no less than `least`, for each of some targets."""

    offset: np.ndarray
    scale: np.ndarray
    least: np.ndarray | None = None  # 0 for a target that was never negative, and else -inf
    intervals: Intervals | None = None
    kind: ClassVar[str] = "numbers"
    score_name, link = "R²", "identity"

    @staticmethod
    def link_for(settings: Settings) -> str:
        """The output activation that is asked for, or else the one that suits the loss."""
        loss = as_loss(settings.loss or "squared", settings.given(*PARAMETERS))
        return settings.output or loss.link

    @classmethod
    def default_settings(cls, settings: Settings) -> Settings:
        return settings.over(loss="squared", output=cls.link_for(settings))

    @classmethod
    def learn(cls, Y: np.ndarray, weights: np.ndarray | None, link: str | None) -> Self:
        """Scale targets (rows, targets) to where that output activation can reach them."""
        low, high = Y.min(0).astype(np.float64), Y.max(0).astype(np.float64)
        least = np.where(low >= 0, 0, -np.inf) if low.max() >= 0 else None
        if link == "exp":
            if low.min() < 0:
                raise ValueError(
                    f"the poisson and tweedie losses need targets of 0 or more, not {low.min():g}"
                )
            offset, scale = 0 * low, np.average(Y, 0, weights)
        else:
            offset, scale = moments(Y, weights) if link == "identity" else (low, high - low)
        # A constant target has a scale of 0, so that it is predicted exactly.
        varies = high > low
        return cls(np.where(varies, offset, low), np.where(varies, scale, 0), least)

    def open_to(self, truth: np.ndarray) -> Self:
        stuck = (self.scale == 0) & (truth != self.offset).any(0)
        least = None if self.least is None else np.where(truth.min(0) < 0, -np.inf, self.least)
        scale = np.where(stuck, np.abs(truth - self.offset).max(0), self.scale)
        return replace(self, scale=scale, least=least)

    def unconstrained(self) -> Self:
        return replace(self, scale=self._divisors, least=None)

    def multiplied(self, factors: np.ndarray) -> Self:
        return replace(self, scale=self.scale * factors)

    @cached_property
    def _divisors(self) -> np.ndarray:
        """The scales, with 1 for a constant target's 0."""
        return np.where(self.scale, self.scale, 1)

    def output_scaling(self, link: str) -> tuple[np.ndarray, np.ndarray]:
        if link == "exp":
            return np.ones(self.width), np.log(self.scale)
        return self.scale, self.offset

    @property
    def needs_double(self) -> bool:
        return bool(exceeds_float32(self.offset, self.scale, named=True).any())

    def rounded(self, answers: np.ndarray) -> np.ndarray:
        """To seven digits, or more of a number that lies far from zero for its spread."""
        if not self.scale.all():  # a constant is exact
            return answers
        sizes = np.clip(np.abs(answers, dtype=np.float64), 1e-300, 10 * self.scale.min())
        decimals = 6 - np.floor(np.log10(sizes))
        up, down = 10 ** decimals.clip(0), 10 ** (-decimals).clip(0)  # 10 ** -n would not be exact
        return np.rint(answers * up / down) * down / up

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
        return ((truth - self.offset) / self._divisors).astype(np.float32, order="C")

    def decode(self, outputs: np.ndarray) -> np.ndarray:
        answers = outputs * self.scale + self.offset
        if self.least is not None:
            np.maximum(answers, self.least, out=answers)
        return answers[:, 0] if len(self.offset) == 1 else answers

    def answers(self, outputs: np.ndarray, truth: np.ndarray) -> Answers:
        return Answers(self.decode(outputs).reshape(len(outputs), -1))

    def judge(
        self, loss: float, outputs: np.ndarray, targets: np.ndarray, weights: Any
    ) -> Validation:
        return Validation(loss, loss, metrics.r2(targets, outputs, weights))

    def scores(self, answers: Answers, truth: np.ndarray, baseline: Any) -> dict[str, float]:
        def measure(predicted: np.ndarray) -> dict[str, float]:
            return {
                "rmse": metrics.rmse(truth, predicted),
                "mae": float(np.abs(predicted - truth).mean()),
                "r2": metrics.r2(truth, predicted),
            }

        usual = np.asarray(self.baseline(truth) if baseline is None else baseline)
        return with_baselines(measure(answers.predicted), measure(usual))

    def with_intervals(self, learn: Callable[[], Intervals]) -> Self:
        return replace(self, intervals=learn())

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
