"""A new, untrained model of a table, fitted to its data's scale and shape."""

from typing import TYPE_CHECKING, Any

import numpy as np

from briskmlp.models.fitting import Fitting
from briskmlp.models.model import Data, Member, Model
from briskmlp.models.recipes import new_network
from briskmlp.models.tasks import Classification, Regression
from briskmlp.training.settings import Settings
from briskmlp.training.splits import make_folds

from .encoder import TableEncoder
from .encodings import learn_features
from .recipe import MEMBERS

if TYPE_CHECKING:
    from .schema import Schema


def table_fitting(
    data: Data,
    classes: Classification | None,
    settings: Settings,
    schema: "Schema | None" = None,
    validation: Data | None = None,
) -> Fitting:
    """With `classes`, the targets are class numbers or rows of 0 and 1, and otherwise numbers."""
    raw, targets, weights = data.raw, data.targets, data.weights
    encoder = TableEncoder(raw.shape[1], schema)
    settings = encoder.default_settings(settings, len(targets))
    settings = (classes or Regression).default_settings(settings)
    task = classes or Regression.learn(targets, weights, settings.output)
    data = data.weighted(task, settings.class_weight)
    folds = make_folds(targets, settings)
    rows = folds[0].train if len(folds) == 1 else None  # no fold is held out from all of several
    choices: list[Any] = [None]
    scales: Any = 1.0
    if not hasattr(raw, "tocsr"):
        choices = learn_features(raw, rows, encoder.kinds, settings.encoding or "", weights)
    elif settings.encoding != "none":  # to centre it would fill its zeros in
        largest = abs(raw if rows is None else raw[rows]).max(0).toarray().ravel()
        scales = 1 / np.where(largest > 0, largest, 1)
    members = []
    for i in range(len(folds)):
        fineness, activation = MEMBERS[i % len(MEMBERS)]
        features = choices[fineness % len(choices)]
        own = settings.over(activation=activation if settings.encoding == "rich" else "relu")
        inputs = len(features) if features else encoder.width
        members.append(Member(new_network(own, i, inputs, task.width, scales), features))
    model = Model(encoder, members, task, settings, baseline=task.baseline(targets))
    model.trained_on = data.checksum()
    return Fitting(model, data, folds, validation)
