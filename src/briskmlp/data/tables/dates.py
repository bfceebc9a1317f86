"""Dates as people write them, to days since 1970-01-01. Times with a zone become UTC."""

import re
from collections.abc import Callable
from datetime import date
from functools import partial
from math import nan

import numpy as np
import polars as pl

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
    r"(?P<hour>[01]?\d|2[0-4]):(?P<minute>[0-5]\d)(?::(?P<second>[0-6]\d(?:\.\d+)?))?"
    r" ?(?P<half>[ap]m)? ?(?:z|utc|gmt)?(?:(?P<sign>[+-])(?P<hours>\d\d):?(?P<minutes>\d\d)?)?"
)


def date_readings(text: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    """Each cell read month first, and day first; NaN where it cannot be."""
    text = text.str.normalize("NFKC").str.to_lowercase()
    parts = text.str.replace(r"(?:t|,? +)(\d\d?:)", "\0${1}").str.splitn("\0", 2).struct.unnest()
    days, times = parts.get_columns()
    time = _read_each(times.fill_null("0:00"), _time)
    return (
        _read_each(days, partial(_day, MONTH_FIRST)) + time,
        _read_each(days, partial(_day, DAY_FIRST)) + time,
    )


def native_days(series: pl.Series) -> np.ndarray:
    """A Date or Datetime column as days."""
    return series.dt.epoch("us").cast(pl.Float64).to_numpy() / 86_400e6


def _read_each(text: pl.Series, read: Callable[[str], float]) -> np.ndarray:
    """Read each distinct text once: a million timestamps hold few days and few times of day."""
    distinct = text.drop_nulls().unique()
    values = pl.Series([read(cell) for cell in distinct], dtype=pl.Float64)
    return text.replace_strict(distinct, values, default=nan, return_dtype=pl.Float64).to_numpy()


def _day(patterns: list[str], text: str) -> float:
    text = WEEKDAY.sub("", text)
    for pattern in patterns:
        if match := re.fullmatch(pattern, text):
            year, month, day = int(match["year"]), match["month"], match.groupdict().get("day")
            if len(match["year"]) == 2:
                year += 2000 if year < 69 else 1900
            try:
                found = date(year, MONTH_NUMBERS.get(month) or int(month), int(day or 1))
            except ValueError:
                return nan
            return found.toordinal() - EPOCH
    return nan


def _time(text: str) -> float:
    match = TIME.fullmatch(text)
    if not match:
        return nan
    hour = int(match["hour"])
    if match["half"]:
        hour = hour % 12 + 12 * (match["half"] == "pm")
    zone = 60 * int(match["hours"] or 0) + int(match["minutes"] or 0)
    minutes = 60 * hour + int(match["minute"]) + (zone if match["sign"] == "-" else -zone)
    return (60 * minutes + float(match["second"] or 0)) / 86_400
