"""Taking rows through the network: to predict, or as the first phase of a training step."""

import math

import numpy as np

from .jit import inline
from .noise import mix, permute
from .outputs import measure, write_outputs
from .passes import backward, chunk_of, forward, read
from .pointers import FLUSH_DENORMALS, Longs, Reals, swap_float_mode
from .structures import SUMS, Feed, Job, Net, Order, Space
from .team import Team, cancelled
from .updates import add_gradients, set_scale_gradient

STRIPES = 1024  # stripes of a file whose rows are shuffled together


def predict(net: Net, space: Space, feed: Feed, first: int, stop: int, out: Reals) -> bool:
    """Write the outputs for rows first to stop. False means that an input was not finite."""
    mode, finite = swap_float_mode(FLUSH_DENORMALS), True
    outputs = net.layers[net.depth - 1].outputs
    for start in range(first, stop, space.chunk):
        chunk = chunk_of(space, 0, 0, min(space.chunk, stop - start))
        for i in range(chunk.rows):
            chunk.picks[i] = start + i
        finite &= read(net, feed, chunk, 0)
        forward(net, chunk, False, 0.0, 0)
        write_outputs(net, chunk, out + start * outputs)
    swap_float_mode(mode)
    return finite


@inline
def _pick(order: Order, key: int, first: int, count: int, picks: Longs) -> None:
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


def propagate(job: Job, team: Team, part: int, rows: int, share: int, rate: float) -> None:
    """The first phase, for one part. Leaves its loss, or -inf for bad input, in `job.sums`."""
    net, space, learning = job.net, job.space, job.learner.rule != 0
    key, loss = mix(job.order.seed, job.clock.epoch), 0.0
    first, stop = part * share, min(rows, (part + 1) * share)
    for start in range(first, stop, space.chunk):
        if start > first and cancelled(team):
            break
        place = part * min(share, space.chunk)  # a batch that fits lies in one piece, for pooling
        chunk = chunk_of(space, part, place, min(space.chunk, stop - start))
        position = job.clock.position + start
        _pick(job.order, key, position, chunk.rows, chunk.picks)
        if not read(net, job.feed, chunk, key):
            loss = -math.inf
            break
        forward(net, chunk, learning, job.learner.dropout, mix(~key, position))
        loss += measure(net, job.goal, chunk, learning, (-rate if job.learner.direct else 1) / rows)
        if learning:
            backward(net, chunk)
            add_gradients(job, chunk, part, start == first)
    if job.learner.scale_rate > 0 and first < stop:
        set_scale_gradient(job, part)
    squares = 0.0
    if job.learner.l2 != 0 and rows == job.order.rows:  # only iRprop+ looks at the penalty
        for index in range(part, net.depth, job.parts):
            for i in range(net.layers[index].weights, net.layers[index].biases):
                squares += net.numbers[i] * net.numbers[i]
    job.sums[part * SUMS], job.sums[part * SUMS + 1] = loss, squares
