"""The engine's two entry points: `predict`, and `work`, which runs training steps.

A step has two phases, each cut into parts. In the first, a part takes a share of the batch's rows
forward and back. In the second, it updates a share of the parameters.
"""

import math

from .jit import inline, kernel
from .noise import mix, permute
from .outputs import measure, write_outputs
from .passes import backward, chunk_of, forward, read
from .pointers import FLUSH_DENORMALS, Longs, Reals, swap_float_mode
from .structures import (
    BAD_INPUT,
    BELOW_THRESHOLD,
    CANCELLED,
    DIVERGED,
    DONE,
    RUNNING,
    Feed,
    Job,
    Net,
    Order,
    Space,
    Stint,
)
from .team import Team, begin_next, cancelled, claim, finish, wait_after
from .updates import add_gradients, update

SUMS = 8  # values from one part's sums to the next
STRIPES = 512  # stripes of a file whose rows are shuffled together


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


def work(job: Job, stint: Stint, team: Team, me: int) -> None:
    """Run a stint, along with any other threads that call this for the same team."""
    mode = swap_float_mode(FLUSH_DENORMALS)
    phase = wait_after(team, -1)
    while phase >= 0:
        for other in range(job.parts):
            part = (me + other) % job.parts  # our own first: its data is in our cache
            if claim(team, part, phase):
                rows = min(job.order.batch, job.order.rows - job.clock.position)
                share = (rows - 1) // job.parts + 1
                if phase % 2 == 0:
                    _propagate(job, team, part, rows, share)
                elif job.learner.rule != 0:
                    batch, busy = chunk_of(job.space, part, 0, rows), (rows - 1) // share + 1
                    update(job, batch, part, busy, stint.rates[stint.outcome.steps])
                if finish(team, job.parts):
                    if phase % 2 == 0:
                        status = CANCELLED if cancelled(team) else _add_up(job, rows)
                    else:
                        status = _tick(job, stint, rows)
                    if status != RUNNING:
                        stint.outcome.status = status
                    begin_next(team, status == RUNNING)
                    break
        phase = wait_after(team, phase)
    swap_float_mode(mode)


@inline
def _pick(order: Order, key: int, first: int, count: int, picks: Longs) -> None:
    """Which rows of data stand at some places in this epoch."""
    for i in range(count):
        picks[i] = first + i
    if order.shuffled:
        # Data on disk is read in stripes: they are shuffled, and then rows within many stripes.
        window = order.stripe * STRIPES if order.stripe else order.rows
        start = first // window * window
        for i in range(count):
            start += window if picks[i] >= start + window else 0
            size = min(window, order.rows - start)
            picks[i] = start + permute(mix(key, start), picks[i] - start, size)
        for i in range(count if order.stripe else 0):
            stripe, stripes = picks[i] // order.stripe, order.rows // order.stripe
            if stripe < stripes:
                picks[i] += (permute(key, stripe, stripes) - stripe) * order.stripe
    for i in range(count if order.has_subset else 0):
        picks[i] = order.subset[picks[i]]


@kernel
def _propagate(job: Job, team: Team, part: int, rows: int, share: int) -> None:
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
        loss += measure(net, job.goal, chunk, learning / rows)
        if learning:
            backward(net, chunk)
            add_gradients(job, chunk, part, start == first)
    squares = 0.0
    if job.learner.l2 != 0 and rows == job.order.rows:  # only iRprop+ looks at the penalty
        for index in range(part, net.depth, job.parts):
            for i in range(net.layers[index].weights, net.layers[index].biases):
                squares += net.numbers[i] * net.numbers[i]
    job.sums[part * SUMS], job.sums[part * SUMS + 1] = loss, squares


@inline
def _add_up(job: Job, rows: int) -> int:
    """Between the phases: total the batch's loss."""
    loss, squares = 0.0, 0.0
    for part in range(job.parts):
        if job.sums[part * SUMS] == -math.inf:
            return BAD_INPUT
        loss, squares = loss + job.sums[part * SUMS], squares + job.sums[part * SUMS + 1]
    if not math.isfinite(loss):
        return DIVERGED
    clock, objective = job.clock, loss / rows + job.learner.l2 / 2 * squares
    clock.worse, clock.objective = objective > clock.objective, objective
    clock.total += loss
    return RUNNING


@inline
def _tick(job: Job, stint: Stint, rows: int) -> int:
    """After a step: move the clock on, and decide whether to go on."""
    clock, outcome = job.clock, stint.outcome
    clock.step += 1
    clock.position += rows
    outcome.steps += 1
    if clock.position == job.order.rows:
        stint.history[outcome.epochs] = loss = clock.total / clock.position
        outcome.epochs += 1
        clock.epoch, clock.position, clock.total = clock.epoch + 1, 0, 0.0
        if loss < stint.threshold:
            return BELOW_THRESHOLD
    return DONE if outcome.steps == stint.steps else RUNNING
