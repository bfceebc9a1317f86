"""How much is read rightly from made-up photographs and scans of real handwriting.

    python -m benchmarks.photos MODEL mnist          # the test images of a data set
    python -m benchmarks.photos MODEL digits.jsonl   # pen strokes, as in strokes.py

Each scene is tried with lone digits, with numbers of two to six, and with such numbers that have a
decimal point or comma. They must be wholly right.
"""

import argparse
import io
import json
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter
from scipy import ndimage

import briskmlp
from briskmlp.models.glyphs.marks import stroke_width

Random = np.random.Generator
Glyph = Callable[[int, Random], Image.Image]  # draws one digit in white on black, so many px high

SCENES = (
    "plain", "ruled", "squared", "boxes", "cell", "desk", "shadow", "specks", "pencil", "chalk",
    "touching",
)  # fmt: skip
SPACED = "boxes", "cell", "touching"  # these place each digit, and so have no amounts


def from_pixels(pixels: np.ndarray) -> Glyph:
    def glyph(height: int, rng: Random) -> Image.Image:
        large = Image.fromarray(pixels).resize((round(1.4 * height),) * 2, Image.Resampling.BICUBIC)
        return large.crop(large.point(lambda grey: grey > 40).getbbox())

    return glyph


def from_strokes(strokes: list[list[list[int]]]) -> Glyph:
    def glyph(height: int, rng: Random) -> Image.Image:
        points = np.concatenate(strokes)
        scale, pen = 3 * height / np.ptp(points, axis=0).max(), max(round(0.16 * height), 4)
        picture = Image.new("L", (3 * height + 2 * pen,) * 2)
        for stroke in strokes:
            line = (np.array(stroke) - points.min(0)) * scale + pen
            ImageDraw.Draw(picture).line(line.ravel().tolist(), 255, pen, "curve")
        return picture.crop(picture.getbbox()).reduce(3)

    return glyph


def with_separator(glyphs: Sequence[Glyph], place: int, separator: str) -> Glyph:
    """A whole amount as one glyph, with a point or a comma before the digit at `place`."""

    def glyph(height: int, rng: Random) -> Image.Image:
        high = round(0.85 * height)
        row, left = Image.new("L", (2 * height * len(glyphs), round(1.15 * height))), 0
        digits = [each(round(high * rng.uniform(0.92, 1.05)), rng) for each in glyphs]
        pen = np.median([stroke_width(np.asarray(digit) / 255) for digit in digits])
        for i, digit in enumerate(digits):
            if i == place:
                radius = pen * rng.uniform(0.5, 0.8 if separator == "." else 0.55)
                top = np.array([left + radius, high * rng.uniform(0.92, 1.03)])
                tail = high * rng.uniform((-0.12, 0.18), (0, 0.28)) * (separator == ",")
                for share in np.linspace(0, 1, 20):
                    ImageDraw.Draw(row).circle(tuple(top + tail * (share**2, share)), radius, 255)
                left += round(2 * radius + high * rng.uniform(0.1, 0.3))
            row.paste(255, (left, round(high * rng.uniform(1.02, 1.08)) - digit.height), digit)
            left += digit.width + round(high * rng.uniform(0.12, 0.35))
        return row.crop((0, 0, left, row.height))

    return glyph


def photograph(glyphs: Sequence[Glyph], scene: str, rng: Random) -> Image.Image:
    """The glyphs in a row, in one of the `SCENES`."""
    height = int(rng.integers(36, 80))
    pitch = round(height * rng.uniform(1.3, 1.6)) if scene in ("boxes", "cell") else None
    row = _in_a_row(glyphs, height, pitch, (-0.08, 0.1) if scene == "touching" else (0.1, 0.5), rng)
    margins = (height * rng.uniform(0.4, 2.5, 4)).astype(int)  # left, top, right, bottom
    if scene == "desk":
        margins += height
    ink = Image.new("L", tuple(row.size + margins[:2] + margins[2:]))
    ink.paste(row, tuple(margins[:2]))
    box = np.array([*margins[:2], *(margins[:2] + row.size)])

    printed = _printed(scene, ink.size, box, height, pitch, rng)
    pen = rng.uniform(0.3, 0.45) if scene == "pencil" else rng.uniform(0.55, 0.95)
    written = np.asarray(ink) / 255 * pen
    if scene in ("pencil", "chalk"):
        written *= (1 + 0.6 * _texture(written.shape, 0.7, rng) / 3).clip(0.3, 1 / pen)
    page = (1 - written) * (1 - printed)
    page = 0.85 - 0.7 * page if scene == "chalk" else page
    picture = _camera(page * rng.uniform(190, 250), scene, height, rng)
    if scene == "cell":  # cut along the lines, but never exactly
        picture = picture.crop(tuple(box + rng.uniform(-0.1, 0.1, 4) * height))
    file = io.BytesIO()
    picture.save(file, "JPEG", quality=int(rng.integers(55, 95)))
    return Image.open(file)


def _in_a_row(
    glyphs: Sequence[Glyph], height: int, pitch: int | None, gaps: tuple[float, float], rng: Random
) -> Image.Image:
    """One glyph every `pitch` pixels, or else with `gaps` between them, in heights."""
    row = Image.new("L", (14 * height * len(glyphs), pitch or round(1.25 * height)))
    left = right = 0
    for glyph in glyphs:
        drawn = glyph(round(height * rng.uniform(0.9, 1.1)), rng)
        room = np.array([pitch or drawn.width, row.height]) - drawn.size
        x, y = (room * rng.uniform(0.2, 0.8, 2)).astype(int)
        row.paste(255, (left + x, y), drawn)
        right = left + (pitch or drawn.width)
        left = right + (0 if pitch else round(height * rng.uniform(*gaps)))
    return row.crop((0, 0, right, row.height))


def _printed(
    scene: str, size: tuple[int, int], box: np.ndarray, height: int, pitch: int | None, rng: Random
) -> np.ndarray:
    """What is on the paper besides the writing, from 0 to 1."""
    sheet = Image.new("L", size)
    draw, (left, top, right, bottom) = ImageDraw.Draw(sheet), box.tolist()
    width = int(rng.integers(1, 4))
    if scene in ("ruled", "squared"):
        step = height * (rng.uniform(1.1, 2) if scene == "ruled" else rng.uniform(0.5, 1.3))
        grey = int(rng.uniform(30, 170))
        for y in np.arange((bottom - rng.uniform(0, 0.5) * height) % step, size[1], step):
            draw.line((0, y, size[0], y), grey, width)
        margin = [left / 2] if rng.random() < 0.3 else []
        for x in np.arange(rng.uniform(0, step), size[0], step) if scene == "squared" else margin:
            draw.line((x, 0, x, size[1]), grey, width)
    if pitch:
        grey, apart = int(rng.uniform(110, 250)), int(rng.choice([0, 0.08 * height]))
        for x in range(left, right, pitch):
            if scene == "boxes":
                draw.rectangle((x + apart, top, x + pitch, bottom), outline=grey, width=width)
        if scene == "cell":
            for x, y in (left, top), (right, bottom):
                draw.line((x, 0, x, size[1]), grey, width)
                draw.line((0, y, size[0], y), grey, width)
    if scene == "specks":
        for x, y in rng.uniform(0, size, (rng.integers(5, 40), 2)):
            draw.circle((x, y), rng.uniform(0.5, 0.04 * height), int(rng.uniform(80, 240)))
    return np.asarray(sheet) / 255


def _camera(page: np.ndarray, scene: str, height: int, rng: Random) -> Image.Image:
    """Seen askew in uneven light, with blur and grain."""
    rows, columns = page.shape
    if scene == "desk":
        grain = ndimage.uniform_filter1d(_texture(page.shape, 1, rng), 25, rng.integers(2))
        desk = rng.uniform(25, 140) * (1 + rng.uniform(0, 0.3) * grain)
        top, left, bottom, right = (height * rng.uniform(-0.4, 1, 4)).clip(0).astype(int)
        sheet = np.s_[top : rows - bottom, left : columns - right]
        desk[sheet] = page[sheet]
        page = desk
    y, x = np.mgrid[-1 : 1 : rows * 1j, -1 : 1 : columns * 1j]
    turn = rng.uniform(-1, 1) * (0.03 if scene == "cell" else 0.08)
    depth = 1 + (scene != "cell") * (rng.uniform(-0.04, 0.04) * x + rng.uniform(-0.04, 0.04) * y)
    across, down = x * (columns - 1) / 2 / depth, y * (rows - 1) / 2 / depth
    source = [down + turn * across + (rows - 1) / 2, across - turn * down + (columns - 1) / 2]
    seen = ndimage.map_coordinates(page, source, order=1, mode="nearest")

    angle = rng.uniform(0, 2 * np.pi)
    along = x * np.cos(angle) + y * np.sin(angle)
    seen *= 1 - rng.uniform(0, 0.15) * (along + 1) - rng.uniform(0, 0.08) * (x * x + y * y)
    if scene == "shadow":
        edge = (along + rng.uniform(-0.5, 0.5) + 0.3 * x * y) / rng.uniform(0.01, 0.2)
        seen *= 1 - rng.uniform(0.2, 0.55) * (1 + np.tanh(edge)) / 2
    picture = Image.fromarray(seen.clip(0, 255).astype(np.uint8))
    blurred = np.asarray(picture.filter(ImageFilter.GaussianBlur(rng.uniform(0, 1.1))))
    noisy = blurred + rng.normal(0, rng.uniform(1, 6), page.shape)
    return Image.fromarray(noisy.clip(0, 255).astype(np.uint8))


def _texture(shape: tuple[int, ...], grain: float, rng: Random) -> np.ndarray:
    noise = ndimage.gaussian_filter(rng.normal(size=shape), grain)
    return noise / noise.std()


def photographs(
    glyphs: Sequence[Glyph], labels: Sequence[str], scene: str, lengths: Sequence[int], seed: int
) -> tuple[list[Image.Image], list[str]]:
    """A picture of a random number of each of those lengths, and its text."""
    rng = np.random.default_rng([seed, SCENES.index(scene)])
    picks = [rng.integers(len(glyphs), size=length) for length in lengths]
    pictures = [photograph([glyphs[i] for i in pick], scene, rng) for pick in picks]
    return pictures, ["".join(labels[i] for i in pick) for pick in picks]


def amounts(
    glyphs: Sequence[Glyph], labels: Sequence[str], scene: str, lengths: Sequence[int], seed: int
) -> tuple[list[Image.Image], list[str]]:
    """As `photographs`, with a point or a comma among the digits."""
    rng, pictures, texts = np.random.default_rng([seed, SCENES.index(scene), 1]), [], []
    for length in lengths:
        pick, place = rng.integers(len(glyphs), size=length), int(rng.integers(1, length))
        separator, digits = str(rng.choice([".", ","])), [labels[i] for i in pick]
        amount = with_separator([glyphs[i] for i in pick], place, separator)
        pictures.append(photograph([amount], scene, rng))
        texts.append("".join([*digits[:place], separator, *digits[place:]]))
    return pictures, texts


def load_glyphs(source: str) -> tuple[list[Glyph], list[str]]:
    if source.endswith(".jsonl"):
        digits = [json.loads(line) for line in Path(source).read_text().splitlines()]
        return [from_strokes(d["strokes"]) for d in digits], [d["label"] for d in digits]
    pixels, labels, _ = briskmlp.load_dataset(source, "test")
    return list(map(from_pixels, pixels)), list(map(str, labels))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", type=Path)
    parser.add_argument("digits", help="a data set, or a .jsonl file of pen strokes")
    parser.add_argument("--pictures", type=int, default=300, help="for each figure")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()

    model, count, seed = briskmlp.load(arguments.model), arguments.pictures, arguments.seed
    glyphs, labels = load_glyphs(arguments.digits)
    print("| Scene | Lone digits | Numbers | Amounts |\n|---|---|---|---|")
    for scene in SCENES:
        shares, longer = [], np.resize(range(2, 7), count).tolist()
        kinds = [(photographs, [1] * count), (photographs, longer), (amounts, longer)]
        for make, lengths in kinds[: 2 if scene in SPACED else 3]:
            pictures, texts = make(glyphs, labels, scene, lengths, seed)
            right = [
                model.read(picture) == text for picture, text in zip(pictures, texts, strict=True)
            ]
            shares.append(f"{np.mean(right):.1%}")
        print("|", " | ".join([scene, *shares]), "|", flush=True)


if __name__ == "__main__":
    main()
