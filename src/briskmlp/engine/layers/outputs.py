"""The output layer and the loss.

Outputs are few, so this stage works on their transpose: vectors run along the rows, no lane is
spent on padding, and softmax needs no sums across lanes.
"""

from typing import NamedTuple

from briskmlp.engine.matmul.products import Matrix, corner, transpose, turn
from briskmlp.engine.matmul.tiles import dots
from briskmlp.engine.simd.blocks import add_up, first, load, store, zeros
from briskmlp.engine.simd.elementary import exp, log
from briskmlp.engine.simd.jit import inline, kernel
from briskmlp.engine.simd.loops import independent, interleaved
from briskmlp.engine.simd.pointers import Reals, call, real
from briskmlp.engine.simd.target import BLOCK
from briskmlp.engine.step.structures import Goal, Net

from .layout import Layer
from .passes import Chunk, deltas_of, inputs_of, line_length, values_of, weights_of


class Sheets(NamedTuple):
    """Arrays of `outputs` lines, with a value for each row, in a part's spare memory."""

    outputs: int
    length: int
    values: Reals
    probabilities: Reals  # softmax
    slopes: Reals
    losses: Reals
    line: Reals  # and a single line


@inline
def sheets_of(net: Net, chunk: Chunk) -> Sheets:
    outputs, length, p = net.layers[net.depth - 1].outputs, line_length(chunk), chunk.spare
    n = outputs * length
    return Sheets(outputs, length, p, p + n, p + 2 * n, p + 3 * n, p + 4 * n)


@kernel
def take_sums(net: Net, chunk: Chunk) -> None:
    """Put the last layer's sums in the sheet of `values`."""
    last, s = net.layers[net.depth - 1], sheets_of(net, chunk)
    if last.narrow:
        _narrow_sums(net, last, chunk, s.values, s.length)
    elif s.length == 1:  # one row is its own transpose
        for k in range(last.outputs):
            s.values[k] = values_of(chunk, last).data[k]
    else:
        transpose(Matrix(s.values, s.length, 1), values_of(chunk, last), chunk.rows, last.outputs)


@inline
def give_deltas(net: Net, chunk: Chunk) -> None:
    """Turn the sheet of `values` into the last layer's deltas."""
    s, deltas = sheets_of(net, chunk), deltas_of(chunk, net.layers[net.depth - 1])
    if s.length == 1:
        for k in range(s.outputs):
            deltas.data[k] = s.values[k]
    else:
        transpose(deltas, Matrix(s.values, s.length, 1), s.outputs, chunk.rows)


@inline
def _narrow_sums(net: Net, last: Layer, chunk: Chunk, out: Reals, length: int) -> None:
    inputs = inputs_of(chunk, last)
    weights, biases = turn(weights_of(net.flat, last)), net.flat + last.biases
    if length == 1:
        for k in range(0, last.outputs, BLOCK):
            sums = dots(corner(weights, k, 0), last.outputs - k, inputs.data, last.inputs)
            store(out + k, sums + load(biases + k))
        return
    for r in range(0, chunk.rows, BLOCK):
        for k in range(last.outputs):
            line = corner(weights, k, 0).data
            sums = dots(corner(inputs, r, 0), chunk.rows - r, line, last.inputs)
            store(out + (k * length + r), sums + biases[k])


@kernel
def _softmax(s: Sheets, with_logarithms: bool) -> None:
    """Fill in `probabilities`, and on request replace `values` by their logarithms."""
    line, count = s.line, s.outputs * s.length
    _fold(s, s.values, True)
    _subtract_line(s, s.values, s.values, False)
    for i in range(interleaved(count)):
        s.probabilities[i] = exp(s.values[i])
    _fold(s, s.probabilities, False)
    for r in range(independent(s.length)):
        line[r] = real(line, 1) / line[r]
    _scale_by(s, s.probabilities, line)
    if with_logarithms:
        for r in range(independent(s.length)):
            line[r] = -log(line[r])
        _subtract_line(s, s.values, s.values, False)


@kernel
def _fold(s: Sheets, sheet: Reals, greatest: bool) -> None:
    """Set `line` to the sum of a sheet's lines, or their greatest values."""
    if s.length == 1:
        x = sheet[0]
        for k in range(1, s.outputs):
            x = max(x, sheet[k]) if greatest else x + sheet[k]
        s.line[0] = x
        return
    for r in range(independent(s.length)):
        s.line[r] = sheet[r]
    for k in range(1, s.outputs):
        for r in range(independent(s.length)):
            x, y = s.line[r], sheet[k * s.length + r]
            # The added zero is as in `lifting.activate`.
            s.line[r] = max(x, y) + real(sheet, 0) if greatest else x + y


@kernel
def _scale_by(s: Sheets, sheet: Reals, line: Reals) -> None:
    if s.length == 1:
        factor = line[0]
        for k in range(s.outputs):
            sheet[k] *= factor
        return
    for k in range(s.outputs):
        for r in range(independent(s.length)):
            sheet[k * s.length + r] *= line[r]


@kernel
def _subtract_line(s: Sheets, sheet: Reals, factors: Reals, scaled: bool) -> None:
    """Subtract `line` from each of a sheet's lines: as it is, or times another sheet."""
    if s.length == 1:
        x = s.line[0]
        for k in range(s.outputs):
            sheet[k] -= factors[k] * x if scaled else x
        return
    for k in range(s.outputs):
        for r in range(independent(s.length)):
            i = k * s.length + r
            sheet[i] -= factors[i] * s.line[r] if scaled else s.line[r]


@kernel
def write_outputs(net: Net, chunk: Chunk, out: Reals) -> None:
    """Activate the last layer's sums, into `out`: rows by outputs, with no padding."""
    take_sums(net, chunk)
    s = sheets_of(net, chunk)
    if net.softmax:
        _softmax(s, False)
    else:
        call(net.activations[net.depth - 1], (s.values, s.slopes, s.outputs * s.length, False))
    result = s.probabilities if net.softmax else s.values
    for k in range(s.outputs):
        for r in range(chunk.rows):
            out[r * s.outputs + k] = result[k * s.length + r]


@inline
def _weighted_sum(values: Reals, weights: Reals, count: int) -> float:
    total = zeros(values)
    for r in range(0, count, BLOCK):
        total += first(load(values + r) * load(weights + r), min(BLOCK, count - r))
    return float(add_up(total))


@kernel
def measure(net: Net, goal: Goal, chunk: Chunk, learning: bool, factor: float) -> float:
    """Return the chunk's summed loss, from the sums in the sheet of `values`. If learning,
    replace those by `factor` times the loss's gradient."""
    s = sheets_of(net, chunk)
    count = s.outputs * s.length
    if net.softmax:
        _softmax(s, True)
    call(net.activations[net.depth - 1], (s.values, s.slopes, count, True))
    call(goal.loss, (s.values, chunk.lines, s.losses, count))
    _fold(s, s.losses, False)
    weights = chunk.lines + count
    loss = _weighted_sum(s.line, weights, chunk.rows)
    if learning:
        for r in range(independent(s.length)):
            s.line[r] = weights[r] * real(s.line, factor * goal.factor)
        for i in range(independent(count)):
            s.values[i] *= s.slopes[i]
        _scale_by(s, s.values, s.line)
        if net.softmax:  # from the log-probabilities back to the sums
            _fold(s, s.values, False)
            _subtract_line(s, s.values, s.probabilities, True)
    return loss * goal.factor
