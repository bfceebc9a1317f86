"""Telling ink from paper: either polarity, uneven light, grain and specks."""

import math
from typing import Literal, NamedTuple

import numpy as np
from PIL import Image, ImageFilter, ImageOps
from scipy import ndimage

_SURVEY = 160  # longest side, at most, at which the whole picture is searched
_DETAIL = 96  # longest side at which the ink is then traced

Box = tuple[int, int, int, int]  # left, top, right, bottom


class _Survey(NamedTuple):
    paper: np.ndarray  # how bright each pixel would be with no ink
    marked: np.ndarray  # where the glyph is


def trace_ink(grey: Image.Image, *, crop: bool = True) -> np.ndarray | None:
    """The ink, 0 to 255, around the glyph or in the whole picture; None if it is blank.

    A small copy shows where the glyph is. It is then traced from the original, so that a small
    glyph in a large photograph keeps its detail.
    """
    factor = math.ceil(max(grey.size) / _SURVEY)
    small = grey.reduce(factor)
    if light_ink := _is_light_on_dark(small):
        small = ImageOps.invert(small)
    paper, marked = _survey(np.asarray(small))
    if not marked.any():
        return None

    near = thicken(marked, 1)
    left, top, right, bottom = bounds(near) if crop else (0, 0, *small.size)
    box = left, top, min(right, grey.width / factor), min(bottom, grey.height / factor)
    size = fitted(box[2] - left, box[3] - top, _DETAIL)

    def zoom(image: Image.Image, scale: int = 1) -> np.ndarray:
        x0, y0, x1, y1 = (edge * scale for edge in box)
        region = x0, y0, min(x1, image.width), min(y1, image.height)
        return np.asarray(image.resize(size, Image.Resampling.BILINEAR, region, 3), np.float32)

    seen = 255 - zoom(grey, factor) if light_ink else zoom(grey, factor)
    ink = _darkness(seen, zoom(Image.fromarray(paper)))
    ink *= zoom(Image.fromarray(near * np.uint8(255))) > 64
    if ink.max() <= 0:
        return None
    full = np.median(ink[ink > ink.max() / 3])
    return (255 * np.clip((ink / full - 0.3) / 0.45, 0, 1)).astype(np.uint8)


def is_on_paper(grey: Image.Image) -> bool:
    """Whether most of a picture is background that matches its edges, as around handwriting."""
    values = np.asarray(grey.resize((32, 32), Image.Resampling.BOX), np.float32).ravel()
    y, x = np.divmod(np.arange(32 * 32), 32)
    terms = np.column_stack([np.ones_like(x), x, y, x * x + y * y])  # a slope and a vignette
    edge = (x % 31 == 0) | (y % 31 == 0)
    off = abs(values - terms @ np.linalg.lstsq(terms[edge], values[edge])[0])
    return bool(np.mean(off <= 0.15 * off.max()) > 0.6)


def bounds(mask: np.ndarray) -> Box:
    """The smallest box around the true values of a mask that has some."""
    columns, rows = np.flatnonzero(mask.any(0)), np.flatnonzero(mask.any(1))
    return int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1


def fitted(width: float, height: float, side: float) -> tuple[int, int]:
    """A size of the same proportions whose longer side is `side`."""
    scale = side / max(width, height)
    return max(1, round(width * scale)), max(1, round(height * scale))


def thicken(ink: np.ndarray, radius: int) -> np.ndarray:
    """Grow strokes by `radius` pixels on each side, or shrink them if it is negative."""
    change = ndimage.grey_dilation if radius > 0 else ndimage.grey_erosion
    for step in range(abs(radius)):  # squares and crosses in turn add up to a round pen
        ink = change(ink, footprint=ndimage.generate_binary_structure(2, 2 - step % 2))
    return ink


def _is_light_on_dark(grey: Image.Image) -> bool:
    """Ink is the minority, so it skews the pixels' differences from their surroundings."""
    around = grey.filter(ImageFilter.BoxBlur(max(grey.size) / 5))
    difference = np.asarray(grey, np.float32) - np.asarray(around)
    return bool(np.sum(difference * difference * difference) > 0)


def _darkness(seen: np.ndarray, paper: np.ndarray) -> np.ndarray:
    """The share of the light that is missing, which a shadow does not change."""
    return (paper - seen) / (paper + np.float32(16))


def _survey(grey: np.ndarray) -> _Survey:
    survey = _survey_with(grey, "edge")
    # What lies along an edge is shadow or desk, unless the picture is cut close to the glyph.
    if survey.marked.any():
        left, top, right, bottom = bounds(survey.marked)
        if max(right - left, bottom - top) > 0.7 * max(grey.shape) and _rim(survey.marked).any():
            return _survey_with(grey, "reflect")
    return survey


def _rim(values: np.ndarray) -> np.ndarray:
    return np.concatenate([values[0], values[-1], values[:, 0], values[:, -1]])


def _survey_with(grey: np.ndarray, beyond: Literal["edge", "reflect"]) -> _Survey:
    # A morphological closing paints over whatever is dark and narrow, and keeps shadows.
    radius = max(grey.shape) // 6 + 1
    closed = ndimage.grey_closing(np.pad(grey, 2 * radius, beyond), 2 * radius + 1)
    paper = closed[2 * radius : -2 * radius, 2 * radius : -2 * radius]

    # It follows the peaks of the grain, so the usual depth below it is no ink yet.
    depth = paper - grey
    lower, usual = np.percentile(depth[::2, ::2], [8, 30], method="lower").astype(int)
    grain = usual - lower  # about one standard deviation
    paper = paper - np.minimum(paper, np.uint8(usual))
    darkness = _darkness(grey, paper.astype(np.float32)) * (depth > usual + 5 * grain + 3)
    marks = np.sort(darkness[darkness > 0])
    if not len(marks):
        return _Survey(paper, darkness > 0)
    strong = marks[-min(30, len(marks) // 4 + 1)]  # the darkest few may be specks
    share = 0.3 if beyond == "edge" else 0.6  # reflected, a dim corner looks like faint ink
    return _Survey(paper, _without_specks(darkness > share * strong))


def _without_specks(marked: np.ndarray) -> np.ndarray:
    """Keep the large patches, and the small ones that are near enough to be the dot of an i."""
    patches = ndimage.label(thicken(marked, 1))[0] * marked  # thickened, to bridge a faltering pen
    areas = np.bincount(patches.ravel())
    areas[0] = 0
    large = areas >= 0.25 * areas.max()
    left, top, right, bottom = bounds(large[patches])
    reach = max(right - left, bottom - top) // 2
    close = patches[max(top - reach, 0) : bottom + reach, max(left - reach, 0) : right + reach]
    nearby = np.bincount(close.ravel(), minlength=len(areas)) > 0
    return (large | (nearby & (areas >= 0.06 * areas.max())))[patches]
