"""What the classifier and the regressor share."""

import os
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.exceptions import NotFittedError

from ..core import lbfgs
from ..core.checks import number, whole
from ..core.examples import as_weights
from ..models.building import fingerprint, table_model
from ..models.fitting import Fitting
from ..models.folds import make_folds
from ..models.model import Data, Model
from ..models.outputs import Classes
from ..models.table_inputs import DOUBLE
from .inputs import as_matrix, as_targets, learn_raw
from .online import Online
from .parameters import Parameters
from .stopping import Rule, loss_curve, train_until_settled
from .weights import Weights


class BaseMLP(Weights, Parameters):
    model_: Model
    loss_curve_: list[float]

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, validation: Any = None) -> Self:
        """Train on X: an array, a sparse matrix, or a pandas or polars frame as it comes.

        `validation`, a pair (X, y), is what the best weights are chosen on, in place of rows
        held out from X.
        """
        again = self._given("warm_start") and hasattr(self, "model_")
        raw, schema = (self._read(X), None) if again else learn_raw(X, self._is_plain())
        y = as_targets(y, raw.shape[0])
        classes = self._known_classes() if again else self._learn_classes(y, None)
        data, total_weight = self._data(raw, y, classes, sample_weight)
        recipe = self._recipe(len(y), total_weight, self._is_plain())
        if validation is not None:
            if not isinstance(validation, tuple | list) or len(validation) != 2:
                raise ValueError("validation must be a pair, (X, y)")
            recipe = replace(
                recipe, validation=0.0, keep_best=bool(self._given("early_stopping", True))
            )
        if again:
            model = self.model_
            assert model.recipe is not None
            model.recipe = recipe = replace(
                recipe, networks=len(model.networks), seed=model.recipe.seed
            )
            model.held_out_unseen &= model.trained_on == fingerprint(data)
            data, folds = model.scaled(data), make_folds(data.targets, recipe)
        else:
            model, data, folds = table_model(data, classes, recipe, schema)
        held_out = None
        if validation is not None:
            raw = model.inputs.read(validation[0])
            held_out = model.scaled(
                self._data(raw, as_targets(validation[1], raw.shape[0]), classes)[0]
            )
        fitting = Fitting(model, data, folds, held_out)
        self._train(fitting)
        self._adopt(fitting.finish(), X, again)
        self._record(loss_curve(fitting), fitting.members[0].examples.length)
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Train for one pass over these rows. The first call fixes the encoding and the scale."""
        first = not hasattr(self, "model_")
        raw, schema = learn_raw(X, keep_constants=True) if first else (self._read(X), None)
        y = as_targets(y, raw.shape[0])
        known = (
            self._learn_classes(y, classes, partial=True) if first else self._known_classes(classes)
        )
        data, total_weight = self._data(raw, y, known, sample_weight)
        online = vars(self).get("_online")
        if online is None or not online.takes(data):
            if self._given("solver") not in ("adam", "sgd") or self._given("early_stopping"):
                raise ValueError(
                    "partial_fit needs the solver 'adam' or 'sgd', and no early_stopping"
                )
            recipe = replace(
                self._recipe(len(y), total_weight, True), epochs=1, schedule="constant"
            )
            recipe = replace(recipe, batch_size=self._given("batch_size", 200))
            if first:
                self._adopt(table_model(data, known, recipe, schema)[0], X, again=False)
            online = self._online = Online(self.model_, recipe, data)
        self._record([online.learn(data)], len(y))
        return self

    def predict(self, X: Any) -> np.ndarray:
        """A label, or a number in the target's own units, for each row."""
        outputs = self._compute(X)
        return self.model_.outputs.decode(outputs)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model, which `briskmlp.load` and the command line can use."""
        self._fitted().save(path)

    def set_params(self, **params: Any) -> Self:
        self.__dict__.pop("_online", None)
        super().set_params(**params)
        return self

    def __getstate__(self) -> dict[str, Any]:
        return {name: x for name, x in super().__getstate__().items() if name != "_online"}

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _learn_classes(self, y: np.ndarray, given: Any, partial: bool = False) -> Classes | None:
        return None

    def _known_classes(self, given: Any = None) -> Classes | None:
        return None

    def _encode(self, y: np.ndarray, classes: Any) -> tuple[np.ndarray, np.ndarray | None]:
        """The targets as numbers, and each row's weight if its class gives it one."""
        raise NotImplementedError

    def _data(
        self, raw: Any, y: np.ndarray, classes: Any, weights: Any = None
    ) -> tuple[Data, float]:
        targets, by_class = self._encode(y, classes)
        if weights is not None:
            as_weights(weights, len(y), DOUBLE)
            weights = np.asarray(weights, np.float64)
        if by_class is not None:
            weights = by_class if weights is None else by_class * weights
        return Data(raw, targets, weights), len(y) if weights is None else float(weights.sum())

    def _train(self, fitting: Fitting) -> None:
        given, solver = self._given, self._given("solver")
        tolerance = number("tol", given("tol", 1e-4))
        if solver == "lbfgs":
            for member in fitting.members:
                limits = {
                    "maxiter": fitting.recipe.epochs or 1,
                    "maxfun": whole("max_fun", given("max_fun")),
                }
                member.run.result = lbfgs.minimize(
                    member.network,
                    member.examples,
                    member.run.plan.l2,
                    fitting.cores,
                    gtol=tolerance,
                    **limits,
                )
            fitting.check()
        elif self._is_plain() or given("tol") is not None or given("n_iter_no_change") is not None:
            patience = given("n_iter_no_change", 10)
            patience = patience if patience == np.inf else whole("n_iter_no_change", patience)
            rate = given("learning_rate", "") if solver == "sgd" else ""
            rule = Rule(
                tolerance, patience, rate, number("power_t", given("power_t")), given("verbose")
            )
            train_until_settled(fitting, rule)
        elif given("verbose"):
            fitting.run(lambda: print(f"{fitting.progress:.0%} done, loss = {fitting.loss:.8f}"))
        else:
            fitting.run()

    def _adopt(self, model: Model, X: Any, again: bool) -> None:
        self.model_, history = model, model.history
        self.__dict__.pop("_online", None)
        self.validation_loss_curve_ = history.validation_loss or None
        self.validation_scores_ = history.validation_score or None
        self.best_validation_score_ = max(history.validation_score, default=None)
        if again:
            return
        self.loss_curve_, self.t_ = [], 0
        self.n_features_in_ = model.inputs.width
        self.__dict__.pop("feature_names_in_", None)
        if schema := getattr(model.inputs, "schema", None):
            self.n_features_in_ = len(schema.columns)
            if hasattr(X, "columns") and all(isinstance(name, str) for name in X.columns):
                self.feature_names_in_ = np.array(list(X.columns), object)
        if isinstance(model.outputs, Classes):
            self.classes_ = model.outputs.classes

    def _record(self, losses: list[float], rows: int) -> None:
        self.loss_curve_ += losses
        self.n_iter_, self.t_ = len(losses), self.t_ + rows * len(losses)

    def _fitted(self) -> Model:
        try:
            return self.model_
        except AttributeError:
            raise NotFittedError(
                f"this {type(self).__name__} is not fitted yet: call fit"
            ) from None

    def _read(self, X: Any) -> Any:
        inputs: Any = self._fitted().inputs
        if inputs.schema is None:
            X = as_matrix(X)
            if X.shape[1] != inputs.width:
                raise ValueError(
                    f"X has {X.shape[1]} features, but {type(self).__name__} is expecting "
                    f"{inputs.width} features as input"
                )
        return inputs.read(X)

    def _compute(self, X: Any) -> np.ndarray:
        model = self._fitted()
        outputs = model.compute_row(X)
        return model.compute(self._read(X)) if outputs is None else outputs
