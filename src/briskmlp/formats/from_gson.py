"""Networks that a Java digit recogniser saved through Gson: sigmoid throughout, in float64."""

from typing import Any

import numpy as np

from briskmlp.checks import whole
from briskmlp.documents import Document
from briskmlp.models.wrapping import EmnistNetwork
from briskmlp.network.network import Network
from briskmlp.network.parameters import Parameters


def is_gson(document: Any) -> bool:
    return isinstance(document, dict) and not {"layerSizes", "weights"}.isdisjoint(document)


def from_gson(document: Document) -> Network:
    weights, biases = (_matrices(document, name) for name in ("weights", "biases"))
    parameters = Parameters(weights, [column.ravel() for column in biases])
    sizes = list(parameters.sizes)
    if sizes != document["layerSizes"]:
        raise ValueError(f"its layers are said to be {document['layerSizes']}, but are {sizes}")
    network = (EmnistNetwork if sizes[0] == 28 * 28 else Network)(sizes, dtype="float64")
    network.parameters = parameters
    return network


def _matrices(document: Document, name: str) -> list[np.ndarray]:
    matrices = []
    for i, saved in enumerate(document[name][1:], 1):  # entry 0 is the input layer's, and null
        rows, columns = (whole(f"{key} of {name}[{i}]", saved[key]) for key in ("rows", "columns"))
        data = saved["data"]
        if len(data) != rows * columns or not {*map(type, data)} <= {int, float}:
            raise ValueError(f"{name}[{i}] does not hold {rows} x {columns} numbers")
        matrices.append(np.array(data, np.float64).reshape(rows, columns, order="F"))
    return matrices
