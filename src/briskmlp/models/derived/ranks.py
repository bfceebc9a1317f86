"""Numbers, and their ratios, differences and products, as ranks among the training rows'."""

import math
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Annotated, Any, NamedTuple, Self

import numpy as np

from briskmlp.checks import choose
from briskmlp.documents import Document, numbers
from briskmlp.engine.simd.loops import rolled
from briskmlp.engine.simd.pointers import Doubles, pack
from briskmlp.models.features.encodings import bin_edges
from briskmlp.models.features.features import exceeds_float32

from .column import Block, Derived, Routine, Sample, for_kernel, saved_sources, search_sorted

KNOTS, MOST_SCORE = 32, 2.7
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

    def learn(self, sample: Sample) -> tuple[Self, np.ndarray]:
        x = self.number(sample.raw)
        x = np.sort(x[np.abs(x) < 1e150])
        knots, scores = np.array([0.0, 1.0]), np.zeros(2)
        if len(x) and x[0] < x[-1]:
            knots = bin_edges(x, KNOTS)
            shares = (x.searchsorted(knots, "left") + x.searchsorted(knots, "right")) / (2 * len(x))
            scores = np.clip(list(map(NormalDist().inv_cdf, shares)), -MOST_SCORE, MOST_SCORE)
        learned = replace(self, knots=knots, scores=scores)
        return learned, learned.compute(sample.raw)

    def routines(self, first: int) -> list[Routine]:
        operation = list(OPERATIONS).index(self.operation) if self.operation else -1
        arrays = for_kernel(self.knots), for_kernel(self.scores)
        curve = _Curve(operation, self.sources[0], self.sources[-1], len(self.knots), *arrays)
        return [Routine(write_scores, first, pack(curve), arrays)]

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


class _Curve(NamedTuple):
    operation: int  # its place in OPERATIONS, or -1
    first: int  # its sources
    second: int
    length: int
    knots: Doubles
    scores: Doubles


def write_scores(block: Block, curves: Annotated[Any, _Curve]) -> None:
    operation, first, second, length, knots, scores = curves[0]
    for i in range(rolled(block.rows)):
        x, y = block.raw[i * block.raw_stride + first], block.raw[i * block.raw_stride + second]
        if operation >= 0:
            x = x / y if operation == 0 else x - y if operation == 1 else x * y
        block.numbers[i] = x
    search_sorted(knots + 1, length - 2, block.numbers, block)
    for i in range(rolled(block.rows)):
        x, k = block.numbers[i], block.places[i]
        share = min(max((x - knots[k]) / (knots[k + 1] - knots[k]), 0.0), 1.0)
        score = scores[k] + share * (scores[k + 1] - scores[k])
        block.out[i * block.out_stride] = score if math.isfinite(x) else math.nan
