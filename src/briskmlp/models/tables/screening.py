"""Which columns are worth reading as words.

People's names look much like titles and remarks, so looks cannot settle it. A column's words are
read if, in a sample, they clearly predict what the other columns leave of the targets, for texts
that they were not learned from. Otherwise the column stays just what it was.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

import numpy as np

from briskmlp.data.tables.bags import Bags
from briskmlp.data.tables.columns.categories import Category
from briskmlp.data.tables.columns.cells import Cells, cell_text
from briskmlp.data.tables.columns.column import Column, Identifier
from briskmlp.data.tables.columns.frames import Table
from briskmlp.data.tables.columns.kinds import is_named_key
from briskmlp.data.tables.columns.levels import UNSEEN
from briskmlp.data.tables.columns.text import Text, share_words, words
from briskmlp.models.derived.gains import group_sums
from briskmlp.models.derived.samples import target_summary
from briskmlp.models.derived.survey import Survey
from briskmlp.models.derived.text import Words
from briskmlp.models.model import Data
from briskmlp.models.tasks import Classification

MOST_ROWS, MOST_CELLS, FOLDS = 6000, 3_000_000, 8
LOOKED_AT = 1000  # distinct cells
FEWEST_TEXTS, FEWEST_LEVELS = 20, 50
LONG_TEXT = 12  # words, on average: such cells are no levels to save, however often they repeat
# Words must explain this share of the residuals, with a chi-squared statistic that chance does not.
LEAST_SHARE, LEAST_GAIN = 0.01, 12.0
# Short ones must do more, as they are often names that only echo the other columns, and a model
# that reads them cannot be exported. Of Titanic's 891 names, the share is 4%.
SHORT_GAIN, SHORT_SHARES = 80.0, (0.02, 0.15)


def with_words(
    columns: Sequence[Column],
    table: Table,
    fixed: Collection[str | None],
    targets: Callable[[], np.ndarray],
) -> list[Column]:
    """The columns, with those that deserve it made text, or categories with words.

    Those named in `fixed` stay. `targets` is called only if a column looks like text. For each row
    it gives a class number or a row of numbers, as floats with NaN for none.
    """
    worded = {
        column.name: found
        for column in columns
        if column.name not in fixed and (found := _worded(column, table.cells(column.name)))
    }
    useless = _useless(worded, columns, table, targets()) if worded else set()
    if useless == worded.keys() and not any(column.used for column in columns):
        useless.clear()  # a score at chance says more than a refusal
    return [
        _passed_over(column) if column.name in useless else worded.get(column.name, column)
        for column in columns
    ]


def _useless(
    names: Collection[str], columns: Sequence[Column], table: Table, truth: np.ndarray
) -> set[str]:
    """Those of `names` whose words add too little to the other columns."""
    if not len(rows := _sample(truth, len(columns))):
        return set()
    others = [column for column in columns if column.used and not column.worded]
    raw = np.empty((len(rows), len(others)))
    for j, column in enumerate(others):
        raw[:, j] = column.read(table.cells(column.name), strict=False)[rows]
    targets, useless = _summary(truth[rows]), set()
    for name in names:
        rest = [j for j, column in enumerate(others) if column.name != name]
        residuals = Survey(raw[:, rest], [type(others[j]) for j in rest]).residuals(targets)
        if not _words_tell(table.cells(name).take(rows), residuals):
            useless.add(name)
    return useless


def _passed_over(column: Column) -> Column:
    return column if column.used else replace(column, note="its words tell too little")


def _worded(column: Column, cells: Cells) -> Column | None:
    """What the column would be with its words, if it looks as if it had any."""
    if not isinstance(column, Category | Identifier) or is_named_key(column.name):
        return None
    values = cells.distinct[0] if cells.array is None else []
    texts = set(filter(None, map(cell_text, values[:: len(values) // LOOKED_AT + 1])))
    if len(texts) < FEWEST_TEXTS or not share_words(texts):
        return None
    if not isinstance(column, Category):
        return Text(column.name)
    codes = column.read_cells(cells)
    repeated = (codes != UNSEEN) & (codes != column.read_cell(None))
    if np.count_nonzero(codes == UNSEEN) > np.count_nonzero(repeated):
        return Text(column.name)
    if len(values) < FEWEST_LEVELS:
        return None
    return Text(column.name) if _are_long(texts) else replace(column, worded=True, closed=False)


def _are_long(texts: Collection[str]) -> bool:
    return sum(len(words(text)) for text in texts) > LONG_TEXT * len(texts)


def _sample(truth: np.ndarray, width: int) -> np.ndarray:
    rows = np.flatnonzero(~np.isnan(truth.reshape(len(truth), -1)).any(1))
    count = min(len(rows), MOST_ROWS, MOST_CELLS // width)
    return np.random.default_rng(0).choice(rows, count, replace=False)


def _summary(truth: np.ndarray) -> np.ndarray:
    classes, codes = np.unique(truth, return_inverse=True)
    data = Data(None, codes if truth.ndim == 1 else truth)
    return target_summary(data, Classification(classes), np.arange(len(truth)))


def _words_tell(cells: Cells, residuals: np.ndarray) -> bool:
    """Each distinct text counts once, with the mean of its rows."""
    places: dict[str | None, int] = {None: 0}
    codes = np.array([places.setdefault(cell_text(x), len(places)) for x in cells.tolist()])
    sums, texts = group_sums(codes, residuals, len(places))[1:], list(filter(None, places))
    if len(texts) < FEWEST_TEXTS:
        return False
    means, each = sums[:, :-1] / sums[:, -1:], np.arange(len(texts))
    means -= means.mean(0)
    bags, folds = Bags.of(each, texts), each % FOLDS
    _, without = Words((0,), cells.name, 1).fit(bags, each, means, folds, FOLDS)
    predicted = np.zeros_like(means)
    for fold, model in enumerate(without):
        predicted[folds == fold] = model.values(bags, each[folds == fold])[:, :-1]
    explained = max(np.vdot(predicted, means), 0) ** 2 / (np.vdot(predicted, predicted) + 1e-30)
    is_clear = explained * len(texts) > LEAST_GAIN * np.vdot(means, means)
    is_long = _are_long(texts[:LOOKED_AT])
    least = LEAST_SHARE if is_long else np.clip(SHORT_GAIN / len(texts), *SHORT_SHARES)
    return bool(is_clear and explained > least * len(texts))
