"""All of a network's weights and biases as one value."""

import operator
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from briskmlp.engine.layers.layout import Layout


def _elementwise(operation: Callable[[Any, Any], np.ndarray]) -> Callable[..., "Parameters"]:
    def method(self: "Parameters", other: "Parameters | float") -> "Parameters":
        if isinstance(other, Parameters):
            if other.sizes != self.sizes:
                raise ValueError(f"layer sizes differ: {self.sizes} and {other.sizes}")
            return self.with_flat(operation(self.flat, other.flat))
        if isinstance(other, Real):
            return self.with_flat(operation(self.flat, float(other)))
        return NotImplemented

    return method


class Parameters:
    """A matrix, shaped (outputs, inputs), and a vector for each layer. A gradient is one too.

    `+`, `-`, `*` and `/` with a number or with other parameters give a new value. `weights` and
    `biases` are views of `flat`, which holds each layer's matrix and then its biases.

    Args:
        weights: An (outputs, inputs) matrix for each layer. They are copied.
        biases: An (outputs,) vector for each layer.
    """

    __array_ufunc__ = None  # so that a NumPy number on the left defers to us

    def __init__(self, weights: Sequence[ArrayLike], biases: Sequence[ArrayLike]) -> None:
        matrices, vectors = list(map(np.asarray, weights)), list(map(np.asarray, biases))
        if not matrices or len(matrices) != len(vectors) or any(m.ndim != 2 for m in matrices):
            raise ValueError("parameters need a weight matrix and a bias vector for each layer")
        self.sizes = (matrices[0].shape[1], *(len(matrix) for matrix in matrices))
        layers = list(zip(matrices, vectors, strict=True))
        for i, (matrix, vector) in enumerate(layers):
            if matrix.shape[1] != self.sizes[i] or vector.shape != (len(matrix),):
                raise ValueError(
                    f"layer {i} has {self.sizes[i]} inputs, which does not fit weights of shape "
                    f"{matrix.shape} and biases of shape {vector.shape}"
                )
        flat = np.concatenate([array.ravel() for layer in layers for array in layer])
        self.flat: np.ndarray = flat if flat.dtype.kind == "f" else flat.astype(np.float64)

    @property
    def weights(self) -> tuple[np.ndarray, ...]:
        """Each layer's matrix: (outputs, inputs)."""
        pieces = self._pieces()[::2]
        return tuple(p.reshape(-1, n) for p, n in zip(pieces, self.sizes, strict=False))

    @property
    def biases(self) -> tuple[np.ndarray, ...]:
        """Each layer's vector: (outputs,)."""
        return tuple(self._pieces()[1::2])

    def with_flat(self, flat: ArrayLike) -> Self:
        """Parameters of the same shape, which are a view of `flat`."""
        other = object.__new__(type(self))
        other.sizes, other.flat = self.sizes, np.asarray(flat)
        if other.flat.shape != self.flat.shape:
            raise ValueError(f"expected {self.flat.size} values, not shape {other.flat.shape}")
        return other

    def zeros_like(self) -> Self:
        """Zeros, in arrays of the same shapes."""
        return self.with_flat(np.zeros_like(self.flat))

    def copy(self) -> Self:
        """The same values, in memory of their own."""
        return self.with_flat(self.flat.copy())

    def _pieces(self) -> list[np.ndarray]:
        layers = pairwise(self.sizes)
        lengths = [n for inputs, outputs in layers for n in (inputs * outputs, outputs)]
        return [self.flat[start:stop] for start, stop in pairwise(accumulate(lengths, initial=0))]

    __add__ = __radd__ = _elementwise(operator.add)
    __mul__ = __rmul__ = _elementwise(operator.mul)
    __sub__ = _elementwise(operator.sub)
    __rsub__ = _elementwise(lambda mine, other: other - mine)
    __truediv__ = _elementwise(operator.truediv)
    __rtruediv__ = _elementwise(lambda mine, other: other / mine)

    def __neg__(self) -> Self:
        return self.with_flat(-self.flat)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Parameters):
            return False
        return self.sizes == other.sizes and np.array_equal(self.flat, other.flat)

    def __repr__(self) -> str:
        return f"<Parameters of a {'-'.join(map(str, self.sizes))} network, {self.flat.dtype}>"

    def check_fit(self, layout: Layout) -> None:
        """Raise unless these could be the parameters of a network with that layout."""
        sizes = (layout.layers[0].inputs, *(layer.outputs for layer in layout.layers))
        if self.sizes != sizes:
            raise ValueError(f"the network's layers are {sizes}, not {self.sizes}")
        if not np.abs(self.flat).max() <= np.finfo(layout.dtype).max:
            raise ValueError("the parameters hold NaN or infinity")
