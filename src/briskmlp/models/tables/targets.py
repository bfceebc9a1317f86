"""A file's target column: whether it holds classes or numbers, and reading it as such."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from briskmlp.data.tables.columns import Column, clean_text, read_categories, read_numbers
from briskmlp.models.tasks import Classification, Multilabel


def is_classes(series: pl.Series, column: Column, task: str | None) -> bool:
    """Text is classes. So are two values, a few whole numbers, or codes that are used evenly."""
    if column.kind == "date":
        raise ValueError(f"the target {column.name!r} holds dates: convert them to numbers first")
    if column.kind == "category":
        if task == "regression":
            cause = column.note or "holds text"
            raise ValueError(f"regression needs numbers, but the target {column.name!r} {cause}")
        if task is None and series.n_unique() > max(50, len(series) / 2):
            raise ValueError(
                f"the target {column.name!r} has different text in most rows, so there is nothing "
                "to learn: choose another column with --target"
            )
        return True
    if task is not None:
        return task == "classification"
    numbers = read_numbers(series, column, strict=False)
    values, counts = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
    if len(values) <= 2 or (values % 1).any():
        return len(values) <= 2
    codes = values[0] in (0, 1) and np.ptp(values) == len(values) - 1 < 100
    few = len(values) <= 10 and np.ptp(values) <= 10 and counts.mean() >= 3
    return bool(few or (codes and counts.min() >= max(5, counts.mean() / 2)))


def as_labels(series: pl.Series, column: Column, known: Classification | None = None) -> Column:
    """Labels that look like numbers are text where they are codes: 1.1 beside 1.10, or more digits
    than a float holds."""
    spellings = clean_text(series.unique()).drop_nulls()
    if known is not None:  # the model's labels settle it
        spellings = pl.Series(list(map(str, known.classes)))
    fractions = spellings.filter(spellings.str.contains(r"^\d+\.\d*[1-9]\d*$"))
    merge = fractions.cast(pl.Float64, strict=False).n_unique() < len(fractions)
    is_long = spellings.str.contains(r"^-?\d{16,}$").any()
    return Column(column.name, "category") if merge or is_long else column


def read_labels(series: pl.Series, column: Column) -> pl.Series:
    """Labels as text, with null for none. Numbers have one spelling each."""
    text = clean_text(series)
    if column.kind == "category" or text.head(1000).str.contains(r"(?i)^(true|false)$").any():
        return text
    return clean_text(pl.Series(read_numbers(series, column, strict=False), nan_to_null=True))


def learn_classes(counts: dict[str, int], dtype: pl.DataType) -> Classification:
    """From how often each spelling occurs. "Yes" and "yes" are one class, but "A" and "a" two."""
    spellings = sorted(counts, key=lambda text: (-counts[text], text))
    keys = spellings if max(map(len, spellings)) == 1 else _keys(spellings)
    commonest: dict[str, str] = {}
    for key, spelling in zip(keys, spellings, strict=True):
        commonest.setdefault(key, spelling)
    labels = pl.Series(list(commonest.values()))
    if dtype == pl.Boolean:
        labels = labels == "true"
    for number in (pl.Int64, pl.Float64):
        if labels.dtype == pl.String:
            numbers = labels.cast(number, strict=False)
            labels = numbers if clean_text(numbers).equals(labels) else labels
    return Classification(np.sort(np.array(labels.to_list())))


def class_numbers(spellings: Sequence[str], classes: Classification) -> np.ndarray:
    """Each spelling's place among the classes, exact or else loose; -1 for a stranger."""
    names = [str(label) for label in classes.classes]
    exact, loose = ({name: i for i, name in enumerate(side)} for side in (names, _keys(names)))
    pairs = zip(spellings, _keys(spellings), strict=True)
    return np.array([exact.get(text, loose.get(key, -1)) for text, key in pairs], np.int32)


def _keys(spellings: Sequence[str]) -> list[str]:
    return read_categories(pl.Series(spellings, dtype=pl.String)).to_list()


def fann_classes(Y: np.ndarray, task: str | None) -> Classification | None:
    """FANN data has no labels: outputs that are all on or off stand for classes."""
    on_or_off = np.isin(Y, (0, 1)).all() or np.isin(Y, (-1, 1)).all()
    if task == "regression" or not (on_or_off or task):
        return None
    if Y.shape[1] == 1:
        values = np.unique(Y)
        return Classification(values if (values % 1).any() else values.astype(np.int64))
    one_each = ((Y > 0).sum(1) == 1).all()
    return (Multilabel if on_or_off and not one_each else Classification)(np.arange(Y.shape[1]))


def fann_targets(Y: np.ndarray, classes: Classification | None) -> np.ndarray:
    if classes is None:
        return Y
    if Y.shape[1] == 1:
        return classes.encode(Y[:, 0])
    if Y.shape[1] != classes.width:
        raise ValueError(f"the data has {Y.shape[1]} outputs, and the model {classes.width}")
    return (Y > 0).astype(np.float32) if classes.multilabel else Y.argmax(1).astype(np.int32)
