"""Losses. Each built-in one stands here with its derivative, its parameter and its link."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from briskmlp.checks import choose, number
from briskmlp.engine.stepper import Objective

from .activations import IDENTITY, SIGMOID, SOFTMAX, Activation, sigmoid
from .functions import Differentiable

TINY = 1e-30  # keeps logarithms and quotients finite where an output or a target is zero


@dataclass(frozen=True)
class Loss(Differentiable):
    """The loss of one output `a` against its target `y`, and the derivative by `a`.

    Args:
        value, derivative: Functions of `(a, y)`, compiled as an activation's are. A network
            averages the loss over outputs and rows.
        name: For messages.
    """

    link: str = field(default="identity", repr=False, kw_only=True)  # a regressor's output
    parameters: tuple[tuple[str, float], ...] = field(default=(), kw_only=True)

    def _by_name(self) -> tuple[Any, ...]:
        return as_loss, (self.name, dict(self.parameters))


def _quantile(level: float) -> Loss:
    """The pinball loss, which is least at that quantile of the target."""
    if not 0 < level < 1:
        raise ValueError(f"quantile must lie between 0 and 1, such as 0.9, not {level:g}")
    return Loss(
        lambda a, y: (a - y) * (1 - level if a > y else -level),
        lambda a, y: 1 - level if a > y else -level,
        "quantile",
        parameters=(("quantile", level),),
    )


def _tweedie(power: float) -> Loss:
    """Half the deviance of a target whose variance grows as that power of its mean."""
    if not 1 <= power <= 2:
        raise ValueError(f"power must be from 1 (Poisson) to 2 (gamma), not {power:g}")
    p, q = 1 - power, 2 - power  # the exponents of the deviance's terms

    def between(a: float, y: float) -> float:
        log_a, log_y = math.log(a + TINY), math.log(y + TINY)
        return math.exp(q * log_y) / (p * q) - (y / p - a / q) * math.exp(p * log_a)

    def gamma(a: float, y: float) -> float:
        return math.log((a + TINY) / (y + TINY)) + y / (a + TINY) - 1

    def derivative(a: float, y: float) -> float:
        return (1 - y / (a + TINY)) * math.exp(p * math.log(a + TINY))

    value = POISSON.value if power == 1 else gamma if power == 2 else between
    return Loss(value, derivative, "tweedie", link="exp", parameters=(("power", power),))


SQUARED = Loss(lambda a, y: (a - y) ** 2, lambda a, y: 2 * (a - y), "squared")
CROSS_ENTROPY = Loss(lambda log_p, y: -y * log_p, lambda log_p, y: -y, "cross_entropy")
ABSOLUTE = Loss(
    lambda a, y: abs(a - y), lambda a, y: 1 if a > y else -1 if a < y else 0, "absolute"
)
HUBER = Loss(
    lambda a, y: 0.5 * (a - y) ** 2 if abs(a - y) < 1 else abs(a - y) - 0.5,
    lambda a, y: max(-1, min(a - y, 1)),
    "huber",
)
POISSON = Loss(
    lambda a, y: a - y + y * math.log((y + TINY) / (a + TINY)),
    lambda a, y: 1 - y / (a + TINY),
    "poisson",
    link="exp",
)
_FROM_LOGITS = Loss(
    lambda z, y: (0 if z < 0 else z) - z * y + math.log1p(math.exp(-abs(z))),
    lambda z, y: sigmoid(z) - y,
)

LOSSES = {loss.name: loss for loss in (SQUARED, CROSS_ENTROPY, ABSOLUTE, HUBER, POISSON)}
# name: what makes the loss, its parameter's name, and that parameter's default
FAMILIES: dict[str, tuple[Callable[[float], Loss], str, float]] = {
    "quantile": (cache(_quantile), "quantile", 0.5),
    "tweedie": (cache(_tweedie), "power", 1.5),
}
PARAMETERS = tuple(parameter for _, parameter, _ in FAMILIES.values())


def as_loss(loss: str | Loss, parameters: dict[str, float] | None = None) -> Loss:
    unused = dict(parameters or {})
    found: Any = loss if isinstance(loss, Loss) else choose("loss", loss, LOSSES | FAMILIES)
    if not isinstance(found, Loss):
        make, parameter, default = found
        found = make(number(parameter, unused.pop(parameter, default)))
    if unused:
        raise ValueError(f"the {found.name} loss takes no {' or '.join(unused)}")
    return found


def objective(output: Activation, loss: Loss, outputs: int, smoothing: float) -> Objective:
    """What the engine computes for an output activation and a loss."""
    if loss is not CROSS_ENTROPY:
        if smoothing:
            raise ValueError("label_smoothing needs the cross_entropy loss")
        return Objective(output.pair, loss.pair, 1 / outputs, 1.0, 0.0)
    if output is SOFTMAX:
        return Objective(IDENTITY.pair, loss.pair, 1.0, 1 - smoothing, smoothing / outputs)
    if output is SIGMOID:
        return Objective(IDENTITY.pair, _FROM_LOGITS.pair, 1.0, 1 - smoothing, smoothing / 2)
    raise ValueError(f"cross_entropy needs a sigmoid or softmax output, not {output.name}")
