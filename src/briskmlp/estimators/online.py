"""`partial_fit`: its steps are so short that setting each up would be nearly all the cost."""

import math
from dataclasses import replace

import numpy as np

from briskmlp.models.fitting import Fitting
from briskmlp.models.model import Data, Model
from briskmlp.training.settings import Settings
from briskmlp.training.splits import EVERY_ROW
from briskmlp.training.trainer import Trainer

from .inputs import ends
from .plateau import Plateau


class Online:
    """A trainer that stays set up on buffers of its own, for batches of one shape."""

    def __init__(self, model: Model, settings: Settings, decay: Plateau, like: Data) -> None:
        self.model, self.settings, self.decay = model, settings, decay
        self.shape, self.weight = _shape(like), like.total_weight
        self.trainer: Trainer | None = None
        model.held_out_unseen = False

    def takes(self, data: Data) -> bool:
        return _shape(data) == self.shape

    def learn(self, data: Data, rows_seen: int) -> float:
        """Make one pass, and return its mean loss as scikit-learn measures it."""
        trainer, factors = self._set_up(data), self.decay.factors
        runs, total, has_diverged = trainer.runs, 0.0, False
        if self.decay.power:
            self.decay.scale_rate(runs, rows_seen)
        for run in runs:
            total += factors.penalty(run)
            result = run.restart()
            while result.steps < run.total and not result.reason:
                run.advance(run.total)
            total += factors.loss * result.error
            has_diverged |= bool(result.reason)
        if has_diverged:
            trainer.train()  # which has only to warn of it
        return total / len(runs)

    def _set_up(self, data: Data) -> Trainer:
        if type(data.raw) is not np.ndarray or data.weights is not None:
            return self._new_trainer(data)
        if self.trainer is None:
            self.trainer = self._new_trainer(Data(data.raw.copy(), data.targets.copy()))
            return self.trainer
        extended = self.model.encoder.extend(data.raw)
        targets = self.model.task.scaled(data.targets)
        for run in self.trainer.runs:  # the engine points at these very arrays
            run.examples.rows.data[...], run.examples.targets[...] = extended, targets
        return self.trainer

    def _new_trainer(self, data: Data) -> Trainer:
        settings = self.settings
        if settings.l2 and data.total_weight != self.weight:  # `alpha` is divided by the weight
            settings = settings.changed(l2=settings.l2 * self.weight / data.total_weight)
        return Fitting(replace(self.model, settings=settings), data, [EVERY_ROW]).trainer


class OnlineRegression(Online):
    """A later batch may have targets beyond those that the model was set up for."""

    least, most = np.array([math.inf]), np.array([-math.inf])  # of the targets that were admitted

    def learn(self, data: Data, rows_seen: int) -> float:
        if self._are_new(data.targets):
            self._admit(data.targets)
        return super().learn(data, rows_seen)

    def _are_new(self, targets: np.ndarray) -> bool:
        if targets.shape[1] > 1:
            return bool(np.count_nonzero((targets < self.least) | (targets > self.most)))
        low, high = ends(targets)
        return low < self.least.item() or high > self.most.item()

    def _admit(self, targets: np.ndarray) -> None:
        """Refuse targets that the networks cannot reach, and lift a floor or a constant that
        `fit` has set, if these targets contradict it."""
        task, network = self.model.task.open_to(targets), self.model.networks[0]
        if network.output.name == "exp" and targets.min() < 0:
            name = network.loss_function.name
            raise ValueError(f"the {name} loss needs targets of 0 or more, not {targets.min()}")
        with np.errstate(over="ignore"):
            if not np.isfinite(task.scaled(targets)).all():
                raise ValueError("y is too far from the earlier targets for float32: fit anew")
        self.model.task = task
        self.least = np.minimum(self.least, targets.min(0))
        self.most = np.maximum(self.most, targets.max(0))


def _shape(data: Data) -> tuple[object, ...]:
    return type(data.raw), data.raw.shape, data.raw.dtype, data.targets.shape, data.weights is None
