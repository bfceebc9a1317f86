"""Table files of any size to raw rows and targets. What does not fit in memory goes to disk."""

import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from briskmlp.data.tables.columns import Column, infer_column, infer_columns, read_numbers
from briskmlp.data.tables.files import find_column, match_columns, read_batches
from briskmlp.data.tables.names import find_columns
from briskmlp.models.encoder import Encoder
from briskmlp.models.model import Data, Model
from briskmlp.models.tasks import MOST_CLASSES, Classification

from . import targets
from .choices import Choices
from .encoder import TableEncoder
from .schema import Schema

# Columns are learned from a sample drawn from the whole file: so many cells, or so many rows if
# that is more. A very wide table's rows are held to ten times the cells.
SAMPLE_CELLS, SAMPLE_ROWS = 2_000_000, 20_000
MOST_TEXT, MOST_RAW = 400 << 20, 200 << 20  # bytes of cells, and of raw rows, kept in memory


class Labelled(NamedTuple):
    data: Data
    classes: Classification | None
    unlabelled: int  # rows that were left out for having no target


class NewTable(NamedTuple):
    labelled: Labelled
    schema: Schema
    target: Column
    file_columns: list[str]


def read_new_table(paths: Sequence[Path], choices: Choices) -> NewTable:
    """Learn the columns from a first pass. A second pass is needed only for a large file."""

    def batches() -> Iterator[pl.DataFrame]:
        names = None
        for path in paths:
            for batch in read_batches(path, names=names, header=choices.header):
                yield pl.DataFrame(match_columns(batch, names)) if names else batch
            names = names or batch.columns

    sample, kept = _survey(batches())
    names = sample.columns
    name = find_column(names, choices.target or "-1")
    dropped = set(find_columns(names, choices.drop))
    if name in dropped:
        raise ValueError(f"{name!r} is the target, and cannot be dropped")
    if len(names) - len(dropped) < 2:
        raise ValueError(f"{paths[0]} has no column to learn from beside the target, {name!r}")
    columns = infer_columns(sample.drop(dropped), target=name)
    target = columns.pop([column.name for column in columns].index(name))
    schema = Schema.learn(sample, columns)
    classes = targets.is_classes(sample[name], target, choices.task)
    if classes:
        target = targets.as_labels(sample[name], target)

    def read(batch: pl.DataFrame, first_row: int) -> np.ndarray:
        return schema.read(batch, first_row=first_row, strict=False)

    return NewTable(_collect(kept or batches(), read, target, classes, None), schema, target, names)


def read_labelled(model: Model, paths: Sequence[Path], choices: Choices) -> Labelled:
    """Files with a target column, read with the types that `model` learned."""
    frames = (batch for path in paths for batch in batches_for(model, path, choices.header))
    first, inputs = next(frames), model.encoder
    assert isinstance(inputs, TableEncoder)
    known = inputs.schema.columns if inputs.schema else []
    spare = [name for name in first.columns if name not in {column.name for column in known}]
    if not (choices.target or model.target or len(spare) == 1 or not known):
        raise ValueError("say which column holds the true answers, with --target")
    if known and not spare:
        raise ValueError(f"{paths[0]} has the model's inputs, but no column of true answers")
    name = find_column(first.columns, choices.target or model.target or spare[-1])
    classes = model.task if isinstance(model.task, Classification) else None
    if (classes is None and model.task.width > 1) or (classes and classes.multilabel):
        raise ValueError(f"a table has one target, and the model {model.task.width}: use FANN data")
    comma = any(column.decimal_comma for column in known)
    target = infer_column(first[name], target=True, decimal_comma=comma)
    if classes is None:
        targets.is_classes(first[name], target, "regression")
    else:
        target = targets.as_labels(first[name], target, classes)

    def read(batch: pl.DataFrame, first_row: int) -> np.ndarray:
        return read_raw(inputs, batch.drop(find_column(batch.columns, name)), first_row)

    return _collect(chain([first], frames), read, target, classes is not None, classes)


def batches_for(model: Model, path: Path, header: bool | None) -> Iterator[pl.DataFrame]:
    schema = getattr(model.encoder, "schema", None)
    names = model.file_columns or (schema and [column.name for column in schema.columns])
    return read_batches(path, names=names, target=model.target, header=header)


def read_raw(inputs: Encoder, batch: pl.DataFrame, first_row: int) -> np.ndarray:
    """By name, or by position for a model that was fitted on an array."""
    if inputs.schema:
        return inputs.schema.read(batch, first_row=first_row)
    if batch.width != inputs.width:
        raise ValueError(f"the model takes {inputs.width} numbers, but a row has {batch.width}")
    numbers = Schema([Column(name, "number") for name in batch.columns], {})
    return numbers.read(batch, first_row=first_row)


def _survey(batches: Iterable[pl.DataFrame]) -> tuple[pl.DataFrame, list[pl.DataFrame] | None]:
    """An even sample of the rows, and all batches if they are small enough to keep."""
    random, share, size = np.random.default_rng(0), 1.0, 0
    sample: list[pl.DataFrame] = []
    kept: list[pl.DataFrame] = []

    def thinned(frame: pl.DataFrame, share: float) -> pl.DataFrame:
        some = frame.filter(random.random(frame.height) < share)
        return pl.DataFrame.deserialize(some.serialize())  # a filter alone keeps all text alive

    for batch in batches:
        size += int(batch.estimated_size()) + 10 * batch.height * batch.width
        kept = [*kept, batch] if size <= MOST_TEXT else []
        sample.append(batch if share == 1 else thinned(batch, share))
        rows = SAMPLE_CELLS // batch.width
        if sum(frame.height for frame in sample) > min(max(rows, SAMPLE_ROWS), max(10 * rows, 400)):
            sample, share = [thinned(frame, 0.5) for frame in sample], share / 2
    return pl.concat(sample, how="vertical_relaxed"), kept or None


def _collect(
    batches: Iterable[pl.DataFrame],
    read: Callable[[pl.DataFrame, int], np.ndarray],
    target: Column,
    are_classes: bool,
    classes: Classification | None,
) -> Labelled:
    store, parts, seen = _Store(), [], 0
    counts: Counter[str] = Counter()  # its order numbers the spellings
    for batch in batches:
        raw, (series,) = read(batch, seen + 1), match_columns(batch, [target.name])
        if are_classes:
            labels = targets.read_labels(series, target).alias("label")
            present, labels = labels.is_not_null().to_numpy(), labels.drop_nulls()
            counts.update(dict(labels.value_counts().iter_rows()))
            if len(counts) > 2 * MOST_CLASSES:
                raise ValueError(f"the target has more classes than the limit, {MOST_CLASSES:,}")
            parts.append(labels.cast(pl.Enum(list(counts))).to_physical().to_numpy())
        else:
            values = read_numbers(series, target, strict=False)
            present = ~np.isnan(values)
            parts.append(values[present, None])
        store.append(raw if present.all() else raw[present])
        seen += batch.height
    truth = np.concatenate(parts)
    if not len(truth):
        raise ValueError(f"the target {target.name!r} is empty in every row")
    if are_classes:
        classes = classes or targets.learn_classes(counts, series.dtype)
        truth = targets.class_numbers(list(counts), classes)[truth]
    return Labelled(Data(store.array(len(truth)), truth), classes, seen - len(truth))


class _Store:
    """Rows that are appended: in memory at first, and in a temporary file once they are many."""

    def __init__(self) -> None:
        self.file = tempfile.SpooledTemporaryFile(MOST_RAW)  # noqa: SIM115 (`array` closes it)

    def append(self, rows: np.ndarray) -> None:
        self.file.write(rows.data)

    def array(self, rows: int) -> np.ndarray:
        with self.file as file:
            if file.tell() > MOST_RAW:
                file.flush()
                return np.memmap(file, np.float64, "r").reshape(rows, -1)
            file.seek(0)
            return np.frombuffer(file.read()).reshape(rows, -1)
