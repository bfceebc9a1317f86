"""Table files to raw rows and targets, for a new model or a trained one."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from briskmlp.data.tables.columns.column import Column
from briskmlp.data.tables.columns.frames import as_table
from briskmlp.data.tables.columns.kinds import infer_columns
from briskmlp.data.tables.columns.measures import Number
from briskmlp.data.tables.columns.names import find_column, find_columns, match_columns
from briskmlp.data.tables.files import TableFile, TableFileError
from briskmlp.data.tables.layout import Hints
from briskmlp.data.tables.rows import is_empty
from briskmlp.models.model import Data, Model
from briskmlp.models.tasks import Task

from .batches import RowStore, TableSource, as_quick_table, draw_sample, filled_rows
from .choices import Choices
from .gap_codes import LARGEST_INPUT, refuse_huge
from .roles import Roles, open_to_new_groups
from .schema import Schema
from .screening import with_words
from .targets import TargetReader, known_targets, new_targets


class Labelled(NamedTuple):
    data: Data
    classes: Task | None  # None for numbers
    unlabelled: int  # rows that were left out for having no target
    notes: list[str]  # for the user, on what else was passed over


class NewTable(NamedTuple):
    labelled: Labelled
    schema: Schema
    targets: list[Column]
    file_columns: list[str]


def read_new_table(paths: Sequence[Path], choices: Choices) -> NewTable:
    """Learn the columns from a first pass. Further passes are needed only for a large file."""
    hints = Hints(None, (), choices.header, choices.charset, choices.sheet)
    sources = [TableSource(TableFile(paths[0], hints))]
    names, separator = sources[0].first.columns, sources[0].file.separator
    roles = Roles.find(names, choices)
    last = [name for name in names if name not in roles.names][-1:]
    wanted = list(dict.fromkeys(find_columns(names, choices.target))) or last
    dropped = {*find_columns(names, choices.drop), roles.weight}
    if clash := [name for name in wanted if name in dropped or name in roles.names]:
        raise ValueError(f"{clash[0]!r} is the target, and cannot be dropped or have another use")
    inputs = [name for name in names if name not in dropped and name not in wanted]
    if not (inputs and wanted):
        raise ValueError(f"{paths[0]} has no column to learn from beside the target")
    kinds = {find_column(names, name): kind for name, kind in choices.kind.items()}

    sources += [TableSource(TableFile(path, hints._replace(names=names))) for path in paths[1:]]
    frame, batches = draw_sample(sources)
    unused = dropped.difference(roles.names)
    sample = as_table(frame.drop(name for name in names if name in unused))
    keep = [*wanted, *filter(None, [roles.time, roles.weight])]
    found = infer_columns(sample, kinds=kinds, keep=keep, batches=batches, separator=separator)
    columns = {column.name: column for column in found}
    found = open_to_new_groups([columns[name] for name in inputs], roles.group)

    def numbers() -> np.ndarray:
        each = [c.read(sample.cells(c.name), strict=False) for c in found if c.arithmetic]
        return np.reshape(each, (len(each), sample.height)).T

    with _saying_which(choices):
        cells = list(map(sample.cells, wanted))
        targets = new_targets(
            [columns[name] for name in wanted], cells, choices.task, kinds, numbers
        )
    worded = with_words(found, sample, {*kinds, roles.group}, lambda: targets.preview(cells))
    schema = Schema(worded, separator)
    sources[0].is_learned_from = len(sources) == 1 and not batches
    labelled = _collect(sources, lambda _: schema, targets, roles.typed(columns), strict=False)
    with _saying_which(choices):
        if labelled.classes and len(labelled.classes.classes) < 2:
            raise ValueError(f"the target {wanted[0]!r} is the same in every row")
    return NewTable(labelled, schema, targets.columns, names)


@contextmanager
def _saying_which(choices: Choices) -> Iterator[None]:
    """Round the checks on a target, which the user may not have chosen."""
    try:
        yield
    except ValueError as error:
        hint = "" if choices.target else " (it is the last column; --target chooses another)"
        raise ValueError(f"{error}{hint}") from None


def read_labelled(model: Model, paths: Sequence[Path], choices: Choices) -> Labelled:
    """Files with true answers, read with the types that `model` learned."""
    sources = [open_for(model, path, choices) for path in paths]
    first, separator = sources[0].first, sources[0].file.separator
    wanted = _target_names(model, first.columns, choices, paths[0])
    task = model.task
    count = 1 if task.is_exclusive else task.width
    if len(wanted) != count:
        raise ValueError(f"the model predicts {count} columns: name as many with --target")
    roles = Roles.find(first.columns, choices)
    kinds = {find_column(first.columns, name): kind for name, kind in choices.kind.items()}
    if task.is_exclusive and task.classes.dtype.kind not in "iuf":
        kinds[wanted[0]] = "category"
    # The file's other numbers may show how the targets' are spelled.
    schema = _schema_for(model, first, wanted)
    shown = [c for c in sources[0].spelled(schema.used, schema.separator) if isinstance(c, Number)]
    if shown:
        separator = ";" if any(column.decimal_comma for column in shown) else ","
    keep = list(dict.fromkeys([*wanted, *roles.names]))
    sample = as_table(filled_rows(first)[keep])
    found = infer_columns(sample, kinds=kinds, keep=keep, separator=separator)
    columns = {column.name: column for column in found}
    cells = list(map(sample.cells, wanted))
    targets = known_targets([columns[name] for name in wanted], cells, task, kinds)

    def schema_for(source: TableSource) -> Schema:
        return _schema_for(model, source.first, wanted)

    return _collect(sources, schema_for, targets, roles.typed(columns), strict=True)


def _target_names(model: Model, names: list[str], choices: Choices, path: Path) -> list[str]:
    if choices.target:
        return find_columns(names, choices.target)
    schema = model.encoder.schema
    spare = list(names)
    if schema:
        inputs = {names[j] for j in match_columns(names, [column.name for column in schema.used])}
        inputs.update(column.name for column in schema.columns)
        spare = [name for name in names if name not in inputs]
    if not spare:
        raise ValueError(f"{path} has the model's inputs, but no column of true answers")
    if model.targets:
        try:
            return [names[j] for j in match_columns(names, model.targets)]
        except ValueError as error:
            raise ValueError(f"{error} (--target names the column of true answers)") from None
    if not schema:
        return spare[model.encoder.width :] or spare[-1:]
    if len(spare) not in (1, model.task.width):
        raise ValueError("say which column holds the true answers, with --target")
    return spare


def open_for(model: Model, path: Path, choices: Choices) -> TableSource:
    schema = model.encoder.schema
    names = model.file_columns or ([column.name for column in schema.columns] if schema else None)
    hints = Hints(names, model.targets, choices.header, choices.charset, choices.sheet)
    return TableSource(TableFile(path, hints))


def _schema_for(model: Model, frame: pl.DataFrame, others: Sequence[str]) -> Schema:
    """A model that was fitted on an array takes the columns by position, less the `others`."""
    if model.encoder.schema:
        return model.encoder.schema
    skipped = set(match_columns(frame.columns, others))
    names = [name for j, name in enumerate(frame.columns) if j not in skipped]
    if len(names) != model.encoder.width:
        raise ValueError(
            f"the model takes {model.encoder.width} numbers, but a row has {len(names)}"
        )
    return Schema([Number(name) for name in names])


class Batch(NamedTuple):
    raw: np.ndarray
    carried: list[pl.Series]  # the columns that were asked for, as they are
    empty: pl.Series  # which rows have nothing in any cell


def read_inputs(model: Model, source: TableSource, carry: Sequence[str]) -> Iterator[Batch]:
    """Every row of a file, to predict for."""
    with _naming(source):
        names = find_columns(source.first.columns, carry)
        learned = _schema_for(model, source.first, names)
        schema, first_row = Schema(source.spelled(learned.used, learned.separator)), 1
    for frame in source.frames():
        with _naming(source):
            raw = schema.read_table(as_quick_table(frame, schema.used), first_row)
        yield Batch(raw, [frame[name] for name in names], is_empty(frame))
        first_row += frame.height


@contextmanager
def _naming(source: TableSource) -> Iterator[None]:
    try:
        yield
    except TableFileError:
        raise  # which names the file already
    except ValueError as error:
        raise ValueError(f"{source.file.path}: {error}") from None


def _collect(
    sources: Sequence[TableSource],
    schema_for: Callable[[TableSource], Schema],
    targets: TargetReader,
    roles: Roles,
    strict: bool,
) -> Labelled:
    """Read the rows that have all their targets."""
    store, parts, unlabelled = RowStore(), [], 0
    for source in sources:
        with _naming(source):
            learned, first_row = schema_for(source), 1
            # A column of times is an input too.
            named = {c.name: c for c in [*roles.measures, *targets.columns, *learned.used]}
            everything = list(named.values())
            spelled = {c.name: c for c in source.spelled(everything, learned.separator)}
            schema = Schema([spelled[column.name] for column in learned.used])
            answers = [spelled[column.name] for column in targets.columns]
            for frame in source.frames():
                table = as_quick_table(frame, [*schema.used, *answers])
                raw = schema.read_table(table, first_row, strict)
                truth = targets.read(answers, table.find([column.name for column in answers]))
                refuse_huge(raw, LARGEST_INPUT, [column.name for column in schema.used])
                present = ~np.isnan(truth).any(1)
                store.append(raw if present.all() else raw[present])
                parts.append(truth[present])
                roles.read(table, spelled, present, first_row)
                unlabelled += int((~present).sum() - is_empty(frame).sum())
                first_row += frame.height
    if not sum(map(len, parts)):
        raise ValueError(f"the target {targets.columns[0].name!r} is empty in every row")
    truth, classes = targets.finish(np.concatenate(parts))
    notes = [note for source in sources for note in source.file.notes]
    if codes := ", ".join(f"{code:.12g}" for code in sorted(targets.met)):
        notes.append(f"A target of {codes} is read as missing. --kind TARGET=number keeps it.")
    return Labelled(
        Data(store.array(len(truth)), truth, *roles.finish()), classes, unlabelled, notes
    )
