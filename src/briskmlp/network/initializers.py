"""Starting weights. Each initialiser gives one layer's matrix and biases."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
from numpy.random import Generator

from briskmlp.checks import choose

from .activations import Activation

Start = tuple[np.ndarray, np.ndarray]  # a layer's weights and biases


def _between(random: Generator, limit: float, *shape: int) -> np.ndarray:
    values = random.random(shape, np.float32)
    values -= 0.5
    values *= 2 * limit
    return values


def uniform(random: Generator, fan_in: int, fan_out: int) -> Start:
    return _between(random, 0.5, fan_out, fan_in), _between(random, 0.5, fan_out)


def glorot(random: Generator, fan_in: int, fan_out: int) -> Start:
    """Keeps signals and gradients the same size through tanh (Glorot and Bengio 2010)."""
    return _between(random, math.sqrt(6 / (fan_in + fan_out)), fan_out, fan_in), np.zeros(fan_out)


def he(random: Generator, fan_in: int, fan_out: int) -> Start:
    """Keeps signals the same size through ReLU (He et al. 2015)."""
    return _between(random, math.sqrt(6 / fan_in), fan_out, fan_in), np.zeros(fan_out)


def nguyen_widrow(random: Generator, fan_in: int, fan_out: int) -> Start:
    """Spreads the units' steep regions over the inputs (Nguyen and Widrow 1990)."""
    weights, biases = uniform(random, fan_in, fan_out)
    lengths = np.sqrt(np.einsum("ij,ij->i", weights, weights) + biases**2)
    scale = 0.7 * fan_out ** (1 / fan_in) / lengths
    weights *= scale[:, None]
    return weights, biases * scale


# name: the rules for the first layer, for later hidden layers and for the output layer
INITIALIZERS: dict[str, tuple[Callable[[Generator, int, int], Start], ...]] = {
    "nguyen_widrow": (nguyen_widrow, uniform, uniform),
    "uniform": (uniform, uniform, uniform),
    "glorot": (glorot, glorot, glorot),
    "he": (he, he, glorot),  # no ReLU follows the output layer
}


def initialize(name: str, sizes: Sequence[int], first: Activation, seed: int) -> list[Start]:
    if name == "auto":
        bounded = math.isfinite(first.reach[1]) and first.name != "gaussian"
        rectified = first.name in ("relu", "leaky_relu", "silu")
        name = "nguyen_widrow" if bounded else "he" if rectified else "glorot"
    for_first, for_later, for_output = choose("initializer", name, INITIALIZERS)
    rules = [for_later if i else for_first for i in range(len(sizes) - 2)] + [for_output]
    random = np.random.default_rng(seed)
    return [rule(random, *shape) for rule, shape in zip(rules, pairwise(sizes), strict=True)]
