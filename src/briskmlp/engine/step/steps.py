"""The loop of training steps that every thread runs. `division.py` says what a step is made of."""

import math

from briskmlp.engine.parallel.team import (
    FOREVER,
    PATIENCE,
    Team,
    begin_next,
    cancelled,
    claim,
    current_phase,
    finish,
    wait,
)
from briskmlp.engine.simd.jit import inline
from briskmlp.engine.simd.pointers import FLUSH_DENORMALS, call, swap_float_mode

from .structures import (
    BAD,
    BAD_INPUT,
    BELOW_THRESHOLD,
    CANCELLED,
    DIVERGED,
    DONE,
    FINDINGS,
    LOSS,
    RUNNING,
    SQUARES,
    Job,
    Stint,
    Task,
)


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
    step, place = divmod(phase, job.phase_count)
    share, now = (rows - 1) // job.parts + 1, job.phases[place]
    call(now.work, (job, team, Task(now, step, part, rows, share, stint.rates[step])))
    if not finish(team, job.parts):
        return False
    status = RUNNING
    if now.measures:
        status = CANCELLED if cancelled(team) else _add_up(job, rows)
    if status == RUNNING and place == job.phase_count - 1:
        status = _tick(job, stint, rows)
    if status != RUNNING:
        stint.outcome.status = status
    begin_next(team, status == RUNNING)
    return True


@inline
def _add_up(job: Job, rows: int) -> int:
    """Total the batch's loss."""
    loss, squares = 0.0, 0.0
    for part in range(job.parts):
        found = job.findings + part * FINDINGS
        if found[BAD]:
            return BAD_INPUT
        loss, squares = loss + found[LOSS], squares + found[SQUARES]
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
