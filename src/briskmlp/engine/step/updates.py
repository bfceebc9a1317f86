"""From gradients to new parameters."""

from briskmlp.engine.layers import sparse
from briskmlp.engine.layers.bands import backward_band, share_of
from briskmlp.engine.layers.gradients import SLICE, own_gradient, scale_gradient
from briskmlp.engine.layers.passes import chunk_of, deltas_of, gradient, in_panels, weights_of
from briskmlp.engine.matmul.products import add_rows, add_to, clear, corner, round_up
from briskmlp.engine.matmul.tiles import SET, geometry
from briskmlp.engine.parallel.team import Team
from briskmlp.engine.simd.jit import inline
from briskmlp.engine.simd.loops import independent
from briskmlp.engine.simd.pointers import Ints, Longs, Reals, call, lowest_bit, prefetch_to_write

from .structures import MEMO, TOTALS, Job, Span, Step, WorkItem

WEIGHTS, BIASES, SCALES = range(3)  # the kinds of parameter
PIECE = 512  # parameters that are updated at a time, where several parts use them
WORDS = 8  # of `Workspace.touched` that go to one part together: a cache line
SOON = 6  # how many inputs ahead their weights are asked for


def update(job: Job, team: Team, item: WorkItem) -> None:
    """A phase: update a part's share of some layers. Only the lowest may be in bands or sparse."""
    net, low, high = job.net, item.phase.low, item.phase.high
    by_rows = low + 1  # the lowest layer whose weights have a whole gradient in each part
    if job.banded[low]:
        call(job.extras.update_band, (job, item))
    elif low == 0 and job.feed.sparse_linear:
        call(job.extras.update_touched, (job, item))
    else:
        by_rows = low
    top, with_biases = net.layers[high - 1], low + job.banded[low]
    if by_rows < high:
        _update_share(job, item, WEIGHTS, net.layers[by_rows].weights, top.weights_end)
    if with_biases < high:
        _update_share(job, item, BIASES, net.layers[with_biases].biases, top.biases + top.padded)
    if by_rows == 0 and job.optimizer.scale_rate > 0:
        _update_share(job, item, SCALES, 0, net.layers[0].inputs)


@inline
def _update_share(job: Job, item: WorkItem, kind: int, start: int, end: int) -> None:
    """For a part's share of some parameters, add up the parts' own gradients, and apply that."""
    first, stop = share_of(end - start, job.parts, item.part)
    busy = (item.rows - 1) // item.share + 1  # parts that had rows
    own = item.part if item.part < busy else 0
    piece = PIECE if job.parts > 1 else end
    for offset in range(start + first, start + stop, piece):
        total, count = own_gradient(job.optimizer, own) + offset, min(piece, start + stop - offset)
        if job.parts > 1:  # to take weights from other cores' caches is slow, so start on the next
            for i in range(offset + count, min(offset + count + piece, start + stop), 16):
                prefetch_to_write(job.net.flat + i)
        for other in range(busy):
            if other != own:
                add_to(total, own_gradient(job.optimizer, other) + offset, count)
        _apply(job, item, kind, offset, total, count)


def update_band(job: Job, item: WorkItem) -> None:
    """Pass a band's deltas back. Then take its gradient from all rows, a slice at a time, and apply
    that while it is in the cache."""
    net, index = job.net, item.phase.low
    if index > 0:
        backward_band(job, index, item)
    layer, batch = net.layers[index], chunk_of(job.workspace, item.part, 0, item.rows)
    room, for_scales = batch.spare + job.workspace.spare_size, batch.spare
    first, stop = share_of(layer.inputs, job.parts, item.part)
    for start in range(first, stop, SLICE):
        count = min(SLICE, stop - start)
        out = in_panels(room, layer, count)
        # Tiles skip the second half of a last panel if it holds no outputs.
        if layer.padded > round_up(layer.outputs, geometry(room).lanes):
            clear(corner(out, 0, layer.padded - layer.panel).data, count * layer.panel)
        gradient(net, layer, batch, out, start, start + count, SET)
        if index == 0 and job.optimizer.scale_rate > 0:
            scale_gradient(net, out, for_scales, start, start + count)
            _apply(job, item, SCALES, start, for_scales, count)
        for column in range(0, layer.padded, layer.panel):
            offset = layer.weights + column * layer.inputs + start * layer.panel
            _apply(job, item, WEIGHTS, offset, corner(out, 0, column).data, count * layer.panel)
    first, stop = share_of(layer.outputs, job.parts, item.part)
    add_rows(room, corner(deltas_of(batch, layer), 0, first), item.rows, stop - first, SET)
    _apply(job, item, BIASES, layer.biases + first, room, stop - first)


def update_touched(job: Job, item: WorkItem) -> None:
    """Update a part's share of the inputs that had entries, and clear their gradients."""
    net, optimizer, layer = job.net, job.optimizer, job.net.layers[0]
    runs, length, apart = sparse.runs_of(layer)
    total, listed = (
        own_gradient(optimizer, item.part),
        chunk_of(job.workspace, item.part, 0, 0).lists,
    )
    count = _list_touched(job, item.part, listed)
    for k in range(count):
        index, later = listed[k], listed[min(k + SOON, count - 1)]
        sparse.prefetch_input(net.flat, layer, later)
        for slot in range(optimizer.slots):
            sparse.prefetch_input(optimizer.state + slot * optimizer.size, layer, later)
        for part in range(job.parts):
            other = own_gradient(optimizer, part)
            if part == item.part or _is_touched(job, part, later):
                sparse.prefetch_input(other, layer, later)
            if part != item.part and _is_touched(job, part, index):
                for run in range(runs):
                    offset = layer.weights + run * apart + index * length
                    _move(total + offset, other + offset, length)
        if optimizer.scale_rate > 0:
            gradients = corner(weights_of(total, layer), index, 0)
            scale_gradient(net, gradients, total + index, index, index + 1)
            _apply(job, item, SCALES, index, total + index, 1)
        for run in range(runs):
            offset = layer.weights + run * apart + index * length
            _apply(job, item, WEIGHTS, offset, total + offset, length)
            clear(total + offset, length)
    for k in range(count):
        for part in range(job.parts):
            _marks(job, part)[listed[k] >> 6] = 0


@inline
def _marks(job: Job, part: int) -> Longs:
    return job.workspace.touched + part * job.workspace.touched_apart


@inline
def _is_touched(job: Job, part: int, index: int) -> bool:
    return _marks(job, part)[index >> 6] >> (index & 63) & 1 != 0


@inline
def _list_touched(job: Job, me: int, listed: Ints) -> int:
    """List a part's share of the inputs that any part has marked, and return how many."""
    words, count = (job.net.layers[0].inputs + 63) // 64, 0
    for first in range(me * WORDS, words, job.parts * WORDS):
        for word in range(first, min(first + WORDS, words)):
            bits = 0
            for part in range(job.parts):
                bits |= _marks(job, part)[word]
            while bits:
                listed[count] = 64 * word + lowest_bit(bits)
                bits, count = bits & (bits - 1), count + 1
    return count


@inline
def _move(total: Reals, more: Reals, count: int) -> None:
    for i in range(independent(count)):
        total[i], more[i] = total[i] + more[i], 0


@inline
def _apply(job: Job, item: WorkItem, kind: int, offset: int, gradients: Reals, length: int) -> None:
    """Have the rule move the parameters from `offset` on."""
    optimizer, decays = job.optimizer, kind == WEIGHTS
    rate = item.rate * optimizer.scale_rate if kind == SCALES else item.rate
    l2, memo = optimizer.l2 * decays, job.totals + (item.part * TOTALS + MEMO)
    step = Step(job.clock.step + 1, rate, job.clock.worse != 0, decays, l2, memo)
    span = Span(job.net.flat + offset, gradients, optimizer.state + offset, optimizer.size, length)
    call(optimizer.rule, (step, span, optimizer.settings))
