"""Checking that a row of totals or averages really is one, against the rows above it."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from functools import partial
from math import isnan, log10
from typing import Any, NamedTuple

import numpy as np

from .columns.cells import ArrayCells, Cells, as_text
from .columns.frames import Table
from .columns.measures import Number
from .columns.numbers import number_readings

TOTAL = r"(sub)?tota(ls?|le|al)|(zwischen)?sum(me|a)?|gesamt|итого|всего|[合总總小][计計]"
# A label, and the statistics that it may stand for. Totals often have the mean of some columns.
LABELS: dict[str, tuple[Callable[[np.ndarray], Any], ...]] = {
    TOTAL: (np.sum, np.mean, len),
    r"averages?|avg|means?": (np.mean,),
    r"median": (np.median,),
    r"min(imum)?": (np.min,),
    r"max(imum)?": (np.max,),
    r"std|st\.? ?dev|sd|standard deviation": (np.std, partial(np.std, ddof=1)),
    r"count|n": (len,),
}
PATTERNS = {re.compile(rf"(?i)\W*(\w+ )?\b({k})\b"): found for k, found in LABELS.items()}
MOST_CELLS, MOST_COLUMNS = 100, 12  # of a row's last that are looked at, and that are added up
MOST_MISSES = 300  # rows with a total's label and other numbers, before the search ends
TELLING_DIGITS = 4  # so many do not agree by chance
HUGE = 5  # times the largest number above it

Row = Sequence[Any]
Reading = tuple[int, bool, str]  # a column, whether its decimal mark is a comma, and its unit
Claim = dict[Reading, float]  # the ways to read one cell of a row


class Agreement(NamedTuple):
    claims: int  # how many are true
    digits: float  # in which they agree, and a real row's numbers would not


class Summaries:
    """Judges rows by the numbers of all that `tables` gives, which are read when first needed."""

    def __init__(self, tables: Callable[[], Iterable[Table]]) -> None:
        self.tables, self.columns = tables, dict[Reading, np.ndarray]()
        self.totals: list[int] = []  # rows that count in no sum
        self.starts = [0]  # where the next total of each level would begin, innermost first
        self.misses = 0

    def find_totals(self, rows: Iterable[tuple[int, Row]]) -> list[int]:
        """Of some rows that are labelled as totals, the places of those that are sums.

        A few small numbers may add up by chance, and more so the more rows are tried. So those
        that do must together agree in enough digits.
        """
        before, misses, digits = len(self.totals), self.misses, 0.0
        for place, row in rows:
            if self.misses > MOST_MISSES + 2 * len(self.totals):
                break
            claims = [claim for claim in _claims(row) if all(claim.values())][-MOST_COLUMNS:]
            for level, start in enumerate(self.starts):
                agreed = self._agreement(claims, (np.sum,), slice(start, place), fewest=1)
                # A lone row above has its year in common with a real row too.
                if claims and agreed.claims >= len(claims) / min(max(place - start, 1), 2):
                    self.starts[: level + 1] = [place + 1] * (level + 1)
                    if not start:  # this was the outermost level, and there may be one beyond it
                        self.starts.insert(level + 1, 0)
                    self.totals.append(place)
                    digits += agreed.digits
                    break
            else:
                self.misses += 1
        hits, misses = len(self.totals) - before, self.misses - misses
        if hits and digits - hits * log10(1 + misses / hits) < TELLING_DIGITS:
            del self.totals[before:]
        return self.totals[before:]

    def fits(self, row: Row, end: int, needs_label: bool = False) -> bool:
        """Whether a row sums up all those before `end`.

        With a label, half of its numbers must be what that says. Without one, all must be sums or
        means. Either way, they must agree in more digits than a real row's would.
        """
        labelled, claims, above = _label_of(row), _claims(row), slice(0, end)
        has_words = len(claims) < len(row[-MOST_CELLS:])  # or gaps
        wanted = labelled or ((np.sum, np.mean) if has_words else (np.sum,))
        claims = claims[-MOST_COLUMNS:]
        if not labelled and (needs_label or not self._agreement(claims[-1:], wanted, above).claims):
            return False
        count, digits = self._agreement(claims, wanted, above)
        if digits >= TELLING_DIGITS and count >= len(claims) / (2 if labelled else 1):
            return True
        if not (label := _bare_label(row)):
            return False
        if count > len(claims) / 2 and digits >= 1:
            return True
        if np.sum in wanted and claims and all(self._is_huge(claim, above) for claim in claims):
            raise ValueError(
                f"the row {label!r} looks like totals, but is not the sum of the rows above it: "
                "delete it, or move it up among them if it is data"
            )
        return False

    def _agreement(
        self, claims: list[Claim], wanted: Any, rows: slice, fewest: int = 2
    ) -> Agreement:
        self._read([reading for claim in claims for reading in claim], rows.stop)
        found = []
        for claim in claims:
            both = [(self._numbers(reading, rows), number) for reading, number in claim.items()]
            each = [_digits(n, f, x) for x, n in both if len(x) >= fewest for f in wanted]
            found += [digits for digits in each if digits is not None][:1]
        return Agreement(len(found), sum(found))

    def _is_huge(self, claim: Claim, rows: slice) -> bool:
        reading, number = next(iter(claim.items()))
        x = self._numbers(reading, rows)
        return len(x) > 1 and abs(number) > HUGE * np.abs(x).max()

    def _numbers(self, reading: Reading, rows: slice) -> np.ndarray:
        values = self.columns[reading][rows].copy()
        first, stop = (bisect_left(self.totals, edge) for edge in (rows.start, rows.stop))
        values[np.array(self.totals[first:stop], int) - rows.start] = np.nan
        return values[np.isfinite(values)]

    def _read(self, readings: list[Reading], end: int) -> None:
        """Well past row `end`, for the rows that are judged next, but not all of a long file."""
        short = [reading for reading in readings if len(self.columns.get(reading, ())) <= end]
        parts, left = {reading: [np.empty(0)] for reading in short}, 20 * end + 1
        for table in self.tables() if parts else ():
            for (j, comma, unit), some in parts.items():
                cells = table.column("", j)
                cells = cells.take(np.arange(left)) if left < len(cells) else cells
                some.append(Number("", decimal_comma=comma, unit=unit).read_cells(cells))
            if (left := left - table.height) <= 0:
                break
        for reading, some in parts.items():
            self.columns[reading] = np.concatenate(some)


def _claims(row: Row) -> list[Claim]:
    """One for each cell that is a number."""
    claims = []
    for j in range(len(row))[-MOST_CELLS:]:
        text = as_text(row[j]) or ""
        (point, comma), unit = number_readings(text, "%"), "%" if "%" in text else ""
        both = {(j, False, unit): point} | ({} if comma == point else {(j, True, unit): comma})
        claims.append({reading: x for reading, x in both.items() if not isnan(x)})
    return list(filter(None, claims))


def _digits(claimed: float, statistic: Any, x: np.ndarray) -> float | None:
    """None if a number is not that statistic, rounded. Else, in how many telling digits it is."""
    places = max(-int(Decimal(repr(claimed)).normalize().as_tuple().exponent), 0)
    step = max(10.0**-places, 1e-9 * abs(claimed))
    # A total of unrounded numbers drifts from that of the rounded ones.
    drift = min(len(x) ** 0.5 * step, 1e-3 * abs(claimed)) if statistic is np.sum else 0
    if not abs(statistic(x) - claimed) <= step / 1.99 + drift:
        return None
    if statistic in (np.sum, len) and abs(claimed) > 2 * np.abs(x).max():
        return TELLING_DIGITS  # no real row is so large
    return log10(1 + np.ptp(x) / step)


def refuse_totals(table: Table, targets: np.ndarray) -> None:
    """For a frame, whose rows cannot be left out unasked: its targets come apart from it."""
    if targets.dtype.kind not in "fiu" or targets.ndim > 1 or not 2 < table.height == len(targets):
        return

    def column(name: str, j: int) -> Cells:
        return table.column(name, j) if j < len(table.names) else ArrayCells(name, targets)

    def row(place: int) -> Row:
        return [column("", j).item(place) for j in range(len(table.names) + 1)]

    summaries = Summaries(lambda: [table._replace(column=column)])
    y, last = targets.astype(np.float64), len(targets) - 1
    is_sum = np.abs(y.cumsum() - 2 * y) < 1e-3 * np.abs(y)  # a first total follows all that it adds
    places = (2 + np.flatnonzero(is_sum[2:])[:3]).tolist()
    if abs(y[last] - y[:last].mean()) < 0.51:
        places.append(last)
    for place in places:
        if summaries.fits(row(place), place, needs_label=place < last):
            raise ValueError(f"row {place} has totals or means of those above it: drop such rows")


def _label_of(row: Row) -> tuple[Any, ...]:
    """The statistics that a row's label may stand for."""
    words = [cell for cell in row if isinstance(cell, str) and len(cell) < 50]
    return next((found for cell in words for p, found in PATTERNS.items() if p.search(cell)), ())


def _bare_label(row: Row) -> str:
    """A label that is all of its cell, unlike that of "Total Energies"; or ""."""
    cells = [cell.strip(" :.") for cell in row if isinstance(cell, str)]
    return next((cell for cell in cells if any(p.fullmatch(cell) for p in PATTERNS)), "")
