"""From the user's targets to a network's, and from its outputs back to answers."""

import re
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from briskmlp.checks import choose
from briskmlp.documents import Document, numbers, texts

from .moments import moments

MOST_CLASSES = 10_000
LABEL_TYPES = r"[biuf]\d\d?|[mM]8(\[\w+\])?|[USOT]"  # as `describe` writes them
BAND_ROWS, MOST_BANDS, MOST_ERRORS = 400, 6, 1000


@dataclass(frozen=True, eq=False)
class Classification:
    """One class for each row or, if `multilabel`, any number of them."""

    classes: np.ndarray
    multilabel: bool = False

    def __post_init__(self) -> None:
        if len(self.classes) > MOST_CLASSES:
            raise ValueError(
                f"the target has {len(self.classes):,} classes, and the limit is {MOST_CLASSES:,}"
            )

    @property
    def width(self) -> int:
        return len(self.classes) if self.multilabel else max(len(self.classes), 2)

    def encode(self, labels: np.ndarray) -> np.ndarray:
        """Each label's place among the classes, which are sorted; -1 for a stranger."""
        try:
            places = self.classes.searchsorted(labels).astype(np.int32)
        except TypeError:
            raise ValueError(f"the labels lack the classes' type, {self.classes.dtype}") from None
        places[self.classes.take(places, mode="clip") != labels] = -1
        return places

    def probabilities(self, outputs: np.ndarray) -> np.ndarray:
        probabilities = outputs.astype(np.float64)
        if self.multilabel:
            return probabilities
        if len(self.classes) == 1:
            return np.ones((len(probabilities), 1))
        probabilities += 1e-300  # sigmoid outputs may all be 0
        probabilities /= np.add.reduce(probabilities, 1, keepdims=True)
        return probabilities

    def decode(self, outputs: np.ndarray) -> np.ndarray:
        if self.multilabel:
            return (outputs > 0.5).astype(np.int64)
        return self.classes.take(outputs.argmax(1), mode="clip")

    def describe(self) -> Document:
        dtype = self.classes.dtype
        values = self.classes.astype(np.int64) if dtype.kind in "mM" else self.classes
        cells = [x.item() if isinstance(x, np.generic) else x for x in values.tolist()]
        return {
            "kind": "labels" if self.multilabel else "classes",
            "classes": [x if isinstance(x, str | int | float) else _text(x) for x in cells],
            "type": dtype.str[1:] if dtype.kind in "biufmM" else dtype.kind,
        }

    @classmethod
    def rebuild(cls, saved: Document) -> Self:
        labels = saved["classes"]
        texts("labels", [x for x in labels if not isinstance(x, int | float)])
        if not (isinstance(labels, list) and labels and re.fullmatch(LABEL_TYPES, saved["type"])):
            raise ValueError("its classes are not a list of labels of a known type")
        multilabel = choose("kind of output", saved["kind"], {"classes": False, "labels": True})
        labels = [label.encode() for label in labels] if saved["type"] == "S" else labels
        return cls(np.array(labels, saved["type"]), multilabel)


def _text(label: object) -> str:
    return label.decode() if isinstance(label, bytes) else str(label)


@dataclass(frozen=True, eq=False)
class Regression:
    """answer = output * scale + offset, for each of one or more targets."""

    offset: np.ndarray
    scale: np.ndarray
    # For intervals, from held-out rows in bands of similar prediction:
    centres: np.ndarray | None = None  # (targets, bands): each band's median prediction
    errors: np.ndarray | None = None  # (targets, bands, n): truth less prediction, sorted

    @classmethod
    def learn(cls, Y: np.ndarray, weights: np.ndarray | None, output: str) -> Self:
        """Scale targets (rows, targets) to where the output activation can reach them."""
        if output == "exp":
            if Y.min() < 0:
                raise ValueError(f"the poisson loss needs targets of 0 or more, not {Y.min():g}")
            mean = np.average(Y, 0, weights)
            return cls(0 * mean, np.where(mean > 0, mean, 1))
        if output == "identity":
            return cls(*moments(Y, weights))
        low, span = Y.min(0), np.where(np.ptp(Y, axis=0) > 0, np.ptp(Y, axis=0), 1)
        return cls(low.astype(np.float64), span.astype(np.float64))

    @property
    def width(self) -> int:
        return len(self.offset)

    def encode(self, Y: np.ndarray) -> np.ndarray:
        if Y.shape[1] != self.width:
            raise ValueError(f"the model has {self.width} targets, but y has {Y.shape[1]}")
        return ((Y - self.offset) / self.scale).astype(np.float32, order="C")

    def decode(self, outputs: np.ndarray) -> np.ndarray:
        answers = outputs * self.scale + self.offset
        return answers[:, 0] if len(self.offset) == 1 else answers

    def calibrated(self, answers: np.ndarray, errors: np.ndarray) -> Self:
        """With intervals from the errors of answers on held-out rows, both (rows, targets)."""
        bands = min(max(len(answers) // BAND_ROWS, 1), MOST_BANDS)
        size = len(answers) // bands
        order = np.argsort(answers, 0, kind="stable")[: bands * size]
        answers = np.take_along_axis(answers, order, 0).T.reshape(-1, bands, size)
        errors = np.take_along_axis(errors, order, 0).T.reshape(-1, bands, size)
        kept = np.linspace(0, size + 1, min(size, MOST_ERRORS) + 2)[1:-1].round().astype(int) - 1
        return replace(self, centres=np.median(answers, 2), errors=np.sort(errors, 2)[..., kept])

    def interval(self, answers: np.ndarray, coverage: float) -> np.ndarray:
        """Lower and upper bounds along a new last axis: split conformal prediction, by band."""
        if self.centres is None or self.errors is None:
            raise ValueError(
                "intervals come from rows held out of training, and this model had none: train "
                "on 30 rows or more with the default recipe, early_stopping=True or validation data"
            )
        if not 0 < coverage < 1:
            raise ValueError(f"coverage must lie between 0 and 1, such as 0.9, not {coverage!r}")
        tails = (1 - coverage) / 2, (1 + coverage) / 2
        lows, highs = np.quantile(self.errors, tails, 2, method="weibull")  # (targets, bands)
        bounds = np.empty((len(answers), self.width, 2))
        for j, column in enumerate(answers.reshape(len(answers), self.width).T):
            bounds[:, j, 0] = column + np.interp(column, self.centres[j], np.minimum(lows[j], 0))
            bounds[:, j, 1] = column + np.interp(column, self.centres[j], np.maximum(highs[j], 0))
        return bounds.reshape(*answers.shape, 2)

    def describe(self) -> Document:
        return {"kind": "numbers", **vars(self)}

    @classmethod
    def rebuild(cls, saved: dict[str, Any]) -> Self:
        offset = numbers("targets' offsets", saved["offset"], None)
        scale = numbers("targets' scales", saved["scale"], len(offset))
        if saved["centres"] is None:
            return cls(offset, scale)
        centres = numbers("intervals", saved["centres"], len(offset), None)
        errors = numbers("intervals", saved["errors"], len(offset), centres.shape[1], None)
        return cls(offset, scale, centres, errors)
