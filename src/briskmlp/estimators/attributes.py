"""scikit-learn's fitted attributes, read from the model."""

from typing import Any, NamedTuple

import numpy as np

from briskmlp.models.features.features import LINEAR
from briskmlp.models.model import Model
from briskmlp.models.tasks import Classification, Regression
from briskmlp.network.parameters import Parameters

from .inputs import feature_names

ONE_NETWORK = (
    "coefs_ and intercepts_ need one plain network, and this model is an ensemble or has binned "
    "inputs: give hidden_layer_sizes, or n_networks=1 and encoding='scaled'"
)


class _Scaling(NamedTuple):
    """A network's inputs are (x - offset) * scale, and its answers z * factor + shift."""

    offset: np.ndarray
    scale: np.ndarray
    factor: np.ndarray
    shift: np.ndarray


class Attributes:
    """`coefs_` and `intercepts_` have the scaling of inputs and targets folded in, so that they
    apply to the user's own numbers, as scikit-learn's do. Assign whole lists to change them."""

    model_: Model
    loss_curve_: list[float]
    t_: int

    @property
    def coefs_(self) -> tuple[np.ndarray, ...]:
        return self._read_only()[0]

    @coefs_.setter
    def coefs_(self, coefs: Any) -> None:
        self._write(coefs, self.intercepts_)

    @property
    def intercepts_(self) -> tuple[np.ndarray, ...]:
        return self._read_only()[1]

    @intercepts_.setter
    def intercepts_(self, intercepts: Any) -> None:
        self._write(self.coefs_, intercepts)

    @property
    def loss_(self) -> float:
        return (self.loss_curve_ or self.model_.history.loss)[-1]  # L-BFGS may make no step

    @property
    def best_loss_(self) -> float:
        return min(self.loss_curve_, default=self.loss_)

    @property
    def n_layers_(self) -> int:
        return len(self.model_.networks[0].sizes)

    @property
    def n_outputs_(self) -> int:
        return 1 if self._is_binary() else self.model_.task.width

    @property
    def out_activation_(self) -> str:
        name = self.model_.networks[0].output.name
        return "logistic" if name == "sigmoid" or self._is_binary() else name

    def _adopt(self, model: Model) -> None:
        self.model_, history = model, model.history
        self.validation_loss_curve_ = history.validation_loss or None
        self.validation_scores_ = history.validation_score or None
        self.best_validation_score_ = max(history.validation_score, default=None)
        if isinstance(model.task, Classification):
            self.classes_ = model.task.classes

    def _start_records(self, X: Any) -> None:
        """For a new model, which was fitted on X."""
        inputs: Any = self.model_.encoder
        self.loss_curve_, self.t_ = [], 0
        self.n_features_in_ = len(inputs.schema.columns) if inputs.schema else inputs.width
        vars(self).pop("feature_names_in_", None)
        if names := feature_names(X):
            self.feature_names_in_ = np.array(names, object)

    def _record(self, losses: list[float], rows: int) -> None:
        self.loss_curve_.extend(losses)
        self.n_iter_ = len(losses)
        self.t_ += rows * len(losses)

    def _is_binary(self) -> bool:
        """scikit-learn gives two classes one logistic output, where we have two of softmax."""
        network = self.model_.networks[0]
        return network.output.name == "softmax" and network.sizes[-1] == 2

    def _scaling(self) -> _Scaling:
        model: Any = self.model_
        if len(model.networks) > 1 or model.settings.encoding == "rich":
            raise AttributeError(ONE_NETWORK)
        network, features = model.networks[0], model.members[0].features
        offset, scale = np.zeros(network.sizes[0]), network.input_scales.astype(np.float64)
        if features and (features.shape == LINEAR).all():
            offset, scale = features.offset, scale * features.scale
        factor, shift = np.ones(network.sizes[-1]), np.zeros(network.sizes[-1])
        if isinstance(model.task, Regression) and network.output.name == "exp":
            shift = np.log(model.task.scale)
        elif isinstance(model.task, Regression):
            factor, shift = model.task.scale, model.task.offset
        return _Scaling(offset, scale, factor, shift)

    def _read_only(self) -> tuple[tuple[np.ndarray, ...], tuple[np.ndarray, ...]]:
        offset, scale, factor, shift = self._scaling()
        parameters = self.model_.networks[0].parameters
        coefs = [w.T.astype(np.float64) for w in parameters.weights]
        intercepts = [b.astype(np.float64) for b in parameters.biases]
        coefs[0] *= scale[:, None]
        intercepts[0] -= offset @ coefs[0]
        coefs[-1], intercepts[-1] = coefs[-1] * factor, intercepts[-1] * factor + shift
        if self._is_binary():
            coefs[-1], intercepts[-1] = np.diff(coefs[-1]), np.diff(intercepts[-1])
        for array in coefs + intercepts:
            array.flags.writeable = False  # a change to a copy would be lost without a word
        return tuple(coefs), tuple(intercepts)

    def _write(self, coefs: Any, intercepts: Any) -> None:
        offset, scale, factor, shift = self._scaling()
        coefs = [np.array(matrix, np.float64) for matrix in coefs]
        intercepts = [np.array(vector, np.float64) for vector in intercepts]
        if self._is_binary():
            coefs[-1], intercepts[-1] = coefs[-1] * [-0.5, 0.5], intercepts[-1] * [-0.5, 0.5]
        coefs[-1], intercepts[-1] = coefs[-1] / factor, (intercepts[-1] - shift) / factor
        intercepts[0] += offset @ coefs[0]
        coefs[0] /= scale[:, None]
        self.model_.networks[0].parameters = Parameters([w.T for w in coefs], intercepts)
