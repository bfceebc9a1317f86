"""Each part's own gradient, summed over its rows, for the layers that are not in bands."""

from briskmlp.engine.matmul.products import add_rows, corner
from briskmlp.engine.matmul.tiles import ADD, SET
from briskmlp.engine.simd.blocks import add_up, load, zeros
from briskmlp.engine.simd.jit import inline, kernel
from briskmlp.engine.simd.pointers import Reals, real
from briskmlp.engine.simd.target import BLOCK
from briskmlp.engine.step.structures import Net, Optimizer

from .layout import Layer
from .passes import FEW, Chunk, deltas_of, gradient, weights_of

SLICE = 48  # inputs whose gradient is taken at a time: whole tiles and cache lines on every CPU


@inline
def own_gradient(optimizer: Optimizer, part: int) -> Reals:
    return optimizer.gradients + part * optimizer.gradients_apart


@inline
def add_gradient(
    net: Net, optimizer: Optimizer, layer: Layer, chunk: Chunk, part: int, fresh: bool
) -> None:
    total, mode = own_gradient(optimizer, part), SET if fresh and not optimizer.direct else ADD
    add_rows(total + layer.biases, deltas_of(chunk, layer), chunk.rows, layer.outputs, mode)
    # Slices bound the room that a search for zeros needs, and so few rows are never searched.
    step = layer.inputs if layer.transposed or chunk.rows < FEW else SLICE
    out = weights_of(total, layer)
    for i in range(0, layer.inputs, step):
        gradient(net, layer, chunk, corner(out, i, 0), i, min(i + step, layer.inputs), mode)


@kernel
def set_scale_gradient(net: Net, optimizer: Optimizer, part: int) -> None:
    """An input's multiplier s acts through s * w, so its gradient is the sum of w * dw, over s."""
    layer, flat = net.layers[0], net.flat
    total = own_gradient(optimizer, part)
    weights, gradients = weights_of(flat, layer), weights_of(total, layer)
    for i in range(layer.inputs):
        w, dw = corner(weights, i, 0), corner(gradients, i, 0)
        product = real(total, 0)
        if layer.transposed:
            for j in range(layer.outputs):
                product += corner(w, 0, j).data[0] * corner(dw, 0, j).data[0]
        else:
            terms = zeros(total)
            for j in range(0, layer.padded, layer.panel):
                x, y = corner(w, 0, j).data, corner(dw, 0, j).data
                for k in range(0, layer.panel, BLOCK):
                    terms += load(x + k) * load(y + k)
            product = add_up(terms)
        total[i] = product / flat[i] if flat[i] != 0 else product
