"""Cells of any type as text, and the ways of writing that a cell has no value."""

import polars as pl

# Letter case matters here: "Na" is sodium and "Nan" a name.
MISSING = frozenset(
    {"", "?", "NA", "na", "N/A", "n/a", "N/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "NaT"}
    | {"NULL", "null", "Null", "\\N"}
)
# Among numbers and dates these are gaps too, but as categories and labels they are real.
NO_VALUE = MISSING | {"-", "--", "\N{EN DASH}", "\N{EM DASH}", ".", "None", "none", "NONE"}


def holds_cells(series: pl.Series) -> bool:
    """False for lists, records, bytes and other things that are not single values."""
    return not (series.dtype.is_nested() or series.dtype in (pl.Binary, pl.Object))


def clean_text(series: pl.Series, missing: frozenset[str] = MISSING) -> pl.Series:
    """Trimmed text in its own letter case, null where missing. A native 1.0 gives "1"."""
    if not holds_cells(series):
        raise ValueError(f"column {series.name!r} holds {series.dtype}, not single values")
    if series.dtype == pl.Duration:
        series = series.dt.total_microseconds() / 1e6
    text = pl.first().cast(pl.String).str.strip_chars().str.normalize("NFC")
    if series.dtype.is_float():
        text = text.str.strip_suffix(".0")
    trimmed = series.to_frame().select(text).to_series()
    return trimmed.set(trimmed.is_in(missing).fill_null(False), None)


def read_categories(series: pl.Series) -> pl.Series:
    """Keys that are equal for every spelling of one category, null where missing."""
    if len(series) > 1000 and series.dtype == pl.String:  # each spelling once
        spellings = series.unique()
        return series.replace_strict(spellings, _keys(spellings), return_dtype=pl.String)
    return _keys(series)


def _keys(series: pl.Series) -> pl.Series:
    key = (
        pl.first()
        .str.normalize("NFKC")
        .str.to_lowercase()
        .str.replace_all("ß", "ss", literal=True)
        .str.replace_all(r"\s{2,}|[\t\n]", " ")
        .str.replace(r"^(-?\d+)\.0+$", "${1}")
    )
    return clean_text(series).to_frame().select(key).to_series()
