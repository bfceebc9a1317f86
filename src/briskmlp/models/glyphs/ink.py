"""Telling writing from what else is on the paper: printed lines, specks, and things at its edge.

One *main mark* is chosen as the likeliest to be writing. The rest are judged against it.
"""

from itertools import compress
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

from . import rulings
from .marks import EIGHT_NEIGHBOURS, Box, Mark, bounds, find_marks, joined
from .paper import Sheet, find_sheet
from .rulings import Line

_MOST_MARKS = 1500  # the heaviest are looked at


class Writing(NamedTuple):
    marks: list[Mark]
    shape: tuple[int, ...]  # of the picture, at the size at which the marks were found
    specks: list[Mark]  # small marks that are part of no character


def find_writing(grey: Image.Image) -> Writing:
    """The marks of a picture that are handwriting: none if it is blank."""
    sheet = _without_rulings(find_sheet(grey))
    if (main := _main_mark(sheet)) is None:
        return Writing([], sheet.darkness.shape, [])
    marks = find_marks(sheet.darkness, max(0.27 * main.contrast, sheet.noise), _MOST_MARKS)
    marks = [mark for mark in marks if _is_like(main, mark, sheet)] or [main]
    marks = _without_frames(_without_slivers(marks, sheet))
    kept = _without_specks(marks)
    return Writing(kept, sheet.darkness.shape, list(set(marks) - set(kept)))


def _main_mark(sheet: Sheet) -> Mark | None:
    """A long, dark stroke on bright and quiet paper, for choice clear of the paper's borders."""

    def likelihood(mark: Mark) -> float:
        score = mark.area / mark.pen * (mark.contrast * _light_on(mark, sheet)) ** 2
        score *= 0.12 if _touches_border(mark, sheet) else 1
        return score * (1 if _stands_out(mark, sheet) else 0.01)

    marks = find_marks(sheet.darkness, max(sheet.noise, 0.15 * sheet.darkness.max()), 30)
    marks = [mark for mark in marks if mark.darkness.max() > 1.5 * sheet.noise and mark.area > 5]
    return max(marks, key=likelihood, default=None)


def _light_on(mark: Mark, sheet: Sheet) -> float:
    return float(sheet.paper[mark.box.slices].mean())


def _touches_border(mark: Mark, sheet: Sheet) -> bool:
    return bool(mark.darkness[sheet.borders[mark.box.slices]].any())


def _stands_out(mark: Mark, sheet: Sheet) -> bool:
    """Whether a mark is far darker than much of what surrounds it, as a desk's grain is not."""
    around = sheet.darkness[mark.box.grown(3 + mark.box.size // 4).slices]
    return bool(np.mean(around < mark.darkness.max() / 6) > 0.35)


def _is_like(main: Mark, mark: Mark, sheet: Sheet) -> bool:
    """Whether a mark could come from the same pen, on the same paper."""
    strength = mark.darkness.max() / main.contrast
    light = _light_on(mark, sheet) / _light_on(main, sheet)
    if strength < 0.5 or (light < 0.7 and strength < 0.9) or not _stands_out(mark, sheet):
        return False
    comes_from_outside = _touches_border(mark, sheet) and not _touches_border(main, sheet)
    if mark.pen > 2.5 * main.pen and comes_from_outside:
        return False  # such as a finger, or the tip of a pen
    return mark.box.size < 2.5 * main.box.size or 0.6 < mark.pen / main.pen < 1.7


def _without_rulings(sheet: Sheet) -> Sheet:
    """Erase the straight lines that are printed, and keep those that are pen strokes."""
    if not (lines := rulings.find_lines(sheet)):
        return sheet
    held = rulings.held_at_both_ends(lines, sheet.borders)
    loose = [line for line in lines if line not in held]
    clean = rulings.erase(sheet.darkness, held)
    tall = len(clean) / 2
    suspects = [x for x in loose if not x.is_upright or x.length > max(tall, 40 * x.thickness)]
    main = _main_mark(sheet._replace(darkness=rulings.erase(clean, suspects)))
    if main is None or main.box.size < 4 * min(line.thickness for line in lines) + 4:
        # The lines are all that there is: blank ruled paper, or a character such as 1, - or a box.
        spanning = [line for line in held if line.length > 0.9 * min(clean.shape)]
        return sheet._replace(darkness=clean) if len(spanning) > 1 else sheet

    printed = [line for line in held if len(held) > 2 or not _is_cut_close(line, main, clean.shape)]
    if loose:
        patches = ndimage.label(clean > sheet.noise, EIGHT_NEIGHBOURS)[0]
        printed += [line for line in loose if _is_no_stroke(line, main, patches)]
    printed += [tooth for line in printed for tooth in rulings.teeth(line, sheet.darkness)]
    return sheet._replace(darkness=rulings.erase(sheet.darkness, printed))


def _is_cut_close(line: Line, main: Mark, shape: tuple[int, ...]) -> bool:
    """Whether a line that ends at the picture's edges is a stroke of a character that fills it."""
    if not 0.7 < line.weight / (main.pen * main.contrast) < 1.5 or line.length > 1.2 * shape[0]:
        return False
    is_stem = line.is_upright and shape[1] < 0.8 * shape[0] and _is_beside(line, main)
    return is_stem or (main.box.edges_touched(shape) > 1 and not _is_in_margin(main, shape))


def _is_beside(upright: Line, mark: Mark) -> bool:
    box = mark.box.grown(round(upright.thickness) + 3)
    return bool(upright.across.max() > box.left and upright.across.min() < box.right)


def _is_no_stroke(line: Line, main: Mark, patches: np.ndarray) -> bool:
    """Whether a line with a loose end is too long or too faint to be part of the writing."""
    height = main.box.height
    if line.is_upright:
        is_long = line.length > 2.5 * height and main.is_stroke and not _is_beside(line, main)
    else:
        if own := patches[line.pixel(line.length // 2, patches.shape)]:
            height = max(height, bounds(patches == own).height)  # `main` may be a part of that
        is_long = line.length > (1.2 if line.thickness < main.pen / 2 else 1.7) * height
    return is_long or (line.length > 1.1 * height and line.darkness < 0.5 * main.contrast)


def _is_in_margin(mark: Mark, shape: tuple[int, ...]) -> bool:
    """Whether a mark nowhere gets far from the picture's edge."""
    down, across = (round(min(0.14 * side, 0.2 * min(shape))) for side in shape)
    top, bottom = max(down - mark.box.top, 0), max(shape[0] - down - mark.box.top, 0)
    left, right = max(across - mark.box.left, 0), max(shape[1] - across - mark.box.left, 0)
    return not mark.darkness[top:bottom, left:right].any()


def _without_slivers(marks: list[Mark], sheet: Sheet) -> list[Mark]:
    """Drop what a careless cut leaves along the picture's edge: bits of a line or a neighbour."""
    shape = sheet.darkness.shape
    outer = {mark for mark in marks if _is_in_margin(mark, shape)}
    tallest = max((m for m in marks if m not in outer), key=lambda m: m.box.height, default=None)
    if tallest is None or tallest.box.size < min(shape) / 25:
        return marks
    is_cut_close = tallest.box.height > 0.9 * shape[0]  # so that writing too may touch the edge

    def is_sliver(mark: Mark) -> bool:
        is_narrow = min(mark.box.width, mark.box.height) < 2 * mark.pen + 0.1 * mark.box.size
        if is_narrow and mark.pen < 0.6 * tallest.pen:
            return True
        return _touches_border(mark, sheet) and not is_cut_close

    return [mark for mark in marks if mark not in outer or not is_sliver(mark)]


def _without_frames(marks: list[Mark]) -> list[Mark]:
    """Drop a ring or box that goes round other writing."""
    heaviest = marks[:50]

    def is_frame(outer: Mark) -> bool:
        within = [
            mark
            for mark in heaviest
            if 0.15 * outer.box.height < mark.box.height < outer.box.height
            and Box.around([mark.box, outer.box]) == outer.box
        ]
        if not within or outer.box.size < 12 * outer.pen:
            return False
        filled = ndimage.binary_fill_holes(outer.darkness > 0)
        enclosed = [m for m in within if filled[joined([m], outer.box).darkness > 0].all()]
        return sum(mark.box.height for mark in enclosed) > 0.33 * outer.box.height

    return [mark for mark in heaviest if not is_frame(mark)] + marks[50:]


def _without_specks(marks: list[Mark]) -> list[Mark]:
    """Keep the large marks, and small ones that belong to them: a broken stroke, an i's dot."""
    largest = max(marks[:10], key=lambda mark: mark.box.height * mark.box.size * mark.contrast)
    size, pen = min(largest.box.size, 1.5 * largest.box.height), largest.pen
    large: list[Mark] = []
    small: list[Mark] = []
    for mark in marks:
        is_large = mark.box.size >= 0.4 * size and mark.area >= 0.05 * largest.area
        (large if is_large else small).append(mark)

    def belongs(mark: Mark, other: Mark) -> bool:
        across, down = mark.box.gaps(other.box)
        if max(across, down) > size / 2:
            return False
        is_above = mark.box.bottom <= other.box.top and across < pen
        if is_above and mark.area >= 0.06 * other.area:
            return True
        reach = 0.25 * size if mark.is_stroke and mark.pen > 0.4 * pen else min(pen, 0.1 * size) + 1
        return mark.is_near(other, min(reach, 40))

    belonging = [any(belongs(mark, other) for other in large) for mark in small]
    # On paper with stray specks, a dot of their size is one more, wherever it lies.
    strays = [mark.area for mark, kept in zip(small, belonging, strict=True) if not kept]
    speck = 2.5 * max(strays) if len(strays) > 2 else 0
    return large + [m for m in compress(small, belonging) if m.area > speck]
