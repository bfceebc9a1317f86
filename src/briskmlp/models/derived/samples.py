"""The rows and targets that a table's encoding is learned from."""

from typing import TYPE_CHECKING

import numpy as np

from .column import INNER_FOLDS, Sample

if TYPE_CHECKING:
    from briskmlp.models.model import Data
    from briskmlp.models.tasks import Task

SAMPLE_CELLS, FEWEST_ROWS = 8_000_000, 2000  # of a larger table, rows from all over it are taken
MOST_TARGETS = 4  # that get target means: the first ones, or the commonest classes


def sample_rows(
    data: "Data", rows: np.ndarray | None, cells: int = SAMPLE_CELLS, most: int = 10**6
) -> np.ndarray:
    """Those of `rows` that have weight, or a sample of them, in rising order. None is all rows."""
    rows = np.arange(len(data.targets), dtype=np.int32) if rows is None else rows
    if data.weights is not None and data.weights[rows].any():
        rows = rows[data.weights[rows] > 0]
    count = min(max(cells // data.raw.shape[1], FEWEST_ROWS), most)
    if len(rows) <= count:
        return rows
    return rows[np.sort(np.random.default_rng(0).choice(len(rows), count, replace=False))]


def target_summary(data: "Data", task: "Task", rows: np.ndarray) -> np.ndarray:
    """Some rows' targets, as a `Sample` holds them."""
    if data.targets.ndim == 1:
        counts = np.bincount(data.targets, minlength=task.width)
        common = np.sort(np.argsort(-counts, kind="stable")[:MOST_TARGETS])
        values = 1.0 * (data.targets[rows, None] == (common[1:] if task.width == 2 else common))
    else:  # a few huge values would decide every mean
        values = np.asarray(data.targets[rows, :MOST_TARGETS], np.float64)
        values = values - np.median(values, 0)
        spread = 3 * np.abs(values).mean(0)
        values = np.arcsinh(values / np.where(spread > 0, spread, 1))
    values -= values.mean(0)
    return np.ascontiguousarray(values / (np.sqrt(values.var(0).sum()) or 1))


def take_sample(data: "Data", task: "Task", rows: np.ndarray, units: np.ndarray | None) -> Sample:
    units = (
        np.arange(len(rows)) if units is None else np.unique(units[rows], return_inverse=True)[1]
    )
    inner_folds = np.random.default_rng(0).permutation(units.max() + 1)[units] % INNER_FOLDS
    raw = data.raw[rows].astype(np.float64, copy=False)
    return Sample(raw, target_summary(data, task, rows), inner_folds, data.targets[rows])
