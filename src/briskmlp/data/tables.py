"""Table files as polars frames: delimited text, spreadsheets, Parquet and NumPy's .npy."""

import gzip
import logging
import zlib
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from .delimited import delimited_batches
from .frames import as_frame
from .layout import SAMPLE_ROWS, Hints, Row, find_layout
from .names import find_column, match_columns
from .numbers import number_readings

__all__ = ["find_column", "match_columns", "read_batches", "read_table"]

SPREADSHEETS = {".xls", ".xlsx", ".xlsm", ".xlsb", ".ods"}
PARQUET = {".parquet", ".pq"}
MAX_SPREADSHEET_BYTES = 250 << 20
BATCH_CELLS = 4_000_000
TOTAL = r"(?i)^\s*((grand )?totals?|sum)\b"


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
        else:
            read = _sheet_batches if suffix in SPREADSHEETS else delimited_batches
            batches = (_without_totals(_without_empty_rows(frame)) for frame in read(path, hints))
        for batch in batches:
            rows += batch.height
            if batch.height:
                yield batch
        if not rows:
            raise ValueError("the table has no rows of data")
    except UnicodeError:
        raise ValueError(f"{path}: the text changes its encoding after row {rows:,}") from None
    except (EOFError, zlib.error, gzip.BadGzipFile, pl.exceptions.PolarsError) as error:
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
    table = pl.scan_parquet(path.absolute(), glob=False)
    table = table.select(pl.exclude(r"^__index_level_\d+__$"))  # pandas' row labels
    step = max(1, BATCH_CELLS // max(1, len(table.collect_schema())))
    for offset in range(0, table.select(pl.len()).collect().item(), step):
        yield table.slice(offset, step).collect()


def _npy_batches(path: Path) -> Iterator[pl.DataFrame]:
    array = np.lib.format.open_memmap(path, "r")
    if array.ndim != 2 or array.dtype.kind not in "biuf":
        raise ValueError(f"expected rows of numbers, not {array.dtype} of shape {array.shape}")
    step = max(1, BATCH_CELLS // max(1, array.shape[1]))
    for offset in range(0, len(array), step):
        yield as_frame(np.asfortranarray(array[offset : offset + step]))


def _sheet_batches(path: Path, hints: Hints) -> Iterator[pl.DataFrame]:
    """The first sheet of several columns, or else the longest: a cover note is not the table."""
    import fastexcel

    if path.stat().st_size > MAX_SPREADSHEET_BYTES:
        limit = f"{MAX_SPREADSHEET_BYTES >> 20} MB"
        raise ValueError(f"spreadsheets are limited to {limit}; save it as CSV or Parquet")
    logging.getLogger("fastexcel").setLevel(logging.ERROR)  # it warns of every empty column
    try:
        book = fastexcel.read_excel(path)
        load = partial(book.load_sheet, header_row=None)
        chosen = ""
        sample: list[Row] = []
        for sheet in book.sheet_names:
            top = load(sheet, skip_rows=0, n_rows=SAMPLE_ROWS, dtypes="string").to_polars()
            rows = [[(cell or "").strip() for cell in row] for row in top.rows()]
            if top.width > 1 or len(rows) > len(sample):
                chosen, sample = sheet, rows
            if top.width > 1:
                break
        start, names = find_layout(sample, hints)
        if start < len(sample):
            cells = load(chosen, skip_rows=start, schema_sample_rows=None).to_polars()
            yield pl.DataFrame(dict(zip(names, cells.get_columns(), strict=False)))
    except fastexcel.FastExcelError as error:
        raise ValueError(_damaged(error)) from None


def _damaged(error: Exception) -> str:
    reason = str(error).partition("\n")[0]
    return f"the file is damaged, cut short or not what its name says ({reason})"


def _without_empty_rows(frame: pl.DataFrame) -> pl.DataFrame:
    empty = pl.repeat(True, frame.height, eager=True)
    for column in frame:
        blank = column.str.strip_chars() == "" if column.dtype == pl.String else column.is_null()
        empty &= blank.fill_null(True)
        if not empty.any():
            return frame
    return frame.filter(~empty)


def _without_totals(frame: pl.DataFrame) -> pl.DataFrame:
    """Drop a last row that says "Total" and holds the sum of a column."""
    if frame.height < 3 or not pl.Series(map(str, frame.row(-1))).str.contains(TOTAL).any():
        return frame
    for column in frame:
        for values in number_readings(column.cast(pl.String)):
            if values[-1] and np.isclose(np.nansum(values[:-1]), values[-1], rtol=1e-3):
                return frame.head(-1)
    return frame
