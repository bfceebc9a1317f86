"""Made-up glyphs that are no character. Trained to give these even odds, a model learns doubt."""

import numpy as np
from scipy import ndimage

from briskmlp.data.catalogue import Style
from briskmlp.models.glyphs import Shape, restyle
from briskmlp.models.glyphs.marks import bounds

from .pen import draw, rounded

Random = np.random.Generator


def scribbles(count: int, style: Style, shape: Shape, random: Random) -> np.ndarray:
    """Zigzags, loops, hatching, dashes, blots and blanks, shaped (about count, height, width)."""
    # Most are of the kinds that can pass for a character. The others are soon learned.
    loose = [_zigzag] * 7 + [_tangle] * 6 + [_loops] * 7 + [_wandering] * 9
    kinds = [*loose, _coil, _hatching, _dash, _blot, _sticks]
    pixels = np.zeros((count // 8 + 1, *shape), np.uint8)
    turned = pixels.copy()
    for i in range(len(pixels) - 1 - count // 2000):  # the last ones stay blank
        kind = kinds[i % len(kinds)]
        pen = random.uniform(0.3, 1) if kind is _blot else random.uniform(0.09, 0.14)
        pixels[i] = turned[i] = draw(kind(random), pen, style, shape)
        if kind in loose and shape[0] == shape[1]:  # a dash on its end would be a 1
            turned[i] = pixels[i].T
    pixels = np.concatenate([pixels, turned])
    for axis in (1, 2):  # mirrored about the pixel on which glyphs are centred
        pixels = np.concatenate([pixels, np.roll(np.flip(pixels, axis), 1, axis)])
    return pixels


def pairs(images: np.ndarray, style: Style, random: Random) -> np.ndarray:
    """Each two images side by side as one glyph, which is how a missed cut in a line looks."""
    count, (height, width) = len(images) // 2, images.shape[1:]
    pixels = np.zeros((count, height, width), np.uint8)
    for i in range(count):
        canvas, left = np.zeros((height + 4, 2 * width + 4), np.uint8), 0
        for image in images[2 * i : 2 * i + 2]:
            if image.any():
                box, top = bounds(image > image.max() // 3), random.integers(5)
                place = canvas[top : top + height, left : left + box.width]
                np.maximum(place, image[:, box.left : box.right], out=place)
                left = max(left + box.width + int(random.integers(-2, 4)), 0)
        canvas = ndimage.grey_dilation(canvas, 2)  # as its pen is, once the pair is prepared
        pixels[i] = restyle(canvas, style, (height, width))
    return pixels


def elbows(count: int, style: Style, shape: Shape, random: Random) -> np.ndarray:
    """The first stroke of an open 4, which on its own would pass for a 1 or a 6."""
    pixels = np.zeros((count, *shape), np.uint8)
    for i in range(count):
        points = np.array([(random.uniform(0, 6), 0), (0, 7), (0, 10), (random.uniform(4, 10), 9)])
        pixels[i] = draw(
            [rounded(random.normal(points, 0.6))], random.uniform(0.1, 0.15), style, shape
        )
    return pixels


def _zigzag(random: Random) -> list[np.ndarray]:
    return [random.random((random.integers(6, 10), 2)) * (random.uniform(0.7, 1), 1)]


def _tangle(random: Random) -> list[np.ndarray]:
    return [rounded(random.random((random.integers(8, 15), 2)))]


def _loops(random: Random) -> list[np.ndarray]:
    """Smoothed noise: a hand that goes round about twice."""
    noise = random.normal(size=(random.integers(22, 40), 2))
    return [ndimage.gaussian_filter1d(noise, 2, axis=0, mode="wrap")]


def _wandering(random: Random) -> list[np.ndarray]:
    """A smooth line whose curvature drifts. Where that stays high, it curls up into a knot."""
    sigma = random.uniform(1.5, 5)
    noise = random.normal(0, 1.3 * np.sqrt(sigma), random.integers(30, 60))
    heading = np.cumsum(ndimage.gaussian_filter1d(noise, sigma)) + random.uniform(0, 2 * np.pi)
    return [np.cumsum(np.column_stack([np.cos(heading), np.sin(heading)]), 0)]


def _coil(random: Random) -> list[np.ndarray]:
    """Loops that drift sideways, or wind inwards."""
    turns = random.uniform(2.3, 5)
    time = np.linspace(0, 1, 40)
    points = np.exp(2j * np.pi * (turns * time + random.random()))
    if random.random() < 0.5:
        points = points * time
    else:
        points += random.uniform(1, 2) * turns * time * np.exp(1j * random.normal(0, 0.4))
    return [np.column_stack([points.real, points.imag * random.uniform(0.7, 1.4)])]


def _hatching(random: Random) -> list[np.ndarray]:
    """To and fro, as when something is crossed out."""
    count = random.integers(6, 12)
    points = np.column_stack([np.linspace(0, random.uniform(0.8, 3), count), np.arange(count) % 2])
    return [_turned(points + random.normal(0, 0.1, points.shape), random.normal(0, 0.7))]


def _dash(random: Random) -> list[np.ndarray]:
    points = np.column_stack([np.linspace(0, 1, 4), random.normal(0, random.uniform(0, 0.12), 4)])
    return [_turned(rounded(points), random.uniform(-0.45, 0.45))]


def _blot(random: Random) -> list[np.ndarray]:
    return [random.random((3, 2)) * (1, random.uniform(0, 0.8))]


def _sticks(random: Random) -> list[np.ndarray]:
    """Crosses, stars and stray lines."""
    count, angle = random.integers(2, 5), random.uniform(0, np.pi)
    stick = np.array([[-1.0, 0], [1, 0]])
    return [
        _turned(stick, angle + np.pi * i / count) + random.normal(0, 0.04 * count**1.5, (2, 2))
        for i in range(count)
    ]


def _turned(points: np.ndarray, angle: float) -> np.ndarray:
    return points @ np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
