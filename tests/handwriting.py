"""A digit model for the tests of pictures, and digits that it has never seen."""

from functools import cache

import numpy as np
from PIL import Image

from benchmarks.photos import from_pixels
from briskmlp.data.datasets import Images, load_dataset
from briskmlp.models.images.building import image_fitting
from briskmlp.training.settings import Settings

_PIXELS, _LABELS, _ = load_dataset("digits")
TRAINED = 4000
UNSEEN, UNSEEN_LABELS = _PIXELS[TRAINED:], _LABELS[TRAINED:]


@cache
def digit_model():
    """By the default recipe. Tests must not change it."""
    images = Images(_PIXELS[:TRAINED], _LABELS[:TRAINED], "mnist")
    return image_fitting(images, Settings(seed=0, validation=0, threads=1)).run()


@cache
def legible():
    """Unseen digits that the model is sure of, and right about, when they are clean."""
    sure = digit_model().predict_proba(UNSEEN)[np.arange(len(UNSEEN)), UNSEEN_LABELS] > 0.9
    return list(map(from_pixels, UNSEEN[sure])), list(map(str, UNSEEN_LABELS[sure]))


def written(text, height=60):
    """Lines of digits in black on white. A space leaves a wide gap."""
    glyphs, labels = legible()
    lines = text.split("\n")
    page = Image.new(
        "L", (height * (2 * max(map(len, lines)) + 1), height * (2 * len(lines) + 1)), 255
    )
    for row, line in enumerate(lines):
        left = height
        for digit in line:
            if digit == " ":
                left += 2 * height
                continue
            glyph = glyphs[labels.index(digit)](height, None)
            page.paste(0, (left, height * (1 + 2 * row)), glyph)
            left += glyph.width + height // 4
    return page
