"""Finding and erasing straight lines: those of ruled and squared paper, and a form's boxes."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from .paper import Sheet

_STEEPEST = 0.25  # slope, against the nearer axis
_SLENDERNESS = 8  # a line is at least so many times as long as it is thick
_MOST_VOTERS, _MOST_TRIES, _MOST_LINES = 5000, 150, 400  # they bound the time


@dataclass(frozen=True, eq=False)
class Line:
    """A line that runs across. One that runs down is described in the transposed picture."""

    is_upright: bool
    along: np.ndarray  # consecutive columns
    across: np.ndarray  # the row of its middle in each, as a float
    thickness: float
    darkness: float

    @cached_property
    def length(self) -> int:
        return len(self.along)

    @cached_property
    def slope(self) -> float:
        return float(self.across[-1] - self.across[0]) / self.length

    @property
    def weight(self) -> float:
        """The ink in each pixel of its length, which blur does not change."""
        return self.thickness * self.darkness

    def pixel(self, index: int, shape: tuple[int, ...]) -> tuple[int, int]:
        """The (row, column) of a point of the line, in a picture of that shape."""
        across = min(max(round(self.across[index]), 0), shape[self.is_upright] - 1)
        along = int(self.along[index])
        return (along, across) if self.is_upright else (across, along)


def find_lines(sheet: Sheet) -> list[Line]:
    """Everything thin and straight that runs across or down, pen strokes included."""
    lines = [
        *_lines_across(sheet.darkness, sheet.noise, is_upright=False),
        *_lines_across(sheet.darkness.T, sheet.noise, is_upright=True),
    ]
    return sorted(lines, key=lambda line: -line.length)[:_MOST_LINES]


def held_at_both_ends(lines: list[Line], borders: np.ndarray) -> list[Line]:
    """The lines that are printed, judged by their ends: a pen stroke stops in the open, and a
    printed line where the paper ends, or at another printed line."""
    near = ndimage.maximum_filter(borders, 5) if lines else borders
    held_by = [[_holders(line, end, lines) for end in (0, -1)] for line in lines]
    at_border = [_ends_at(line, near) for line in lines]
    crossed_by = [[j for j, other in enumerate(lines) if _cross(line, other)] for line in lines]
    printed: set[int] = set(range(len(lines)))
    while loose := {
        i
        for i in printed
        if len(printed.intersection(crossed_by[i])) < 4
        and not all(at_border[i][end] or printed & held_by[i][end] for end in (0, 1))
    }:
        printed -= loose
    return [lines[i] for i in sorted(printed)]


def teeth(line: Line, darkness: np.ndarray) -> list[Line]:
    """The short, evenly spaced strokes that stand on a line, dividing it into a form's fields."""
    if line.is_upright:
        return []
    rise = np.arange(min(line.length // 4, 80))[:, None]
    above = ndimage.map_coordinates(
        darkness, [line.across - rise, line.along + line.slope * rise], order=1
    )
    heights = np.cumprod(above > 0.35 * line.darkness, axis=0).sum(0)
    runs = ndimage.find_objects(ndimage.label(heights > line.thickness + 5)[0])
    narrow = [run for (run,) in runs if run.stop - run.start <= 2 * line.thickness + 2]
    if len(narrow) < 3:
        return []
    tops = np.array([heights[run].max() for run in narrow])
    height = int(np.quantile(tops, 0.4, method="lower"))
    places = np.array([(run.start + run.stop - 1) / 2 for run in narrow])[abs(tops - height) <= 2]
    if len(places) < 3 or height == len(rise):
        return []
    pitch = np.quantile(np.diff(places), 0.4, method="lower")
    steps = np.diff(places) / pitch
    if np.mean(abs(steps - steps.round()) < 0.05) < 0.75 or pitch < height:
        return []
    found = []
    for place in np.rint(np.arange((places[0] + 2) % pitch - 2, line.length + 2, pitch)):
        foot = int(np.clip(place, 0, line.length - 1))
        rows = np.arange(max(round(line.across[foot]) - height - 1, 0), round(line.across[foot]))
        columns = line.along[foot] + line.slope * (line.across[foot] - rows)
        if len(rows):
            found.append(Line(True, rows, columns, line.thickness, line.darkness))
    return found


def erase(darkness: np.ndarray, lines: list[Line]) -> np.ndarray:
    """A copy without the lines. Ink that crosses one stays, as it is thicker or darker there."""
    darkness = darkness.copy()
    for line in lines:
        view = darkness.T if line.is_upright else darkness
        half = int(0.7 * line.thickness + 2.5)
        rows = np.rint(line.across).astype(int) + np.arange(-3 * half, 3 * half + 1)[:, None]
        inside = (rows >= 0) & (rows < len(view))
        rows = rows.clip(0, len(view) - 1)
        strip = view[rows, line.along] * inside
        thicker = ndimage.grey_opening(strip, (round(line.thickness + 2.3), 1))
        thicker *= thicker > 1.5 * np.median(thicker[3 * half]) + 0.03  # and not just blurred
        own = min(np.median(strip[2 * half : -2 * half].max(0)), 1.3 * line.darkness)
        kept = np.where(strip > 1.25 * own + 0.1, strip, thicker)
        band = np.s_[2 * half : -2 * half]
        view[rows[band], line.along] = np.minimum(view[rows[band], line.along], kept[band])
    return darkness


def _lines_across(darkness: np.ndarray, noise: float, is_upright: bool) -> Iterator[Line]:
    """A Hough transform of the middles of thin vertical runs, taking the best line each time."""
    height, width = darkness.shape
    darkness = ndimage.uniform_filter1d(darkness, 3, axis=1)
    shortest = max(24, max(height, width) // 25)
    stride = 1 + width // 200
    x, y, thickness, peak = _runs(darkness[:, ::stride], 0.7 * noise)
    x = x * stride
    thin = np.flatnonzero(thickness < max(width / (2 * _SLENDERNESS), 3))
    thinning = 1 + len(thin) // _MOST_VOTERS
    x, y, thickness, peak = (values[thin[::thinning]] for values in (x, y, thickness, peak))

    slopes = np.linspace(-_STEEPEST, _STEEPEST, 2 * min(width // 12 + 2, 60) + 1)
    bins = int(height + _STEEPEST * width) // 2 + 2
    intercepts = y - slopes[:, None] * (x - width / 2) + _STEEPEST * width / 2
    cells = (intercepts / 2).astype(int) + bins * np.arange(len(slopes))[:, None]
    votes = np.bincount(cells.ravel(), minlength=bins * len(slopes))
    free = np.ones(len(x), bool)
    for _ in range(_MOST_TRIES):
        best = int(votes.argmax())
        if votes[best] < max(0.6 * shortest / (stride * thinning), 5):
            return
        voters = free & (cells[best // bins] == best)
        curve, members = _fit(x, y, voters, free, width)
        used = np.flatnonzero(voters | members)
        np.subtract.at(votes, cells[:, used].ravel(), 1)
        free[used] = False
        if members.sum() < 5:
            continue
        thick, dark = float(np.median(thickness[members])), float(np.median(peak[members]))
        for along in _stretches(darkness, curve, 0.4 * dark):
            own = members & (x >= along[0]) & (x <= along[-1])
            is_long = len(along) >= max(shortest, _SLENDERNESS * thick)
            if is_long and own.sum() * stride * thinning > 0.3 * len(along):
                yield Line(is_upright, along, curve[along], thick, dark)


def _runs(darkness: np.ndarray, threshold: float) -> tuple[np.ndarray, ...]:
    """The column, middle row, thickness and greatest darkness of each vertical run of ink."""
    columns = np.pad(darkness.T, ((0, 0), (1, 1)))
    inked = columns > np.maximum(threshold, 0.4 * ndimage.maximum_filter1d(columns, 5))
    values = (columns * inked).ravel()
    starts = np.flatnonzero(inked.ravel()[1:] > inked.ravel()[:-1]) + 1
    if not len(starts):
        return starts, starts, starts, starts
    mass, peak = np.add.reduceat(values, starts), np.maximum.reduceat(values, starts)
    moments = (columns * inked * np.arange(columns.shape[1], dtype=np.float32)).ravel()
    middle = np.add.reduceat(moments, starts) / mass - 1
    return starts // columns.shape[1], middle, mass / peak, peak


def _fit(
    x: np.ndarray, y: np.ndarray, members: np.ndarray, free: np.ndarray, width: int
) -> tuple[np.ndarray, np.ndarray]:
    """A line's row in every column, and the points on it. A long one may bend, as paper does."""
    columns = np.linspace(-1, 1, width)
    for tolerance in (2.0, 1.5, 1.5, 1.0):
        bends = np.ptp(x[members]) > 200
        powers = np.vander(columns, 3 if bends else 2)
        curve = powers @ np.linalg.lstsq(powers[x[members]], y[members])[0]
        members = free & (abs(y - curve[x]) < tolerance)
        if not members.any():
            break
    return curve, members


def _stretches(darkness: np.ndarray, curve: np.ndarray, threshold: float) -> Iterator[np.ndarray]:
    """The unbroken runs of columns in which there is ink on the curve."""
    columns = np.arange(len(curve))
    rows = np.rint(curve).astype(int) + np.array([[-1], [0], [1]])
    inked = darkness[rows.clip(0, len(darkness) - 1), columns].max(0) > threshold
    inked &= (rows[2] >= 0) & (rows[0] < len(darkness))
    for (stretch,) in ndimage.find_objects(ndimage.label(ndimage.grey_closing(inked, 3))[0]):
        yield columns[stretch]


def _ends_at(line: Line, borders: np.ndarray) -> list[bool]:
    """For each end, whether it runs off the paper. A line that lies along the border does not."""
    ends = [bool(borders[line.pixel(end, borders.shape)]) for end in (0, -1)]
    is_short = line.length < borders.shape[not line.is_upright] / 2
    lies_along = is_short and borders[line.pixel(line.length // 2, borders.shape)]
    return [False, False] if lies_along else ends


def _holders(line: Line, end: int, lines: list[Line]) -> set[int]:
    """The crosswise lines, printed alike, on which this end lies. Corners may be rounded."""
    along, across = line.along[end], line.across[end]
    holders = set()
    for j, other in enumerate(lines):
        if _are_crosswise(line, other):
            index = min(max(round(across) - other.along[0], 0), other.length - 1)
            distance = max(abs(other.across[index] - along), abs(other.along[index] - across))
            is_corner = index in (0, other.length - 1)
            slack = 0.15 * min(line.length, other.length) if is_corner else 0
            if distance <= max(other.thickness + 3, slack):
                holders.add(j)
    return holders


def _cross(line: Line, other: Line) -> bool:
    return (
        _are_crosswise(line, other)
        and line.along[0] <= other.across[other.length // 2] <= line.along[-1]
        and other.along[0] <= line.across[line.length // 2] <= other.along[-1]
    )


def _are_crosswise(line: Line, other: Line) -> bool:
    """At right angles, and `line` no heavier than `other` by much."""
    if line.is_upright == other.is_upright:
        return False
    # The sides of two boxes that nearly touch make one line of twice the weight.
    is_alike = line.weight < 2.6 * other.weight and line.darkness < 1.6 * other.darkness
    return abs(line.slope + other.slope) < 0.15 and is_alike
