"""Connected patches of ink, and their measures."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import ndimage

EIGHT_NEIGHBOURS = np.ones((3, 3), bool)


class Box(NamedTuple):
    """A rectangle of pixels. The right and bottom are just outside it."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    @property
    def size(self) -> int:
        return max(self.width, self.height)

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    def within(self, outer: "Box") -> tuple[slice, slice]:
        """Its slices in an array that covers `outer`."""
        rows = slice(self.top - outer.top, self.bottom - outer.top)
        return rows, slice(self.left - outer.left, self.right - outer.left)

    @classmethod
    def around(cls, boxes: "list[Box]") -> "Box":
        lefts, tops, rights, bottoms = zip(*boxes, strict=True)
        return cls(min(lefts), min(tops), max(rights), max(bottoms))

    def grown(self, reach: int) -> "Box":
        """On every side, but not past the picture's top or left."""
        left, top = max(self.left - reach, 0), max(self.top - reach, 0)
        return Box(left, top, self.right + reach, self.bottom + reach)

    def edges_touched(self, shape: tuple[int, ...]) -> int:
        """How many of the four edges of a picture of that shape the box reaches."""
        margins = self.left, self.top, shape[1] - self.right, shape[0] - self.bottom
        return sum(margin <= 1 for margin in margins)

    def gaps(self, other: "Box") -> tuple[int, int]:
        """To another box, across and down. Where they overlap, the gap is negative."""
        across = max(self.left, other.left) - min(self.right, other.right)
        return across, max(self.top, other.top) - min(self.bottom, other.bottom)


@dataclass(frozen=True, eq=False)
class Mark:
    box: Box
    darkness: np.ndarray  # within the box, and zero where the pixel is not the mark's

    @cached_property
    def area(self) -> int:
        return int(np.count_nonzero(self.darkness > self.darkness.max() / 3))

    @cached_property
    def contrast(self) -> float:
        """The darkness of its ink."""
        return float(np.median(self.darkness[self.darkness > self.darkness.max() / 3]))

    @cached_property
    def pen(self) -> float:
        """The width of its strokes, in pixels."""
        return stroke_width(self.darkness / self.contrast)

    @property
    def is_stroke(self) -> bool:
        """And not a dot or a blot."""
        return self.box.size > 3 * self.pen

    def is_near(self, other: "Mark", reach: float) -> bool:
        """Whether any of their pixels are within `reach`. It is quick if this mark is small."""
        if max(self.box.gaps(other.box)) > reach:
            return False
        box = self.box.grown(int(reach) + 1)
        distances = ndimage.distance_transform_edt(joined([self], box).darkness == 0)
        shared = Box(*map(max, box[:2], other.box[:2]), *map(min, box[2:], other.box[2:]))
        inked = other.darkness[shared.within(other.box)] > 0
        return bool((distances[shared.within(box)][inked] <= reach).any())


def find_marks(darkness: np.ndarray, threshold: float, most: int) -> list[Mark]:
    """The connected patches that are darker than `threshold`: so many of the heaviest, in order."""
    inked = darkness > threshold
    labels, count = ndimage.label(inked, EIGHT_NEIGHBOURS)
    weights = np.bincount(labels[inked], darkness[inked] ** 2, count + 1)[1:]
    places, marks = ndimage.find_objects(labels), []
    for index in np.argsort(-weights)[:most]:
        rows, columns = places[index]
        own = darkness[rows, columns] * (labels[rows, columns] == index + 1)
        marks.append(Mark(Box(columns.start, rows.start, columns.stop, rows.stop), own))
    return marks


def joined(marks: list[Mark], box: Box | None = None) -> Mark:
    """Several marks as one, in the given box or the smallest that holds them."""
    if len(marks) == 1 and not box:
        return marks[0]
    box = box or Box.around([mark.box for mark in marks])
    darkness = np.zeros((box.height, box.width), np.float32)
    for mark in marks:
        place = darkness[mark.box.within(box)]
        np.maximum(place, mark.darkness, out=place)
    return Mark(box, darkness)


def bounds(mask: np.ndarray) -> Box:
    """The smallest box around the true values of a mask that has some."""
    columns, rows = np.flatnonzero(mask.any(0)), np.flatnonzero(mask.any(1))
    return Box(int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1)


def stroke_width(ink: np.ndarray) -> float:
    """Twice the area over the outline, in pixels, for ink that is 1 at full strength."""
    padded = np.zeros((ink.shape[0] + 4, ink.shape[1] + 4), np.float32)
    padded[2:-2, 2:-2] = np.minimum(ink, 1)
    down, across = padded[2:, 1:-1] - padded[:-2, 1:-1], padded[1:-1, 2:] - padded[1:-1, :-2]
    return 4 * float(padded.sum()) / float(np.sqrt(down * down + across * across).sum())
