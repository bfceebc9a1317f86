"""The forward and backward passes, over one chunk of rows."""

from typing import NamedTuple

import numpy as np

from .jit import inline, kernel
from .layout import Layer
from .noise import bits, mix
from .pointers import Ints, Longs, Reals, call, real
from .products import Matrix, Product, corner, transpose
from .structures import Feed, Net, Request, Space
from .tiles import MULTIPLY, SET_WITH_BIAS, dot, geometry


class Chunk(NamedTuple):
    """Some rows of the workspace, and the private memory of the part that works on them."""

    memory: Reals
    capacity: int
    first: int
    rows: int
    spare: Reals
    lists: Ints
    picks: Longs  # the rows of data that they hold


@inline
def chunk_of(space: Space, part: int, first: int, rows: int) -> Chunk:
    spare, lists = space.spare + part * space.spare_size, space.lists + part * space.lists_size
    picks = space.picks + part * space.chunk
    return Chunk(space.rows, space.capacity, first, rows, spare, lists, picks)


@inline
def rows_at(chunk: Chunk, offset: int, stride: int) -> Matrix:
    return Matrix(chunk.memory + (offset * chunk.capacity + chunk.first * stride), stride, 1)


@inline
def weights_of(numbers: Reals, layer: Layer) -> Matrix:
    """The layer's matrix, inputs by outputs, within any array laid out like the network's."""
    return Matrix(numbers + layer.weights, layer.panel, layer.inputs)


@kernel
def read(net: Net, feed: Feed, chunk: Chunk, key: int) -> bool:
    """Fill in the chunk's inputs, and say whether they are all finite."""
    width, stride = net.layers[0].inputs, net.layers[0].input_stride
    inputs = rows_at(chunk, 0, stride).data
    call(feed.reader, (Request(feed, chunk.picks, chunk.rows, inputs, stride, chunk.spare, key),))
    bad = np.int32(0)
    for i in range(chunk.rows * stride):
        bad = np.int32(bad | np.int32(not abs(inputs[i]) < real(inputs, np.inf)))
    scaled = np.int32(0)
    for j in range(width):
        scaled = np.int32(scaled | np.int32(net.numbers[j] != real(inputs, 1)))
    if scaled:
        for i in range(chunk.rows):
            row = inputs + i * stride
            for j in range(width):
                row[j] *= net.numbers[j]
    return bool(bad == 0)


@kernel
def forward(net: Net, chunk: Chunk, learning: bool, dropout: float, key: int) -> None:
    """Compute each hidden layer's values, with their slopes if learning, and the last sums."""
    for index in range(net.depth):
        layer = net.layers[index]
        inputs = rows_at(chunk, layer.source, layer.input_stride)
        values = rows_at(chunk, layer.values, layer.stride)
        shape = chunk.rows, layer.inputs, layer.outputs
        weights, biases = weights_of(net.numbers, layer), net.numbers + layer.biases
        product = Product(values, inputs, weights, *shape, SET_WITH_BIAS, biases)
        call(net.multiply, (product, chunk.spare, chunk.lists))
        if index < net.depth - 1:
            slopes, count = rows_at(chunk, layer.deltas, layer.stride), chunk.rows * layer.stride
            call(net.activations[index], (values.data, slopes.data, count, learning))
            if dropout > 0:
                _drop(values.data, slopes.data, count, dropout, mix(key, index))


@inline
def _drop(values: Reals, slopes: Reals, count: int, dropout: float, key: int) -> None:
    limit, boost = np.uint32(dropout * 2.0**32), real(values, 1 / (1 - dropout))
    for i in range(count):
        factor = boost if bits(key, i) >= limit else real(values, 0)
        values[i] *= factor
        slopes[i] *= factor


@kernel
def backward(net: Net, chunk: Chunk) -> None:
    """From the last layer's deltas, turn each hidden layer's slopes into its deltas."""
    panel = geometry(net.numbers).panel
    for index in range(net.depth - 1, 0, -1):
        layer, below = net.layers[index], net.layers[index - 1]
        deltas = rows_at(chunk, layer.deltas, layer.stride)
        slopes = rows_at(chunk, below.deltas, below.stride)
        weights = weights_of(net.numbers, layer)
        if chunk.rows <= 2:  # too few to repay a transpose
            for r in range(chunk.rows):
                row, out = corner(deltas, r, 0), corner(slopes, r, 0).data
                for i in range(layer.inputs):
                    out[i] *= dot(corner(weights, i, 0), row, layer.outputs)
                for i in range(layer.inputs, below.stride):
                    out[i] = 0
            continue
        # The weights are transposed a panel at a time, and used while that is in the cache.
        turned = Matrix(chunk.spare, panel, 1)
        for first in range(0, layer.inputs, panel):
            width = min(panel, layer.inputs - first)
            transpose(turned, corner(weights, first, 0), width, layer.outputs)
            shape = chunk.rows, layer.outputs, width
            product = Product(
                corner(slopes, 0, first), deltas, turned, *shape, MULTIPLY, chunk.spare
            )
            call(net.multiply, (product, chunk.spare, chunk.lists))
