"""A model's networks, one by one and together."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from briskmlp.checks import number
from briskmlp.documents import Document
from briskmlp.engine.predictor import Predictor
from briskmlp.network.network import Network

from .encoder import Encoder
from .features.features import Features
from .features.planning import reading_of_all
from .small.integers import IntegerNetwork


@dataclass(frozen=True, eq=False)
class Member:
    """One network of a model."""

    network: Network
    features: Features | None = None  # what it takes of an extended row; None is the row itself
    weight: float = 1.0  # in the mean of the networks' outputs
    integers: IntegerNetwork | None = None  # of a small model: they answer in the network's place

    def takes(self, encoder: Encoder) -> int:
        """How many inputs the network must have."""
        inputs = self.integers.inputs if self.integers else self.features
        return len(inputs) if inputs else encoder.width

    def compute(self, encoder: Encoder, extended: Any, cores: int | None) -> np.ndarray:
        if self.integers:
            encoder.check(extended)
            return self.integers.compute(extended)
        return self.network.predictor.predict(encoder.rows(extended, self.features), cores)

    def reading(self, places: np.ndarray) -> Self:
        """The member, for extended rows in which column j has moved to `places[j]`."""
        if self.features is None:
            return self
        source, columns = places[self.features.source], int(places.max()) + 1
        return replace(self, features=replace(self.features, source=source, columns=columns))

    def describe(self) -> Document:
        features = self.features and self.features.describe()
        saved = {"network": self.network.describe(), "features": features, "weight": self.weight}
        return saved | ({"integers": self.integers.describe()} if self.integers else {})

    @classmethod
    def rebuild(cls, saved: Document, columns: int, own: dict[str, Any]) -> Self:
        features = None if saved["features"] is None else Features(columns, **saved["features"])
        weight = number("a network's weight", saved["weight"], zero=False, below=1e9)
        network = Network.rebuild(saved["network"], own)
        integers = (
            IntegerNetwork.rebuild(saved["integers"], columns) if "integers" in saved else None
        )
        if integers and (integers.sizes, integers.link) != (network.sizes, network.output.name):
            raise ValueError("its integers do not fit its network")
        return cls(network, features, weight, integers)


class Mean:
    """The weighted mean of some members' outputs, which one compiled call works out."""

    def __init__(self, members: Sequence[Member]) -> None:
        self.members, first = list(members), members[0]
        self.predictor = first.network.predictor
        self.reading = first.features.reading if first.features else first.network.machine.plain
        if len(members) > 1:
            total = sum(member.weight for member in members)
            weights = [member.weight / total for member in members]
            self.predictor = Predictor([member.network.machine for member in members], weights)
            if features := [member.features for member in members if member.features]:
                self.reading = reading_of_all(features)

    def compute(self, encoder: Encoder, extended: Any, cores: int | None) -> np.ndarray:
        first = self.members[0]
        if len(self.members) == 1:
            return first.compute(encoder, extended, cores)
        rows = encoder.rows(extended, first.features)
        if first.features:
            rows = rows._replace(reading=self.reading)
        return self.predictor.predict(rows, cores)

    def compute_row(self, extended: Any) -> np.ndarray | None:
        """The short way for one row. None if that is not open to it."""
        if self.members[0].integers:
            return None
        return self.predictor.predict_row(extended, self.reading)


def check_alike(members: Sequence[Member]) -> None:
    """That a `Mean` can be taken of them."""
    if len({(member.network.dtype, member.features is None) for member in members}) > 1:
        raise ValueError("its networks differ in their precision or their kind of inputs")
    if len(members) > 1 and any(member.integers for member in members):
        raise ValueError("a model in integers has only one network")
