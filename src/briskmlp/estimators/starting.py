"""scikit-learn's starting weights."""

import math
import threading
from itertools import pairwise

from numpy.random import RandomState

from briskmlp.network.activations import HALVES
from briskmlp.network.network import Network

# Each thread keeps a generator. To make one takes a tenth of a small fit, and to seed it far less.
_own = threading.local()


def is_binary(network: Network) -> bool:
    """scikit-learn gives two classes one logistic output, where we have two of softmax."""
    return network.output.name == "softmax" and network.sizes[-1] == 2


def draw_weights(networks: list[Network], seed: int | None) -> None:
    """Glorot's uniform rule, for the biases too. The draws are in scikit-learn's order, so one
    `random_state` gives the same network in both."""
    random = _own.random = getattr(_own, "random", None) or RandomState()
    random.seed(seed)
    for network in networks:
        _draw(network, random)


def _draw(network: Network, random: RandomState) -> None:
    gain = 2 if any(activation.name == "sigmoid" for activation in network.hidden) else 6
    sizes = (*network.sizes[:-1], 1) if is_binary(network) else network.sizes
    coefs, intercepts = [], []
    for fan_in, fan_out in pairwise(sizes):
        limit = math.sqrt(gain / (fan_in + fan_out))
        coefs.append(random.uniform(-limit, limit, (fan_in, fan_out)))
        intercepts.append(random.uniform(-limit, limit, fan_out))
    if is_binary(network):
        coefs[-1], intercepts[-1] = coefs[-1] * HALVES, intercepts[-1] * HALVES
    network.state.layout.pack([matrix.T for matrix in coefs], intercepts, network.state.flat)
