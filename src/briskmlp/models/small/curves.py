"""A table's inputs: each is a piecewise-linear curve over one column.

That one form serves for a number's rank, a bin, a flag for gaps, one level of a category, and a
value for each of many levels. A column is first made a whole number, so no step needs floats.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from briskmlp.checks import as_dense
from briskmlp.documents import Document

from .inputs import Inputs, integers

X_BITS, Y_BITS = 20, 12  # a point is one 32-bit word
LAST_X, LAST_Y, LAST_TICK = 2**X_BITS - 1, 2**Y_BITS - 1, 2**30
MOST_CURVES, HIGHEST_FREQUENCY = 255, 2**22  # of a source
# A curve's value is rounded down. Its fractions are over 1e-6, and float64's errors below 1e-9.
SLACK = 1e-7


class InputCurve(NamedTuple):
    x: np.ndarray  # rising. The curve is flat beyond its ends.
    y: np.ndarray
    fill: int  # its value where the column has a gap

    @property
    def bytes(self) -> int:
        return 4 * (len(self.x) + 1)

    def at(self, places: np.ndarray) -> np.ndarray:
        values = np.floor(np.interp(places, self.x, self.y) + SLACK)
        return np.where(np.isnan(places), self.fill, values)


class CurveSource(NamedTuple):
    """A column, counted in ticks of 2 ** -exponent from an origin, and the curves over it."""

    column: int
    exponent: int
    origin: int
    frequency: int = 0  # if not 0, the curves are over a cycle of 2 ** 32 / frequency ticks
    curves: tuple[InputCurve, ...] = ()

    @property
    def ticks(self) -> tuple[int, int, int, int]:
        """All but the curves. Sources with the same ticks can be joined."""
        return self.column, self.exponent, self.origin, self.frequency

    @staticmethod
    def bytes(double: bool) -> int:
        return 24 if double else 16

    def places(self, values: np.ndarray, double: bool) -> np.ndarray:
        """Where a column's values lie along the curves."""
        with np.errstate(over="ignore"):
            values = np.asarray(values, np.float64 if double else np.float32).astype(np.float64)
            ticks = np.clip(np.trunc(values * 2.0**self.exponent) - self.origin, 0, LAST_TICK)
        return ticks * self.frequency // 2**Y_BITS % 2**X_BITS if self.frequency else ticks


@dataclass(frozen=True, eq=False)
class Curves(Inputs):
    sources: tuple[CurveSource, ...]
    doubles: frozenset[int] = frozenset()
    kind, largest = "curves", LAST_Y

    def __len__(self) -> int:
        return sum(len(source.curves) for source in self.sources)

    def compute(self, raw: Any) -> np.ndarray:
        columns = as_dense(raw[:, [source.column for source in self.sources]])
        found = []
        for source, values in zip(self.sources, columns.T, strict=True):
            places = source.places(values, source.column in self.doubles)
            found += [curve.at(places) for curve in source.curves]
        return np.array(found).T

    def onnx(self, raw: Any) -> Any:
        column, exponent, origin, frequency, _ = map(np.array, _fields(self.sources))
        x = raw.indexed("Gather", column, axis=1)
        is_double = raw.graph.constant(np.isin(column, list(self.doubles)))
        x = is_double.op("Where", x, x.cast(np.float32).cast(np.float64), gives=np.float64)
        gaps = x.op("IsNaN", gives=bool)
        x = gaps.where(0, x) * 2.0**exponent
        ticks = (x.op("Abs").op("Floor") * x.op("Sign") - origin).op("Clip", 0, LAST_TICK)
        places = (ticks * np.where(frequency, frequency / 2**Y_BITS, 1)).op("Floor")
        places = places - (places / 2**X_BITS).op("Floor") * ((frequency > 0) * 2**X_BITS)

        owners = np.array([i for i, source in enumerate(self.sources) for _ in source.curves])
        curves = [curve for source in self.sources for curve in source.curves]
        segments = np.array([len(curve.x) - 1 for curve in curves])
        starts = np.concatenate([curve.x[:-1] for curve in curves])
        runs, rises = (np.concatenate([np.diff(curve[i]) for curve in curves]) for i in (0, 1))
        along = places.indexed("Gather", owners.repeat(segments), axis=1)
        risen = ((along - starts) / runs).op("Clip", 0, 1) * rises
        totals = risen.indexed("CumSum", 1).indexed("Gather", segments.cumsum() - 1, axis=1)
        before = totals.indexed("Pad", [0, 1, 0, 0]).columns(0, len(curves))
        values = (totals - before + [curve.y[0] + SLACK for curve in curves]).op("Floor")
        return gaps.indexed("Gather", owners, axis=1).where([c.fill for c in curves], values)

    def table_bytes(self, double: bool) -> int:
        points = sum(curve.bytes for source in self.sources for curve in source.curves)
        return points + len(self.sources) * CurveSource.bytes(double)

    def known_codes(self, column: int, codes: dict[str, int]) -> dict[str, int]:
        known = np.zeros(len(codes), bool)
        for source in (source for source in self.sources if source.column == column):
            places = source.places(np.array([-1, *codes.values()]), double=True)
            for unseen, *values in (curve.at(places) for curve in source.curves):
                known |= np.not_equal(values, unseen)
        return dict(pair for pair, is_known in zip(codes.items(), known, strict=True) if is_known)

    def describe(self) -> Document:
        def of_curve(curve: InputCurve) -> Document:
            return {"x": curve.x.tolist(), "y": curve.y.tolist(), "fill": curve.fill}

        sources = [s._asdict() | {"curves": list(map(of_curve, s.curves))} for s in self.sources]
        return {"kind": self.kind, "sources": sources, "doubles": sorted(self.doubles)}

    @classmethod
    def rebuild(cls, saved: Document, columns: int) -> Self:
        sources = tuple(
            CurveSource(**each | {"curves": tuple(map(_saved_curve, each["curves"]))})
            for each in saved["sources"]
        )
        column, exponent, origin, frequency, counts = _fields(sources)
        integers("curves' columns", [*column, *saved["doubles"]], 0, columns - 1)
        integers("curves' exponents", exponent, -1000, 1000)
        farthest = 2**53 if saved["doubles"] else LAST_TICK // 2
        integers("curves' origins", origin, -farthest, farthest)
        integers("curves' frequencies", frequency, 0, HIGHEST_FREQUENCY)
        integers("numbers of curves", counts, 1, MOST_CURVES)
        return cls(sources, frozenset(saved["doubles"]))


def _fields(sources: tuple[CurveSource, ...]) -> list[tuple[int, ...]]:
    """The sources' columns, exponents, origins, frequencies and numbers of curves."""
    return list(zip(*((*source.ticks, len(source.curves)) for source in sources), strict=True))


def _saved_curve(saved: Document) -> InputCurve:
    x = integers("curves' places", saved["x"], 0, LAST_X)
    *y, fill = integers("curves' values", [*saved["y"], saved["fill"]], 0, LAST_Y).tolist()
    if not 2 <= len(x) == len(y) or (np.diff(x) <= 0).any():
        raise ValueError("its curves do not fit together")
    return InputCurve(x, np.array(y), fill)
