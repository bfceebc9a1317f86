"""Numbers that go together, turned so that what sets them apart is as large as what they share.

Weight decay favours the directions in which inputs vary most. The answer often lies in the others,
such as the gap between two columns that are nearly the same.
"""

import math
from dataclasses import dataclass, replace
from typing import Annotated, Any, NamedTuple, Self

import numpy as np

from briskmlp.documents import Document, numbers
from briskmlp.engine.simd.loops import independent, rolled
from briskmlp.engine.simd.pointers import Doubles, pack

from .column import BLOCK_ROWS, Block, Derived, Routine, Sample, for_kernel
from .ranks import Rank

MOST_WHITENED = BLOCK_ROWS  # columns: `mix` holds a row's in a block's working memory
FLOOR = 0.01  # added to each direction's variance, so that rounding errors stay small
MIX_C = """\
/* Replaces n values by their product with an n x n matrix. A gap counts as 0. */
static inline void bm_mix(double *x, const double *matrix, long n, double *spare)
{
    for (long i = 0; i < n; i++) spare[i] = isnan(x[i]) ? 0 : x[i];
    for (long j = 0; j < n; j++) {
        x[j] = 0;
        for (long i = 0; i < n; i++) x[j] += spare[i] * matrix[i * n + j];
    }
}"""


@dataclass(frozen=True, eq=False)
class Whitened(Derived):
    """Several numbers' ranks, made uncorrelated with the least change (ZCA whitening)."""

    sources: tuple[int, ...]
    ranks: tuple[Rank, ...] = ()
    matrix: Any = None
    kind = "whitened"

    @property
    def width(self) -> int:
        return len(self.sources)

    @property
    def identity(self) -> tuple[Any, ...]:
        return self.kind, self.sources

    def learn(self, sample: Sample) -> tuple[Self, np.ndarray]:
        ranks, columns = zip(*(Rank((j,)).learn(sample) for j in self.sources), strict=True)
        scores = np.nan_to_num(np.hstack(columns))
        variances, directions = np.linalg.eigh(np.cov(scores.T))
        matrix = directions / np.sqrt(np.maximum(variances, 0) + FLOOR) @ directions.T
        return replace(self, ranks=ranks, matrix=matrix), scores @ matrix

    def routines(self, first: int) -> list[Routine]:
        ranks = [step for i, rank in enumerate(self.ranks) for step in rank.routines(first + i)]
        matrix = for_kernel(self.matrix)
        return [*ranks, Routine(mix, first, pack(_Mixture(self.width, matrix)), matrix)]

    def needs_double(self, sizes: np.ndarray) -> tuple[int, ...]:
        return tuple(j for rank in self.ranks for j in rank.needs_double(sizes))

    def onnx(self, columns: list[Any]) -> Any:
        first, *rest = (rank.onnx(columns) for rank in self.ranks)
        scores = first.op("Concat", *rest, axis=1)
        return scores.op("IsNaN", gives=bool).where(0, scores).op("MatMul", self.matrix)

    def c(self, header: Any, name: str, first: int) -> str:
        lines = [rank.c(header, f"{name}_{i}", first + i) for i, rank in enumerate(self.ranks)]
        header.once(MIX_C)
        matrix, count = header.array("double", f"{name}_matrix", self.matrix), self.width
        mix = f"{{ double spare[{count}]; bm_mix(columns + {first}, {matrix}, {count}, spare); }}"
        return "\n".join([*lines, mix])

    def describe(self) -> Document:
        ranks = [rank.describe() for rank in self.ranks]
        return {"kind": self.kind, "ranks": ranks, "matrix": self.matrix}

    @classmethod
    def rebuild(cls, saved: Document, columns: int) -> Self:
        ranks = tuple(Rank.rebuild(rank, columns) for rank in saved["ranks"])
        if any(rank.operation for rank in ranks):
            raise ValueError("its whitened columns are not the table's own")
        if len(ranks) > MOST_WHITENED:
            raise ValueError("it has too many whitened columns")
        matrix = numbers("whitening", saved["matrix"], len(ranks), len(ranks))
        return cls(tuple(rank.sources[0] for rank in ranks), ranks, matrix)


class _Mixture(NamedTuple):
    width: int
    matrix: Doubles


def mix(block: Block, mixtures: Annotated[Any, _Mixture]) -> None:
    """Replace each row's ranks by their product with the matrix. A gap counts as 0."""
    (width, matrix), ranks = mixtures[0], block.numbers
    for i in range(block.rows):
        out = block.out + i * block.out_stride
        for j in range(rolled(width)):
            ranks[j], out[j] = 0 if math.isnan(out[j]) else out[j], 0
        for j in range(width):
            for k in range(independent(width)):
                out[k] += ranks[j] * matrix[j * width + k]
