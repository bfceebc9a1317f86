"""A bare network as a model, for the commands and exports that work on models."""

from typing import Any

import numpy as np

from briskmlp.data.catalogue import CATALOGUE
from briskmlp.documents import Document
from briskmlp.network.activations import SOFTMAX
from briskmlp.network.network import Network

from .images.encoder import ImageEncoder
from .members import Member
from .model import Model
from .tables.encoder import TableEncoder
from .tasks import Classification, Regression

SIDE = 28
EMNIST_LABELS = {
    len(entry.classes): list(entry.classes.values())
    for entry in CATALOGUE.values()
    if entry.transposed and entry.classes
}


class EmnistNetwork(Network):
    """A network that was fed EMNIST's images as they are stored: transposed."""

    def describe(self) -> Document:
        return {"emnist": True, **super().describe()}


def unwrapped(trained: Any) -> Network | Model:
    """What a user hands over, or the model inside it if that is a fitted estimator."""
    inner = getattr(trained, "model_", trained)
    if not isinstance(inner, Network | Model):
        raise ValueError(
            f"this {type(trained).__name__} is not a Network, a Model or a fitted briskmlp "
            "estimator (one of scikit-learn's goes through briskmlp.from_sklearn first)"
        )
    return inner


def as_model(trained: Network | Model) -> Model:
    """Softmax outputs are classes 0, 1, 2 and so on. Any other outputs are given as they are."""
    if isinstance(trained, Model):
        return trained
    if trained.output is not SOFTMAX:
        return as_numbers_model(trained)
    return Model(
        TableEncoder(trained.sizes[0]),
        [Member(trained)],
        Classification(np.arange(trained.sizes[-1])),
    )


def as_numbers_model(network: Network) -> Model:
    inputs, *_, outputs = network.sizes
    return Model(TableEncoder(inputs), [Member(network)], Regression.unscaled(outputs))


def as_image_model(trained: Network | Model) -> Model:
    """A network with 784 inputs is taken for a digit recogniser, fed pixels from 0 to 1."""
    if isinstance(trained, Model):
        if not trained.encoder.takes_pictures:
            raise ValueError("this model takes a table, not pictures")
        return trained
    inputs, *_, outputs = trained.sizes
    if inputs != SIDE * SIDE:
        raise ValueError(f"this network takes {inputs} numbers, not 28 x 28 pictures")
    if outputs < 2:
        raise ValueError("this network has one output, not one for each class of picture")
    network, labels = trained.copy(), np.arange(outputs)
    network.input_scales[:] /= 255
    if not isinstance(trained, EmnistNetwork):
        return Model(ImageEncoder("mnist", (SIDE, SIDE)), [Member(network)], Classification(labels))
    upright, parameters = np.arange(inputs).reshape(SIDE, SIDE).T.ravel(), network.parameters
    parameters.weights[0][:] = parameters.weights[0][:, upright]
    network.parameters, network.input_scales[:] = parameters, network.input_scales[upright]
    classes = Classification(np.array(EMNIST_LABELS.get(outputs, labels)))
    return Model(ImageEncoder("emnist", (SIDE, SIDE)), [Member(network)], classes)
