"""Numbers as people write them: 1,234.5 or 1.234,5, with currency signs, brackets and units."""

import re

import numpy as np
import polars as pl

from .cells import NO_VALUE, clean_text

DECORATION = r"\s*(?:(?:us|r|a|c|nz|hk)?\p{Sc}|\b(?:usd|eur|gbp|chf)\b)\s*"
UNIT = r"\d(?: ?([\p{L}°][\p{L}°/]{1,11}[23]?)| (\p{L}[23]?))$"
MULTIPLES = {"k", "thousand", "lakh", "crore", "mn", "mio", "million", "bn", "billion"}


def plain_numbers(text: pl.Series, decimal_comma: bool) -> np.ndarray | None:
    """The quick way, for text with nothing but bare numbers and gaps; otherwise None."""
    if decimal_comma:
        if (text.str.contains(".", literal=True) & (text != ".")).any():
            return None
        text = text.str.replace(",", ".", literal=True)
    numbers = text.cast(pl.Float64, strict=False)
    if numbers.null_count() > text.null_count():
        text = text.str.strip_chars()
        numbers = text.cast(pl.Float64, strict=False)
        if not text.filter(numbers.is_null()).is_in(NO_VALUE).all():
            return None
    return numbers.to_numpy(writable=True)


def number_readings(text: pl.Series, unit: str = "") -> tuple[np.ndarray, np.ndarray]:
    """Each cell read with a decimal point, and with a decimal comma; NaN where it cannot be."""
    text = _folded(text)
    text = text.str.replace(r"\s*%\s*", "") if unit == "%" else text.str.strip_suffix(unit)
    bare = (
        text.str.replace_all(DECORATION, "")
        .str.strip_chars()
        .str.replace("[\N{MINUS SIGN}\N{EN DASH}]", "-")
        .str.replace(r"^\((.+)\)$|^(.+)-$", "-${1}${2}")
        .replace({"true": "1", "false": "0"})
    )
    return _read(bare, decimal=".", thousands=","), _read(bare, decimal=",", thousands=".")


def shared_unit(text: pl.Series) -> str:
    """The unit that follows most cells, as in "12 kg", if no cell has another; or any cell's %."""
    if has_percent_sign(text).any():
        return "%"
    groups = _folded(text).str.extract_groups(UNIT).struct.unnest()
    units = groups.select(pl.coalesce(pl.all())).to_series().drop_nulls()
    if units.n_unique() != 1 or 2 * len(units) <= len(text):
        return ""
    # Beside "1.2 million", a bare 950000 is not in millions.
    return "" if units[0] in MULTIPLES and len(units) < len(text) else units[0]


def has_percent_sign(series: pl.Series) -> np.ndarray:
    return _folded(clean_text(series)).str.contains("%").fill_null(False).to_numpy()


def points_group_thousands(text: pl.Series) -> bool:
    """Whether cells like 1.234 are whole numbers, as a 950 among them and no 1.23 would show."""
    marked = text.filter(text.str.contains(".", literal=True))
    return (
        marked.n_unique() >= 5
        and text.str.contains(r"^-?[1-9]\d\d$").any()
        and not text.str.contains(r"\d{4}").any()
    )


def _folded(text: pl.Series) -> pl.Series:
    text = text.str.replace(r"(\d)(\p{No})", "${1}^${2}")  # or NFKC would make 10² into 102
    return text.str.normalize("NFKC").str.strip_chars().str.to_lowercase()


def _read(bare: pl.Series, decimal: str, thousands: str) -> np.ndarray:
    mark, point = f"[{thousands} '\N{RIGHT SINGLE QUOTATION MARK}]", re.escape(decimal)
    grouped = rf"[1-9]\d{{0,2}}(?:(?:{mark}\d{{3}})+|(?:,\d\d)+,\d{{3}})"  # 1,234,567 or 12,34,567
    valid = bare.str.contains(rf"^[+-]?(?:\d*|{grouped})(?:{point}\d*)?(?:e[+-]?\d+)?$")
    plain = bare.str.replace_all(mark, "").str.replace(point, ".")
    numbers = plain.cast(pl.Float64, strict=False).to_numpy()
    return np.where(valid.fill_null(False).to_numpy() & np.isfinite(numbers), numbers, np.nan)
