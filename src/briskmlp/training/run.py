"""One network's way through training: bursts of compiled steps, each of which can be undone."""

import dataclasses
import math
from dataclasses import dataclass, field
from typing import Any, Protocol, Self

import numpy as np

from briskmlp.checks import choose
from briskmlp.engine.machine import Machine
from briskmlp.engine.step import structures
from briskmlp.engine.stepper import Examples, Method, Objective, Report, Stepper, measure

from .optimizers import OPTIMIZERS, Optimizer, Rprop
from .settings import Settings
from .state import Snapshot, State


@dataclass
class Result:
    """How a training run went, or is going.

    Attributes:
        error: The last epoch's running mean loss.
        steps: The updates made.
        reason: Why it stopped: "completed", "error_threshold", "early_stopping", "callback" or
            "diverged". None while the run is unfinished.
        best_epoch: The one with the lowest validation loss, counted from 1.
        history: The mean training loss of each epoch.
        validation_history: The validation loss after each epoch.
    """

    error: float = math.nan
    steps: int = 0
    reason: str | None = None
    best_epoch: int | None = None
    history: list[float] = field(default_factory=list, repr=False)
    validation_history: list[float] = field(default_factory=list, repr=False)
    # While the run is unfinished, the best weights so far.
    best: np.ndarray | None = field(default=None, repr=False, compare=False)

    @property
    def epochs(self) -> int:
        """How many have ended."""
        return len(self.history)

    @property
    def below_error_threshold(self) -> bool:
        """Whether that is why the run stopped."""
        return self.reason == "error_threshold"


class Trainable(Protocol):
    """What training needs of a `Network`."""

    state: State
    objective: Objective
    seed: int
    result: Result | None

    @property
    def machine(self) -> Machine: ...

    def examples(self, X: Any, Y: Any, sample_weight: Any = None) -> Examples: ...

    def copy(self) -> Self: ...


class Run:
    """A network, its examples and its settings, ready to be taken any number of steps further.

    It lasts for `steps`, or else for the settings' epochs. With `resume`, it takes up the network's
    unfinished result.
    """

    def __init__(
        self,
        network: Trainable,
        examples: Any,
        settings: Settings,
        steps: int | None = None,
        resume: bool = False,
    ) -> None:
        self.network, self.examples, self.settings = network, examples, settings
        self.state, self.rows = network.state, examples.length
        self.batch_size = settings.batch_size or self.rows
        self.epoch_steps = -(-self.rows // self.batch_size)
        self.total = (settings.epochs or 0) * self.epoch_steps if steps is None else steps
        self._set_up()
        unfinished = network.result if network.result and not network.result.reason else None
        self.restart(unfinished if resume else None)
        fresh = steps is None and not self.result.steps
        self.state.align(self.rows, settings.batch_size, fresh)

    def _set_up(self) -> None:
        network, settings = self.network, self.settings
        self.optimizer = _build_optimizer(settings)
        if self.epoch_steps > 1 and isinstance(self.optimizer, Rprop):
            raise ValueError(
                "Rprop needs full batches: it follows the gradient's sign, which flips at random "
                "from one mini-batch to the next. Leave batch_size out, or use Adam or SGD"
            )
        self.state.adopt(self.optimizer)
        method = Method(
            self.optimizer.rule,
            np.array(self.optimizer.settings(), np.float64),
            self.state.slots,
            settings.batch_size,
            settings.shuffle,
            network.seed % 2**63,
            **settings.given("l2", "dropout", "scale_rate"),
        )
        self.stepper = self._new_stepper(method)

    def _new_stepper(self, method: Method) -> Any:
        job = self.network.machine, self.network.objective, self.examples
        self.training_loss = measure(*job, self.settings.threads)
        return Stepper(*job, method, self.state.clock, self.settings.threads)

    def restart(self, result: Result | None = None) -> Result:
        """Begin the schedule again, from the weights as they are."""
        self.result = self.network.result = result or Result()
        self._safe: _Mark | None = None  # the start of the last burst that went well
        self._spent: Snapshot | None = None  # memory that the next mark may reuse
        self._counted = (0.0, 0)  # the summed loss and the rows, when `recent_loss` last looked
        return self.result

    @property
    def done(self) -> bool:
        return self.result.reason is not None or self.result.steps >= self.total

    def step_after(self, epochs: int) -> int:
        """The step that ends so many more epochs, the present one included."""
        into_epoch = -(-int(self.state.clock["position"]) // self.batch_size)
        return self.result.steps - into_epoch + epochs * self.epoch_steps

    def recent_loss(self) -> float:
        """The mean training loss since this was last asked for, or over the last epoch."""
        result, clock, rows = self.result, self.state.clock, self.rows
        loss = sum(result.history) * rows + float(clock["total"])
        seen = result.epochs * rows + int(clock["position"])
        fresh_loss, fresh_rows = loss - self._counted[0], seen - self._counted[1]
        self._counted = loss, seen
        return fresh_loss / fresh_rows if 0 < fresh_rows < rows else result.error

    def advance(self, stop: int) -> None:
        """Train towards step `stop`, for about a tenth of a second at most."""
        result, mark = self.result, self._mark()
        try:
            report = self._burst(min(stop - result.steps, self.stepper.burst_steps))
            if self._is_sound(report):
                self._record(report)
                self._safe, self._spent = mark, self._safe.snapshot if self._safe else None
                return
            # Steps are repeatable: go back, and redo those before the one that overflowed.
            stop = result.steps + report.steps - 1
            (mark if report.steps else self._safe or mark).go_back()
        except BaseException:  # Ctrl-C above all: leave a state from which the run can resume
            mark.go_back()
            raise
        while result.steps < stop and not result.reason:
            self.advance(stop)
        result.reason = result.reason or "diverged"

    def _mark(self) -> "_Mark":
        snapshot, self._spent = self.state.snapshot(self._spent), None
        return _Mark(self, snapshot)

    def _burst(self, steps: int) -> Report:
        rates = self.optimizer.rates(self.result.steps, steps, self.total)
        threshold = self.settings.error_threshold
        return self.stepper.run(rates, -math.inf if threshold is None else threshold)

    def _is_sound(self, report: Report) -> bool:
        is_finite = _is_finite(self.state.flat) and _is_finite(self.state.slots)
        return is_finite and report.status != structures.DIVERGED

    def _record(self, report: Report) -> None:
        result, clock = self.result, self.state.clock
        result.steps += report.steps
        result.history += report.history
        result.error = (
            float(clock["total"] / clock["position"]) if clock["position"] else result.history[-1]
        )
        # The running mean is of weights that have since moved, so it only prompts a real check.
        if report.status == structures.BELOW_THRESHOLD:
            loss = self.training_loss()
            if loss < (self.settings.error_threshold or 0):
                result.error, result.reason = loss, "error_threshold"


class _Mark:
    """A point in a run to go back to."""

    def __init__(self, run: Run, snapshot: Snapshot) -> None:
        self.state, self.result, self.snapshot = run.state, run.result, snapshot
        self.fields, self.epochs = vars(run.result).copy(), run.result.epochs

    def go_back(self) -> None:
        self.state.restore(self.snapshot)
        vars(self.result).update(self.fields)
        del self.result.history[self.epochs :], self.result.validation_history[self.epochs :]


def _is_finite(array: np.ndarray) -> bool:
    return np.count_nonzero(np.isfinite(array)) == array.size  # `all` is far slower to call


def _build_optimizer(settings: Settings) -> Optimizer:
    if isinstance(settings.optimizer, Optimizer):
        return settings.optimizer
    kind = choose("optimizer", settings.optimizer, OPTIMIZERS)
    return kind(**settings.given(*(field.name for field in dataclasses.fields(kind))))
