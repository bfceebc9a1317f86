"""`train --resume`: finishing an interrupted run, or training a finished model further."""

from dataclasses import replace

from briskmlp.training.settings import ARCHITECTURE, Settings

from .ensemble.search import Search
from .fitting import Fit, going_on
from .model import Data, Model


def resumed(model: Model, data: Data, changes: Settings) -> Fit:
    if data.targets.ndim == 1 and data.targets.min() < 0:
        raise ValueError("the data has classes that the model lacks: train a new model")
    old, blank = model.settings or Settings(), Settings()
    new = {
        name: value
        for name, value in vars(changes).items()
        if value not in (getattr(blank, name), getattr(old, name))
    }
    free = {"threads", "time_limit"} if old.time_limit else {"threads"}
    if fixed := new.keys() - free if model.unfinished else new.keys() & ARCHITECTURE:
        run = "an interrupted run" if model.unfinished else "a trained model"
        raise ValueError(
            f"{run} keeps its {', '.join(sorted(fixed))}: leave that out, or start anew"
        )
    data = data.weighted(model.task, new.get("class_weight", old.class_weight))
    if model.unfinished and model.trained_on != data.checksum():
        raise ValueError("the interrupted run was on other data")
    if model.search:
        return Search.resume(model, data, replace(old, **new))
    if "optimizer" in new:
        old = replace(old, learning_rate=None, batch_size=None, epochs=None)
    if changes.time_limit:
        raise ValueError("a finished model cannot be given more time: start anew, without --resume")
    settings = replace(old, **new, time_limit=None)
    if model.settings is None:
        settings = settings.over(hidden=model.networks[0].sizes[1:-1], networks=1)
    return going_on(model, data, settings)
