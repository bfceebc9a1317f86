"""Update rules: each moves a span of parameters, given their gradient and the optimiser's state."""

import math

from briskmlp.engine.simd.elementary import exp
from briskmlp.engine.simd.loops import independent
from briskmlp.engine.simd.pointers import real

from .structures import Span, Step

NEVER, IF_WORSE, ALWAYS = range(3)  # when Rprop takes its last move back


def keep(step: Step, span: Span) -> None:
    """Move nothing, and hand the gradient out as the state."""
    for i in range(independent(span.length)):
        span.state[i] = span.gradient[i]


def sgd(step: Step, span: Span) -> None:
    """Settings: momentum, and whether to look ahead (Nesterov; Sutskever et al. 2013)."""
    w, gradient, velocity = span.values, span.gradient, span.state
    rate, momentum, nesterov = real(w, step.rate), real(w, step.settings[0]), step.settings[1] != 0
    if momentum == 0:
        for i in range(independent(span.length)):
            w[i] -= rate * gradient[i]
        return
    for i in range(independent(span.length)):
        g = gradient[i]
        velocity[i] = v = momentum * velocity[i] + g
        w[i] -= rate * (g + momentum * v if nesterov else v)


def adam(step: Step, span: Span) -> None:
    """Settings: both betas, epsilon, the decoupled decay, and the logarithms of the betas."""
    w, gradient, mean, square = span.values, span.gradient, span.state, span.state + span.size
    beta1, beta2, epsilon, decay = (
        step.settings[0],
        step.settings[1],
        step.settings[2],
        step.settings[3],
    )
    # Both moments start at zero. The corrections for that go into the rate and epsilon.
    warm1 = 1 - exp(step.number * step.settings[4])
    warm2 = math.sqrt(1 - exp(step.number * step.settings[5]))
    rate, floor = real(w, step.rate * warm2 / warm1), real(w, epsilon * warm2)
    shrink = real(w, 1 - step.rate * decay * step.decays)
    old1, new1 = real(w, beta1), real(w, 1 - beta1)
    old2, new2 = real(w, beta2), real(w, 1 - beta2)
    for i in range(independent(span.length)):
        g = gradient[i]
        mean[i] = m = old1 * mean[i] + new1 * g
        square[i] = v = old2 * square[i] + new2 * g * g
        w[i] = shrink * w[i] - rate * m / (math.sqrt(v) + floor)


def rprop(step: Step, span: Span) -> None:
    """Settings: least and most step, when to undo, and whether a sign flip holds the weight still.

    Riedmiller and Braun 1993; the four variants are as in Igel and Hüsken 2000.
    """
    w, gradient = span.values, span.gradient
    sizes, previous, moves = span.state, span.state + span.size, span.state + 2 * span.size
    least, most = real(w, step.settings[0]), real(w, step.settings[1])
    undo = step.settings[2] == ALWAYS or (step.settings[2] == IF_WORSE and step.worse)
    hold = step.settings[3] != 0
    zero, grow, shrink = real(w, 0), real(w, 1.2), real(w, 0.5)
    for i in range(independent(span.length)):
        g, before, size, last = gradient[i], previous[i], sizes[i], moves[i]
        along = g if before > zero else -g if before < zero else zero  # a product could underflow
        flipped = along < zero
        size = min(size * grow, most) if along > zero else size
        size = max(size * shrink, least) if flipped else size
        g = zero if flipped & hold else g
        move = -size if g > zero else size if g < zero else g  # NaN must show in the weight
        move = -last if flipped & undo else move
        w[i] += move
        sizes[i], previous[i], moves[i] = size, g, move
