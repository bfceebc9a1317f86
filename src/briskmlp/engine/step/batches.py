"""Taking rows through the network: to predict, or as a phase of a training step."""

from briskmlp.engine.layers import outputs, passes, tiny
from briskmlp.engine.layers.bands import add_partials, share_of
from briskmlp.engine.layers.gradients import add_gradient, set_scale_gradient
from briskmlp.engine.layers.passes import Chunk, Dropout, chunk_of
from briskmlp.engine.parallel.team import Team, cancelled
from briskmlp.engine.simd.jit import inline
from briskmlp.engine.simd.pointers import FLUSH_DENORMALS, Reals, swap_float_mode
from briskmlp.engine.simd.randomness import mix

from .examples import Picks, needs_reading, pick, read_inputs, read_targets
from .structures import BAD, LOSS, SQUARES, TOTALS, Feed, Job, Net, Phase, WorkItem, Workspace


def predict(net: Net, workspace: Workspace, feed: Feed, first: int, stop: int, out: Reals) -> bool:
    """Write the outputs for rows first to stop. False means that an input was not finite."""
    mode, finite = swap_float_mode(FLUSH_DENORMALS), True
    width = net.layers[net.depth - 1].outputs
    for start in range(first, stop, workspace.chunk):
        chunk = chunk_of(workspace, 0, 0, min(workspace.chunk, stop - start))
        for i in range(chunk.rows):
            workspace.picks[i] = start + i
        picks = Picks(workspace.picks, chunk.rows, 0)
        finite &= read_inputs(net, feed, chunk, picks, 0, net.layers[0].inputs)
        for index in range(net.depth):
            _linear(net, index, chunk)
            if index < net.depth - 1:
                passes.activate(net, index, chunk, False, Dropout(0.0, 0, 0))
        outputs.write_outputs(net, chunk, out + start * width)
    swap_float_mode(mode)
    return finite


@inline
def _linear(net: Net, index: int, chunk: Chunk) -> None:
    layer = net.layers[index]
    if not layer.transposed:  # `outputs.py` computes a transposed layer's sums
        passes.linear(net, layer, chunk, passes.values_of(chunk, layer), 0, layer.inputs)


def propagate(job: Job, team: Team, item: WorkItem) -> None:
    """A phase: take a part's rows forwards through some layers, and backwards through some."""
    net, optimizer, totals = job.net, job.optimizer, job.totals + item.part * TOTALS
    phase, key = item.phase, mix(job.order.seed, job.clock.epoch)
    first, stop = item.part * item.share, min(item.rows, (item.part + 1) * item.share)
    factor = (-item.rate if optimizer.direct else 1) / item.rows  # on the gradient
    to_loss = phase.stop == net.depth
    if phase.reads:
        totals[BAD] = 0
    if to_loss:
        totals[LOSS], totals[SQUARES] = 0, _squares(job, item)
    for start in range(first, stop, job.workspace.chunk):
        if start > first and (totals[BAD] or cancelled(team)):
            break
        chunk = chunk_of(job.workspace, item.part, start, min(job.workspace.chunk, stop - start))
        position, fresh = job.clock.position + start, start == first
        is_tiny = job.tiny and chunk.rows > 1
        if (phase.reads or to_loss) and needs_reading(job, item):
            picks, width = pick(job, item, start, chunk.rows), net.layers[0].inputs
            if phase.reads:
                totals[BAD] = not read_inputs(net, job.feed, chunk, picks, 0, width)
            if to_loss:
                read_targets(net, job.criterion, chunk, picks.rows)
            if is_tiny:
                tiny.transpose_inputs(net, chunk)
        if is_tiny:
            tiny.forward(net, chunk)
            totals[LOSS] += outputs.compute_loss(net, job.criterion, chunk, True, factor)
            tiny.backward(net, optimizer, chunk, item.part, fresh)
            continue
        dropout = Dropout(optimizer.dropout, ~key, position)
        totals[LOSS] += _forward(job, phase, chunk, dropout, factor)
        for index in range(phase.high - 1, phase.low - 1, -1):
            if index > 0:
                passes.backward(net, index, chunk, 0, net.layers[index].inputs)
            add_gradient(net, optimizer, net.layers[index], chunk, item.part, fresh)
    if phase.low == 0 < phase.high and optimizer.scale_rate > 0 and first < stop:
        set_scale_gradient(net, optimizer, item.part)


@inline
def _forward(job: Job, phase: Phase, chunk: Chunk, dropout: Dropout, factor: float) -> float:
    """Go through the phase's layers, and return the chunk's loss if the last is among them."""
    net, learning, loss = job.net, job.optimizer.rule != 0, 0.0
    for index in range(phase.first, phase.stop):
        if job.banded[index]:
            add_partials(job, net.layers[index], chunk)
        else:
            _linear(net, index, chunk)
        if index < net.depth - 1:
            passes.activate(net, index, chunk, learning, dropout)
            continue
        outputs.gather_logits(net, chunk)
        loss = outputs.compute_loss(net, job.criterion, chunk, learning, factor)
        if learning:
            outputs.scatter_deltas(net, chunk)
    return loss


@inline
def _squares(job: Job, item: WorkItem) -> float:
    """A part's share of the L2 penalty. Only iRprop+ looks at that, and so only in full batches."""
    net, total = job.net, 0.0
    if job.optimizer.l2 != 0 and item.rows == job.order.rows:
        weights = net.flat + net.layers[0].weights
        count = net.layers[net.depth - 1].weights_end - net.layers[0].weights
        first, stop = share_of(count, job.parts, item.part)
        for i in range(first, stop):
            total += weights[i] * weights[i]
    return total
