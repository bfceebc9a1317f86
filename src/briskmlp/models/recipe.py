"""Every setting of a model's training. None leaves the choice to `defaults.py`."""

import dataclasses
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

from briskmlp.checks import choose, number, whole
from briskmlp.documents import Document
from briskmlp.network.functions import Activation, Loss
from briskmlp.training.optimizers import OPTIMIZERS, Optimizer
from briskmlp.training.run import Plan

from .tables.encodings import ENCODINGS

MOST_NETWORKS = 1000
# What a model keeps for good once it is built.
ARCHITECTURE = ("hidden", "activation", "output", "loss", "label_smoothing", "networks", "encoding")


@dataclass(frozen=True)
class Recipe:
    """docs/command-line.md explains each setting."""

    # The networks
    hidden: tuple[int, ...] | None = None
    activation: str | Activation | None = None
    output: str | None = None
    loss: str | Loss | None = None
    label_smoothing: float | None = None
    initializer: str = "auto"
    networks: int | None = None
    # Their inputs
    encoding: str | None = None
    augment: float | None = None
    # The optimiser. Each kind takes the settings that it has.
    optimizer: str | None = None
    learning_rate: float | None = None
    schedule: str | None = None
    momentum: float | None = None
    nesterov: bool | None = None
    beta1: float | None = None
    beta2: float | None = None
    epsilon: float | None = None
    weight_decay: float | None = None
    variant: str | None = None
    # The run
    epochs: int | None = None
    batch_size: int | None = None
    error_threshold: float | None = None
    l2: float | None = None
    dropout: float | None = None
    scale_rate: float | None = None
    shuffle: bool = True
    validation: float | None = None
    keep_best: bool | None = None
    seed: int | None = None
    threads: int | None = None

    def __post_init__(self) -> None:
        settle = partial(object.__setattr__, self)  # the class is frozen
        if self.hidden is not None:
            many = isinstance(self.hidden, Iterable) and not isinstance(self.hidden, str)
            sizes = self.hidden if many else [self.hidden]
            settle("hidden", tuple(whole("a hidden layer's size", size) for size in sizes))
        for name in ("networks", "epochs", "batch_size", "threads", "seed"):
            if (value := getattr(self, name)) is not None:
                settle(name, whole(name, value, least=0 if name == "seed" else 1))
        if (self.networks or 1) > MOST_NETWORKS:
            raise ValueError(f"networks is {self.networks}, and the limit is {MOST_NETWORKS}")
        if isinstance(self.augment, bool):
            settle("augment", float(self.augment))
        for name, limit in (("augment", 3), ("validation", 1)):
            if getattr(self, name) is not None:
                number(name, getattr(self, name), below=limit)
        for name in ("nesterov", "shuffle", "keep_best"):
            if getattr(self, name) not in (None, True, False):
                raise ValueError(f"{name} must be true or false, not {getattr(self, name)!r}")
        for name in ("activation", "output", "loss", "optimizer", "encoding"):
            if isinstance(value := getattr(self, name), str):
                settle(name, value.lower().replace("-", "_"))
        if self.encoding is not None:
            choose("encoding", self.encoding, dict.fromkeys(ENCODINGS))
        if self.optimizer is not None:
            choose("optimizer", self.optimizer, OPTIMIZERS)

    def over(self, **defaults: Any) -> "Recipe":
        """This recipe, with `defaults` for what it leaves open."""
        chosen = {name: value for name, value in defaults.items() if getattr(self, name) is None}
        return dataclasses.replace(self, **chosen) if chosen else self

    def build_optimizer(self) -> Optimizer:
        kind = OPTIMIZERS[self.optimizer or "adam"]
        settings = {f.name: getattr(self, f.name, None) for f in dataclasses.fields(kind)}
        return kind(**{name: value for name, value in settings.items() if value is not None})

    def plan(self, threads: int | None) -> Plan:
        return Plan(
            self.build_optimizer(),
            epochs=self.epochs,
            batch_size=self.batch_size,
            error_threshold=self.error_threshold,
            l2=self.l2 or 0.0,
            dropout=self.dropout or 0.0,
            scale_rate=self.scale_rate or 0.0,
            shuffle=self.shuffle,
            threads=threads,
        )

    def describe(self) -> Document:
        """Functions are left out where they are code: the networks record those."""
        return {k: None if isinstance(v, Activation | Loss) else v for k, v in vars(self).items()}
