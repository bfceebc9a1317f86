"""The panels that suit a model, for the page and as Matplotlib figures."""

import os
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from briskmlp.models.evaluation import Evaluation
from briskmlp.models.wrapping import as_model, unwrapped

from .canvas import LITERAL, TEXT
from .charts import Panel
from .plots.classes import class_panels, label_panels
from .plots.columns import column_panels
from .plots.images import image_panels
from .plots.numbers import number_panels
from .plots.training import training_panels
from .scorecard import Scorecard
from .wording import counted, one_line


def figures(trained: Any, X: Any, y: Any) -> dict[str, Figure]:
    """The report's plots as Matplotlib figures, by name. The arguments are `write_report`'s."""
    found = {}
    for name, panel in panels(score(trained, X, y)).items():
        found[name] = figure = panel.chart.figure()
        figure.set_figheight(figure.get_figheight() + 0.3)
        figure.suptitle(one_line(panel.title, 52), color=TEXT, **LITERAL | {"fontsize": 11})
    return found


def score(trained: Any, X: Any, y: Any) -> Scorecard:
    """A model that does not know its target's name takes that of `y`, if it has one."""
    model = as_model(unwrapped(trained))
    names = list(getattr(y, "columns", [getattr(y, "name", None)]))
    if not model.targets and all(name and isinstance(name, str) for name in names):
        model = replace(model, targets=names)
    evaluation = Evaluation.of(model, X, y)
    are_files = model.encoder.takes_pictures and isinstance(X, list | tuple)
    if are_files and all(isinstance(x, str | os.PathLike) for x in X):
        evaluation = replace(evaluation, files=np.array(X, object))
    return Scorecard(evaluation, counted(len(evaluation.truth), model.encoder.unit))


def panels(card: Scorecard) -> dict[str, Panel]:
    """In the order of a reader's questions: how good is it, why, and how was it trained?"""
    evaluation, model = card.evaluation, card.evaluation.model
    task = model.task
    if task.is_exclusive:
        found = dict(class_panels(evaluation))
    else:
        found = dict(label_panels(evaluation) if task.multilabel else number_panels(evaluation))
    if model.encoder.takes_pictures:
        found.update(image_panels(evaluation))
    elif len(evaluation.truth) > 1 and not (task.is_exclusive and len(model.classes_) == 1):
        # Shuffling changes nothing for a single row, or for a single class.
        found.update(column_panels(evaluation))
    return found | dict(training_panels(model))
