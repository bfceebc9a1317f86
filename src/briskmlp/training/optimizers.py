"""Optimisers are immutable settings. The network owns their state, and the engine their rules."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from briskmlp.checks import choose, number
from briskmlp.engine.step import rules

from .schedules import SCHEDULES

# variant: when a sign flip undoes the last move, and whether it keeps the weight from a new one
RPROP_VARIANTS = {
    "irprop+": (rules.IF_WORSE, True),
    "irprop-": (rules.NEVER, True),
    "rprop+": (rules.ALWAYS, True),
    "rprop-": (rules.NEVER, False),
}


@dataclass(frozen=True)
class Rprop:
    """Gives each weight a step size of its own, and follows only the gradient's sign.

    A step grows by 1.2 while the sign holds, and halves when it flips. On a flip, `rprop-` steps
    anyway, `irprop-` stays, `rprop+` undoes its last move, and `irprop+` undoes it only if the
    loss rose (Igel and Hüsken 2000). Full batches only.

    Args:
        variant: One of those four.
        initial_step, min_step, max_step: Every weight's first step size, and its bounds.
    """

    variant: str = "irprop+"
    initial_step: float = 0.1
    min_step: float = 1e-6
    max_step: float = 50.0

    name: ClassVar[str] = "rprop"
    rule: ClassVar = staticmethod(rules.rprop)

    def __post_init__(self) -> None:
        choose("Rprop variant", self.variant, RPROP_VARIANTS)
        number("initial_step", self.initial_step, zero=False)
        if number("min_step", self.min_step) > number("max_step", self.max_step, zero=False):
            raise ValueError(f"min_step, {self.min_step}, is above max_step, {self.max_step}")

    def slots(self) -> dict[str, float]:
        """The arrays that the rule keeps, each with its starting value."""
        return {"step_sizes": self.initial_step, "last_gradient": 0.0, "last_move": 0.0}

    def settings(self) -> rules.RpropSettings:
        """What the compiled rule takes."""
        undo, hold = RPROP_VARIANTS[self.variant.lower()]
        return rules.RpropSettings(self.min_step, self.max_step, undo, hold)

    def rates(self, first: int, count: int, total: int) -> np.ndarray:
        """(count,) of 1: Rprop has no learning rate."""
        return np.ones(count)


class _Scheduled:
    learning_rate: float
    schedule: str

    def _check_rate(self) -> None:
        number("learning_rate", self.learning_rate)
        choose("schedule", self.schedule, SCHEDULES)

    def rates(self, first: int, count: int, total: int) -> np.ndarray:
        """The learning rate of `count` steps, from step `first` of `total`."""
        if self.schedule == "constant":  # the short way, which `partial_fit` notices
            rates = np.empty(count)
            rates.fill(self.learning_rate)
            return rates
        progress = np.arange(first, first + count) / total
        return self.learning_rate * SCHEDULES[self.schedule.lower()](progress)


@dataclass(frozen=True)
class SGD(_Scheduled):
    """Gradient descent, with momentum as PyTorch defines it.

    Args:
        learning_rate: Its highest value in the schedule.
        momentum: The share of the velocity that each step keeps.
        nesterov: Whether a step looks ahead along the velocity.
        schedule: "constant", "cosine" or "one_cycle", over one call of `train`.
    """

    learning_rate: float = 0.1
    momentum: float = 0.0
    nesterov: bool = False
    schedule: str = "constant"

    name: ClassVar[str] = "sgd"
    rule: ClassVar = staticmethod(rules.sgd)

    def __post_init__(self) -> None:
        self._check_rate()
        number("momentum", self.momentum, below=1)

    def slots(self) -> dict[str, float]:
        """The arrays that the rule keeps, each with its starting value."""
        return {"velocity": 0.0} if self.momentum else {}

    def settings(self) -> rules.SgdSettings:
        """What the compiled rule takes."""
        return rules.SgdSettings(self.momentum, self.nesterov)


@dataclass(frozen=True)
class Adam(_Scheduled):
    """Adam (Kingma and Ba 2015).

    Args:
        learning_rate, schedule: As for `SGD`.
        beta1, beta2: The decay of the gradient's running mean, and of its square's.
        epsilon: Added to the divisor, to keep it from zero.
        weight_decay: Decoupled, as in AdamW. It spares the biases.
    """

    learning_rate: float = 1e-3
    beta1: float = 0.9
    beta2: float = 0.999
    epsilon: float = 1e-8
    weight_decay: float = 0.0
    schedule: str = "constant"

    name: ClassVar[str] = "adam"
    rule: ClassVar = staticmethod(rules.adam)

    def __post_init__(self) -> None:
        self._check_rate()
        number("beta1", self.beta1, below=1)
        number("beta2", self.beta2, below=1)
        number("epsilon", self.epsilon, zero=False)
        number("weight_decay", self.weight_decay)

    def slots(self) -> dict[str, float]:
        """The arrays that the rule keeps, each with its starting value."""
        return {"first_moment": 0.0, "second_moment": 0.0}

    def settings(self) -> rules.AdamSettings:
        """What the compiled rule takes."""
        logs = (math.log(beta) if beta else -math.inf for beta in (self.beta1, self.beta2))
        epsilon = max(self.epsilon, 1e-30)  # a smaller one is zero in float32
        return rules.AdamSettings(self.beta1, self.beta2, epsilon, self.weight_decay, *logs)


Optimizer = Rprop | SGD | Adam
OPTIMIZERS: dict[str, type[Optimizer]] = {"rprop": Rprop, "sgd": SGD, "adam": Adam}
