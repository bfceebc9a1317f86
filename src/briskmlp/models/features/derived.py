"""Columns that are worked out from a table's own, and follow them in an *extended* row.

Each kind says here how it is learned, computed, saved and exported.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from briskmlp.checks import choose, whole
from briskmlp.documents import Document, numbers

from .encodings import bin_edges
from .features import exceeds_float32
from .gains import gain, group_sums

KNOTS, MOST_SCORE = 32, 2.7
INNER_FOLDS = 8
COUNT_SCALE = 0.15  # brings the logarithm of a level's count to about the size of its mean
KEY_SPAN = 2**31  # whole numbers are looked up if they are smaller than this


class Lesson(NamedTuple):
    """The training rows that a derived column learns from."""

    raw: Any
    targets: np.ndarray  # float64 (rows, a few), centred, with a mean square of 1 for a row
    inner_folds: np.ndarray  # each row's, from 0 to INNER_FOLDS - 1
    truth: Any = None  # the targets as `Data` holds them


class Derived(ABC):
    kind: ClassVar[str]
    supervised: ClassVar[bool] = False  # whether it is learned from targets
    sources: tuple[int, ...]  # the raw columns that it reads

    @property
    @abstractmethod
    def width(self) -> int:
        """How many columns it gives, once it has been learned."""

    @property
    @abstractmethod
    def identity(self) -> tuple[Any, ...]:
        """What it is, apart from what it has learned. These can be sorted."""

    @abstractmethod
    def learn(self, lesson: Lesson) -> tuple[Self, np.ndarray]:
        """A learned copy, and its values for the lesson's rows. A row's own target, and its inner
        fold's, play no part in those, or networks would trust them more than new rows bear out."""

    @abstractmethod
    def compute(self, raw: Any) -> np.ndarray:
        """(rows, width)"""

    @abstractmethod
    def onnx(self, columns: list[Any]) -> Any:
        """`compute`, on a `formats.onnx_graph.Value` of shape (rows, 1) for each raw column."""

    @abstractmethod
    def c(self, header: Any, name: str, first: int) -> str:
        """`compute`, as a C statement that reads `columns` and fills it in from `first` on. It adds
        the tables and functions that it needs to a `formats.c.header.Header`."""

    def needs_double(self, sizes: np.ndarray) -> tuple[int, ...]:
        """The sources for which float32 is too coarse, given each raw column's usual size."""
        return ()

    def describe(self) -> Document:
        return {"kind": self.kind, **vars(self)}


def saved_sources(saved: Document, columns: int, counts: tuple[int, ...]) -> tuple[int, ...]:
    sources = tuple(whole("a derived column's source", j, 0) for j in saved["sources"])
    if len(sources) not in counts or max(sources) >= columns:
        raise ValueError("a derived column reads columns that it cannot have")
    return sources


# name: its symbol in C, and its function of arrays and of ONNX values
OPERATIONS: dict[str, tuple[str, Any]] = {
    "ratio": ("/", lambda a, b: a / b),
    "difference": ("-", lambda a, b: a - b),
    "product": ("*", lambda a, b: a * b),
}
RANK_C = """\
static inline double bm_rank(double x, const double *knots, const double *scores, long n)
{
    long i = 1;
    if (!isfinite(x)) return NAN;
    if (x <= knots[0]) return scores[0];
    if (x >= knots[n - 1]) return scores[n - 1];
    while (knots[i] < x) i++;
    return scores[i] - (scores[i] - scores[i - 1]) * (knots[i] - x) / (knots[i] - knots[i - 1]);
}"""


@dataclass(frozen=True, eq=False)
class Rank(Derived):
    """The normal score of a number's rank among the training rows', which evens out any skew.

    The number is one column, or an `operation` on two. Networks find ratios hard to make.
    """

    sources: tuple[int, ...]
    operation: str = ""
    knots: Any = None  # quantiles of the number, between which its score is interpolated
    scores: Any = None
    kind, width = "rank", 1

    @property
    def identity(self) -> tuple[Any, ...]:
        return self.kind, self.sources, self.operation

    def number(self, raw: Any) -> np.ndarray:
        with np.errstate(all="ignore"):
            x = self._combine([np.asarray(raw[:, j], np.float64) for j in self.sources])
        return np.where(np.isfinite(x), x, np.nan)

    def _combine(self, columns: list[Any]) -> Any:
        return OPERATIONS[self.operation][1](*columns) if self.operation else columns[0]

    def learn(self, lesson: Lesson) -> tuple[Self, np.ndarray]:
        x = self.number(lesson.raw)
        x = np.sort(x[np.abs(x) < 1e150])
        knots, scores = np.array([0.0, 1.0]), np.zeros(2)
        if len(x) and x[0] < x[-1]:
            knots = bin_edges(x, KNOTS)
            shares = (x.searchsorted(knots, "left") + x.searchsorted(knots, "right")) / (2 * len(x))
            scores = np.clip(list(map(NormalDist().inv_cdf, shares)), -MOST_SCORE, MOST_SCORE)
        learned = replace(self, knots=knots, scores=scores)
        return learned, learned.compute(lesson.raw)

    def compute(self, raw: Any) -> np.ndarray:
        x = self.number(raw) if self.operation else np.asarray(raw[:, self.sources[0]])
        return np.interp(x, self.knots, self.scores)[:, None]

    def needs_double(self, sizes: np.ndarray) -> tuple[int, ...]:
        low, middle, high = np.quantile(self.knots, [0.25, 0.5, 0.75])
        if self.operation == "difference":  # which keeps its terms' rounding errors
            middle = sizes[list(self.sources)].max()
        return self.sources if exceeds_float32(middle, high - low) else ()

    def onnx(self, columns: list[Any]) -> Any:
        x = self._combine([columns[j] for j in self.sources])
        ramps = ((x - self.knots[:-1]) / np.diff(self.knots)).op("Clip", 0, 1)
        score = ramps.op("MatMul", np.diff(self.scores)[:, None]) + self.scores[0]
        return score + x * 0  # NaN where x is NaN or infinite

    def c(self, header: Any, name: str, first: int) -> str:
        header.once(RANK_C)
        symbol = f" {OPERATIONS[self.operation][0]} " if self.operation else ""
        x = symbol.join(f"columns[{j}]" for j in self.sources)
        knots = header.array("double", f"{name}_knots", self.knots)
        scores = header.array("double", f"{name}_scores", self.scores)
        return f"columns[{first}] = bm_rank({x}, {knots}, {scores}, {len(self.knots)});"

    @classmethod
    def rebuild(cls, saved: Document, columns: int) -> Self:
        operation = saved["operation"]
        choose("operation", operation, {"": None} | OPERATIONS)
        knots = numbers("knots", saved["knots"], None)
        if len(knots) < 2 or (np.diff(knots) <= 0).any():
            raise ValueError("its knots do not rise")
        sources = saved_sources(saved, columns, (2,) if operation else (1,))
        return cls(
            sources, operation.lower(), knots, numbers("scores", saved["scores"], len(knots))
        )


MEANS_C = f"""\
/* A column's part of a key: its bin if there are edges, and otherwise the whole number itself. */
static inline long long bm_code(double x, const double *edges, long n)
{{
    long bin = 0;
    if (isnan(x)) return -1;
    if (!edges) return fabs(x) < {KEY_SPAN}.0 && x == floor(x) ? (long long)x : -1;
    while (bin < n && edges[bin] < x) bin++;
    return bin;
}}

/* Copies the key's row of `values`, or the last row if it is not among the n sorted `keys`. */
static inline void bm_look_up(
    long long key, const long long *keys, long n, const float *values, long width, double *out)
{{
    long low = 0, high = n;
    while (low < high) {{
        long middle = (low + high) / 2;
        if (keys[middle] < key) low = middle + 1; else high = middle;
    }}
    if (low < n && keys[low] != key) low = n;
    for (long k = 0; k < width; k++) out[k] = values[low * width + k];
}}"""


@dataclass(frozen=True, eq=False)
class TargetMeans(Derived):
    """For a column's level, or a pair of two columns' levels: the mean target of its training rows,
    shrunk towards the overall mean (Micci-Barreca 2001), and how common it is."""

    sources: tuple[int, ...]
    edges: tuple[Any, ...]  # of each source's bins; None where its whole numbers are the levels
    keys: Any = None  # int64, sorted
    values: Any = None  # float32: a row for each key, and a last one of zeros for any other
    kind, supervised = "target_means", True

    @property
    def width(self) -> int:
        return self.values.shape[1]

    @property
    def identity(self) -> tuple[Any, ...]:
        return (
            self.kind,
            self.sources,
            tuple(0 if edges is None else len(edges) for edges in self.edges),
        )

    def key(self, raw: Any) -> np.ndarray:
        key = np.zeros(len(raw), np.int64)
        for j, edges in zip(self.sources, self.edges, strict=True):
            x = np.asarray(raw[:, j], np.float64)
            if edges is None:
                codes = np.where((np.abs(x) < KEY_SPAN) & (x == np.floor(x)), x, -1)
            else:
                codes = np.where(np.isnan(x), -1, edges.searchsorted(x))
            key = key * KEY_SPAN + codes.astype(np.int64)
        return key

    def learn(self, lesson: Lesson) -> tuple[Self, np.ndarray]:
        keys, codes = np.unique(self.key(lesson.raw), return_inverse=True)
        _, prior = gain(codes.astype(np.int32), lesson.targets)
        least = len(self.sources)  # a pair that one row has would be a piece of that row

        def values(sums: np.ndarray, rows: Any) -> np.ndarray:
            sums = sums * (sums[:, -1:] >= least)
            counts = sums[:, -1:]
            return np.hstack(
                [sums[:, :-1] / (counts + prior), COUNT_SCALE * np.log1p(counts * 1e4 / rows)]
            )

        sums, folds = group_sums(codes, lesson.targets, len(keys)), lesson.inner_folds
        cells = codes * INNER_FOLDS + folds
        own = group_sums(cells, lesson.targets, len(keys) * INNER_FOLDS)[cells]
        others = np.maximum(len(codes) - np.bincount(folds)[folds], 1)[:, None]
        out_of_fold = values(sums[codes] - own, others)
        # If no inner fold shares a level with another, networks never see one of these in use.
        kept = (sums[:, -1] >= least) & out_of_fold.any()
        table = np.vstack([values(sums[kept], len(codes)), np.zeros(sums.shape[1])])
        learned = replace(self, keys=keys[kept], values=table.astype(np.float32))
        return learned, out_of_fold

    def compute(self, raw: Any) -> np.ndarray:
        key = self.key(raw)
        places = self.keys.searchsorted(key)
        if len(self.keys):
            places[self.keys.take(places, mode="clip") != key] = -1
        return self.values[places]

    def needs_double(self, sizes: np.ndarray) -> tuple[int, ...]:
        first = np.rint(self.keys / KEY_SPAN)
        codes = [first, self.keys - first * KEY_SPAN] if self.sources[1:] else [self.keys]
        return tuple(
            j
            for j, edges, own in zip(self.sources, self.edges, codes, strict=True)
            if np.abs(own).max(initial=0) >= 2**24  # from where float32 skips whole numbers
            or (edges is not None and edges[1:].size and exceeds_float32(edges[0], np.ptp(edges)))
        )

    def onnx(self, columns: list[Any]) -> Any:
        key = None
        for j, edges in zip(self.sources, self.edges, strict=True):
            x = columns[j]
            if edges is None:
                known = x.op("Abs").op("Less", KEY_SPAN, gives=bool)
                known = known.op("And", x.op("Equal", x.op("Floor"), gives=bool))
            else:
                known = x.op("Equal", x, gives=bool)
                x = x.op("Greater", edges, gives=bool).cast(x.dtype).indexed("ReduceSum", [1])
            codes = known.op("Not").where(-1, x).cast(np.int64)
            key = codes if key is None else key * KEY_SPAN + codes
        assert key is not None
        keys = self.keys.tolist() or [0]  # the operator needs one
        table = {"keys_int64s": keys, "values_int64s": list(range(len(keys))), "default_int64": -1}
        places = key.indexed("Squeeze", [1]).op("LabelEncoder", domain="ai.onnx.ml", **table)
        return key.graph.constant(self.values).op("Gather", places).cast(np.float64)

    def c(self, header: Any, name: str, first: int) -> str:
        header.once(MEANS_C)
        codes = []
        for i, (j, edges) in enumerate(zip(self.sources, self.edges, strict=True)):
            bins = "0" if edges is None else header.array("double", f"{name}_edges_{i}", edges)
            codes.append(f"bm_code(columns[{j}], {bins}, {0 if edges is None else len(edges)})")
        key = f" * {KEY_SPAN}LL + ".join(codes)
        keys = header.array("long long", f"{name}_keys", self.keys) if len(self.keys) else "0"
        values = header.array("float", f"{name}_values", self.values)
        return (
            f"bm_look_up({key},\n"
            f"    {keys}, {len(self.keys)}, {values}, {self.width}, columns + {first});"
        )

    @classmethod
    def rebuild(cls, saved: Document, columns: int) -> Self:
        sources = saved_sources(saved, columns, (1, 2))
        edges = tuple(None if x is None else numbers("edges", x, None) for x in saved["edges"])
        keys = np.asarray(saved["keys"], np.int64)
        if len(edges) != len(sources) or keys.ndim != 1 or (keys[1:] <= keys[:-1]).any():
            raise ValueError("its target means do not fit together")
        values = numbers("target means", saved["values"], len(keys) + 1, None)
        return cls(sources, edges, keys, values.astype(np.float32))
