"""`partial_fit`: its steps are so short that setting each up would be nearly all the cost."""

from dataclasses import replace

import numpy as np

from briskmlp.models.fitting import Fitting
from briskmlp.models.folds import Fold
from briskmlp.models.model import Data, Model
from briskmlp.models.recipe import Recipe
from briskmlp.training.run import Result

from .solvers import Decay


class Online:
    """Training runs that stay set up on buffers of their own, for batches of one shape."""

    def __init__(self, model: Model, recipe: Recipe, decay: Decay, like: Data) -> None:
        self.model, self.recipe, self.decay = model, recipe, decay
        self.shape, self.weight = _shape(like), like.total_weight
        self.fitting: Fitting | None = None
        model.held_out_unseen = False

    def takes(self, data: Data) -> bool:
        return _shape(data) == self.shape

    def learn(self, data: Data, rows_seen: int) -> float:
        """Make one pass, and return its mean loss."""
        fitting = self._set_up(self.model.scaled(data))
        if self.decay.power:
            fitting.set_learning_rate(self.decay.scaled(self.recipe.learning_rate or 0, rows_seen))
        total = 0.0
        for member in fitting.members:
            member.run.result, member.run.safe = Result(), None
            total += member.run.advance().error
        return total / len(fitting.members)

    def _set_up(self, data: Data) -> Fitting:
        if type(data.raw) is not np.ndarray or data.weights is not None:
            return self._new_fitting(data)
        if self.fitting is None:
            self.fitting = self._new_fitting(Data(data.raw.copy(), data.targets.copy()))
        else:  # the runs point at these very arrays, whose types are the engine's
            self.fitting.data.raw[...] = data.raw
            self.fitting.data.targets[...] = data.targets
        return self.fitting

    def _new_fitting(self, data: Data) -> Fitting:
        recipe = self.recipe
        if recipe.l2 and data.total_weight != self.weight:  # `alpha` is divided by the weight
            recipe = replace(recipe, l2=recipe.l2 * self.weight / data.total_weight)
        folds = [Fold(None, None)] * len(self.model.networks)
        return Fitting(replace(self.model, recipe=recipe), data, folds)


def _shape(data: Data) -> tuple[object, ...]:
    return type(data.raw), data.raw.shape, data.raw.dtype, data.targets.shape, data.weights is None
