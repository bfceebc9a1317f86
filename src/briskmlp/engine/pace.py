"""How long a stint is, and whether helper threads take part in it.

Neither changes any result, so both may depend on the clock on the wall.
"""

from .workspace import Split

# In multiply-adds, as in `workspace.py`.
STINT_COST = 3_000_000_000  # a thread's work between two looks at Ctrl-C: about 0.1 s
WAKING_COST = 4_000_000  # the least work that is worth waking a thread for
TRIAL_COST = 30_000_000  # about a millisecond
ALONE, TOGETHER, SETTLED = range(3)


class Pace:
    """What threads gain on small steps depends on how near their cores happen to be: we measured
    from 1.5 times as fast to 1.4 times as slow on one machine within a minute. So where the gain
    is in doubt, time a short stint alone and one together, go the faster way for a while, and
    try again."""

    def __init__(self, step_cost: int, split: Split) -> None:
        self.step_cost, self.parts, self.in_doubt = step_cost, split.parts, split.in_doubt
        self.stage = ALONE if self.in_doubt else SETTLED
        self.spent = 0  # work done in this stage
        self.seconds = [0.0, 0.0]  # for a step, in each trial

    def stint_steps(self) -> int:
        return max(1, (self._stage_cost() - self.spent) // self.step_cost)

    def together(self, steps: int) -> bool:
        faster = self.seconds[TOGETHER] <= self.seconds[ALONE]
        wanted = self.stage == TOGETHER or (self.stage == SETTLED and faster)
        return wanted and steps * self.step_cost > WAKING_COST

    def record(self, steps: int, seconds: float) -> None:
        if not self.in_doubt:
            return
        self.spent += steps * self.step_cost
        if self.stage != SETTLED:
            self.seconds[self.stage] = seconds / max(1, steps)
        if self.stage != SETTLED or self.spent + self.step_cost > self._stage_cost():
            self.stage, self.spent = (self.stage + 1) % 3, 0

    def _stage_cost(self) -> int:
        if self.stage != SETTLED:
            return TRIAL_COST * (1 if self.stage == ALONE else self.parts)
        return STINT_COST * self.parts // (3 if self.in_doubt else 1)
