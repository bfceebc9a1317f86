"""What a model learns once its networks are trained, most of it from held-out rows."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from briskmlp.data.tables.bags import bags_of

from .evaluation import Evaluation
from .explanation import learn_background
from .model import Data, Model
from .tasks import Regression
from .tasks.intervals import Bands, Intervals, Novelty, Reach

PROBE_ROWS, PROBE_CELLS = 32, 400_000  # for measuring how the answer moves with each column


class Situation(NamedTuple):
    """How some held-out rows stand to the rows that were trained on."""

    kind: str  # "random", "group" or "time"
    phrase: str = ""  # such as "for new patients"
    opposite: str = ""  # the phrase for a random split's rows, beside these
    column: int | None = None  # of the raw rows, which holds the groups or times

    def apply(self, data: Data) -> Data:
        """`data`, with the groups or times that give this split."""
        data = data._replace(groups=None, times=None)
        if self.column is None:
            return data
        x = np.asarray(data.raw[:, self.column])
        if self.kind == "time":
            return data._replace(times=np.where(np.isnan(x), np.nanmin(x), x))
        alone = np.nanmax(x) + 1 + np.arange(len(x))  # for rows with no known group
        groups = np.where(np.isnan(x) | (x == -1), alone, x)
        return data._replace(groups=np.unique(groups, return_inverse=True)[1])


def finish(
    model: Model,
    data: Data,
    held_out: Evaluation | None,
    unseen: bool = False,
    situations: dict[Situation, Evaluation] | None = None,
) -> None:
    """`unseen` says that no earlier run can have trained on the held-out rows."""
    model.unfinished, model.search = False, None
    model.background = learn_background(model, data.raw)
    if held_out and isinstance(model.settings and model.settings.threshold, str):
        model.task = model.task.calibrated(held_out.answers, held_out.truth)
    # Errors on rows that an earlier run trained on are too small: what they would set then stays.
    if held_out and (unseen or model.held_out_unseen) and isinstance(model.task, Regression):
        intervals = _intervals(model, data, situations or {Situation("random"): held_out})
        model.task = replace(model.task, intervals=intervals)


def _intervals(model: Model, data: Data, situations: dict[Situation, Evaluation]) -> Intervals:
    novelties, usual = [], None
    for situation, held_out in situations.items():
        answers = held_out.answers.predicted
        errors = held_out.truth - answers
        if situation.kind == "random":
            usual = Bands.learn(answers, errors * _averaging_gain(held_out))
            continue
        usual, known = usual or Bands.learn(answers, errors), np.zeros(1)
        if situation.column is not None:
            x = np.asarray(data.raw[:, situation.column])
            is_known = x >= 0 if situation.column in bags_of(data.raw) else x != -1
            known = np.unique(x[np.isfinite(x) & is_known])
        # A band of one group's rows would say little of the next group's.
        is_time = situation.kind == "time"
        bands = Bands.learn(answers, errors, 2 if is_time else 1)
        novelties.append(
            Novelty(bands, situation.column, known[-1:] if is_time else known, is_time)
        )
    assert usual
    return Intervals(usual, tuple(novelties), _reach(model, data.raw))


def _reach(model: Model, raw: np.ndarray) -> Reach | None:
    """A column's slope is the steeper of those in the lower and upper halves of its range."""
    rows, width = raw.shape
    if hasattr(raw, "tocsr"):
        return None
    low, high = (np.nan_to_num(pick.reduce(raw, 0).astype(float)) for pick in (np.fmin, np.fmax))
    low[list(bags_of(raw))] = high[list(bags_of(raw))] = 0  # they would be two texts' hashes
    count = min(max(PROBE_CELLS // (3 * width * width), 1), PROBE_ROWS)
    some = raw[np.linspace(0, rows - 1, count).astype(int)].astype(float)
    slopes = np.zeros((width, model.task.width))
    measured = [j for j in np.flatnonzero(high > low) if model.encoder.kinds[j].ordered]
    for first in range(0, len(measured), 200):
        columns = measured[first : first + 200]
        probes = some[np.tile(np.arange(count), 3 * len(columns))]
        for block, j in zip(probes.reshape(len(columns), 3, count, width), columns, strict=True):
            block[..., j] = np.linspace(low[j], high[j], 3)[:, None]
        answers = model.task.decode(model.compute(probes)).reshape(len(columns), 3, count, -1)
        rises = np.sqrt((np.diff(answers, axis=1) ** 2).mean(2)).max(1)
        slopes[columns] = rises / ((high - low)[columns, None] / 2)
    return Reach(low, high, np.nan_to_num(slopes, posinf=0))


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
