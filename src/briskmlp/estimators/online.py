"""`partial_fit`: its steps are so short that setting each up would be nearly all the cost."""

from dataclasses import replace

import numpy as np

from briskmlp.models.fitting import Fitting
from briskmlp.models.model import Data, Model
from briskmlp.training.settings import Settings
from briskmlp.training.splits import EVERY_ROW
from briskmlp.training.stopping import History, Plateau, Stopping
from briskmlp.training.trainer import Trainer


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
        """Make one pass, and return its mean loss."""
        trainer = self._set_up(data)
        if self.decay.power:
            self.decay.scale_rate(trainer.runs, rows_seen)
        for run in trainer.runs:
            run.restart()
        trainer.history = History()
        trainer.train()
        return trainer.history.loss[-1]

    def _set_up(self, data: Data) -> Trainer:
        if type(data.raw) is not np.ndarray or data.weights is not None:
            return self._new_trainer(data)
        if self.trainer is None:
            self.trainer = self._new_trainer(Data(data.raw.copy(), data.targets.copy()))
            return self.trainer
        extended, targets = (
            self.model.encoder.extend(data.raw),
            self.model.task.scaled(data.targets),
        )
        for run in self.trainer.runs:  # the engine points at these very arrays
            run.examples.rows.data[...], run.examples.targets[...] = extended, targets
        return self.trainer

    def _new_trainer(self, data: Data) -> Trainer:
        settings = self.settings
        if settings.l2 and data.total_weight != self.weight:  # `alpha` is divided by the weight
            settings = replace(settings, l2=settings.l2 * self.weight / data.total_weight)
        folds = [EVERY_ROW]
        trainer = Fitting(replace(self.model, settings=settings), data, folds).trainer
        return replace(trainer, stopping=Stopping())


def _shape(data: Data) -> tuple[object, ...]:
    return type(data.raw), data.raw.shape, data.raw.dtype, data.targets.shape, data.weights is None
