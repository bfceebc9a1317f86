"""What DATA stands for, and reading it for a new model or a trained one."""

from dataclasses import replace
from pathlib import Path

from briskmlp.data.datasets import NAMES
from briskmlp.models.fitting import Fit
from briskmlp.models.model import Data, Model
from briskmlp.models.tables.building import table_fitting
from briskmlp.models.tables.choices import Choices
from briskmlp.report.wording import listing
from briskmlp.training.settings import Settings

from . import fann, notes, pictures, tables


def is_images(sources: list[str]) -> bool:
    """Whether these are folders and data sets' names, and not files."""
    for source in sources:
        path = Path(source)
        if source in NAMES or path.is_file() or path.is_dir():
            continue
        if path.exists():
            raise ValueError(f"{source} is a pipe or a device: save its data in a file first")
        if Path(sources[0]).is_file() and not path.suffix:
            raise ValueError(f"{source} is no file. If it is a column, write --target {source}")
        raise ValueError(f"{source} is no file or folder, nor one of {', '.join(NAMES)}")
    are_files = [Path(source).is_file() for source in sources]
    if any(are_files) and not all(are_files):
        raise ValueError("tables and images cannot be joined")
    return not any(are_files)


def new_fitting(sources: list[str], settings: Settings, choices: Choices) -> Fit:
    if is_images(sources):
        return pictures.new_fitting(sources, settings)
    if fann.are_fann(sources, choices):
        return fann.new_fitting(sources, settings, choices)
    from briskmlp.models.tables.files import read_new_table  # polars is slow to import

    table = read_new_table(list(map(Path, sources)), choices)
    tables.tell_decisions(table, choices)
    fitting = table_fitting(table.labelled.data, table.labelled.classes, settings, table.schema)
    fitting.model.targets = [column.name for column in table.targets]
    fitting.model.file_columns = table.file_columns
    return fitting


def read_for(model: Model, sources: list[str], split: str, choices: Choices) -> Data:
    """Raw rows and true answers. A class that the model does not know is -1."""
    data = _read_for(model, sources, split, choices)
    if data.targets.ndim == 1 and (unknown := int((data.targets < 0).sum())):
        notes.warn(
            f"{unknown:,} rows of {', '.join(sources)} have a class that the model does "
            f"not know, and count as wrong. It knows {listing(model.classes_, 12)}"
        )
    return data


def _read_for(model: Model, sources: list[str], split: str, choices: Choices) -> Data:
    encoder = model.encoder
    if is_images(sources) != encoder.takes_pictures:
        takes = "pictures" if encoder.takes_pictures else "a table"
        raise ValueError(f"the model takes {takes}, which {sources[0]} is not")
    if encoder.takes_pictures:
        return pictures.read_for(model, sources, split)
    if fann.are_fann(sources, choices):
        return fann.read_for(model, sources, choices)
    from briskmlp.models.tables.files import read_labelled

    if split != "train":
        choices = replace(choices, group=None, time=None, weight=None)
    labelled = read_labelled(model, list(map(Path, sources)), choices)
    tables.tell_omissions(labelled)
    return labelled.data
