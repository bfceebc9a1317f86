"""Pictures as DATA: reading them to train or score a model, and predicting for them."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from briskmlp.data.datasets import NAMES, has_test_split, is_idx_folder
from briskmlp.data.folders import PICTURE_SUFFIXES
from briskmlp.models.fitting import Fitting
from briskmlp.models.images.building import image_fitting, repeats
from briskmlp.models.images.encoder import ImageEncoder
from briskmlp.models.model import Data, Model
from briskmlp.training.settings import Settings

from . import notes

if TYPE_CHECKING:
    import polars as pl


def is_picture(source: str) -> bool:
    """Whether a file's name is that of a single picture."""
    return Path(source).suffix.lower() in PICTURE_SUFFIXES


def new_fitting(sources: list[str], settings: Settings) -> Fitting:
    from briskmlp.models.images.sets import load_images

    images = load_images(sources, "train")
    fitting = image_fitting(images, settings, images.files)
    count, height, width = images.pixels.shape[:3]
    look = "colour" if images.pixels.ndim == 4 else "grey"
    notes.note(f"{count:,} images of {width} x {height}, in {len(fitting.model.classes_)} classes")
    if any(images.files):
        taken = f"resized, in {look}" if images.style == "plain" else "read as handwriting, in grey"
        notes.note(f"The folder's pictures are {taken}")
    return fitting


def read_for(model: Model, sources: list[str], split: str) -> Data:
    """Raw rows and true answers. A class that the model does not know is -1."""
    from briskmlp.models.images.sets import load_images

    encoder = model.encoder
    assert isinstance(encoder, ImageEncoder)
    if split == "test" and sources == ["digits"] and not has_test_split("digits"):
        notes.warn("digits has no test images, so this is the score on its training images")
        split = "train"
    images = load_images(sources, split, encoder.style, encoder.shape)
    places = {str(label): i for i, label in enumerate(model.classes_)}
    names, codes = np.unique(images.labels, return_inverse=True)
    truth = np.array([places.get(str(name), -1) for name in names], np.int32)[codes]
    data = Data(encoder.read(images.pixels), truth, files=images.files)
    return data._replace(repeats=repeats(images.files)) if split == "train" else data


def predictions(
    model: Model, source: str, answer: Callable[[Any], "pl.DataFrame"]
) -> Iterator["pl.DataFrame"]:
    """The rows that `predict` writes for a source. `answer` gives the columns for raw rows.

    A picture of several characters gets their text as its prediction, and no probabilities.
    """
    import polars as pl

    encoder, path = model.encoder, Path(source)
    assert isinstance(encoder, ImageEncoder)
    if (source in NAMES and not path.is_file()) or is_idx_folder(source):
        from briskmlp.models.images.sets import load_images

        pixels = load_images([source], "test", encoder.style, encoder.shape).pixels
        yield answer(encoder.read(pixels)).insert_column(0, pl.lit(source).alias("file"))
        return
    files = sorted(_pictures_in(path)) if path.is_dir() else [path]
    if not files:
        raise ValueError(f"{source} holds no pictures")
    glyphs, texts = zip(*(_read(model, file) for file in files), strict=True)
    raw, text = encoder.read(np.array(glyphs)), pl.Series("prediction", texts, pl.String)
    answers = answer(raw).select(pl.when(pl.Series(raw.max(1) > 0)).then(pl.all()))
    answers = answers.with_columns(text.fill_null(answers["prediction"].cast(pl.String)))
    yield answers.insert_column(0, pl.Series("file", list(map(str, files))))


def _read(model: Model, file: Path) -> tuple[np.ndarray, str | None]:
    """The pixels of a picture's one character, or else zeros and the text of its several."""
    from briskmlp.models.images.reading import as_text, find_characters

    characters = find_characters(file, model)
    if len(characters) == 1:
        return characters[0].pixels.ravel(), None
    if not characters:
        notes.warn(f"{file} is a blank picture, which gets no prediction")
    elif unsure := [str(i + 1) for i, character in enumerate(characters) if not character.is_sure]:
        notes.warn(f"{file}: unsure of character {', '.join(unsure)}")
    return np.zeros(model.encoder.width, np.uint8), as_text(characters, model.classes_) or None


def _pictures_in(folder: Path) -> Iterator[Path]:
    """At any depth, but not in hidden folders, where programs keep thumbnails and old copies."""
    for file in folder.rglob("*"):
        hidden = any(part.startswith(".") for part in file.relative_to(folder).parts)
        if not hidden and file.suffix.lower() in PICTURE_SUFFIXES and file.is_file():
            yield file
