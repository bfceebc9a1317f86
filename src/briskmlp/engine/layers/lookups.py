"""A first layer that *looks up* the weights of levels and bins, in place of multiplying them all.

A reader leaves such inputs at zero, and lists a few entries after the row. Of a category's one-hot
levels only one counts, and its entry picks that input's weights. A number's bins are full up to
some bin and empty after it, so their entries pick *running sums* of weights, which are worked out
for each chunk. The other inputs are multiplied as usual.
"""

from briskmlp.engine.matmul.products import Matrix, corner
from briskmlp.engine.matmul.tiles import ADD, SET, SET_WITH_BIAS, geometry
from briskmlp.engine.simd.blocks import load_wide, store, zeros_wide
from briskmlp.engine.simd.jit import inline, kernel
from briskmlp.engine.simd.loops import rolled
from briskmlp.engine.simd.pointers import Ints, Reals, as_ints, real
from briskmlp.engine.step.structures import Lookups, LookupsPointer, Net

from .gradients import add_gradient_of
from .layout import Layer
from .passes import Chunk, deltas_of, multiply, values_of, weights_of
from .sparse import sum_entries


@inline
def entries_after(row: Reals, lookups: Lookups) -> tuple[Reals, Ints]:
    """The values of a row's entries, and their inputs' numbers: the levels', then the bins'."""
    values = row + lookups.start
    return values, as_ints(values + (lookups.level_entries + lookups.bin_entries))


def linear(net: Net, chunk: Chunk, pointer: LookupsPointer) -> None:
    """Compute the layer's sums."""
    lookups, layer = pointer[0], net.layers[0]
    weights, sums = weights_of(net.flat, layer), values_of(chunk, layer)
    _add_entries(net, chunk, lookups, weights, 0, lookups.level_entries, SET_WITH_BIAS)
    if lookups.bin_entries:
        running = Matrix(chunk.spare, layer.stride, 1)
        for j in range(0, layer.outputs, geometry(net.flat).lanes):
            _sum_bins(net, lookups, corner(running, 0, j), _from_column(net.flat, layer, j))
        _add_entries(net, chunk, lookups, running, lookups.level_entries, lookups.bin_entries, ADD)
    for first, stop in _multiplied(lookups):
        if first < stop:
            left, right = corner(chunk.inputs, 0, first), corner(weights, first, 0)
            multiply(net, chunk, sums, left, right, (chunk.rows, stop - first, layer.outputs), ADD)


def add_gradient(net: Net, chunk: Chunk, pointer: LookupsPointer, total: Reals, mode: int) -> None:
    """SET the gradient of the layer's weights in `total` to a chunk's, or ADD that to it."""
    lookups, layer = pointer[0], net.layers[0]
    for first, stop in _multiplied(lookups):
        add_gradient_of(net, layer, chunk, total, first, stop, mode)
    running = Matrix(chunk.spare, geometry(total).lanes, 1)  # their gradient, a vector at a time
    for j in range(0, layer.outputs, running.row_step):
        out, deltas = _from_column(total, layer, j), corner(deltas_of(chunk, layer), 0, j)
        if mode == SET:
            _clear_vectors(out, lookups.levels, lookups.levels_stop)
            _clear_vectors(out, lookups.bins, layer.inputs)
        if lookups.level_entries:
            _scatter(chunk, lookups, deltas, out, 0, lookups.level_entries)
        if lookups.bin_entries:
            _clear_vectors(running, lookups.bins, layer.inputs)
            _scatter(chunk, lookups, deltas, running, lookups.level_entries, lookups.bin_entries)
            _sum_back(net, lookups, running, out)


@inline
def _multiplied(lookups: Lookups) -> tuple[tuple[int, int], tuple[int, int]]:
    """Where the other inputs start and stop."""
    return (0, lookups.levels), (lookups.levels_stop, lookups.bins)


@inline
def _from_column(flat: Reals, layer: Layer, j: int) -> Matrix:
    """The weights from column `j` on, within its panel."""
    within = j % layer.panel
    return Matrix(corner(weights_of(flat, layer), 0, j - within).data + within, layer.panel, 1)


@kernel
def _add_entries(
    net: Net, chunk: Chunk, lookups: Lookups, picked: Matrix, first: int, count: int, mode: int
) -> None:
    """Add to each row's sums what `count` of its entries pick."""
    sums = values_of(chunk, net.layers[0])
    for r in range(chunk.rows):
        values, inputs = entries_after(corner(chunk.inputs, r, 0).data, lookups)
        sum_entries(net, corner(sums, r, 0), picked, values + first, inputs + first, count, mode)


@inline
def _scatter(
    chunk: Chunk, lookups: Lookups, deltas: Matrix, out: Matrix, first: int, count: int
) -> None:
    """The way back through `_add_entries`, for one vector of outputs."""
    for r in range(chunk.rows):
        values, inputs = entries_after(corner(chunk.inputs, r, 0).data, lookups)
        delta = load_wide(corner(deltas, r, 0).data)
        for k in range(first, rolled(first + count)):
            place = corner(out, inputs[k], 0).data
            store(place, load_wide(place) + delta * values[k])


@inline
def _sum_bins(net: Net, lookups: Lookups, running: Matrix, weights: Matrix) -> None:
    """For one vector of outputs."""
    total = zeros_wide(net.flat)
    for i in range(lookups.bins, rolled(net.layers[0].inputs)):
        own = load_wide(corner(weights, i, 0).data) * _factor(net, lookups, i)
        total = own + total if lookups.joins[i] else own
        store(corner(running, i, 0).data, total)


@inline
def _sum_back(net: Net, lookups: Lookups, running: Matrix, out: Matrix) -> None:
    """The way back through `_sum_bins`: a weight is part of all its column's later sums."""
    later = zeros_wide(net.flat)
    for i in range(net.layers[0].inputs - 1, rolled(lookups.bins - 1), -1):
        total, place = load_wide(corner(running, i, 0).data) + later, corner(out, i, 0).data
        store(place, load_wide(place) + total * _factor(net, lookups, i))
        later = total if lookups.joins[i] else zeros_wide(place)


@inline
def _factor(net: Net, lookups: Lookups, i: int) -> float:
    """An input's height, times its multiplier."""
    return real(net.flat, lookups.heights[i]) * net.flat[i]


@inline
def _clear_vectors(matrix: Matrix, first: int, stop: int) -> None:
    for i in range(first, rolled(stop)):
        store(corner(matrix, i, 0).data, zeros_wide(matrix.data))
