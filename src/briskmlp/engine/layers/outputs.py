"""The output layer and the loss.

Outputs are few, so this stage works on their transpose: vectors run along the rows, no lane is
spent on padding, and softmax needs no sums across lanes.
"""

from typing import NamedTuple

from briskmlp.engine.matmul.products import Matrix, corner, transpose, transposed
from briskmlp.engine.matmul.tiles import dots
from briskmlp.engine.simd.blocks import add_up, first, load, store, zeros
from briskmlp.engine.simd.elementary import exp, log
from briskmlp.engine.simd.jit import inline, kernel
from briskmlp.engine.simd.loops import independent, interleaved
from briskmlp.engine.simd.pointers import Reals, call, fma, real
from briskmlp.engine.simd.target import BLOCK
from briskmlp.engine.step.structures import Criterion, Net

from .layout import Layer
from .passes import Chunk, column_length, deltas_of, inputs_of, values_of, weights_of


class Outputs(NamedTuple):
    """Matrices with a column for each output, held column by column in a part's spare memory."""

    outputs: int
    length: int  # of a column
    values: Reals  # the logits, then the outputs, then the loss's gradient
    probabilities: Reals  # softmax
    derivatives: Reals
    losses: Reals
    per_row: Reals  # a single column, for what each row's outputs have in common


@inline
def outputs_of(net: Net, chunk: Chunk) -> Outputs:
    outputs, length, p = net.layers[net.depth - 1].outputs, column_length(chunk), chunk.spare
    n = outputs * length
    return Outputs(outputs, length, p, p + n, p + 2 * n, p + 3 * n, p + 4 * n)


@kernel
def gather_logits(net: Net, chunk: Chunk, summed: bool) -> None:
    """Put the last layer's sums in `Outputs.values`. Unless `summed`, compute them first."""
    last, o = net.layers[net.depth - 1], outputs_of(net, chunk)
    if not summed:
        _transposed_sums(net, last, chunk, o.values, o.length)
    elif o.length == 1:  # one row is its own transpose
        for k in range(last.outputs):
            o.values[k] = values_of(chunk, last).data[k]
    else:
        transpose(Matrix(o.values, o.length, 1), values_of(chunk, last), chunk.rows, last.outputs)


@inline
def scatter_deltas(net: Net, chunk: Chunk) -> None:
    """Turn `Outputs.values` into the last layer's deltas."""
    o, deltas = outputs_of(net, chunk), deltas_of(chunk, net.layers[net.depth - 1])
    if o.length == 1:
        for k in range(o.outputs):
            deltas.data[k] = o.values[k]
    else:
        transpose(deltas, Matrix(o.values, o.length, 1), o.outputs, chunk.rows)


@inline
def _transposed_sums(net: Net, last: Layer, chunk: Chunk, out: Reals, length: int) -> None:
    inputs = inputs_of(chunk, last)
    weights, biases = transposed(weights_of(net.flat, last)), net.flat + last.biases
    if length == 1:
        for k in range(0, last.outputs, BLOCK):
            sums = dots(corner(weights, k, 0), last.outputs - k, inputs.data, last.inputs)
            store(out + k, sums + load(biases + k))
        return
    for r in range(0, chunk.rows, BLOCK):
        for k in range(last.outputs):
            row = corner(weights, k, 0).data
            sums = dots(corner(inputs, r, 0), chunk.rows - r, row, last.inputs)
            store(out + (k * length + r), sums + biases[k])


def softmax(o: Outputs, with_logarithms: bool) -> None:
    """Fill in `probabilities`, and on request replace `values` by their logarithms."""
    per_row, count = o.per_row, o.outputs * o.length
    _reduce(o, o.values, True)
    _subtract(o, o.values, o.values, False)
    for i in range(interleaved(count)):
        o.probabilities[i] = exp(o.values[i])
    _reduce(o, o.probabilities, False)
    for r in range(independent(o.length)):
        per_row[r] = real(per_row, 1) / per_row[r]
    _scale_rows(o, o.probabilities)
    if with_logarithms:
        for r in range(independent(o.length)):
            per_row[r] = -log(per_row[r])
        _subtract(o, o.values, o.values, False)


@kernel
def _reduce(o: Outputs, matrix: Reals, greatest: bool) -> None:
    """Set `per_row` to the sum of each row of a matrix, or to its greatest value."""
    if o.length == 1:
        x = matrix[0]
        for k in range(1, o.outputs):
            x = max(x, matrix[k]) if greatest else x + matrix[k]
        o.per_row[0] = x
        return
    for r in range(independent(o.length)):
        o.per_row[r] = matrix[r]
    for k in range(1, o.outputs):
        for r in range(independent(o.length)):
            x, y = o.per_row[r], matrix[k * o.length + r]
            # The added zero is as in `lifting.activate`.
            o.per_row[r] = max(x, y) + real(matrix, 0) if greatest else x + y


@kernel
def _scale_rows(o: Outputs, matrix: Reals) -> None:
    if o.length == 1:
        factor = o.per_row[0]
        for k in range(o.outputs):
            matrix[k] *= factor
        return
    for k in range(o.outputs):
        for r in range(independent(o.length)):
            matrix[k * o.length + r] *= o.per_row[r]


@kernel
def _subtract(o: Outputs, matrix: Reals, factors: Reals, scaled: bool) -> None:
    """Subtract `per_row` from each of a matrix's columns: as it is, or times `factors`."""
    if o.length == 1:
        x = o.per_row[0]
        for k in range(o.outputs):
            matrix[k] -= factors[k] * x if scaled else x
        return
    for k in range(o.outputs):
        for r in range(independent(o.length)):
            i = k * o.length + r
            matrix[i] -= factors[i] * o.per_row[r] if scaled else o.per_row[r]


@kernel
def add_outputs(net: Net, chunk: Chunk, weight: float, out: Reals) -> None:
    """Activate the logits, and add `weight` times them to `out`: rows by outputs, unpadded."""
    o = outputs_of(net, chunk)
    if net.softmax:
        call(net.softmax, (o, False))
    else:
        call(net.activations[net.depth - 1], (o.values, o.derivatives, o.outputs * o.length, False))
    result = o.probabilities if net.softmax else o.values
    for k in range(o.outputs):
        for r in range(chunk.rows):
            place = out + (r * o.outputs + k)
            place[0] = fma(weight, result[k * o.length + r], place[0])


@inline
def _weighted_sum(values: Reals, weights: Reals, count: int) -> float:
    total = zeros(values)
    for r in range(0, count, BLOCK):
        total += first(load(values + r) * load(weights + r), min(BLOCK, count - r))
    return float(add_up(total))


@kernel
def compute_loss(
    net: Net, criterion: Criterion, chunk: Chunk, learning: bool, factor: float
) -> float:
    """Return the chunk's summed loss, from the sums in `Outputs.values`. If learning,
    replace those by `factor` times the loss's gradient."""
    o = outputs_of(net, chunk)
    count = o.outputs * o.length
    if net.softmax:
        call(net.softmax, (o, True))
    call(net.activations[net.depth - 1], (o.values, o.derivatives, count, True))
    call(criterion.loss, (o.values, chunk.columns, o.losses, count))
    _reduce(o, o.losses, False)
    weights = chunk.columns + count
    loss = _weighted_sum(o.per_row, weights, chunk.rows)
    if learning:
        for r in range(independent(o.length)):
            o.per_row[r] = weights[r] * real(o.per_row, factor * criterion.factor)
        for i in range(independent(count)):
            o.values[i] *= o.derivatives[i]
        _scale_rows(o, o.values)
        if net.softmax:  # from the log-probabilities back to the sums
            _reduce(o, o.values, False)
            _subtract(o, o.values, o.probabilities, True)
    return loss * criterion.factor
