"""`train --resume`: finishing an interrupted run, or training a finished model further."""

from collections.abc import Iterable
from dataclasses import replace

from briskmlp.training.settings import ARCHITECTURE, Settings

from .ensemble.search import Search
from .fitting import Fit, continued
from .model import Data, Model
from .tables.choices import Choices

ROLES = ("group", "time", "weight")
READING = ("target", "header", "charset", "sheet")  # may differ for another file


def resumed_choices(model: Model, given: Choices, changes: Settings) -> Choices:
    """The flags to read the data with: those given, and for the rest the earlier run's."""
    old = model.choices or Choices()
    fixed = _contradicted(model, given)
    if model.unfinished and model.choices:
        fixed += [key for key in ROLES if getattr(given, key) not in (None, getattr(old, key))]
    if fixed:
        raise _kept(model, [f"--{key}" for key in fixed])
    kept = ["task", "drop", "kind", *ROLES, *(READING if model.unfinished else ())]
    if changes.split and not model.unfinished:
        old = replace(old, group=None, time=None)
    left_out = [key for key in kept if getattr(given, key) in (None, (), {})]
    return replace(given, **{key: getattr(old, key) for key in left_out})


def _contradicted(model: Model, given: Choices) -> list[str]:
    """Those of the flags that make a model's columns and task, which would make others."""
    schema, old = model.encoder.schema, model.choices
    if old:
        same_drop, same_kind = _names(given.drop) == _names(old.drop), given.kind == old.kind
    else:  # an older model, or one from Python: only its inputs can be compared
        kinds = {column.name: column.kind for column in schema.used} if schema else {}
        same_drop = not _names(given.drop) & _names(kinds)
        same_kind = all(kinds.get(name, kind) == kind for name, kind in given.kind.items())
    task = "classification" if model.task.has_classes else "regression"
    same = {"task": given.task == task, "drop": same_drop, "kind": same_kind}
    return [key for key, agrees in same.items() if getattr(given, key) and not agrees]


def _names(listed: Iterable[str]) -> set[str]:
    return {name.strip().casefold() for text in listed for name in text.split(",")}


def _kept(model: Model, names: Iterable[str]) -> ValueError:
    run = "an interrupted run" if model.unfinished else "a trained model"
    return ValueError(f"{run} keeps its {', '.join(sorted(names))}: leave that out, or start anew")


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
        raise _kept(model, fixed)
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
    return continued(model, data, settings)
