"""What the recipes for tables and images share: the optimiser's defaults, and new networks."""

import math
import secrets
from typing import Any

from briskmlp.network.losses import PARAMETERS
from briskmlp.network.network import Network
from briskmlp.training.settings import Settings

FEWEST_TO_HOLD_OUT = 30  # rows
MOST_HELD_OUT = 20_000  # more would only sharpen a score that is sharp enough


def with_optimizer(settings: Settings, batch: int, epochs: int, adam_rate: float) -> Settings:
    settings = settings.over(optimizer="adam", seed=secrets.randbits(32))
    if settings.optimizer in ("rprop", "lbfgs"):  # they take full batches
        return settings.over(epochs=500)
    if settings.optimizer == "sgd":
        rate = 0.1 if settings.activation == "sigmoid" else 0.02
        settings = settings.over(learning_rate=rate, momentum=0.9)
    return settings.over(
        learning_rate=adam_rate, schedule="one_cycle", batch_size=batch, epochs=epochs
    )


def share_held_out(rows: int, share: float) -> float:
    return min(share, MOST_HELD_OUT / rows) if rows >= FEWEST_TO_HOLD_OUT else 0.0


def batch_size(rows: int, most: int) -> int:
    return min(max(rows // 8, 16), most, rows)


def epoch_count(rows: int, usual: int, most_rows: int, least_rows: int) -> int:
    """`usual`, unless that shows the network too few rows in all, or too many."""
    return max(math.ceil(least_rows / rows), min(usual, round(most_rows / rows)), 3)


def new_network(settings: Settings, index: int, inputs: int, outputs: int, scales: Any) -> Network:
    """The `index`-th of a model's networks, with each input multiplied by its entry in `scales`."""
    network = Network(
        [inputs, *(settings.hidden or ()), outputs],
        seed=(settings.seed or 0) + index * 2**32,
        **settings.given("activation", "output", "loss", "initializer", "label_smoothing"),
        **settings.given(*PARAMETERS),
    )
    network.input_scales[:] = scales
    return network
