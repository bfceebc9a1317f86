"""What a model needs of its inputs, whether they are tables or pictures."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from briskmlp.documents import Document
from briskmlp.engine.step.readers import Rows
from briskmlp.engine.stepper import Examples
from briskmlp.network.examples import as_rows, readable
from briskmlp.training.settings import Settings

if TYPE_CHECKING:
    from .tables.features import Features
    from .tables.schema import Schema
    from .tasks import Task


class Encoder(ABC):
    """Takes what a user gives to *raw rows* of numbers, and those to a network's inputs."""

    unit: ClassVar[str]  # what one example is called: "row" or "image"
    takes_pictures: ClassVar[bool] = False
    schema: "Schema | None" = None  # a frame's named columns

    @property
    @abstractmethod
    def width(self) -> int:
        """Of a raw row."""

    @property
    @abstractmethod
    def summary(self) -> str:
        """What it takes, such as "12 named columns"."""

    @property
    def names(self) -> list[str]:
        """Of the raw rows' columns."""
        if self.schema:
            return [column.name for column in self.schema.used]
        return [f"column_{i + 1}" for i in range(self.width)]

    @abstractmethod
    def read(self, X: Any) -> Any:
        """Raw rows: an array or a sparse matrix."""

    @abstractmethod
    def default_settings(self, settings: Settings, rows: int) -> Settings:
        """`settings`, with what they leave open chosen for so many training rows."""

    @abstractmethod
    def describe(self) -> Document:
        """For a model file. Its "kind" names the class whose `rebuild` reads it."""

    def is_raw_row(self, x: Any) -> bool:
        """Whether `x` is one row that needs no reading."""
        return False

    def rows(self, raw: Any, features: "Features | None") -> Rows:
        """Raw rows as the engine reads them, for a network that takes `features` of them."""
        if not features:
            return as_rows(raw, self.width, np.dtype(np.float64))
        dense = readable(raw.toarray(), np.dtype(np.float64)) if hasattr(raw, "tocsr") else raw
        return Rows(dense, len(dense), features.reading)

    def augmented(self, examples: Examples, task: "Task", settings: Settings) -> Examples:
        """What a network trains on, given these examples."""
        return examples

    def prepare(self, picture: Any, *, centre: bool = True) -> np.ndarray:
        raise ValueError("this model takes a table, not pictures")
