"""A model as plain tables of numbers and text: what every export is written from."""

from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any, NamedTuple, Self

import numpy as np

from briskmlp.models.derived.column import Derived
from briskmlp.models.encoder import Encoder
from briskmlp.models.features.features import Features, exceeds_float32
from briskmlp.models.features.shapes import LINEAR, RAMP, SOFT
from briskmlp.models.model import Model
from briskmlp.models.small.footprint import Footprint, footprint, vocabularies
from briskmlp.models.small.integers import IntegerNetwork
from briskmlp.models.tasks import Task
from briskmlp.models.wrapping import as_numbers_model
from briskmlp.network.activations import Activation
from briskmlp.network.network import Network


class Input(NamedTuple):
    """A column of a table."""

    name: str
    meaning: str  # such as "days since 1970-01-01"
    codes: dict[str, int] | None  # for a category, by spelling


class DenseLayer(NamedTuple):
    weights: np.ndarray  # (outputs, inputs)
    biases: np.ndarray
    activation: Activation


class ExportedMember(NamedTuple):
    layers: list[DenseLayer]
    features: np.ndarray | None  # the places of its inputs among all features; None is the raw row
    share: float  # of the model's answer


@dataclass(frozen=True)
class Blueprint:
    width: int  # of the raw rows
    columns: list[Input]  # empty unless the model was fitted on a table
    doubles: set[int]  # the raw columns for which float32 is too coarse
    derived: list[tuple[Derived, int]]  # each with its first place in an extended row
    features: Features | None  # all that any network takes
    members: list[ExportedMember]
    task: Task
    bare: bool  # a Network, whose outputs stay a matrix
    integers: IntegerNetwork | None = None  # of a small model, which answers in place of `members`
    footprint: Footprint | None = None

    @classmethod
    def of(cls, trained: Network | Model) -> Self:
        model = trained if isinstance(trained, Model) else as_numbers_model(trained)
        pool, places = _pooled([member.features for member in model.members])
        encoder, doubles = model.encoder, _doubles(model, pool)
        firsts = accumulate((each.width for each in encoder.derived), initial=encoder.width)
        derived = list(zip(encoder.derived, firsts, strict=False))
        dtype = np.result_type(*(network.dtype for network in model.networks))
        total = sum(member.weight for member in model.members)
        members = [
            ExportedMember(
                _layers(member.network, member.features, dtype), own, member.weight / total
            )
            for member, own in zip(model.members, places, strict=True)
        ]
        columns, bare = _columns(encoder), model is not trained
        plan = cls(encoder.width, columns, doubles, derived, pool, members, model.task, bare)
        if not (integers := model.members[0].integers):
            return plan
        known = [
            column._replace(codes=column.codes and integers.inputs.known_codes(j, column.codes))
            for j, column in enumerate(columns)
        ]
        plan = replace(plan, columns=known, doubles=set(integers.inputs.doubles))
        return replace(plan, integers=integers, footprint=footprint(model))

    @property
    def dtype(self) -> np.dtype:
        return self.members[0].layers[0].weights.dtype

    @property
    def why_double(self) -> str:
        """What makes a C header's inputs and outputs double, in words. Empty if nothing does."""
        names = [repr(self.columns[j].name) if self.columns else f"input {j}" for j in self.doubles]
        if self.dtype == np.float64:
            return "the network is float64"
        if self.double_answers:
            names.append("the target")
        return f"float is too coarse for {', '.join(sorted(names))}" if names else ""

    @property
    def double_answers(self) -> bool:
        return self.dtype == np.float64 or self.task.needs_double


def _pooled(each: list[Features | None]) -> tuple[Features | None, list[Any]]:
    """All networks' distinct features, without heights, and where each one's lie among them."""
    found = [own for own in each if own]
    if len(found) < len(each):
        return None, [None] * len(each)
    tables = [np.column_stack([f.shape, f.source, f.offset, f.scale, f.fill]) for f in found]
    distinct, places = np.unique(np.vstack(tables), axis=0, return_inverse=True)
    pool = Features.of(found[0].columns, np.column_stack([distinct, np.ones(len(distinct))]))
    return pool, np.split(places.ravel(), np.cumsum([len(table) for table in tables])[:-1])


def _columns(encoder: Encoder) -> list[Input]:
    codes, used = vocabularies(encoder), encoder.schema.used if encoder.schema else []
    return [Input(column.name, column.exported_as, codes.get(j)) for j, column in enumerate(used)]


def _doubles(model: Model, features: Features | None) -> set[int]:
    """The raw columns for which float32 is too coarse, by how the features scale them."""
    encoder = model.encoder
    found = {j for j, kind in enumerate(encoder.kinds) if kind.calendar}
    if features is None:
        return found
    scaled = np.isin(features.shape, (LINEAR, SOFT, RAMP)) & (features.scale != 0)
    for j in np.unique(features.source[scaled & (features.source < encoder.width)]).tolist():
        own = scaled & (features.source == j)
        centres, spreads = features.offset[own], 1 / np.abs(features.scale[own])
        is_bin = features.shape[own] == RAMP  # bins show the spread only where nothing else does
        spread = spreads.sum() + np.ptp(centres) if is_bin.all() else spreads[~is_bin].min()
        if exceeds_float32(np.median(centres), spread, named=bool(encoder.schema)):
            found.add(j)
    rows = np.zeros((1, encoder.width)) if model.background is None else model.background
    sizes = np.nan_to_num(np.abs(rows)).mean(0)
    return found.union(*(derived.needs_double(sizes) for derived in encoder.derived))


def _layers(network: Network, features: Features | None, dtype: np.dtype) -> list[DenseLayer]:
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
        DenseLayer(weights.astype(dtype), biases.astype(dtype), activation)
        for weights, biases, activation in layers
    ]
