"""`--threshold`, for a model that is trained already."""

from dataclasses import replace

from briskmlp.checks import number
from briskmlp.models.model import Model
from briskmlp.models.tasks import Classification


def with_threshold(model: Model, threshold: float | None) -> Model:
    """The model, flagging the same positive class from another probability if one is given."""
    if threshold is None:
        return model
    task, threshold = model.task, number("--threshold", threshold, zero=False, below=1)
    if not (isinstance(task, Classification) and (task.is_binary or task.multilabel)):
        raise ValueError(f"a threshold needs two classes, and the model predicts {task.summary}")
    settings = model.settings and model.settings.changed(threshold=threshold)
    return replace(model, task=replace(task, threshold=threshold, goal=None), settings=settings)
