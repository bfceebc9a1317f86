"""Digits as they are written in much of the world, and rarely in MNIST, which is American.

No distortion turns a plain 1 into one with an upstroke, so augmentation adds some drawn examples.
Each is put together from parts, chosen and jittered at random. Every digit has some, so that a
drawn look says nothing about the class.
"""

import numpy as np

from briskmlp.data.catalogue import Style
from briskmlp.models.glyphs import Shape

from .pen import draw, rounded

# A stroke runs through points (x, y), with y pointing down and a digit 10 high. Its corners are
# rounded, so a sharp one is where two strokes share a point. A digit is a list of parts, and a
# part is a list of alternatives, each of which is some strokes or none.
Stroke = list[tuple[float, float]]
Part = list[list[Stroke]]

# fmt: off
_ONE: list[Part] = [
    [[[(6, 0), (5.5, 10)]]],
    [  # an upstroke
        [[(3.8, 2), (6, 0)]],
        [[(2.2, 3.6), (4.5, 2), (6, 0)]],
        [[(1, 5.5), (4, 3), (6, 0)]],
        [[(2.5, 7), (6, 0)]],
    ],
    [  # a base
        [], [],
        [[(3.5, 10), (7.8, 10)]],
        [[(2, 10.2), (9.3, 9.7)]],
        [[(5.5, 10), (2.5, 10.3)], [(2.5, 10.3), (9, 9.5)]],
    ],
]
_NINE: list[Part] = [
    [  # a bowl, closed or open
        [[(6, 1), (3, -0.7), (-0.5, 1.5), (0.5, 5.3), (4, 4.5), (6, 1)]],
        [[(4.5, 0), (1.5, -0.3), (-0.5, 2.5), (1.5, 4.7), (5, 3.5), (6, 1)]],
        [[(6, 1), (4, -0.7), (0.5, 0.5), (1, 3.6), (4.5, 3), (6, 1)]],
    ],
    [  # a hooked tail
        [[(6, 1), (6.3, 7), (4.5, 10.5), (0, 9.5)]],
        [[(6, 1), (6.8, 8), (4, 10.2), (-1.5, 10)]],
        [[(6, 1), (5.3, 3.5), (7, 7), (4, 10.4), (0, 9.5)]],
        [[(6, 1), (6.2, 5), (4.5, 8.5), (1.5, 10)]],
    ],
]
FORMS: list[tuple[int, list[Part]]] = [
    (1, _ONE), (1, _ONE), (1, _ONE), (9, _NINE), (9, _NINE),
    (0, [[  # closed past its start, or left open
        [[(3.5, 0), (0, 2), (-0.5, 9), (4, 10.8), (7, 6), (6, 0), (2, 0.3), (0.5, 3)]],
        [[(2, 0.5), (-0.5, 4), (0, 10), (5, 10.3), (7, 4), (5, -0.3), (2.5, 1), (3, 4)]],
        [[(2.5, 0), (0, 3), (0, 10), (5, 10.3), (7, 4), (4.5, 0.3)]],
    ]]),
    (2, [
        [
            [[(0.5, 2.5), (2, -0.4), (6, 0), (5, 5), (0, 10)]],
            [[(2, 3), (0.5, 1.8), (3, -0.5), (6, 1), (4, 6), (0, 10)]],
        ],
        [[[(0, 10), (6.5, 9.7)]], [[(0, 10), (0, 7.5), (3, 8), (5, 10.3), (7.5, 9.5)]]],
    ]),
    (3, [
        [
            [[(0.5, 1.3), (3, -0.5), (6, 1), (4.5, 4), (2, 4.5)]],
            [[(0.5, 0), (5.5, 0)], [(5.5, 0), (2, 4.5)]],
        ],
        [[[(2, 4.5), (6, 4.5), (6.3, 9), (2, 10.4), (-0.5, 9)]]],
    ]),
    (4, [  # open
        [[[(3.5, 0), (0.5, 5), (-0.3, 7.5), (7, 6.5)]], [[(2, 0), (0, 5), (0, 8), (5.5, 7)]]],
        [[[(4.7, 4.5), (4, 10)]], [[(5, 2.5), (3.8, 10)]], [[(7.5, 2), (6.8, 11)]]],
    ]),
    (4, [  # in one stroke
        [[[(3.5, 0), (0.3, 4.5), (0, 7.5), (3.3, 7), (5, 4.3)]]],
        [[[(5, 4.3), (3.8, 10)]], [[(5, 4.3), (4, 7.5), (4.5, 10)]]],
    ]),
    (5, [
        [
            [[(1.5, 0.3), (0.5, 4.5)], [(0.5, 4.5), (4, 3.3), (6.3, 7), (3.5, 10.5), (-0.5, 9.3)]],
            [[(1.5, 0.3), (0, 3.3), (5.5, 5), (5.5, 9.7), (0, 10)]],
        ],
        [[[(1.5, 0.3), (7, 0)]], [[(2.8, 0.5), (8, -0.5)]]],  # its flag, joined or not
    ]),
    (6, [[
        [[(5, 0), (1.5, 2), (-0.5, 8), (3, 10.7), (6.5, 8), (4.5, 5), (0.5, 7.5)]],
        [[(3, 0), (0.5, 5), (1, 10.3), (5.5, 9.7), (5, 6.3), (-1, 8.5)]],
    ]]),
    (7, [
        [
            [[(0, 0.3), (6, 0)]],
            [[(1.5, 0.8), (6, 0)]],
            [[(0, 2), (0.5, 0)], [(0.5, 0), (3, 0.8), (6, 0)]],
        ],
        [[[(6, 0), (2.5, 10)]], [[(6, 0), (5, 5), (3.8, 10)]]],
        [[[(1, 5.2), (7.5, 5)]], [[(2, 6), (8, 5)]], [[(0.5, 6.5), (7, 6.3)]]],  # a bar
    ]),
    (8, [[  # closed, or open at the top
        [[(5, 1), (3, -0.5), (0, 1.5), (6, 7), (4, 10.5), (0, 9.5), (1, 6), (6, 1)]],
        [[(2, 0), (0, 2), (5.5, 6.5), (4, 10.5), (0, 9.7), (1.5, 5.5), (6.5, 0.3)]],
        [[(1, 1), (4, -0.7), (6, 1.5), (0, 7), (2, 10.7), (6, 9), (4.5, 5.5), (0.5, 2)]],
    ]]),
]
# fmt: on


def draw_digits(
    count: int, style: Style, shape: Shape, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Pixels shaped (count, height, width), and their digits."""
    forms = [FORMS[i % len(FORMS)] for i in range(count)]
    pens = 0.1 + 0.16 * random.random(count) ** 2  # most are fine, and a few so broad as to blot
    pixels = [
        draw(_varied(parts, random), pen, style, shape)
        for (_, parts), pen in zip(forms, pens, strict=True)
    ]
    return np.array(pixels, np.uint8).reshape(count, *shape), np.array([d for d, _ in forms], int)


def _varied(parts: list[Part], random: np.random.Generator) -> list[np.ndarray]:
    strokes = [stroke for part in parts for stroke in part[random.integers(len(part))]]
    # Strokes that share a point still share it after the jitter.
    moved = {point: random.normal(point, 0.5) for stroke in strokes for point in stroke}
    curves = [rounded(np.array([moved[point] for point in stroke])) for stroke in strokes]
    # Proportions differ too: the middle moves by up to a sixth of each side, and the edges stay.
    points, pull = np.vstack(curves), random.uniform(-0.7, 0.7, 2)
    low, high = points.min(0), points.max(0)
    curves = [curve + pull * (curve - low) * (high - curve) / (high - low) for curve in curves]
    lean = np.array([[random.uniform(0.55, 1.35), 0], [random.uniform(-0.45, 0.1), 1]])
    return [curve @ lean for curve in curves]
