"""A first layer whose inputs are *entries*: for each row, some values and the inputs that they are.

Its cost follows the entries and not the inputs. Each part adds its rows' terms to a gradient of its
own, and marks the inputs that it touched. Only those are updated, which clears both again.
"""

from briskmlp.engine.matmul.products import Matrix, corner, round_up
from briskmlp.engine.matmul.tiles import SET_WITH_BIAS, entries_tile, geometry
from briskmlp.engine.simd.jit import inline
from briskmlp.engine.simd.loops import independent
from briskmlp.engine.simd.pointers import Ints, Longs, Reals, prefetch
from briskmlp.engine.step.readers import entries_at
from briskmlp.engine.step.structures import Net

from .layout import Layer
from .passes import Chunk, deltas_of, values_of, weights_of


@inline
def runs_of(layer: Layer) -> tuple[int, int, int]:
    """An input's weights are some runs of adjacent values: how many, how long and how far apart."""
    if layer.transposed:
        return layer.outputs, 1, layer.input_stride
    return layer.padded // layer.panel, layer.panel, layer.inputs * layer.panel


@inline
def prefetch_input(flat: Reals, layer: Layer, index: int) -> None:
    """Ask for an input's weights, or its like in another array of the same layout."""
    runs, length, apart = runs_of(layer)
    for run in range(runs):
        for k in range(0, length, geometry(flat).lanes):
            prefetch(flat + (layer.weights + run * apart + index * length + k))


def linear(net: Net, chunk: Chunk) -> None:
    """Compute the layer's sums."""
    layer = net.layers[0]
    sums, weights = values_of(chunk, layer), weights_of(net.flat, layer)
    biases = net.flat + layer.biases
    for r in range(chunk.rows):
        values, indices, count = entries_at(chunk.inputs, r)
        if layer.transposed:
            for j in range(layer.outputs):
                total = biases[j]
                for k in range(count):
                    total += values[k] * corner(weights, indices[k], j).data[0]
                corner(sums, r, j).data[0] = total
        else:
            sum_entries(net, corner(sums, r, 0), weights, values, indices, count, SET_WITH_BIAS)


@inline
def sum_entries(
    net: Net, out: Matrix, rows: Matrix, values: Reals, picks: Ints, count: int, mode: int
) -> None:
    """Each value times the row that it picks, for a row of sums: SET_WITH_BIAS or ADD."""
    layer, shape = net.layers[0], geometry(net.flat)
    for j in range(0, layer.outputs, shape.strip):
        vectors = round_up(min(shape.strip, layer.outputs - j), shape.lanes) // shape.lanes
        left, right, biases = Matrix(values, 0, 1), corner(rows, 0, j), net.flat + layer.biases + j
        entries_tile((corner(out, 0, j), left, right, biases, count, mode), picks, vectors)


def add_gradient(net: Net, chunk: Chunk, total: Reals, touched: Longs) -> None:
    """Add the rows' terms to the weights' gradient in `total`, and set their inputs' bits."""
    layer = net.layers[0]
    runs, length, apart = runs_of(layer)
    for r in range(chunk.rows):
        values, indices, count = entries_at(chunk.inputs, r)
        deltas = corner(deltas_of(chunk, layer), r, 0).data
        _, later, later_count = entries_at(chunk.inputs, min(r + 1, chunk.rows - 1))
        for k in range(count):
            if k < later_count:
                prefetch_input(total, layer, later[k])
            index, x = indices[k], values[k]
            touched[index >> 6] |= 1 << (index & 63)
            for run in range(runs):
                out, first = total + (layer.weights + run * apart + index * length), run * length
                for j in range(independent(min(length, layer.outputs - first))):
                    out[j] += x * deltas[first + j]
