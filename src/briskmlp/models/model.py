"""A trained model: input encoding, one or more networks, and output decoding."""

import os
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from briskmlp import documents
from briskmlp.checks import whole
from briskmlp.documents import Document
from briskmlp.network import saving
from briskmlp.network.network import Network

from .images.encoder import ImageEncoder
from .recipe import Recipe
from .tables.encoder import TableEncoder
from .tasks import Classification, Regression


class Data(NamedTuple):
    raw: Any  # from a model's `inputs.read`
    targets: np.ndarray  # int32 class numbers, or (rows, targets)
    weights: np.ndarray | None = None

    @property
    def total_weight(self) -> float:
        return len(self.targets) if self.weights is None else float(self.weights.sum())


@dataclass
class History:
    """The mean over networks, at each check during training."""

    epochs: list[float] = field(default_factory=list)
    loss: list[float] = field(default_factory=list)
    validation_loss: list[float] = field(default_factory=list)  # empty with no held-out rows
    validation_error: list[float] = field(default_factory=list)  # what the best check is chosen by
    validation_score: list[float] = field(default_factory=list)  # accuracy, or R squared


@dataclass(eq=False)
class Model:
    """Gives answers for raw inputs. Estimators, the command line and `load` all produce one."""

    encoder: TableEncoder | ImageEncoder
    networks: list[Network]  # their outputs are averaged
    task: Classification | Regression
    recipe: Recipe | None = None  # None for an imported model
    history: History = field(default_factory=History)
    # What the command line knows of the training data:
    target: str | None = None
    file_columns: list[str] | None = None  # the training file's, to read one without a header
    baseline: Any = None  # the commonest class's number, or the targets' means
    trained_on: int | None = None  # a checksum of the targets
    held_out_unseen: bool = True  # false once training has gone on with other rows held out
    # While training is unfinished, the networks that it goes on from.
    learners: list[Network] | None = None

    def __post_init__(self) -> None:
        features = self.encoder.features if isinstance(self.encoder, TableEncoder) else None
        for network in [*self.networks, *(self.learners or [])]:
            width = network.sizes[0]
            takes = width <= len(features) if features else width == self.encoder.width
            if not takes or network.sizes[-1] != self.task.width:
                raise ValueError(f"a network of sizes {network.sizes} does not fit the model")
        if not self.networks:
            raise ValueError("a model needs a network")

    @property
    def classes_(self) -> np.ndarray:
        if not isinstance(self.task, Classification):
            raise AttributeError("this model predicts numbers, and has no classes")
        return self.task.classes

    def predict(self, X: Any) -> np.ndarray:
        """A label, or a number in the target's own units, for each row or picture."""
        return self.task.decode(self._compute_any(X))

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each of `classes_`, for each row or picture."""
        if not isinstance(self.task, Classification):
            raise ValueError("this model predicts numbers: it has intervals, not probabilities")
        return self.task.probabilities(self._compute_any(X))

    def predict_interval(self, X: Any, coverage: float = 0.9) -> np.ndarray:
        """(lower, upper) for each row, between which that share of true values fall."""
        return self.interval(self.predict(X), coverage)

    def interval(self, answers: np.ndarray, coverage: float) -> np.ndarray:
        if not isinstance(self.task, Regression):
            raise ValueError("this model predicts classes: it has probabilities, not intervals")
        bounds = self.task.interval(answers, coverage)
        is_count = self.networks[0].output.name == "exp"  # no target was below zero
        return np.maximum(bounds, 0) if is_count else bounds

    def prepare(self, picture: Any, *, centre: bool = True) -> np.ndarray:
        """The pixels that the network sees for a picture."""
        if not isinstance(self.encoder, ImageEncoder):
            raise ValueError("this model takes a table, not pictures")
        return self.encoder.prepare(picture, centre=centre)

    def member(self, index: int) -> Self:
        """The model with only that network."""
        return replace(self, networks=[self.networks[index]])

    def scaled(self, data: Data) -> Data:
        """`data` with its targets as the networks learn them."""
        if isinstance(self.task, Classification):
            return data
        return Data(data.raw, self.task.encode(data.targets), data.weights)

    def compute_row(self, x: Any) -> np.ndarray | None:
        """The short way for an array of one raw row. None for anything else."""
        inputs: Any = self.encoder
        takes_arrays = type(inputs) is TableEncoder and not inputs.schema
        if not takes_arrays or getattr(x, "shape", None) != (1, inputs.width):
            return None
        total: Any = None
        for network in self.networks:
            out = network.machine.predict_row(x, inputs.reading(network.sizes[0]))
            if out is None:
                return None
            total = out if total is None else total + out
        return total if len(self.networks) == 1 else total / len(self.networks)

    def compute(self, raw: Any) -> np.ndarray:
        """The networks' mean outputs for rows from `inputs.read`."""
        first, rows = self.networks[0], self.encoder.rows
        if len(self.networks) == 1:
            return first.machine.predict(rows(raw, first.sizes[0]))
        total = np.zeros((raw.shape[0], self.task.width), first.dtype)
        for network in self.networks:
            total += network.machine.predict(rows(raw, network.sizes[0]))
        total /= len(self.networks)
        return total

    def _compute_any(self, X: Any) -> np.ndarray:
        outputs = self.compute_row(X)
        return self.compute(self.encoder.read(X)) if outputs is None else outputs

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model: JSON if the name ends in .json, and otherwise safetensors."""
        body = {
            "inputs": self.encoder.describe(),
            "outputs": self.task.describe(),
            "target": self.target,
            "file_columns": self.file_columns,
            "baseline": self.baseline,
            "trained_on": self.trained_on,
            "held_out_unseen": self.held_out_unseen,
            "recipe": self.recipe and self.recipe.describe(),
            "history": {name: np.nan_to_num(curve) for name, curve in vars(self.history).items()},
            "networks": list(map(saving.describe, self.networks)),
            "learners": [saving.describe(network) for network in self.learners or ()],
        }
        documents.write(path, "model", body)

    @classmethod
    def rebuild(cls, saved: Document, own: dict[str, Any]) -> Self:
        inputs = ImageEncoder if saved["inputs"]["kind"] == "images" else TableEncoder
        outputs = Regression if saved["outputs"]["kind"] == "numbers" else Classification
        target, names, baseline = saved["target"], saved["file_columns"], saved["baseline"]
        documents.texts("target's name", [] if target is None else [target])
        curves = {name: list(map(float, curve)) for name, curve in saved["history"].items()}
        model = cls(
            encoder=inputs.rebuild(saved["inputs"]),
            networks=[saving.rebuild(Network, each, own) for each in saved["networks"]],
            task=outputs.rebuild(saved["outputs"]),
            recipe=None if saved["recipe"] is None else Recipe(**saved["recipe"]),
            history=History(**curves),
            target=target,
            file_columns=None if names is None else documents.texts("column names", names),
            baseline=baseline,
            trained_on=saved["trained_on"],
            held_out_unseen=bool(saved["held_out_unseen"]),
            learners=[saving.rebuild(Network, each, own) for each in saved["learners"]] or None,
        )
        if isinstance(model.task, Classification) and not model.task.multilabel:
            if baseline is not None and whole("baseline", baseline, 0) >= len(model.classes_):
                raise ValueError(f"its baseline, {baseline}, is not one of its classes")
        elif baseline is not None:
            documents.numbers("baselines", baseline, model.task.width)
        return model
