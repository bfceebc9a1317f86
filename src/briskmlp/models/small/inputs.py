"""How a small model makes its network's inputs, which are integers, from a raw row."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np

from briskmlp.documents import Document

INPUT_UNIT = 1 / 512  # what an input of 1 stands for, to the network in training
LARGEST = 2**15 - 1  # inputs and the units' outputs are int16


class Inputs(ABC):
    kind: ClassVar[str]
    largest: ClassVar[int]  # of an input's absolute value
    doubles: frozenset[int] = frozenset()  # the raw columns for which float32 is too coarse

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def compute(self, raw: Any) -> np.ndarray:
        """(rows, inputs): whole numbers, as float64."""

    @abstractmethod
    def onnx(self, raw: Any) -> Any:
        """`compute`, on a `formats.onnx_graph.Value` of float64."""

    @abstractmethod
    def describe(self) -> Document:
        """For a model file. Its "kind" names the class whose `rebuild` reads it."""

    @abstractmethod
    def table_bytes(self, double: bool) -> int:
        """In a header whose inputs are float or `double`."""

    @property
    def stack_bytes(self) -> int:
        return 0

    def known_codes(self, column: int, codes: dict[str, int]) -> dict[str, int]:
        """Those of a category's spellings that it tells from an unseen one."""
        return {}

    def on_raw_columns(self, weights: np.ndarray) -> np.ndarray:
        """A first layer's weights as those of the raw columns, where the inputs are linear."""
        return weights


def integers(what: str, saved: Any, least: int, most: int, dimensions: int = 1) -> np.ndarray:
    """A saved array as int64, if it has so many dimensions and its values are within bounds."""
    array = np.asarray(saved)
    fits = array.dtype.kind in "iu" and array.ndim == dimensions and array.size
    if not (fits and least <= array.min() and array.max() <= most):
        raise ValueError(f"its {what} are not whole numbers from {least} to {most}")
    return array.astype(np.int64)
