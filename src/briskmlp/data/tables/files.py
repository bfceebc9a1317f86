"""Table files as polars frames: delimited text, spreadsheets, Parquet and NumPy's .npy."""

import gzip
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tokenize import TokenError

import numpy as np
import polars as pl
from polars.exceptions import PanicException, PolarsError

from .columns.names import numbered_names
from .delimited import read_delimited
from .layout import Hints
from .parquet import parquet_batches
from .rows import data_rows

SPREADSHEETS = {".xls", ".xlsx", ".xlsm", ".xlsb", ".ods"}
PARQUET = {".parquet", ".pq"}
JSON = {".json", ".jsonl", ".ndjson"}
BATCH_CELLS = 4_000_000
BAD_PACKING = (EOFError, zlib.error, gzip.BadGzipFile, lzma.LZMAError, zipfile.BadZipFile)
DAMAGE = (*BAD_PACKING, PolarsError, PanicException)


class TableFileError(ValueError):
    """A file cannot be read as a table. The message starts with its path."""


@dataclass
class TableFile:
    """A file that can be read several times. Reading it fills in `separator` and `notes`."""

    path: Path
    hints: Hints = field(default_factory=Hints)
    separator: str = ""  # between the cells of a text file
    notes: list[str] = field(default_factory=list)  # for the user, on what was passed over

    def batches(self) -> Iterator[pl.DataFrame]:
        """Yield the rows in order, some tens of megabytes at a time, and never an empty frame.

        Text gives String columns; spreadsheets and Parquet keep their own types.
        """
        path, rows = self.path, 0
        try:
            for batch in self._read():
                rows += batch.height
                if batch.height:
                    yield batch
            if not rows:
                raise ValueError("the table has no rows of data")
        except UnicodeError:
            charset = self.hints.charset or "in one charset"
            cause = f"the text is not {charset} throughout: name its charset with --charset"
            raise TableFileError(f"{path}: {cause}") from None
        except DAMAGE as error:
            raise TableFileError(f"{path}: {_damaged(error)}") from None
        except OSError as error:
            raise TableFileError(f"{path}: {error.strerror or _damaged(error)}") from None
        except ValueError as error:
            raise TableFileError(f"{path}: {error}") from None

    def _read(self) -> Iterator[pl.DataFrame]:
        suffix = self.path.suffix.lower()
        if suffix in PARQUET:
            read = partial(parquet_batches, self.path, BATCH_CELLS)
            return data_rows(read, self._tell, by_hand=False)
        if suffix == ".npy":
            return _npy_batches(self.path)
        if suffix in JSON:
            raise ValueError("JSON is not read as a table; save it as CSV or Parquet")
        if suffix in SPREADSHEETS:
            from .sheets import read_sheet

            sheet = read_sheet(self.path, self.hints, self._tell)
            return data_rows(lambda: [sheet], self._tell)
        return data_rows(self._text_batches, self._tell)

    def _text_batches(self) -> Iterator[pl.DataFrame]:
        self.separator, batches = read_delimited(self.path, self.hints)
        return batches

    def _tell(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)


def _npy_batches(path: Path) -> Iterator[pl.DataFrame]:
    try:
        array = np.lib.format.open_memmap(path, "r")
    except (ValueError, SyntaxError, TypeError, OverflowError, TokenError) as error:
        raise ValueError(f"it holds no plain numbers, or {_damaged(error)}") from None
    if path.stat().st_size > array.offset + array.nbytes:
        raise ValueError("more data follows the first array; save all the rows as one array")
    if array.ndim != 2 or array.dtype.kind not in "biuf":
        raise ValueError(f"expected rows of numbers, not {array.dtype} of shape {array.shape}")
    step = max(1, BATCH_CELLS // max(1, array.shape[1]))
    for offset in range(0, len(array), step):
        dtype = np.float64 if array.dtype.kind == "f" else array.dtype.newbyteorder("=")
        rows = np.asfortranarray(array[offset : offset + step], dtype)
        yield pl.DataFrame(dict(zip(numbered_names(array.shape[1]), rows.T, strict=True)))


def _damaged(error: Exception) -> str:
    reason = str(error).partition("\n")[0]
    return f"the file is damaged, cut short or not what its name says ({reason})"
