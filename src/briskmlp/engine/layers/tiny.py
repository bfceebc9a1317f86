"""Training a tiny network: one whose layers are too narrow to fill a vector.

Each unit has a line with a value for each row, so that vectors run along the batch. The lines lie
where the chunk's rows would. The weights are as for any network.
"""

from briskmlp.engine.matmul.products import Matrix, Product, clear_padding, corner, transpose, turn
from briskmlp.engine.matmul.tiles import ADD, MULTIPLY, dots
from briskmlp.engine.simd.blocks import add_up, first, load, store, zeros
from briskmlp.engine.simd.jit import inline, kernel
from briskmlp.engine.simd.pointers import Reals, call
from briskmlp.engine.simd.target import BLOCK
from briskmlp.engine.step.structures import Learner, Net

from .gradients import own_gradient
from .layout import Layer
from .outputs import sheets_of
from .passes import Chunk, deltas_of, inputs_of, line_length, multiply, values_of, weights_of


@inline
def _inputs(net: Net, index: int, chunk: Chunk) -> Matrix:
    length = line_length(chunk)
    if index:
        return Matrix(values_of(chunk, net.layers[index - 1]).data, length, 1)
    return Matrix(chunk.lines + (net.layers[net.depth - 1].outputs + 1) * length, length, 1)


@inline
def _deltas(net: Net, index: int, chunk: Chunk) -> Matrix:
    last = index == net.depth - 1
    data = sheets_of(net, chunk).values if last else deltas_of(chunk, net.layers[index]).data
    return Matrix(data, line_length(chunk), 1)


@kernel
def turn_inputs(net: Net, chunk: Chunk) -> None:
    layer = net.layers[0]
    transpose(_inputs(net, 0, chunk), inputs_of(chunk, layer), chunk.rows, layer.inputs)


@kernel
def forward(net: Net, chunk: Chunk) -> None:
    """Go as far as the last layer's sums, which become the output stage's `values`."""
    last, length = net.depth - 1, line_length(chunk)
    for index in range(net.depth):
        layer, slopes = net.layers[index], _deltas(net, index, chunk)
        sums = slopes if index == last else _inputs(net, index + 1, chunk)
        for j in range(layer.outputs):
            bias = zeros(sums.data) + net.flat[layer.biases + j]
            for r in range(0, length, BLOCK):
                store(corner(sums, j, r).data, bias)
        weights, inputs = turn(weights_of(net.flat, layer)), _inputs(net, index, chunk)
        shape = layer.outputs, layer.inputs, length
        multiply(net, chunk, Product(sums, weights, inputs, *shape, ADD, chunk.spare))
        if index < last:
            call(net.activations[index], (sums.data, slopes.data, layer.outputs * length, True))
            clear_padding(sums, layer.outputs, chunk.rows)


@kernel
def backward(net: Net, learner: Learner, chunk: Chunk, part: int, fresh: bool) -> None:
    """From the deltas that the output stage leaves, add to the part's gradient."""
    total = own_gradient(learner, part)
    for i in range(learner.size if fresh else 0):
        total[i] = 0
    for index in range(net.depth - 1, -1, -1):
        layer, deltas = net.layers[index], _deltas(net, index, chunk)
        clear_padding(deltas, layer.outputs, chunk.rows)
        _add_gradient(layer, _inputs(net, index, chunk), deltas, total)
        if index > 0:
            slopes, weights = _deltas(net, index - 1, chunk), weights_of(net.flat, layer)
            shape = layer.inputs, layer.outputs, line_length(chunk)
            multiply(net, chunk, Product(slopes, weights, deltas, *shape, MULTIPLY, chunk.spare))


@inline
def _add_gradient(layer: Layer, inputs: Matrix, deltas: Matrix, total: Reals) -> None:
    length, out = deltas.row_step, weights_of(total, layer)
    for j in range(layer.outputs):
        terms = zeros(total)
        for r in range(0, length, BLOCK):
            terms += load(corner(deltas, j, r).data)
        total[layer.biases + j] += add_up(terms)
    left, rows, right, columns = inputs, layer.inputs, deltas, layer.outputs
    if layer.narrow:  # stored by outputs
        out, left, rows, right, columns = turn(out), right, columns, left, rows
    for i in range(rows):
        for j in range(0, columns, BLOCK):
            sums = dots(corner(right, j, 0), columns - j, corner(left, i, 0).data, length)
            place = corner(out, i, j).data
            store(place, load(place) + first(sums, min(BLOCK, columns - j)))
