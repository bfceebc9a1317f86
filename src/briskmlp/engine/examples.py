"""Bringing a chunk's examples into the workspace: which rows, their inputs and their targets."""

import numpy as np

from .jit import inline, kernel
from .loops import independent
from .noise import mix, permute
from .passes import Chunk, line_length
from .pointers import Longs, call, real
from .structures import Feed, Goal, Net, Order, Request

AHEAD = 128  # rows that are picked together, so that readers can ask for them early
STRIPES = 1024  # stripes of a file whose rows are shuffled together


@inline
def pick(
    order: Order, key: int, position: int, count: int, room: Longs, refill: bool
) -> tuple[Longs, int]:
    """The rows of data from a place in the epoch on, and how many are known: `count` or more.

    Small batches are picked many at a time, and wait in `room` for the steps that follow.
    """
    if 2 * order.batch > AHEAD:
        _pick_range(order, key, position, count, room)
        return room, count
    within = position % (AHEAD // order.batch * order.batch)
    known = min(AHEAD, order.rows - position + within)
    if refill or within < order.batch:
        _pick_range(order, key, position - within, known, room)
    return room + within, known - within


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
    for i in range(count if order.has_subset else 0):
        picks[i] = order.subset[picks[i]]


@kernel
def read_inputs(net: Net, feed: Feed, chunk: Chunk, picks: Longs, known: int, key: int) -> bool:
    """Fill in the chunk's inputs, and say whether they are all finite."""
    inputs, width, stride = chunk.inputs, net.layers[0].inputs, net.layers[0].input_stride
    call(feed.reader, (Request(feed, picks, known, chunk.rows, inputs, stride, chunk.spare, key),))
    bad = np.int32(0)
    for i in range(chunk.rows * stride):
        bad = np.int32(bad | np.int32(not abs(inputs[i]) < real(inputs, np.inf)))
    scaled = np.int32(0)
    for j in range(width):
        scaled = np.int32(scaled | np.int32(net.numbers[j] != real(inputs, 1)))
    if scaled:
        for i in range(chunk.rows):
            row = inputs + i * stride
            for j in range(width):
                row[j] *= net.numbers[j]
    return bool(bad == 0)


@kernel
def read_goals(net: Net, goal: Goal, chunk: Chunk, picks: Longs) -> None:
    """Fill in a line of targets for each output, and then a line of the rows' weights."""
    outputs, length = net.layers[net.depth - 1].outputs, line_length(chunk)
    targets, weights = chunk.lines, chunk.lines + outputs * length
    sure, doubt = real(targets, goal.sure), real(targets, goal.doubt)
    for i in range(outputs * length):
        targets[i] = doubt
    for r in range(chunk.rows):
        weights[r] = goal.weights[picks[r]] if goal.weighted else real(targets, 1)
        if goal.labelled:
            targets[goal.labels[picks[r]] * length + r] = sure + doubt
    if not goal.labelled:
        for k in range(outputs):
            column, line = goal.targets + k, targets + k * length
            for r in range(chunk.rows):
                line[r] = column[picks[r] * outputs]
        for i in range(independent(outputs * length if goal.doubt else 0)):
            targets[i] = targets[i] * sure + doubt
