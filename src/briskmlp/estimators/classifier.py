"""The classifier."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.metaestimators import available_if

from briskmlp.models.model import Data, Model
from briskmlp.models.tasks import Classification, Multilabel

from .base import BaseMLP
from .hyperparameters import listing_parameters


@listing_parameters
class MLPClassifier(ClassifierMixin, BaseMLP):
    """A drop-in for scikit-learn's `MLPClassifier` that also takes raw data frames.

    With no architecture given, it trains an ensemble by a recipe chosen from the data's size.
    `hidden_layer_sizes` makes it one network, trained as scikit-learn would.
    """

    @available_if(BaseMLP._takes_mini_batches)
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None, classes: Any = None) -> Self:
        """Train for one pass over these rows. The first call fixes the columns and categories.

        Args:
            X, y, sample_weight: As for `fit`.
            classes: Every label that any call will bring. The first call needs it.
        """
        if classes is None and not hasattr(self, "model_") and np.shape(y)[1:] in ((), (1,)):
            raise ValueError("classes must be passed on the first call to partial_fit")
        return self._partial_fit(X, y, sample_weight, classes)

    @property
    def threshold_(self) -> float | None:
        """The probability from which `predict` gives the positive class, or None for the likeliest
        class. Assign to it to change that without training again."""
        return self._fitted().threshold

    @threshold_.setter
    def threshold_(self, threshold: float | None) -> None:
        self._fitted().threshold = threshold

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each of `classes_`, for each row of X, which is as for `predict`.

        Returns:
            (rows, classes), or (rows, labels) for several labels.
        """
        outputs = self._compute(X)
        return self._model.task.probabilities(outputs)

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """The natural logarithm of `predict_proba(X)`: (rows, classes)."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _start(self, model: Model, X: Any, data: Data) -> None:
        super()._start(model, X, data)
        self.classes_ = model.classes_

    def _learn_classes(self, y: np.ndarray, given: Any = None) -> Classification:
        if y.ndim == 2:
            return Multilabel(np.arange(y.shape[1]))
        try:
            # With counts NumPy sorts, which for a few classes is far quicker than its hashing.
            classes, _ = np.unique(y if given is None else given, return_counts=True)
        except TypeError:
            raise ValueError("y mixes types of label, such as numbers and text") from None
        if any(isinstance(label, float) and label % 1 for label in classes.tolist()):
            raise ValueError("Unknown label type: continuous. To predict numbers, use MLPRegressor")
        return Classification(classes)

    def _known_classes(self, given: Any = None) -> Classification:
        known: Any = self._model.task
        labels = given.tolist() if isinstance(given, np.ndarray) else given  # far quicker to hash
        if given is not None and not known.multilabel and {*labels} != {*known.classes.tolist()}:
            raise ValueError(f"classes={given} differs from the first call's, {known.classes}")
        return known

    def _same_classes(self, y: np.ndarray) -> Classification:
        known, found = self._known_classes(), self._learn_classes(y).classes
        if not known.multilabel and set(found.tolist()) != set(known.classes.tolist()):
            raise ValueError(
                "warm_start can only be used where `y` has the same classes as in the previous "
                f"call to fit. Previously got {known.classes}, `y` has {found}: use partial_fit "
                "for some of the classes"
            )
        return known

    def _encode(
        self, y: np.ndarray, classes: Classification, weights: Any
    ) -> tuple[np.ndarray, Any]:
        class_weight = self._given("class_weight")
        if classes.multilabel:
            if y.shape[1:] != (classes.width,) or not np.isin(y, (0, 1)).all():
                raise ValueError(
                    f"a y of {classes.width} columns must be multi-label, holding only 0 and 1"
                )
            return y.astype(np.float32), classes.row_weights(class_weight, y, weights)
        codes = classes.encode(y)
        if codes.ndim != 1 or codes.item(codes.argmin()) < 0:
            raise ValueError(f"y has labels that are not among the classes {classes.classes}")
        return codes, classes.row_weights(class_weight, codes, weights)
