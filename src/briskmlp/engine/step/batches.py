"""Taking rows through the network: to predict, or as a phase of a training step."""

from briskmlp.engine.layers import tiny
from briskmlp.engine.layers.bands import add_partials, share_of
from briskmlp.engine.layers.gradients import add_gradient, set_scale_gradient
from briskmlp.engine.layers.outputs import give_deltas, measure, take_sums, write_outputs
from briskmlp.engine.layers.passes import (
    Chunk,
    Dropout,
    activate,
    backward,
    chunk_of,
    values_of,
    weigh,
)
from briskmlp.engine.parallel.team import Team, cancelled
from briskmlp.engine.simd.jit import inline
from briskmlp.engine.simd.pointers import FLUSH_DENORMALS, Reals, swap_float_mode
from briskmlp.engine.simd.randomness import mix

from .examples import Picks, needs_reading, pick, read_goals, read_inputs
from .structures import BAD, FINDINGS, LOSS, SQUARES, Feed, Job, Net, Phase, Space, Task


def predict(net: Net, space: Space, feed: Feed, first: int, stop: int, out: Reals) -> bool:
    """Write the outputs for rows first to stop. False means that an input was not finite."""
    mode, finite = swap_float_mode(FLUSH_DENORMALS), True
    outputs = net.layers[net.depth - 1].outputs
    for start in range(first, stop, space.chunk):
        chunk = chunk_of(space, 0, 0, min(space.chunk, stop - start))
        for i in range(chunk.rows):
            space.picks[i] = start + i
        picks = Picks(space.picks, chunk.rows, 0)
        finite &= read_inputs(net, feed, chunk, picks, 0, net.layers[0].inputs)
        for index in range(net.depth):
            _weigh(net, index, chunk)
            if index < net.depth - 1:
                activate(net, index, chunk, False, Dropout(0.0, 0, 0))
        write_outputs(net, chunk, out + start * outputs)
    swap_float_mode(mode)
    return finite


@inline
def _weigh(net: Net, index: int, chunk: Chunk) -> None:
    layer = net.layers[index]
    if not layer.narrow:  # the output stage weighs that itself
        weigh(net, layer, chunk, values_of(chunk, layer), 0, layer.inputs)


def propagate(job: Job, team: Team, task: Task) -> None:
    """A phase: take a part's rows forwards through some layers, and backwards through some."""
    net, learner, found = job.net, job.learner, job.findings + task.part * FINDINGS
    phase, key = task.phase, mix(job.order.seed, job.clock.epoch)
    first, stop = task.part * task.share, min(task.rows, (task.part + 1) * task.share)
    factor = (-task.rate if learner.direct else 1) / task.rows  # on the gradient
    to_loss = phase.stop == net.depth
    if phase.reads:
        found[BAD] = 0
    if to_loss:
        found[LOSS], found[SQUARES] = 0, _squares(job, task)
    for start in range(first, stop, job.space.chunk):
        if start > first and (found[BAD] or cancelled(team)):
            break
        chunk = chunk_of(job.space, task.part, start, min(job.space.chunk, stop - start))
        position, fresh = job.clock.position + start, start == first
        is_tiny = job.tiny and chunk.rows > 1
        if (phase.reads or to_loss) and needs_reading(job, task):
            picks, width = pick(job, task, start, chunk.rows), net.layers[0].inputs
            if phase.reads:
                found[BAD] = not read_inputs(net, job.feed, chunk, picks, 0, width)
            if to_loss:
                read_goals(net, job.goal, chunk, picks.rows)
            if is_tiny:
                tiny.turn_inputs(net, chunk)
        if is_tiny:
            tiny.forward(net, chunk)
            found[LOSS] += measure(net, job.goal, chunk, True, factor)
            tiny.backward(net, learner, chunk, task.part, fresh)
            continue
        found[LOSS] += _forward(job, phase, chunk, Dropout(learner.dropout, ~key, position), factor)
        for index in range(phase.high - 1, phase.low - 1, -1):
            if index > 0:
                backward(net, index, chunk, 0, net.layers[index].inputs)
            add_gradient(net, learner, net.layers[index], chunk, task.part, fresh)
    if phase.low == 0 < phase.high and learner.scale_rate > 0 and first < stop:
        set_scale_gradient(net, learner, task.part)


@inline
def _forward(job: Job, phase: Phase, chunk: Chunk, dropout: Dropout, factor: float) -> float:
    """Go through the phase's layers, and return the chunk's loss if the last is among them."""
    net, learning, loss = job.net, job.learner.rule != 0, 0.0
    for index in range(phase.first, phase.stop):
        if job.banded[index]:
            add_partials(job, net.layers[index], chunk)
        else:
            _weigh(net, index, chunk)
        if index < net.depth - 1:
            activate(net, index, chunk, learning, dropout)
            continue
        take_sums(net, chunk)
        loss = measure(net, job.goal, chunk, learning, factor)
        if learning:
            give_deltas(net, chunk)
    return loss


@inline
def _squares(job: Job, task: Task) -> float:
    """A part's share of the L2 penalty. Only iRprop+ looks at that, and so only in full batches."""
    net, total = job.net, 0.0
    if job.learner.l2 != 0 and task.rows == job.order.rows:
        weights = net.flat + net.layers[0].weights
        count = net.layers[net.depth - 1].weights_end - net.layers[0].weights
        first, stop = share_of(count, job.parts, task.part)
        for i in range(first, stop):
            total += weights[i] * weights[i]
    return total
