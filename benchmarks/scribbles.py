"""How often a model is sure of what is no character.

    python -m benchmarks.scribbles MODEL

Training makes scribbles of its own (briskmlp.models.images.scribbles). These share no code with it.
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from scipy.interpolate import CubicSpline

import briskmlp

Random = np.random.Generator
TIME = np.linspace(0, 1, 120)


def zigzag(rng: Random) -> np.ndarray:
    return rng.random((8, 2))


def walk(rng: Random) -> np.ndarray:
    """A line whose curvature is a random walk."""
    heading = np.cumsum(np.cumsum(rng.normal(0, 0.06, 120)) + rng.normal(0, 0.2, 120))
    return np.cumsum(np.column_stack([np.cos(heading), np.sin(heading)]), 0)


def spline(rng: Random) -> np.ndarray:
    """A smooth curve through seven to ten random points."""
    count = rng.integers(7, 11)
    return CubicSpline(np.linspace(0, 1, count), rng.random((count, 2)))(TIME)


def swings(rng: Random) -> np.ndarray:
    """A hand that swings across and down, each by three slow waves."""
    turns, phases = rng.uniform(0.5, 3.5, (3, 2, 1)), rng.random((3, 2, 1))
    return (rng.uniform(0.4, 1, (3, 2, 1)) * np.sin(2 * np.pi * (turns * TIME + phases))).sum(0).T


def dash_or_dot(rng: Random) -> np.ndarray:
    return np.array([(0, 0), (1, rng.normal(0, 0.12))])


KINDS = zigzag, walk, spline, swings, dash_or_dot


def scribbled(kind: Callable[[Random], np.ndarray], count: int, seed: int) -> list[Image.Image]:
    """In black on white, with a pen of 3 to 10 pixels."""
    rng, found = np.random.default_rng([seed, KINDS.index(kind)]), []
    for _ in range(count):
        points, pen = kind(rng), int(rng.integers(3, 11))
        size = rng.choice([pen, rng.uniform(40, 150)]) if kind is dash_or_dot else 150
        points = (points - points.min(0)) * size / np.ptp(points, axis=0).max() + 25
        found.append(Image.new("L", (200, 200), 255))
        ImageDraw.Draw(found[-1]).line(points.ravel().tolist(), 0, pen, "curve")
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", type=Path)
    parser.add_argument("--pictures", type=int, default=1000, help="of each kind")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()

    model = briskmlp.load(arguments.model)
    for kind in KINDS:
        pictures = scribbled(kind, arguments.pictures, arguments.seed)
        sure = model.predict_proba(pictures).max(1) > 0.8
        print(f"{kind.__name__:<12} {sure.mean():.1%} get over 80%")


if __name__ == "__main__":
    main()
