"""What a column's words say about the targets, as a few numbers that a network can take."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NoReturn, Self

import numpy as np

from briskmlp.checks import whole
from briskmlp.data.tables.bags import BUCKETS, Bags, blocks, renumbered
from briskmlp.data.tables.columns.measures import Number
from briskmlp.documents import Document, numbers

from .column import INNER_FOLDS, Derived, Sample, saved_sources
from .ridge import TermVectors, ridge
from .survey import Survey

if TYPE_CHECKING:
    from briskmlp.models.encoder import Encoder
    from briskmlp.models.tasks import Task

MOST_SCORES = 32  # of more classes or targets, so many mixtures are learned
MOST_BUCKETS, MOST_WEIGHTS = 1 << 18, 3 << 19  # that are kept: those of the most rows
MOST_TERMS, MOST_SCORED = 8_000_000, 500_000  # to learn from: of more, some rows are taken
BLOCK_TERMS = 2_000_000
FEW_TARGETS = 10_000  # rows times regressions: more are learned with half as many inner folds
LEAST_ROWS = 2  # a term that one row has would be a piece of that row
LEAST_EXPLAINED = 0.1  # by the other columns, for what they leave to be learned on its own
TYPICAL = 32
USUAL_NORM = 25.0  # of a few words' IDF
GRAM_IDF, NEW_WORD_IDF = 6.0, np.float32(8)  # about those of a rare n-gram and a rare word


@dataclass(frozen=True, eq=False)
class Words(Derived):
    """Ridge regressions on a text's TF-IDF, and the logarithm of its length.

    Where the table has other columns and the targets are few, a second regression is on what those
    columns leave unexplained, in which a weak word is not drowned out.

    A raw number between 0 and 1 is no text, but stands for that quantile of the `typical` values.
    """

    sources: tuple[int, ...]
    name: str  # of the column
    outputs: int  # of the model
    buckets: Any = None  # int32, sorted
    idf: Any = None  # float16, for each bucket
    weights: Any = None  # float16 (buckets, width - 1)
    typical: Any = None  # float32 (TYPICAL, width)
    kind, supervised = "words", True

    @property
    def width(self) -> int:
        return self.weights.shape[1] + 1

    @property
    def identity(self) -> tuple[Any, ...]:
        return self.kind, self.sources

    def learn(self, sample: Sample) -> tuple[Self, np.ndarray]:
        bags, places = self._find(sample.raw)
        rows = _affordable(bags, places, min(self.outputs, MOST_SCORES))
        targets = self._targets(sample, rows)
        is_cheap = targets.size <= FEW_TARGETS
        folds = sample.inner_folds % (INNER_FOLDS if is_cheap else INNER_FOLDS // 2)
        learned, each = self.fit(bags, places[rows], targets, folds[rows], folds.max() + 1)
        if targets.shape[1] < self._score_count(sample):  # the second regression is the first
            learned, *each = (replace(x, weights=np.tile(x.weights, 2)) for x in (learned, *each))
        values = np.zeros((len(places), learned.width), np.float32)
        for fold, without in enumerate(each):
            values[folds == fold] = without.values(bags, places[folds == fold])
        middles = (2 * np.arange(TYPICAL) + 1) * len(values) // (2 * TYPICAL)
        typical = values[np.argsort(values[:, 0], kind="stable")[middles]]
        return replace(learned, typical=typical), values

    def fit(
        self, bags: Bags, places: np.ndarray, targets: np.ndarray, folds: np.ndarray, count: int
    ) -> tuple[Self, list[Self]]:
        """A copy that has learned from all rows, and one without each of `count` folds."""
        known = places >= 0
        distinct, texts, rows = np.unique(places[known], return_inverse=True, return_counts=True)
        bags = bags.take(distinct)
        buckets, codes = renumbered(bags.buckets.items, BUCKETS)

        def occurrences(weights: Any) -> np.ndarray:
            each = np.bincount(bags.terms.items, weights, len(bags.buckets.lengths))
            return np.bincount(codes, each.repeat(bags.buckets.lengths), len(buckets))

        in_rows = occurrences(rows.repeat(bags.terms.lengths))
        most = min(MOST_BUCKETS, MOST_WEIGHTS // max(targets.shape[1], 2))
        kept = np.sort(np.argsort(-in_rows, kind="stable")[:most])
        kept = kept[in_rows[kept] >= LEAST_ROWS]
        idf = 1 + np.log((len(distinct) + 1) / np.minimum(occurrences(None)[kept], len(distinct)))
        # A last bucket, which no term has, keeps the arrays from being empty.
        scaled = replace(
            self,
            buckets=np.append(buckets[kept], BUCKETS).astype(np.int32),
            idf=np.append(idf, 1).astype(np.float16),
        )
        weights = np.zeros((len(kept) + 1, count + 1, targets.shape[1]), np.float32)
        if len(kept):
            vectors, _ = scaled._vectors(bags)
            weights[:-1] = ridge(vectors, texts, targets[known], folds[known], count)
        *each, learned = (
            replace(scaled, weights=x.astype(np.float16)) for x in weights.swapaxes(0, 1)
        )
        return learned, each

    def compute(self, raw: Any) -> np.ndarray:
        values, x = self.values(*self._find(raw)), np.asarray(raw[:, self.sources[0]])
        made_up = (x > 0) & (x < 1)
        values[made_up] = self.typical[(x[made_up] * len(self.typical)).astype(int)]
        return values

    def values(self, bags: Bags, places: np.ndarray) -> np.ndarray:
        """For some texts. A place of -1 is no text, whose values are 0."""
        values, known = np.zeros((len(places), self.width), np.float32), places >= 0
        distinct, texts = np.unique(places[known], return_inverse=True)
        lengths = bags.terms.lengths_of(distinct)
        scores = [self._scores(bags.take(distinct[run])) for run in blocks(lengths, BLOCK_TERMS)]
        values[known] = np.column_stack([np.vstack(scores), np.log1p(lengths)])[texts]
        return values

    def _scores(self, bags: Bags) -> np.ndarray:
        vectors, places = self._vectors(bags)
        return vectors.times(self.weights[places].astype(np.float32))

    def _find(self, raw: Any) -> tuple[Bags, np.ndarray]:
        bags = raw.bags[self.sources[0]]
        return bags, bags.find(np.asarray(raw[:, self.sources[0]]))

    def _vectors(self, bags: Bags) -> tuple[TermVectors, np.ndarray]:
        """The texts' TF-IDF, and its columns' places among `buckets`.

        A text is the sum of its terms, weighted by their IDF. A term is its own bucket and, with
        about as much weight between them, its n-grams'. The sum is divided by only the root of its
        norm: tags add up, and prose loses nothing.
        """
        bounds, lengths, own = bags.buckets.bounds, bags.buckets.lengths, bags.buckets.bounds[:-1]
        buckets, codes = renumbered(bags.buckets.items, BUCKETS)
        places = self.buckets.searchsorted(buckets.astype(np.int32))
        is_kept = self.buckets[places] == buckets
        known, idf = is_kept[codes], (self.idf[places] * is_kept).astype(np.float32)[codes]
        shares = idf / np.repeat(GRAM_IDF * np.sqrt(np.maximum(lengths - 1, 1)), lengths)
        shares[own] = known[own]
        heights = np.where(known[own] | (lengths == 1), idf[own], NEW_WORD_IDF)[bags.terms.items]
        texts = np.arange(len(bags.numbers)).repeat(bags.terms.lengths)
        heights /= np.sqrt(USUAL_NORM * np.sqrt(np.bincount(texts, heights**2) + 1e-9))[texts]
        kept_bounds = np.append(0, known.cumsum())[bounds]
        columns = (is_kept.cumsum() - 1)[codes[known]]
        terms = _matrix(heights, bags.terms.items, bags.terms.bounds, len(lengths))
        grams = _matrix(shares[known], columns, kept_bounds, is_kept.sum())
        return TermVectors(terms, grams), places[is_kept]

    def _score_count(self, sample: Sample) -> int:
        if self._is_summarised(sample):
            return sample.targets.shape[1] * (1 + (sample.raw.shape[1] > len(sample.raw.bags)))
        return min(self.outputs, MOST_SCORES)

    def _is_summarised(self, sample: Sample) -> bool:
        """Whether the sample's few targets tell all. Two classes need one."""
        return self.outputs <= max(sample.targets.shape[1], 2)

    def _targets(self, sample: Sample, rows: np.ndarray) -> np.ndarray:
        if not self._is_summarised(sample):
            return _mixtures(sample.truth[rows], self.outputs)
        targets = sample.targets[rows]
        others = np.delete(np.asarray(sample.raw[rows]), list(sample.raw.bags), 1)
        if not others.size:
            return targets
        left = Survey(others, [Number] * others.shape[1]).residuals(targets)
        is_new = np.vdot(left, targets) ** 2 < (1 - LEAST_EXPLAINED) * len(rows) ** 2
        return np.hstack([targets, left]) if is_new else targets

    def onnx(self, columns: list[Any]) -> NoReturn:
        self._refuse()

    def c(self, header: Any, name: str, first: int) -> NoReturn:
        self._refuse()

    def _refuse(self) -> NoReturn:
        raise ValueError(
            f"the model reads the words of the text column {self.name!r}, which ONNX and C cannot. "
            f'Train without it, or make it a plain category: --kind "{self.name}=category", or in '
            f'Python kinds={{"{self.name}": "category"}}'
        )

    @classmethod
    def rebuild(cls, saved: Document, columns: int) -> Self:
        buckets = numbers("buckets", saved["buckets"], None)
        weights = numbers("words' weights", saved["weights"], len(buckets), None)
        idf = numbers("words' IDF", saved["idf"], len(buckets))
        if (np.diff(buckets, prepend=-1) <= 0).any() or buckets[-1] != BUCKETS:
            raise ValueError("its words' buckets do not rise")
        return cls(
            saved_sources(saved, columns, (1,)),
            str(saved["name"]),
            whole("the number of outputs", saved["outputs"]),
            buckets.astype(np.int32),
            idf.astype(np.float16),
            weights.astype(np.float16),
            numbers("typical values", saved["typical"], None, weights.shape[1] + 1).astype("f4"),
        )


def words_of(encoder: "Encoder", task: "Task") -> list[Words]:
    """Not yet learned: one for each column whose words are read."""
    worded = encoder.schema.worded if encoder.schema else []
    return [Words((j,), encoder.names[j], task.width) for j in worded]


def _matrix(values: np.ndarray, columns: np.ndarray, bounds: np.ndarray, width: int) -> Any:
    from scipy.sparse import csr_array  # a tenth of a second, which tables without text are spared

    arrays = values.astype(np.float32), columns.astype(np.int32), bounds.astype(np.int32)
    return csr_array(arrays, (len(bounds) - 1, width))


def _affordable(bags: Bags, places: np.ndarray, scores: int) -> np.ndarray:
    """The rows to learn from, in rising order."""
    distinct = np.unique(places[places >= 0])
    terms = bags.terms.lengths_of(distinct).sum()
    share = min(MOST_TERMS / (terms + 1), MOST_SCORED / (scores * len(distinct) + 1))
    return np.flatnonzero(np.random.default_rng(0).random(len(places)) < share)


def _mixtures(truth: np.ndarray, outputs: int) -> np.ndarray:
    """Many classes or targets, scaled as in a `Sample`, and projected at random if too many."""
    shape = outputs, MOST_SCORES
    codes = np.eye(outputs) if outputs <= shape[1] else np.random.default_rng(0).normal(size=shape)
    values = codes[truth] if truth.ndim == 1 else truth / (truth.std(0) + 1e-30) @ codes
    values = values - values.mean(0)
    return values / (np.sqrt(values.var(0).sum()) or 1)
