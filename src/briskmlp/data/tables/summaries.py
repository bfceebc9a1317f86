"""Checking that a row of totals or averages really is one, against the rows above it."""

import re
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from math import inf, isnan, log10
from typing import Any

import numpy as np
import polars as pl

from .columns.cells import PolarsCells, as_text
from .columns.measures import Number
from .columns.numbers import number_readings

# A label, and the statistics that it may stand for. Totals often have the mean of some columns.
LABELS = {
    r"(sub)?tota(ls?|le|al)|sum(me|a)?|gesamt|итого|всего|[合总總][计計]": ("sum", "mean", "count"),
    r"averages?|avg|means?": ("mean",),
    r"median": ("median",),
    r"min(imum)?": ("least",),
    r"max(imum)?": ("most",),
    r"std|st\.? ?dev|sd|standard deviation": ("spread", "sample spread"),
    r"count|n": ("count",),
}
PATTERNS = {re.compile(rf"\W*(\w+ )?({k})\b", re.IGNORECASE): names for k, names in LABELS.items()}
LEAST_ROWS, MOST_COLUMNS = 2, 12
TELLING_DIGITS = 4  # so many do not agree by chance
HUGE = 5  # times the largest number above it

Claim = tuple[int, tuple[float, float]]  # a column, and its cell's two readings


def label_of(row: Sequence[Any]) -> tuple[str, ...]:
    """The statistics that a row's first word may stand for."""
    for cell in row:
        if isinstance(cell, str) and len(cell) < 50:
            for pattern, statistics in PATTERNS.items():
                if pattern.match(cell):
                    return statistics
    return ()


class Summary:
    """The statistics of the rows that `frames` gives, worked out when they are first needed."""

    def __init__(self, frames: Callable[[], Iterable[pl.DataFrame]], labelled_only: bool) -> None:
        self.frames, self.labelled_only = frames, labelled_only  # a large file is slow to add up
        self.known: dict[tuple[int, bool], dict[str, float]] = {}

    def fits(self, row: Sequence[Any]) -> bool:
        """With a label, half of the row's numbers must be what it says. Without one, all must be
        sums or means. Either way, they must agree in more digits than a real row's would."""
        labelled, texts = label_of(row), enumerate(map(as_text, row))
        cells = ((j, number_readings(text, "%")) for j, text in texts if text)
        claims = [(j, both) for j, both in cells if not all(map(isnan, both))]
        wanted = labelled or (("sum",) if len(claims) == len(row) else ("sum", "mean"))
        claims = claims[-MOST_COLUMNS:]
        if not labelled and (self.labelled_only or not self._agreements(claims[-1:], wanted)):
            return False
        found = self._agreements(claims, wanted)
        if sum(found) >= TELLING_DIGITS and len(found) >= len(claims) / (2 if labelled else 1):
            return True
        if not (label := _bare_label(row)):
            return False
        if len(found) > len(claims) / 2 and sum(found) >= 1:
            return True
        if "sum" in wanted and claims and all(map(self._is_huge, claims)):
            raise ValueError(
                f"the row {label!r} looks like totals, but is not the sum of the rows above it: "
                "delete it, or move it up among them if it is data"
            )
        return False

    def _agreements(self, claims: Sequence[Claim], wanted: Sequence[str]) -> list[float]:
        """For each claim that is one of those statistics, in how many telling digits it is."""
        found: dict[int, float] = {}
        for comma in (False, True):
            numbers = {
                j: both[comma]
                for j, both in claims
                if not (j in found or isnan(both[comma]) or (comma and both[0] == both[1]))
            }
            self._add_up(list(numbers), comma)
            for j, claimed in numbers.items():
                for name in wanted if self.known[j, comma] else ():
                    if (digits := _agreement(claimed, name, self.known[j, comma])) is not None:
                        found[j] = digits
        return list(found.values())

    def _is_huge(self, claim: Claim) -> bool:
        j, (point, comma) = claim
        statistics = self.known[j, isnan(point)]
        largest = max(statistics.get("most", inf), -statistics.get("least", inf))
        return abs(comma if isnan(point) else point) > HUGE * largest

    def _add_up(self, places: Sequence[int], comma: bool) -> None:
        column = Number("", decimal_comma=comma)
        parts: dict[int, list[np.ndarray]] = {j: [] for j in places if (j, comma) not in self.known}
        for frame in self.frames() if parts else ():
            for j, some in parts.items():
                series = frame.to_series(j)
                series = series.str.strip_chars("% ") if series.dtype == pl.String else series
                values = column.read_cells(PolarsCells("", series))
                some.append(values[np.isfinite(values)])
        for j, some in parts.items():
            values = np.concatenate(some)
            self.known[j, comma] = _statistics(values) if len(values) >= LEAST_ROWS else {}


def _agreement(claimed: float, name: str, statistics: dict[str, float]) -> float | None:
    """None if a number is not that statistic, rounded. Else, in how many telling digits it is."""
    places = max(-int(Decimal(repr(claimed)).normalize().as_tuple().exponent), 0)
    step = max(10.0**-places, 1e-9 * abs(claimed))
    # A total of unrounded numbers drifts from that of the rounded ones.
    drift = min(statistics["count"] ** 0.5 * step, 1e-3 * abs(claimed)) if name == "sum" else 0
    if abs(statistics[name] - claimed) > step / 1.99 + drift:
        return None
    least, most = statistics["least"], statistics["most"]
    if name in ("sum", "count") and abs(claimed) > 2 * max(most, -least):
        return TELLING_DIGITS  # no real row is so large
    return log10(1 + (most - least) / step)


def _statistics(x: np.ndarray) -> dict[str, float]:
    return {
        "count": len(x),
        "sum": x.sum(),
        "mean": x.mean(),
        "median": np.median(x).item(),
        "least": x.min(),
        "most": x.max(),
        "spread": x.std(),
        "sample spread": x.std(ddof=1),
    }


def _bare_label(row: Sequence[Any]) -> str:
    """A label that is all of its cell, unlike that of "Total Energies"; or ""."""
    cells = [cell.strip(" :.") for cell in row if isinstance(cell, str)]
    return next((cell for cell in cells if any(p.fullmatch(cell) for p in PATTERNS)), "")
