"""The output layer and the loss.

Outputs are few, so this stage works on their transpose: vectors run along the rows, no lane is
spent on padding, and softmax needs no sums across lanes.
"""

from typing import NamedTuple

from .elementary import exp, log
from .jit import inline, kernel
from .passes import Chunk, rows_at
from .pointers import Reals, call, real
from .products import Matrix, round_up, transpose
from .structures import Goal, Net
from .tiles import geometry


class Sheets(NamedTuple):
    """Arrays of `outputs` lines, each `lanes` long, in a part's spare memory."""

    outputs: int
    lanes: int
    values: Reals
    chances: Reals  # softmax
    slopes: Reals
    targets: Reals
    line: Reals  # and two single lines
    weights: Reals


@inline
def _transposed_sums(net: Net, chunk: Chunk) -> Sheets:
    last, p = net.layers[net.depth - 1], chunk.spare
    lanes = round_up(chunk.rows, geometry(p).lanes)
    n = last.outputs * lanes
    transpose(
        Matrix(p, lanes, 1), rows_at(chunk, last.values, last.stride), chunk.rows, last.outputs
    )
    return Sheets(
        last.outputs, lanes, p, p + n, p + 2 * n, p + 3 * n, p + 4 * n, p + (4 * n + lanes)
    )


@kernel
def _softmax(s: Sheets, with_logarithms: bool) -> None:
    """Fill in `chances`, and on request replace `values` by their logarithms."""
    top, total = s.weights, s.line
    for r in range(s.lanes):
        top[r], total[r] = s.values[r], 0
    for k in range(1, s.outputs):
        z = s.values + k * s.lanes
        for r in range(s.lanes):
            top[r] = max(top[r], z[r]) + real(top, 0)  # as in `lifting.activate`
    for k in range(s.outputs):
        z, p = s.values + k * s.lanes, s.chances + k * s.lanes
        for r in range(s.lanes):
            z[r] = shifted = z[r] - top[r]
            p[r] = e = exp(shifted)
            total[r] += e
    if with_logarithms:
        for r in range(s.lanes):
            top[r] = log(total[r])
    for k in range(s.outputs):
        z, p = s.values + k * s.lanes, s.chances + k * s.lanes
        for r in range(s.lanes):
            p[r] /= total[r]
            z[r] -= top[r]


@kernel
def write_outputs(net: Net, chunk: Chunk, out: Reals) -> None:
    """Activate the last layer's sums, into `out`: rows by outputs, with no padding."""
    s = _transposed_sums(net, chunk)
    if net.softmax:
        _softmax(s, False)
    else:
        call(net.activations[net.depth - 1], (s.values, s.slopes, s.outputs * s.lanes, False))
    result = s.chances if net.softmax else s.values
    for k in range(s.outputs):
        for r in range(chunk.rows):
            out[r * s.outputs + k] = result[k * s.lanes + r]


@inline
def _read_goal(goal: Goal, chunk: Chunk, s: Sheets) -> None:
    sure, doubt = real(s.line, goal.sure), real(s.line, goal.doubt)
    for i in range(s.outputs * s.lanes):
        s.targets[i] = doubt
    for r in range(chunk.rows):
        row = chunk.picks[r]
        s.weights[r] = goal.weights[row] if goal.weighted else real(s.line, 1)
        if goal.labelled:
            s.targets[goal.labels[row] * s.lanes + r] = sure + doubt
    if not goal.labelled:
        for k in range(s.outputs):
            for r in range(chunk.rows):
                y = goal.targets[chunk.picks[r] * s.outputs + k]
                s.targets[k * s.lanes + r] = y * sure + doubt


@inline
def _sum_lines(s: Sheets, sheet: Reals) -> None:
    for r in range(s.lanes):
        s.line[r] = 0
    for k in range(s.outputs):
        for r in range(s.lanes):
            s.line[r] += sheet[k * s.lanes + r]


@kernel
def measure(net: Net, goal: Goal, chunk: Chunk, learning: bool, share: float) -> float:
    """Return the chunk's summed loss. If learning, set the last layer's deltas to `share`
    times the gradient of that sum."""
    s = _transposed_sums(net, chunk)
    count = s.outputs * s.lanes
    if net.softmax:
        _softmax(s, True)
    _read_goal(goal, chunk, s)
    call(net.activations[net.depth - 1], (s.values, s.slopes, count, True))
    call(goal.loss, (s.values, s.targets, count))
    _sum_lines(s, s.targets)
    loss = 0.0
    for r in range(chunk.rows):
        loss += s.line[r] * s.weights[r]
    if learning:
        factor = real(s.line, share * goal.factor)
        for k in range(s.outputs):
            deltas, slopes = s.values + k * s.lanes, s.slopes + k * s.lanes
            for r in range(s.lanes):
                deltas[r] *= slopes[r] * s.weights[r] * factor
        if net.softmax:  # from the log-probabilities back to the sums
            _sum_lines(s, s.values)
            for k in range(s.outputs):
                deltas, chances = s.values + k * s.lanes, s.chances + k * s.lanes
                for r in range(s.lanes):
                    deltas[r] -= chances[r] * s.line[r]
        last = net.layers[net.depth - 1]
        deltas = rows_at(chunk, last.deltas, last.stride)
        transpose(deltas, Matrix(s.values, s.lanes, 1), s.outputs, chunk.rows)
    return loss * goal.factor
