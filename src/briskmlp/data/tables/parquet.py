"""Parquet files, a batch at a time.

Arrow allows a time zone such as +05:30, at which polars panics unless a variable of the environment
tells it not to. So this module also runs as a program of its own, which copies such a file with
those times as text.
"""

import os
import re
import subprocess
import sys
from base64 import b64decode
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from .columns.dates import find_zone
from .columns.names import unique_names

ODD_ZONE = re.compile(rb"\x06\0\0\0[+-]\d\d:(?!00)\d\d")  # in Arrow's schema, after its length


def parquet_batches(path: Path, cells: int) -> Iterator[pl.DataFrame]:
    """Frames of about so many cells."""
    path.open("rb").close()  # for the system's own words on a missing file or a folder
    schema = pl.read_parquet_metadata(path.absolute()).get("ARROW:schema", "")
    if not ODD_ZONE.search(b64decode(schema)):
        yield from _batches(path, cells)
        return
    with TemporaryDirectory() as folder:
        copy, switch = Path(folder, "copy"), {"POLARS_IGNORE_TIMEZONE_PARSE_ERROR": "1"}
        command = [sys.executable, "-P", "-m", __name__, str(path), str(copy)]
        if subprocess.run(command, env=os.environ | switch, capture_output=True).returncode:
            raise OSError("its times cannot be read")
        yield from _batches(copy, cells)


def _scan(path: Path) -> pl.LazyFrame:
    table = pl.scan_parquet(path.absolute(), glob=False)
    return table.select(pl.exclude(r"^__index_level_\d+__$"))  # pandas' row labels


def _batches(path: Path, cells: int) -> Iterator[pl.DataFrame]:
    table = _scan(path)
    step = max(1, cells // max(1, len(table.collect_schema())))
    for offset in range(0, table.select(pl.len()).collect().item(), step):
        batch = table.slice(offset, step).collect()
        batch.columns = unique_names(batch.columns)
        yield batch


def _copy_with_times_as_text(path: Path, copy: Path) -> None:
    table = _scan(path)
    for j, dtype in enumerate(table.collect_schema().dtypes()):
        if isinstance(dtype, pl.Datetime) and (zone := dtype.time_zone) and zone[0] in "+-":
            utc = pl.nth(j).to_physical().cast(pl.Datetime(dtype.time_unit))
            clock = utc + find_zone(zone).utcoffset(None)
            table = table.with_columns(clock.dt.to_string(f"%FT%T%.f{zone}"))
    table.sink_parquet(copy)


if __name__ == "__main__":
    _copy_with_times_as_text(*map(Path, sys.argv[1:]))
