"""`partial_fit`: its steps are so short that setting each up would be nearly all the cost."""

from dataclasses import replace

import numpy as np

from ..core.training import Result
from ..models.fitting import Fitting
from ..models.folds import Fold
from ..models.model import Data, Model
from ..models.recipe import Recipe


class Online:
    """Training runs that stay set up on buffers of their own, for batches of one shape."""

    def __init__(self, model: Model, recipe: Recipe, like: Data) -> None:
        self.model, self.recipe, self.shape = model, recipe, _shape(like)
        self.fitting: Fitting | None = None

    def takes(self, data: Data) -> bool:
        return _shape(data) == self.shape

    def learn(self, data: Data) -> float:
        """Make one pass, and return its mean loss."""
        data, model = self.model.scaled(data), self.model
        reusable = type(data.raw) is np.ndarray and data.weights is None
        if self.fitting is None or not reusable:
            own = (
                data._replace(raw=data.raw.copy(), targets=data.targets.copy())
                if reusable
                else data
            )
            folds = [Fold(None, None)] * len(model.networks)
            self.fitting = Fitting(replace(model, recipe=self.recipe), own, folds)
        else:  # the runs point at these very arrays, whose types are the engine's
            self.fitting.data.raw[...], self.fitting.data.targets[...] = data.raw, data.targets
        total = 0.0
        for member in self.fitting.members:
            member.run.result, member.run.safe = Result(), None
            total += member.run.advance().error
        return total / len(model.networks)


def _shape(data: Data) -> tuple[object, ...]:
    return type(data.raw), data.raw.shape, data.raw.dtype, data.targets.shape, data.weights is None
