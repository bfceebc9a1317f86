"""The loop of training steps that every thread runs.

A step has two phases, each cut into parts. In the first, a part takes a share of the batch's rows
forward and back (`batches.py`). In the second, it updates a share of the parameters (`updates.py`).
"""

import math

from .jit import inline
from .pointers import FLUSH_DENORMALS, call, swap_float_mode
from .structures import (
    BAD_INPUT,
    BELOW_THRESHOLD,
    CANCELLED,
    DIVERGED,
    DONE,
    RUNNING,
    SUMS,
    Job,
    Stint,
)
from .team import FOREVER, PATIENCE, Team, begin_next, cancelled, claim, current_phase, finish, wait


def work(job: Job, stint: Stint, team: Team, me: int) -> None:
    """Run a stint, along with any other threads that call this for the same team."""
    mode = swap_float_mode(FLUSH_DENORMALS)
    phase, alone = current_phase(team), False
    while phase >= 0:
        for other in range(job.parts):
            # Our own part comes first. Others' are most likely taken, and to look costs time.
            if other == 1 and not alone and wait(team, phase, PATIENCE):
                break
            part = (me + other) % job.parts
            taken = claim(team, part, phase)
            alone = taken if other == 1 else alone
            if taken and _run_part(job, stint, team, phase, part):
                break
        wait(team, phase, FOREVER)
        phase = current_phase(team)
    swap_float_mode(mode)


@inline
def _run_part(job: Job, stint: Stint, team: Team, phase: int, part: int) -> bool:
    """Do one part. If it is the last to finish, close the phase and return True."""
    rows = min(job.order.batch, job.order.rows - job.clock.position)
    share, rate = (rows - 1) // job.parts + 1, stint.rates[phase // 2]
    if phase % 2 == 0 and job.propagate != 0:
        call(job.propagate, (job, team, part, rows, share, rate))
    elif phase % 2 == 1 and job.update != 0:
        call(job.update, (job, part, rows, share, rate))
    if not finish(team, job.parts):
        return False
    if phase % 2 == 0:
        status = CANCELLED if cancelled(team) else _add_up(job, rows)
    else:
        status = _tick(job, stint, rows)
    if status != RUNNING:
        stint.outcome.status = status
    begin_next(team, status == RUNNING)
    return True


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
