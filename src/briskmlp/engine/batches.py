"""Taking rows through the network: to predict, or as a phase of a training step."""

import numpy as np

from .bands import add_partials
from .gradients import add_gradient, set_scale_gradient
from .jit import inline, kernel
from .noise import mix, permute
from .outputs import measure, write_outputs
from .passes import Chunk, Dropout, activate, backward, chunk_of, read, values_of, weigh
from .pointers import FLUSH_DENORMALS, Longs, Reals, swap_float_mode
from .structures import BAD, FINDINGS, LOSS, SQUARES, Feed, Job, Net, Order, Space, Task
from .team import Team, cancelled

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


@kernel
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


def propagate(job: Job, team: Team, task: Task) -> None:
    """Take a part's rows through some stations.

    Station 0 reads them. Then come the layers forwards, ending with the loss, and backwards.
    """
    net, learner, found = job.net, job.learner, job.findings + task.part * FINDINGS
    key, learning = mix(job.order.seed, job.clock.epoch), learner.rule != 0
    first, stop = task.part * task.share, min(task.rows, (task.part + 1) * task.share)
    if task.first == 0:
        found[LOSS], found[BAD] = 0, 0
        found[SQUARES] = _squares(job, task)
    for start in range(first, stop, job.space.chunk):
        if start > first and (found[BAD] or cancelled(team)):
            break
        chunk = chunk_of(job.space, task.part, start, min(job.space.chunk, stop - start))
        position = job.clock.position + start
        if task.first == 0:
            _pick(job.order, key, position, chunk.rows, chunk.picks)
            found[BAD] = not read(net, job.feed, chunk, key)
        for station in range(max(task.first, 1), min(task.stop, net.depth + 1)):
            index = station - 1
            if job.banded[index]:
                add_partials(job, net.layers[index], chunk)
            else:
                _weigh(net, index, chunk)
            if station < net.depth:
                activate(net, index, chunk, learning, Dropout(learner.dropout, ~key, position))
            else:
                factor = (-task.rate if learner.direct else 1) / task.rows
                found[LOSS] += measure(net, job.goal, chunk, learning, factor)
        for station in range(max(task.first, net.depth + 1), task.stop):
            index = 2 * net.depth - station
            if index > 0:
                backward(net, index, chunk, 0, net.layers[index].inputs)
            add_gradient(net, learner, net.layers[index], chunk, task.part, start == first)
    if task.stop > 2 * net.depth and learner.scale_rate > 0 and first < stop:
        set_scale_gradient(net, learner, task.part)


@inline
def _squares(job: Job, task: Task) -> float:
    """A part's share of the L2 penalty. Only iRprop+ looks at that, and so only in full batches."""
    net, total = job.net, 0.0
    if job.learner.l2 != 0 and task.rows == job.order.rows:
        for index in range(task.part, net.depth, job.parts):
            for i in range(net.layers[index].weights, net.layers[index].biases):
                total += net.numbers[i] * net.numbers[i]
    return total
