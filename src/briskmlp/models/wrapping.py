"""A bare network as a model, for the commands and exports that work on models."""

import numpy as np

from ..core.functions import SOFTMAX
from ..core.network import Network
from .image_inputs import ImageInputs
from .model import Model
from .outputs import Classes, Numbers
from .table_inputs import TableInputs


def as_model(trained: Network | Model) -> Model:
    """Softmax outputs are classes 0, 1, 2 and so on. Any other outputs are given as they are."""
    if isinstance(trained, Model):
        return trained
    inputs, *_, outputs = trained.sizes
    if trained.output is SOFTMAX:
        return Model(TableInputs(inputs), [trained], Classes(np.arange(outputs)))
    return Model(TableInputs(inputs), [trained], Numbers(np.zeros(outputs), np.ones(outputs)))


def as_image_model(trained: Network | Model) -> Model:
    """A network with 784 inputs is taken for a digit recogniser, fed pixels from 0 to 1."""
    if isinstance(trained, Model):
        if not isinstance(trained.inputs, ImageInputs):
            raise ValueError("this model takes a table, not pictures")
        return trained
    if trained.sizes[0] != 28 * 28 or trained.sizes[-1] < 2:
        raise ValueError(f"this network takes {trained.sizes[0]} numbers, not 28 x 28 pictures")
    network = trained.copy()
    network.input_scales[:] /= 255
    return Model(ImageInputs("mnist", (28, 28)), [network], Classes(np.arange(network.sizes[-1])))
