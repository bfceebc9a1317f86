"""What the classifier and the regressor share."""

import os
import threading
import time
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.exceptions import NotFittedError

from briskmlp.checks import pair
from briskmlp.data.tables.columns.frames import as_table
from briskmlp.data.tables.summaries import refuse_totals
from briskmlp.models.ensemble import recipe
from briskmlp.models.explanation import Explanation
from briskmlp.models.fitting import warm_started
from briskmlp.models.model import Data, Model
from briskmlp.models.small.distillation import within_budget
from briskmlp.models.tables.encoder import TableEncoder
from briskmlp.models.tables.roles import groups_and_times
from briskmlp.models.tasks import Classification
from briskmlp.network.examples import check_weights
from briskmlp.network.functions import Differentiable
from briskmlp.network.network import Network

from .attributes import Attributes
from .inputs import as_matrix, as_targets, learn_raw
from .online import Online
from .plateau import LossFactors
from .scaling import unmagnified
from .training import FitMixin, warn_if_cut_short


class BaseMLP(Attributes, FitMixin):
    _online: Online | None = None  # what `partial_fit` keeps set up between calls
    _online_type = Online

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        validation: Any = None,
        groups: Any = None,
        times: Any = None,
    ) -> Self:
        """Train a model.

        Args:
            X: (rows, columns): an array, a sparse matrix, or a data frame or dict as it comes.
            y: (rows,), or (rows, targets) for several targets.
            sample_weight: (rows,): how much each row counts.
            validation: A pair (X, y) to choose the best weights on, in place of rows held out of X.
            groups: A column's name, or a value for each row. Only whole groups are held out.
            times: The same, of dates or numbers. Only later periods are held out.
        """
        with self._lock():
            self._fit(X, y, sample_weight, validation, groups, times)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """A label for each row.

        Args:
            X: (rows, columns), with the columns that `fit` had.

        Returns:
            (rows,), or for several labels (rows, labels) of 0 and 1.
        """
        outputs = self._compute(X)
        return self._model.task.decode(outputs)

    def explain(self, X: Any, background: Any = None) -> Explanation:
        """Each column's share in each answer: its Shapley value.

        Args:
            X: As for `predict`.
            background: Rows like those of X to compare with. By default, the model's own.

        Returns:
            (rows, columns) for a number or two classes, and otherwise (rows, columns, classes or
            targets). Summed over axis 1, they give the answers less their `.baseline`.
        """
        return self._fitted().explain(X, background)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model, which `briskmlp.load` and the command line can use.

        Args:
            path: The file is JSON if this ends in .json, and otherwise safetensors.
        """
        self._fitted().save(path)

    def __setattr__(self, name: str, value: Any) -> None:
        if name[-1] != "_" and name != "_copies":  # `partial_fit` must see a new model or setting
            self.__dict__.pop("_online", None)
        object.__setattr__(self, name, value)

    def __getstate__(self) -> dict[str, Any]:
        """The model goes as plain values, so that a careful loader such as MLflow's has no class
        to trust but this one. A user's own functions need a real pickle."""
        with self._lock():
            model, state = getattr(self, "model_", None), dict(super().__getstate__())
            if model and all(f.built_in for n in model.networks for f in _functions(n)):
                state["_document"] = state.pop("_model").describe()
        return {name: x for name, x in state.items() if name not in ("_online", "_training")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if document := self.__dict__.pop("_document", None):
            model: Any = Model.rebuild(document, {})
            if hasattr(self, "classes_"):  # a document has only text and numbers for labels
                model.task = replace(model.task, classes=self.classes_)
            self.model_ = model

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _learn_classes(self, y: np.ndarray, given: Any = None) -> Classification | None:
        """A new model's task, from y or from the classes `given`. None for a regressor."""
        return None

    def _known_classes(self, given: Any = None) -> Classification | None:
        """The fitted model's task, whose classes must be any that are `given`."""
        return None

    def _same_classes(self, y: np.ndarray) -> Classification | None:
        """The fitted model's task, whose classes must be those of y: for a warm start."""
        return None

    def _encode(self, y: np.ndarray, classes: Any, weights: np.ndarray | None) -> tuple[Any, Any]:
        """The targets as numbers, and the rows' weights with their classes' multiplied in."""
        raise NotImplementedError

    def _truth(self, y: Any, rows: int) -> np.ndarray:
        """The targets as numbers, before there is a model: for judging columns of text."""
        y = as_targets(y, rows)
        return self._encode(y, self._learn_classes(y), None)[0]

    def _data(self, raw: Any, y: np.ndarray, classes: Any, sample_weight: Any = None) -> Data:
        weights = None if sample_weight is None else check_weights(sample_weight, len(y))
        return Data(raw, *self._encode(y, classes, weights))

    def _lock(self) -> Any:
        """A second thread that trains this estimator waits its turn."""
        own = self.__dict__
        return own.get("_training") or own.setdefault("_training", threading.RLock())

    def _fit(self, X: Any, y: Any, weights: Any, validation: Any, groups: Any, times: Any) -> None:
        began, asked = time.monotonic(), self._as_given()
        plain = recipe.is_plain(asked)
        warm = self._given("warm_start") and hasattr(self, "model_")
        if warm:
            raw, schema = self._read(X), None
        else:
            raw, schema = learn_raw(X, plain, self.kinds, groups, partial(self._truth, y))
        y = as_targets(y, raw.shape[0])
        classes = self._same_classes(y) if warm else self._learn_classes(y)
        if schema and not classes:
            refuse_totals(as_table(X), y)
        groups, times = groups_and_times(X, groups, times, len(y))
        data = self._data(raw, y, classes, weights)._replace(groups=groups, times=times)
        settings = self._settings(asked, data, validation is not None)
        encoder = self.model_.encoder if warm else TableEncoder(raw.shape[1], schema)
        held_out = None
        if validation is not None:
            X_held_out, y_held_out = pair("validation", validation)
            rows = encoder.read(X_held_out)
            held_out = self._data(rows, as_targets(y_held_out, rows.shape[0]), classes)
        if warm:
            self._check_architecture(self.model_)
            start: Any = nullcontext(warm_started(self.model_, data, settings, held_out))
        else:
            start = self._new_fitting(encoder, data, classes, settings, held_out)
        factors = self._loss_factors(data) if plain else LossFactors()
        fitting = None
        try:
            with start as fitting:
                fitting.began = began
                fitting = within_budget(fitting, scored=False)
                losses = self._run(fitting, plain, factors, self.t_ if warm else 0)
        except KeyboardInterrupt:
            # Keep the best ensemble so far.
            if fitting and settings.time_limit and not settings.max_kb:
                self._start(replace(fitting.model, unfinished=False, search=None), X, data)
            raise
        if warm:
            self.model_ = fitting.model
        else:
            self._start(fitting.model, X, data)
        self._record_checks(factors.loss)
        self._record(losses, round(len(y) * (1 - (fitting.settings.validation or 0))))
        warn_if_cut_short(fitting)

    def _partial_fit(self, X: Any, y: Any, sample_weight: Any, given_classes: Any = None) -> Self:
        with self._lock():
            if "_model" not in vars(self):
                self._start_stream(X, y, sample_weight, given_classes)
            raw = self._read(X)
            y = as_targets(y, raw.shape[0])
            data = self._data(raw, y, self._known_classes(given_classes), sample_weight)
            if (online := self._online) is None or not online.takes(data):
                self._check_architecture(self.model_)
                settings = recipe.common_settings(self._for_one_pass(data), len(y))
                decay = self._plateau(settings, self._loss_factors(data))
                online = self._online = self._online_type(self.model_, settings, decay, data)
            self._record([online.learn(data, self.t_)], len(y))
            if self.verbose:
                print(f"Iteration {len(self.loss_curve_)}, loss = {self.loss_:.8f}")
        return self

    def _start_stream(self, X: Any, y: Any, sample_weight: Any, given_classes: Any) -> None:
        raw, schema = learn_raw(X, True, self.kinds)
        y = as_targets(y, raw.shape[0])
        classes = self._learn_classes(y, given_classes)
        data = self._data(raw, y, classes, sample_weight)
        encoder, settings = TableEncoder(raw.shape[1], schema), self._for_one_pass(data)
        with self._new_fitting(encoder, data, classes, settings, is_stream=True) as fitting:
            model = fitting.model
        members = model.members if settings.encoding else list(map(unmagnified, model.members))
        self._start(replace(model, members=members, unfinished=False, search=None), X, data)

    def _fitted(self) -> Model:
        try:
            return self.model_ if self._copies else self._model  # the property costs a call
        except AttributeError:
            name = type(self).__name__
            raise NotFittedError(f"this {name} is not fitted yet: call fit") from None

    def _read(self, X: Any) -> Any:
        encoder = self._fitted().encoder
        if encoder.schema:
            return encoder.read(X)
        X = as_matrix(X)
        if X.shape[1] != encoder.width:
            raise ValueError(
                f"X has {X.shape[1]} features, but {type(self).__name__} is expecting "
                f"{encoder.width} features as input"
            )
        return X if isinstance(X, np.ndarray) else encoder.read(X)

    def _compute(self, X: Any) -> np.ndarray:
        model = self._fitted()
        outputs = model.compute_row(X)
        return model.compute(self._read(X)) if outputs is None else outputs


def _functions(network: Network) -> tuple[Differentiable, ...]:
    return *network.hidden, network.output, network.loss_function
