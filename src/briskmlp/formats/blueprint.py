"""A model as plain tables of numbers and text: what every export is written from."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from briskmlp.models.model import Model
from briskmlp.models.tables.encoder import TableEncoder
from briskmlp.models.tables.features import RAMP, Features
from briskmlp.models.tasks import Classification, Regression
from briskmlp.models.wrapping import as_numbers_model
from briskmlp.network.network import Network

# A column whose centre is this many times its spread would keep only four digits in a float32.
FAR_FROM_ZERO = 1000


class Input(NamedTuple):
    """A column of a table."""

    name: str
    double: bool  # whether float32 is too coarse for it
    codes: dict[str, int] | None  # for a category, by spelling


class Layer(NamedTuple):
    weights: np.ndarray  # (outputs, inputs)
    biases: np.ndarray
    activation: str


@dataclass(frozen=True)
class Blueprint:
    width: int  # of the raw rows
    columns: list[Input]  # empty unless the model was fitted on a table
    features: Features | None
    networks: list[list[Layer]]
    outputs: Classification | Regression
    bare: bool  # a Network, whose outputs stay a matrix

    @classmethod
    def of(cls, trained: Network | Model) -> Self:
        model = trained if isinstance(trained, Model) else as_numbers_model(trained)
        inputs = model.encoder
        columns, features = _table(inputs) if isinstance(inputs, TableEncoder) else ([], None)
        dtype = np.result_type(*(network.dtype for network in model.networks))
        networks = [_layers(network, dtype) for network in model.networks]
        return cls(inputs.width, columns, features, networks, model.task, model is not trained)

    @property
    def dtype(self) -> np.dtype:
        return self.networks[0][0].weights.dtype


def label_texts(classes: Classification) -> list[str]:
    return [x.decode() if isinstance(x, bytes) else str(x) for x in classes.classes]


def _table(inputs: TableEncoder) -> tuple[list[Input], Features | None]:
    """The columns, and features in which NaN also stands for a missing category."""
    schema, features = inputs.schema, inputs.features
    if schema is None:
        return [], features
    columns, far = [], set()
    gaps = np.full(inputs.width, np.nan)  # each column's code for a missing category
    if features:
        distance = np.abs(features.offset * features.scale) * (features.shape != RAMP)
        far = set(features.source[distance > FAR_FROM_ZERO])
    for j, column in enumerate(schema.used):
        if column.kind == "category":
            codes = schema.vocabulary(column.name)
            columns.append(Input(column.name, False, codes))
            gaps[j] = codes.get("", np.nan)
        else:
            columns.append(Input(column.name, column.kind == "date" or j in far, None))
    if features:
        fill = (gaps[features.source] - features.offset) * features.scale
        features = replace(features, fill=np.where(np.isnan(fill), features.fill, fill))
    return columns, features


def _layers(network: Network, dtype: np.dtype) -> list[Layer]:
    """With the input scales folded into the first."""
    activations = [*network.hidden, network.output]
    for number, activation in enumerate(activations, 1):
        if not activation.built_in:
            raise ValueError(
                f"layer {number} has a user's own activation ({activation.name!r}), which is "
                "Python code: only the built-in activations can be exported"
            )
    parameters = network.parameters
    first, *rest = parameters.weights
    layers = zip([first * network.input_scales, *rest], parameters.biases, activations, strict=True)
    return [
        Layer(weights.astype(dtype), biases.astype(dtype), activation.name)
        for weights, biases, activation in layers
    ]
