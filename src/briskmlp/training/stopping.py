"""Stopping rules: when a trainer checks on its networks, and whether it then goes on."""

import math
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from briskmlp.checks import whole

from .run import Result, Run


@dataclass
class History:
    """The mean over networks, at each check during training."""

    epochs: list[float] = field(default_factory=list)
    loss: list[float] = field(default_factory=list)
    validation_loss: list[float] = field(default_factory=list)  # empty with no held-out rows
    validation_error: list[float] = field(default_factory=list)  # what the best check is chosen by
    validation_score: list[float] = field(default_factory=list)  # accuracy, or R squared

    def describe(self) -> dict[str, np.ndarray]:
        return {name: np.nan_to_num(curve) for name, curve in vars(self).items()}

    @classmethod
    def rebuild(cls, saved: dict[str, Any]) -> Self:
        return cls(**{name: list(map(float, curve)) for name, curve in saved.items()})


def loss_curve(results: Sequence[Result], first: int = 0) -> list[float]:
    """The networks' mean training loss in each epoch, from `first` on."""
    curves = [result.history[first:] for result in results]
    return [sum(losses) / len(losses) for losses in zip(*curves, strict=False)]


@dataclass
class Stopping:
    """Goes on to the end, with so many checks evenly spaced."""

    checks: int = field(default=1, kw_only=True)
    until: float = field(default=1.0, kw_only=True)  # the share of the run after which it stops

    def next_check(self, run: Run, history: History) -> int:
        """The step at which that is due."""
        share = (len(history.loss) + 1) / max(min(self.checks, run.total), 1)
        return max(round(min(share, self.until) * run.total), 1)

    def reason(self, runs: Sequence[Run], history: History) -> str | None:
        """After a check: why training should stop, if it should."""
        if self.until < 1 and len(history.loss) >= self.until * self.checks:
            return "early_stopping"
        return None


@dataclass
class Watching(Stopping):
    """For one network, whose user follows it epoch by epoch. `Network.train` has the fields."""

    validates: bool
    patience: int | None
    callback: Callable[[Result], Any] | None
    log_every: int | None
    shown: int = 0  # the last epoch that was logged or called back

    def __post_init__(self) -> None:
        for name in ("patience", "log_every"):
            if getattr(self, name) is not None:
                whole(name, getattr(self, name))

    def next_check(self, run: Run, history: History) -> int:
        if self.validates and len(history.loss) < run.result.epochs:  # Ctrl-C came in between
            return run.result.steps
        every = 1 if self.validates or self.callback else self.log_every
        return run.total if every is None else run.step_after(every - run.result.epochs % every)

    def reason(self, runs: Sequence[Run], history: History) -> str | None:
        result, reason = runs[0].result, None
        if losses := history.validation_loss[: result.epochs]:
            result.validation_history, result.best_epoch = losses, losses.index(min(losses)) + 1
            if result.epochs - result.best_epoch >= (self.patience or math.inf):
                reason = "early_stopping"
        if result.epochs > self.shown:
            self.shown = result.epochs
            if self.log_every and result.epochs % self.log_every == 0:
                held_out = "".join(f", validation {loss:.6g}" for loss in losses[-1:])
                print(f"epoch {result.epochs}: loss {result.error:.6g}{held_out}", file=sys.stderr)
            if self.callback and self.callback(result):
                reason = reason or "callback"
        return reason
