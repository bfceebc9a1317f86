"""From gradients to new weights."""

from briskmlp.engine.layers.bands import backward_band, share_of
from briskmlp.engine.layers.gradients import SLICE, own_gradient
from briskmlp.engine.layers.layout import Layer
from briskmlp.engine.layers.passes import chunk_of, deltas_of, gradient, in_panels
from briskmlp.engine.matmul.products import add_rows, add_to, corner, round_up
from briskmlp.engine.matmul.tiles import SET, geometry
from briskmlp.engine.parallel.team import Team
from briskmlp.engine.simd.jit import inline
from briskmlp.engine.simd.pointers import Reals, call, real

from .structures import Job, Optimizer, Span, Step, WorkItem


def update(job: Job, team: Team, item: WorkItem) -> None:
    """A phase: update a part's share of some layers. Only the lowest may be in bands."""
    net, optimizer, low = job.net, job.optimizer, item.phase.low
    number, worse = job.clock.step + 1, job.clock.worse != 0
    for_weights = Step(number, item.rate, worse, decays=True)
    for_biases = Step(number, item.rate, worse, decays=False)
    if job.banded[low]:
        if low > 0:
            backward_band(job, low, item)
        _update_band(job, item, net.layers[low], for_weights, for_biases)
    by_rows = low + job.banded[low]
    if by_rows < item.phase.high:
        bottom, top = net.layers[by_rows], net.layers[item.phase.high - 1]
        _update_share(job, item, for_weights, bottom.weights, top.weights_end)
        _update_share(job, item, for_biases, bottom.biases, top.biases + top.padded)
    if optimizer.scale_rate > 0 and low == 0:
        faster = Step(number, item.rate * optimizer.scale_rate, worse, decays=False)
        _update_share(job, item, faster, 0, net.layers[0].inputs)


@inline
def _update_band(
    job: Job, item: WorkItem, layer: Layer, for_weights: Step, for_biases: Step
) -> None:
    """Take the gradient from all rows a slice at a time, and apply it while it is in the cache."""
    flat, batch = job.net.flat, chunk_of(job.workspace, item.part, 0, item.rows)
    room, lanes = batch.spare + job.workspace.spare_size, geometry(flat).lanes
    first, stop = share_of(layer.inputs, job.parts, item.part)
    for start in range(first, stop, SLICE):
        count = min(SLICE, stop - start)
        out = in_panels(room, layer, count)
        # Tiles skip the second half of a last panel if it holds no outputs.
        if layer.padded > round_up(layer.outputs, lanes):
            for i in range(count * layer.panel):
                corner(out, 0, layer.padded - layer.panel).data[i] = 0
        gradient(job.net, layer, batch, out, start, start + count, SET)
        for column in range(0, layer.padded, layer.panel):
            offset = layer.weights + column * layer.inputs + start * layer.panel
            gradients = corner(out, 0, column).data
            _apply(flat, job.optimizer, for_weights, offset, gradients, count * layer.panel)
    first, stop = share_of(layer.outputs, job.parts, item.part)
    add_rows(room, corner(deltas_of(batch, layer), 0, first), item.rows, stop - first, SET)
    _apply(flat, job.optimizer, for_biases, layer.biases + first, room, stop - first)


@inline
def _update_share(job: Job, item: WorkItem, step: Step, start: int, end: int) -> None:
    """For a part's share of some parameters, add up the parts' own gradients, and apply that."""
    first, stop = share_of(end - start, job.parts, item.part)
    busy = (item.rows - 1) // item.share + 1  # parts that had rows
    own = item.part if item.part < busy else 0
    total = own_gradient(job.optimizer, own) + (start + first)
    for other in range(busy):
        if other != own:
            add_to(total, own_gradient(job.optimizer, other) + (start + first), stop - first)
    _apply(job.net.flat, job.optimizer, step, start + first, total, stop - first)


@inline
def _apply(
    flat: Reals, optimizer: Optimizer, step: Step, offset: int, gradients: Reals, length: int
) -> None:
    values, l2 = flat + offset, real(flat, optimizer.l2)
    if step.decays and l2 != 0:
        for i in range(length):
            gradients[i] += l2 * values[i]
    span = Span(values, gradients, optimizer.state + offset, optimizer.size, length)
    call(optimizer.rule, (step, span, optimizer.settings))
