"""From deltas to gradients to new weights.

A layer's gradient is taken in one of two ways, whichever moves less data between cores. A small
layer's is summed by each part over its own rows, and the parts' sums are added up later. A wide
layer's is *pooled*: each part takes a band of its inputs, reads the rows of all parts, and updates
that band while its gradient is still in the cache.
"""

from .jit import inline, kernel
from .layout import Layer
from .passes import Chunk, rows_at, weights_of
from .pointers import Reals, call, real
from .products import Matrix, Product, corner, round_up
from .structures import Job, Net, Span, Step
from .tiles import ADD, SET

BAND = 48  # inputs in a band: whole tiles, whole cache lines and whole blocks on every CPU


@kernel
def _gradient(
    net: Net, layer: Layer, chunk: Chunk, out: Matrix, band: tuple[int, int], mode: int
) -> None:
    """The gradient of the weights from band[1] inputs, starting at band[0]."""
    inputs = Matrix(rows_at(chunk, layer.source, layer.input_stride).data, 1, layer.input_stride)
    deltas = rows_at(chunk, layer.deltas, layer.stride)
    shape = band[1], chunk.rows, layer.outputs
    product = Product(out, corner(inputs, band[0], 0), deltas, *shape, mode, out.data)
    call(net.multiply, (product, chunk.spare, chunk.lists))


@kernel
def _bias_gradient(net: Net, layer: Layer, chunk: Chunk, out: Reals, mode: int) -> None:
    for r in range(chunk.rows):
        chunk.spare[r] = 1
    ones, deltas = Matrix(chunk.spare, 0, 1), rows_at(chunk, layer.deltas, layer.stride)
    product = Product(Matrix(out, 0, 1), ones, deltas, 1, chunk.rows, layer.outputs, mode, out)
    call(net.multiply, (product, chunk.spare, chunk.lists))


@kernel
def add_gradients(job: Job, chunk: Chunk, part: int, fresh: bool) -> None:
    """Add the chunk's gradient, for the layers that are not pooled, to the part's own."""
    total, mode = job.learner.gradients + part * job.learner.size, SET if fresh else ADD
    for index in range(job.net.depth):
        layer = job.net.layers[index]
        if not job.learner.pooled[index]:
            for first in range(0, layer.inputs, BAND):
                out, band = weights_of(total, layer), (first, min(BAND, layer.inputs - first))
                _gradient(job.net, layer, chunk, corner(out, first, 0), band, mode)
            _bias_gradient(job.net, layer, chunk, total + layer.biases, mode)


@kernel
def _sum_parts(job: Job, parts: int, offset: int, length: int, out: Reals) -> Reals:
    """The sum of some of the parts' own gradients: in `out`, or where it already is."""
    total = job.learner.gradients + offset
    for part in range(1, parts):
        more = job.learner.gradients + (part * job.learner.size + offset)
        for i in range(length):
            out[i] = total[i] + more[i]
        total = out
    return total


@inline
def _apply(job: Job, step: Step, offset: int, gradient: Reals, length: int) -> None:
    state, size = job.learner.state + offset, job.learner.size
    call(job.learner.rule, (step, Span(job.net.numbers + offset, gradient, state, size, length)))


@kernel
def update(job: Job, batch: Chunk, part: int, busy: int, rate: float) -> None:
    """Update this part's share of the parameters. The first `busy` parts had rows."""
    net, learner = job.net, job.learner
    number, worse = job.clock.step + 1, job.clock.worse != 0
    step = Step(learner.settings, number, rate, worse, True)
    plain = Step(learner.settings, number, rate, worse, False)
    l2 = real(net.numbers, learner.l2)
    turn = 0  # bands are dealt to the parts in turn
    for index in range(net.depth):
        layer, pooled = net.layers[index], learner.pooled[index]
        scales = batch.spare + (job.space.spare_size - BAND)
        room = scales + -BAND * layer.padded
        learns_scales = index == 0 and learner.scale_rate > 0
        height = min(BAND, round_up((layer.inputs - 1) // job.parts + 1, 8))
        for first in range(0, layer.inputs, height):
            turn += 1
            if turn % job.parts != part:
                continue
            count = min(height, layer.inputs - first)
            length = count * layer.panel
            if pooled:
                _gradient(net, layer, batch, Matrix(room, layer.panel, count), (first, count), SET)
            for i in range(count if learns_scales else 0):
                scales[i] = 0
            for column in range(0, layer.padded, layer.panel):
                offset = layer.weights + column * layer.inputs + first * layer.panel
                weights, gradient = net.numbers + offset, room + column * count
                if not pooled:
                    gradient = _sum_parts(job, busy, offset, length, gradient)
                elif layer.outputs - column <= layer.panel // 2:
                    _clear_padding(gradient, count, layer.panel)
                if learns_scales:
                    _add_row_products(scales, weights, gradient, count, layer.panel)
                for i in range(length if l2 != 0 else 0):
                    gradient[i] += l2 * weights[i]
                _apply(job, step, offset, gradient, length)
            if learns_scales:
                # A multiplier s acts through s * w, so its gradient is the sum of w * dw, over s.
                for i in range(count):
                    scale = net.numbers[first + i]
                    scales[i] = scales[i] / scale if scale != 0 else scale
                faster = Step(learner.settings, number, rate * learner.scale_rate, worse, False)
                _apply(job, faster, first, scales, count)
        if index % job.parts == part:
            if pooled:
                _bias_gradient(net, layer, batch, room, SET)
            else:
                room = _sum_parts(job, busy, layer.biases, layer.outputs, room)
            _apply(job, plain, layer.biases, room, layer.outputs)


@inline
def _clear_padding(gradient: Reals, count: int, panel: int) -> None:
    """Zero the second half of a last panel, which tiles skip when it holds no outputs."""
    for i in range(count):
        for j in range(panel // 2, panel):
            gradient[i * panel + j] = 0


@inline
def _add_row_products(out: Reals, a: Reals, b: Reals, rows: int, columns: int) -> None:
    for i in range(rows):
        total = out[i]
        for j in range(columns):
            total += a[i * columns + j] * b[i * columns + j]
        out[i] = total
