"""A transfer set: rows that are made up without end, for a teacher to answer and a student to learn
(Bucilă et al. 2006; Hinton et al. 2015)."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from briskmlp.models.encoder import Encoder
from briskmlp.models.fitting import Tick
from briskmlp.models.model import Data, Model
from briskmlp.training.settings import Settings

from .footprint import Interface
from .inputs import INPUT_UNIT, Inputs

LABEL_SHARE = 0.5  # of a target, where a made-up row's true class is known


class Effort(NamedTuple):
    """How large a student, and how long a training, the data deserves."""

    weights: int  # so many serve well: where there is room for more, each gets more bits instead
    rows_shown: int  # over all of training
    distinct_rows: int  # among those


class TransferSet(ABC):
    """Made from `data`, which the teacher may have learned from."""

    def __init__(
        self,
        teacher: Model,
        data: Data,
        interface: Interface,
        seed: Sequence[int],
        settings: Settings,
    ) -> None:
        self.teacher, self.data, self.interface = teacher, data, interface
        self.random, self.settings = np.random.default_rng(seed), settings

    @staticmethod
    @abstractmethod
    def least_bytes(encoder: Encoder) -> int:
        """Of room for inputs, with which a student has something to go on."""

    @property
    @abstractmethod
    def effort(self) -> Effort: ...

    @abstractmethod
    def choices(self, room: int, weights: int, bits: int) -> list[Inputs]:
        """Inputs worth trying, where `room` bytes are to hold them and about so many weights."""

    @property
    def block_cells(self) -> int:
        """Of the raw rows that are made at a time."""
        return 1_000_000

    @abstractmethod
    def block(self, count: int, choices: Sequence[Inputs]) -> list[np.ndarray]:
        """So many new rows, as each of the `choices` gives them, and last the student's targets."""

    def blocks(self, count: int, choices: Sequence[Inputs]) -> Iterator[list[np.ndarray]]:
        step = self.block_cells // max(self.data.raw.shape[1], self.interface.task.width, 100) + 1
        return (self.block(min(step, count - first), choices) for first in range(0, count, step))

    def targets(self, outputs: np.ndarray) -> np.ndarray:
        """What the student should put out, where the teacher's networks put out these."""
        task = self.interface.task
        if task.is_exclusive:
            outputs = outputs + np.float32(1e-30)
            return outputs / outputs.sum(1, keepdims=True)
        if task.multilabel:
            return outputs.clip(0, 1)
        answers = self.teacher.task.decode(outputs).reshape(len(outputs), -1)
        return task.scaled(answers.clip(*self._plausible))

    @cached_property
    def _plausible(self) -> tuple[np.ndarray, np.ndarray]:
        """The bounds of a number, since a made-up row can draw a wild answer."""
        low, high = self.data.targets.min(0), self.data.targets.max(0)
        return low - (high - low) / 4, high + (high - low) / 4


class Pool:
    """So many made-up rows, as a network trains on them. The oldest give way to new ones."""

    def __init__(self, transfer: TransferSet, inputs: Inputs, count: int, tick: Tick) -> None:
        self.transfer, self.inputs, self.tick = transfer, inputs, tick
        self.X = np.empty((count, len(inputs)), np.float32)
        self.Y = np.empty((count, transfer.interface.task.width), np.float32)
        self.centres, self.oldest = np.zeros(len(inputs)), 0
        self.renew(count)
        self.centres = self.X.mean(0, np.float64)
        self.X -= self.centres

    def renew(self, count: int) -> None:
        """In place, since the engine points at these arrays."""
        for drawn, targets in self.transfer.blocks(count, [self.inputs]):
            rows = (self.oldest + np.arange(len(drawn))) % len(self.X)
            self.X[rows], self.Y[rows] = drawn * INPUT_UNIT - self.centres, targets
            self.oldest += len(drawn)
            self.tick()
