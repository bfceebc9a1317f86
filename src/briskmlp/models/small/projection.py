"""A picture's inputs: its strongest components, in a basis for its rows and one for its columns.

This is two-directional 2DPCA (Zhang and Zhou 2005). Like a cosine transform, it needs only two
small tables, and leaves a few dozen numbers that hold nearly all of a picture.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from briskmlp.documents import Document

from .inputs import INPUT_UNIT, LARGEST, Inputs, integers

WHITENING = 0.5  # 0 leaves the components' spreads as they are, and 1 makes them equal
MOST_VECTORS = 32  # in a basis


@dataclass(frozen=True, eq=False)
class Projection(Inputs):
    down: np.ndarray  # int8 (vectors, height)
    across: np.ndarray  # int8 (vectors, values in a line of the picture)
    components: np.ndarray  # for each input: its vector down, its vector across, and a right shift
    kind, largest = "projection", LARGEST

    @classmethod
    def learn(cls, pictures: np.ndarray) -> Self:
        """From (pictures, height, values in a line), with the strongest component first."""
        centred = pictures - pictures.mean(0, dtype=np.float32)
        down, across = _basis(centred.transpose(0, 2, 1)), _basis(centred)
        spreads = (down @ centred @ across.T).std(0) + 1
        strengths = spreads / np.outer(*(np.linalg.norm(x, axis=1) for x in (down, across)))
        i, j = np.unravel_index(np.argsort(-strengths, axis=None, kind="stable"), spreads.shape)
        wanted = 1.5 * (strengths[i, j] / strengths.max()) ** (1 - WHITENING) / INPUT_UNIT
        whole = cls(down.astype(np.int8), across.astype(np.int8), np.empty((0, 3), int))
        shifts = np.rint(np.log2(spreads[i, j] / wanted)) - whole.line_shift
        return replace(whole, components=np.column_stack([i, j, shifts.clip(0)]).astype(np.int64))

    def strongest(self, count: int) -> Self:
        """With so many components, and only the vectors that they use."""
        i, j, shifts = self.components[:count].T
        (down, i), (across, j) = (np.unique(x, return_inverse=True) for x in (i, j))
        return type(self)(self.down[down], self.across[across], np.column_stack([i, j, shifts]))

    def __len__(self) -> int:
        return len(self.components)

    @property
    def line_shift(self) -> int:
        """Applied to each line's sums, so that no picture's can overflow an int32."""
        return max((255 * 127**2 * self.down.shape[1] * self.across.shape[1]).bit_length() - 30, 0)

    @cached_property
    def matrix(self) -> np.ndarray:
        """(inputs, pixels): what `compute` multiplies by, but for its rounding."""
        i, j, shifts = self.components.T
        products = self.down[i, :, None].astype(float) * self.across[j, None, :]
        return products.reshape(len(self), -1) / 2.0 ** (shifts[:, None] + self.line_shift)

    def on_raw_columns(self, weights: np.ndarray) -> np.ndarray:
        return weights @ self.matrix

    def compute(self, raw: Any) -> np.ndarray:
        pixels = np.floor(np.asarray(raw, np.float32) + np.float64(0.5)).clip(0, 255)
        lines = np.floor(pixels.reshape(-1, self.across.shape[1]) @ self._scaled_across)
        sums = self.down.astype(float) @ lines.reshape(-1, self.down.shape[1], len(self.across))
        i, j, shifts = self.components.T
        return np.floor(sums[:, i, j] / 2.0**shifts).clip(-LARGEST, LARGEST)

    def onnx(self, raw: Any) -> Any:
        pixels = (raw + 0.5).op("Floor").op("Clip", 0, 255)
        pixels = pixels.indexed("Reshape", [-1, self.down.shape[1], self.across.shape[1]])
        sums = raw.like(self.down).op(
            "MatMul", pixels.op("MatMul", self._scaled_across).op("Floor")
        )
        i, j, shifts = self.components.T
        kept = sums.op("Flatten").indexed("Gather", i * len(self.across) + j, axis=1)
        return (kept / 2.0**shifts).op("Floor").op("Clip", -LARGEST, LARGEST)

    @property
    def _scaled_across(self) -> np.ndarray:
        return self.across.T / 2.0**self.line_shift

    def table_bytes(self, double: bool) -> int:
        return self.down.size + self.across.size + self.components.size

    @property
    def stack_bytes(self) -> int:
        return 4 * (len(self) + len(self.across))

    def describe(self) -> Document:
        bases = {"down": self.down, "across": self.across}
        return {"kind": self.kind, **bases, "components": self.components}

    @classmethod
    def rebuild(cls, saved: Document, columns: int) -> Self:
        down, across = (integers("bases", saved[key], -127, 127, 2) for key in ("down", "across"))
        components = integers("components", saved["components"], 0, MOST_VECTORS - 1, 2)
        within = (components < [len(down), len(across), 32]).all()
        if not within or down.shape[1] * across.shape[1] != columns:
            raise ValueError("its projection does not fit its pictures")
        return cls(down.astype(np.int8), across.astype(np.int8), components)


def _basis(pictures: np.ndarray) -> np.ndarray:
    """The principal components along the last axis, as rows of whole numbers up to 127."""
    lines = pictures.reshape(-1, pictures.shape[-1])
    vectors = np.linalg.eigh(lines.T @ lines)[1].T[::-1][:MOST_VECTORS]
    return np.rint(127 * vectors / np.abs(vectors).max(1, keepdims=True))
