"""Where everything lies: the one place that computes offsets.

A network's parameters are one flat array: a multiplier for each input, each layer's weights, then
each one's biases. Weights lie in panels, [panel][input][column], in the order that tiles read them.
A last layer of few outputs would be mostly padding so, and is *transposed*: [output][input].
Optimiser state and gradients have the same layout. Padding is zero and stays zero. So does that of
the workspace's rows, up to a whole vector.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from briskmlp.engine.simd import target

CACHE_LINE = 64  # bytes in a cache line
FEW_OUTPUTS = 12  # at most so many make a last layer transposed


class Layer(NamedTuple):
    inputs: int
    outputs: int
    transposed: int  # whether its weights are stored by outputs
    panel: int  # columns in each of its panels
    padded: int  # outputs, rounded up to whole panels
    weights: int  # offsets in the flat array
    weights_end: int
    biases: int
    input_stride: int  # row lengths in the workspace
    stride: int
    # Offsets in the workspace, for each row that it has room for:
    source: int  # its inputs, which are the values of the layer before; -1 for the first layer
    values: int  # its sums, and then their activations
    deltas: int  # its activation's derivatives, and later the loss's gradient by its sums


class Layout(NamedTuple):
    layers: tuple[Layer, ...]
    dtype: np.dtype
    size: int  # of the flat array
    row_size: int  # of the workspace, for each row
    weight_count: int

    def views(self, flat: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each layer's panels, shaped (panels, inputs, columns), and its biases."""
        return [
            (_panels(layer, flat), flat[layer.biases : layer.biases + layer.outputs])
            for layer in self.layers
        ]

    def pack(
        self, weights: Sequence[np.ndarray], biases: Sequence[np.ndarray], flat: np.ndarray
    ) -> None:
        """Write matrices shaped (outputs, inputs), and biases, into `flat`."""
        for (panels, room), matrix, bias in zip(self.views(flat), weights, biases, strict=True):
            width = panels.shape[2]
            for i, panel in enumerate(panels):
                columns = matrix[i * width : (i + 1) * width].T
                panel[:, : columns.shape[1]] = columns
            room[:] = bias

    def unpack(self, flat: np.ndarray) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """Copies of the weights and biases in `flat`."""
        views = self.views(flat)
        weights = [
            panels.transpose(0, 2, 1).copy().reshape(-1, panels.shape[1])[: len(biases)]
            for panels, biases in views
        ]
        return weights, [biases.copy() for _, biases in views]


def _panels(layer: Layer, flat: np.ndarray) -> np.ndarray:
    weights = flat[layer.weights : layer.weights_end]
    if layer.transposed:
        return weights.reshape(layer.outputs, -1).T[None, : layer.inputs]
    return weights.reshape(-1, layer.inputs, layer.panel)


def round_up(count: int, multiple: int) -> int:
    return (count + multiple - 1) // multiple * multiple


def zeros(count: int, dtype: np.dtype | type) -> np.ndarray:
    """An array that starts at a cache line. Every buffer that kernels write comes from here."""
    size = count * np.dtype(dtype).itemsize
    raw = np.zeros(size + CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % CACHE_LINE
    return raw[start : start + size].view(dtype)


@lru_cache(maxsize=256)
def lay_out(sizes: tuple[int, ...], dtype: np.dtype) -> Layout:
    shape, cache_line = target.geometry(dtype.itemsize), CACHE_LINE // dtype.itemsize

    def stride(width: int) -> int:
        padded = round_up(width, shape.lanes)
        # Rows a large power of two apart would all compete for the same few places in the cache.
        return padded + cache_line if padded % (8 * cache_line) == 0 else padded

    layers: list[Layer] = []
    offset, biases, source, row_size = round_up(sizes[0], cache_line), 0, -1, 0
    for inputs, outputs in pairwise(sizes):
        transposed = outputs <= FEW_OUTPUTS and len(layers) == len(sizes) - 2
        width = round_up(outputs, shape.lanes)
        # In a small layer a half-empty last panel would waste much, so it gets one wider panel.
        panel = width if width < shape.strip and width % shape.panel else shape.panel
        padded = round_up(outputs, panel)
        end = offset + (outputs * stride(inputs) if transposed else inputs * padded)
        rows = stride(inputs), stride(outputs), source, row_size, row_size + stride(outputs)
        layers.append(Layer(inputs, outputs, transposed, panel, padded, offset, end, biases, *rows))
        offset, biases = round_up(end, cache_line), biases + padded
        source, row_size = row_size, row_size + 2 * stride(outputs)
    layers = [layer._replace(biases=offset + layer.biases) for layer in layers]
    weight_count = sum(inputs * outputs for inputs, outputs in pairwise(sizes))
    size = round_up(offset + biases, cache_line)
    return Layout(tuple(layers), dtype, size, row_size, weight_count)
