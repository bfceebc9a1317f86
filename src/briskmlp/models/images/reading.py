"""Reading a picture of several characters as text."""

from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np

from briskmlp.models import glyphs
from briskmlp.models.glyphs.ink import find_writing
from briskmlp.models.glyphs.marks import Mark
from briskmlp.models.glyphs.pictures import Picture, name_of, open_picture
from briskmlp.models.glyphs.segmentation import segment
from briskmlp.models.glyphs.separators import Separator, find_separators

if TYPE_CHECKING:
    from briskmlp.models.model import Model

    from .encoder import ImageEncoder

MOST_MARKS = 1000
NO_CHARACTER = "?"
SURE = 0.8  # a guess with a lower probability is shown as unsure


class Character(NamedTuple):
    box: tuple[float, float, float, float]  # left, top, right, bottom, as shares of the picture
    pixels: np.ndarray  # what the network saw
    probabilities: np.ndarray
    before: str = ""  # the space, point, comma or line break that precedes it

    @property
    def is_sure(self) -> bool:
        return bool(self.probabilities.max() > SURE)

    def text(self, classes: np.ndarray) -> str:
        """Its likeliest class, unless all are about as likely."""
        chance = 1 / len(classes)
        is_character = self.probabilities.max() > chance + 0.1 * (1 - chance)
        return str(classes[self.probabilities.argmax()]) if is_character else NO_CHARACTER


def find_characters(picture: Picture, model: "Model") -> list[Character]:
    """In reading order; none if the picture is blank.

    For a model whose classes are not characters of handwriting, the whole picture is one.
    """
    encoder = cast("ImageEncoder", model.encoder)
    style, shape = encoder.style, encoder.shape
    image = open_picture(picture, glyphs.image_mode(shape))
    if not reads_text(model) or glyphs.is_prepared(image, style, shape):
        return whole_picture(encoder.prepare(image), model)

    rendered: dict[Mark, np.ndarray] = {}

    def classify_marks(marks: list[Mark]) -> np.ndarray:
        rendered.update({m: glyphs.render(m, style, shape) for m in marks if m not in rendered})
        return model.predict_proba(np.array([rendered[mark] for mark in marks]))

    writing = find_writing(image)
    marks, (height, width) = writing.marks, writing.shape
    if len(marks) > MOST_MARKS:
        raise ValueError(
            f"{name_of(picture)}: {len(marks):,} separate marks are over the limit of "
            f"{MOST_MARKS:,}: crop it to the writing"
        )
    characters: list[Character] = []
    separators = find_separators(writing)
    taken = {separator.mark for separator in separators}
    for line in segment([mark for mark in marks if mark not in taken], classify_marks):
        breaks = ["\n" if characters else "", *_between([mark for mark, _ in line], separators)]
        for (mark, probabilities), before in zip(line, breaks, strict=True):
            left, top, right, bottom = mark.box
            box = left / width, top / height, right / width, bottom / height
            characters.append(Character(box, rendered[mark], probabilities, before))
    return characters


def reads_text(model: "Model") -> bool:
    """Whether a model's classes are handwritten characters. Words, such as "house", name drawings,
    whose separate strokes belong together."""
    is_handwriting = cast("ImageEncoder", model.encoder).style != "plain"
    return is_handwriting and glyphs.are_characters(model.classes_)


def whole_picture(pixels: np.ndarray, model: "Model") -> list[Character]:
    """Prepared pixels as one character, or as none if they are blank."""
    if not pixels.any():
        return []
    return [Character((0, 0, 1, 1), pixels, model.predict_proba(pixels[np.newaxis])[0])]


def as_text(characters: list[Character], classes: np.ndarray) -> str:
    return "".join(character.before + character.text(classes) for character in characters)


def _between(marks: list[Mark], separators: list[Separator]) -> list[str]:
    """What stands between neighbours. A form's boxes set characters far apart, but evenly."""
    if len(marks) < 2:
        return []
    height = np.median([mark.box.height for mark in marks])
    steps = np.diff([(mark.box.left + mark.box.right) / 2 for mark in marks])
    widest = np.clip(1.9 * np.median(steps), 1.8 * height, 3 * height)
    return [
        next((s.text for s in separators if s.parts(left, right)), " " if step > widest else "")
        for step, (left, right) in zip(steps, pairwise(marks), strict=True)
    ]
