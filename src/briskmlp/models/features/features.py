"""From a table's raw numbers to a network's inputs.

Features are computed inside the training threads, a batch at a time, so they take no memory.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from briskmlp.engine.step.readers import Reading

from .planning import reading_of
from .shapes import LINEAR, SHAPES

MOST_COLUMNS = 10_000_000
FAR_FROM_ZERO = 10_000  # spreads: there, float32 keeps only three digits of a number's variation


def exceeds_float32(centre: Any, spread: Any, named: bool = False) -> Any:
    """Whether float32 is too coarse, or its range too short, for numbers that vary so.

    A `named` column or an answer has a type of its own in exports, and so gives float32 up ten
    times sooner than a whole array does.
    """
    size, far = np.abs(centre) + spread, FAR_FROM_ZERO / (10 if named else 1)
    return (np.abs(centre) > far * spread) | (size > 1e30) | ((size > 0) & (size < 1e-30))


class Feature(NamedTuple):
    shape: int
    source: int  # which column
    offset: float
    scale: float
    fill: float
    height: float = 1.0  # multiplies the shaped value


@dataclass(frozen=True, eq=False)
class Features:
    """Parallel arrays with an entry for each feature, in the order of their shapes."""

    FIELDS: ClassVar = ("shape", "source", "offset", "scale", "fill", "height")

    columns: int  # of the raw rows
    shape: np.ndarray
    source: np.ndarray  # which column
    offset: np.ndarray
    scale: np.ndarray
    fill: np.ndarray
    height: np.ndarray

    def __post_init__(self) -> None:
        arrays = self.shape, self.source, self.offset, self.scale, self.fill, self.height
        if not (
            all(array.shape == (len(self),) and np.isfinite(array).all() for array in arrays)
            and len(self) > 0
            and self.columns <= MOST_COLUMNS
            and np.abs(self.fill).max() <= np.finfo(np.float32).max
            and self.shape.dtype.kind == self.source.dtype.kind == "i"
            and (np.diff(self.shape) >= 0).all()
            and 0 <= self.shape[0] <= self.shape[-1] < len(SHAPES)
            and ((self.source >= 0) & (self.source < self.columns)).all()
        ):
            raise ValueError("its features do not fit together")

    @classmethod
    def of(cls, columns: int, features: Any) -> Self:
        """From `Feature`s, or an array with a row for each."""
        # With nothing to learn from, a network still needs an input.
        table = np.array(features if len(features) else [Feature(LINEAR, 0, 0, 0, 0)], float)
        table = table[np.argsort(table[:, 0], kind="stable")].T
        return cls(columns, *table[:2].astype(np.int64), *table[2:].copy())

    def __len__(self) -> int:
        return len(self.shape)

    def describe(self) -> dict[str, np.ndarray]:
        return {name: getattr(self, name) for name in self.FIELDS}

    def with_more(self, columns: int, more: Any) -> Self:
        """These and `more`, which are as for `of`, for rows of so many `columns`."""
        return self.of(columns, np.vstack([np.column_stack(list(self.describe().values())), more]))

    def take(self, places: Any) -> Self:
        return type(self)(self.columns, *(array[places] for array in self.describe().values()))

    @cached_property
    def reading(self) -> Reading:
        return reading_of(self)
