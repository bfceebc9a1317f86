"""Which rows each network trains on, and which it is judged on."""

import math
from typing import NamedTuple

import numpy as np

from .settings import Settings


class Fold(NamedTuple):
    train: np.ndarray | None  # None: every row
    held_out: np.ndarray | None


def make_folds(targets: np.ndarray, settings: Settings) -> list[Fold]:
    """Each network holds out other rows: spread over the classes, but never a class's last."""
    count, share = settings.networks or 1, settings.validation
    if not share or len(targets) < 2:
        return [Fold(None, None)] * count
    random, size = np.random.default_rng(settings.seed), math.ceil(share * len(targets) - 1e-9)
    wanted = min(len(targets), size * count)
    turns = max(1, round(wanted / size))  # so many folds differ
    if turns == 1:
        wanted = size
    candidates = random.choice(len(targets), wanted, replace=False)
    if targets.ndim == 1:
        candidates = candidates[np.argsort(targets[candidates], kind="stable")]
    rows, folds = np.arange(len(targets), dtype=np.int32), []
    for i in range(count):
        keep = np.ones(len(targets), bool)
        keep[candidates[i % turns :: turns]] = False
        if targets.ndim == 1:
            left = np.bincount(targets[keep], minlength=targets.max() + 1)
            keep |= (left == 0)[targets]
        is_split = keep.any() and not keep.all()
        folds.append(Fold(rows[keep], rows[~keep]) if is_split else Fold(None, None))
    return folds
