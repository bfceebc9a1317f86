"""What a model needs of its inputs, whether they are tables or pictures."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from briskmlp.checks import is_sparse
from briskmlp.data.tables.columns.column import Kind
from briskmlp.data.tables.columns.measures import Number
from briskmlp.documents import Document
from briskmlp.engine.step.readers import Rows, not_finite
from briskmlp.engine.stepper import Examples
from briskmlp.network.examples import as_rows, readable
from briskmlp.training.settings import Settings

if TYPE_CHECKING:
    from .derived.column import Derived
    from .features.features import Features
    from .model import Data
    from .tables.schema import Schema
    from .tasks import Task

CHECKED_ROWS = 1 << 14  # at a time


class Encoder(ABC):
    """Takes what a user gives to *raw rows* of numbers, and those to a network's inputs."""

    unit: ClassVar[str]  # what one example is called: "row" or "image"
    takes_pictures: ClassVar[bool] = False
    schema: "Schema | None" = None  # a frame's named columns
    derived: Sequence["Derived"] = ()  # the columns that `extend` adds

    @property
    @abstractmethod
    def width(self) -> int:
        """Of a raw row."""

    @property
    @abstractmethod
    def summary(self) -> str:
        """What it takes, such as "12 named columns"."""

    @cached_property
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

    @cached_property
    def kinds(self) -> list[Kind]:
        """Of the raw rows' columns."""
        return list(map(type, self.schema.used)) if self.schema else [Number] * self.width

    @cached_property
    def extended_width(self) -> int:
        return self.width + sum(derived.width for derived in self.derived)

    def check(self, raw: Any) -> None:
        """Refuse infinity. The engine finds it too, but only in columns that a network reads."""
        if raw.dtype.kind == "f" and _has_bad_value(raw):
            rows = self.rows(raw, None)
            reading = replace(rows.reading, takes_nan=not is_sparse(raw))
            raise not_finite(rows._replace(reading=reading), np.dtype(np.float64))

    def extend(self, raw: Any) -> Any:
        """*Extended rows*, which networks take features of: the raw columns, then derived ones."""
        return raw

    def relearned(self, data: "Data", task: "Task", rows: Any, units: Any) -> tuple[Self, Any]:
        """The encoder, with all that it learns from targets learned anew from some `rows` (None is
        all), and the extended rows to train on. `units` are as in a `Split`."""
        return self, data.raw

    def without_derived(self) -> Self:
        return self

    def is_raw_row(self, x: Any) -> bool:
        """Whether `x` is one row that needs no reading."""
        return False

    def rows(self, raw: Any, features: "Features | None") -> Rows:
        """Extended rows as the engine reads them, for a network that takes `features` of them."""
        if not features:
            return as_rows(raw, self.width, np.dtype(np.float64))
        dense = readable(raw.toarray(), np.dtype(np.float64)) if is_sparse(raw) else raw
        return Rows(dense, len(dense), features.reading)

    def augmented(self, examples: Examples, task: "Task", settings: Settings) -> Examples:
        """What a network trains on, given these examples."""
        return examples

    def prepare(self, picture: Any, *, centre: bool = True) -> np.ndarray:
        raise ValueError("this model takes a table, not pictures")

    def read_text(self, picture: Any, model: Any) -> str:
        raise ValueError("this model takes a table, not pictures")


def _has_bad_value(raw: Any) -> bool:
    """Infinity or, in a sparse matrix, NaN."""
    if is_sparse(raw):
        return not np.isfinite(raw.data).all()
    if len(raw) <= CHECKED_ROWS:
        return bool(np.count_nonzero(np.isinf(raw)))
    blocks = (raw[first : first + CHECKED_ROWS] for first in range(0, len(raw), CHECKED_ROWS))
    return any(map(_has_bad_value, blocks))
