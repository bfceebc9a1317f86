"""The loop of training steps that every thread runs. `division.py` says what a step is made of."""

import math

from briskmlp.engine.parallel import team as sync
from briskmlp.engine.parallel.team import Team
from briskmlp.engine.simd.jit import inline
from briskmlp.engine.simd.pointers import FLUSH_DENORMALS, call, swap_float_mode

from . import structures
from .structures import BAD, LOSS, RUNNING, SQUARES, TOTALS, Burst, Job, WorkItem


def work(job: Job, burst: Burst, team: Team, me: int) -> None:
    """Run a burst, along with any other threads that call this for the same team."""
    mode = swap_float_mode(FLUSH_DENORMALS)
    phase, alone = sync.current_phase(team), False
    while phase >= 0:
        for other in range(job.parts):
            # Our own part comes first. Others' are most likely taken, and to look costs time.
            if other == 1 and not alone and sync.wait(team, phase, sync.PATIENCE):
                break
            part = (me + other) % job.parts
            taken = sync.claim(team, part, phase)
            alone = taken if other == 1 else alone
            if taken and _run_part(job, burst, team, phase, part):
                break
        sync.wait(team, phase, sync.FOREVER)
        phase = sync.current_phase(team)
    swap_float_mode(mode)


@inline
def _run_part(job: Job, burst: Burst, team: Team, phase: int, part: int) -> bool:
    """Do one part. If it is the last to finish, close the phase and return True."""
    rows = min(job.order.batch, job.order.rows - job.clock.position)
    step, place = divmod(phase, job.phase_count)
    share, now = (rows - 1) // job.parts + 1, job.phases[place]
    call(now.work, (job, team, WorkItem(now, step, part, rows, share, burst.rates[step])))
    if not sync.finish(team, job.parts):
        return False
    status = RUNNING
    if now.has_loss:
        status = structures.CANCELLED if sync.cancelled(team) else _add_up(job, rows)
    if status == RUNNING and place == job.phase_count - 1:
        status = _tick(job, burst, rows)
    if status != RUNNING:
        burst.outcome.status = status
    sync.begin_next(team, status == RUNNING)
    return True


@inline
def _add_up(job: Job, rows: int) -> int:
    """Total the batch's loss."""
    loss, squares = 0.0, 0.0
    for part in range(job.parts):
        totals = job.totals + part * TOTALS
        if totals[BAD]:
            return structures.BAD_INPUT
        loss, squares = loss + totals[LOSS], squares + totals[SQUARES]
    if not math.isfinite(loss):
        return structures.DIVERGED
    clock, objective = job.clock, loss / rows + job.optimizer.penalty / 2 * squares
    clock.worse, clock.objective = objective > clock.objective, objective
    clock.total += loss
    return RUNNING


@inline
def _tick(job: Job, burst: Burst, rows: int) -> int:
    """After a step: move the clock on, and decide whether to go on."""
    clock, outcome = job.clock, burst.outcome
    clock.step += 1
    clock.position += rows
    outcome.steps += 1
    if clock.position == job.order.rows:
        burst.history[outcome.epochs] = loss = clock.total / clock.position
        outcome.epochs += 1
        clock.epoch, clock.position, clock.total = clock.epoch + 1, 0, 0.0
        if loss < burst.threshold:
            return structures.BELOW_THRESHOLD
    return structures.DONE if outcome.steps == burst.steps else RUNNING
