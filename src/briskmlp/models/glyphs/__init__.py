"""Making any picture of a character look like the images that a model was trained on."""

from typing import NamedTuple, get_args

import numpy as np
from PIL import Image
from scipy import ndimage

from briskmlp.data.catalogue import Style

from .ink import find_writing
from .marks import Box, Mark, bounds, joined, stroke_width
from .pictures import Picture, open_picture

Shape = tuple[int, ...]  # height and width, and then 3 for colour

_DETAIL = 96  # the side at which a glyph's pen is changed


class _Placement(NamedTuple):
    """How a data set's glyphs sit in 28 x 28 pixels, as measured on its images."""

    side: int  # of the square that the glyph is scaled to fit
    slack: int  # how far the set's own images stray from that
    pen: tuple[float, float]  # the common stroke widths, which other pens are brought to
    by_mass: bool  # whether the centre of mass is centred, or the box


_PLACEMENTS = {
    "mnist": _Placement(side=20, slack=0, pen=(2.2, 3.4), by_mass=True),
    "emnist": _Placement(side=24, slack=2, pen=(2.6, 3.4), by_mass=False),
}


def prepare(
    picture: Picture, style: Style, *, shape: Shape = (28, 28), centre: bool = True
) -> np.ndarray:
    """A picture as uint8 pixels in the given style: light ink on black, all zeros if blank.

    With `centre` off, the glyph keeps its place and its size within the picture.
    The "plain" style only resizes the picture, in colour if `shape` is (height, width, 3).
    """
    if style not in get_args(Style):
        raise ValueError(f"unknown style {style!r}: choose from {', '.join(get_args(Style))}")
    if style == "plain":
        return _resize(open_picture(picture, image_mode(shape)), (shape[1], shape[0]))

    grey, placement = open_picture(picture), _PLACEMENTS[style]
    if is_prepared(grey, style, shape):
        glyph = _light_on_black(np.array(grey))
        return _place(_crop(glyph), shape, placement.by_mass) if centre else glyph

    marks, (height, width), _ = find_writing(grey)
    if not marks:
        return np.zeros(shape, np.uint8)
    if centre:
        return render(joined(marks), style, shape)
    ink = _traced(joined(marks, Box(0, 0, width, height)))
    ink = _thicken(ink, _pen_change(ink, max(ink.shape) / 28, placement))
    return _place(_scale(ink, min(shape)), shape, by_mass=False)


def render(mark: Mark, style: Style, shape: Shape) -> np.ndarray:
    """A mark as a glyph of a handwriting style: with that style's pen, size and place."""
    placement, ink = _PLACEMENTS[style], _traced(mark)
    glyph = _crop(ink, 127)
    radius = _pen_change(glyph, max(glyph.shape) / placement.side, placement, refitted=True)
    return _fit(_thicken(np.pad(ink, abs(radius)), radius), placement, shape)


def restyle(pixels: np.ndarray, style: Style, shape: Shape) -> np.ndarray:
    """Another data set's image in this style: as it is clean already, only scaled and placed."""
    if style == "plain" or pixels.max() <= 32:
        image = Image.fromarray(pixels).convert(image_mode(shape))
        return _resize(image, (shape[1], shape[0]))
    return _fit(pixels, _PLACEMENTS[style], shape)


def image_mode(shape: Shape) -> str:
    """Pillow's name for pixels of this shape: colour or grey."""
    return "RGB" if shape[2:] else "L"


def are_characters(labels: np.ndarray) -> bool:
    """Whether each label is one character, and not a word such as "house"."""
    return all(len(str(label)) == 1 for label in labels)


def is_prepared(grey: Image.Image, style: Style, shape: Shape) -> bool:
    """Whether a picture is a clean glyph of a handwriting style's size already."""
    if grey.size[::-1] != shape:
        return False
    pixels, placement = _light_on_black(np.asarray(grey)), _PLACEMENTS[style]
    if pixels.max() < 250:
        return False
    return abs(max(_crop(pixels).shape) * 28 / min(shape) - placement.side) <= placement.slack


def _light_on_black(pixels: np.ndarray) -> np.ndarray:
    return 255 - pixels if np.median(pixels) > 127 and pixels[0, 0] == 255 else pixels


def _traced(mark: Mark) -> np.ndarray:
    """A mark scaled to about _DETAIL pixels, from 0 to 255 however faint its ink is."""
    darkness = _scale(np.pad(mark.darkness, 1), _DETAIL)
    full = np.median(darkness[darkness > darkness.max() / 3])
    return (255 * np.clip((darkness / full - 0.3) / 0.45, 0, 1)).astype(np.uint8)


def _thicken(ink: np.ndarray, radius: int) -> np.ndarray:
    """Grow strokes by `radius` pixels on each side, or shrink them if it is negative."""
    change = ndimage.grey_dilation if radius > 0 else ndimage.grey_erosion
    for step in range(abs(radius)):  # squares and crosses in turn add up to a round pen
        ink = change(ink, footprint=ndimage.generate_binary_structure(2, 2 - step % 2))
    return ink


def _pen_change(
    ink: np.ndarray, scale: float, placement: _Placement, refitted: bool = False
) -> int:
    """Pixels to add to each side of the strokes, when `scale` of them make one final pixel."""
    width = stroke_width(ink / 255)
    wanted = float(np.clip(width / scale, *placement.pen))
    change = (wanted * scale - width) / 2
    if refitted:  # thicker strokes make a larger glyph, which is then scaled down further
        change /= 1 - wanted / placement.side
    return round(max(change, -width / 4))  # more thinning would break the finer strokes


def _fit(ink: np.ndarray, placement: _Placement, shape: Shape) -> np.ndarray:
    glyph = _scale(_crop(ink, ink.max() // 8), placement.side * min(shape) / 28)
    return _place(glyph, shape, placement.by_mass)


def _crop(ink: np.ndarray, above: int = 0) -> np.ndarray:
    return ink[bounds(ink > above).slices]


def _scale(ink: np.ndarray, side: float) -> np.ndarray:
    """In the same proportions, with a longer side of `side`."""
    height, width = (max(1, round(length * side / max(ink.shape))) for length in ink.shape)
    return _resize(Image.fromarray(ink), (width, height))


def _resize(image: Image.Image, size: tuple[int, int]) -> np.ndarray:
    return np.array(image.resize(size, Image.Resampling.BICUBIC))


def _place(glyph: np.ndarray, shape: Shape, by_mass: bool) -> np.ndarray:
    """Centre a glyph in a black frame, moving it by whole pixels as MNIST does."""
    corner = []
    for axis, (frame, size) in enumerate(zip(shape, glyph.shape, strict=True)):
        start = (frame - size + 1) // 2
        if by_mass and glyph.any():
            mass = glyph.sum(1 - axis)
            start = round(frame / 2 - float(mass @ np.arange(size) / mass.sum()))
        corner.append(min(max(start, 0), frame - size))
    top, left = corner
    framed = np.zeros(shape, np.uint8)
    framed[top : top + glyph.shape[0], left : left + glyph.shape[1]] = glyph
    return framed
