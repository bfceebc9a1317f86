"""The examples that an image model trains on when `augment` is on."""

import numpy as np

from briskmlp.data.catalogue import Style
from briskmlp.engine.stepper import Examples

from .continental import draw_digits
from .distortion import ANY_OF_POOL, distorted
from .scribbles import elbows, pairs, scribbles

DIGITS = list("0123456789")
RAREST = 0.5, 0.25, 0.12, 0.06  # an image is shown once more for each of these shares it is in
# Made-up rows in an epoch, as shares of the real ones, and the most images that are made for them.
DRAWN_SHARE, MOST_DRAWN = 0.1, 3200
SCRIBBLE_SHARE, MOST_SCRIBBLES = 0.13, 128_000
SCRIBBLE_USES = 7  # in a whole run: a scribble that is shown much more often is learned by heart
SCRIBBLE_WEIGHT = 2.0  # in the loss, which costs less time than more rows would


def augmented(
    examples: Examples,
    style: Style,
    shape: tuple[int, int],
    classes: np.ndarray,
    strength: float,
    epochs: int,
) -> Examples:
    """With every image distorted afresh in each epoch, unusual ones repeated, and some made up.

    A model of digits gets continental forms. A model of digits or Latin letters gets scribbles,
    whose target is the same for every class: that lowers its confidence in whatever looks like
    them, and does not change which class is likeliest.
    """
    pixels, labels = examples.rows.data, [str(label) for label in classes]
    real = np.arange(len(pixels)) if examples.subset is None else examples.subset
    real = _favouring_the_rare(real, pixels, examples.targets)
    codes = examples.targets[real]
    weights = None if examples.weights is None else examples.weights[real]
    if style == "plain" or not all(len(x) == 1 and x.isascii() and x.isalnum() for x in labels):
        return Examples(distorted(pixels, shape, strength, real), codes, weights)

    # The rows of an epoch are the real ones, then the drawn ones, then the scribbles.
    random, is_digits = np.random.default_rng(0), labels == DIGITS
    drawn_rows = round(DRAWN_SHARE * len(real)) if is_digits else 0
    scribble_rows = round(SCRIBBLE_SHARE * len(real))
    drawn, digits = draw_digits(min(drawn_rows, MOST_DRAWN), style, shape, random)
    picks = np.resize(np.arange(len(drawn)), drawn_rows)
    sources = np.concatenate([real, len(pixels) + picks, np.full(scribble_rows, ANY_OF_POOL)])
    codes = np.append(codes, digits[picks])

    targets = np.full((len(sources), len(labels)), 1 / len(labels), np.float32)
    targets[: len(codes)] = np.eye(len(labels), dtype=np.float32)[codes]
    row_weights = np.ones(len(sources), np.float32)
    row_weights[: len(real)] = 1 if weights is None else weights
    row_weights[len(codes) :] = SCRIBBLE_WEIGHT

    count = min(scribble_rows * epochs // SCRIBBLE_USES + 1, MOST_SCRIBBLES)
    pool = [scribbles(count, style, shape, random)]
    if is_digits:
        pool.append(elbows(count // 60, style, shape, random))
    halves = pixels[random.choice(real, 2 * (count // 25))].astype(np.uint8)
    pool += [pairs(halves.reshape(-1, *shape), style, random)] * 2
    extra = np.concatenate([drawn, *pool])
    rows = distorted(pixels, shape, strength, sources, extra, len(extra) - len(drawn))
    return Examples(rows, targets, row_weights / row_weights.mean())


def _favouring_the_rare(rows: np.ndarray, pixels: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The rows, and again those least like their class's mean: other people write like those."""
    repeated, by_class = [rows], rows[np.argsort(labels[rows], kind="stable")]
    for own in np.split(by_class, np.flatnonzero(np.diff(labels[by_class])) + 1):
        images = pixels[own].astype(np.float32)
        likeness = np.einsum("ij,j->i", images, images.mean(0))
        likeness /= np.linalg.norm(images, axis=1) + 1
        rarest_first = own[np.argsort(likeness, kind="stable")]
        repeated += [rarest_first[: int(share * len(own))] for share in RAREST]
    return np.concatenate(repeated)
