"""Each column's share in each answer: Shapley values, as SHAP's interventional explainers give.

A path starts at a row of the background, and turns its columns one at a time into those of the row
to explain. Each column is credited with the change that its turn makes to the answer, so the shares
along any path add up exactly. They are averaged over many paths (Štrumbelj and Kononenko 2014).
"""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from briskmlp.checks import as_dense, is_sparse
from briskmlp.data.tables.bags import Bags, bags_of, with_bags
from briskmlp.data.tables.columns.text import HASHED

from .background import MOST_ROWS, MOST_VALUES, Deferred, stand_in_rows
from .encoder import Encoder

if TYPE_CHECKING:
    from .model import Model

STEPS = 2100  # rows through the model for each row explained, unless the background needs more
MOST_REPEATS, FEWEST_PATHS = 24, 8
BLOCK_VALUES, MOST_SHARES = 1 << 20, 200_000_000


class Explanation(np.ndarray):
    """An array of shares, (rows, columns), for which `shares.sum(axis=1) + shares.baseline` is the
    predicted number or, with two classes, the positive class's probability.

    With more classes, several labels or several targets it is (rows, columns, outputs). Indexing
    and arithmetic give plain arrays.

    Attributes:
        columns: the names of the training table's columns. Those that were left out have no share.
        baseline: the mean answer for the background: a number, or one for each output.
        classes: the labels whose probabilities are explained, or None for numbers.
    """

    columns: list[str]
    baseline: Any
    classes: np.ndarray | None

    def __new__(cls, shares: np.ndarray, columns: list[str], baseline: Any, classes: Any) -> Self:
        self = shares.view(cls)
        self.columns, self.baseline, self.classes = columns, baseline, classes
        return self

    def __array_finalize__(self, source: Any) -> None:
        for name in ("columns", "baseline", "classes"):
            setattr(self, name, getattr(source, name, None))

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return np.asarray(array)[()]

    def __getitem__(self, index: Any) -> Any:
        return np.asarray(self)[index]

    def __reduce__(self) -> Any:
        return Explanation, (np.asarray(self), self.columns, self.baseline, self.classes)

    def __repr__(self) -> str:
        return f"Explanation(columns={self.columns}, baseline={self.baseline},\n{np.asarray(self)})"


def learn_background(model: "Model", raw: Any) -> Any:
    """What a model keeps of its training rows. Pictures and sparse rows need nothing."""
    if model.encoder.takes_pictures or is_sparse(raw):
        return None
    if raw.size <= MOST_VALUES and not bags_of(raw):
        return Deferred(partial(_stand_ins, model.encoder, np.array(raw)))
    rows = _stand_ins(model.encoder, raw)
    for j in bags_of(raw):  # a text gives way to a quantile of typical ones: see `Words`
        texts = np.flatnonzero(rows[:, j] <= HASHED)
        quantiles = (np.arange(len(texts)) + 0.5) / max(len(texts), 1)
        rows[texts[rows[texts, j].argsort()], j] = quantiles
    return rows


def _stand_ins(encoder: Encoder, raw: Any) -> np.ndarray:
    return stand_in_rows(np.asarray(raw), np.array([k.arithmetic for k in encoder.kinds]))


def explain(model: "Model", X: Any, background: Any = None) -> Explanation:
    """See `Model.explain`."""
    _check_is_table(model)
    schema, names, read = model.encoder.schema, model.encoder.names, model.encoder.read
    shares, baseline = _shares(model, read(X), None if background is None else read(background))
    if schema and len(schema.columns) > len(names):
        places = {name: j for j, name in enumerate(names)}
        names = [column.name for column in schema.columns]
        shares = np.pad(shares, [(0, 0), (0, 1), (0, 0)])[:, [places.get(x, -1) for x in names]]
    classes = model.task.explained_classes
    if len(baseline) == 1:
        return Explanation(shares[..., 0], names, float(baseline[0]), classes)
    return Explanation(shares, names, baseline, classes)


def explanation_columns(model: "Model", raw: Any) -> dict[str, np.ndarray]:
    """What `predict --explain` adds for raw rows: `baseline`, and `share_NAME` for each column.

    With classes, `explained` names the probability that they add up to: the positive class's, or
    of more than two, the predicted one's. Several labels or targets add their names, or else
    `_1`, `_2` and so on.
    """
    _check_is_table(model)
    classes, found, outputs = model.task.explained_classes, {}, None
    if classes is not None and model.task.is_exclusive:
        outputs = model.task.explained(model.compute(raw)).argmax(1)
        found["explained"] = np.char.add("probability_", classes.astype(str))[outputs]
    shares, baseline = _shares(model, raw, None, outputs)
    shares, baseline = model.task.rounded(shares), model.task.rounded(baseline)
    baselines = np.tile(baseline, (len(shares), 1)) if outputs is None else baseline[outputs, None]
    for i in range(count := shares.shape[2]):
        suffix = f"_{model.targets[i] if model.targets[1:] else i + 1}" if count > 1 else ""
        found[f"baseline{suffix}"] = baselines[:, i]
        for j, name in enumerate(model.encoder.names):
            found[f"share_{name}{suffix}"] = shares[:, j, i]
    return found


def _check_is_table(model: "Model") -> None:
    if model.encoder.takes_pictures:
        raise ValueError("explanations are of a table's columns, and this model takes pictures")


def _shares(model: "Model", raw: Any, given: Any, only: Any = None) -> tuple[Any, np.ndarray]:
    """(rows, columns, outputs), and each output's baseline. `only` keeps one output of each row."""
    background = _background(model, raw, given)
    paths = Paths(model, background, bags_of(raw, background if given is None else given))
    shape = (*raw.shape, len(paths.baseline) if only is None else 1)
    if np.prod(shape, dtype=float) > MOST_SHARES:
        raise ValueError(
            f"that is {' x '.join(f'{n:,}' for n in shape)} shares, and the limit is "
            f"{MOST_SHARES:,}: explain fewer rows at a time"
        )
    shares = np.empty(shape)
    for i in range(len(shares)):
        own = paths.shares(_dense(raw[i : i + 1])[0])
        shares[i] = own if only is None else own[:, only[i], None]
    return shares, paths.baseline


def _background(model: "Model", raw: Any, given: Any) -> np.ndarray:
    if given is not None:
        if not (count := given.shape[0]):
            raise ValueError("the background has no rows")
        if count > 2 * MOST_ROWS and not is_sparse(given):
            return _stand_ins(model.encoder, given)
        return _dense(given[:: -(-count // (2 * MOST_ROWS))])
    if model.background is not None:
        schema, rows = model.encoder.schema, np.asarray(model.background)
        return schema.with_words(rows, lambda _: [None] * len(rows)) if schema else rows
    if is_sparse(raw):
        return np.zeros((1, raw.shape[1]))
    raise ValueError(
        "this model has no background to compare rows with, as it was imported, saved by an "
        "earlier version, or trained on sparse rows or by partial_fit: train it anew, or in "
        "Python give typical rows, as model.explain(X, background=X_train)"
    )


def _dense(rows: Any) -> np.ndarray:
    return np.asarray(as_dense(rows), np.float64)


def _orders(count: int, width: int) -> np.ndarray:
    """Orders of the columns, each followed by its reverse.

    From one start, such a pair is exact for effects of up to two columns. Neighbouring starts are
    alike, so it is nearly so from two. Rotations give each column every place in turn.
    """
    rounds, turn = np.divmod(np.arange(count) // 2, width)
    shuffles = np.random.default_rng(0).random((rounds[-1] + 1, width)).argsort(1)
    orders = shuffles[rounds[:, None], (turn[:, None] + np.arange(width)) % width]
    orders[1::2] = orders[1::2, ::-1]
    return orders


class Paths:
    """The same for every row, so that a row's shares do not depend on its company."""

    def __init__(self, model: "Model", background: np.ndarray, bags: Mapping[int, Bags]) -> None:
        self.model, self.bags, (count, width) = model, bags, background.shape
        pairs = min(STEPS // (2 * count * width), MOST_REPEATS // 2)
        repeats = max(2 * pairs, 2 if width <= 10 else 1, FEWEST_PATHS // count)
        self.starts = np.repeat(background, repeats, 0)
        self.first = np.repeat(self._answer(background), repeats, 0)
        self.baseline = self.first.mean(0)
        self.orders = _orders(len(self.starts), width)
        self.turns = self.orders.argsort(1)

    def shares(self, row: np.ndarray) -> np.ndarray:
        """(columns, outputs). A column in which a start equals the row takes no step."""
        differs = (self.starts != row) & ~(np.isnan(self.starts) & np.isnan(row))
        path, turn = np.nonzero(np.take_along_axis(differs, self.orders, 1))
        after = np.empty((len(path), len(self.baseline)))
        size = max(BLOCK_VALUES // len(row), 1)
        for block in (slice(start, start + size) for start in range(0, len(path), size)):
            turned = self.turns[path[block]] <= turn[block, None]
            after[block] = self._answer(np.where(turned, row, self.starts[path[block]]))
        is_first = np.diff(path, prepend=-1) > 0
        before = np.where(is_first[:, None], self.first[path], np.roll(after, 1, 0))
        shares = np.zeros((len(row), len(self.baseline)))
        np.add.at(shares, self.orders[path, turn], after - before)
        return shares / len(self.starts)

    def _answer(self, rows: np.ndarray) -> np.ndarray:
        return self.model.task.explained(self.model.compute(with_bags(rows, self.bags)))
