"""Bringing a chunk's examples into the workspace: which rows, their inputs and their targets."""

from typing import NamedTuple

import numpy as np

from briskmlp.engine.layers.passes import Chunk, column_length
from briskmlp.engine.simd.jit import inline, kernel
from briskmlp.engine.simd.loops import independent
from briskmlp.engine.simd.pointers import Longs, Reals, call, real
from briskmlp.engine.simd.randomness import mix, permute

from .readers import entries_at
from .structures import Criterion, Feed, Job, Net, Order, Request, WorkItem

AHEAD = 128  # rows that are picked together, so that readers can ask for them early
STRIPES = 1024  # stripes of a file whose rows are shuffled together


class Picks(NamedTuple):
    rows: Longs  # of data
    known: int  # how many: a chunk's, and perhaps some that come after
    key: int  # the epoch's


@inline
def needs_reading(job: Job, item: WorkItem) -> bool:
    return item.step == 0 or not job.order.cached


@inline
def pick(job: Job, item: WorkItem, start: int, count: int) -> Picks:
    """The rows of data for `count` of the batch's rows, from `start` on.

    Small batches are picked many at a time, and wait in the part's memory for later steps.
    """
    order, room = job.order, job.workspace.picks + item.part * job.workspace.picks_apart
    key, position = mix(order.seed, job.clock.epoch), job.clock.position + start
    if 2 * order.batch > AHEAD:
        _pick_range(order, key, position, count, room)
        return Picks(room, count, key)
    within = position % (AHEAD // order.batch * order.batch)
    known = min(AHEAD, order.rows - position + within)
    # A short last batch may give rows to a part that has had none, and so has no picks.
    if within < order.batch or item.step == 0 or item.rows < order.batch:
        _pick_range(order, key, position - within, known, room)
    return Picks(room + within, known - within, key)


@kernel
def _pick_range(order: Order, key: int, first: int, count: int, picks: Longs) -> None:
    """Which rows of data stand at `count` places in this epoch, from `first` on."""
    # Data on disk is read in stripes: they are shuffled, and then the rows of a window of them.
    # The windows are of one size, since a short last one could hold a single class.
    windows = (order.rows - 1) // (order.stripe * STRIPES) + 1 if order.stripe else 1
    window = (order.rows - 1) // windows + 1
    done = 0
    while done < count:
        start = (first + done) // window * window
        some, length = picks + done, min(count - done, start + window - first - done)
        for i in range(length):
            some[i] = first + done - start + i
        if order.shuffled:
            permute(mix(key, start), some, length, min(window, order.rows - start))
        for i in range(length):
            some[i] += start
        done += length
    if order.shuffled and order.stripe:
        stripes = order.rows // order.stripe
        for i in range(count):
            stripe, within = divmod(np.uint32(picks[i]), np.uint32(order.stripe))
            if stripe < stripes:
                picks[i] = stripe
                permute(key, picks + i, 1, stripes)
                picks[i] = picks[i] * order.stripe + within
    if order.has_subset:
        for i in range(count):
            picks[i] = order.subset[picks[i]]


@kernel
def read_inputs(net: Net, feed: Feed, chunk: Chunk, picks: Picks, first: int, stop: int) -> bool:
    """Fill in the chunk's inputs from `first` to `stop`, and say whether they are all finite."""
    out, stride, _ = chunk.inputs
    rows = picks.rows, picks.known, chunk.rows
    infinities, where = chunk.lists, (first, stop, out, stride)
    infinities[0] = 0
    request = Request(feed, *rows, *where, chunk.spare, picks.key, net.flat, infinities)
    call(feed.reader, (request, feed.settings))
    if feed.finishes:
        return bool(infinities[0] == 0)
    if feed.sparse_linear:
        return _scale_entries(net, chunk)
    band, scales, scaled = out + first, net.flat + first, np.int32(0)
    for j in range(independent(stop - first)):
        scaled = np.int32(scaled | np.int32(scales[j] != real(band, 1)))
    bad = np.int32(0)
    if not scaled:
        for i in range(independent(chunk.rows * stride)):
            bad = np.int32(bad | _is_bad(band, i))
        return bool(bad == 0)
    for i in range(chunk.rows):
        row = band + i * stride
        for j in range(independent(stop - first)):
            bad = np.int32(bad | _is_bad(row, j))
            row[j] *= scales[j]
    return bool(bad == 0)


@inline
def _scale_entries(net: Net, chunk: Chunk) -> bool:
    bad = np.int32(0)
    for i in range(chunk.rows):
        values, indices, count = entries_at(chunk.inputs, i)
        for k in range(count):
            bad = np.int32(bad | _is_bad(values, k))
            values[k] *= net.flat[indices[k]]
    return bool(bad == 0)


@inline
def _is_bad(values: Reals, i: int) -> np.int32:
    return np.int32(not abs(values[i]) < real(values, np.inf))


@kernel
def read_targets(net: Net, criterion: Criterion, chunk: Chunk, picks: Longs) -> None:
    """Fill in a column of targets for each output, and then a column of the rows' weights."""
    outputs, length = net.layers[net.depth - 1].outputs, column_length(chunk)
    targets, weights = chunk.columns, chunk.columns + outputs * length
    scale, offset = real(targets, criterion.target_scale), real(targets, criterion.target_offset)
    for i in range(outputs * length):
        targets[i] = offset
    for r in range(chunk.rows):
        weights[r] = criterion.weights[picks[r]] if criterion.weighted else real(targets, 1)
        if criterion.labelled:
            targets[criterion.labels[picks[r]] * length + r] = scale + offset
    if not criterion.labelled:
        for k in range(outputs):
            for r in range(chunk.rows):
                targets[k * length + r] = criterion.targets[picks[r] * outputs + k]
        if offset != 0:
            for i in range(independent(outputs * length)):
                targets[i] = targets[i] * scale + offset
