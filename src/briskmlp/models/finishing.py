"""What a model learns once its networks are trained, most of it from held-out rows."""

from typing import Any, NamedTuple

import numpy as np

from briskmlp.checks import is_sparse
from briskmlp.data.tables.bags import bags_of
from briskmlp.data.tables.columns.levels import UNSEEN

from .evaluation import Evaluation
from .explanation import learn_background
from .model import Data, Model
from .tables.roles import NO_GROUP, fill_times, number_groups
from .tasks.intervals import Bands, Extrapolation, Gaps, Intervals, Novelty

# For measuring how the answer moves with each column:
PROBES, PROBE_CELLS = 128, 1_000_000  # for each column, and in all
STEEPER = 1.25  # so that a trend which simply goes on lies well inside the interval
FEW_GAPS = 0.05  # of a column's rows


class Scenario(NamedTuple):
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
            return data._replace(times=fill_times(x))
        is_known = np.isfinite(x) & (x != UNSEEN)
        codes = np.where(is_known, np.unique(x, return_inverse=True)[1], NO_GROUP)
        return data._replace(groups=number_groups(codes))


def finish(
    model: Model,
    data: Data,
    held_out: Evaluation | None,
    unseen: bool = False,
    scenarios: dict[Scenario, Evaluation] | None = None,
) -> None:
    """`unseen` says that no earlier run can have trained on the held-out rows."""
    model.unfinished, model.search = False, None
    model.background = learn_background(model, data.raw)
    if held_out and model.task.goal:
        model.task = model.task.calibrated(held_out.answers, held_out.truth)
    # Errors on rows that an earlier run trained on are too small: what they would set then stays.
    if held_out and (unseen or model.held_out_unseen):
        judged = scenarios or {Scenario("random"): held_out}
        model.task = model.task.with_intervals(lambda: _intervals(model, data, judged))


def _intervals(model: Model, data: Data, scenarios: dict[Scenario, Evaluation]) -> Intervals:
    novelties, usual = [], None
    for scenario, held_out in scenarios.items():
        answers = held_out.answers.predicted
        errors = held_out.truth - answers
        if scenario.kind == "random":
            usual = Bands.learn(answers, errors * _averaging_gain(held_out))
            continue
        usual, known = usual or Bands.learn(answers, errors), np.zeros(1)
        if scenario.column is not None:
            x = np.asarray(data.raw[:, scenario.column])
            is_known = x >= 0 if scenario.column in bags_of(data.raw) else x != UNSEEN
            known = np.unique(x[np.isfinite(x) & is_known])
        # A band of one group's rows would say little of the next group's.
        is_time = scenario.kind == "time"
        bands = Bands.learn(answers, errors, 2 if is_time else 1)
        novelties.append(Novelty(bands, scenario.column, known[-1:] if is_time else known, is_time))
    assert usual
    if is_sparse(data.raw):
        return Intervals(usual, tuple(novelties))
    gaps = _gaps(model, data.raw, {novelty.column for novelty in novelties})
    return Intervals(usual, tuple(novelties), _extrapolation(model, data.raw), gaps)


def _extrapolation(model: Model, raw: np.ndarray) -> Extrapolation:
    """A column's slope is the steeper of those in the lower and upper halves of its range."""
    low, high = (np.nan_to_num(pick.reduce(raw, 0).astype(float)) for pick in (np.fmin, np.fmax))
    low[list(bags_of(raw))] = high[list(bags_of(raw))] = 0  # they would be two texts' hashes
    slopes, some = np.zeros((len(low), model.task.width)), _probe_rows(raw)[::4]
    columns = [j for j in np.flatnonzero(high > low) if model.encoder.kinds[j].ordered]
    if columns:
        answers = [_answers_with(model, some, columns, x) for x in np.linspace(low, high, 3)]
        rises = np.sqrt((np.diff(answers, axis=0) ** 2).mean(2)).max(0)
        slopes[columns] = STEEPER * rises / ((high - low)[columns, None] / 2)
    return Extrapolation(low, high, np.nan_to_num(slopes, posinf=0))


def _gaps(model: Model, raw: np.ndarray, judged: set[int | None]) -> Gaps:
    """`judged` are the columns whose new values have held-out errors of their own."""
    kinds, some = model.encoder.kinds, _probe_rows(raw)
    gaps = Gaps(np.array([kind.coded for kind in kinds]), np.zeros((len(kinds), model.task.width)))
    shares = gaps.found_in(np.asarray(raw[:: len(raw) // 2000 + 1])).mean(0)
    columns = [j for j in np.flatnonzero(shares < FEW_GAPS) if j not in judged]
    if columns := [j for j in columns if kinds[j].ordered or kinds[j].coded]:
        answers = model.task.decode(model.compute(some)).reshape(len(some), -1)
        without = _answers_with(model, some, columns, np.where(gaps.coded, UNSEEN, np.nan))
        gaps.errors[columns] = np.nan_to_num(np.sqrt(((without - answers) ** 2).mean(1)), posinf=0)
    return gaps


def _probe_rows(raw: np.ndarray) -> np.ndarray:
    count = min(max(PROBE_CELLS // raw.shape[1] ** 2, 1), PROBES, len(raw))
    return raw[np.sort(np.random.default_rng(0).choice(len(raw), count, False))].astype(float)


def _answers_with(model: Model, rows: np.ndarray, columns: list[Any], values: Any) -> np.ndarray:
    """(columns, rows, targets), with each of those columns in turn set to its entry in `values`."""
    answers = []
    for first in range(0, len(columns), 200):
        some = columns[first : first + 200]
        probes = rows[np.tile(np.arange(len(rows)), len(some))]
        for block, j in zip(probes.reshape(len(some), *rows.shape), some, strict=True):
            block[:, j] = values[j]
        answers.append(model.task.decode(model.compute(probes)).reshape(len(some), len(rows), -1))
    return np.concatenate(answers)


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
