"""The training loop: stints of compiled steps, and between them the decision to stop."""

import math
import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from briskmlp.checks import number, whole
from briskmlp.engine.step import structures
from briskmlp.engine.stepper import Method, Report

from .optimizers import Optimizer, Rprop
from .state import Snapshot, State


class DivergenceWarning(RuntimeWarning):
    """The loss or the weights overflowed, and training stopped at the last finite weights."""


@dataclass(frozen=True)
class Plan:
    """How to train. `Network.train` explains the fields."""

    optimizer: Optimizer
    epochs: int | None = None
    steps: int | None = None
    batch_size: int | None = None
    error_threshold: float | None = None
    patience: int | None = None
    l2: float = 0.0
    dropout: float = 0.0
    scale_rate: float = 0.0
    shuffle: bool = True
    threads: int | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.optimizer, Optimizer):
            raise ValueError(f"optimizer must be an Rprop, SGD or Adam, not {self.optimizer!r}")
        if self.epochs is not None and self.steps is not None:
            raise ValueError("give epochs or steps, not both")
        for name in ("epochs", "steps", "batch_size", "patience", "threads"):
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, whole(name, value, name not in ("epochs", "steps")))
        if self.error_threshold is not None:
            number("error_threshold", self.error_threshold)
        number("l2", self.l2)
        number("dropout", self.dropout, below=1)
        number("scale_rate", self.scale_rate)

    def epoch_steps(self, rows: int) -> int:
        steps = -(-rows // (self.batch_size or rows))
        if steps > 1 and isinstance(self.optimizer, Rprop):
            raise ValueError(
                "Rprop needs full batches: it follows the gradient's sign, which flips at random "
                "from one mini-batch to the next. Leave batch_size out, or use Adam or SGD"
            )
        return steps

    def total_steps(self, rows: int) -> int:
        epochs = 1000 if self.epochs is None else self.epochs
        return epochs * self.epoch_steps(rows) if self.steps is None else self.steps

    def method(self, state: State, seed: int) -> Method:
        rule, settings = self.optimizer.rule, np.array(self.optimizer.settings(), np.float64)
        rest = self.batch_size, bool(self.shuffle), seed, self.l2, self.dropout, self.scale_rate
        return Method(rule, settings, state.slots, *rest)


@dataclass
class Result:
    """How a training run went, or is going.

    `reason` is why it stopped: "completed", "error_threshold", "early_stopping", "callback" or
    "diverged". It is None while the run is unfinished.
    """

    error: float = math.nan  # the last epoch's running mean loss
    steps: int = 0
    reason: str | None = None
    best_epoch: int | None = None  # counted from 1: the one with the lowest validation loss
    history: list[float] = field(default_factory=list, repr=False)
    validation_history: list[float] = field(default_factory=list, repr=False)
    best: np.ndarray | None = field(default=None, repr=False, compare=False)  # its weights

    @property
    def epochs(self) -> int:
        return len(self.history)

    @property
    def below_error_threshold(self) -> bool:
        return self.reason == "error_threshold"


class Steps(Protocol):
    """Makes steps: on rows in memory, or on a cluster."""

    @property
    def stint_steps(self) -> int: ...

    def run(self, rates: np.ndarray, threshold: float) -> Report: ...


@dataclass
class Run:
    """One call of `train`, which can be taken a few steps at a time."""

    state: State
    plan: Plan
    result: Result
    rows: int
    stepper: Steps
    training_loss: Callable[[], float]
    validation_loss: Callable[[], float] | None = None
    callback: Callable[[Result], Any] | None = None
    log_every: int | None = None
    safe: "_Mark | None" = None  # the start of the last stint that went well
    spent: Snapshot | None = None

    def advance(self, steps: int | None = None) -> Result:
        """Train for `steps` more steps, or to the end."""
        result, total = self.result, self.plan.total_steps(self.rows)
        stop = total if steps is None else min(total, result.steps + steps)
        diverged = False
        while result.reason is None and result.steps < stop:
            mark = _Mark(self)
            try:
                report = self._stint(min(stop - result.steps, self._steps_to_next_look()), total)
                if report.status == structures.DIVERGED or not _finite(self.state):
                    # Steps are repeatable: go back, and redo those before the one that overflowed.
                    stop, diverged = result.steps + report.steps - 1, True
                    (mark if report.steps else self.safe or mark).go_back()
                    continue
                self._record(report)
            except BaseException:  # Ctrl-C above all: leave a state from which the run can resume
                mark.go_back()
                raise
            self.safe, self.spent = mark, self.safe.snapshot if self.safe else None
            if report.history:
                self._show()
        if result.reason is None and (diverged or result.steps >= total):
            result.reason = "diverged" if diverged else "completed"
        if result.reason is not None:
            self._finish()
        return result

    def _steps_to_next_look(self) -> int:
        epochs = 1 if self.validation_loss or self.callback else self.log_every
        if epochs is None:
            return self.stepper.stint_steps
        epochs -= self.result.epochs % epochs
        done = -(-int(self.state.clock["position"]) // (self.plan.batch_size or self.rows))
        return min(self.stepper.stint_steps, epochs * self.plan.epoch_steps(self.rows) - done)

    def _stint(self, steps: int, total: int) -> Report:
        rates = self.plan.optimizer.rates(self.result.steps, steps, total)
        threshold = self.plan.error_threshold
        return self.stepper.run(rates, -math.inf if threshold is None else threshold)

    def _record(self, report: Report) -> None:
        result, clock = self.result, self.state.clock
        result.steps += report.steps
        result.history += report.history
        result.error = (
            float(clock["total"] / clock["position"]) if clock["position"] else result.history[-1]
        )
        if report.history and self.validation_loss:
            self._validate(self.validation_loss())
        # The running mean is of weights that have since moved, so it only prompts a real check.
        if report.status == structures.BELOW_THRESHOLD:
            loss = self.training_loss()
            if loss < (self.plan.error_threshold or 0):
                result.error, result.reason = loss, "error_threshold"

    def _validate(self, loss: float) -> None:
        result = self.result
        result.validation_history.append(loss)
        if result.best_epoch is None or loss < result.validation_history[result.best_epoch - 1]:
            result.best, result.best_epoch = self.state.flat.copy(), result.epochs
        elif result.epochs - result.best_epoch >= (self.plan.patience or math.inf):
            result.reason = "early_stopping"

    def _show(self) -> None:
        result = self.result
        if self.log_every and result.epochs % self.log_every == 0:
            held_out = "".join(f", validation {x:.6g}" for x in result.validation_history[-1:])
            print(f"epoch {result.epochs}: loss {result.error:.6g}{held_out}", file=sys.stderr)
        if self.callback and self.callback(result):
            result.reason = result.reason or "callback"

    def _finish(self) -> None:
        result = self.result
        if result.best is not None and result.best_epoch and not result.below_error_threshold:
            best = result.validation_history[result.best_epoch - 1]
            midway = self.state.clock["position"] and self.validation_loss
            if not (midway and midway() < best):
                self.state.flat[:] = result.best
        result.best = None
        if result.reason == "diverged":
            warnings.warn(
                f"training diverged after step {result.steps} and keeps its last finite weights: "
                "lower the learning rate, or scale the data",
                DivergenceWarning,
                stacklevel=4,
            )


class _Mark:
    """A point in a run to go back to."""

    def __init__(self, run: Run) -> None:
        self.run, self.fields, self.epochs = run, vars(run.result).copy(), run.result.epochs
        self.snapshot, run.spent = run.state.snapshot(run.spent), None

    def go_back(self) -> None:
        result = self.run.result
        self.run.state.restore(self.snapshot)
        vars(result).update(self.fields)
        del result.history[self.epochs :], result.validation_history[self.epochs :]


def _finite(state: State) -> bool:
    return bool(np.isfinite(state.flat).all() and np.isfinite(state.slots).all())
