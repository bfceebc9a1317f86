"""Taking rows through the network: to predict, or as a phase of a training step."""

from briskmlp.engine.layers import outputs, passes
from briskmlp.engine.layers.bands import add_partials, share_of
from briskmlp.engine.layers.gradients import add_gradient_of, own_gradient, scale_gradient
from briskmlp.engine.layers.passes import Chunk, Dropout, chunk_of
from briskmlp.engine.matmul.products import add_rows, clear
from briskmlp.engine.matmul.tiles import ADD, SET
from briskmlp.engine.parallel.team import Team, cancelled
from briskmlp.engine.simd.jit import inline
from briskmlp.engine.simd.loops import independent
from briskmlp.engine.simd.pointers import FLUSH_DENORMALS, Reals, call, real, swap_float_mode
from briskmlp.engine.simd.randomness import mix

from .examples import Picks, needs_reading, pick, read_inputs, read_targets
from .structures import (
    BAD,
    LOSS,
    SQUARES,
    TOTALS,
    Ensemble,
    Feed,
    Job,
    Net,
    Phase,
    WorkItem,
    Workspace,
)


def predict(ensemble: Ensemble, feed: Feed, first: int, stop: int, out: Reals) -> bool:
    """Write the mean outputs for rows first to stop. False means that an input was not finite."""
    mode, finite = swap_float_mode(FLUSH_DENORMALS), True
    count, nets, workspaces, weights, settings_apart = ensemble
    width, total_weight = nets[0].layers[nets[0].depth - 1].outputs, real(out, 0)
    clear(out + first * width, (stop - first) * width)
    for k in range(count):
        workspace, settings = workspaces[k], feed.settings + k * settings_apart
        if count > 1 or feed.lookup_linear:  # where zeros are expected, another may have written
            clear(workspace.inputs, min(workspace.chunk, stop - first) * workspace.input_stride)
        first_layer = feed.finishes, feed.sparse_linear, feed.lookup_linear, feed.lookups + k
        own = Feed(feed.data, feed.columns, feed.reader, settings, *first_layer)
        for start in range(first, stop, workspace.chunk):
            chunk = chunk_of(workspace, 0, 0, min(workspace.chunk, stop - start))
            finite &= _find_logits(nets[k], own, workspace, chunk, start)
            outputs.add_outputs(nets[k], chunk, weights[k], out + start * width)
        total_weight += weights[k]
    if total_weight != 1:
        for i in range(first * width, independent(stop * width)):
            out[i] /= total_weight
    swap_float_mode(mode)
    return finite


@inline
def _find_logits(net: Net, feed: Feed, workspace: Workspace, chunk: Chunk, first: int) -> bool:
    """For a chunk of rows from `first` on. False means that an input was not finite."""
    for i in range(chunk.rows):
        workspace.picks[i] = first + i
    picks = Picks(workspace.picks, chunk.rows, 0)
    finite = read_inputs(net, feed, chunk, picks, 0, net.layers[0].inputs)
    for index in range(net.depth):
        summed = _linear(net, feed, index, chunk)
        if index < net.depth - 1:
            passes.activate(net, index, chunk, False)
        else:
            outputs.gather_logits(net, chunk, summed)
    return finite


@inline
def _linear(net: Net, feed: Feed, index: int, chunk: Chunk) -> bool:
    """Compute a layer's sums. False means that they are left to `gather_logits`."""
    layer = net.layers[index]
    if index == 0 and feed.sparse_linear:
        call(feed.sparse_linear, (net, chunk))
    elif index == 0 and feed.lookup_linear:
        call(feed.lookup_linear, (net, chunk, feed.lookups))
    elif layer.transposed:
        return False
    else:
        passes.linear(net, layer, chunk, passes.values_of(chunk, layer), 0, layer.inputs)
    return True


def propagate(job: Job, team: Team, item: WorkItem) -> None:
    """A phase: take a part's rows forwards through some layers, and backwards through some."""
    net, optimizer, totals = job.net, job.optimizer, job.totals + item.part * TOTALS
    phase, key = item.phase, mix(job.order.seed, job.clock.epoch)
    first, stop = item.part * item.share, min(item.rows, (item.part + 1) * item.share)
    factor = (-item.rate if optimizer.direct else 1) / item.rows  # on the gradient
    to_loss, gradient = phase.stop == net.depth, own_gradient(optimizer, item.part)
    if phase.reads:
        totals[BAD] = 0
    if to_loss:
        totals[LOSS], totals[SQUARES] = 0, _squares(job, item)
    for start in range(first, stop, job.workspace.chunk):
        if start > first and (totals[BAD] or cancelled(team)):
            break
        chunk = chunk_of(job.workspace, item.part, start, min(job.workspace.chunk, stop - start))
        position, fresh = job.clock.position + start, start == first
        reads = (phase.reads or to_loss) and needs_reading(job, item)
        if reads:
            picks, width = pick(job, item, start, chunk.rows), net.layers[0].inputs
            if phase.reads:
                totals[BAD] = not read_inputs(net, job.feed, chunk, picks, 0, width)
            if to_loss:
                read_targets(net, job.criterion, chunk, picks.rows)
        if job.extras.tiny and chunk.rows > 1:
            if fresh:
                clear(gradient, optimizer.size)
            call(job.extras.tiny, (net, job.criterion, chunk, reads, factor, gradient, totals))
            continue
        dropout = Dropout(optimizer.dropout, ~key, position)
        totals[LOSS] += _forward(job, phase, chunk, dropout, factor)
        _backward(job, item, chunk, SET if fresh and not optimizer.direct else ADD)
    has_first_layer = phase.low == 0 < phase.high and first < stop and not job.feed.sparse_linear
    if has_first_layer and optimizer.scale_rate > 0:
        layer = net.layers[0]
        scale_gradient(net, passes.weights_of(gradient, layer), gradient, 0, layer.inputs)


@inline
def _forward(job: Job, phase: Phase, chunk: Chunk, dropout: Dropout, factor: float) -> float:
    """Go through the phase's layers, and return the chunk's loss if the last is among them."""
    net, learning, loss = job.net, job.optimizer.rule != 0, 0.0
    for index in range(phase.first, phase.stop):
        summed = True
        if job.banded[index]:
            add_partials(job, net.layers[index], chunk)
        else:
            summed = _linear(net, job.feed, index, chunk)
        if index < net.depth - 1:
            passes.activate(net, index, chunk, learning)
            if dropout.rate > 0:
                passes.drop(net, index, chunk, dropout)
            continue
        outputs.gather_logits(net, chunk, summed)
        loss = outputs.compute_loss(net, job.criterion, chunk, learning, factor)
        if learning:
            outputs.scatter_deltas(net, chunk)
    return loss


@inline
def _backward(job: Job, item: WorkItem, chunk: Chunk, mode: int) -> None:
    """Go back through the phase's layers, and SET the part's gradient or ADD to it."""
    net, total = job.net, own_gradient(job.optimizer, item.part)
    for index in range(item.phase.high - 1, item.phase.low - 1, -1):
        layer = net.layers[index]
        if index > 0:
            passes.backward(net, index, chunk, 0, layer.inputs)
        add_rows(
            total + layer.biases, passes.deltas_of(chunk, layer), chunk.rows, layer.outputs, mode
        )
        if index == 0 and job.feed.sparse_linear:
            touched = job.workspace.touched + item.part * job.workspace.touched_apart
            call(job.extras.sparse_gradient, (net, chunk, total, touched))
        elif index == 0 and job.feed.lookup_linear:
            call(job.extras.lookup_gradient, (net, chunk, job.feed.lookups, total, mode))
        else:
            add_gradient_of(net, layer, chunk, total, 0, layer.inputs, mode)


@inline
def _squares(job: Job, item: WorkItem) -> float:
    """A part's share of the sum of squared weights, if the rule has a use for it."""
    net, total = job.net, 0.0
    if job.optimizer.penalty != 0:
        weights = net.flat + net.layers[0].weights
        count = net.layers[net.depth - 1].weights_end - net.layers[0].weights
        first, stop = share_of(count, job.parts, item.part)
        for i in range(first, stop):
            total += weights[i] * weights[i]
    return total
