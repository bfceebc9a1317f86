"""Validation accuracy on recorded pen strokes, drawn at random sizes, places and pen widths.

    python benchmarks/strokes.py MODEL digits.jsonl

Each line of the file is {"label": "7", "strokes": [[[x, y], ...], ...]}, with y pointing down.
The strokes are for validation only: never train on them.
"""

import argparse
import json
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageOps

import briskmlp

CANVAS = 320


def draw_digits(path: str | Path, seed: int = 0) -> tuple[list[Image.Image], np.ndarray]:
    """Every digit in the file, in black on white, and its label."""
    rng = np.random.default_rng(seed)
    digits = [json.loads(line) for line in Path(path).read_text().splitlines()]
    pictures = [_draw(digit["strokes"], rng) for digit in digits]
    return pictures, np.array([int(digit["label"]) for digit in digits])


def invert(picture: Image.Image, rng: np.random.Generator) -> Image.Image:
    """White on black."""
    return ImageOps.invert(picture)


def shift(picture: Image.Image, rng: np.random.Generator) -> Image.Image:
    """Somewhere on a sheet twice as wide and half as tall again."""
    width, height = picture.size
    sheet = Image.new("L", (2 * width, 3 * height // 2), 255)
    sheet.paste(picture, (int(rng.integers(width)), int(rng.integers(height // 2))))
    return sheet


def shade(picture: Image.Image, rng: np.random.Generator) -> Image.Image:
    """Grey ink on grainy grey paper, lit from one side."""
    y, x = np.mgrid[-1 : 1 : picture.height * 1j, -1 : 1 : picture.width * 1j]
    angle = rng.uniform(0, 2 * np.pi)
    light = 160 + 45 * (x * np.cos(angle) + y * np.sin(angle)) - 15 * (x * x + y * y)
    seen = light * (0.35 + 0.65 * np.asarray(picture) / 255) + rng.normal(0, 5, light.shape)
    return Image.fromarray(seen.clip(0, 255).astype(np.uint8))


def _draw(strokes: list[list[list[int]]], rng: np.random.Generator) -> Image.Image:
    """A digit 25% to 85% of the canvas in size, with a pen 2% to 16% of the digit's."""
    points = np.concatenate(strokes)
    low, extent = points.min(0), np.ptp(points, axis=0)
    side = 2 * CANVAS  # drawn large and then reduced, for smooth edges
    size = rng.uniform(0.25, 0.85) * side
    pen = round(rng.uniform(0.02, 0.16) * size)
    scale = size / max(extent.max(), 1)
    corner = rng.uniform(pen / 2, side - pen / 2 - extent * scale)

    picture = Image.new("L", (side, side), 255)
    draw = ImageDraw.Draw(picture)
    for stroke in strokes:
        line = [(x, y) for x, y in (np.array(stroke) - low) * scale + corner]
        draw.line(line, fill=0, width=pen)
        for point in line:
            draw.circle(point, pen / 2, fill=0)
    return picture.reduce(2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", type=Path)
    parser.add_argument("strokes", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()

    model = briskmlp.load(arguments.model)
    pictures, labels = draw_digits(arguments.strokes, arguments.seed)
    rng = np.random.default_rng(arguments.seed)
    versions = {"as drawn": pictures} | {
        change.__name__: [change(picture, rng) for picture in pictures]
        for change in (invert, shift, shade)
    }
    for name, version in versions.items():
        right = np.asarray(model.predict(version)).astype(str) == labels.astype(str)
        print(f"{name:<9} validation accuracy {right.mean():.1%}")


if __name__ == "__main__":
    main()
