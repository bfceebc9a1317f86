"""scikit-learn's fitted attributes, read from the model."""

from typing import Any

import numpy as np

from ..core.network import Network
from ..core.parameters import Parameters
from ..models.features import LINEAR
from ..models.model import Model
from ..models.outputs import Numbers

ONE_NETWORK = (
    "coefs_ and intercepts_ need one plain network, and this model is an ensemble or has binned "
    "inputs: give hidden_layer_sizes, or n_networks=1 and encoding='scaled'"
)


class Weights:
    """`coefs_` and `intercepts_` have the scaling of inputs and targets folded in, so that they
    apply to the user's own numbers, as scikit-learn's do. Assign whole lists to change them."""

    model_: Model
    loss_curve_: list[float]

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
        return self.loss_curve_[-1] if self.loss_curve_ else np.nan

    @property
    def best_loss_(self) -> float:
        return min(self.loss_curve_, default=np.nan)

    @property
    def n_layers_(self) -> int:
        return len(self.model_.networks[0].sizes)

    @property
    def n_outputs_(self) -> int:
        return 1 if self._is_binary() else self.model_.outputs.width

    @property
    def out_activation_(self) -> str:
        name = self.model_.networks[0].output.name
        return "logistic" if name == "sigmoid" or self._is_binary() else name

    def _is_binary(self) -> bool:
        """scikit-learn gives two classes one logistic output, where we have two of softmax."""
        network = self.model_.networks[0]
        return network.output.name == "softmax" and network.sizes[-1] == 2

    def _scaling(self) -> tuple[Network, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The network; then its inputs are (x - offset) * scale, and answers z * factor + shift."""
        model: Any = self.model_
        if len(model.networks) > 1 or model.recipe.encoding == "rich":
            raise AttributeError(ONE_NETWORK)
        network, features = model.networks[0], model.inputs.features
        offset, scale = np.zeros(network.sizes[0]), network.input_scales.astype(np.float64)
        if features and (features.shape == LINEAR).all():
            offset, scale = features.offset, scale * features.scale
        factor, shift = np.ones(network.sizes[-1]), np.zeros(network.sizes[-1])
        if isinstance(model.outputs, Numbers) and network.output.name == "exp":
            shift = np.log(model.outputs.scale)
        elif isinstance(model.outputs, Numbers):
            factor, shift = model.outputs.scale, model.outputs.offset
        return network, offset, scale, factor, shift

    def _read_only(self) -> tuple[tuple[np.ndarray, ...], tuple[np.ndarray, ...]]:
        network, offset, scale, factor, shift = self._scaling()
        parameters = network.parameters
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
        network, offset, scale, factor, shift = self._scaling()
        coefs, intercepts = (
            [np.array(x, np.float64) for x in side] for side in (coefs, intercepts)
        )
        if self._is_binary():
            coefs[-1], intercepts[-1] = coefs[-1] * [-0.5, 0.5], intercepts[-1] * [-0.5, 0.5]
        coefs[-1], intercepts[-1] = coefs[-1] / factor, (intercepts[-1] - shift) / factor
        intercepts[0] += offset @ coefs[0]
        coefs[0] /= scale[:, None]
        network.parameters = Parameters([w.T for w in coefs], intercepts)
