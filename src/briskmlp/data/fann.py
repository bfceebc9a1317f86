"""FANN's training data: counts of samples, inputs and outputs, then each sample's numbers."""

import math
from array import array
from pathlib import Path
from typing import TextIO

import numpy as np

MAX_BYTES = 2 << 30

_HEAD = 1 << 16  # characters that is_fann looks at


def read_fann(path: str | Path) -> tuple[np.ndarray, np.ndarray]:
    """Read FANN training data as float64 inputs (samples, inputs), targets (samples, outputs)."""
    numbers = _read_numbers(Path(path))
    counts, values = numbers[:3], numbers[3:]
    if len(counts) < 3 or (counts < 1).any() or (counts % 1).any():
        raise ValueError(
            f"{path}: FANN data must start with three positive whole numbers: "
            "the counts of samples, inputs and outputs"
        )
    samples, inputs, outputs = map(int, counts)
    claimed = samples * (inputs + outputs)
    if len(values) != claimed:
        raise ValueError(
            f"{path}: {'truncated: ' if len(values) < claimed else ''}the header claims "
            f"{samples} samples of {inputs} inputs and {outputs} outputs ({claimed:,} numbers), "
            f"but {len(values):,} follow"
        )
    rows = values.reshape(samples, inputs + outputs)
    return rows[:, :inputs].copy(), rows[:, inputs:].copy()


def is_fann(path: str | Path) -> bool:
    """Whether a file looks like FANN training data, whole or not, rather than a table."""
    try:
        with _open(Path(path)) as file:
            head = file.read(_HEAD)
        words = head.split()
        samples, inputs, outputs = map(int, words[:3])
    except (OSError, ValueError):
        return False
    if min(samples, inputs, outputs) < 1:
        return False

    missing = samples * (inputs + outputs) - len(words[3:])
    first, *widths = (len(line.split()) for line in head.splitlines() if line.strip())
    if not widths or (missing == 0 and len(head) < _HEAD):
        return True
    if first != 3:
        return False
    if widths.count(3) <= 0.75 * len(widths):
        return True
    # Three columns throughout: a table, unless its first row describes just such a layout.
    return missing > 0 and (inputs + outputs == 3 or inputs == outputs == 3)


def _open(path: Path) -> TextIO:
    return path.open(encoding="utf-8-sig", errors="replace")


def _read_numbers(path: Path) -> np.ndarray:
    numbers = array("d")
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"{path}: over the limit of {MAX_BYTES >> 30} GiB for FANN data")
        with _open(path) as file:
            for line_number, line in enumerate(file, 1):
                try:
                    numbers.extend(map(_finite, line.split()))
                except ValueError as error:
                    raise ValueError(f"{path}, line {line_number}: {error}") from None
    except OSError as error:
        raise ValueError(f"{path}: {error.strerror}") from error
    return np.frombuffer(numbers)


def _finite(word: str) -> float:
    """FANN writes numbers in the system's locale, which may have a decimal comma."""
    try:
        if math.isfinite(number := float(word.replace(",", "."))):
            return number
    except ValueError:
        pass
    raise ValueError(f"{word[:30]!r} is not a finite number such as -0.25")
