"""Training as scikit-learn does: an epoch at a time, until the loss stops falling."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

from ..models.fitting import Fitting


class Rule(NamedTuple):
    tolerance: float  # a fall smaller than this is no progress
    patience: float  # epochs without progress to put up with
    rate: str  # scikit-learn's `learning_rate`, if the solver is SGD
    power: float
    verbose: bool


def train_until_settled(fitting: Fitting, rule: Rule) -> None:
    """Watch the held-out loss if the best epoch is to be kept, and otherwise the training loss."""
    epochs, history = fitting.recipe.epochs or 1, fitting.model.history
    optimizer: Any = fitting.members[0].run.plan.optimizer
    best, stalled, done = math.inf, 0, 0
    while done < epochs and fitting.progress < 1:
        # Epochs that cannot end the run go to the engine together.
        one_by_one = fitting.judged or rule.verbose or rule.rate == "invscaling"
        first, done = (
            done,
            int(min(epochs, done + (1 if one_by_one else rule.patience + 1 - stalled))),
        )
        fitting.advance(done / epochs)
        fitting.check()
        losses = history.validation_loss[-1:] if fitting.keeps_best else loss_curve(fitting, first)
        for loss in losses:
            stalled, best = stalled + 1 if loss > best - rule.tolerance else 0, min(best, loss)
        if rule.verbose:
            print(f"Iteration {done}, loss = {history.loss[-1]:.8f}")
        if rule.rate == "invscaling":
            seen = done * fitting.members[0].examples.length
            _set_rate(fitting, optimizer.learning_rate / (seen + 1) ** rule.power)
        if stalled > rule.patience:
            if rule.rate != "adaptive" or optimizer.learning_rate <= 1e-6:
                break
            optimizer, stalled = replace(optimizer, learning_rate=optimizer.learning_rate / 5), 0
            _set_rate(fitting, optimizer.learning_rate)


def _set_rate(fitting: Fitting, rate: float) -> None:
    for member in fitting.members:
        member.set_learning_rate(rate)


def loss_curve(fitting: Fitting, first: int = 0) -> list[float]:
    """The networks' mean training loss in each epoch, from `first` on."""
    curves = [member.run.result.history[first:] for member in fitting.members]
    return [sum(losses) / len(losses) for losses in zip(*curves, strict=False)]
