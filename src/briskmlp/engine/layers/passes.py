"""The forward, backward and gradient passes of one layer, over one chunk of rows.

A pass covers the weights of a band of the layer's inputs, from `first` to `stop`, or of them all.
"""

from typing import NamedTuple

import numpy as np

from briskmlp.engine.matmul import products
from briskmlp.engine.matmul.products import Matrix, Product, corner, round_up, transposed
from briskmlp.engine.matmul.tiles import MULTIPLY, SET, SET_WITH_BIAS, dots, geometry
from briskmlp.engine.simd.blocks import load, store
from briskmlp.engine.simd.jit import inline, kernel
from briskmlp.engine.simd.loops import interleaved
from briskmlp.engine.simd.pointers import Ints, Reals, call, real
from briskmlp.engine.simd.randomness import bits, mix
from briskmlp.engine.simd.target import BLOCK
from briskmlp.engine.step.structures import Net, Workspace

from .layout import Layer

FEW = 8  # fewer rows do not repay a transpose of the weights
Size = tuple[int, int, int]  # of a product: its rows, depth and columns


class Chunk(NamedTuple):
    """Some rows of the workspace, and the private memory of the part that works on them."""

    memory: Reals
    capacity: int
    first: int
    rows: int
    spare: Reals
    lists: Ints
    inputs: Matrix
    columns: Reals  # see `Workspace.columns`


class Dropout(NamedTuple):
    """A row's units are dropped by its place in the epoch, whichever part takes it."""

    rate: float
    key: int
    position: int  # of the chunk's first row


@inline
def chunk_of(workspace: Workspace, part: int, first: int, rows: int) -> Chunk:
    """The batch's rows from `first` on. Where a part has memory of its own, they start it."""
    lanes = geometry(workspace.rows).lanes
    inputs, columns = part * workspace.inputs_apart, part * workspace.columns_apart
    if not workspace.columns_apart:
        inputs += first * workspace.input_stride
        columns = (first + part * lanes) * workspace.column_count
    return Chunk(
        workspace.rows + part * workspace.rows_apart,
        workspace.capacity,
        0 if workspace.rows_apart else first,
        rows,
        workspace.spare + part * workspace.spare_apart,
        workspace.lists + part * workspace.lists_apart,
        Matrix(workspace.inputs + inputs, workspace.input_stride, 1),
        workspace.columns + columns,
    )


@inline
def column_length(chunk: Chunk) -> int:
    """Of a column, which has a value for each row: whole vectors, unless there is just one row."""
    return 1 if chunk.rows == 1 else round_up(chunk.rows, geometry(chunk.spare).lanes)


@inline
def _rows_at(chunk: Chunk, offset: int, stride: int) -> Matrix:
    return Matrix(chunk.memory + (offset * chunk.capacity + chunk.first * stride), stride, 1)


@inline
def inputs_of(chunk: Chunk, layer: Layer) -> Matrix:
    if layer.source < 0:
        return chunk.inputs
    return _rows_at(chunk, layer.source, layer.input_stride)


@inline
def values_of(chunk: Chunk, layer: Layer) -> Matrix:
    return _rows_at(chunk, layer.values, layer.stride)


@inline
def deltas_of(chunk: Chunk, layer: Layer) -> Matrix:
    return _rows_at(chunk, layer.deltas, layer.stride)


@inline
def weights_of(flat: Reals, layer: Layer) -> Matrix:
    """The layer's matrix, inputs by outputs, within any array laid out like the network's."""
    if layer.transposed:
        return Matrix(flat + layer.weights, 1, layer.input_stride)
    return in_panels(flat + layer.weights, layer, layer.inputs)


@inline
def in_panels(data: Reals, layer: Layer, rows: int) -> Matrix:
    """A matrix with a column for each of the layer's outputs. A single panel is plain rows."""
    return Matrix(data, layer.panel, rows if layer.padded > layer.panel else 1)


@inline
def multiply(
    net: Net, chunk: Chunk, c: Matrix, a: Matrix, b: Matrix, size: Size, mode: int
) -> None:
    """A `Product` with no bias."""
    call(net.multiply, (Product(c, a, b, *size, mode, c.data), chunk.spare, chunk.lists))


@kernel
def linear(net: Net, layer: Layer, chunk: Chunk, out: Matrix, first: int, stop: int) -> None:
    """Compute what a band adds to the sums of a layer in panels. The first adds the biases."""
    inputs = corner(inputs_of(chunk, layer), 0, first)
    weights = corner(weights_of(net.flat, layer), first, 0)
    shape, mode = (chunk.rows, stop - first, layer.outputs), SET if first else SET_WITH_BIAS
    product = Product(out, inputs, weights, *shape, mode, net.flat + layer.biases)
    call(net.multiply, (product, chunk.spare, chunk.lists))


@kernel
def activate(net: Net, index: int, chunk: Chunk, learning: bool) -> None:
    """Turn a hidden layer's sums into its values, and find their derivatives if learning."""
    layer = net.layers[index]
    values, derivatives = values_of(chunk, layer), deltas_of(chunk, layer)
    call(
        net.activations[index], (values.data, derivatives.data, chunk.rows * layer.stride, learning)
    )
    products.clear_padding(values, chunk.rows, layer.outputs)
    if learning:
        products.clear_padding(derivatives, chunk.rows, layer.outputs)


@kernel
def drop(net: Net, index: int, chunk: Chunk, dropout: Dropout) -> None:
    """Zero some of a hidden layer's values and their derivatives, and boost the others."""
    layer = net.layers[index]
    values, derivatives = values_of(chunk, layer).data, deltas_of(chunk, layer).data
    key, start = mix(dropout.key, index), dropout.position * layer.stride
    limit, boost = np.uint32(dropout.rate * 2.0**32), real(values, 1 / (1 - dropout.rate))
    for i in range(interleaved(chunk.rows * layer.stride)):
        factor = boost if bits(key, start + i) >= limit else real(values, 0)
        values[i] *= factor
        derivatives[i] *= factor


@kernel
def backward(net: Net, index: int, chunk: Chunk, first: int, stop: int) -> None:
    """From a layer's deltas, turn the derivatives of the layer below into its deltas."""
    _, _, panel, strip = geometry(net.flat)
    layer = net.layers[index]
    deltas, derivatives = deltas_of(chunk, layer), deltas_of(chunk, net.layers[index - 1])
    weights = weights_of(net.flat, layer)
    if layer.transposed:
        shape = chunk.rows, layer.outputs, layer.inputs
        multiply(net, chunk, derivatives, deltas, transposed(weights), shape, MULTIPLY)
    elif chunk.rows < FEW:
        for i in range(first, stop, BLOCK):
            for r in range(chunk.rows):
                row, out = corner(deltas, r, 0).data, corner(derivatives, r, i).data
                store(out, load(out) * dots(corner(weights, i, 0), stop - i, row, layer.outputs))
    else:  # transpose the weights a strip at a time, and use that while it is in the cache
        strip_weights = Matrix(chunk.spare, panel, layer.outputs)
        for i in range(first, stop, strip):
            out, width = corner(derivatives, 0, i), min(strip, stop - i)
            for j in range(0, width, panel):
                some, count = corner(weights, i + j, 0), min(panel, width - j)
                products.transpose(corner(strip_weights, 0, j), some, count, layer.outputs)
            shape = chunk.rows, layer.outputs, width
            multiply(net, chunk, out, deltas, strip_weights, shape, MULTIPLY)


@kernel
def gradient(
    net: Net, layer: Layer, chunk: Chunk, out: Matrix, first: int, stop: int, mode: int
) -> None:
    """SET `out` to the gradient of a band's weights, or ADD that to it."""
    inputs, deltas = corner(inputs_of(chunk, layer), 0, first), deltas_of(chunk, layer)
    if layer.transposed:
        shape = layer.outputs, chunk.rows, stop - first
        multiply(net, chunk, transposed(out), transposed(deltas), inputs, shape, mode)
    else:
        shape = stop - first, chunk.rows, layer.outputs
        multiply(net, chunk, out, transposed(inputs), deltas, shape, mode)
