"""The classifier."""

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin

from ..core.checks import number
from ..models.outputs import Classes
from .base import BaseMLP


class MLPClassifier(ClassifierMixin, BaseMLP):
    """A drop-in for scikit-learn's `MLPClassifier` that also takes raw data frames.

    With no architecture given, it trains an ensemble by a recipe chosen from the data's size.
    `hidden_layer_sizes` makes it one network on scaled inputs, trained as scikit-learn would.
    docs/estimators.md lists the parameters, and where their defaults differ.
    """

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each of `classes_`, for each row."""
        outputs = self._compute(X)
        return self._known_classes().probabilities(outputs)

    def predict_log_proba(self, X: Any) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _learn_classes(self, y: np.ndarray, given: Any, partial: bool = False) -> Classes:
        if y.ndim == 2:
            return Classes(np.arange(y.shape[1]), multilabel=True)
        if partial and given is None:
            raise ValueError("classes must be passed on the first call to partial_fit")
        try:
            classes = np.unique(y if given is None else given)
        except TypeError:
            raise ValueError(
                "y mixes labels of different types, such as numbers and text"
            ) from None
        if any(isinstance(label, float) and label % 1 for label in classes.tolist()):
            raise ValueError("Unknown label type: continuous. To predict numbers, use MLPRegressor")
        return Classes(classes)

    def _known_classes(self, given: Any = None) -> Classes:
        known: Any = self.model_.outputs
        if given is not None and not known.multilabel and set(given) != set(known.classes.tolist()):
            raise ValueError(
                f"classes={given} is not the same as in the first call: {known.classes}"
            )
        return known

    def _encode(self, y: np.ndarray, classes: Classes) -> tuple[np.ndarray, np.ndarray | None]:
        weights = self._given("class_weight")
        if classes.multilabel:
            if y.shape[1:] != (classes.width,) or not np.isin(y, (0, 1)).all():
                raise ValueError(
                    f"a y of {classes.width} columns must be multi-label, holding only 0 and 1"
                )
            if weights is not None:
                raise ValueError("class_weight needs one class for each row: use sample_weight")
            return y.astype(np.float32), None
        codes = classes.encode(y)
        if codes.ndim != 1 or codes.min() < 0:
            raise ValueError(f"y has labels that are not among the classes {classes.classes}")
        return codes, None if weights is None else _class_weights(weights, classes, codes)[codes]


def _class_weights(weights: Any, classes: Classes, codes: np.ndarray) -> np.ndarray:
    labels = classes.classes.tolist()
    if isinstance(weights, dict):
        if (strangers := weights.keys() - set(labels)) and not weights.keys() >= set(labels):
            raise ValueError(f"class_weight names {strangers}, but the classes are {labels}")
        return np.array([number("a class's weight", weights.get(label, 1)) for label in labels])
    if weights != "balanced":
        raise ValueError(f"class_weight must be a dict, 'balanced' or None, not {weights!r}")
    counts = np.bincount(codes, minlength=len(labels))
    return len(codes) / np.count_nonzero(counts) / np.maximum(counts, 1)
