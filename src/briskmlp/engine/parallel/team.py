"""How threads share the phases of a burst, in compiled code.

Parts are claimed and not assigned. A thread takes its own, then any that nobody has started, and
whoever finishes the last one opens the next phase. So the result depends on the number of parts
alone, and a thread that is late, or has lost its core, holds nobody up for long.
"""

from typing import NamedTuple

from briskmlp.engine.simd import pointers
from briskmlp.engine.simd.jit import inline
from briskmlp.engine.simd.pointers import Longs, atomic_add, atomic_load, atomic_replace

# Places among the counters, two cache lines apart, as CPUs fetch pairs. Each part has a claim.
PHASE, FINISHED, CANCEL, CLAIMS, APART = 0, 1, 16, 32, 16
# In spins of about 25 ns: how long a thread waits before it looks for parts that nobody has taken,
# and before it offers its core to other programs.
PATIENCE, SPINS, FOREVER = 200, 1000, 2**62


class Team(NamedTuple):
    counters: Longs  # zeros at the start
    yield_core: int  # the address of sched_yield


@inline
def claim(team: Team, part: int, phase: int) -> bool:
    place = team.counters + (CLAIMS + part * APART)
    return atomic_load(place) == phase and atomic_replace(place, phase, phase + 1)


@inline
def finish(team: Team, parts: int) -> bool:
    """Report a part as done, and say whether it was the phase's last."""
    return (atomic_add(team.counters + FINISHED, 1) + 1) % parts == 0


@inline
def begin_next(team: Team, go_on: bool) -> None:
    """Open the next phase, or end the burst by making the phase negative."""
    atomic_add(team.counters + PHASE, 1 if go_on else -(2**62))


@inline
def cancelled(team: Team) -> bool:
    return atomic_load(team.counters + CANCEL) != 0


@inline
def current_phase(team: Team) -> int:
    return atomic_load(team.counters + PHASE)


@inline
def wait(team: Team, phase: int, spins: int) -> bool:
    """Wait a while for `phase` to end, and say whether it did."""
    for spin in range(spins):
        if current_phase(team) != phase:
            return True
        if spin < SPINS:
            pointers.pause()
        else:
            pointers.call(team.yield_core, ())
    return False
