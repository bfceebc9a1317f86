"""Target encoding: a level, or a pair of levels, as the mean target of its training rows."""

import math
from dataclasses import dataclass, replace
from typing import Annotated, Any, NamedTuple, Self

import numpy as np

from briskmlp.documents import Document, numbers
from briskmlp.engine.simd.loops import rolled
from briskmlp.engine.simd.pointers import Doubles, Floats, Longs, pack
from briskmlp.models.features.features import exceeds_float32

from .column import (
    INNER_FOLDS,
    Block,
    Derived,
    Routine,
    Sample,
    for_kernel,
    saved_sources,
    search_sorted,
)
from .gains import gain, group_sums

COUNT_SCALE = 0.15  # brings the logarithm of a level's count to about the size of its mean
KEY_SPAN = 2**31  # whole numbers are looked up if they are smaller than this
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

    def learn(self, sample: Sample) -> tuple[Self, np.ndarray]:
        keys, codes = np.unique(self.key(sample.raw), return_inverse=True)
        _, prior = gain(codes.astype(np.int32), sample.targets)
        least = len(self.sources)  # a pair that one row has would be a piece of that row

        def values(sums: np.ndarray, rows: Any) -> np.ndarray:
            sums = sums * (sums[:, -1:] >= least)
            counts = sums[:, -1:]
            return np.hstack(
                [sums[:, :-1] / (counts + prior), COUNT_SCALE * np.log1p(counts * 1e4 / rows)]
            )

        sums, folds = group_sums(codes, sample.targets, len(keys)), sample.inner_folds
        cells = codes * INNER_FOLDS + folds
        own = group_sums(cells, sample.targets, len(keys) * INNER_FOLDS)[cells]
        others = np.maximum(len(codes) - np.bincount(folds)[folds], 1)[:, None]
        out_of_fold = values(sums[codes] - own, others)
        # If no inner fold shares a level with another, networks never see one of these in use.
        kept = (sums[:, -1] >= least) & out_of_fold.any()
        keys, table = self._with_gaps(keys[kept], values(sums[kept], len(codes)), sums[kept, -1])
        table = np.vstack([table, np.zeros(sums.shape[1])])
        learned = replace(self, keys=keys, values=table.astype(np.float32))
        return learned, out_of_fold

    def _with_gaps(
        self, keys: np.ndarray, table: np.ndarray, counts: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Add the pairs in which one value is missing, as the mean over that column, where no rows
        show them. They would otherwise count as rare pairs, which networks may never have met."""
        if len(self.sources) == 1 or not len(keys):
            return keys, table
        (first, second), totals = _split(keys), table * counts[:, None]
        for i, gapped in enumerate([second - KEY_SPAN, first * KEY_SPAN - 1]):
            has_rare_levels = self.edges[i] is None and -1 in (first, second)[i]
            if not has_rare_levels:
                new, codes = np.unique(gapped, return_inverse=True)
                sums, rows = group_sums(codes, totals, len(new)), np.bincount(codes, counts)
                keys, table = np.append(keys, new), np.vstack([table, sums[:, :-1] / rows[:, None]])
        keys, firsts = np.unique(keys, return_index=True)
        return keys, table[firsts]

    def routines(self, first: int) -> list[Routine]:
        sources = [
            _Source(j, -1, 0) if x is None else _Source(j, len(x), for_kernel(x))
            for j, x in zip(self.sources, self.edges, strict=True)
        ]
        packed = pack(*sources)
        keys, values = for_kernel(self.keys, np.int64), for_kernel(self.values, np.float32)
        table = _Table(len(sources), packed, len(keys), keys, self.width, values)
        return [Routine(look_up, first, pack(table), (sources, table))]

    def needs_double(self, sizes: np.ndarray) -> tuple[int, ...]:
        codes = _split(self.keys) if self.sources[1:] else [self.keys]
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


def _split(keys: np.ndarray) -> list[np.ndarray]:
    """The two codes of each pair's key."""
    first = np.rint(keys / KEY_SPAN).astype(np.int64)
    return [first, keys - first * KEY_SPAN]


class _Source(NamedTuple):
    column: int
    length: int  # of its edges, or -1 where its whole numbers are the levels
    edges: Doubles


class _Table(NamedTuple):
    source_count: int
    sources: Annotated[Any, _Source]
    length: int
    keys: Longs
    width: int
    values: Floats


def look_up(block: Block, tables: Annotated[Any, _Table]) -> None:
    source_count, sources, length, keys, width, values = tables[0]
    for j in range(source_count):
        column, edge_count, edges = sources[j]
        for i in range(rolled(block.rows)):
            block.numbers[i] = block.raw[i * block.raw_stride + column]
        search_sorted(edges, edge_count, block.numbers, block)
        for i in range(rolled(block.rows)):
            x = block.numbers[i]
            if edge_count < 0:
                code = int(x) if abs(x) < KEY_SPAN and x == np.floor(x) else -1
            else:
                code = -1 if math.isnan(x) else block.places[i]
            block.keys[i] = block.keys[i] * KEY_SPAN + code if j else code
    search_sorted(keys, length, block.keys, block)
    for i in range(rolled(block.rows)):
        place = block.places[i]
        if place < length and keys[place] != block.keys[i]:
            place = length
        for k in range(rolled(width)):
            block.out[i * block.out_stride + k] = values[place * width + k]
