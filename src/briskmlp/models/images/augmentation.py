"""The examples that an image model trains on when `augment` is on."""

import numpy as np

from briskmlp.engine.stepper import Examples

from .continental import SIDE, draw_digits
from .distortion import distorted

DRAWN_SHARE, MOST_DRAWN = 0.02, 400


def augmented(
    examples: Examples, style: str, shape: tuple[int, int], classes: np.ndarray, strength: float
) -> Examples:
    """With every image distorted afresh in each epoch and, for digits, with continental forms."""
    pixels, labels, rows = examples.rows.data, examples.targets, examples.subset
    drawn = None
    is_digits = (style, shape) == ("mnist", (SIDE, SIDE)) and classes.tolist() == list(range(10))
    if is_digits and (count := round(DRAWN_SHARE * examples.length)):
        drawn, digits = draw_digits(min(count, MOST_DRAWN), seed=0)
        rows = np.arange(len(labels)) if rows is None else rows
        rows = np.concatenate([rows, len(labels) + np.arange(count) % len(drawn)]).astype(np.int32)
        labels = np.concatenate([labels, digits], dtype=np.int32)
    return Examples(distorted(pixels, shape, strength, drawn), labels, None, rows)
