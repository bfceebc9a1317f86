"""What a folder of pictures holds: handwriting, or things whose shades and colours matter."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from briskmlp.data.catalogue import Style
from briskmlp.models.glyphs import Shape, are_characters
from briskmlp.models.glyphs.ink import find_writing
from briskmlp.models.glyphs.marks import joined
from briskmlp.models.glyphs.pictures import open_picture

SIDE = 28
_SAMPLE = 48  # pictures that are looked at
_TINTED = 16  # the spread of a pixel's red, green and blue, from which it is not grey


class _Look(NamedTuple):
    has_colour: bool
    is_on_paper: bool  # a figure on an even ground
    is_strokes: bool  # and the figure is made with a pen
    tint: np.ndarray  # the figure's red, green and blue, less their mean


def choose_style(paths: list[Path], labels: np.ndarray) -> tuple[Style, Shape]:
    """Colour is dropped only from pen strokes whose colour has nothing to do with their class."""
    sample = np.unique(np.linspace(0, len(paths) - 1, _SAMPLE).astype(int))
    colour, on_paper, strokes, tints = zip(*(_look_at(paths[i]) for i in sample), strict=True)
    grey, coloured = (SIDE, SIDE), (SIDE, SIDE, 3)
    if not any(colour):
        return "mnist" if np.mean(on_paper) > 0.6 else "plain", grey
    tells_class = _spread_between(np.array(tints), labels[sample]) > _TINTED / 2
    if np.mean(strokes) > 0.6 and (are_characters(np.unique(labels)) or not tells_class):
        return "mnist", grey
    return "plain", coloured


def _look_at(path: Path) -> _Look:
    image = open_picture(path, "RGB")
    grey = image.convert("L")
    colours = np.asarray(image.resize((64, 64), Image.Resampling.NEAREST))
    has_colour = bool(np.mean(np.ptp(colours, axis=2) > _TINTED) > 0.002)
    marks, (height, width), _ = find_writing(grey)
    if not marks:
        return _Look(has_colour, False, False, np.zeros(3))
    figure = joined(marks)
    rows, columns = np.nonzero(figure.darkness > figure.contrast / 2)
    inked = np.asarray(image.resize((width, height)))[figure.box.slices][rows, columns].mean(0)
    around = np.add(figure.box, np.array([-1, -1, 1, 1]) * figure.box.size / 8)
    around = around.clip(0, [width, height] * 2) * grey.width / width
    on_paper = _is_even(grey) or _is_even(grey.crop(tuple(around)))
    is_strokes = on_paper and figure.box.size > 3.5 * figure.pen
    return _Look(has_colour, on_paper, is_strokes, inked - inked.mean())


def _is_even(grey: Image.Image) -> bool:
    """Whether most of a picture is a ground that matches its edges."""
    values = np.asarray(grey.resize((32, 32), Image.Resampling.BOX), np.float32).ravel()
    y, x = np.divmod(np.arange(32 * 32), 32)
    terms = np.column_stack([np.ones_like(x), x, y, x * x + y * y])  # a slope and a vignette
    edge = (x % 31 == 0) | (y % 31 == 0)
    off = abs(values - terms @ np.linalg.lstsq(terms[edge], values[edge])[0])
    return bool(np.mean(off <= 0.15 * off.max()) > 0.6)


def _spread_between(values: np.ndarray, labels: np.ndarray) -> float:
    """How far the classes' mean values lie apart, beyond the spread within a class."""
    means = {label: values[labels == label].mean(0) for label in np.unique(labels)}
    expected = np.array([means[label] for label in labels])
    return float(np.sqrt(expected.var(0).sum()) - np.sqrt((values - expected).var(0).sum()))
