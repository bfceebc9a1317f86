"""Training a tiny network: one whose layers are too small to fill a vector.

Values are held column by column, one for each unit, so that vectors run along the batch. The
columns lie where the chunk's rows would. The weights are as for any network.
"""

from briskmlp.engine.matmul import products
from briskmlp.engine.matmul.products import Matrix, clear_padding, corner, transposed
from briskmlp.engine.matmul.tiles import ADD, MULTIPLY, dots
from briskmlp.engine.simd.blocks import add_up, first, load, store, zeros
from briskmlp.engine.simd.jit import inline, kernel
from briskmlp.engine.simd.pointers import Doubles, Reals, call
from briskmlp.engine.simd.target import BLOCK
from briskmlp.engine.step.structures import LOSS, Criterion, Net

from .layout import Layer
from .outputs import compute_loss, outputs_of
from .passes import Chunk, column_length, deltas_of, inputs_of, multiply, values_of, weights_of


@inline
def _inputs(net: Net, index: int, chunk: Chunk) -> Matrix:
    length = column_length(chunk)
    if index:
        return Matrix(values_of(chunk, net.layers[index - 1]).data, length, 1)
    return Matrix(chunk.columns + (net.layers[net.depth - 1].outputs + 1) * length, length, 1)


@inline
def _deltas(net: Net, index: int, chunk: Chunk) -> Matrix:
    last = index == net.depth - 1
    data = outputs_of(net, chunk).values if last else deltas_of(chunk, net.layers[index]).data
    return Matrix(data, column_length(chunk), 1)


def propagate(
    net: Net,
    criterion: Criterion,
    chunk: Chunk,
    is_new: bool,
    factor: float,
    gradient: Reals,
    totals: Doubles,
) -> None:
    """Add a chunk's loss to `totals`, and `factor` times its gradient to `gradient`.

    `is_new` says whether the chunk has been read since the last step.
    """
    if is_new:
        layer = net.layers[0]
        products.transpose(
            _inputs(net, 0, chunk), inputs_of(chunk, layer), chunk.rows, layer.inputs
        )
    _forward(net, chunk)
    totals[LOSS] += compute_loss(net, criterion, chunk, True, factor)
    _backward(net, chunk, gradient)


@kernel
def _forward(net: Net, chunk: Chunk) -> None:
    """Go as far as the last layer's sums, which become the output stage's `values`."""
    last, length = net.depth - 1, column_length(chunk)
    for index in range(net.depth):
        layer, derivatives = net.layers[index], _deltas(net, index, chunk)
        sums = derivatives if index == last else _inputs(net, index + 1, chunk)
        for j in range(layer.outputs):
            bias = zeros(sums.data) + net.flat[layer.biases + j]
            for r in range(0, length, BLOCK):
                store(corner(sums, j, r).data, bias)
        weights, inputs = transposed(weights_of(net.flat, layer)), _inputs(net, index, chunk)
        shape = layer.outputs, layer.inputs, length
        multiply(net, chunk, sums, weights, inputs, shape, ADD)
        if index < last:
            count = layer.outputs * length
            call(net.activations[index], (sums.data, derivatives.data, count, True))
            clear_padding(sums, layer.outputs, chunk.rows)


@kernel
def _backward(net: Net, chunk: Chunk, total: Reals) -> None:
    """From the deltas that the output stage leaves, add to the gradient."""
    for index in range(net.depth - 1, -1, -1):
        layer, deltas = net.layers[index], _deltas(net, index, chunk)
        clear_padding(deltas, layer.outputs, chunk.rows)
        _add_gradient(layer, _inputs(net, index, chunk), deltas, total)
        if index > 0:
            derivatives, weights = _deltas(net, index - 1, chunk), weights_of(net.flat, layer)
            shape = layer.inputs, layer.outputs, column_length(chunk)
            multiply(net, chunk, derivatives, weights, deltas, shape, MULTIPLY)


@inline
def _add_gradient(layer: Layer, inputs: Matrix, deltas: Matrix, total: Reals) -> None:
    length, out = deltas.row_step, weights_of(total, layer)
    for j in range(layer.outputs):
        terms = zeros(total)
        for r in range(0, length, BLOCK):
            terms += load(corner(deltas, j, r).data)
        total[layer.biases + j] += add_up(terms)
    left, rows, right, columns = inputs, layer.inputs, deltas, layer.outputs
    if layer.transposed:  # stored by outputs
        out, left, rows, right, columns = transposed(out), right, columns, left, rows
    for i in range(rows):
        for j in range(0, columns, BLOCK):
            sums = dots(corner(right, j, 0), columns - j, corner(left, i, 0).data, length)
            place = corner(out, i, j).data
            store(place, load(place) + first(sums, min(BLOCK, columns - j)))
