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

from .structures import Job, Learner, Span, Step, Task


def update(job: Job, team: Team, task: Task) -> None:
    """A phase: update a part's share of some layers. Only the lowest may be in bands."""
    net, learner, low = job.net, job.learner, task.phase.low
    number, worse = job.clock.step + 1, job.clock.worse != 0
    for_weights = Step(learner.settings, number, task.rate, worse, True)
    for_biases = Step(learner.settings, number, task.rate, worse, False)
    if job.banded[low]:
        if low > 0:
            backward_band(job, low, task)
        _update_band(job, task, net.layers[low], for_weights, for_biases)
    by_rows = low + job.banded[low]
    if by_rows < task.phase.high:
        bottom, top = net.layers[by_rows], net.layers[task.phase.high - 1]
        _update_share(job, task, for_weights, bottom.weights, top.weights_end)
        _update_share(job, task, for_biases, bottom.biases, top.biases + top.padded)
    if learner.scale_rate > 0 and low == 0:
        faster = Step(learner.settings, number, task.rate * learner.scale_rate, worse, False)
        _update_share(job, task, faster, 0, net.layers[0].inputs)


@inline
def _update_band(job: Job, task: Task, layer: Layer, for_weights: Step, for_biases: Step) -> None:
    """Take the gradient from all rows a slice at a time, and apply it while it is in the cache."""
    numbers, batch = job.net.flat, chunk_of(job.space, task.part, 0, task.rows)
    room, lanes = batch.spare + job.space.spare_size, geometry(numbers).lanes
    first, stop = share_of(layer.inputs, job.parts, task.part)
    for start in range(first, stop, SLICE):
        count = min(SLICE, stop - start)
        out = in_panels(room, layer, count)
        # Tiles skip the second half of a last panel if it holds no outputs.
        last = corner(out, 0, layer.padded - layer.panel).data
        for i in range(count * layer.panel if layer.padded > round_up(layer.outputs, lanes) else 0):
            last[i] = 0
        gradient(job.net, layer, batch, out, start, start + count, SET)
        for column in range(0, layer.padded, layer.panel):
            offset = layer.weights + column * layer.inputs + start * layer.panel
            slopes = corner(out, 0, column).data
            _apply(numbers, job.learner, for_weights, offset, slopes, count * layer.panel)
    first, stop = share_of(layer.outputs, job.parts, task.part)
    add_rows(room, corner(deltas_of(batch, layer), 0, first), task.rows, stop - first, SET)
    _apply(numbers, job.learner, for_biases, layer.biases + first, room, stop - first)


@inline
def _update_share(job: Job, task: Task, step: Step, start: int, end: int) -> None:
    """For a part's share of some parameters, add up the parts' own gradients, and apply that."""
    first, stop = share_of(end - start, job.parts, task.part)
    busy = (task.rows - 1) // task.share + 1  # parts that had rows
    own = task.part if task.part < busy else 0
    total = own_gradient(job.learner, own) + (start + first)
    for other in range(busy):
        if other != own:
            add_to(total, own_gradient(job.learner, other) + (start + first), stop - first)
    _apply(job.net.flat, job.learner, step, start + first, total, stop - first)


@inline
def _apply(
    numbers: Reals, learner: Learner, step: Step, offset: int, slopes: Reals, length: int
) -> None:
    values, l2 = numbers + offset, real(numbers, learner.l2)
    for i in range(length if step.decays and l2 != 0 else 0):
        slopes[i] += l2 * values[i]
    call(learner.rule, (step, Span(values, slopes, learner.state + offset, learner.size, length)))
