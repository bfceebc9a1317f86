"""The estimators' constructor, and its translation into a recipe."""

import math
from dataclasses import replace
from numbers import Integral
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state

from briskmlp.checks import choose, number, whole
from briskmlp.engine.parallel import threads
from briskmlp.models import defaults
from briskmlp.models.model import Data, Model
from briskmlp.models.recipe import ARCHITECTURE, Recipe
from briskmlp.network.functions import Activation, Loss
from briskmlp.training.schedules import SCHEDULES

from .solvers import Decay

# The optimiser of each. L-BFGS is set up as Rprop is, with full batches, but makes its own steps.
SOLVERS = {"adam": "adam", "sgd": "sgd", "rprop": "rprop", "lbfgs": "rprop"}
SPELLINGS = {
    "logistic": "sigmoid",
    "log_loss": "cross_entropy",
    "squared_error": "squared",
    "absolute_error": "absolute",
}
# "invscaling" and "adaptive" belong to SGD alone, and `solvers.py` applies them.
RATES = {"invscaling": None, "adaptive": None, "auto": None} | {name: name for name in SCHEDULES}


class Hyperparameters(BaseEstimator):
    """docs/estimators.md explains each parameter. "auto" and None leave the choice to us."""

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
        dropout: float | str = "auto",
        weight_decay: float | str = "auto",
        class_weight: Any = None,
        n_networks: int | str = "auto",
        encoding: str = "auto",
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
        return self._given("hidden_layer_sizes") is not None or self._given("solver") != "adam"

    def _takes_mini_batches(self) -> bool:
        return self._given("solver") not in ("lbfgs", "rprop")

    def _architecture(self) -> Recipe:
        return Recipe(
            hidden=self._given("hidden_layer_sizes"),
            activation=self._given("activation"),
            loss=self._given("loss"),
            networks=self._given("n_networks"),
            encoding=self._given("encoding"),
        )

    def _check_architecture(self, model: Model) -> None:
        wanted = self._architecture()
        for name in ARCHITECTURE:
            if getattr(wanted, name) not in (None, getattr(model.recipe, name)):
                raise ValueError(
                    f"training cannot go on with {name}={getattr(wanted, name)!r}, which the "
                    "fitted model was not given: fit anew, without warm_start"
                )

    def _recipe(self, data: Data, partial: bool = False) -> Recipe:
        """For `fit` on `data` or, if `partial`, for one pass over it."""
        given, rows, plain = self._given, len(data.targets), partial or self._is_plain()
        recipe = replace(self._as_given(), validation=self._share_held_out(rows, plain))
        if partial:
            if given("early_stopping"):
                raise ValueError("partial_fit does not support early_stopping=True")
            if given("class_weight") == "balanced":
                raise ValueError("one batch cannot balance the classes: give class_weight a dict")
            recipe = replace(recipe, epochs=1, schedule="constant").over(batch_size=200)
        if plain:
            epochs = whole("max_iter", given("max_iter", 200))
            recipe = recipe.over(hidden=(100,), learning_rate=1e-3, schedule="constant")
            recipe = recipe.over(epochs=epochs)
        if given("solver") == "lbfgs" and recipe.dropout:
            raise ValueError("L-BFGS needs the same loss at every look, so it cannot use dropout")
        recipe = defaults.for_table(recipe, rows)
        epochs = min(recipe.epochs or 1, whole("max_iter", given("max_iter", recipe.epochs)))
        # scikit-learn divides its penalty by the weight of a batch.
        alpha = number("alpha", given("alpha", 1e-4 if plain else 0.0))
        batch_weight = min(recipe.batch_size or rows, rows) * data.total_weight / rows
        return replace(recipe, l2=alpha / batch_weight, epochs=epochs)

    def _as_given(self) -> Recipe:
        """The settings that are a recipe's under another name."""
        given, stops_early = self._given, self._given("early_stopping")
        if stops_early not in (None, True, False):
            raise ValueError(f"early_stopping must be True, False or 'auto', not {stops_early!r}")
        return replace(
            self._architecture(),
            optimizer=choose("solver", given("solver"), SOLVERS),
            schedule=choose("learning_rate", self.learning_rate, RATES),
            learning_rate=given("learning_rate_init"),
            momentum=given("momentum"),
            nesterov=given("nesterovs_momentum"),
            beta1=given("beta_1"),
            beta2=given("beta_2"),
            epsilon=given("epsilon"),
            weight_decay=given("weight_decay"),
            batch_size=given("batch_size") if self._takes_mini_batches() else None,
            dropout=given("dropout"),
            shuffle=given("shuffle"),
            keep_best=stops_early,
            seed=int(check_random_state(given("random_state")).randint(2**31)),
            threads=self._threads(),
        )

    def _share_held_out(self, rows: int, plain: bool) -> float | None:
        """None leaves it to the recipe."""
        usual = min(max(0.1, 30 / rows), 0.2)  # a handful of rows would choose at random
        share = number("validation_fraction", self._given("validation_fraction", usual), below=1)
        if self._given("solver") == "lbfgs" or not self._given("early_stopping", not plain):
            return 0.0
        if plain or (self._given("early_stopping") and rows < defaults.FEWEST_TO_HOLD_OUT):
            return share
        return self._given("validation_fraction")

    def _threads(self) -> int | None:
        """As in joblib, -1 is all cores, -2 all but one, and so on."""
        jobs = self._given("n_jobs", -1)
        if isinstance(jobs, Integral) and jobs < 0:
            return None if jobs == -1 else max(threads.available() + 1 + int(jobs), 1)
        return whole("n_jobs", jobs)

    def _patience(self) -> float | None:
        """Epochs without progress that end a run. None if it goes to the recipe's end."""
        if not self._is_plain() and self._given("tol", self._given("n_iter_no_change")) is None:
            return None
        patience = self._given("n_iter_no_change", 10)
        return patience if patience == math.inf else whole("n_iter_no_change", patience)

    def _decay(self) -> Decay:
        kind = self._given("learning_rate") if self._given("solver") == "sgd" else None
        power = number("power_t", self._given("power_t")) if kind == "invscaling" else 0.0
        return Decay(power, adaptive=kind == "adaptive")
