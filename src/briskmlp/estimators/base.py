"""What the classifier and the regressor share."""

import os
import time
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.exceptions import NotFittedError

from briskmlp.checks import pair
from briskmlp.models.explanation import Explanation
from briskmlp.models.fitting import Fit, warm_started
from briskmlp.models.model import Data, Model
from briskmlp.models.tables.building import table_fitting
from briskmlp.models.tables.encoder import TableEncoder
from briskmlp.models.tables.roles import groups_and_times
from briskmlp.models.tasks import Classification
from briskmlp.network.examples import check_weights
from briskmlp.training.stopping import loss_curve

from .attributes import Attributes
from .hyperparameters import Hyperparameters
from .inputs import as_matrix, as_targets, learn_raw
from .online import Online


class BaseMLP(Attributes, Hyperparameters):
    _online: Online | None = None  # what `partial_fit` keeps set up between calls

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
        began = time.monotonic()
        warm = self._given("warm_start") and hasattr(self, "model_")
        if warm:
            raw, schema = self._read(X), None
        else:
            raw, schema = learn_raw(
                X, self._is_plain(), self.kinds, groups, partial(self._truth, y)
            )
        y = as_targets(y, raw.shape[0])
        classes = self._known_classes() if warm else self._learn_classes(y)
        data = self._data(raw, y, classes, sample_weight)
        groups, times = groups_and_times(X, groups, times, len(y))
        data = data._replace(groups=groups, times=times)
        settings, held_out = self._settings(data), None
        if validation is not None:
            keep_best = self._given("early_stopping", True)
            settings = replace(settings, validation=0.0, keep_best=keep_best)
            encoder = self.model_.encoder if warm else TableEncoder(raw.shape[1], schema)
            X_held_out, y_held_out = pair("validation", validation)
            rows = encoder.read(X_held_out)
            held_out = self._data(rows, as_targets(y_held_out, rows.shape[0]), classes)
        if warm:
            self._check_architecture(self.model_)
            fitting: Any = warm_started(self.model_, data, settings, held_out)
        else:
            fitting = table_fitting(data, classes, settings, schema, held_out)
            # No score is printed here, so other splits serve only a regressor's intervals.
            fitting.began, fitting.tries_splits = began, fitting.tries_splits and classes is None
        try:
            self._adopt(self._run(fitting, self.t_ if warm else 0))
        except KeyboardInterrupt:
            if settings.time_limit:  # keep the best ensemble so far
                self._adopt(replace(fitting.model, unfinished=False, search=None))
                self._start_records(X)
            raise
        if not warm:
            self._start_records(X)
        self._record(
            loss_curve(fitting.results), round(len(y) * (1 - (fitting.settings.validation or 0)))
        )
        return self

    def predict(self, X: Any) -> np.ndarray:
        """A label, or a number in the target's own units, for each row."""
        outputs = self._compute(X)
        return self.model_.task.decode(outputs)

    def explain(self, X: Any, background: Any = None) -> Explanation:
        """Each column's share in each answer: see `Model.explain`."""
        return self._fitted().explain(X, background)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model, which `briskmlp.load` and the command line can use."""
        self._fitted().save(path)

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "model_" or name[-1] != "_":  # `partial_fit` must see a new model or setting
            self.__dict__.pop("_online", None)
        object.__setattr__(self, name, value)

    def __getstate__(self) -> dict[str, Any]:
        return {name: x for name, x in super().__getstate__().items() if name != "_online"}

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _learn_classes(self, y: np.ndarray, given: Any = None) -> Classification | None:
        return None

    def _known_classes(self, given: Any = None) -> Classification | None:
        return None

    def _encode(self, y: np.ndarray, classes: Any, weights: np.ndarray | None) -> tuple[Any, Any]:
        """The targets as numbers, and the rows' weights with their classes' multiplied in."""
        raise NotImplementedError

    def _truth(self, y: Any, rows: int) -> np.ndarray:
        y = as_targets(y, rows)
        return self._encode(y, self._learn_classes(y), None)[0]

    def _data(self, raw: Any, y: np.ndarray, classes: Any, sample_weight: Any = None) -> Data:
        weights = None if sample_weight is None else check_weights(sample_weight, len(y))
        return Data(raw, *self._encode(y, classes, weights))

    def _run(self, fitting: Fit, rows_seen: int) -> Model:
        if self._stops_on_a_plateau():
            validates, plateau = bool(fitting.settings.keep_best), self._plateau(fitting.settings)
            fitting.stopping = replace(plateau, rows_seen=rows_seen, validates=validates)
        elif self._given("verbose"):
            return fitting.run(
                lambda: print(f"{fitting.progress:.0%} done, loss = {fitting.loss:.8f}")
            )
        return fitting.run()

    def _partial_fit(self, X: Any, y: Any, sample_weight: Any, given_classes: Any = None) -> Self:
        first = not hasattr(self, "model_")
        raw, schema = learn_raw(X, True, self.kinds) if first else (self._read(X), None)
        y = as_targets(y, raw.shape[0])
        if first:
            classes = self._learn_classes(y, given_classes)
        else:
            classes = self._known_classes(given_classes)
        data, online = self._data(raw, y, classes, sample_weight), self._online
        if online is None or not online.takes(data):
            settings = self._settings(data, partial=True)
            if first:
                self._adopt(
                    replace(
                        table_fitting(data, classes, settings, schema).model,
                        unfinished=False,
                        search=None,
                    )
                )
                self._start_records(X)
            self._check_architecture(self.model_)
            online = self._online = Online(self.model_, settings, self._plateau(settings), data)
        self._record([online.learn(data, self.t_)], len(y))
        return self

    def _fitted(self) -> Model:
        try:
            return self.model_
        except AttributeError:
            name = type(self).__name__
            raise NotFittedError(f"this {name} is not fitted yet: call fit") from None

    def _read(self, X: Any) -> Any:
        inputs: Any = self._fitted().encoder
        if inputs.schema:
            return inputs.read(X)
        X = as_matrix(X)
        if X.shape[1] != inputs.width:
            raise ValueError(
                f"X has {X.shape[1]} features, but {type(self).__name__} is expecting "
                f"{inputs.width} features as input"
            )
        return X if isinstance(X, np.ndarray) else inputs.read(X)

    def _compute(self, X: Any) -> np.ndarray:
        model = self._fitted()
        outputs = model.compute_row(X)
        return model.compute(self._read(X)) if outputs is None else outputs
