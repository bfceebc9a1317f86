"""A network of integers, computed exactly as its C header computes it.

Here the integers are held in float64, in which all their sums and products are exact.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from briskmlp.checks import choose
from briskmlp.documents import Document

from .curves import Curves
from .inputs import LARGEST, Inputs, integers
from .projection import Projection

INPUTS: dict[str, Any] = {kind.kind: kind for kind in (Curves, Projection)}
LOGIT_UNIT = math.log(2) / 256  # so that an output 256 higher is twice as likely
SHIFTS = (-15, 31)  # the least and the most; one below 0 is to the left
BLOCK_ROWS = 1024


def _softmax(z: np.ndarray) -> np.ndarray:
    powers = np.exp(z - z.max(1, keepdims=True))
    return powers / powers.sum(1, keepdims=True)


# The output activation's name: its function of arrays, and of ONNX values
LINKS: dict[str, tuple[Any, Any]] = {
    "softmax": (_softmax, lambda z: z.op("Softmax")),
    "sigmoid": (lambda z: 1 / (1 + np.exp(-z)), lambda z: z.like(1) / (z.op("Neg").op("Exp") + 1)),
    "identity": (lambda z: z, lambda z: z),
}


class IntegerLayer(NamedTuple):
    """A unit gives (weights . inputs >> shift) + bias, clipped to an int16."""

    weights: np.ndarray  # int8 (outputs, inputs)
    biases: np.ndarray  # int16
    shift: int


@dataclass(frozen=True, eq=False)
class IntegerNetwork:
    inputs: Inputs
    layers: tuple[IntegerLayer, ...]  # ReLU, but for the last
    bits: int  # of a weight
    link: str
    unit: float  # what an output of 1 stands for

    @property
    def sizes(self) -> tuple[int, ...]:
        return len(self.inputs), *(len(layer.biases) for layer in self.layers)

    def least(self, layer: IntegerLayer) -> int:
        return -LARGEST if layer is self.layers[-1] else 0

    def compute(self, raw: Any) -> np.ndarray:
        """The outputs for raw rows, after the link."""
        outputs = np.empty((raw.shape[0], self.sizes[-1]))
        for first in range(0, len(outputs), BLOCK_ROWS):
            x = self.inputs.compute(raw[first : first + BLOCK_ROWS])
            for layer in self.layers:
                x = np.floor(x @ (layer.weights.T / 2.0**layer.shift)) + layer.biases
                x = x.clip(self.least(layer), LARGEST)
            outputs[first : first + BLOCK_ROWS] = x
        return self.linked(outputs)

    def linked(self, outputs: np.ndarray) -> np.ndarray:
        return LINKS[self.link][0](outputs * self.unit)

    def onnx(self, raw: Any) -> Any:
        """`compute`, on a `formats.onnx_graph.Value`."""
        x = self.inputs.onnx(raw.cast(np.float64))
        for layer in self.layers:
            sums = x.op("MatMul", x.graph.constant(layer.weights.T).cast(np.float64))
            x = (sums / 2.0**layer.shift).op("Floor") + layer.biases
            x = x.op("Clip", self.least(layer), LARGEST)
        return LINKS[self.link][1](x * self.unit)

    def describe(self) -> Document:
        layers = [layer._asdict() for layer in self.layers]
        rest = {"bits": self.bits, "link": self.link, "unit": self.unit}
        return {"inputs": self.inputs.describe(), "layers": layers, **rest}

    @classmethod
    def rebuild(cls, saved: Document, columns: int) -> Self:
        kind = choose("kind of inputs", saved["inputs"]["kind"], INPUTS)
        inputs, layers = kind.rebuild(saved["inputs"], columns), []
        bits = int(integers("bits", saved["bits"], 2, 8, 0))
        width, largest, top = len(inputs), inputs.largest, 2 ** (bits - 1)
        for each in saved["layers"]:
            weights = integers("weights", each["weights"], -top, top - 1, 2)
            biases = integers("biases", each["biases"], -LARGEST, LARGEST)
            if weights.shape != (len(biases), width) or (width * top + 1) * largest >= 2**31:
                raise ValueError("its layers of integers do not fit together")
            shift = int(integers("shifts", each["shift"], *SHIFTS, 0))
            layers.append(IntegerLayer(weights.astype(np.int8), biases.astype(np.int16), shift))
            width, largest = len(biases), LARGEST
        link, unit = saved["link"], float(saved["unit"])
        is_unit = math.frexp(unit)[0] == 0.5 if link == "identity" else unit == LOGIT_UNIT
        if link not in LINKS or not is_unit:
            raise ValueError("its network of integers has an unknown kind of output")
        return cls(inputs, tuple(layers), bits, link, unit)
