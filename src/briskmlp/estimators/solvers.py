"""Training as scikit-learn does: by L-BFGS, or an epoch at a time until the loss stops falling."""

import math
from typing import NamedTuple

from briskmlp.models.fitting import Fitting
from briskmlp.training import lbfgs

LOWEST_RATE = 1e-6  # an adaptive rate is not lowered from here


class Decay(NamedTuple):
    """The two ways in which scikit-learn lowers SGD's rate."""

    power: float = 0.0  # "invscaling": the rate is divided by this power of the rows seen
    adaptive: bool = False  # it is divided by 5 whenever training stalls

    def scaled(self, rate: float, rows_seen: int) -> float:
        return rate / (rows_seen + 1) ** self.power


class Rule(NamedTuple):
    tolerance: float  # a fall smaller than this is no progress
    patience: float  # epochs without progress to put up with
    decay: Decay
    verbose: bool


def train_by_lbfgs(fitting: Fitting, tolerance: float, most_calls: int) -> None:
    options = {"gtol": tolerance, "maxiter": fitting.recipe.epochs or 1, "maxfun": most_calls}
    for member in fitting.members:
        member.run.result = lbfgs.minimize(
            member.network, member.examples, member.run.plan.l2, fitting.cores, **options
        )
    fitting.check()


def train_until_settled(fitting: Fitting, rule: Rule, rows_seen: int) -> None:
    """Watch the held-out loss if the best epoch is to be kept, and otherwise the training loss."""
    epochs, rate = fitting.recipe.epochs or 1, fitting.recipe.learning_rate or 0.0
    history, rows = fitting.model.history, fitting.members[0].examples.length
    one_by_one = fitting.judged or rule.verbose or rule.decay.power
    best, stalled, done = math.inf, 0, 0
    while done < epochs and fitting.progress < 1:
        # Epochs that cannot end the run go to the engine together.
        ahead = 1 if one_by_one else rule.patience + 1 - stalled
        first, done = done, int(min(epochs, done + ahead))
        fitting.advance(done / epochs)
        fitting.check()
        losses = history.validation_loss[-1:] if fitting.keeps_best else fitting.loss_curve(first)
        for loss in losses:
            stalled = stalled + 1 if loss > best - rule.tolerance else 0
            best = min(best, loss)
        if rule.verbose:
            print(f"Iteration {done}, loss = {history.loss[-1]:.8f}")
        if rule.decay.power:
            fitting.set_learning_rate(rule.decay.scaled(rate, rows_seen + done * rows))
        if stalled > rule.patience:
            if not rule.decay.adaptive or rate <= LOWEST_RATE:
                break
            rate, stalled = rate / 5, 0
            fitting.set_learning_rate(rate)
