"""FANN's training data as DATA. It has no names and no labels, only numbers."""

import numpy as np

from briskmlp.data.fann import is_fann, read_fann
from briskmlp.models.fitting import Fit
from briskmlp.models.model import Data, Model
from briskmlp.models.tables.building import table_fitting
from briskmlp.models.tables.choices import Choices
from briskmlp.models.tasks import Classification, Multilabel, Task
from briskmlp.training.settings import Settings

from . import notes


def are_fann(sources: list[str], choices: Choices) -> bool:
    """A flag that names a column says that they are tables."""
    return not (choices.target or choices.drop) and all(map(is_fann, sources))


def new_fitting(sources: list[str], settings: Settings, choices: Choices) -> Fit:
    X, Y = _read(sources, choices)
    classes = _classes(Y, choices.task)
    kind = f"{classes.width} classes" if classes else f"{Y.shape[1]} outputs, as numbers"
    notes.note(f"{len(X):,} rows of FANN data: {X.shape[1]} inputs, {kind}")
    return table_fitting(Data(X, _as_classes(Y, classes) if classes else Y), classes, settings)


def read_for(model: Model, sources: list[str], choices: Choices) -> Data:
    (X, Y), encoder, task = _read(sources, choices), model.encoder, model.task
    is_label = task.is_exclusive and Y.shape[1] == 1
    if X.shape[1] != encoder.width or not (is_label or Y.shape[1] == task.width):
        raise ValueError(
            f"{sources[0]} has {X.shape[1]} inputs and {Y.shape[1]} outputs, and the model "
            f"{encoder.width} and {task.width}"
        )
    return Data(encoder.read(X), _as_classes(Y, task) if task.has_classes else Y)


def _read(sources: list[str], choices: Choices) -> tuple[np.ndarray, np.ndarray]:
    if choices.kind or choices.group or choices.time or choices.weight:
        raise ValueError("--kind, --group, --time and --weight are for tables, not FANN data")
    files = [read_fann(source) for source in sources]
    if len({(X.shape[1], Y.shape[1]) for X, Y in files}) > 1:
        raise ValueError("the FANN files differ in their numbers of inputs or outputs")
    return np.concatenate([X for X, _ in files]), np.concatenate([Y for _, Y in files])


def _classes(Y: np.ndarray, task: str | None) -> Classification | None:
    """Outputs that are all on or off stand for classes, unless `task` says otherwise."""
    on_or_off = np.isin(Y, (0, 1)).all() or np.isin(Y, (-1, 1)).all()
    if task == "regression" or not (on_or_off or task):
        return None
    if Y.shape[1] == 1:
        values = np.unique(Y)
        return Classification(values if (values % 1).any() else values.astype(np.int64))
    one_each = ((Y > 0).sum(1) == 1).all()
    return (Multilabel if on_or_off and not one_each else Classification)(np.arange(Y.shape[1]))


def _as_classes(Y: np.ndarray, task: Task) -> np.ndarray:
    """The outputs as `Data` holds that task's targets."""
    if task.multilabel:
        return (Y > 0).astype(np.float32)
    return task.truth(Y) if Y.shape[1] == 1 else Y.argmax(1).astype(np.int32)
