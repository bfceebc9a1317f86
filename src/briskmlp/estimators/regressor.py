"""The regressor."""

from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils.metaestimators import available_if

from briskmlp.network.examples import as_numbers

from .base import BaseMLP


class MLPRegressor(RegressorMixin, BaseMLP):
    """A drop-in for scikit-learn's `MLPRegressor` that also takes raw data frames.

    Targets are scaled inside and come back in their own units. See `MLPClassifier` for the choice
    between our recipe and one plain network.
    """

    def predict_interval(self, X: Any, coverage: float = 0.9) -> np.ndarray:
        """(lower, upper) for each row, between which that share of true values fall."""
        return self._fitted().predict_interval(
            self._read(X) if not self._fitted().encoder.schema else X, coverage
        )

    @available_if(BaseMLP._takes_mini_batches)
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train for one pass over these rows. The first call fixes the encoding and the scale."""
        return self._partial_fit(X, y, sample_weight)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _encode(self, y: np.ndarray, classes: None, weights: Any) -> tuple[np.ndarray, Any]:
        if self._given("class_weight") is not None:
            raise ValueError("class_weight is for classifiers: use sample_weight")
        return as_numbers("y", y).reshape(len(y), -1), weights
