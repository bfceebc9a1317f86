"""The estimators' constructor, and its translation into a recipe."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state

from ..core.checks import choose, number, whole
from ..core.functions import Activation, Loss
from ..core.schedules import SCHEDULES
from ..models import defaults
from ..models.recipe import Recipe

SOLVERS = {
    "adam": "adam",
    "sgd": "sgd",
    "rprop": "rprop",
    "lbfgs": "rprop",
}  # L-BFGS as full batches
SPELLINGS = {
    "logistic": "sigmoid",
    "log_loss": "cross_entropy",
    "squared_error": "squared",
    "absolute_error": "absolute",
}
# "invscaling" and "adaptive" belong to SGD alone, and `stopping.py` applies them.
RATES = {"invscaling": None, "adaptive": None, "auto": None} | {name: name for name in SCHEDULES}


class Parameters(BaseEstimator):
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
            return default if value == "auto" else SPELLINGS.get(value, value)
        return default if value is None else value

    def _is_plain(self) -> bool:
        """Whether to train as scikit-learn does, and not by our recipe."""
        return self._given("hidden_layer_sizes") is not None or self._given("solver") != "adam"

    def _recipe(self, rows: int, total_weight: float, plain: bool) -> Recipe:
        given, solver = self._given, self._given("solver")
        stops_early = given("early_stopping")
        if stops_early not in (None, True, False):
            raise ValueError(f"early_stopping must be True, False or 'auto', not {stops_early!r}")
        usual = min(max(0.1, 30 / rows), 0.2)  # a handful of rows would choose at random
        share = number("validation_fraction", given("validation_fraction", usual), below=1)
        jobs = given("n_jobs", -1)
        recipe = Recipe(
            hidden=given("hidden_layer_sizes", (100,) if plain else None),
            activation=given("activation"),
            loss=given("loss"),
            networks=given("n_networks"),
            encoding=given("encoding"),
            optimizer=choose("solver", solver, SOLVERS),
            schedule=choose("learning_rate", self.learning_rate, RATES),
            learning_rate=given("learning_rate_init", 1e-3 if plain else None),
            momentum=given("momentum"),
            nesterov=given("nesterovs_momentum"),
            beta1=given("beta_1"),
            beta2=given("beta_2"),
            epsilon=given("epsilon"),
            weight_decay=given("weight_decay"),
            epochs=whole("max_iter", given("max_iter", 200)) if plain else None,
            batch_size=given("batch_size") if solver in ("adam", "sgd") else None,
            dropout=given("dropout"),
            shuffle=given("shuffle"),
            validation=given("validation_fraction"),
            keep_best=stops_early,
            seed=int(
                check_random_state(given("random_state", np.random.RandomState())).randint(2**31)
            ),
            threads=None if isinstance(jobs, int) and jobs < 0 else whole("n_jobs", jobs),
        )
        if plain:
            recipe = recipe.over(schedule="constant")
        if solver == "lbfgs" and recipe.dropout:
            raise ValueError("L-BFGS needs the same loss at every look, so it cannot use dropout")
        if solver == "lbfgs" or not (not plain if stops_early is None else stops_early):
            recipe = replace(recipe, validation=0.0)
        elif plain:
            recipe = replace(recipe, validation=share)
        elif stops_early and rows < defaults.FEWEST_TO_HOLD_OUT:
            recipe = recipe.over(validation=share)
        recipe = defaults.for_table(recipe, rows)
        # scikit-learn divides its penalty by the weight of a batch.
        alpha = number("alpha", given("alpha", 1e-4 if plain else 0.0))
        batch_weight = min(recipe.batch_size or rows, rows) * total_weight / rows
        epochs = min(recipe.epochs or 1, whole("max_iter", given("max_iter", 10**9)))
        return replace(recipe, l2=alpha / batch_weight, epochs=epochs)
