"""The examples that an image model trains on when `augment` is on."""

import numpy as np

from briskmlp.data.catalogue import Style
from briskmlp.engine.stepper import Examples

from .continental import draw_digits
from .distortion import ANY_OF_POOL, distorted
from .scribbles import elbows, pairs, scribbles

RAREST = 0.4, 0.2, 0.1, 0.05  # an image is shown once more for each of these shares that it is in
# Made-up rows in an epoch, as shares of the real ones, and the most images that are made for them.
DRAWN_SHARE, MOST_DRAWN = 0.07, 1500
SCRIBBLE_SHARE, MOST_SCRIBBLES, MOST_PAIRS = 0.2, 32_000, 1200
SCRIBBLE_WEIGHT = 2.1  # in the loss, which costs less time than more rows would


def augmented(
    examples: Examples, style: Style, shape: tuple[int, int], classes: np.ndarray, strength: float
) -> Examples:
    """With every image distorted afresh in each epoch, unusual ones repeated, and some made up.

    A model of digits gets continental forms. A model of digits or Latin letters gets scribbles,
    whose target is the same for every class: that lowers its confidence in whatever looks like
    them, and does not change which class is likeliest.
    """
    pixels, labels = examples.rows.data, [str(label) for label in classes]
    sources = np.arange(len(pixels)) if examples.subset is None else examples.subset
    sources = _favouring_the_rare(sources, pixels, examples.targets)
    targets, real = examples.targets[sources], len(sources)
    weights = None if examples.weights is None else examples.weights[sources]
    if style == "plain" or not all(len(x) == 1 and x.isascii() and x.isalnum() for x in labels):
        return Examples(distorted(pixels, shape, strength, sources), targets, weights)

    random, extra = np.random.default_rng(0), np.empty((0, *shape), np.uint8)
    pool_size = min(20 * real, MOST_SCRIBBLES)
    pool = [scribbles(pool_size, style, shape, random)]
    if labels == list("0123456789"):
        pool.append(elbows(pool_size // 60, style, shape, random))
        count = round(DRAWN_SHARE * real) + 1
        extra, digits = draw_digits(min(count, MOST_DRAWN), style, shape, random)
        picks = np.arange(count) % len(extra)
        sources = np.append(sources, len(pixels) + picks)
        targets = np.append(targets, digits[picks])

    some = pixels[random.choice(sources[:real], 2 * min(real, MOST_PAIRS))].astype(np.uint8)
    pool += [pairs(some.reshape(-1, *shape), style, random)] * 2
    count = round(SCRIBBLE_SHARE * real)
    sources = np.append(sources, np.full(count, ANY_OF_POOL))
    probabilities = np.zeros((len(sources), len(labels)), np.float32)
    probabilities[np.arange(len(targets)), targets] = 1
    probabilities[len(targets) :] = 1 / len(labels)
    row_weights = np.ones(len(sources), np.float32)
    row_weights[:real] = 1 if weights is None else weights
    row_weights[len(targets) :] = SCRIBBLE_WEIGHT
    extra = np.concatenate([extra, *pool])
    rows = distorted(pixels, shape, strength, sources, extra, sum(map(len, pool)))
    return Examples(rows, probabilities, row_weights / row_weights.mean())


def _favouring_the_rare(rows: np.ndarray, pixels: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The rows, and again those least like their class's mean: other people write like those."""
    repeated, by_class = [rows], rows[np.argsort(labels[rows], kind="stable")]
    for own in np.split(by_class, np.flatnonzero(np.diff(labels[by_class])) + 1):
        images = pixels[own].astype(np.float32)
        products = np.einsum("ij,j->i", images, images.mean(0))
        rarest_first = own[
            np.argsort(products / (np.linalg.norm(images, axis=1) + 1), kind="stable")
        ]
        repeated += [rarest_first[: int(share * len(own))] for share in RAREST]
    return np.concatenate(repeated)
