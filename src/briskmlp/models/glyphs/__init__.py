"""Making any picture of a character look like the images that a model was trained on."""

from typing import NamedTuple, get_args

import numpy as np
from PIL import Image

from briskmlp.data.catalogue import Style

from .ink import bounds, fitted, thicken, trace_ink
from .pictures import Picture, open_grey

Shape = tuple[int, int]  # height, width


class _Layout(NamedTuple):
    """How a data set's glyphs sit in 28 x 28 pixels, as measured on its images."""

    side: int  # of the square that the glyph is scaled to fit
    slack: int  # how far the set's own images stray from that
    pen: tuple[float, float]  # the common stroke widths, which other pens are brought to
    by_mass: bool  # whether the centre of mass is centred, or the box


_LAYOUTS = {
    "mnist": _Layout(side=20, slack=0, pen=(2.2, 2.8), by_mass=True),
    "emnist": _Layout(side=24, slack=2, pen=(2.6, 3.4), by_mass=False),
}


def prepare(
    picture: Picture, style: Style, *, shape: Shape = (28, 28), centre: bool = True
) -> np.ndarray:
    """A picture as uint8 pixels in the given style: light ink on black, all zeros if blank.

    With `centre` off, the glyph keeps its place and its size within the picture.
    The "plain" style only turns the picture grey and resizes it.
    """
    if style not in get_args(Style):
        raise ValueError(f"unknown style {style!r}: choose from {', '.join(get_args(Style))}")
    grey = open_grey(picture)
    if style == "plain":
        return _resize(grey, shape[::-1])

    layout = _LAYOUTS[style]
    if grey.size[::-1] == shape and (glyph := _if_prepared(np.array(grey), layout)) is not None:
        return _place(_crop(glyph), shape, layout.by_mass) if centre else glyph

    ink = trace_ink(grey, crop=centre)
    if ink is None:
        return np.zeros(shape, np.uint8)
    if centre:
        return _fit(_with_pen(ink, layout), layout, shape)
    ink = thicken(ink, _pen_change(ink, max(ink.shape) / 28, layout))
    return _place(_scale(ink, min(shape)), shape, by_mass=False)


def restyle(pixels: np.ndarray, style: Style, shape: Shape) -> np.ndarray:
    """Another data set's image in this style: as it is clean already, only scaled and placed."""
    if style == "plain" or pixels.max() <= 32:
        return _resize(Image.fromarray(pixels), shape[::-1])
    return _fit(pixels, _LAYOUTS[style], shape)


def _if_prepared(pixels: np.ndarray, layout: _Layout) -> np.ndarray | None:
    """The pixels, light on black, if they are a clean glyph of the right size already."""
    if np.median(pixels) > 127 and pixels[0, 0] == 255:
        pixels = 255 - pixels
    if pixels.max() < 250:
        return None
    side = max(_crop(pixels).shape) * 28 / min(pixels.shape)
    return pixels if abs(side - layout.side) <= layout.slack else None


def _with_pen(ink: np.ndarray, layout: _Layout) -> np.ndarray:
    glyph = _crop(ink, 127)
    radius = _pen_change(glyph, max(glyph.shape) / layout.side, layout, refitted=True)
    return thicken(np.pad(ink, abs(radius)), radius)


def _pen_change(ink: np.ndarray, scale: float, layout: _Layout, refitted: bool = False) -> int:
    """Pixels to add to each side of the strokes, when `scale` of them make one final pixel."""
    dy, dx = np.gradient(np.pad(ink, 2).astype(np.float32))
    width = 2 * float(ink.sum()) / float(np.hypot(dy, dx).sum())  # twice area over outline
    wanted = float(np.clip(width / scale, *layout.pen))
    change = (wanted * scale - width) / 2
    if refitted:  # thicker strokes make a larger glyph, which is then scaled down further
        change /= 1 - wanted / layout.side
    return round(max(change, -width / 4))  # more thinning would break the finer strokes


def _fit(ink: np.ndarray, layout: _Layout, shape: Shape) -> np.ndarray:
    glyph = _scale(_crop(ink, ink.max() // 8), layout.side * min(shape) / 28)
    return _place(glyph, shape, layout.by_mass)


def _crop(ink: np.ndarray, above: int = 0) -> np.ndarray:
    left, top, right, bottom = bounds(ink > above)
    return ink[top:bottom, left:right]


def _scale(ink: np.ndarray, side: float) -> np.ndarray:
    return _resize(Image.fromarray(ink), fitted(ink.shape[1], ink.shape[0], side))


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
