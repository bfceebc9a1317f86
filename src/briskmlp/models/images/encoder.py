"""What an image model takes: pictures, or pixels that are prepared already."""

import math
import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from briskmlp.checks import choose, whole
from briskmlp.data.catalogue import Style
from briskmlp.documents import Document
from briskmlp.engine.stepper import Examples
from briskmlp.models.encoder import Encoder
from briskmlp.network.examples import as_numbers, readable
from briskmlp.training.settings import Settings

from . import recipe

if TYPE_CHECKING:
    from briskmlp.models.glyphs.pictures import Picture
    from briskmlp.models.model import Model


@dataclass(frozen=True)
class ImageEncoder(Encoder):
    """Raw rows are pixels from 0 to 255. The networks' `input_scales` bring them to 0..1."""

    style: Style
    shape: tuple[int, ...]  # height and width, and then 3 for colour
    unit, takes_pictures = "image", True

    @property
    def width(self) -> int:
        return math.prod(self.shape)

    @property
    def summary(self) -> str:
        look = "colour" if self.shape[2:] else f"the {self.style} style"
        return f"pictures, as {self.shape[1]} x {self.shape[0]} in {look}"

    @property
    def is_handwriting(self) -> bool:
        """And large enough to bear distortion."""
        return self.style != "plain" and self.shape[1] >= 16

    def prepare(self, picture: "Picture", *, centre: bool = True) -> np.ndarray:
        from briskmlp.models.glyphs import prepare  # only now is Pillow needed

        return prepare(picture, self.style, shape=self.shape, centre=centre)

    def read(self, X: Any) -> np.ndarray:
        """An array shaped (n, *shape) or (n, width) is taken as prepared, from 0 to 255 or in
        floats from 0 to 1. Anything else is a picture or a list of pictures."""
        if isinstance(X, np.ndarray) and X.shape[1:] in (self.shape, (self.width,)):
            pixels = as_numbers("X", X).reshape(len(X), self.width)
            if pixels.dtype.kind in "fb" and pixels.max(initial=0) <= 1:
                pixels = pixels * np.float32(255)
            return readable(pixels, np.dtype(np.float32))
        one = isinstance(X, str | os.PathLike | bytes) or hasattr(X, "getexif")
        if isinstance(X, np.ndarray) and X.dtype.kind not in "OU":
            one = X.ndim == 2 or (X.ndim == 3 and X.shape[2] <= 4)
        glyphs = [self.prepare(picture) for picture in ([X] if one else X)]
        return np.array(glyphs, np.uint8).reshape(len(glyphs), self.width)

    def default_settings(self, settings: Settings, rows: int) -> Settings:
        return recipe.default_settings(settings, rows, self.is_handwriting)

    def augmented(self, examples: Examples, task: Any, settings: Settings) -> Examples:
        if not settings.augment:
            return examples
        if self.shape[2:]:
            raise ValueError("augment is for grey images, and these are in colour")
        from .augmentation import augmented

        shape, epochs = (self.shape[0], self.shape[1]), settings.epochs or 1
        return augmented(examples, self.style, shape, task.classes, settings.augment, epochs)

    def read_text(self, picture: "Picture", model: "Model") -> str:
        from .reading import as_text, find_characters

        return as_text(find_characters(picture, model), model.classes_)

    def describe(self) -> Document:
        return {"kind": "images", "style": self.style, "shape": self.shape}

    @classmethod
    def rebuild(cls, saved: Document) -> Self:
        styles: dict[str, Style] = {"mnist": "mnist", "emnist": "emnist", "plain": "plain"}
        style = choose("style", saved["style"], styles)
        shape = tuple(whole("an image's side", side) for side in saved["shape"])
        if len(shape) != 2 and (style, shape[2:]) != ("plain", (3,)):
            raise ValueError(f"images of the {style} style cannot be shaped {shape}")
        return cls(style, shape)
