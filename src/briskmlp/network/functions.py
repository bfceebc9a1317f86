"""Activations and losses: each is a function of numbers, with its derivative."""

import math
import pickle
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Self

from briskmlp.checks import choose
from briskmlp.engine.stepper import Objective


@dataclass(frozen=True)
class _Differentiable:
    value: Callable[..., float] = field(repr=False)
    derivative: Callable[..., float] = field(repr=False)
    name: str = "own"

    def __post_init__(self) -> None:
        if not (callable(self.value) and callable(self.derivative)):
            raise ValueError(f"{type(self).__name__} takes two functions: a value and a derivative")

    @property
    def pair(self) -> tuple[Callable[..., float], Callable[..., float]]:
        return self.value, self.derivative

    @property
    def built_in(self) -> bool:
        return ACTIVATIONS.get(self.name) is self or LOSSES.get(self.name) is self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        if self.built_in:
            return as_activation if isinstance(self, Activation) else as_loss, (self.name,)
        import cloudpickle  # the standard pickle cannot hold a lambda

        return _unpickle, (type(self), cloudpickle.dumps(vars(self)))


def _unpickle(kind: type, fields: bytes) -> Any:
    return kind(**pickle.loads(fields))


@dataclass(frozen=True)
class Activation(_Differentiable):
    """A unit's output as a function of its sum `z`, and the derivative by `z`.

    Both are compiled. They may use arithmetic, `if`, and the functions of `math` and NumPy.
    `reach` is the lowest and highest output, against which targets are checked.
    """

    reach: tuple[float, float] = field(default=(-math.inf, math.inf), repr=False)


@dataclass(frozen=True)
class Loss(_Differentiable):
    """The loss of one output `a` against its target `y`, and the derivative by `a`.

    Both are compiled, like an activation's. A network averages it over outputs and rows.
    """


def _sigmoid(z: float) -> float:
    e = math.exp(-abs(z))
    return (1 if z >= 0 else e) * (1 / (1 + e))


def _sigmoid_slope(z: float) -> float:
    e = math.exp(-abs(z))  # s * (1 - s) would round to zero from z = 17 on, and learning with it
    return e * (1 / (1 + e)) * (1 / (1 + e))


# FANN's stepwise sigmoid is odd about (0, 0.5). Its straight pieces meet at these places.
KNEE_1, KNEE_2, KNEE_3 = 0.549306, 1.472219, 2.646653
SLOPE_1, SLOPE_2, SLOPE_3 = 0.5 / KNEE_1, 0.4 / (KNEE_2 - KNEE_1), 0.09 / (KNEE_3 - KNEE_2)


def _stepwise(z: float) -> float:
    x = abs(z)
    lines = min(x * SLOPE_1, 0.5 + (x - KNEE_1) * SLOPE_2, 0.9 + (x - KNEE_2) * SLOPE_3)
    return math.copysign(1 if x >= KNEE_3 else lines, z)


def _stepwise_slope(z: float) -> float:
    x = abs(z)
    return SLOPE_1 if x < KNEE_1 else SLOPE_2 if x < KNEE_2 else SLOPE_3 if x < KNEE_3 else 0


ACTIVATIONS = {
    activation.name: activation
    for activation in (
        Activation(_sigmoid, _sigmoid_slope, "sigmoid", (0, 1)),
        Activation(lambda z: math.tanh(z), lambda z: 1 - math.tanh(z) ** 2, "tanh", (-1, 1)),
        Activation(lambda z: 0 if z < 0 else z, lambda z: 1 if z > 0 else 0, "relu", (0, math.inf)),
        Activation(
            lambda z: 0.01 * z if z < 0 else z, lambda z: 1 if z > 0 else 0.01, "leaky_relu"
        ),
        Activation(
            lambda z: z * _sigmoid(z),
            lambda z: _sigmoid(z) + z * _sigmoid_slope(z),
            "silu",
            (-0.2785, math.inf),
        ),
        Activation(lambda z: z, lambda z: 1, "identity"),
        Activation(lambda z: math.exp(z), lambda z: math.exp(z), "exp", (0, math.inf)),
        # The engine turns the sums into log-probabilities first.
        Activation(lambda z: math.exp(z), lambda z: math.exp(z), "softmax", (0, 1)),
        Activation(
            lambda z: 0.5 + 0.5 * _stepwise(z),
            lambda z: 0.5 * _stepwise_slope(z),
            "stepwise_sigmoid",
            (0, 1),
        ),
        Activation(_stepwise, _stepwise_slope, "stepwise_tanh", (-1, 1)),
    )
}
SIGMOID, SOFTMAX, IDENTITY = ACTIVATIONS["sigmoid"], ACTIVATIONS["softmax"], ACTIVATIONS["identity"]

LOSSES = {
    loss.name: loss
    for loss in (
        Loss(lambda a, y: (a - y) ** 2, lambda a, y: 2 * (a - y), "squared"),
        Loss(lambda log_p, y: -y * log_p, lambda log_p, y: -y, "cross_entropy"),
        Loss(lambda a, y: abs(a - y), lambda a, y: 1 if a > y else -1 if a < y else 0, "absolute"),
        Loss(
            lambda a, y: 0.5 * (a - y) ** 2 if abs(a - y) < 1 else abs(a - y) - 0.5,
            lambda a, y: max(-1, min(a - y, 1)),
            "huber",
        ),
        Loss(
            lambda a, y: a - y + y * math.log((y + 1e-30) / (a + 1e-30)),
            lambda a, y: 1 - y / (a + 1e-30),
            "poisson",
        ),
    )
}
SQUARED, CROSS_ENTROPY = LOSSES["squared"], LOSSES["cross_entropy"]
_FROM_LOGITS = Loss(
    lambda z, y: (0 if z < 0 else z) - z * y + math.log1p(math.exp(-abs(z))),
    lambda z, y: _sigmoid(z) - y,
)


def as_activation(activation: str | Activation) -> Activation:
    if isinstance(activation, Activation):
        return activation
    return choose("activation", activation, ACTIVATIONS)


def as_loss(loss: str | Loss) -> Loss:
    return loss if isinstance(loss, Loss) else choose("loss", loss, LOSSES)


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
