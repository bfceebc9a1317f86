"""How many steps a *burst* makes, which is one call of compiled code, and whether threads help.

Neither changes any result, so both may depend on the clock on the wall.
"""

from briskmlp.engine.simd import target

from .division import Division

# In multiply-adds, as in `division.py`.
BURST_COST = 600_000_000 * target.geometry(4).lanes  # a thread's work in about 0.1 s
COPYING_COST = 3000  # a parameter's: the state is copied between bursts, which must outlast that
WAKING_COST = 4_000_000  # the least work that is worth waking a thread for
TRIAL_COST = 30_000_000  # about a millisecond
FIRST_PERIOD, LONGEST_PERIOD = 16, 200  # as many steps as so many trials


class Pace:
    """What threads gain on small steps depends on how near their cores happen to be: we measured
    from 1.5 times as fast to 1.3 times as slow on one machine within a minute. So where the gain
    is uncertain, time a trial alone and one together, go the faster way for a period, and try the
    other again. The periods grow for as long as the same way wins."""

    def __init__(self, step_cost: int, division: Division, parameters: int = 0) -> None:
        self.step_cost = step_cost
        self.longest = max(
            1, max(BURST_COST, COPYING_COST * parameters) * division.parts // step_cost
        )
        # A trial is a burst too, and lasts at least as long as the copy before it.
        self.trial = max(2, max(TRIAL_COST, COPYING_COST * parameters // 10) // step_cost)
        self.trials = [True, False, True] if division.may_not_pay else []  # the first warms up
        self.period = self.left = FIRST_PERIOD * self.trial if division.may_not_pay else 2**62
        self.seconds = {True: 0.0, False: float("inf")}  # for a step, together and alone

    def burst_steps(self) -> int:
        return min(self.longest, self.trial if self.trials else self.left)

    def together(self, steps: int) -> bool:
        wanted = self.trials[0] if self.trials else self._faster()
        return wanted and steps * self.step_cost > WAKING_COST

    def record(self, together: bool, steps: int, seconds: float) -> None:
        was_faster = self._faster()
        if self.trials or together or not was_faster:  # not a burst too short for threads
            self.seconds[together] = seconds / max(1, steps)
        if self._faster() != was_faster:
            self.period = self.left = FIRST_PERIOD * self.trial
        if self.trials:
            del self.trials[0]
        elif (left := self.left - steps) > 0:
            self.left = left
        else:
            self.trials = [not self._faster()]
            self.period = self.left = min(3 * self.period, LONGEST_PERIOD * self.trial)

    def _faster(self) -> bool:
        return self.seconds[True] <= self.seconds[False]
