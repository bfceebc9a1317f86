"""Made-up rows that stand in for the training rows, so that a model file need hold none.

The rows are halved again and again into cells of like rows. Each cell gives one stand-in, whose
columns come from different members of it: that keeps how columns go together. Each column's values
are then replaced, rank for rank, by evenly spaced quantiles: that keeps its distribution.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from briskmlp.documents import Document, numbers
from briskmlp.training.splits import row_hashes

MOST_ROWS, FEW_COLUMNS = 128, 12  # half as many rows for more columns, which cost more to explain
MOST_VALUES, MOST_SAMPLED = 1 << 15, 1 << 17  # kept, and looked at
CELL_ROWS = 16
CROWD = 5  # a row that so many training rows share is nobody's own
SWAPS = 20


class Deferred:
    """An array that is made when it is first read, copied or pickled. Stand-ins for a few rows take
    as long to make as a plain network takes to fit, and a parameter search never asks for them."""

    def __init__(self, make: Callable[[], np.ndarray]) -> None:
        self._make = make

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        made = self._make()
        self._make = lambda: made  # which lets go of the training rows
        return np.array(made, dtype, copy=copy)

    def __reduce__(self) -> Any:
        return np.asarray, (np.asarray(self),)


def stand_in_rows(raw: np.ndarray, is_number: np.ndarray) -> np.ndarray:
    """For raw rows (rows, columns). Columns that are not numbers keep values that they have."""
    random, (rows, width) = np.random.default_rng(0), raw.shape
    most = MOST_ROWS if width <= FEW_COLUMNS else MOST_ROWS // 2
    halvings = int(np.log2(max(min(most, rows / 2, MOST_VALUES / width), 2)))
    count = 1 << halvings
    picked = random.choice(rows, min(rows, max(MOST_SAMPLED // width, 2 * count)), replace=False)
    sample = raw[picked].astype(np.float64)
    cells = _cells(sample[: count * CELL_ROWS], halvings, random)
    donors = (random.permutation(width) + np.arange(count)[:, None]) % cells.shape[1]
    drawn = sample[np.take_along_axis(cells, donors, 1), np.arange(width)]
    ranks = np.lexsort((random.random(drawn.shape), drawn), axis=0).argsort(0)
    stand_ins = np.take_along_axis(_quantiles(sample, count, is_number), ranks, 0)
    return _unlike(stand_ins, raw, random)


def describe_rows(rows: ArrayLike | None) -> Document | None:
    """For a model file, in which NaN has no place."""
    return None if rows is None else {"values": np.nan_to_num(rows), "missing": np.isnan(rows)}


def rebuild_rows(saved: Document | None, width: int) -> np.ndarray | None:
    if saved is None:
        return None
    values = numbers("background rows", saved["values"], None, width)
    return np.where(numbers("background's gaps", saved["missing"], *values.shape), np.nan, values)


def _cells(rows: np.ndarray, halvings: int, random: np.random.Generator) -> np.ndarray:
    """(cells, members) of row numbers. Each cut is across the direction of most spread."""
    known = ~np.isnan(rows)
    means = np.where(known, rows, 0).sum(0) / np.maximum(known.sum(0), 1)
    points = np.where(known, rows - means, 0)
    points /= np.maximum(np.abs(points).max(0), 1e-300)  # so that squares cannot overflow
    points = np.where(known, (points / np.maximum(points.std(0), 1e-300)).clip(-3, 3), -2)
    size = -(-len(rows) >> halvings) << halvings
    cells = np.arange(size)[None] % len(rows)
    for _ in range(halvings):
        members = points[cells]
        members -= members.mean(1, keepdims=True)
        along = members @ random.normal(size=(len(cells), rows.shape[1], 1))
        for _ in range(3):  # power iteration
            along = members @ (members.transpose(0, 2, 1) @ along)
        cells = np.take_along_axis(cells, along[..., 0].argsort(1), 1).reshape(2 * len(cells), -1)
    return random.permuted(cells, axis=1)


def _quantiles(rows: np.ndarray, count: int, is_number: np.ndarray) -> np.ndarray:
    """For each column, the middles of `count` equal bins, or for numbers their means."""
    ordered, edges = np.sort(rows, 0), np.arange(count + 1) * len(rows) // count
    middles = ordered[(edges[:-1] + edges[1:]) // 2]
    means = np.add.reduceat(ordered, edges[:-1]) / np.maximum(np.diff(edges), 1)[:, None]
    varies = ordered[edges[:-1]] < ordered[edges[1:] - 1]  # false with a gap, too
    return np.where(is_number & varies, means, middles)


def _unlike(stand_ins: np.ndarray, raw: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Swap values between stand-ins until none is by chance a row that few training rows have.

    That fails only where nearly every mix of the columns' values is a training row.
    """
    (count, width), suspects = stand_ins.shape, np.arange(len(raw))
    variety = (np.diff(np.sort(stand_ins, 0), axis=0) > 0).sum(0)
    for j in np.argsort(-variety)[:8]:  # swaps keep each column's values, so few rows can match
        values = raw[suspects, j]
        suspects = suspects[np.isin(values, stand_ins[:, j]) | np.isnan(values)]
        if not len(suspects):
            return stand_ins
    blocks = np.array_split(suspects, len(suspects) * width // MOST_SAMPLED + 1)
    hashes = np.concatenate([row_hashes(raw[block]) for block in blocks])
    real, copies = np.unique(hashes, return_counts=True)
    for _ in range(SWAPS):
        own = row_hashes(stand_ins)
        places = real.searchsorted(own).clip(max=len(real) - 1)
        if not len(matches := np.flatnonzero((real[places] == own) & (copies[places] < CROWD))):
            break
        for row in matches:
            other, column = random.integers([count, width])
            stand_ins[[row, other], column] = stand_ins[[other, row], column]
    return stand_ins
