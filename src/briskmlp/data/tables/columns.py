"""Working out what a column holds: numbers, dates, categories, or nothing to learn from."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from .cells import NO_VALUE, clean_text, holds_cells, read_categories
from .dates import date_readings
from .numbers import number_readings, points_group_thousands, shared_unit
from .values import Column, count_sole_readings, native_kind, read_leniently, read_numbers

__all__ = [
    "Column",
    "clean_text",
    "infer_column",
    "infer_columns",
    "read_categories",
    "read_numbers",
]

SAMPLE_CELLS = 2000  # enough to learn a spelling; strays are then sought in every cell
MAX_STRAYS = 1000
ZERO_PADDED = r"^0[0-9]+$"
MAYBE_VALUE = r"(?i)[0-9]|^(true|false)$"
DECIMAL_POINT = r"^-?([0-9]*\.([0-9]{0,2}|[0-9]{4,})|(0|[0-9]{4,})?\.[0-9]+)$"  # not 1.234
IDENTIFIER_NAME = re.compile(
    r"(.* )?(id|uuid|guid|key|no|nr)|id .*|unnamed \d+|#|index|idx|instant|number|rownames"
    r"|(row|line|record|serial|case|obs|observation)( ?(id|index|num|number))?"
    r"|(customer|user|client|patient|passenger|order|product|item|sample) ?(id|number)"
)


def infer_columns(frame: pl.DataFrame, *, target: str | None = None) -> list[Column]:
    """Describe every column, letting those that show a decimal comma settle those in doubt."""
    columns = [infer_column(series, target=series.name == target) for series in frame]
    numbers = (frame[column.name] for column in columns if column.kind == "number")
    if not any(c.decimal_comma for c in columns) or any(map(_shows_decimal_point, numbers)):
        return columns
    return [
        infer_column(series, target=series.name == target, decimal_comma=True)
        if column.kind == "number" and not column.decimal_comma
        else column
        for series, column in zip(frame, columns, strict=True)
    ]


def infer_column(series: pl.Series, *, target: bool = False, decimal_comma: bool = False) -> Column:
    """Describe a column from its cells, or from a sample drawn across them.

    A target is never an identifier or a constant. `decimal_comma` settles a column that reads
    either way, such as one of 1,234 and 5,678.
    """
    if not holds_cells(series) and not target:
        return Column(series.name, "identifier", note=f"holds {series.dtype}")
    kind = native_kind(series)
    column = Column(series.name, kind) if kind else _learn_spelling(series, decimal_comma)
    if column.kind == "category":
        return column if target else _check_categories(series, column)
    values, unreadable = read_leniently(series, column)
    present = values[~np.isnan(values)]
    if len(unreadable):
        words = clean_text(series.gather(unreadable))
        if not kind and not _are_strays(words, present):
            note = f"has {column.kind}s, but too many cells like {words[0][:60]!r}"
            column = Column(series.name, "category", note=note)
            return column if target else _check_categories(series, column)
        column = replace(column, strays=tuple(words.unique().sort()))
    if not target and (not len(present) or (len(present) == len(values) and not np.ptp(present))):
        return Column(series.name, "constant")
    if column.kind == "date":
        return column
    if not target and _is_named_key(series.name, pl.Series(present)) and not (present % 1).any():
        return Column(series.name, "identifier")
    return replace(column, small=bool(np.abs(present).max(initial=0) < 100))


def _learn_spelling(series: pl.Series, decimal_comma: bool) -> Column:
    """The likeliest kind for a column of text, with the way that it is written."""
    category = Column(series.name, "category")
    if series.dtype in (pl.Categorical, pl.Enum):
        return category
    text = _sample(series)
    if text.str.contains(ZERO_PADDED).any() or not text.str.contains(MAYBE_VALUE).any():
        return category
    if not text.cast(pl.Float64, strict=False).null_count():  # the common cases, at once
        if _shows_decimal_point(text):
            return Column(series.name, "number")
        if not text.str.contains(".", literal=True).any():
            return Column(series.name, "number", decimal_comma=decimal_comma)

    unit = shared_unit(text)
    point, comma = number_readings(text, unit)
    numbers = _count_readable(point, comma)
    dates = _count_readable(*date_readings(text)) if numbers < len(text) else 0
    if max(numbers, dates) <= len(text) / 10:
        return category
    if dates > numbers:  # every cell is looked at, since a single 13th settles the order
        only_month, only_day = count_sole_readings(*date_readings(clean_text(series.unique())))
        order = only_day > 0 if bool(only_month) != bool(only_day) else None
        return Column(series.name, "date", day_first=order)

    only_point, only_comma = count_sole_readings(point, comma)
    column = Column(series.name, "number", unit=unit)
    if only_point or only_comma:
        return replace(column, decimal_comma=only_comma > only_point)
    column = replace(column, decimal_comma=decimal_comma or points_group_thousands(text))
    in_doubt = text.filter(np.abs(point - comma) > 0).head(1)
    if len(in_doubt) and (column.decimal_comma or "," in in_doubt[0]):
        value = read_numbers(in_doubt, column)[0]
        return replace(column, note=f"{in_doubt[0]!r} is read as {value:g}")
    return column


def _shows_decimal_point(text: pl.Series) -> bool:
    return text.dtype == pl.String and text.str.contains(DECIMAL_POINT).any()


def _sample(series: pl.Series) -> pl.Series:
    """Cells that have a value, drawn from the whole column."""
    text = series.drop_nulls()
    if len(text) > SAMPLE_CELLS:
        few = _with_values(text.sample(SAMPLE_CELLS, seed=0).rechunk())
        if len(few) > SAMPLE_CELLS / 10:
            return few
    return _with_values(text).head(SAMPLE_CELLS)


def _with_values(text: pl.Series) -> pl.Series:
    if (
        text.dtype == pl.String
        and np.isfinite(text.cast(pl.Float64, strict=False).to_numpy()).all()
    ):
        return text  # bare numbers need no cleaning, which is most of the time for a wide table
    return clean_text(text, NO_VALUE).drop_nulls()


def _count_readable(usual: np.ndarray, other: np.ndarray) -> int:
    return int(np.count_nonzero(~(np.isnan(usual) & np.isnan(other))))


def _are_strays(words: pl.Series, values: np.ndarray) -> bool:
    """Whether words are slips among the values, rather than levels like the last of 1, 2, 3+."""
    distinct = words.n_unique()
    if len(words) <= 2:
        return len(words) < len(values)
    if len(np.unique(values)) <= 10:
        return len(words) <= len(values) / 20 and distinct <= MAX_STRAYS
    return distinct <= 5 or (len(words) <= len(values) / 5 and distinct <= MAX_STRAYS)


def _check_categories(series: pl.Series, column: Column) -> Column:
    keys = read_categories(series)
    distinct = keys.n_unique()  # missing counts as one
    if distinct <= 1:
        return Column(column.name, "constant")
    if (len(keys) >= 20 and distinct > 0.7 * len(keys)) or _is_named_key(column.name, keys):
        return replace(column, kind="identifier")
    return column


def _is_named_key(name: str, values: pl.Series) -> bool:
    """Values alone cannot tell a row counter from x = 0, 1, 2, so the name has to agree."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\s_.:-]+", " ", name).strip().lower()
    return bool(IDENTIFIER_NAME.fullmatch(words)) and values.n_unique() > 0.95 * len(values) > 2
