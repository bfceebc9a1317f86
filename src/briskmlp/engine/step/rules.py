"""Update rules: each moves a span of parameters, given their gradient and the optimiser's state."""

import math
from typing import Annotated, Any, NamedTuple

from briskmlp.engine.simd.elementary import exp
from briskmlp.engine.simd.jit import inline
from briskmlp.engine.simd.loops import independent
from briskmlp.engine.simd.pointers import Doubles, fma, real

from .structures import Span, Step

NEVER, IF_WORSE, ALWAYS = range(3)  # when Rprop takes its last move back


class SgdSettings(NamedTuple):
    momentum: float
    nesterov: float  # whether to look ahead (Sutskever et al. 2013)


class AdamSettings(NamedTuple):
    beta1: float
    beta2: float
    epsilon: float
    weight_decay: float
    log_beta1: float
    log_beta2: float


class RpropSettings(NamedTuple):
    min_step: float
    max_step: float
    undo: float  # NEVER, IF_WORSE or ALWAYS
    hold: float  # whether a flip of the gradient's sign keeps the weight from a new move


@inline
def _gradient(step: Step, span: Span, i: int) -> float:
    return fma(real(span.values, step.l2), span.values[i], span.gradient[i])


def keep(step: Step, span: Span, no_settings: Doubles) -> None:
    """Move nothing, and hand the gradient out as the state."""
    for i in range(independent(span.length)):
        span.state[i] = span.gradient[i]


def sgd(step: Step, span: Span, settings: Annotated[Any, SgdSettings]) -> None:
    w, velocity = span.values, span.state
    rate, momentum = real(w, step.rate), real(w, settings[0].momentum)
    nesterov = settings[0].nesterov != 0
    if momentum == 0:
        for i in range(independent(span.length)):
            w[i] -= rate * _gradient(step, span, i)
        return
    for i in range(independent(span.length)):
        g = _gradient(step, span, i)
        velocity[i] = v = momentum * velocity[i] + g
        w[i] -= rate * (g + momentum * v if nesterov else v)


def adam(step: Step, span: Span, settings: Annotated[Any, AdamSettings]) -> None:
    w, mean, square = span.values, span.state, span.state + span.size
    given = settings[0]
    rate_factor, epsilon_factor = _corrections(step, given)
    rate, floor = real(w, step.rate * rate_factor), real(w, given.epsilon * epsilon_factor)
    shrink = real(w, 1 - step.rate * given.weight_decay * step.decays)
    old1, new1 = real(w, given.beta1), real(w, 1 - given.beta1)
    old2, new2 = real(w, given.beta2), real(w, 1 - given.beta2)
    for i in range(independent(span.length)):
        g = _gradient(step, span, i)
        mean[i] = m = fma(new1, g, old1 * mean[i])
        square[i] = v = fma(new2 * g, g, old2 * square[i])
        w[i] = shrink * w[i] - rate * m / (math.sqrt(v) + floor)


@inline
def _corrections(step: Step, given: AdamSettings) -> tuple[float, float]:
    """For both moments' start at zero. They take longer to work out than a short span does."""
    memo = step.memo
    if memo[0] != step.number:
        warm1 = 1 - exp(step.number * given.log_beta1)
        warm2 = math.sqrt(1 - exp(step.number * given.log_beta2))
        memo[0], memo[1], memo[2] = step.number, warm2 / warm1, warm2
    return memo[1], memo[2]


def rprop(step: Step, span: Span, settings: Annotated[Any, RpropSettings]) -> None:
    """Riedmiller and Braun 1993; the four variants are as in Igel and Hüsken 2000."""
    w, given = span.values, settings[0]
    sizes, previous, moves = span.state, span.state + span.size, span.state + 2 * span.size
    least, most = real(w, given.min_step), real(w, given.max_step)
    undo = given.undo == ALWAYS or (given.undo == IF_WORSE and step.worse)
    hold = given.hold != 0
    zero, grow, shrink = real(w, 0), real(w, 1.2), real(w, 0.5)
    for i in range(independent(span.length)):
        g, before, size, last = _gradient(step, span, i), previous[i], sizes[i], moves[i]
        along = g if before > zero else -g if before < zero else zero  # a product could underflow
        flipped = along < zero
        size = min(size * grow, most) if along > zero else size
        size = max(size * shrink, least) if flipped else size
        g = zero if flipped & hold else g
        move = -size if g > zero else size if g < zero else g  # NaN must show in the weight
        move = -last if flipped & undo else move
        w[i] += move
        sizes[i], previous[i], moves[i] = size, g, move
