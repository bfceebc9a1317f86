"""What a model does when one column is changed.

Permutation importance (Breiman, 2001) is what a score loses when the column is shuffled. Partial
dependence (Friedman, 2001) is the mean answer when it is set to one value in every row.
"""

from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from briskmlp.checks import is_sparse
from briskmlp.models.evaluation import Evaluation

BUDGET = 2e10  # multiplications, or about a second
FEWEST_ROWS, MOST_ROWS, MOST_REPEATS = 100, 5000, 5
FEWEST_COLUMNS, MOST_COLUMNS = 24, 250
MOST_CELLS = 5_000_000  # of the rows that are worked on, of which each shuffle makes a copy
CELL_COST = 200  # to copy, encode or score one value, in multiplications
SIGNS = {"log_loss": 1, "rmse": 1, "accuracy": -1}  # the first that a model has is used


class Importance(NamedTuple):
    score: str  # its key in `Evaluation.scores()`
    columns: np.ndarray  # places in the raw rows, the most important first
    losses: np.ndarray  # (columns, repeats): how much worse the score became
    rows: int


def permutation_importance(evaluation: Evaluation) -> Importance:
    """On as many rows, and with as many repeats, as the budget allows."""
    random, width = np.random.default_rng(0), evaluation.raw.shape[1]
    stored = max(evaluation.raw.size / len(evaluation.truth), 1)  # values in a row
    part = evaluation.sample(int(np.clip(MOST_CELLS / stored, FEWEST_ROWS, MOST_ROWS)), random)
    columns = np.arange(width)
    passes = int(BUDGET / _row_cost(evaluation))  # of one row through the model
    if width > MOST_COLUMNS:
        count = np.clip(passes // min(len(part.truth), 1000), FEWEST_COLUMNS, MOST_COLUMNS)
        columns = _likeliest_columns(part)[:count]
    affordable = passes // len(columns)
    part = part.sample(max(affordable, FEWEST_ROWS), random)
    rows, before = len(part.truth), part.scores()
    repeats = max(1, min(affordable // rows, MOST_REPEATS, 2 * MOST_COLUMNS // len(columns)))
    orders = [random.permutation(rows) for _ in range(repeats)]
    score = next(key for key in SIGNS if key in before)
    after = [
        [replace(part, raw=_shuffled(part.raw, column, order)).scores()[score] for order in orders]
        for column in columns
    ]
    losses = SIGNS[score] * (np.array(after) - before[score])
    ranking = np.argsort(-losses.mean(1), kind="stable")
    return Importance(score, columns[ranking], losses[ranking], rows)


def partial_dependence(evaluation: Evaluation, column: int, values: np.ndarray) -> np.ndarray:
    """(values, outputs): the mean number or probability."""
    model, random = evaluation.model, np.random.default_rng(0)
    affordable = BUDGET / 8 / len(values) / _row_cost(replace(evaluation, folds=None))
    raw = evaluation.sample(int(np.clip(affordable, 30, 500)), random).raw.astype(np.float64)
    sparse, means = is_sparse(raw), []
    raw = raw.tolil() if sparse else raw
    for value in values:
        raw[:, column] = value
        means.append(model.task.explained(model.compute(raw.tocsr() if sparse else raw)).mean(0))
    return np.array(means)


def _row_cost(evaluation: Evaluation) -> float:
    values = evaluation.raw.size / len(evaluation.truth)  # of a sparse matrix, those stored
    costs = [
        sum(a * b for a, b in pairwise(network.sizes)) + CELL_COST * (values + network.sizes[-1])
        for network in evaluation.model.networks
    ]
    return sum(costs) / len(evaluation.folds or [None])  # a row goes through its own fold


def _likeliest_columns(evaluation: Evaluation) -> np.ndarray:
    """All columns, by their strongest correlation with any of the model's first outputs."""
    raw, answers = evaluation.raw, evaluation.model.compute(evaluation.raw)[:, :50]
    answers = (answers - answers.mean(0)) / np.maximum(answers.std(0), 1e-30)
    if is_sparse(raw):
        raw = raw.astype(np.float64)
        means, squares = (np.asarray(x.mean(0)).ravel() for x in (raw, raw.power(2)))
        variances = squares - means**2
    else:
        means = np.nansum(raw, 0) / np.maximum((~np.isnan(raw)).sum(0), 1)
        raw = np.nan_to_num(raw - means, copy=False)
        variances = raw.var(0)
    strengths = ((raw.T @ answers) ** 2).max(1) / np.where(variances > 0, variances, np.inf)
    return np.argsort(-strengths, kind="stable")


def _shuffled(raw: Any, column: int, order: np.ndarray) -> Any:
    if is_sparse(raw):
        cells = raw.tocoo(copy=True)
        moved = cells.col == column
        cells.row[moved] = order.argsort()[cells.row[moved]]
        return cells.tocsr()
    shuffled = raw.copy()
    shuffled[:, column] = raw[order, column]
    return shuffled
