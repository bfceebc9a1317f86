"""The estimators' constructor, and its translation into settings."""

import math
from dataclasses import replace
from numbers import Integral
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state

from briskmlp.checks import choose, number, whole
from briskmlp.engine.parallel import threads
from briskmlp.models.ensemble import recipe
from briskmlp.models.model import Data, Model
from briskmlp.models.recipes import FEWEST_TO_HOLD_OUT
from briskmlp.network.activations import Activation
from briskmlp.network.losses import Loss
from briskmlp.training.schedules import SCHEDULES
from briskmlp.training.settings import ARCHITECTURE, DECLARED, Settings
from briskmlp.training.stopping import Plateau

# The parameters that are a setting, under scikit-learn's name for it.
SETTINGS = {
    "hidden_layer_sizes": "hidden",
    "activation": "activation",
    "loss": "loss",
    "quantile": "quantile",
    "power": "power",
    "n_networks": "networks",
    "encoding": "encoding",
    "solver": "optimizer",
    "learning_rate_init": "learning_rate",
    "momentum": "momentum",
    "nesterovs_momentum": "nesterov",
    "beta_1": "beta1",
    "beta_2": "beta2",
    "epsilon": "epsilon",
    "weight_decay": "weight_decay",
    "tol": "tolerance",
    "max_fun": "max_evaluations",
    "batch_size": "batch_size",
    "dropout": "dropout",
    "shuffle": "shuffle",
    "early_stopping": "keep_best",
    "threshold": "threshold",
    "time_limit": "time_limit",
}
SOLVERS = dict.fromkeys(("adam", "sgd", "rprop", "lbfgs"))
SPELLINGS = {
    "logistic": "sigmoid",
    "log_loss": "cross_entropy",
    "squared_error": "squared",
    "absolute_error": "absolute",
}
# "invscaling" and "adaptive" belong to SGD alone, and `Plateau` applies them.
RATES = {"invscaling": None, "adaptive": None, "auto": None} | {name: name for name in SCHEDULES}


class Hyperparameters(BaseEstimator):
    """docs/estimators.md explains each parameter. "auto" and None leave the choice to us."""

    kinds: dict[Any, str] | None

    def __init__(
        self,
        hidden_layer_sizes: Any = "auto",
        activation: str | Activation = "auto",
        *,
        solver: str = "adam",
        alpha: float | str = "auto",
        batch_size: int | str = "auto",
        learning_rate: str = "auto",
        learning_rate_init: float | str = "auto",
        power_t: float = 0.5,
        max_iter: int | str = "auto",
        shuffle: bool = True,
        random_state: Any = None,
        tol: float | str = "auto",
        verbose: bool | int = False,
        warm_start: bool = False,
        momentum: float = 0.9,
        nesterovs_momentum: bool = True,
        early_stopping: bool | str = "auto",
        validation_fraction: float | str = "auto",
        beta_1: float = 0.9,
        beta_2: float | str = "auto",
        epsilon: float = 1e-8,
        n_iter_no_change: int | str = "auto",
        max_fun: int = 15000,
        loss: str | Loss = "auto",
        quantile: float | None = None,
        power: float | None = None,
        dropout: float | str = "auto",
        weight_decay: float | str = "auto",
        class_weight: Any = None,
        threshold: float | str | None = None,
        time_limit: float | None = None,
        n_networks: int | str = "auto",
        encoding: str = "auto",
        kinds: dict[Any, str] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.__dict__.update({name: value for name, value in locals().items() if name != "self"})

    def _given(self, name: str, default: Any = None) -> Any:
        """A parameter's value, or `default` if it is left to us."""
        value = getattr(self, name)
        if isinstance(value, str):
            value = value.lower()
            return default if value == "auto" else SPELLINGS.get(value, value)
        return default if value is None else value

    def _is_plain(self) -> bool:
        """Whether to train as scikit-learn does, and not by our recipe."""
        return recipe.is_plain(self._as_given())

    def _takes_mini_batches(self) -> bool:
        return self._given("solver") not in ("lbfgs", "rprop")

    def _check_architecture(self, model: Model) -> None:
        wanted = self._as_given()
        for name in ARCHITECTURE:
            if getattr(wanted, name) not in (None, getattr(model.settings, name)):
                raise ValueError(
                    f"training cannot go on with {name}={getattr(wanted, name)!r}, which the "
                    "fitted model was not given: fit anew, without warm_start"
                )

    def _settings(self, data: Data, partial: bool = False) -> Settings:
        """For `fit` on `data` or, if `partial`, for one pass over it."""
        given, rows, plain = self._given, len(data.targets), partial or self._is_plain()
        settings = replace(
            self._as_given(),
            validation=self._share_held_out(rows, plain),
            seed=int(check_random_state(given("random_state")).randint(2**31)),
        )
        if partial:
            if given("early_stopping"):
                raise ValueError("partial_fit does not support early_stopping=True")
            if given("class_weight") == "balanced":
                raise ValueError("one batch cannot balance the classes: give class_weight a dict")
            settings = replace(settings, epochs=1, schedule="constant").over(batch_size=200)
        if plain:
            epochs = whole("max_iter", given("max_iter", 200))
            settings = settings.over(hidden=(100,), learning_rate=1e-3, schedule="constant")
            settings = settings.over(epochs=epochs)
            settings = recipe.common_settings(settings, rows)
        elif given("max_iter") is not None:
            settings = replace(settings, epochs=whole("max_iter", given("max_iter")))
        if (alpha := given("alpha", 1e-4 if plain else None)) is None:
            return settings
        # scikit-learn divides its penalty by the weight of a batch.
        batch = settings.batch_size or (rows if plain else 200)
        return replace(
            settings, l2=number("alpha", alpha) * rows / min(batch, rows) / data.total_weight
        )

    def _as_given(self) -> Settings:
        choose("solver", self._given("solver"), SOLVERS)
        values = {}
        for parameter, name in SETTINGS.items():
            if (value := self._given(parameter)) is not None:
                values[name] = DECLARED[name]["check"](parameter, value)  # for the user's name
        if not self._takes_mini_batches():
            values.pop("batch_size", None)
        schedule = choose("learning_rate", self.learning_rate, RATES)
        return Settings(**values, schedule=schedule, threads=self._threads())

    def _share_held_out(self, rows: int, plain: bool) -> float | None:
        """None leaves it to the recipe."""
        usual = min(max(0.1, 30 / rows), 0.2)  # a handful of rows would choose at random
        share = number("validation_fraction", self._given("validation_fraction", usual), below=1)
        if (
            plain
            and isinstance(self._as_given().threshold, str)
            and self._given("solver") != "lbfgs"
        ):
            return share  # a goal is met on held-out rows
        if self._given("solver") == "lbfgs" or not self._given("early_stopping", not plain):
            return 0.0
        if plain or (self._given("early_stopping") and rows < FEWEST_TO_HOLD_OUT):
            return share
        return self._given("validation_fraction")

    def _threads(self) -> int | None:
        """As in joblib, -1 is all cores, -2 all but one, and so on."""
        jobs = self._given("n_jobs", -1)
        if isinstance(jobs, Integral) and jobs < 0:
            return None if jobs == -1 else max(threads.available() + 1 + int(jobs), 1)
        return whole("n_jobs", jobs)

    def _stops_on_a_plateau(self) -> bool:
        asked = self._given("tol", self._given("n_iter_no_change")) is not None
        return self._given("solver") != "lbfgs" and (asked or self._is_plain())

    def _plateau(self, settings: Settings) -> Plateau:
        decay = self._given("learning_rate") if self._given("solver") == "sgd" else None
        patience = self._given("n_iter_no_change", 10)
        return Plateau(
            rate=settings.learning_rate or 0.0,
            tolerance=self._given("tol", 1e-4),
            patience=patience if patience == math.inf else whole("n_iter_no_change", patience),
            power=number("power_t", self._given("power_t")) if decay == "invscaling" else 0.0,
            adaptive=decay == "adaptive",
            verbose=self._given("verbose"),
        )
