"""scikit-learn's fitted attributes, read from the model."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from briskmlp.models.features.shapes import LINEAR
from briskmlp.models.model import Data, Model
from briskmlp.network.activations import HALVES
from briskmlp.network.parameters import Parameters

from .inputs import feature_names
from .starting import is_binary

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


class _Weights(NamedTuple):
    coefs: list[np.ndarray]
    intercepts: list[np.ndarray]

    @property
    def arrays(self) -> list[np.ndarray]:
        return [*self.coefs, *self.intercepts]


class _Copies(NamedTuple):
    """Copies of the weights that the user may be changing."""

    weights: _Weights
    originals: list[np.ndarray]  # the arrays that its lists held at first
    values: list[np.ndarray]  # and what those held


class Attributes:
    """`coefs_` and `intercepts_` have the scaling of inputs and targets folded in, so that they
    apply to the user's own numbers, as scikit-learn's do. So they are copies. When the model
    is next used, it takes up any change to them and makes them read-only."""

    _model: Model
    _copies: _Copies | None = None
    _float32 = False  # whether it was fitted on float32, and so gives float32
    loss_curve_: list[float]
    validation_loss_curve_: list[float] | None
    validation_scores_: list[float] | None
    n_iter_: int
    t_: int

    @property
    def model_(self) -> Model:
        """The fitted `briskmlp.Model`."""
        if self._copies:
            self._take_up_changes(self._copies)
        return self._model

    @model_.setter
    def model_(self, model: Model) -> None:
        vars(self).pop("_copies", None)
        self._model = model

    @property
    def coefs_(self) -> list[np.ndarray]:
        """A plain network's weights: (inputs, outputs) for each layer."""
        return self._copied_weights().coefs

    @coefs_.setter
    def coefs_(self, coefs: Any) -> None:
        self._assign(self._copied_weights()._replace(coefs=coefs))

    @property
    def intercepts_(self) -> list[np.ndarray]:
        """A plain network's biases: (outputs,) for each layer."""
        return self._copied_weights().intercepts

    @intercepts_.setter
    def intercepts_(self, intercepts: Any) -> None:
        self._assign(self._copied_weights()._replace(intercepts=intercepts))

    @property
    def loss_(self) -> float:
        """The training loss in the last epoch."""
        return (self.loss_curve_ or self.model_.history.loss)[-1]  # L-BFGS may make no step

    @property
    def best_loss_(self) -> float | None:
        """The least of `loss_curve_`, or None where held-out rows chose the weights."""
        return None if self.validation_scores_ else min(self.loss_curve_, default=self.loss_)

    @property
    def n_layers_(self) -> int:
        """Of the first network, counting its inputs as a layer."""
        return len(self._model.networks[0].sizes)

    @property
    def n_outputs_(self) -> int:
        """The number of classes, labels or targets; 1 for two classes."""
        return 1 if self._is_binary() else self._model.task.width

    @property
    def out_activation_(self) -> str:
        """The name of the last layer's activation."""
        name = self._model.networks[0].output.name
        return "logistic" if name == "sigmoid" or self._is_binary() else name

    def _start(self, model: Model, X: Any, data: Data) -> None:
        """Take a new model, which was fitted on X."""
        encoder = model.encoder
        self.model_, self.loss_curve_, self.t_ = model, [], 0
        self.validation_loss_curve_ = self.validation_scores_ = None
        self.best_validation_score_: float | None = None
        self._float32 = getattr(X, "dtype", None) == np.float32 and _fits_float32(data.targets)
        self.n_features_in_ = len(encoder.schema.columns) if encoder.schema else encoder.width
        vars(self).pop("feature_names_in_", None)
        if names := feature_names(X):
            self.feature_names_in_ = np.array(names, object)

    def _record_checks(self, loss_factor: float) -> None:
        """Those of the model's latest run, after any that came before a warm start."""
        if (history := self._model.history).validation_score:
            losses = [loss_factor * loss for loss in history.validation_loss]
            self.validation_loss_curve_ = (self.validation_loss_curve_ or []) + losses
            self.validation_scores_ = (self.validation_scores_ or []) + history.validation_score
            self.best_validation_score_ = max(self.validation_scores_)

    def _record(self, losses: list[float], rows: int) -> None:
        self.loss_curve_.extend(losses)
        # Past `__setattr__`, whose cost `partial_fit` would notice.
        self.__dict__.update(n_iter_=len(losses), t_=self.t_ + rows * len(losses))

    def _is_binary(self) -> bool:
        return is_binary(self._model.networks[0])

    def _scaling(self) -> _Scaling:
        model = self._model
        if model.members[0].integers:
            raise AttributeError("a model that was made to fit max_kb has no coefs_ or intercepts_")
        if len(model.networks) > 1 or (model.settings and model.settings.encoding == "rich"):
            raise AttributeError(ONE_NETWORK)
        network, features = model.networks[0], model.members[0].features
        offset, scale = np.zeros(network.sizes[0]), network.input_scales.astype(np.float64)
        if features and (features.shape == LINEAR).all():
            offset, scale = features.offset, scale * features.scale
        return _Scaling(offset, scale, *model.task.output_scaling(network.output.name))

    def _copied_weights(self) -> _Weights:
        if "_model" not in vars(self):
            raise AttributeError("coefs_ and intercepts_ exist after fit or partial_fit")
        if not self._copies:
            weights = self._read_weights()
            self._copies = _Copies(weights, weights.arrays, [x.copy() for x in weights.arrays])
        return self._copies.weights

    def _assign(self, weights: _Weights) -> None:
        """At once, so that weights which do not fit are refused here."""
        self._write_weights(weights)
        for mine, theirs in zip(self._copied_weights(), weights, strict=True):
            mine[:] = list(map(np.asarray, theirs))
        if copies := self._copies:  # the model has these values now
            copies.values[:] = [array.copy() for array in copies.weights.arrays]

    def _take_up_changes(self, copies: _Copies) -> None:
        vars(self).pop("_copies", None)
        for array in copies.originals:
            array.flags.writeable = False  # a later change would be lost without a word
        arrays = copies.weights.arrays
        if len(arrays) != len(copies.values) or not all(map(np.array_equal, arrays, copies.values)):
            self._write_weights(copies.weights)

    def _read_weights(self) -> _Weights:
        offset, scale, factor, shift = self._scaling()
        parameters = self._model.networks[0].parameters
        coefs = [w.T.astype(np.float64) for w in parameters.weights]
        intercepts = [b.astype(np.float64) for b in parameters.biases]
        coefs[0] *= scale[:, None]
        intercepts[0] -= offset @ coefs[0]
        coefs[-1], intercepts[-1] = coefs[-1] * factor, intercepts[-1] * factor + shift
        if self._is_binary():
            coefs[-1], intercepts[-1] = np.diff(coefs[-1]), np.diff(intercepts[-1])
        dtype = np.float32 if self._float32 else np.float64
        return _Weights(*([x.astype(dtype, copy=False) for x in xs] for xs in (coefs, intercepts)))

    def _write_weights(self, weights: _Weights) -> None:
        offset, scale, factor, shift = self._scaling()
        coefs, intercepts = ([np.array(x, np.float64) for x in arrays] for arrays in weights)
        sizes = (*self._model.networks[0].sizes[:-1], self.n_outputs_)
        wanted = [*pairwise(sizes), *((size,) for size in sizes[1:])]
        if (shapes := [x.shape for x in (*coefs, *intercepts)]) != wanted:
            raise ValueError(f"coefs_ and intercepts_ must have the shapes {wanted}, not {shapes}")
        if self._is_binary():
            coefs[-1], intercepts[-1] = coefs[-1] * HALVES, intercepts[-1] * HALVES
        factor = np.where(factor, factor, 1)
        coefs[-1], intercepts[-1] = coefs[-1] / factor, (intercepts[-1] - shift) / factor
        intercepts[0] += offset @ coefs[0]
        coefs[0] /= np.where(scale, scale, 1)[:, None]
        self._model.networks[0].parameters = Parameters([w.T for w in coefs], intercepts)
        self._model.task = self._model.task.unconstrained()


def _fits_float32(targets: np.ndarray) -> bool:
    with np.errstate(over="ignore"):
        return bool((targets.astype(np.float32) == targets).all())
