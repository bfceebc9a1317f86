"""The estimators' constructor, and its translation into settings."""

import inspect
import math
from numbers import Integral
from typing import Any, TypeVar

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

from .plateau import LossFactors, Plateau

Estimator = TypeVar("Estimator", bound=type)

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
    "max_kb": "max_kb",
}
# What the other parameters mean, and those few settings that an estimator takes otherwise.
MEANINGS = {
    "hidden_layer_sizes": "The units of each hidden layer, as (100, 50), for one plain network.",
    "alpha": "The L2 penalty.",
    "learning_rate": "The schedule: constant, cosine, one_cycle, or SGD's invscaling or adaptive.",
    "learning_rate_init": "The learning rate at the start, or at its schedule's highest.",
    "power_t": "The exponent of invscaling.",
    "max_iter": "The epochs to train for.",
    "random_state": "Makes the fit repeatable.",
    "tol": "A smaller fall in the loss is no progress. L-BFGS stops at a gradient so small.",
    "verbose": "Print the progress.",
    "warm_start": "`fit` goes on from the fitted model.",
    "early_stopping": "Hold rows out, and keep the weights that do best on them.",
    "validation_fraction": "The share of rows to hold out.",
    "n_iter_no_change": "Stop after so many epochs without progress.",
    "class_weight": 'For classes: "balanced", or a dict of a weight for each label.',
    "kinds": 'Overrules what columns are taken to hold, as in {"zip": "category"}.',
    "n_jobs": "The most threads to use. By default, all.",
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
        max_kb: float | None = None,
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

    def _loss_factors(self, data: Data) -> LossFactors:
        """For a plain network."""
        return LossFactors()

    def _settings(self, asked: Settings, data: Data, own_validation: bool = False) -> Settings:
        """For `fit` on `data`. `asked` is from `_as_given`."""
        given, rows, plain = self._given, len(data.targets), recipe.is_plain(asked)
        epochs = given("max_iter", 200 if plain else None)
        share = 0.0 if own_validation else self._share_held_out(asked, rows)
        chosen: dict[str, Any] = {
            "epochs": None if epochs is None else whole("max_iter", epochs),
            "validation": share,
            "keep_best": given("early_stopping", True) if own_validation else asked.keep_best,
            "seed": self._seed(plain),
        }
        trained = rows - math.ceil((share or 0) * rows - 1e-9)
        batch = min(asked.batch_size or 200, trained) if self._takes_mini_batches() else trained
        gradient = self._loss_factors(data).gradient if plain else 1.0
        if (alpha := given("alpha", 1e-4 if plain else None)) is not None:
            # scikit-learn divides its penalty by the weight of a batch.
            weight = max(batch, 1) * data.total_weight / rows
            chosen["l2"] = number("alpha", alpha) / weight / gradient
        if plain:
            chosen |= self._as_in_scikit_learn(asked, max(batch, 1), gradient)
        return asked.changed(**chosen)

    def _as_in_scikit_learn(self, asked: Settings, batch: int, gradient: float) -> dict[str, Any]:
        """The settings that make its steps. Its gradient is `gradient` times ours."""
        rate = 1e-3 if asked.learning_rate is None else asked.learning_rate
        return {
            "initializer": "glorot",
            "batch_size": batch if self._takes_mini_batches() else None,
            "schedule": asked.schedule or "constant",
            "learning_rate": rate * gradient if asked.optimizer == "sgd" else rate,
            "tolerance": self._given("tol", 1e-4) / gradient,
        }

    def _for_one_pass(self, data: Data) -> Settings:
        """The settings of `partial_fit`, which always means a plain network."""
        if self._given("early_stopping"):
            raise ValueError("partial_fit does not support early_stopping=True")
        if self._given("max_kb") is not None:
            raise ValueError("max_kb needs all of the rows at once: call fit, not partial_fit")
        if self._given("class_weight") == "balanced":
            raise ValueError("one batch cannot balance the classes: give class_weight a dict")
        settings = self._settings(self._as_given().over(hidden=(100,)), data)
        return settings.changed(epochs=1, schedule="constant")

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

    def _share_held_out(self, asked: Settings, rows: int) -> float | None:
        """None leaves it to the recipe."""
        plain = recipe.is_plain(asked)
        usual = min(max(0.1, 30 / rows), 0.2)  # a handful of rows would choose at random
        share = number("validation_fraction", self._given("validation_fraction", usual), below=1)
        if asked.optimizer == "lbfgs":
            return 0.0
        if plain and isinstance(asked.threshold, str):
            return share  # a goal is met on held-out rows
        if not self._given("early_stopping", not plain):
            return 0.0
        if asked.keep_best and share * rows <= 1:
            raise ValueError(
                f"The validation set is too small: {share:g} of {rows} rows is under two. Raise "
                "validation_fraction, or leave early_stopping out"
            )
        if plain or (asked.keep_best and rows < FEWEST_TO_HOLD_OUT):
            return share
        return self._given("validation_fraction")

    def _seed(self, plain: bool) -> int:
        state = self._given("random_state")
        if plain and isinstance(state, Integral):  # to set a generator up would slow a small fit
            return whole("random_state", state, 0)
        return int(check_random_state(state).randint(2**31))

    def _threads(self) -> int | None:
        """As in joblib, -1 is all cores, -2 all but one, and so on."""
        jobs = self._given("n_jobs", -1)
        if isinstance(jobs, Integral) and jobs < 0:
            return None if jobs == -1 else max(threads.available() + 1 + int(jobs), 1)
        return whole("n_jobs", jobs)

    def _stops_on_a_plateau(self, plain: bool) -> bool:
        asked = self._given("tol", self._given("n_iter_no_change")) is not None
        return self._given("solver") != "lbfgs" and (asked or plain)

    def _plateau(self, settings: Settings, factors: LossFactors) -> Plateau:
        decay = self._given("learning_rate") if self._given("solver") == "sgd" else None
        patience = self._given("n_iter_no_change", 10)
        return Plateau(
            rate=settings.learning_rate or 0.0,
            factors=factors,
            tolerance=self._given("tol", 1e-4),
            patience=patience if patience == math.inf else whole("n_iter_no_change", patience),
            power=number("power_t", self._given("power_t")) if decay == "invscaling" else 0.0,
            adaptive=decay == "adaptive",
            verbose=self._given("verbose"),
        )


def listing_parameters(estimator: Estimator) -> Estimator:
    """Ends a class's docstring with every parameter and its meaning."""
    lines = [inspect.getdoc(estimator) or "", "", "Args:"]
    for name in inspect.signature(estimator).parameters:
        lines.append(f"    {name}: {MEANINGS.get(name) or DECLARED[SETTINGS[name]]['help']}")
    lines += ["", '"auto" and None leave the choice to us: docs/estimators.md says what it is.']
    estimator.__doc__ = "\n".join(lines)
    return estimator
