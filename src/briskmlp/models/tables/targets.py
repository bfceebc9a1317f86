"""A file's target columns: whether they hold classes or numbers, and reading them as such."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field
from math import isfinite, nan
from typing import Any

import numpy as np

from briskmlp.data.tables.columns.cells import Cells, as_text
from briskmlp.data.tables.columns.column import Column
from briskmlp.data.tables.columns.levels import (
    DECIMAL,
    Codes,
    Level,
    count_levels,
    count_texts,
    merge_spellings,
    plain_key,
)
from briskmlp.data.tables.columns.measures import Number
from briskmlp.models.moments import moments
from briskmlp.models.tasks import Classification, Multilabel, Task
from briskmlp.models.tasks.classification import MOST_CLASSES

from .gap_codes import LARGEST_TARGET, missing_codes, refuse_high_codes, refuse_huge

FEWEST_COUNTS = 5  # fewer whole numbers are always classes
PLAIN_LABEL = re.compile(r"-?\d+(\.\d+)?|true|false", re.IGNORECASE)
ZERO_PADDED = re.compile(r"0\d")


@dataclass
class TargetReader:
    """Reads targets as numbers. With `classes`, there are several, and each is yes or no."""

    columns: list[Column]
    gaps: list[list[float]]  # for each, the numbers that stand for a missing target
    classes: Task | None = None
    met: set[float] = field(default_factory=set)  # those of the gaps that were read

    def read(self, columns: Sequence[Column], cells: Sequence[Cells]) -> np.ndarray:
        """(rows, targets), with NaN for none. `columns` are ours, in this file's spelling."""
        values = np.column_stack(
            [c.read(x, strict=False) for c, x in zip(columns, cells, strict=True)]
        )
        refuse_huge(values, LARGEST_TARGET, [column.name for column in columns])
        for column, codes in zip(values.T, self.gaps, strict=True):
            found = np.isin(column, codes)
            self.met.update(column[found].tolist())
            column[found] = nan
        return values

    def preview(self, cells: Sequence[Cells]) -> np.ndarray:
        """As `read`, leaving no trace. One class for each row has the shape (rows,)."""
        return deepcopy(self).read(self.columns, cells)

    def finish(self, values: np.ndarray) -> tuple[np.ndarray, Task | None]:
        """The targets as `Data` holds them, from all that `read` gave less the gaps."""
        if self.classes is None:
            return values, None
        if not np.isin(values, (0, 1)).all():
            raise ValueError("the targets must all be yes or no, or 0 or 1")
        return values.astype(np.float32), self.classes


@dataclass
class LabelReader(TargetReader):
    """Reads one target that is a class. Its `classes` are learned, unless they are given."""

    places: dict[Level, int] = field(default_factory=dict)  # of spellings, in the order met
    is_boolean: bool = False

    def read(self, columns: Sequence[Column], cells: Sequence[Cells]) -> np.ndarray:
        """Each row's place among the spellings."""
        values, places = cells[0].distinct
        self.is_boolean |= any(isinstance(value, bool) for value in values)
        labels = (self._label(columns[0], value) for value in values)
        found = [nan if x is None else self.places.setdefault(x, len(self.places)) for x in labels]
        if len(self.places) > 2 * MOST_CLASSES:
            raise ValueError(f"the target has more classes than the limit, {MOST_CLASSES:,}")
        return np.array(found, np.float64)[places, None]

    def preview(self, cells: Sequence[Cells]) -> np.ndarray:
        return super().preview(cells)[:, 0]

    def _label(self, column: Column, cell: Any) -> Level:
        """A plain number stays as written: 3.10 is not 3.1, and a long code loses no digit."""
        text = as_text(cell)
        if text is None or not isinstance(column, Number):
            return text
        number = column.read_cell(cell)
        if number in self.gaps[0]:
            self.met.add(number)
        if not isfinite(number) or number in self.gaps[0]:
            return None
        is_plain = PLAIN_LABEL.fullmatch(text) and not (column.decimal_comma and "." in text)
        return text if is_plain else as_text(number)

    def finish(self, values: np.ndarray) -> tuple[np.ndarray, Task]:
        places = values[:, 0].astype(np.intp)
        counts = dict(zip(self.places, np.bincount(places).tolist(), strict=False))
        classes = self.classes or _learn_classes(counts, self.is_boolean)
        levels = merge_spellings(counts) if self.classes is None else {}
        spellings = [levels.get(text, text) for text in self.places]
        return _class_numbers(spellings, classes)[places], classes


def new_targets(
    columns: list[Column],
    cells: Sequence[Cells],
    task: str | None,
    given: Collection[str],
    inputs: Callable[[], np.ndarray],
) -> TargetReader:
    """How to read a new model's targets, from a sample. Those `given` a kind have no gap codes.

    `inputs` gives the sample's columns of numbers, which help to tell counts from class codes.
    """
    for column in columns:
        if not (column.arithmetic or column.coded):
            raise ValueError(
                f"the target {column.name!r} holds {column.kind}s: convert them to numbers first"
            )
    several = len(columns) > 1
    if several:
        columns = list(map(_as_flag, columns, cells))
    gaps, numbers = _gaps_and_numbers(columns, cells, given)
    for column, each, values in zip(columns, cells, numbers, strict=True):
        if not column.arithmetic:
            _check_labels(column, each, task, several)
        elif column.name not in given and task != "classification":
            refuse_high_codes(column.name, values)
    if not several:
        if task or not columns[0].arithmetic:
            is_classes = task != "regression"
        elif columns[0].name in given or not _look_like_classes(numbers[0]):
            is_classes = False
        else:
            target = columns[0].read(cells[0], strict=False)
            is_classes = not _looks_like_a_count(target, numbers[0], inputs)
        return LabelReader(columns, gaps) if is_classes else TargetReader(columns, gaps)
    flags = all(np.isin(values, (0, 1)).all() for values in numbers)
    if task == "classification" and not flags:
        raise ValueError("several targets can be classes only if each is yes or no, or 0 or 1")
    if flags and task != "regression":
        return TargetReader(columns, gaps, Multilabel(np.arange(len(columns))))
    return TargetReader(columns, gaps)


def known_targets(
    columns: list[Column], cells: Sequence[Cells], task: Task, given: Collection[str]
) -> TargetReader:
    """How to read the targets of a trained model."""
    if task.is_exclusive:
        codes = _gaps_and_numbers(columns, cells, given)[0][0]
        return LabelReader(columns, [[x for x in codes if x not in task.classes.tolist()]], task)
    columns = list(map(_as_flag, columns, cells))
    for column, each in zip(columns, cells, strict=True):
        if not column.arithmetic:
            _check_labels(column, each, "regression", several=False)
    gaps, _ = _gaps_and_numbers(columns, cells, given)
    return TargetReader(columns, gaps, task if task.multilabel else None)


def _as_flag(column: Column, cells: Cells) -> Column:
    """Yes and no as 1 and 0."""
    flag = Number(column.name, binary=True)
    is_flag = column.coded and not np.isinf(flag.read_cells(cells)).any()
    return flag if is_flag else column


def _gaps_and_numbers(
    columns: Sequence[Column], cells: Sequence[Cells], given: Collection[str]
) -> tuple[list[list[float]], list[np.ndarray]]:
    """Each target's codes for a gap, and its other numbers."""
    gaps, numbers = [], []
    for column, each in zip(columns, cells, strict=True):
        values = column.read(each, strict=False) if column.arithmetic else np.empty(0)
        values = values[~np.isnan(values)]
        gaps.append([] if column.name in given else missing_codes(values))
        numbers.append(values[~np.isin(values, gaps[-1])])
    return gaps, numbers


def _check_labels(column: Column, cells: Cells, task: str | None, several: bool) -> None:
    """For a target that holds text."""
    cause = " ".join(filter(None, [column.note or "holds text", column.remark]))
    if several:
        raise ValueError(
            f"several targets must be numbers, or yes and no, but {column.name!r} {cause}: "
            "train a model of its own for it"
        )
    if task == "regression":
        raise ValueError(f"regression needs numbers, but the target {column.name!r} {cause}")
    if task is None and len(count_texts(cells)) > max(50, len(cells) / 2):
        raise ValueError(
            f"the target {column.name!r} has different text in most rows, so there is nothing to "
            "learn"
        )


def _looks_like_a_count(
    target: np.ndarray, numbers: np.ndarray, inputs: Callable[[], np.ndarray]
) -> bool:
    """Whether whole numbers from 0 are in an order that means something.

    It does if the inputs rise or fall steadily with them, where classes would differ any which way.
    If the inputs do not differ at all, a count still shows by thinning out towards its highest.
    """
    values, counts = np.unique(numbers, return_counts=True)
    if values[0] != 0 or len(values) < FEWEST_COUNTS:
        return False
    known = np.isin(target, values)
    X, places = inputs()[known], values.searchsorted(target[known])
    mean, spread = moments(X, None)
    X = np.nan_to_num((X - mean) / spread, posinf=0, neginf=0)
    sums, away = np.zeros((len(values), X.shape[1])), values - np.average(values, 0, counts)
    np.add.at(sums, places, X)
    # Sums of squares, less what chance gives: between the values, and along a straight line.
    between = (sums**2 / counts[:, None]).sum() - (len(values) - 1) * X.var(0).sum()
    trend = ((away @ sums) ** 2).sum() / (away**2 @ counts) - X.var(0).sum()
    thins_out = bool(4 * counts[-1] < counts.max() and 2 * counts[-2] < counts.max())
    if between <= 4 * np.sqrt(2 * (len(values) - 1) * X.shape[1]):
        return thins_out
    return bool(trend > (0.55 if thins_out else 0.75) * between)


def _look_like_classes(numbers: np.ndarray) -> bool:
    """Two values, a few whole numbers, or codes that are used evenly."""
    values, counts = np.unique(numbers, return_counts=True)
    if len(values) <= 2 or (values % 1).any():
        return len(values) <= 2
    codes = values[0] in (0, 1) and np.ptp(values) == len(values) - 1 < 100
    few = len(values) <= 10 and np.ptp(values) <= 10 and counts.mean() >= 3
    return bool(few or (codes and counts.min() >= max(5, counts.mean() / 2)))


def _learn_classes(counts: Mapping[Level, int], is_boolean: bool) -> Classification:
    """From how often each spelling occurs. Labels are numbers where that loses nothing."""
    texts = [str(level) for level, count in count_levels(counts).items() if count]
    if is_boolean:
        return Classification(np.sort([text == "true" for text in texts]))
    labels, keys = np.array(texts), list(map(plain_key, texts))
    if not any(map(ZERO_PADDED.match, texts)):
        for number in np.float64, np.int64:
            with suppress(ValueError, OverflowError):
                numbers = np.array(keys).astype(number)
                if list(map(as_text, numbers.tolist())) == keys:
                    labels = numbers
    return Classification(np.sort(labels))


def _class_numbers(spellings: Sequence[Level], classes: Task) -> np.ndarray:
    """Each spelling's place among the classes; -1 for a stranger."""
    codes = Codes(list(map(as_text, classes.classes.tolist())))
    if classes.classes.dtype.kind == "f":  # then 2.50 is 2.5
        spellings = [as_text(float(x)) if x and DECIMAL.fullmatch(x) else x for x in spellings]
    return np.array(list(map(codes.find, spellings)), np.int32)
