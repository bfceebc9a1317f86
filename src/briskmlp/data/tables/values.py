"""A column's learned description, and reading its cells by it."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Literal, get_args

import numpy as np
import polars as pl

from .cells import NO_VALUE, clean_text
from .dates import date_readings, native_days
from .numbers import has_percent_sign, number_readings, plain_numbers

DOTTED_DATE = r"\d\. ?\d\d?\."
Kind = Literal["number", "category", "date", "identifier", "constant"]


@dataclass(frozen=True)
class Column:
    """What training learned about a column. Models leave out identifiers and constants."""

    name: str
    kind: Kind
    decimal_comma: bool = False
    small: bool = False  # every number was below 100, so a later 1,234 or 1.234 is no thousand
    unit: str = ""  # written after the numbers, as in "12 kg"
    day_first: bool | None = None  # None: no date showed an order
    strays: tuple[str, ...] = ()  # words among the numbers or dates, which are read as missing
    note: str = ""  # a judgement that the user should hear about

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"strays": list(self.strays)}

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "Column":
        try:
            column = cls(**fields)
            column = replace(column, strays=tuple(column.strays))
        except TypeError as error:
            raise ValueError(f"not the description of a column: {error}") from None
        if column.kind not in get_args(Kind):
            raise ValueError(f"column {column.name!r} is of the unknown kind {column.kind!r}")
        return column


def read_numbers(
    series: pl.Series, column: Column, *, first_row: int = 1, strict: bool = True
) -> np.ndarray:
    """A number or date column as float64, NaN where missing; dates as days since 1970-01-01.

    An unreadable cell that is not one of the column's strays is an error, which counts rows from
    `first_row`. With `strict` off it is missing too: for rows that training's sample passed over.
    """
    values, unreadable = read_leniently(series, column, first_row)
    if strict and len(unreadable):
        cells = clean_text(series.gather(unreadable))
        new = ~cells.str.to_lowercase().is_in([stray.lower() for stray in column.strays])
        if new.any():
            index = new.arg_true()[0]
            place = _place(column, first_row + unreadable[index], cells[index])
            raise ValueError(f"{place} {_complaint(column, cells[index])}")
    return values


def read_leniently(
    series: pl.Series, column: Column, first_row: int = 1
) -> tuple[np.ndarray, np.ndarray]:
    """The values, and the indices of the cells that are neither readable nor missing."""
    values, unreadable = _read(series, column, first_row)
    if column.unit == "%":
        # A spreadsheet holds 12% as 0.12, so fractions alone may be on either scale.
        bare = np.flatnonzero(~has_percent_sign(series) & (np.abs(values) > 0))
        if (np.abs(values[bare]) <= 1).all():
            values[bare] = np.nan
            unreadable = np.union1d(unreadable, bare)
    return values, unreadable


def _read(series: pl.Series, column: Column, first_row: int) -> tuple[np.ndarray, np.ndarray]:
    values = _read_directly(series, column)
    if values is not None:
        infinite = np.flatnonzero(np.isinf(values))
        values[infinite] = np.nan
        return values, infinite
    text = clean_text(series, NO_VALUE)
    if column.kind == "date":
        usual, other = date_readings(text)
        learned = column.day_first
        if learned is None and text.str.contains(DOTTED_DATE).all():
            learned = True  # as nearly all who write dates with dots mean them
    else:
        usual, other = number_readings(text, column.unit)
        learned = column.decimal_comma
    # The cells' own spelling overrules the learned one only where they all agree on it.
    only_usual, only_other = count_sole_readings(usual, other)
    use_other = bool(only_other) if bool(only_usual) != bool(only_other) else learned
    ambiguous = np.abs(usual - other) > 0
    if use_other is None and ambiguous.any():
        index = int(ambiguous.argmax())
        raise ValueError(
            f"{_place(column, first_row + index, text[index])} could be day first or month first;"
            " write the dates as year-month-day"
        )
    values = np.where(np.isnan(usual) | (bool(use_other) & ~np.isnan(other)), other, usual)
    if column.small and not (only_usual or only_other):
        values = np.where(np.abs(usual) < np.abs(other), usual, other)
    return values, np.flatnonzero(np.isnan(values) & text.is_not_null().to_numpy())


def count_sole_readings(usual: np.ndarray, other: np.ndarray) -> tuple[int, int]:
    """How many cells make sense only in the usual spelling, and how many only in the other."""
    no_usual, no_other = np.isnan(usual), np.isnan(other)
    return int((no_other & ~no_usual).sum()), int((no_usual & ~no_other).sum())


def native_kind(series: pl.Series) -> Kind | None:
    """Whether the series' own type makes it a number or a date."""
    if series.dtype.is_numeric() or series.dtype in (pl.Boolean, pl.Duration, pl.Time):
        return "number"
    return "date" if series.dtype.is_temporal() else None


def _read_directly(series: pl.Series, column: Column) -> np.ndarray | None:
    """The values of a column that has no spelling to work out."""
    if column.kind == "date":
        return native_days(series) if native_kind(series) == "date" else None
    if series.dtype == pl.String:
        return plain_numbers(series, column.decimal_comma)
    if native_kind(series) != "number":
        return None
    if series.dtype.is_temporal():
        series = series.cast(pl.Duration("us")).dt.total_microseconds() / 1e6
    return series.cast(pl.Float64).to_numpy(writable=True)


def _complaint(column: Column, cell: str) -> str:
    if column.kind == "date":
        return "is not a date"
    if column.unit == "%" and "%" not in cell:
        return "is not a percentage: write it with a % sign, as in training"
    if column.unit != "%" and "%" in cell:
        return "has a % sign, which training did not: write it as a plain number on that scale"
    return "is not a finite number"


def _place(column: Column, row: int, cell: str) -> str:
    return f"column {column.name!r}, row {row}: {cell[:60]!r}"
