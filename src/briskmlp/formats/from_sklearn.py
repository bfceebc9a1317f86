"""A fitted scikit-learn MLP as a model."""

from typing import Any

import numpy as np

from briskmlp.data.tables.columns.measures import Number
from briskmlp.models.members import Member
from briskmlp.models.model import Model
from briskmlp.models.tables.encoder import TableEncoder
from briskmlp.models.tables.schema import Schema
from briskmlp.models.tasks import Classification, Multilabel, Regression, Task
from briskmlp.network.activations import HALVES
from briskmlp.network.network import Network
from briskmlp.network.parameters import Parameters

LOSSES = {"identity": "squared", "exp": "poisson"}  # by output; classes have cross-entropy


def from_sklearn(fitted: Any) -> Model:
    """A model that predicts as one of scikit-learn's MLPs does.

    Args:
        fitted: Its `MLPClassifier` or `MLPRegressor`, after `fit`.
    """
    if isinstance(getattr(fitted, "model_", None), Model):  # one of ours
        return fitted.model_
    if not (hasattr(fitted, "coefs_") and hasattr(fitted, "out_activation_")):
        raise ValueError(
            f"this {type(fitted).__name__} is not a fitted MLPClassifier or MLPRegressor"
        )
    weights, biases = [matrix.T for matrix in fitted.coefs_], list(fitted.intercepts_)
    hidden = fitted.activation.replace("logistic", "sigmoid")
    output = fitted.out_activation_.replace("logistic", "sigmoid")
    dtype, width = weights[0].dtype, len(biases[-1])
    task: Task = Regression.unscaled(width)
    if output not in LOSSES:
        kind = Multilabel if output == "sigmoid" and width > 1 else Classification
        task = kind(np.array(fitted.classes_))
        if width == 1:  # two classes, for which we have two outputs
            weights[-1], biases[-1] = np.outer(HALVES, weights[-1]), biases[-1] * HALVES
            output = "softmax"
    parameters = Parameters(weights, biases)
    network = Network(parameters.sizes, hidden, output, LOSSES.get(output, "cross_entropy"), dtype)
    network.parameters = parameters
    return Model(_encoder(parameters.sizes[0], fitted), [Member(network)], task)


def _encoder(width: int, fitted: Any) -> TableEncoder:
    if not hasattr(fitted, "feature_names_in_"):
        return TableEncoder(width)
    columns = [Number(str(name)) for name in fitted.feature_names_in_]
    return TableEncoder(width, schema=Schema(columns))
