"""Dividing writing into lines, and each line into characters.

Shapes alone cannot tell a broken 4 from an 11, or a wide 0 from two digits that touch. So a line
is cut into too many pieces, a classifier judges every short run of them, and dynamic programming
picks the best reading (as in LeCun et al. 1998).
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

from .marks import Box, Mark, bounds, joined

_MOST_PIECES = 7  # in one character
_CUT_ROWS = 28  # the height at which cuts are sought
_SURE = 0.85  # a mark of ordinary width that gets this probability is not cut

Classifier = Callable[[list[Mark]], np.ndarray]
"""Gives each mark's probabilities, shaped (marks, classes)."""


class Guess(NamedTuple):
    mark: Mark
    probabilities: np.ndarray


class _Reading(NamedTuple):
    guesses: list[Guess]
    cost: float  # in the units of a log-probability


class _Piece(NamedTuple):
    mark: Mark
    source: Mark  # the mark that it was cut from, or itself


def segment(marks: list[Mark], classify: Classifier) -> list[list[Guess]]:
    """The characters of each line, from the top and from the left."""
    readings = [_read_line(line, classify) for line in _lines(marks)]
    lines = [reading.guesses for reading in readings]
    if len(lines) > 1 and len(marks) <= 3:
        # A character that is broken across looks like a column of them.
        whole = joined(marks)
        inked = sum(Box.around([guess.mark.box for guess in line]).height for line in lines)
        probabilities = classify([whole])[0]
        cost = _doubt(probabilities) + 12 * max(0.9 - inked / whole.box.height, 0)  # blank rows
        if cost < sum(reading.cost for reading in readings) + 0.5:
            return [[Guess(whole, probabilities)]]
    return lines


def _usual_height(marks: list[Mark]) -> float:
    """Of a character. Fragments are lower, and have little of the ink."""
    heights, areas = [mark.box.height for mark in marks], [mark.area for mark in marks]
    return float(np.quantile(heights, 0.65, weights=areas, method="inverted_cdf"))


def tall_lines(marks: list[Mark]) -> list[list[Mark]]:
    """The marks that are tall enough to be characters. Each joins the line that ends beside it."""
    least = 0.55 * _usual_height(marks) if marks else 0
    lines: list[list[Mark]] = []
    for mark in sorted((m for m in marks if m.box.height >= least), key=lambda m: m.box.left):
        overlaps = [max(_shared_rows(mark.box, m.box) for m in line[-2:]) for line in lines]
        if overlaps and max(overlaps) > 0.25:
            lines[int(np.argmax(overlaps))].append(mark)
        else:
            lines.append([mark])
    return lines


def _lines(marks: list[Mark]) -> list[list[Mark]]:
    """With each of the other marks in the line of the nearest tall one."""
    lines = tall_lines(marks)
    line_of = {mark: line for line in lines for mark in line}
    for mark in marks:
        if mark not in line_of:
            nearest = min(line_of, key=lambda other: np.dot(mark.box.gaps(other.box), (1, 3)))
            line_of[nearest].append(mark)
    return sorted(lines, key=lambda line: line[0].box.top)


def _shared_rows(box: Box, other: Box) -> float:
    """The share of the lower box's rows that the other has too."""
    return -box.gaps(other)[1] / min(box.height, other.height)


def _shared_columns(box: Box, other: Box) -> float:
    """The share of the narrower box's columns that the other has too."""
    return -box.gaps(other)[0] / min(box.width, other.width)


def _read_line(marks: list[Mark], classify: Classifier) -> _Reading:
    """The cheapest way to group a line's pieces into characters."""
    height = _usual_height(_stacked(marks))
    pieces: list[_Piece] = []
    for mark, probabilities in zip(marks, classify(marks), strict=True):
        is_doubtful = _may_be_several(mark, probabilities, height)
        pieces += _cut(mark, height) if is_doubtful else [_Piece(mark, mark)]
    pieces.sort(key=lambda piece: piece.mark.box.left + piece.mark.box.right)

    runs = list(_runs(pieces, height))
    candidates = [joined([piece.mark for piece in pieces[start:stop]]) for start, stop in runs]
    guesses = map(Guess, candidates, classify(candidates))
    best = {0: _Reading([], 0.0)}  # by the number of pieces that it uses up
    for (start, stop), guess in zip(runs, guesses, strict=True):
        cost = best[start].cost + _run_cost(guess, pieces[start:stop], pieces[stop:], height)
        if stop not in best or cost < best[stop].cost:
            best[stop] = _Reading([*best[start].guesses, guess], cost)
    return best[len(pieces)]


def _stacked(marks: list[Mark]) -> list[Mark]:
    """With marks that lie above one another joined, as the parts of a broken character do."""
    stacks: list[Mark] = []
    for mark in sorted(marks, key=lambda mark: mark.box.left):
        if stacks and _shared_columns(mark.box, stacks[-1].box) > 0.5:
            mark = joined([stacks.pop(), mark])
        stacks.append(mark)
    return stacks


def _may_be_several(mark: Mark, probabilities: np.ndarray, height: float) -> bool:
    width = mark.box.width / height
    is_tall = mark.box.height > max(0.55 * height, 2.5 * mark.pen)
    return is_tall and (width > 1.2 or (width > 0.55 and probabilities.max() < _SURE))


def _runs(pieces: list[_Piece], height: float) -> Iterator[tuple[int, int]]:
    """The start and stop of each run of pieces that is narrow enough to be one character."""
    for start in range(len(pieces)):
        yield start, start + 1
        for stop in range(start + 2, len(pieces) + 1):
            run = pieces[start:stop]
            box = Box.around([piece.mark.box for piece in run])
            if box.width > 1.8 * height or len({piece.source for piece in run}) > _MOST_PIECES:
                break
            yield start, stop


def _doubt(probabilities: np.ndarray) -> float:
    return -float(np.log(max(probabilities.max(), 1e-6)))


def _run_cost(guess: Guess, run: list[_Piece], later: list[_Piece], height: float) -> float:
    """How unlike one character a run of pieces is, given the `later` pieces of its line."""
    box, sources = guess.mark.box, {piece.source for piece in run}
    cost = _doubt(guess.probabilities)
    if len(sources) == 1 and box == run[0].source.box:
        cost = min(cost, 1.6)  # a whole mark may simply be no character
    cost += 6 * max(0.7 - box.height / height, 0)  # too low
    cost += 2.5 * max(box.width / height - 1.35, 0)  # too wide
    for source in sources & {piece.source for piece in later}:  # cut from a mark
        cost += 0.3 + 2 * max(1 - source.box.width / height, 0)
    right = run[0].mark.box.right
    for piece in run[1:]:
        cost += 8 * max(piece.mark.box.left - right, 0) / height  # blank columns within it
        right = max(right, piece.mark.box.right)
    if later:
        shared = _shared_columns(box, later[0].mark.box)
        cost += 2 * max(shared - 0.5, 0)  # the next piece lies over or under it
        following = later[0].source.box
        level = -box.gaps(following)[1] / Box.around([box, following]).height
        cost += 2 * max(0.6 - max(level, 0), 0)  # or is not level with it
    return cost


def _cut(mark: Mark, height: float) -> list[_Piece]:
    """A mark divided along the paths from top to bottom that cross the least ink."""
    rows, columns = mark.darkness.shape
    size = max(round(columns * _CUT_ROWS / rows), 2), _CUT_ROWS
    ink = np.asarray(Image.fromarray(mark.darkness).resize(size, Image.Resampling.BOX))
    paths = _cheapest_paths(ink / mark.contrast, spacing=round(0.1 * height * _CUT_ROWS / rows) + 1)
    at_rows = np.linspace(0, _CUT_ROWS - 1, rows)
    side = np.zeros(mark.darkness.shape, int)
    for path in paths:
        edge = (np.interp(at_rows, np.arange(_CUT_ROWS), path) + 0.5) * columns / size[0]
        side += np.arange(columns) >= edge[:, None]
    pieces = []
    for number in range(len(paths) + 1):
        darkness = mark.darkness * (side == number)
        if darkness.any():
            own = bounds(darkness > 0)
            left, top = mark.box.left + own.left, mark.box.top + own.top
            box = Box(left, top, left + own.width, top + own.height)
            pieces.append(_Piece(Mark(box, darkness[own.slices]), mark))
    return pieces


def _cheapest_paths(ink: np.ndarray, spacing: int) -> list[np.ndarray]:
    """The column in each row of the seams (Avidan and Shamir 2007) through the middle row that are
    cheaper than their neighbours within `spacing`."""
    middle = len(ink) // 2
    (above, upward), (below, downward) = _seams(ink[: middle + 1]), _seams(ink[middle:][::-1])
    costs = above + below - ink[middle]
    starts = np.flatnonzero(costs == ndimage.minimum_filter1d(costs, 2 * spacing + 1))
    starts = starts[np.diff(starts, prepend=-spacing - 1) > spacing]
    return [np.concatenate([upward[:, start], downward[-2::-1, start]]) for start in starts]


def _seams(ink: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each column of the last row, the cheapest way there from the first: its cost, and its
    column in every row. Sideways steps cost too, so that a seam does not simply go round."""
    columns = np.arange(ink.shape[1])
    neighbours = (columns + np.array([[0], [-1], [1]])).clip(0, len(columns) - 1)
    costs, paths = ink[0], columns[None]
    for row in ink[1:]:
        options = costs[neighbours] + np.array([[0], [0.3], [0.3]])
        costs = options.min(0) + row
        paths = np.vstack([paths[:, neighbours[options.argmin(0), columns]], columns])
    return costs, paths
