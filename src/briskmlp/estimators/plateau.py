"""scikit-learn's measure of the loss, and its rule for when to stop."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from briskmlp.training.run import Run
from briskmlp.training.stopping import History, Stopping, loss_curve

LOWEST_RATE = 1e-6  # an adaptive rate is not lowered from here
SLIGHT_PENALTY = 1e-3  # a smaller one is interpolated between checks


class LossFactors(NamedTuple):
    """scikit-learn's loss and gradient, as multiples of a `Network`'s."""

    loss: float = 1.0
    gradient: float = 1.0

    def penalty(self, run: Run) -> float:
        """What `alpha` adds to their loss, at the run's present weights."""
        layers = run.state.layout.layers
        weights = run.state.flat[layers[0].weights : layers[-1].weights_end]  # padded with zeros
        return self.gradient * (run.settings.l2 or 0) / 2 * float(weights.dot(weights))


@dataclass
class Plateau(Stopping):
    """Stop when the loss no longer falls, and perhaps lower SGD's rate first.

    It watches the held-out loss if it `validates`, and otherwise the training loss.
    """

    rate: float  # the learning rate at the start
    factors: LossFactors
    tolerance: float  # a fall smaller than this is no progress
    patience: float  # epochs without progress to put up with
    power: float  # "invscaling": the rate is divided by this power of the rows seen
    adaptive: bool  # the rate is divided by 5 whenever training stalls
    verbose: bool
    rows_seen: int = 0  # before this run
    validates: bool = False
    # Each epoch's training loss with its penalty. The copies that trainers get add to this list.
    curve: list[float] = field(default_factory=list)
    _best: float = math.inf
    _stalled: int = 0
    _epochs: int = 0
    _penalty: float = 0.0  # at the last check

    def next_check(self, run: Run, history: History) -> int:
        if not self._epochs:
            self._penalty = self.factors.penalty(run)
        if self.validates or self.verbose or self.power or self._penalty > SLIGHT_PENALTY:
            return run.step_after(1)
        # Epochs that cannot end the run go to the engine together.
        return run.step_after(int(min(self.patience + 1 - self._stalled, run.total)))

    def reason(self, runs: Sequence[Run], history: History) -> str | None:
        losses = self._new_losses(runs)
        self.curve += losses
        self._epochs = runs[0].result.epochs
        if self.verbose and losses:
            print(f"Iteration {self._epochs}, loss = {losses[-1]:.8f}")
        if self.validates and history.validation_loss:
            losses = history.validation_loss[-1:]
            if self.verbose:
                print(f"Validation score: {history.validation_score[-1]:f}")
        for loss in losses:
            self._stalled = self._stalled + 1 if loss > self._best - self.tolerance else 0
            self._best = min(self._best, loss)
        if self.power:
            self.scale_rate(runs, self.rows_seen + self._epochs * runs[0].rows)
        if self._stalled > self.patience:
            if not self.adaptive or self.rate / self.factors.gradient <= LOWEST_RATE:
                return "early_stopping"
            self.rate, self._stalled = self.rate / 5, 0
            self.scale_rate(runs, 0)
        return None

    def scale_rate(self, runs: Sequence[Run], rows_seen: int) -> None:
        rate = self.rate / (rows_seen + 1) ** self.power
        for run in runs:
            run.optimizer = replace(run.optimizer, learning_rate=rate)

    def _new_losses(self, runs: Sequence[Run]) -> list[float]:
        """Of the epochs since the last check, each with the penalty of its mean step."""
        losses = loss_curve([run.result for run in runs], self._epochs)
        before, self._penalty = self._penalty, self.factors.penalty(runs[-1])
        rise = (self._penalty - before) / max(len(losses), 1)
        middle = (1 - 1 / runs[0].epoch_steps) / 2
        factor = self.factors.loss
        return [factor * loss + before + rise * (i + middle) for i, loss in enumerate(losses)]
