"""Digits as they are written in much of the world, and rarely in MNIST, which is American.

No distortion turns a plain 1 into one with an upstroke, so augmentation adds some drawn examples.
"""

import numpy as np

Stroke = list[tuple[float, float]]
SIDE, BOX = 28, 20

# Each form is some strokes, through points (x, y) with y pointing down. Their corners are rounded.
_STEM: Stroke = [(6, 0), (5.5, 10)]
_BOWL: Stroke = [(6, 1), (3, -0.5), (0, 1.5), (0.5, 5), (4, 4.5), (6, 1)]
FORMS: list[tuple[int, list[Stroke]]] = [
    (1, [[(2.5, 4), (4.5, 2.2), (6, 0)], _STEM]),  # an upstroke
    (1, [[(1, 5.5), (4, 3), (6, 0)], _STEM]),
    (1, [[(3, 3), (6, 0)], _STEM, [(2.5, 10), (9, 10)]]),  # and a foot
    (4, [[(4, 0), (0.5, 6), (0, 7.5), (7, 6.5)], [(4.5, 4.5), (4, 10)]]),  # open, with a short stem
    (4, [[(4, 0), (0.5, 5), (0, 6.8), (3, 6.5), (5, 4.5)], [(5, 4.5), (3.8, 10)]]),  # in one stroke
    (7, [[(0, 0.3), (6, 0)], [(6, 0), (2.5, 10)], [(1, 5.2), (7.5, 5)]]),  # a bar
    (9, [_BOWL, [(6, 1), (6.3, 7), (4.5, 10.5), (0, 9.5)]]),  # a hooked tail
    (9, [_BOWL, [(6, 1), (6.8, 8), (4, 10.2), (-1.5, 10)]]),
]


def draw_digits(count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Rows of pixels in MNIST's style, and their digits."""
    random = np.random.default_rng(seed)
    forms = [FORMS[i % len(FORMS)] for i in range(count)]
    pixels = [_draw(strokes, random) for _, strokes in forms]
    return np.array(pixels, np.uint8), np.array([digit for digit, _ in forms])


def _draw(strokes: list[Stroke], random: np.random.Generator) -> np.ndarray:
    # Strokes that share a point still share it after the jitter.
    moved = {point: random.normal(point, 0.4) for stroke in strokes for point in stroke}
    lean = np.array([[random.uniform(0.7, 1.25), 0], [random.uniform(-0.3, 0.1), 1]])
    lines = [_rounded(np.array([moved[point] for point in stroke])) @ lean for stroke in strokes]
    starts, ends = np.vstack([line[:-1] for line in lines]), np.vstack([line[1:] for line in lines])
    pen, lengths = random.uniform(2, 3), np.hypot(*(ends - starts).T)
    centre = np.average((starts + ends) / 2, 0, lengths)
    scale = (BOX - pen) / np.ptp(np.vstack(lines), axis=0).max()
    a, b = (((points - centre) * scale + SIDE / 2) @ [1, 1j] for points in (starts, ends))
    grid = (np.arange(SIDE) + 1j * np.arange(SIDE)[:, None]).reshape(-1, 1)
    distance = abs(grid - a - (b - a) * ((grid - a) / (b - a)).real.clip(0, 1)).min(1)
    return 255 * (pen / 2 + 0.5 - distance).clip(0, 1)


def _rounded(points: np.ndarray) -> np.ndarray:
    """Cut each corner (Chaikin 1974)."""
    if len(points) < 3:
        return points
    starts, ends = points[:-1], points[1:]
    cuts = np.stack([0.75 * starts + 0.25 * ends, 0.25 * starts + 0.75 * ends], 1)
    return np.vstack([points[:1], cuts.reshape(-1, 2)[1:-1], points[-1:]])
