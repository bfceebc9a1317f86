"""Columns of numbers and of dates."""

import re
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date, time, timedelta
from functools import cached_property
from math import isfinite, isnan, nan
from typing import Any, ClassVar, Self

import numpy as np

from briskmlp.documents import Document

from . import dates
from .cells import NO_VALUE, Cells, as_text
from .column import UNREADABLE, Column
from .numbers import has_percent_sign, number_readings

DOTTED_DATE = re.compile(r"\d\. ?\d\d?\.")
YES_AND_NO = {"yes": 1.0, "y": 1.0, "t": 1.0, "no": 0.0, "n": 0.0, "f": 0.0}


def checksum(word: str) -> int:
    """Sixteen bits: enough to know a stray word again, and too few to give it away."""
    return zlib.crc32(word.lower().encode(errors="replace")) & 0xFFFF


@dataclass(frozen=True)
class Measure(Column):
    """Numbers or dates: values that have two spellings, and may have stray words among them."""

    marked: ClassVar[re.Pattern[str]]  # found in every cell that shows or depends on a spelling
    often_marked: ClassVar[bool] = False  # whether a column that has such cells has many

    strays: tuple[int, ...] = ()  # the checksums of words that are read as missing

    @property
    def spelling(self) -> bool | None:
        """Which of its `readings` a cell that has two is given. With None, it is unreadable."""
        raise NotImplementedError

    @property
    def is_beyond_doubt(self) -> bool:
        """Whether only one of any cell's readings could be meant, whatever the spelling."""
        return False

    def spelled(self, spelling: bool | None, shown: bool) -> Self:
        """With that spelling, which the cells to be read have `shown`, or is only assumed."""
        raise NotImplementedError

    def readings(self, text: str) -> tuple[float, float]:
        """A cell read in the first spelling and in the second; NaN where it cannot be."""
        raise NotImplementedError

    def doubt(self, text: str) -> str:
        """What to say of a cell that has two readings."""
        raise NotImplementedError

    def complaint(self, text: str) -> str:
        """What to say of an unreadable cell."""
        raise NotImplementedError

    def read(self, cells: Cells, first_row: int = 1, strict: bool = True) -> np.ndarray:
        values = self.read_cells(cells)
        unreadable = np.isinf(values)
        if not unreadable.any():
            return values
        for row in np.flatnonzero(unreadable).tolist() if strict else ():
            text = str(as_text(cells.item(row)))
            if checksum(text) not in self.strays:
                place = f"column {self.name!r}, row {first_row + row}"
                raise ValueError(f"{place}: {text[:60]!r} {self.complaint(text)}")
        return np.where(unreadable, nan, values)

    @classmethod
    def rebuild(cls, saved: Document) -> Self:
        words: Iterable[Any] = saved.get("strays", ())  # version 1 kept the words themselves
        strays = [checksum(word) if isinstance(word, str) else int(word) for word in words]
        return super().rebuild(saved | {"strays": strays})


@dataclass(frozen=True)
class Number(Measure):
    kind, ordered, arithmetic = "number", True, True
    marked = re.compile(r"[.,]")

    decimal_comma: bool = False
    small: bool = False  # every number was below 100, so a later 1,234 or 1.234 is no thousand
    binary: bool = False  # every number was 0 or 1, so yes and no can be read
    unit: str = ""  # written after the numbers, as in "12 kg"

    @property
    def exported_as(self) -> str:
        return f"a number, in {self.unit}" if self.unit else "a number"

    @property
    def spelling(self) -> bool:
        return self.decimal_comma

    @property
    def is_beyond_doubt(self) -> bool:
        return self.small

    def spelled(self, spelling: bool | None, shown: bool) -> Self:
        return replace(self, decimal_comma=bool(spelling), small=self.small and not shown)

    def readings(self, text: str) -> tuple[float, float]:
        return number_readings(text, self.unit)

    def read_cell(self, cell: Any) -> float:
        kind = type(cell)
        if kind is float or kind is bool or (kind is int and abs(cell) < 1e300):
            return self._unless_fraction(cell) if self.unit == "%" else float(cell)
        if kind is str and self.unit != "%" and self._bare.fullmatch(cell):
            return float(cell.replace(",", "."))
        if isinstance(cell, time):
            return dates.seconds_of_day(cell)
        text = as_text(cell)
        if text is None or text in NO_VALUE:
            return nan
        number = self._read_text(text, native=not isinstance(cell, str | bytes))
        if self.unit == "%" and not has_percent_sign(text):
            return self._unless_fraction(number)
        return number

    @cached_property
    def _bare(self) -> re.Pattern[str]:
        """A number as most are written, which needs no second reading."""
        return re.compile(rf"-?[0-9]{{1,30}}([{',' if self.decimal_comma else '.'}][0-9]+)?")

    def _read_text(self, text: str, native: bool) -> float:
        point, comma = self.readings(text)
        if isnan(point) and isnan(comma):
            return YES_AND_NO.get(text.lower(), UNREADABLE) if self.binary else UNREADABLE
        if isnan(point) or isnan(comma):
            return comma if isnan(point) else point
        if self.small:
            return min(point, comma, key=abs)
        return comma if self.decimal_comma and not native else point

    def _unless_fraction(self, bare: float) -> float:
        """A spreadsheet holds 12% as 0.12, so a bare fraction may be on either scale."""
        return UNREADABLE if 0 < abs(bare) <= 1 else float(bare)

    def read_cells(self, cells: Cells) -> np.ndarray:
        array = cells.array
        if self.unit == "%" or (array is not None and array.dtype.kind == "M"):
            return super().read_cells(cells)
        if array is not None:
            is_span = array.dtype.kind == "m"
            return array / np.timedelta64(1, "s") if is_span else np.asarray(array, np.float64)
        bare = cells.bare_numbers(whole=self.decimal_comma)
        if bare is None or 4 * len(rows := np.flatnonzero(~np.isfinite(bare))) > len(cells):
            return super().read_cells(cells)
        if not len(rows):
            return bare
        values = bare.copy()
        values[rows] = super().read_cells(cells.take(rows))
        return values

    def doubt(self, text: str) -> str:
        point, comma = self.readings(text)
        return f"could be {point:.15g} or {comma:.15g}; write all numbers with the same marks"

    def complaint(self, text: str) -> str:
        if self.unit == "%" and "%" not in text:
            return "is not a percentage: write it with a % sign, as in training"
        if self.unit != "%" and "%" in text:
            return "has a % sign, which training did not: write it as a plain number on that scale"
        return "is not a finite number"


@dataclass(frozen=True)
class Date(Measure):
    """Days since 1970-01-01 on the local clock, or since midnight for times of day."""

    kind, ordered, calendar = "date", True, True
    marked = re.compile(r"^\D*\d\d?[-/. ]+\d\d?[-/. ]")

    often_marked = True

    day_first: bool | None = None  # None: no date showed an order
    time_of_day: bool = False
    local_clock: bool = False  # if not, every time with a zone is moved to UTC
    zone: str = ""  # the one that all times were in. UTC shows no local clock, so is moved to it

    def __post_init__(self) -> None:
        if self.zone:
            dates.find_zone(self.zone)

    @property
    def summary(self) -> str:
        return "date; times of day" if self.time_of_day else "date"

    @property
    def exported_as(self) -> str:
        if self.time_of_day:
            return "a time of day, from 0 to 1"
        return f"days since 1970-01-01 00:00, {'local time' if self.local_clock else 'UTC'}"

    @property
    def spelling(self) -> bool | None:
        return self.day_first

    def spelled(self, spelling: bool | None, shown: bool) -> Self:
        return replace(self, day_first=spelling)

    def readings(self, text: str) -> tuple[float, float]:
        return dates.date_readings(text)[:2]

    def read_cell(self, cell: Any) -> float:
        if isinstance(cell, date) and not self.time_of_day:
            return self._on_the_clock(*dates.native_reading(cell)) if cell == cell else nan
        if isinstance(cell, timedelta) and self.time_of_day:
            return cell.total_seconds() / dates.SECONDS
        text = as_text(cell)
        if text is None or text in NO_VALUE:
            return nan
        days = dates.time_reading(text) if self.time_of_day else self._read_date(text)
        return days if isfinite(days) else UNREADABLE

    def _read_date(self, text: str) -> float:
        month_first, day_first, ahead = dates.date_readings(text)
        if abs(month_first - day_first) > 0:
            # Nearly all who write dates with dots put the day first.
            if self.day_first is None and not DOTTED_DATE.search(text):
                return nan
            return self._on_the_clock(month_first if self.day_first is False else day_first, ahead)
        return self._on_the_clock(day_first if isnan(month_first) else month_first, ahead)

    def _on_the_clock(self, days: float, ahead: float | None) -> float:
        if ahead is None or isnan(days):
            return days
        if not self.local_clock:
            return days - ahead
        if ahead == 0 and self.zone:
            return days + dates.offset_at(days, dates.find_zone(self.zone))
        return days

    def read_cells(self, cells: Cells) -> np.ndarray:
        array = cells.array
        if array is None and not self.time_of_day:
            values, places = cells.distinct
            if (days := dates.iso_days(values)) is not None:
                return days[places]
        if array is None or array.dtype.kind != ("m" if self.time_of_day else "M"):
            return super().read_cells(cells)
        days = dates.array_days(array)
        if cells.zone is None or not self.local_clock:
            return days
        offsets = dates.offsets_at(days, cells.zone)
        clock = dates.array_days(array + np.round(offsets * dates.SECONDS).astype("m8[s]"))
        if self.zone and (in_utc := offsets == 0).any():
            clock[in_utc] += dates.offsets_at(days[in_utc], dates.find_zone(self.zone))
        return clock

    def doubt(self, text: str) -> str:
        return "could be day first or month first; write the dates as year-month-day"

    def complaint(self, text: str) -> str:
        if self.time_of_day:
            return "is not a time of day"
        month_first, day_first = self.readings(text)
        return self.doubt(text) if abs(month_first - day_first) > 0 else "is not a date"
