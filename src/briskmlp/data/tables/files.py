"""Table files as polars frames: delimited text, spreadsheets, Parquet and NumPy's .npy."""

import gzip
import os
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from tokenize import TokenError

import numpy as np
import polars as pl
from polars.exceptions import PanicException, PolarsError

from .delimited import delimited_batches
from .frames import as_frame
from .layout import Hints
from .names import find_column, match_columns
from .rows import data_rows

__all__ = ["find_column", "match_columns", "read_batches", "read_table"]

SPREADSHEETS = {".xls", ".xlsx", ".xlsm", ".xlsb", ".ods"}
PARQUET = {".parquet", ".pq"}
JSON = {".json", ".jsonl", ".ndjson"}
BATCH_CELLS = 4_000_000
DAMAGE = (EOFError, zlib.error, gzip.BadGzipFile, PolarsError, PanicException)


def read_batches(
    path: str | Path,
    *,
    names: Sequence[str] | None = None,
    target: str | None = None,
    header: bool | None = None,
) -> Iterator[pl.DataFrame]:
    """Yield a file's rows in order, some tens of megabytes at a time, and never an empty frame.

    Text gives String columns; spreadsheets and Parquet keep their own types. `names` are the
    columns that a model was trained on, in their file's order, and `target` is the one among them
    that this file may lack. They identify the header, or name the columns if there is none.
    `header` overrules the guess at whether there is one.
    """
    path, hints, rows = Path(path), Hints(names, target, header), 0
    suffix = path.suffix.lower()
    try:
        if suffix in PARQUET:
            batches = _parquet_batches(path)
        elif suffix == ".npy":
            batches = _npy_batches(path)
        elif suffix in JSON:
            raise ValueError("JSON is not read as a table; save it as CSV or Parquet")
        elif suffix in SPREADSHEETS:
            from .sheets import read_sheet

            sheet = read_sheet(path, hints)
            batches = data_rows(lambda: [sheet])
        else:
            batches = data_rows(lambda: delimited_batches(path, hints))
        for batch in batches:
            rows += batch.height
            if batch.height:
                yield batch
        if not rows:
            raise ValueError("the table has no rows of data")
    except UnicodeError:
        raise ValueError(f"{path}: the text changes its encoding after row {rows:,}") from None
    except DAMAGE as error:
        raise ValueError(f"{path}: {_damaged(error)}") from None
    except OSError as error:
        raise ValueError(f"{path}: {error.strerror or _damaged(error)}") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def read_table(
    path: str | Path,
    *,
    names: Sequence[str] | None = None,
    target: str | None = None,
    header: bool | None = None,
) -> pl.DataFrame:
    """All the batches of `read_batches` as one frame."""
    return pl.concat(read_batches(path, names=names, target=target, header=header))


def _parquet_batches(path: Path) -> Iterator[pl.DataFrame]:
    path.open("rb").close()  # for the system's own words on a missing file or a folder
    # Arrow allows a zone such as +05:30, at which polars otherwise panics.
    os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")
    table = pl.scan_parquet(path.absolute(), glob=False)
    table = table.select(pl.exclude(r"^__index_level_\d+__$"))  # pandas' row labels
    step = max(1, BATCH_CELLS // max(1, len(table.collect_schema())))
    for offset in range(0, table.select(pl.len()).collect().item(), step):
        yield pl.DataFrame({c.name: _plain_type(c) for c in table.slice(offset, step).collect()})


def _plain_type(column: pl.Series) -> pl.Series:
    """Times in UTC, and an extension type, such as pandas' periods, as what it stores."""
    if getattr(column.dtype, "time_zone", None):
        return column.dt.convert_time_zone("UTC")
    return column.ext.storage() if hasattr(column.dtype, "ext_storage") else column


def _npy_batches(path: Path) -> Iterator[pl.DataFrame]:
    try:
        array = np.lib.format.open_memmap(path, "r")
    except (ValueError, SyntaxError, TypeError, OverflowError, TokenError) as error:
        if "Python objects" in str(error):
            raise ValueError("expected rows of numbers, not Python objects") from None
        raise ValueError(_damaged(error)) from None
    if path.stat().st_size > array.offset + array.nbytes:
        raise ValueError("more data follows the first array; save all the rows as one array")
    if array.ndim != 2 or array.dtype.kind not in "biuf":
        raise ValueError(f"expected rows of numbers, not {array.dtype} of shape {array.shape}")
    step = max(1, BATCH_CELLS // max(1, array.shape[1]))
    for offset in range(0, len(array), step):
        yield as_frame(np.asfortranarray(array[offset : offset + step]))


def _damaged(error: Exception) -> str:
    reason = str(error).partition("\n")[0]
    return f"the file is damaged, cut short or not what its name says ({reason})"
