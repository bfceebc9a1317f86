"""The forward and backward passes, over one chunk of rows."""

from typing import NamedTuple

import numpy as np

from .blocks import load, store
from .jit import inline, kernel
from .layout import Layer
from .noise import bits, mix
from .pointers import Ints, Longs, Reals, call, interleaved, real
from .products import Matrix, Product, clear_padding, corner, transpose, turn
from .structures import Feed, Net, Request, Space
from .target import BLOCK
from .tiles import MULTIPLY, SET_WITH_BIAS, dots, geometry

FEW = 8  # fewer rows do not repay a transpose of the weights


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
    picks = space.picks + part * (space.chunk + 512)
    return Chunk(space.rows + part * space.apart, space.capacity, 0 if space.apart else first, rows, spare, lists, picks)


@inline
def rows_at(chunk: Chunk, offset: int, stride: int) -> Matrix:
    return Matrix(chunk.memory + (offset * chunk.capacity + chunk.first * stride), stride, 1)


@inline
def weights_of(numbers: Reals, layer: Layer) -> Matrix:
    """The layer's matrix, inputs by outputs, within any array laid out like the network's."""
    if layer.narrow:
        return Matrix(numbers + layer.weights, 1, layer.input_stride)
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


@inline
def multiply(net: Net, chunk: Chunk, product: Product) -> None:
    call(net.multiply, (product, chunk.spare, chunk.lists))


@kernel
def weigh(net: Net, layer: Layer, chunk: Chunk) -> Matrix:
    """Compute the sums of a layer that is not narrow."""
    inputs = rows_at(chunk, layer.source, layer.input_stride)
    sums = rows_at(chunk, layer.values, layer.stride)
    weights, biases = weights_of(net.numbers, layer), net.numbers + layer.biases
    shape = chunk.rows, layer.inputs, layer.outputs
    multiply(net, chunk, Product(sums, inputs, weights, *shape, SET_WITH_BIAS, biases))
    return sums


@kernel
def forward(net: Net, chunk: Chunk, learning: bool, dropout: float, key: int) -> None:
    """Compute each hidden layer's values, with their slopes if learning."""
    for index in range(net.depth - 1):
        layer = net.layers[index]
        values, slopes = weigh(net, layer, chunk), rows_at(chunk, layer.deltas, layer.stride)
        count = chunk.rows * layer.stride
        call(net.activations[index], (values.data, slopes.data, count, learning))
        if dropout > 0:
            _drop(values.data, slopes.data, count, dropout, mix(key, index))
        clear_padding(values, chunk.rows, layer.outputs)
        if learning:
            clear_padding(slopes, chunk.rows, layer.outputs)


@inline
def _drop(values: Reals, slopes: Reals, count: int, dropout: float, key: int) -> None:
    limit, boost = np.uint32(dropout * 2.0**32), real(values, 1 / (1 - dropout))
    for i in range(interleaved(count)):
        factor = boost if bits(key, i) >= limit else real(values, 0)
        values[i] *= factor
        slopes[i] *= factor


@kernel
def backward(net: Net, chunk: Chunk) -> None:
    """From the last layer's deltas, turn each hidden layer's slopes into its deltas."""
    _, _, panel, strip = geometry(net.numbers)
    for index in range(net.depth - 1, 0, -1):
        layer, below = net.layers[index], net.layers[index - 1]
        deltas = rows_at(chunk, layer.deltas, layer.stride)
        slopes = rows_at(chunk, below.deltas, below.stride)
        weights = weights_of(net.numbers, layer)
        if layer.narrow:
            shape = chunk.rows, layer.outputs, layer.inputs
            product = Product(slopes, deltas, turn(weights), *shape, MULTIPLY, chunk.spare)
            multiply(net, chunk, product)
        elif chunk.rows < FEW:
            for i in range(0, layer.inputs, BLOCK):
                some, count = corner(weights, i, 0), layer.inputs - i
                for r in range(chunk.rows):
                    row, out = corner(deltas, r, 0).data, corner(slopes, r, i).data
                    store(out, load(out) * dots(some, count, row, layer.outputs))
        else:  # transpose the weights a strip at a time, and use that while it is in the cache
            turned = Matrix(chunk.spare, panel, layer.outputs)
            for i in range(0, layer.inputs, strip):
                out, width = corner(slopes, 0, i), min(strip, layer.inputs - i)
                for j in range(0, width, panel):
                    some, count = corner(weights, i + j, 0), min(panel, width - j)
                    transpose(corner(turned, 0, j), some, count, layer.outputs)
                shape = chunk.rows, layer.outputs, width
                multiply(net, chunk, Product(out, deltas, turned, *shape, MULTIPLY, chunk.spare))
