"""`briskmlp predict`. Tables stream through a batch at a time."""

import io
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import polars as pl

from briskmlp.atomic import replacing
from briskmlp.data.fann import is_fann, read_fann
from briskmlp.data.tables.csv_output import write_csv
from briskmlp.data.tables.names import find_columns, unique_names
from briskmlp.formats.loading import load_image_model, load_model
from briskmlp.models.images.encoder import ImageEncoder
from briskmlp.models.model import Model
from briskmlp.models.tables.files import batches_for, read_raw
from briskmlp.models.tasks import Classification

from . import pictures
from .files import CSV, check_writable
from .sources import is_images

Batch = tuple[list[pl.Series], Any]  # columns to carry through, and raw rows


def predict(
    path: Path,
    sources: list[str],
    output: Path | None,
    carry: list[str],
    header: bool | None,
    coverage: float,
) -> None:
    check_writable(output, [path, *sources], CSV)
    are_pictures = [is_images([source]) or pictures.is_picture(source) for source in sources]
    model = load_image_model(path) if all(are_pictures) else load_model(path)
    answer = partial(_answers, model, coverage=coverage)
    if isinstance(model.encoder, ImageEncoder):
        if carry:
            raise ValueError("--id is for tables, not pictures")
        frames = (f for source in sources for f in pictures.predictions(model, source, answer))
    else:
        batches = (batch for source in sources for batch in _read(model, source, carry, header))
        frames = (_beside(carried, answer(raw)) for carried, raw in batches)
    with replacing(output) if output else nullcontext(sys.stdout.buffer) as file:
        for index, frame in enumerate(frames):
            _write(frame, file, header=index == 0)


def _beside(carried: list[pl.Series], answers: pl.DataFrame) -> pl.DataFrame:
    """Our columns keep their names if the user's have the same."""
    names = unique_names([*answers.columns, *(series.name for series in carried)])
    return pl.DataFrame([*map(pl.Series.alias, carried, names[answers.width :]), *answers])


def _write(frame: pl.DataFrame, file: BinaryIO, header: bool) -> None:
    """Through Python: Typer knows a closed pipe (`| head`) by an errno, which polars omits."""
    text = io.BytesIO()
    write_csv(frame, text, header=header)
    file.write(text.getbuffer())
    file.flush()


def _read(model: Model, source: str, carry: list[str], header: bool | None) -> Iterator[Batch]:
    inputs, path = model.encoder, Path(source)
    assert not isinstance(inputs, ImageEncoder)
    if not inputs.schema and not carry and is_fann(path):
        yield [], inputs.read(read_fann(path)[0])
    else:
        first_row = 1
        for batch in batches_for(model, path, header):
            names = find_columns(batch.columns, carry)
            try:
                raw = read_raw(inputs, batch if inputs.schema else batch.drop(names), first_row)
            except ValueError as error:
                raise ValueError(f"{path}: {error}") from None
            yield [batch[name] for name in names], raw
            first_row += batch.height


def _answers(model: Model, raw: Any, coverage: float) -> pl.DataFrame:
    outputs, decoder = model.compute(raw), model.task
    answers = decoder.decode(outputs)
    columns = _named("prediction", answers)
    if isinstance(decoder, Classification):
        probabilities = decoder.probabilities(outputs).round(6).T
        for label, column in zip(decoder.classes, probabilities, strict=True):
            columns[f"probability_{label}"] = column
    elif decoder.intervals:
        bounds = model.interval(answers, coverage)
        columns |= _named("lower", bounds[..., 0]) | _named("upper", bounds[..., 1])
    return pl.DataFrame(columns)


def _named(name: str, values: np.ndarray) -> dict[str, Any]:
    if values.ndim == 2:
        return {f"{name}_{i}": column for i, column in enumerate(values.T, 1)}
    return {name: values if values.dtype.kind in "biuf" else values.astype(str)}
