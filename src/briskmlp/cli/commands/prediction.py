"""`briskmlp predict`. Tables stream through a batch at a time."""

import io
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import polars as pl

from briskmlp.atomic import replacing
from briskmlp.cli import notes, pictures
from briskmlp.cli.files import CSV, check_output
from briskmlp.cli.sources import is_images
from briskmlp.data.fann import is_fann, read_fann
from briskmlp.data.tables.columns.cells import BARE_NA
from briskmlp.data.tables.columns.names import unique_names
from briskmlp.data.tables.csv_output import write_csv
from briskmlp.formats.loading import load_image_model, load_model
from briskmlp.models.explanation import explanation_columns
from briskmlp.models.model import Model
from briskmlp.models.tables.choices import Choices
from briskmlp.models.tables.files import Batch, open_for, read_inputs
from briskmlp.report.wording import printable

BLOCK_CELLS = 2_000_000  # of answers at a time, however many classes there are


def predict(
    path: Path,
    sources: list[str],
    output: Path | None,
    carry: list[str],
    choices: Choices,
    coverage: float,
    explain: bool,
    threshold: float | None,
) -> None:
    check_output(output, [path, *sources], CSV)
    are_pictures = [is_images([source]) or pictures.is_picture(source) for source in sources]
    model = load_image_model(path) if all(are_pictures) else load_model(path)
    if threshold is not None:
        model.threshold = threshold
    answer = partial(_answers, model, coverage=coverage, explain=explain)
    if model.encoder.takes_pictures:
        if carry:
            raise ValueError("--id is for tables, not pictures")
        frames = (f for source in sources for f in pictures.predictions(model, source, answer))
    else:
        batches = (batch for source in sources for batch in _read(model, source, carry, choices))
        step = max(BLOCK_CELLS // model.task.width // (model.encoder.width if explain else 1), 1)
        frames = (frame for batch in batches for frame in _blocks(batch, answer, step))
    with replacing(output) if output else nullcontext(sys.stdout.buffer) as file:
        for index, frame in enumerate(frames):
            _write(frame, file, header=index == 0)


def _blocks(
    batch: Batch, answer: Callable[[Any], pl.DataFrame], step: int
) -> Iterator[pl.DataFrame]:
    """The rows to write for a batch, `step` at a time."""
    for start in range(0, len(batch.raw), step):
        rows = slice(start, start + step)
        answers = answer(batch.raw[rows])
        if batch.empty[rows].any():
            answers = answers.select(pl.when(~batch.empty[rows]).then(pl.all()))
        carried = [_as_written(series[rows]) for series in batch.carried]
        # Our columns keep their names if the user's have the same.
        names = unique_names([*answers.columns, *(series.name for series in carried)])
        yield pl.DataFrame([*map(pl.Series.alias, carried, names[answers.width :]), *answers])


def _as_written(series: pl.Series) -> pl.Series:
    return series.replace(BARE_NA, "NA") if series.dtype == pl.String else series


def _write(frame: pl.DataFrame, file: BinaryIO, header: bool) -> None:
    """Through Python: Typer knows a closed pipe (`| head`) by an errno, which polars omits."""
    text = io.BytesIO()
    write_csv(frame, text, header=header)
    # A label or a copied cell must not steer a terminal.
    file.write(printable(text.getvalue().decode()).encode() if file.isatty() else text.getbuffer())
    file.flush()


def _read(model: Model, source: str, carry: list[str], choices: Choices) -> Iterator[Batch]:
    path = Path(source)
    if not model.encoder.schema and not carry and is_fann(path):
        raw = model.encoder.read(read_fann(path)[0])
        yield Batch(raw, [], pl.repeat(False, len(raw), eager=True))
        return
    table = open_for(model, path, choices)
    yield from read_inputs(model, table, carry)
    for note in table.file.notes:
        notes.note(note)


def _answers(model: Model, raw: Any, coverage: float, explain: bool) -> pl.DataFrame:
    outputs, task = model.compute(raw), model.task
    answers = task.decode(outputs)
    rounded = task.rounded if model.networks[0].dtype == np.float32 else np.asarray
    if task.has_classes:
        columns = _named("prediction", answers, model.targets)
        labels = model.targets if len(model.targets) > 1 else task.labels
        columns |= _named("probability", task.rounded(task.probabilities(outputs)), labels)
    else:
        columns = _named("prediction", rounded(answers), model.targets)
    if task.intervals:
        bounds = rounded(model.interval(raw, answers, coverage))
        columns |= _named("lower", bounds[..., 0], model.targets)
        columns |= _named("upper", bounds[..., 1], model.targets)
    if explain:
        columns |= explanation_columns(model, raw)
    return pl.DataFrame(columns)


def _named(name: str, values: np.ndarray, targets: Sequence[object]) -> dict[str, Any]:
    """Several targets' columns end in their names, or else in their positions."""
    if values.ndim == 2:
        endings = targets or range(1, values.shape[1] + 1)
        return {f"{name}_{end}": column for end, column in zip(endings, values.T, strict=True)}
    return {name: values if values.dtype.kind in "biuf" else values.astype(str)}
