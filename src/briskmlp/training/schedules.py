"""Learning-rate schedules: from how far a run has come (0 to 1) to a factor on the rate."""

from collections.abc import Callable

import numpy as np

WARM_UP = 0.2


def constant(progress: np.ndarray) -> np.ndarray:
    return np.ones(len(progress))


def cosine(progress: np.ndarray) -> np.ndarray:
    """Half a cosine wave, from 1 down to 0 (Loshchilov and Hutter 2017)."""
    return (1 + np.cos(np.pi * progress)) / 2


def one_cycle(progress: np.ndarray) -> np.ndarray:
    """Up from 1/25 to 1 over the first fifth, then down to 0 (Smith and Topin 2019)."""
    rising = 1 - 0.96 * cosine(progress / WARM_UP)
    return np.where(progress < WARM_UP, rising, cosine((progress - WARM_UP) / (1 - WARM_UP)))


SCHEDULES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "constant": constant,
    "cosine": cosine,
    "one_cycle": one_cycle,
}
