"""Writing CSV that a spreadsheet cannot take for formulas."""

from pathlib import Path
from typing import BinaryIO

import polars as pl

from .columns.names import unique_names

HARMLESS = r"^[+-]((\d+\.?\d*|\.\d+)([eE][+-]?\d+)?)?$"  # a signed number, or a sign alone
# A spreadsheet that is set to semicolons or tabs starts a new cell after each.
FORMULA = r'(^|[;\t\r\n])([\s"]*[=+\-@\x{ff1d}\x{ff0b}\x{ff0d}\x{ff20}])'


def write_csv(frame: pl.DataFrame, file: BinaryIO | Path, header: bool = True) -> None:
    """Write UTF-8 CSV, with an apostrophe before any text that could start a formula."""
    names = unique_names(_defused(pl.Series(frame.columns, dtype=pl.String)))
    columns = map(_writable, frame)
    pl.DataFrame(dict(zip(names, columns, strict=True))).write_csv(file, include_header=header)


def _writable(column: pl.Series) -> pl.Series:
    is_text = column.dtype in (pl.String, pl.Categorical, pl.Enum)
    return _defused(column.cast(pl.String)) if is_text else column


def _defused(text: pl.Series) -> pl.Series:
    return text.zip_with(text.str.contains(HARMLESS), text.str.replace_all(FORMULA, "${1}'${2}"))
