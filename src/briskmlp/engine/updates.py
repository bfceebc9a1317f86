"""From deltas to gradients to new weights.

A layer's gradient is taken in one of two ways, whichever moves less data between cores. A small
layer's is summed by each part over its own rows, and the parts' sums are added up later. A wide
layer's is *pooled*: each part takes a band of its inputs, reads the rows of all parts, and updates
that band while its gradient is still in the cache.
"""

from .blocks import add_up, load, zeros
from .jit import inline, kernel
from .layout import Layer
from .passes import Chunk, chunk_of, multiply, rows_at, weights_of
from .pointers import Reals, call, real
from .products import Matrix, Product, add_rows, corner, round_up, turn
from .structures import Job, Net, Span, Step
from .target import BLOCK
from .tiles import ADD, SET

BAND = 48  # inputs in a band: whole tiles, whole cache lines and whole blocks on every CPU


@kernel
def _gradient(
    net: Net, layer: Layer, chunk: Chunk, out: Matrix, band: tuple[int, int], mode: int
) -> None:
    """The gradient of the weights from band[1] inputs, starting at band[0]."""
    first, count = band
    inputs = corner(rows_at(chunk, layer.source, layer.input_stride), 0, first)
    deltas = rows_at(chunk, layer.deltas, layer.stride)
    if layer.narrow:
        shape = layer.outputs, chunk.rows, count
        multiply(net, chunk, Product(turn(out), turn(deltas), inputs, *shape, mode, out.data))
    else:
        shape = count, chunk.rows, layer.outputs
        multiply(net, chunk, Product(out, turn(inputs), deltas, *shape, mode, out.data))


@kernel
def add_gradients(job: Job, chunk: Chunk, part: int, fresh: bool) -> None:
    """Add the chunk's gradient, but for pooled weights, to the part's own."""
    total = job.learner.gradients + part * job.learner.size
    mode = SET if fresh and not job.learner.direct else ADD
    for index in range(job.net.depth):
        layer = job.net.layers[index]
        deltas = rows_at(chunk, layer.deltas, layer.stride)
        add_rows(total + layer.biases, deltas, chunk.rows, layer.outputs, mode)
        if not job.learner.pooled[index]:
            out, band = weights_of(total, layer), layer.inputs if layer.narrow else BAND
            for i in range(0, layer.inputs, band):
                count = min(band, layer.inputs - i)
                _gradient(job.net, layer, chunk, corner(out, i, 0), (i, count), mode)


@kernel
def set_scale_gradient(job: Job, part: int) -> None:
    """An input's multiplier s acts through s * w, so its gradient is the sum of w * dw, over s."""
    layer, numbers = job.net.layers[0], job.net.numbers
    total = job.learner.gradients + part * job.learner.size
    weights, gradient = weights_of(numbers, layer), weights_of(total, layer)
    for i in range(layer.inputs):
        w, dw = corner(weights, i, 0), corner(gradient, i, 0)
        product = real(total, 0)
        if layer.narrow:
            for j in range(layer.outputs):
                product += corner(w, 0, j).data[0] * corner(dw, 0, j).data[0]
        else:
            terms = zeros(total)
            for j in range(0, layer.padded, layer.panel):
                x, y = corner(w, 0, j).data, corner(dw, 0, j).data
                for k in range(0, layer.panel, BLOCK):
                    terms += load(x + k) * load(y + k)
            product = add_up(terms)
        total[i] = product / numbers[i] if numbers[i] != 0 else product


def update(job: Job, part: int, rows: int, share: int, rate: float) -> None:
    """The second phase, for one part: update its share of the parameters.

    Shares are long unbroken stretches: the CPU reads ahead, and would take other cores' lines.
    """
    net, settings = job.net, job.learner.settings
    batch, busy = chunk_of(job.space, part, 0, rows), (rows - 1) // share + 1  # parts with rows
    number, worse = job.clock.step + 1, job.clock.worse != 0
    step = Step(settings, number, rate, worse, True)
    plain = Step(settings, number, rate, worse, False)
    for index in range(net.depth):
        layer = net.layers[index]
        if job.learner.pooled[index]:
            room = batch.spare + (job.space.spare_size - BAND * layer.padded)
            first, stop = _share(layer.inputs, job.parts, part)
            for start in range(first, stop, BAND):
                _update_band(job, step, layer, batch, room, (start, min(BAND, stop - start)))
        else:
            first, stop = _share(layer.biases - layer.weights, job.parts, part)
            _apply_sum(job, step, layer.weights + first, stop - first, part, busy)
        if job.parts - 1 - index % job.parts == part:
            _apply_sum(job, plain, layer.biases, round_up(layer.outputs, BLOCK), part, busy)
    if job.learner.scale_rate > 0 and part == 0:
        faster = Step(settings, number, rate * job.learner.scale_rate, worse, False)
        _apply_sum(job, faster, 0, net.layers[0].inputs, part, busy)


@inline
def _share(count: int, parts: int, part: int) -> tuple[int, int]:
    size = round_up((count - 1) // parts + 1, BLOCK)
    return min(count, part * size), min(count, (part + 1) * size)


@inline
def _update_band(
    job: Job, step: Step, layer: Layer, batch: Chunk, room: Reals, band: tuple[int, int]
) -> None:
    first, count = band
    # Tiles skip the second half of a last panel if it holds no outputs.
    last = room + (layer.padded - layer.panel) * count
    for i in range(count * layer.panel if layer.padded > layer.outputs else 0):
        last[i] = 0
    _gradient(job.net, layer, batch, Matrix(room, layer.panel, count), band, SET)
    for column in range(0, layer.padded, layer.panel):
        offset = layer.weights + column * layer.inputs + first * layer.panel
        _apply(job, step, offset, room + column * count, count * layer.panel)


@kernel
def _apply_sum(job: Job, step: Step, offset: int, length: int, part: int, busy: int) -> None:
    """Add up the parts' own gradients for some parameters, and update those."""
    own = part if part < busy else 0
    total = job.learner.gradients + (own * job.learner.size + offset)
    for other in range(busy):
        more = job.learner.gradients + (other * job.learner.size + offset)
        for i in range(length if other != own else 0):
            total[i] += more[i]
    _apply(job, step, offset, total, length)


@kernel
def _apply(job: Job, step: Step, offset: int, gradient: Reals, length: int) -> None:
    values, learner = job.net.numbers + offset, job.learner
    l2 = real(values, learner.l2)
    for i in range(length if step.decays and l2 != 0 else 0):
        gradient[i] += l2 * values[i]
    call(learner.rule, (step, Span(values, gradient, learner.state + offset, learner.size, length)))
