"""Activations. Each built-in one stands here with its derivative, and its forms in C and ONNX."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from briskmlp.checks import choose

from .functions import Differentiable


@dataclass(frozen=True)
class Activation(Differentiable):
    """A unit's output as a function of its sum `z`, and the derivative by `z`.

    Args:
        value, derivative: Functions of one number. Both are compiled. They may use arithmetic,
            `if`, and the functions of `math` and NumPy.
        name: For messages.
        reach: The lowest and highest output, against which targets are checked.
    """

    reach: tuple[float, float] = field(default=(-math.inf, math.inf), repr=False)
    # A C expression in z, where `@` is "f" in a float32 network and nothing in a float64 one.
    c: str = field(default="", repr=False, kw_only=True)
    # The same, as arithmetic on a `formats.onnx_graph.Value`.
    onnx: Callable[[Any], Any] | None = field(default=None, repr=False, kw_only=True)

    def _by_name(self) -> tuple[Any, ...]:
        return as_activation, (self.name,)


def sigmoid(z: float) -> float:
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


def _stepwise_onnx(z: Any) -> Any:
    x = z.op("Abs")
    lines = (x * SLOPE_1).op("Min", (x - KNEE_1) * SLOPE_2 + 0.5, (x - KNEE_2) * SLOPE_3 + 0.9)
    return x.op("GreaterOrEqual", KNEE_3, gives=bool).where(1, lines) * z.op("Sign")


_STEPWISE_C = (
    f"copysign@(fabs@(z) >= {KNEE_3}@ ? 1 : fmin@(fabs@(z) * {SLOPE_1}@, fmin@(\n"
    f"    0.5@ + (fabs@(z) - {KNEE_1}@) * {SLOPE_2}@,\n"
    f"    0.9@ + (fabs@(z) - {KNEE_2}@) * {SLOPE_3}@)), z)"
)

# fmt: off
_BUILT_IN = (
    Activation(sigmoid, _sigmoid_slope, "sigmoid", (0, 1),
               c="1 / (1 + exp@(-z))", onnx=lambda z: z.op("Sigmoid")),
    Activation(lambda z: math.tanh(z), lambda z: 1 - math.tanh(z) ** 2, "tanh", (-1, 1),
               c="tanh@(z)", onnx=lambda z: z.op("Tanh")),
    Activation(lambda z: 0 if z < 0 else z, lambda z: 1 if z > 0 else 0, "relu", (0, math.inf),
               c="z < 0 ? 0 : z", onnx=lambda z: z.op("Relu")),
    Activation(lambda z: 0.01 * z if z < 0 else z, lambda z: 1 if z > 0 else 0.01, "leaky_relu",
               c="z < 0 ? 0.01@ * z : z", onnx=lambda z: z.op("Max", z * 0.01)),
    Activation(lambda z: z * sigmoid(z), lambda z: sigmoid(z) + z * _sigmoid_slope(z), "silu",
               (-0.2785, math.inf),
               c="z / (1 + exp@(-z))", onnx=lambda z: z / (z.op("Neg").op("Exp") + 1)),
    Activation(lambda z: math.exp(-z * z), lambda z: -2 * z * math.exp(-z * z), "gaussian", (0, 1),
               c="exp@(-z * z)", onnx=lambda z: (z * z).op("Neg").op("Exp")),
    Activation(lambda z: z, lambda z: 1, "identity",
               c="z", onnx=lambda z: z),
    Activation(lambda z: math.exp(z), lambda z: math.exp(z), "exp", (0, math.inf),
               c="exp@(z)", onnx=lambda z: z.op("Exp")),
    # Softmax takes a whole layer. The engine gives these functions log-probabilities, and a C
    # header has a loop of its own.
    Activation(lambda z: math.exp(z), lambda z: math.exp(z), "softmax", (0, 1),
               c="z", onnx=lambda z: z.op("Softmax")),
    Activation(lambda z: 0.5 + 0.5 * _stepwise(z), lambda z: 0.5 * _stepwise_slope(z),
               "stepwise_sigmoid", (0, 1),
               c=f"0.5@ + 0.5@ * {_STEPWISE_C}", onnx=lambda z: _stepwise_onnx(z) * 0.5 + 0.5),
    Activation(_stepwise, _stepwise_slope, "stepwise_tanh", (-1, 1),
               c=_STEPWISE_C, onnx=_stepwise_onnx),
)
# fmt: on
ACTIVATIONS = {activation.name: activation for activation in _BUILT_IN}
SIGMOID, SOFTMAX, IDENTITY = ACTIVATIONS["sigmoid"], ACTIVATIONS["softmax"], ACTIVATIONS["identity"]
HALVES = -0.5, 0.5  # sigmoid(z) is the second part of softmax(-z / 2, z / 2)


def as_activation(activation: str | Activation) -> Activation:
    if isinstance(activation, Activation):
        return activation
    return choose("activation", activation, ACTIVATIONS)
