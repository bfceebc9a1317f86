"""Checking that a row of totals or averages really is one, against the rows above it."""

import re
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from math import isnan, log10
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

    def __init__(self, frames: Callable[[], Iterable[pl.DataFrame]]) -> None:
        self.frames = frames
        self.known: dict[tuple[int, bool], dict[str, float]] = {}

    def fits(self, row: Sequence[Any]) -> bool:
        """With a label, half of the row's numbers must be what it says. Without one, all must be
        sums or means. Either way, they must agree in more digits than a real row's would."""
        labelled = label_of(row)
        cells = (
            (j, number_readings(text, "%")) for j, text in enumerate(map(as_text, row)) if text
        )
        claims = {j: both for j, both in cells if not all(map(isnan, both))}
        claims = dict(list(claims.items())[-MOST_COLUMNS:])
        found: dict[int, float] = {}
        for comma in (False, True):
            open_claims = {j: both[comma] for j, both in claims.items() if j not in found}
            self._add_up([j for j, claimed in open_claims.items() if not isnan(claimed)], comma)
            for j, claimed in open_claims.items():
                statistics = {} if isnan(claimed) else self.known[j, comma]
                for name in (labelled or ("sum", "mean")) if statistics else ():
                    if (digits := _agreement(claimed, name, statistics)) is not None:
                        found[j] = digits
        if sum(found.values()) >= TELLING_DIGITS:
            return len(found) >= len(claims) / (2 if labelled else 1)
        return _is_bare_label(row) and len(found) > len(claims) / 2 and sum(found.values()) >= 1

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


def _is_bare_label(row: Sequence[Any]) -> bool:
    """Whether the label is all of its cell, unlike that of "Total Energies"."""
    cells = [cell.strip(" :.") for cell in row if isinstance(cell, str)]
    return any(pattern.fullmatch(cell) for pattern in PATTERNS for cell in cells)
