"""The regressor."""

from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils.metaestimators import available_if

from briskmlp.models.model import Data
from briskmlp.models.tasks import Regression, Task
from briskmlp.network.examples import as_numbers
from briskmlp.training.settings import Settings

from .base import BaseMLP
from .hyperparameters import listing_parameters
from .online import OnlineRegression
from .plateau import LossFactors
from .scaling import regression_task


@listing_parameters
class MLPRegressor(RegressorMixin, BaseMLP):
    """A drop-in for scikit-learn's `MLPRegressor` that also takes raw data frames.

    Targets are scaled inside and come back in their own units. With no architecture given, it
    trains an ensemble by a recipe chosen from the data's size. `hidden_layer_sizes` makes it one
    network, trained as scikit-learn would.
    """

    _online_type = OnlineRegression

    def predict(self, X: Any) -> np.ndarray:
        """A number in the target's own units for each row.

        Args:
            X: (rows, columns), with the columns that `fit` had.

        Returns:
            (rows,), or (rows, targets) for several targets.
        """
        outputs = self._compute(X)
        answers = self._model.task.decode(outputs)
        is_single = self._float32 and getattr(X, "dtype", None) == np.float32
        return answers.astype(np.float32) if is_single else answers

    def predict_interval(self, X: Any, coverage: float = 0.9) -> np.ndarray:
        """Bounds between which the share `coverage` of true values fall.

        Args:
            X: As for `predict`.
            coverage: Between 0 and 1.

        Returns:
            (rows, 2), the lower and then the upper; for several targets, (rows, targets, 2).
        """
        model = self._fitted()
        return model.predict_interval(X if model.encoder.schema else self._read(X), coverage)

    @available_if(BaseMLP._takes_mini_batches)
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train for one pass over these rows. The first call fixes the columns and categories.

        Args:
            X, y, sample_weight: As for `fit`.
        """
        return self._partial_fit(X, y, sample_weight)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _plain_task(self, data: Data, classes: None, settings: Settings, is_stream: bool) -> Task:
        return regression_task(data, Regression.link_for(settings), is_stream)

    def _loss_factors(self, data: Data) -> LossFactors:
        """scikit-learn halves the squared loss, and sums the gradient over the targets."""
        loss, width = self._given("loss", "squared"), data.targets.shape[1]
        if loss == "squared":
            return LossFactors(1 / 2, width / 2)
        return LossFactors(width, width) if loss == "poisson" else LossFactors()

    def _encode(self, y: np.ndarray, classes: None, weights: Any) -> tuple[np.ndarray, Any]:
        if self._given("class_weight") is not None:
            raise ValueError("class_weight is for classifiers: use sample_weight")
        return as_numbers("y", y).reshape(len(y), -1), weights
