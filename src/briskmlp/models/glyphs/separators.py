"""Decimal points and commas, which no model of digits has a class for. Their place tells them."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .ink import Writing
from .marks import Box, Mark
from .segmentation import tall_lines

# That a speck like it lies there by accident. More is allowed where the writer left room for it.
MOST_CHANCE, MOST_CHANCE_WITH_ROOM = 0.01, 0.15


class Separator(NamedTuple):
    mark: Mark
    text: str
    left: Mark  # what it follows
    right: Mark

    def parts(self, left: Mark, right: Mark) -> bool:
        """Whether it stands between these two characters."""
        is_level = max(self.right.box.gaps(right.box)) < 0
        return is_level and _middle(left) < _middle(self.mark) <= _middle(right)


def find_separators(writing: Writing) -> list[Separator]:
    lines, found = tall_lines(writing.marks), []
    tall = {mark for line in lines for mark in line}
    small = [mark for mark in writing.marks + writing.specks if mark not in tall]
    for line in lines:
        gaps = [right.box.left - left.box.right for left, right in pairwise(line)]
        for i, (left, right) in enumerate(pairwise(line)):
            near = [mark for mark in small if _meets(mark, Box.around([left.box, right.box]))]
            if not (texts := {mark: text for mark in near if (text := _text(mark, left, right))}):
                continue
            mark = max(texts, key=lambda mark: mark.darkness.sum())
            usual = max(gaps[:i] + gaps[i + 1 :], default=0.45 * left.box.height)
            has_room = gaps[i] > usual + mark.box.width
            separator = Separator(mark, texts[mark], left, right)
            if _chance(separator, writing) < (MOST_CHANCE_WITH_ROOM if has_room else MOST_CHANCE):
                found.append(separator)
    return found


def _middle(mark: Mark) -> float:
    return (mark.box.left + mark.box.right) / 2


def _meets(mark: Mark, box: Box) -> bool:
    return max(mark.box.gaps(box)) < box.height / 2


def _text(mark: Mark, left: Mark, right: Mark) -> str:
    """A point is as broad as the pen and lies near their feet. A comma hangs down from there."""
    box, pen, height = mark.box, left.pen, max(left.box.height, right.box.height)
    foot = (left.box.bottom + right.box.bottom) / 2
    across, down = _middle(mark), (box.top + box.bottom) / 2
    if mark.area < 0.5 * pen**2 or abs(down - foot) > 0.3 * height:
        return ""
    if not left.box.right - pen < across < right.box.left + pen:
        return ""
    if box.height > max(1.2 * box.width, 1.6 * pen, 0.2 * height):
        return "," if box.bottom > foot else ""
    return "." if box.size < 1.8 * min(box.width, box.height) and box.size < 3.5 * pen else ""


def _chance(separator: Separator, writing: Writing) -> float:
    """How many specks about as large and heavy would fall in its place, if they lie at random.

    Those on its level do not count: they may be other separators.
    """
    (mark, _, left, right), weight = separator, separator.mark.darkness.sum()
    alike = sum(
        speck.box.gaps(mark.box)[1] > 0
        and speck.box.size > 0.7 * mark.box.size
        and speck.darkness.sum() > 0.6 * weight
        for speck in writing.specks
    )
    width = max(right.box.left - left.box.right, 0) + 2 * left.pen
    return float(alike * width * 0.6 * left.box.height / np.prod(writing.shape))
