"""Training a candidate's design again on other rows, with no held-out rows to stop it.

To stand for the candidate, such a twin learns its encodings as that did, and stops where that did.
"""

from collections.abc import Sequence

import numpy as np

from briskmlp.models.evaluation import Evaluation
from briskmlp.models.finishing import Scenario
from briskmlp.models.fitting import Tick, split_rows
from briskmlp.models.model import Model
from briskmlp.training.settings import Settings
from briskmlp.training.splits import EVERY_ROW, Split
from briskmlp.training.stopping import Stopping

from .candidates import Candidate, Folds
from .recipe import FEWEST_EPOCHS

NETWORKS = 4  # of a twin, at most
MORE_ROWS = 1.4  # all rows, over the mean of those that the folds of a split in time train on


def under_another_split(
    folds: Folds, like: Candidate, scenario: Scenario, cost: float, model: Model, tick: Tick
) -> Evaluation | None:
    """How a candidate's design does there, for at most `cost`. None if nothing can be held out."""
    settings = _settings(like)
    networks = settings.networks or 1
    if networks > 1:
        settings = settings.changed(validation=1 / networks)
    split = split_rows(scenario.apply(folds.data), settings)._replace(units=folds.split.units)
    if split.folds[0].held_out is None:
        return None
    share = min(cost / (like.cost * networks / len(like.members)), 1)
    epochs = max(round(share * (settings.epochs or 1)), FEWEST_EPOCHS)
    other = folds.under(split)
    twin = _trained(other, like, settings.changed(epochs=epochs), tick)
    return other.evaluation(model, [twin], lambda _: [1])


def on_all_rows(
    folds: Folds, candidates: Sequence[Candidate], weights: np.ndarray, tick: Tick
) -> Model:
    """A model of twins of the candidates that have weight."""
    every_row = folds.under(Split([EVERY_ROW], folds.split.units))
    chosen = [candidates[i] for i in np.flatnonzero(weights).tolist()]
    twins = [_trained(every_row, like, _settings(like), tick) for like in chosen]
    return every_row.model(twins, weights[weights > 0])


def cost_on_all_rows(candidates: Sequence[Candidate], weights: np.ndarray) -> float:
    chosen = [candidates[i] for i in np.flatnonzero(weights).tolist()]
    return sum(MORE_ROWS * like.cost * NETWORKS / len(like.members) for like in chosen)


def _settings(like: Candidate) -> Settings:
    return like.settings.changed(networks=min(len(like.members), NETWORKS), keep_best=False)


def _trained(folds: Folds, like: Candidate, settings: Settings, tick: Tick) -> Candidate:
    twin = folds.build(like.design, settings, 0)
    trainer, best_epoch = folds.trainer(twin), like.history.epochs[like.best_check - 1]
    trainer.stopping = Stopping(until=best_epoch / (like.settings.epochs or 1))
    trainer.train(tick)
    return twin
