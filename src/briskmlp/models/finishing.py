"""What a model learns once its networks are trained, most of it from held-out rows."""

from dataclasses import replace

import numpy as np

from .evaluation import Evaluation
from .explanation import learn_background
from .intervals import Intervals
from .model import Data, Model
from .tasks import Regression


def finish(model: Model, data: Data, held_out: Evaluation | None, unseen: bool = False) -> None:
    """`unseen` says that no earlier run can have trained on the held-out rows."""
    model.unfinished, model.background = False, learn_background(model, data.raw)
    if held_out and isinstance(model.settings and model.settings.threshold, str):
        model.task = model.task.calibrated(held_out.answers, held_out.truth)
    # Errors on rows that an earlier run trained on are too small: what they would set then stays.
    if held_out and (unseen or model.held_out_unseen) and isinstance(model.task, Regression):
        answers = held_out.answers.predicted
        errors = (held_out.truth - answers) * _averaging_gain(held_out)
        model.task = replace(model.task, intervals=Intervals.learn(answers, errors))


def _averaging_gain(held_out: Evaluation) -> np.ndarray | float:
    """The ensemble's errors over its members', which are the ones that held-out rows show.

    Its squared error is theirs less their spread round it (Krogh and Vedelsby 1995).
    """
    if held_out.folds is None or len(held_out.folds) == 1:
        return 1.0
    some = held_out.raw[:: len(held_out.truth) // 4000 + 1]
    answers = [held_out.model.task.decode(model.compute(some)) for model, _ in held_out.folds]
    squares = ((held_out.truth - held_out.answers.predicted) ** 2).mean(0)
    return np.sqrt(np.clip(1 - np.var(answers, 0).mean(0) / (squares + 1e-300), 0.6, 1))
