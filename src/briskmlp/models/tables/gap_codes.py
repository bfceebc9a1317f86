"""Numbers that stand for a gap: a target such as -9999, or the largest float."""

from collections.abc import Sequence

import numpy as np

NINES = [10**digits - less for digits in range(2, 10) for less in (1, 0.1, 0.01)]  # 99, 99.9, ...
FAR = 5  # times the range of the other values
HIGHEST_CODE = -999  # in an array
LARGEST_INPUT, LARGEST_TARGET = 1e300, 1e150  # so that sums, and squared errors, do not overflow


def missing_codes(values: np.ndarray) -> list[float]:
    """The negative nines that could be no real value among these, whether or not they occur."""
    codes = [-nines for nines in NINES]
    others = values[~np.isin(values, codes)]
    counts = np.unique(others, return_counts=True)[1]
    if len(counts) < 2:
        return []
    low, span = others.min(), np.ptp(others)
    # A code that comes this often stands out even among values of its own sign and size.
    spike = max(3 * counts.max(), 0.002 * len(values))
    return [
        code
        for code in codes
        if low >= 0 or code < low - span or (code < -100 and (values == code).sum() >= spike)
    ]


def refuse_gap_codes(targets: np.ndarray) -> None:
    """For an array, whose rows cannot be left out unasked. A few values may be classes' names."""
    for values in targets.reshape(len(targets), -1).T:
        found = np.isin(values, missing_codes(values)) & (values <= HIGHEST_CODE)
        if found.any() and len(np.unique(values)) > 10:
            row = found.argmax()
            raise ValueError(
                f"y has {values[row]:.12g} in row {row}, which stands for a missing value: drop "
                "such rows (or, if it is real, scale y)"
            )


def refuse_huge(values: np.ndarray, limit: float, names: Sequence[str] = ()) -> None:
    """For (rows, columns). Infinity is refused where it is read."""
    if values.dtype != np.float64 or not values.size:
        return
    if limit < max(np.fmax.reduce(values, None), -np.fmin.reduce(values, None)) < np.inf:
        row, j = np.argwhere(np.abs(values) > limit)[0]
        raise ValueError(
            f"column {names[j] if names else int(j)!r} has {values[row, j]:.3g}, which is past the "
            f"limit of {limit:g}: empty such cells if they stand for gaps, or scale the column"
        )


def refuse_high_codes(name: str, values: np.ndarray) -> None:
    """A 9999 far above all else may be a gap, or may be a price."""
    top = values.max(initial=0)
    others = values[values < top]
    if top in NINES and len(others) and 0 < FAR * np.ptp(others) < top - others.max():
        raise ValueError(
            f"the target {name!r} has {top:.12g} far above its other values. If that stands for "
            f"a missing value, empty those cells. If it is real, add --kind {name}=number"
        )
