"""A long-tailed target, such as incomes or claims, may be better learned as exp(output)."""

import numpy as np

from briskmlp.models.model import Data, Model
from briskmlp.models.tasks import Regression
from briskmlp.training.settings import Settings
from briskmlp.training.stopping import Stopping

from . import recipe
from .candidates import Folds

LONG_TAIL = 2.0  # skewness
MOST_SUMMED = 200_000  # rows


def choose_link(folds: Folds, settings: Settings) -> Settings:
    """Try a short run with each link, and give `folds` the task of the one whose held-out rows have
    the lower absolute error. Both losses aim at the mean."""
    data, task = folds.data, folds.task
    is_open = not (task.has_classes or settings.loss or settings.output)
    if not (is_open and folds.held_out and _is_long_tailed(data.targets)):
        return settings
    # Noise in proportion to the mean is the gamma loss, power 2, which cannot take zeros.
    log_link = settings.over(loss="tweedie", power=1.9 if data.targets.min() > 0 else 1.5)
    choices, errors = [], []
    for choice in map(Regression.default_settings, (settings, log_link)):
        folds.task = Regression.learn(data.targets, data.weights, choice.output)
        choices.append((folds.task, choice))
        probe = recipe.PROBE._replace(effort=recipe.PROBE.effort / 2)
        common, rows = choice.changed(epochs=None), len(data.targets)
        own = recipe.settings_for(probe, common, rows, noise=recipe.USUAL_NOISE / 2, loss_scale=1)
        trainer = folds.trainer(candidate := folds.build(probe, own, 0))
        trainer.stopping = Stopping(checks=5)
        trainer.train()
        held_out = folds.evaluation(folds.model([candidate], [1]), [candidate], lambda _: [1])
        errors.append(held_out.scores()["mae"])
    folds.task, settings = choices[np.argmin(errors)]
    return settings


def _is_long_tailed(targets: np.ndarray) -> bool:
    if targets.min() < 0 or not np.ptp(targets, axis=0).all():
        return False
    away = targets / targets.max(0)
    away -= away.mean(0)
    return bool(((away**3).mean(0) > LONG_TAIL * (away**2).mean(0) ** 1.5).all())


def match_totals(model: Model, data: Data) -> None:
    """Penalties and early stopping pull in a log link's highest answers, and so its total."""
    network = model.networks[0]
    if network.output.name == network.loss_function.link == "exp":
        some = data.take(slice(None, None, len(data.targets) // MOST_SUMMED + 1))
        answers = model.task.decode(model.compute(some.raw)).reshape(some.targets.shape)
        wanted, given = (np.average(x, 0, some.weights) for x in (some.targets, answers))
        factors = np.divide(wanted, given, out=np.ones(len(given)), where=given > 0)
        model.task = model.task.multiplied(factors)
