"""A model as plain tables of numbers and text: what every export is written from."""

from dataclasses import dataclass
from itertools import accumulate
from typing import Any, NamedTuple, Self

import numpy as np

from briskmlp.models.encoder import Encoder
from briskmlp.models.features.derived import Derived
from briskmlp.models.features.features import RAMP, Features
from briskmlp.models.model import Model
from briskmlp.models.tasks import Classification, Regression, Task, label_text
from briskmlp.models.wrapping import as_numbers_model
from briskmlp.network.activations import Activation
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
    activation: Activation


class Member(NamedTuple):
    layers: list[Layer]
    features: np.ndarray | None  # the places of its inputs among all features; None is the raw row
    share: float  # of the model's answer


@dataclass(frozen=True)
class Blueprint:
    width: int  # of the raw rows
    columns: list[Input]  # empty unless the model was fitted on a table
    derived: list[tuple[Derived, int]]  # each with its first place in an extended row
    features: Features | None  # all that any network takes
    members: list[Member]
    task: Task
    bare: bool  # a Network, whose outputs stay a matrix

    @classmethod
    def of(cls, trained: Network | Model) -> Self:
        model = trained if isinstance(trained, Model) else as_numbers_model(trained)
        pool, places = _pooled([member.features for member in model.members])
        columns, encoder = _columns(model.encoder, pool), model.encoder
        firsts = accumulate((each.width for each in encoder.derived), initial=encoder.width)
        derived = list(zip(encoder.derived, firsts, strict=False))
        dtype = np.result_type(*(network.dtype for network in model.networks))
        total = sum(member.weight for member in model.members)
        members = [
            Member(_layers(member.network, member.features, dtype), own, member.weight / total)
            for member, own in zip(model.members, places, strict=True)
        ]
        width = model.encoder.width
        return cls(width, columns, derived, pool, members, model.task, model is not trained)

    @property
    def dtype(self) -> np.dtype:
        return self.members[0].layers[0].weights.dtype


def needs_double(task: Task) -> bool:
    """Whether float32 would round a regressor's answers by much of their spread."""
    return isinstance(task, Regression) and bool(
        (abs(task.offset) > FAR_FROM_ZERO * task.scale).any()
    )


def label_texts(classes: Classification) -> list[str]:
    return list(map(label_text, classes.classes))


def _pooled(each: list[Features | None]) -> tuple[Features | None, list[Any]]:
    """All networks' distinct features, without heights, and where each one's lie among them."""
    if not all(each):
        return None, [None] * len(each)
    tables = [np.column_stack(list(own.describe().values())[:-1]) for own in each if own]
    distinct, places = np.unique(np.vstack(tables), axis=0, return_inverse=True)
    pool = Features.of(each[0].columns, np.insert(distinct, 5, 1, axis=1))  # type: ignore[union-attr]
    return pool, np.split(places.ravel(), np.cumsum([len(table) for table in tables])[:-1])


def _columns(encoder: Encoder, features: Features | None) -> list[Input]:
    schema, columns, far = encoder.schema, [], set()
    if schema is None:
        return []
    if features:
        distance = np.abs(features.offset * features.scale) * (features.shape != RAMP)
        far = set(features.source[distance > FAR_FROM_ZERO])
    for derived in encoder.derived:
        far.update(derived.needs_double())
    for j, column in enumerate(schema.used):
        if column.kind == "category":
            columns.append(Input(column.name, False, schema.vocabulary(column.name)))
        else:
            columns.append(Input(column.name, column.kind == "date" or j in far, None))
    return columns


def _layers(network: Network, features: Features | None, dtype: np.dtype) -> list[Layer]:
    """With the input scales and the features' heights folded into the first."""
    activations = [*network.hidden, network.output]
    for number, activation in enumerate(activations, 1):
        if not activation.built_in:
            raise ValueError(
                f"layer {number} has a user's own activation ({activation.name!r}), which is "
                "Python code: only the built-in activations can be exported"
            )
    parameters = network.parameters
    first, *rest = parameters.weights
    first = first * network.input_scales * (features.height if features else 1)
    layers = zip([first, *rest], parameters.biases, activations, strict=True)
    return [
        Layer(weights.astype(dtype), biases.astype(dtype), activation)
        for weights, biases, activation in layers
    ]
