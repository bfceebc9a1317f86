"""The one training loop: advance every network to the next check, judge them, and keep the best."""

import math
import time
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from typing import NamedTuple

from briskmlp.engine.parallel import threads

from . import remote
from .run import Result, Run
from .stopping import History, Stopping, Watching


class DivergenceWarning(RuntimeWarning):
    """The loss or the weights overflowed, and training stopped at the last finite weights."""


class Validation(NamedTuple):
    """How a network does on its held-out rows."""

    loss: float
    error: float  # what the best check is chosen by
    score: float  # what people are shown


@dataclass
class Trainer:
    """Takes one or many runs to their end, side by side.

    All that it knows lies in the networks and the history. So they can be saved at any `tick`, and
    a new trainer then goes on to the same result.
    """

    runs: Sequence[Run]
    stopping: Stopping
    judges: Sequence[Callable[[], Validation]] = ()  # one for each run that has held-out rows
    keep_best: bool = False
    history: History = field(default_factory=History)
    cores: int = 1  # how many runs advance at the same time
    deadline: float = math.inf  # by `time.monotonic`: stop then, with the best weights so far

    @property
    def progress(self) -> float:
        """How far the slowest run has come, from 0 to 1."""
        return min(1 if run.done else run.result.steps / run.total for run in self.runs)

    def train(self, tick: Callable[[], None] = lambda: None) -> None:
        """`tick` is called a few times a second."""
        reason = None
        while not reason:
            stops = [self.stopping.next_check(run, self.history) for run in self.runs]
            while behind := self._behind(stops):
                self._advance(behind)
                tick()
                if time.monotonic() > self.deadline:
                    reason = "time_limit"
                    break
            self._check()
            reason = reason or self.stopping.reason(self.runs, self.history)
            if all(run.done for run in self.runs):
                break
        for run in self.runs:
            self._finish(run, reason or "completed")

    def _behind(self, stops: list[int]) -> list[tuple[Run, int]]:
        pairs = zip(self.runs, stops, strict=True)
        waiting = [(run, stop) for run, stop in pairs if run.result.steps < stop and not run.done]
        return [(run, min(stop, run.total)) for run, stop in waiting]

    def _advance(self, work: list[tuple[Run, int]]) -> None:
        if len(work) == 1:
            work[0][0].advance(work[0][1])
        elif remote.is_chosen():
            remote.advance(work)
        else:
            threads.share(lambda i: work[i][0].advance(work[i][1]), range(len(work)), self.cores)

    def _check(self) -> None:
        """One choice of weights for all networks is steadier than one each, and hardly flatters
        the held-out rows."""
        history, first = self.history, self.runs[0]
        if self.judges and first.result.steps:
            validations = threads.share(
                lambda i: self.judges[i](), range(len(self.judges)), self.cores
            )
            loss, error, score = (math.fsum(x) / len(x) for x in zip(*validations, strict=True))
            if self.keep_best and error < min(history.validation_error, default=math.inf):
                for run in self.runs:
                    run.result.best = run.state.flat.copy()
            # After Ctrl-C between these lines, the check is made again and replaces its record.
            done = len(history.loss)
            history.validation_loss[done:] = [loss]
            history.validation_error[done:] = [error]
            history.validation_score[done:] = [score]
        history.epochs[len(history.loss) :] = [first.result.steps / first.epoch_steps]
        history.loss.append(sum(run.recent_loss() for run in self.runs) / len(self.runs))

    def _finish(self, run: Run, reason: str) -> None:
        result = run.result
        if result.best is not None and not result.below_error_threshold:
            run.state.flat[:] = result.best
        result.reason, result.best = result.reason or reason, None
        if result.reason == "diverged":
            warnings.warn(
                f"training diverged after step {result.steps} and keeps its last finite weights: "
                "lower the learning rate, or scale the data",
                DivergenceWarning,
                stacklevel=5,
            )


def train_one(run: Run, watching: Watching, validate: Callable[[], float] | None) -> Result:
    """Train a bare network, whose result is all the history that it keeps."""
    past, watching.shown = run.result.validation_history, run.result.epochs
    history = History(*(list(past) for _ in fields(History)))
    judges = [lambda: Validation(loss := validate(), loss, -loss)] if validate else []
    Trainer([run], watching, judges, bool(judges), history).train()
    return run.result
