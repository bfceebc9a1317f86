"""Dates and times as people write them, to days since 1970-01-01."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from datetime import time as clock_time
from functools import lru_cache
from math import isfinite, nan
from zoneinfo import ZoneInfo

import numpy as np

SECONDS = 86_400  # in a day
MONTHS = "january february march april may june july august september october november december"
MONTH_NUMBERS = {
    name[:length]: number for number, name in enumerate(MONTHS.split(), 1) for length in (3, 4, 9)
}
EPOCH = date(1970, 1, 1).toordinal()
WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ")
YEAR, NAME = r"(?P<year>\d{4}|\d\d)", r"(?P<month>[a-z]{3,9})\.?"
DAY, MONTH = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<month>\d\d?)"
EITHER_ORDER = (
    rf"(?P<year>\d{{4}})[-/.]{MONTH}[-/.]{DAY}",
    r"(?P<year>[12]\d{3})-?(?P<month>\d\d)(?P<day>\d\d)?",
    rf"{DAY}\.?[-/ ]?{NAME},?[-/ ]?{YEAR}",
    rf"{NAME}[-/ ]{DAY},?[-/ ]{YEAR}",
    rf"{NAME}[- ](?P<year>\d{{4}})",
)
AFTER_EACH = (  # what follows the first number, and what follows the second
    ("[-/]", rf"[-/]{YEAR}"),
    (" ?[-/. ] ?", r" ?[-/. ] ?(?P<year>\d{4})\.?"),
    (r"(?<=\d\d)\.", rf"(?<=\d\d)\.{YEAR}"),  # 01.02.24, but not the version 1.2.24
)
MONTH_FIRST = [*EITHER_ORDER, *(MONTH + gap + DAY + year for gap, year in AFTER_EACH)]
DAY_FIRST = [*EITHER_ORDER, *(DAY + gap + MONTH + year for gap, year in AFTER_EACH)]
TIME = re.compile(
    r"(?P<hour>\d{1,4}):(?P<minute>[0-5]\d)(?::(?P<second>[0-6]\d(?:[.,]\d+)?))? ?(?P<half>[ap]m)?"
    r" ?(?P<utc>z|utc|gmt)?(?:(?P<sign>[+-])(?P<hours>[01]\d):?(?P<minutes>[0-5]\d)?)?"
)
BEFORE_TIME = re.compile(r"(?:t|,? +)(?=\d\d?:)")
ISO = re.compile(r"[12]\d{3}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?)?", re.ASCII)
LONGEST = 64  # characters in a date


def date_readings(text: str) -> tuple[float, float, float | None]:
    """A cell's clock read month first and day first, NaN where it cannot be; and how many days that
    clock is ahead of UTC, if the cell says."""
    if len(text) > LONGEST:
        return nan, nan, None
    day, *rest = BEFORE_TIME.split(_folded(text), 1)
    month_first, day_first = _days(day)
    time, ahead = _time(rest[0]) if rest else (0.0, None)
    if time > 1.05:
        return nan, nan, None
    return month_first + time, day_first + time, ahead


def time_reading(text: str) -> float:
    """A time without a date, in days. The hours may pass 24, as in a duration."""
    text = text.removeprefix("1899-12-31 ")  # the day that spreadsheets give such a time
    return _time(_folded(text))[0] if len(text) <= LONGEST else nan


def native_reading(moment: date) -> tuple[float, float | None]:
    """The clock of a date or datetime, and how many days it is ahead of UTC if it has a zone."""
    days = float(moment.toordinal() - EPOCH)
    if not isinstance(moment, datetime):
        return days, None
    offset = moment.utcoffset()
    return days + seconds_of_day(moment) / SECONDS, None if offset is None else _in_days(offset)


def seconds_of_day(time: datetime | clock_time) -> float:
    return 3600 * time.hour + 60 * time.minute + time.second + time.microsecond / 1e6


def array_days(times: np.ndarray) -> np.ndarray:
    """NumPy's times or durations in days, added up as a single cell's day and time are."""
    days, rest = np.divmod(times.view(np.int64), SECONDS * 10**6)
    return np.where(np.isnat(times), nan, days + rest / 1e6 / SECONDS)


def iso_days(cells: Sequence[object]) -> np.ndarray | None:
    """The quick way, for nothing but None and text such as 2024-01-31 12:00:00. Otherwise None."""
    if all(cell is None or (type(cell) is str and ISO.fullmatch(cell)) for cell in cells):
        with suppress(ValueError):
            return array_days(np.array(cells, "M8[us]"))
    return None


@lru_cache
def find_zone(name: str) -> tzinfo:
    """From a name such as Asia/Tokyo or +09:00."""
    try:
        if name[:1] in "+-":
            return datetime.strptime(name, "%z").tzinfo or UTC
        return UTC if name == "UTC" else ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f"the time zone {name!r} is not known") from None


def zone_name(zone: tzinfo) -> str:
    """What `find_zone` takes, or "" for a zone that has neither a name nor a fixed offset."""
    if name := getattr(zone, "key", None) or getattr(zone, "zone", None):
        return name
    offset = zone.utcoffset(None)
    return "" if offset is None else offset_name(_in_days(offset))


def offset_name(ahead: float) -> str:
    return str(timezone(timedelta(minutes=round(ahead * 1440)))).removeprefix("UTC") or "UTC"


def offset_at(utc: float, zone: tzinfo) -> float:
    """How many days the zone's clock is ahead at a moment."""
    seconds = min(max(round(utc * SECONDS), -6e10), 2e11)  # Python's years end at 1 and 9999
    moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds)
    return _in_days(moment.astimezone(zone).utcoffset() or timedelta())


def offsets_at(utc: np.ndarray, zone: tzinfo) -> np.ndarray:
    """`offset_at` for many moments. They are looked up singly only on days when clocks change."""
    days, places = np.unique(np.floor(np.nan_to_num(utc)), return_inverse=True)
    starts, ends = (np.array([offset_at(day, zone) for day in each]) for each in (days, days + 1))
    offsets = starts[places]
    for row in np.flatnonzero((starts != ends)[places]):
        offsets[row] = offset_at(utc[row], zone) if isfinite(utc[row]) else 0
    return offsets


def _in_days(span: timedelta) -> float:
    return span.total_seconds() / SECONDS


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).lower()


@lru_cache(1 << 16)  # a million timestamps hold few days
def _days(text: str) -> tuple[float, float]:
    text = WEEKDAY.sub("", text)
    return _day(MONTH_FIRST, text), _day(DAY_FIRST, text)


def _day(patterns: list[str], text: str) -> float:
    for pattern in patterns:
        if match := re.fullmatch(pattern, text):
            year, month, day = int(match["year"]), match["month"], match.groupdict().get("day")
            if len(match["year"]) == 2:
                year += 2000 if year < 69 else 1900
            try:
                found = date(year, MONTH_NUMBERS.get(month) or int(month), int(day or 1))
            except ValueError:
                return nan
            return float(found.toordinal() - EPOCH)
    return nan


@lru_cache(1 << 17)
def _time(text: str) -> tuple[float, float | None]:
    match = TIME.fullmatch(text)
    if not match:
        return nan, None
    hour = int(match["hour"])
    if match["half"]:
        hour = hour % 12 + 12 * (match["half"] == "pm")
    second = float((match["second"] or "0").replace(",", "."))
    time = (3600 * hour + 60 * int(match["minute"]) + second) / SECONDS
    if not (match["utc"] or match["sign"]):
        return time, None
    ahead = (3600 * int(match["hours"] or 0) + 60 * int(match["minutes"] or 0)) / SECONDS
    return time, -ahead if match["sign"] == "-" else ahead
