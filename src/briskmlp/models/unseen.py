"""Which test rows are new to a model, judged by their content."""

import numpy as np

from briskmlp.training.splits import repeats_by_nature, row_hashes

from .model import Data

LONG_RUN = 20  # so many rows do not come in the same order by chance


def trained_on(test: Data, train: Data) -> np.ndarray:
    """For each test row, whether it is a copy of a training row. Both are dense."""
    ours, theirs = row_hashes(test.raw), row_hashes(train.raw)
    found = np.isin(ours, theirs)
    if not found.any():
        return found
    counts = np.unique(np.concatenate([theirs, ours]), return_counts=True)[1]
    if not repeats_by_nature(np.concatenate([train.raw, test.raw]), counts):
        return found
    # New rows then repeat old ones, and only a whole block that does shows a copy.
    ours, theirs = (
        row_hashes(np.column_stack([data.raw, data.targets]).astype(float))
        for data in (test, train)
    )
    found[:] = np.array_equal(np.sort(ours), np.sort(theirs)) or _place(ours, theirs) >= 0
    if (first := _place(theirs, ours)) >= 0:
        found[first : first + len(theirs)] = True
    return found


def _place(block: np.ndarray, hashes: np.ndarray) -> int:
    """Where a long and varied block starts among `hashes`, or -1."""
    if np.count_nonzero(np.diff(block)) < LONG_RUN:
        return -1
    return hashes.tobytes().find(block.tobytes()) // hashes.itemsize
