"""Pictures as DATA: reading them to train or score a model, and predicting for them."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from briskmlp.data.datasets import NAMES, has_test_split, is_idx_folder
from briskmlp.data.folders import PICTURE_SUFFIXES
from briskmlp.models.fitting import Fitting
from briskmlp.models.images.building import image_fitting
from briskmlp.models.images.encoder import ImageEncoder
from briskmlp.models.model import Data, Model
from briskmlp.training.settings import Settings

from . import show

if TYPE_CHECKING:
    import polars as pl


def is_picture(source: str) -> bool:
    """Whether a file's name is that of a single picture."""
    return Path(source).suffix.lower() in PICTURE_SUFFIXES


def new_fitting(sources: list[str], settings: Settings) -> Fitting:
    from briskmlp.models.images.sets import load_images

    images = load_images(sources, "train")
    fitting = image_fitting(images, settings)
    count, height, width = images.pixels.shape
    show.note(f"{count:,} images of {width} x {height}, in {len(fitting.model.classes_)} classes")
    return fitting


def read_for(model: Model, sources: list[str], split: str) -> Data:
    """Raw rows and true answers. A class that the model does not know is -1."""
    from briskmlp.models.images.sets import load_images

    inputs = model.encoder
    assert isinstance(inputs, ImageEncoder)
    if split == "test" and sources == ["digits"] and not has_test_split("digits"):
        show.note("digits has no test images, so this is the score on its training images")
        split = "train"
    images = load_images(sources, split, inputs.style, inputs.shape)
    places = {str(label): i for i, label in enumerate(model.classes_)}
    names, codes = np.unique(images.labels, return_inverse=True)
    truth = np.array([places.get(str(name), -1) for name in names], np.int32)[codes]
    return Data(inputs.read(images.pixels), truth)


def predictions(
    model: Model, source: str, answer: Callable[[Any], "pl.DataFrame"]
) -> Iterator["pl.DataFrame"]:
    """The rows that `predict` writes for a source. `answer` gives the columns for raw rows."""
    import polars as pl

    assert isinstance(model.encoder, ImageEncoder)
    names, raw = _read(model.encoder, source)
    answers = answer(raw)
    if not (inked := raw.any(1)).all():
        show.note(f"warning: {source} has a blank picture, which gets no prediction")
        answers = answers.select(pl.when(pl.Series(inked)).then(pl.all()))
    yield answers.insert_column(0, pl.Series("file", names))


def _read(inputs: ImageEncoder, source: str) -> tuple[list[str], Any]:
    """Each picture's file, and its raw row."""
    path = Path(source)
    if (source in NAMES and not path.is_file()) or is_idx_folder(source):
        from briskmlp.models.images.sets import load_images

        pixels = load_images([source], "test", inputs.style, inputs.shape).pixels
        return [source] * len(pixels), inputs.read(pixels)
    files = sorted(_pictures_in(path)) if path.is_dir() else [path]
    if not files:
        raise ValueError(f"{source} holds no pictures")
    return list(map(str, files)), inputs.read(files)


def _pictures_in(folder: Path) -> Iterator[Path]:
    """At any depth, but not in hidden folders, where programs keep thumbnails and old copies."""
    for file in folder.rglob("*"):
        hidden = any(part.startswith(".") for part in file.relative_to(folder).parts)
        if not hidden and file.suffix.lower() in PICTURE_SUFFIXES and file.is_file():
            yield file
