"""The parts of a network as documents, which do not depend on the CPU's weight layout."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from briskmlp.checks import choose, whole
from briskmlp.documents import Document, numbers
from briskmlp.training.optimizers import OPTIMIZERS, Optimizer
from briskmlp.training.run import Result
from briskmlp.training.state import State

from .activations import Activation
from .losses import Loss, as_loss
from .parameters import Parameters

PROBES = (0.15, 0.4, 0.85, 2.5, -1.5)  # where a user's function is sampled, to know it again


def describe_state(state: State, result: Result | None) -> Document:
    clock = dict(zip(state.clock.dtype.names, state.clock.item(), strict=True))
    return {
        "clock": {name: _number(value) for name, value in clock.items()},
        "parameters": _describe_flat(state, state.flat),
        "optimizer": state.optimizer and _describe_optimizer(state, state.optimizer),
        "result": result and _describe_result(state, result),
    }


def restore_state(state: State, document: Document) -> Result | None:
    """Fill `state` in, and return the latest run's result."""
    _fill(state, state.flat, document["parameters"])
    if saved := document["optimizer"]:
        optimizer = choose("optimizer", saved["name"], OPTIMIZERS)(**saved["settings"])
        state.adopt(optimizer)
        for name, slot in zip(optimizer.slots(), state.slots, strict=True):
            _fill(state, slot, saved["slots"][name])
    for name in state.clock.dtype.names:
        value = document["clock"][name]
        is_float = state.clock.dtype[name].kind == "f"
        state.clock[name] = float(value) if is_float else whole(f"the clock's {name}", value, 0)
    return _rebuild_result(state, document["result"]) if document["result"] else None


def _number(value: float) -> float | str:
    return value if math.isfinite(value) else str(value)  # JSON has no infinity


def _describe_flat(state: State, flat: np.ndarray) -> Document:
    weights, biases = state.layout.unpack(flat)
    return {
        "input_scales": flat[: weights[0].shape[1]].copy(),
        "weights": weights,
        "biases": biases,
    }


def _describe_optimizer(state: State, optimizer: Optimizer) -> Document:
    slots = zip(optimizer.slots(), state.slots, strict=True)
    return {
        "name": optimizer.name,
        "settings": dataclasses.asdict(optimizer),
        "slots": {name: _describe_flat(state, slot) for name, slot in slots},
    }


def _fill(state: State, flat: np.ndarray, saved: Document) -> None:
    parameters = Parameters(saved["weights"], saved["biases"])
    parameters.check_fit(state.layout)
    state.layout.pack(parameters.weights, parameters.biases, flat)
    inputs = state.layout.layers[0].inputs
    flat[:inputs] = numbers("input scales", saved["input_scales"], inputs)


def _describe_result(state: State, result: Result) -> Document:
    return vars(result) | {
        "error": _number(result.error),
        "history": list(map(_number, result.history)),
        "validation_history": list(map(_number, result.validation_history)),
        "best": None if result.best is None else _describe_flat(state, result.best),
    }


def _rebuild_result(state: State, saved: Document) -> Result:
    result = Result(
        error=float(saved["error"]),
        steps=whole("steps", saved["steps"], 0),
        reason=None if saved["reason"] is None else str(saved["reason"]),
        history=list(map(float, saved["history"])),
        validation_history=list(map(float, saved["validation_history"])),
    )
    if saved["best_epoch"] is not None:
        result.best_epoch = whole("best_epoch", saved["best_epoch"], 0)
    if saved["best"] is not None:
        result.best = np.zeros_like(state.flat)
        _fill(state, result.best, saved["best"])
    return result


def describe_function(function: Activation | Loss) -> str | Document:
    if not function.built_in:
        return {"own": _sample(function)}
    parameters = dict(getattr(function, "parameters", ()))
    return {"name": function.name, "parameters": parameters} if parameters else function.name


def _sample(function: Activation | Loss) -> list[float | str]:
    def at(x: float) -> float:
        arguments = (x, 0.3) if isinstance(function, Loss) else (x,)
        try:
            with np.errstate(all="ignore"):
                return float(function.value(*arguments))
        except (ArithmeticError, ValueError, TypeError):  # outside its domain
            return math.nan

    return [_number(at(x)) for x in PROBES]


def find_function(saved: str | Document, role: str, own: Mapping[str, Any]) -> Any:
    if isinstance(saved, str):
        return saved
    if "parameters" in saved:
        return as_loss(saved["name"], saved["parameters"])
    kind = Loss if role == "loss" else Activation
    given = [x for value in own.values() for x in (value if isinstance(value, list) else [value])]
    candidates = [function for function in (own.get(role), *given) if isinstance(function, kind)]
    for function in candidates:
        samples = np.array([_sample(function), saved["own"]], float)
        if np.allclose(samples[0], samples[1], equal_nan=True):
            return function
    problem = "the one given computes something else" if candidates else "a file cannot hold code"
    raise ValueError(
        f"it was trained with a user's own {role} function, and {problem}: "
        f"call briskmlp.load(path, {role}=briskmlp.{kind.__name__}(...)) with that function"
    )
