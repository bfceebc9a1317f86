"""Every setting of training, declared once: its name, default, check and help.

The command line's flags and TOML keys are made from this, and the estimators' parameters are
translated into it. None leaves the choice to a recipe. Nothing heavy is imported, for `--help`.
"""

# ruff: noqa: RUF009 (`_setting` gives a field)
import dataclasses
import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from briskmlp.checks import choose, number, whole

MOST_NETWORKS = 1000
NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:e-?\d+)?"
Check = Callable[[str, Any], Any]  # takes a setting's name and value, and returns the tidied value


def _setting(
    check: Check, help: str, *, flag: type | None = None, fixed: bool = False, default: Any = None
) -> Any:
    """`flag` is the type of its command-line flag, if it has one. A `fixed` setting is part of the
    architecture, which a model keeps once it is built."""
    about = {"check": check, "help": help, "flag": flag, "fixed": fixed}
    return dataclasses.field(default=default, metadata=about)


def _name(_: str, value: Any) -> Any:
    """A name, which its user looks up. Some settings also take an object."""
    if isinstance(value, list):  # an activation for each layer
        return tuple(value)
    return value.lower().replace("-", "_") if isinstance(value, str) else value


def _as_is(_: str, value: Any) -> Any:
    return value


def _one_of(*names: str) -> Check:
    return lambda what, value: choose(what, _name(what, value), {name: name for name in names})


def _switch(what: str, value: Any) -> bool:
    if value not in (True, False):
        raise ValueError(f"{what} must be true or false, not {value!r}")
    return bool(value)


def _sizes(_: str, value: Any) -> tuple[int, ...]:
    sizes = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    return tuple(whole("a hidden layer's size", size) for size in sizes)


def _network_count(what: str, value: Any) -> int:
    if whole(what, value) > MOST_NETWORKS:
        raise ValueError(f"{what} is {value}, and the limit is {MOST_NETWORKS}")
    return int(value)


def _threshold(what: str, value: Any) -> float | str:
    """A probability, or a goal: "f1", "recall=0.9" or "precision=0.9"."""
    text = str(value).lower().replace(" ", "")
    if re.fullmatch(r"(best[-_]?)?f1", text):
        return "f1"
    if found := re.fullmatch(rf"(?:(recall|precision)(?:>?=|:))?({NUMBER})(%?)", text):
        goal, share = found[1], float(found[2]) / (100 if found[3] else 1)
        if 0 < share < 1 or (goal and share == 1):
            return f"{goal}={share}" if goal else share
    raise ValueError(
        f"{what} must be a probability between 0 and 1, or a goal such as f1, recall=0.9 or "
        f"precision=0.8, not {value!r}"
    )


def _class_weight(what: str, value: Any) -> str | tuple[tuple[Any, float], ...]:
    """Gives "balanced", or (label, weight) pairs from a dict or from text such as "yes=5,no=1"."""
    if _name(what, value) == "balanced":
        return "balanced"
    pairs, pair = value, rf"\s*(.+?)\s*[=:]\s*({NUMBER})\s*(?:,|$)"
    if isinstance(value, Mapping):
        pairs = list(value.items())
    elif isinstance(value, str) and value and not re.sub(pair, "", value):
        pairs = [(label, float(weight)) for label, weight in re.findall(pair, value)]
    if not isinstance(pairs, list | tuple) or not all(isinstance(x, list | tuple) for x in pairs):
        raise ValueError(
            f"{what} must be 'balanced', a dict, or weights by label such as yes=5,no=1, "
            f"not {value!r}"
        )
    return tuple((label, number("a class's weight", weight)) for label, weight in pairs)


def _below(limit: float) -> Check:
    return partial(number, below=limit)


_count, _amount, _share = partial(whole, least=0), _below(math.inf), _below(1)


@dataclass(frozen=True)
class Settings:
    # The networks
    hidden: tuple[int, ...] | None = _setting(
        _sizes, "Layer sizes, as 500,80, for one plain network.", flag=str, fixed=True
    )
    activation: Any = _setting(
        _name, "relu, silu, leaky_relu, tanh or sigmoid.", flag=str, fixed=True
    )
    output: str | None = _setting(_name, "The last layer's activation.", fixed=True)
    loss: Any = _setting(
        _name, "cross_entropy, squared, huber, quantile, tweedie and others.", flag=str, fixed=True
    )
    quantile: float | None = _setting(
        _share, "For the quantile loss: which one, such as 0.9.", flag=float, fixed=True
    )
    power: float | None = _setting(
        _amount, "For the tweedie loss: from 1 (Poisson) to 2 (gamma).", flag=float, fixed=True
    )
    label_smoothing: float | None = _setting(
        _share, "How much of a label is spread over all classes.", fixed=True
    )
    initializer: str | None = _setting(_name, "How the starting weights are drawn.", fixed=True)
    networks: int | None = _setting(
        _network_count, "How many networks to average.", flag=int, fixed=True
    )
    # Their inputs
    encoding: str | None = _setting(
        _one_of("rich", "scaled", "none"),
        "How columns become inputs: rich, scaled or none.",
        fixed=True,
    )
    augment: float | None = _setting(
        _below(3), "Distortion of images: 0 is off, 1 usual.", flag=float
    )
    # Decisions between classes
    threshold: float | str | None = _setting(
        _threshold,
        "Flag the rare or positive class from this probability, or by a goal: f1, recall=0.9.",
        flag=str,
    )
    class_weight: Any = _setting(
        _class_weight, "balanced, or how much each class's rows count, as yes=5,no=1.", flag=str
    )
    # The optimiser. Each kind takes the settings that it has, and checks their ranges.
    optimizer: Any = _setting(_name, "adam, sgd, rprop or lbfgs.", flag=str)
    learning_rate: float | None = _setting(_amount, "Its highest value.", flag=float)
    schedule: str | None = _setting(_name, "constant, cosine or one_cycle.")
    momentum: float | None = _setting(_as_is, "The decay of SGD's velocity.")
    nesterov: bool | None = _setting(_switch, "Whether SGD looks ahead.")
    beta1: float | None = _setting(_as_is, "The decay of Adam's first moment.")
    beta2: float | None = _setting(_as_is, "The decay of Adam's second moment.")
    epsilon: float | None = _setting(_as_is, "Keeps Adam from dividing by zero.")
    weight_decay: float | None = _setting(_as_is, "Adam's decoupled decay.")
    variant: str | None = _setting(_as_is, "Which Rprop.")
    tolerance: float | None = _setting(_amount, "L-BFGS stops at a gradient so small.")
    max_evaluations: int | None = _setting(whole, "How often L-BFGS may compute the loss.")
    # The run
    epochs: int | None = _setting(_count, "Passes over the data.", flag=int)
    batch_size: int | None = _setting(whole, "Rows in a step.", flag=int)
    error_threshold: float | None = _setting(_amount, "Stop once the loss is below it.")
    l2: float | None = _setting(_amount, "Adds l2 / 2 times the squared weights to the loss.")
    dropout: float | None = _setting(
        _share, "The share of hidden units dropped in a step.", flag=float
    )
    scale_rate: float | None = _setting(_amount, "How fast input multipliers learn.")
    shuffle: bool = _setting(_switch, "Whether each epoch has a new order.", default=True)
    time_limit: float | None = _setting(
        partial(number, zero=False), "Seconds to spend on a better model of a table.", flag=float
    )
    max_kb: float | None = _setting(
        partial(number, zero=False),
        "Make a model whose C header compiles to so many KB.",
        flag=float,
    )
    split: str | None = _setting(
        _one_of("random"), "random: try no split by a date or an identifier.", flag=str
    )
    validation: float | None = _setting(_share, "The share of rows to hold out.", flag=float)
    keep_best: bool | None = _setting(_switch, "Keep the best check's weights, not the last.")
    seed: int | None = _setting(_count, "Makes the run repeatable.", flag=int)
    threads: int | None = _setting(whole, "The most to use.", flag=int)

    def __post_init__(self) -> None:
        self._set({name: value for name, value in vars(self).items() if value is not None})

    def _set(self, values: dict[str, Any]) -> None:
        own = vars(self)  # written to directly, as the class is frozen
        for name, value in values.items():
            own[name] = None if value is None else DECLARED[name]["check"](name, value)

    def changed(self, **values: Any) -> "Settings":
        """As `dataclasses.replace`, but quick enough for a tiny fit: it checks only `values`."""
        copy = object.__new__(Settings)
        vars(copy).update(vars(self))
        copy._set(values)
        return copy

    def over(self, **defaults: Any) -> "Settings":
        """These settings, with `defaults` for what they leave open."""
        chosen = {name: value for name, value in defaults.items() if getattr(self, name) is None}
        return self.changed(**chosen) if chosen else self

    def given(self, *names: str) -> dict[str, Any]:
        """Those of `names` that are not left open."""
        return {name: value for name in names if (value := getattr(self, name, None)) is not None}

    def describe(self) -> dict[str, Any]:
        """For a model file. A user's own functions are left out: the networks record those."""
        plain = str | int | float | tuple
        return {name: value for name, value in vars(self).items() if isinstance(value, plain)}


DECLARED = {field.name: field.metadata for field in dataclasses.fields(Settings)}
ARCHITECTURE = tuple(name for name, about in DECLARED.items() if about["fixed"])
