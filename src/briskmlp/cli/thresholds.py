"""`--threshold`, for a model that is trained already."""

from dataclasses import replace

from briskmlp.models.model import Model


def with_threshold(model: Model, threshold: float | None) -> Model:
    """The model, flagging the same positive class from another probability if one is given."""
    if threshold is None:
        return model
    task = model.task.flagging_from(threshold)
    settings = model.settings and model.settings.changed(threshold=threshold)
    return replace(model, task=task, settings=settings)
