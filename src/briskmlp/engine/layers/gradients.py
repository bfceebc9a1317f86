"""Each part's own gradient, summed over its rows, for the layers that are not in bands."""

from briskmlp.engine.matmul.products import Matrix, corner
from briskmlp.engine.matmul.tiles import geometry
from briskmlp.engine.simd.blocks import add_up, load_wide, zeros_wide
from briskmlp.engine.simd.jit import inline, kernel
from briskmlp.engine.simd.pointers import Reals, real
from briskmlp.engine.step.structures import Net, Optimizer

from .layout import Layer
from .passes import FEW, Chunk, gradient, weights_of

SLICE = 48  # inputs whose gradient is taken at a time: whole tiles and cache lines on every CPU
BFLOAT16_SLICE = 4 * SLICE  # each slice rounds all the deltas again


@inline
def own_gradient(optimizer: Optimizer, part: int) -> Reals:
    return optimizer.gradients + part * optimizer.gradients_apart


@inline
def add_gradient_of(
    net: Net, layer: Layer, chunk: Chunk, total: Reals, first: int, stop: int, mode: int
) -> None:
    """SET the gradient of some inputs' weights in `total` to a chunk's, or ADD that to it."""
    # Slices bound the room that a search for zeros needs, and so few rows are never searched.
    step = layer.inputs if layer.transposed or chunk.rows < FEW else net.gradient_slice
    out = weights_of(total, layer)
    for i in range(first, stop, step):
        gradient(net, layer, chunk, corner(out, i, 0), i, min(i + step, stop), mode)


@kernel
def scale_gradient(net: Net, gradients: Matrix, out: Reals, first: int, stop: int) -> None:
    """Write the gradient of some inputs' multipliers, given that of their weights.

    A multiplier s acts through s * w, so its gradient is the sum of w * dw, over s.
    """
    layer = net.layers[0]
    weights = corner(weights_of(net.flat, layer), first, 0)
    for i in range(stop - first):
        w, dw = corner(weights, i, 0), corner(gradients, i, 0)
        product = real(out, 0)
        if layer.transposed:
            for j in range(layer.outputs):
                product += corner(w, 0, j).data[0] * corner(dw, 0, j).data[0]
        else:
            terms = zeros_wide(out)
            for j in range(0, layer.padded, layer.panel):
                x, y = corner(w, 0, j).data, corner(dw, 0, j).data
                for k in range(0, layer.panel, geometry(out).lanes):
                    terms += load_wide(x + k) * load_wide(y + k)
            product = add_up(terms)
        scale = net.flat[first + i]
        out[i] = product / scale if scale != 0 else product
