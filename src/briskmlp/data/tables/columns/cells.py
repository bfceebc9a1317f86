"""A column's cells, whichever library holds them, and the ways of writing that one is missing."""

import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta, tzinfo
from functools import cached_property
from typing import Any

import numpy as np

from .dates import find_zone

# Letter case matters here: "Na" is sodium and "Nan" a name.
MISSING = frozenset(
    {"", "?", "NA", "na", "N/A", "n/a", "N/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "NaT"}
    | {"NULL", "null", "Null", "\\N"}
)
# Among numbers and dates these are gaps too, but as categories and labels they are real.
NO_VALUE = MISSING | {"-", "--", "\N{EN DASH}", "\N{EM DASH}", ".", "None", "none", "NONE"}
# NA is also Namibia and North America. A source that has no other way to write a gap, such as a
# CSV file without quotes, hands its NA over as this.
BARE_NA = "<NA>"
CONTAINERS = (list, tuple, dict, set, np.ndarray)
EXACT_INTEGERS = 2**53  # a float64 holds every whole number up to here


def as_text(cell: Any) -> str | None:
    """A cell as trimmed text in its own letter case, or None for a gap. A native 1.0 gives "1"."""
    if type(cell) is not str:
        if cell is None:
            return None
        if isinstance(cell, timedelta | np.timedelta64):
            cell = np.timedelta64(cell, "us") / np.timedelta64(1, "s")
        if isinstance(cell, bool | np.bool_):
            cell = str(cell).lower()
        elif isinstance(cell, float | np.floating):
            cell = str(cell + 0).removesuffix(".0")  # adding 0 takes the sign off -0.0
        else:
            cell = cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)
    text = unicodedata.normalize("NFC", cell.strip())
    return None if text in MISSING and text != "NA" else text


def cell_text(cell: Any) -> str | None:
    """`as_text`, where a list of tags is the text that lists them."""
    return as_text(", ".join(map(str, cell)) if isinstance(cell, CONTAINERS) else cell)


class Cells:
    """A column of Python objects. Subclasses give the same views of other libraries' columns."""

    zone: tzinfo | None = None  # of an `array` of times, which then holds them in UTC
    categorical = False  # whether the column's own type says that it holds categories

    def __init__(self, name: str, source: Any) -> None:
        self.name, self.source = name, source

    def __len__(self) -> int:
        return len(self.source)

    def tolist(self) -> Sequence[Any]:
        return self.source

    def item(self, row: int) -> Any:
        return self.source[row]

    @cached_property
    def array(self) -> np.ndarray | None:
        """The cells as NumPy's numbers or times, with NaN or NaT for gaps, if that is their type.

        Whole numbers with gaps are floats here, but stay exact in `distinct`.
        """
        types = self._types - {type(None)}
        numbers = all(issubclass(kind, int | float | np.floating | np.integer) for kind in types)
        if types and numbers and np.timedelta64 not in types:  # which NumPy counts as an integer
            with suppress(OverflowError):
                return np.array(self.tolist(), np.float64)
        return None

    @cached_property
    def distinct(self) -> tuple[Sequence[Any], np.ndarray]:
        """Values, and each row's index among them. Equal cells nearly always share an index."""
        cells = self.tolist()
        if not self._types <= {str, int, float, bool, type(None)}:
            return cells, np.arange(len(cells))  # equal times may differ in their zones
        places = {cell: place for place, cell in enumerate(dict.fromkeys(cells))}
        return list(places), np.fromiter(map(places.__getitem__, cells), np.intp, len(cells))

    def bare_numbers(self, whole: bool = False) -> np.ndarray | None:
        """A quick reading of text such as -1.5, or only -1 if `whole`, with NaN for other cells.

        None if the library has no quick way.
        """
        return None

    def take(self, rows: np.ndarray) -> "Cells":
        return Cells(self.name, list(map(self.item, rows.tolist())))

    def sample(self, count: int) -> list[Any]:
        """Up to `count` cells, evenly spread."""
        some = self if len(self) <= count else self.take(np.arange(count) * len(self) // count)
        return list(some.tolist())

    def forget(self) -> None:
        """Free what has been converted, which for all of a table's columns would add up."""
        for name in ("array", "distinct"):
            vars(self).pop(name, None)

    @cached_property
    def _types(self) -> set[type]:
        return set(map(type, self.tolist()))


class ArrayCells(Cells):
    """A NumPy array of numbers or times."""

    def tolist(self) -> Sequence[Any]:
        return self.array.tolist()

    def item(self, row: int) -> Any:
        return self.array[row].item()

    @cached_property
    def array(self) -> np.ndarray:
        kind = self.source.dtype.kind
        return self.source.astype(f"{kind}8[us]") if kind in "mM" else self.source

    @cached_property
    def distinct(self) -> tuple[Sequence[Any], np.ndarray]:
        values, places = np.unique(self.array, return_inverse=True)
        return values.tolist(), places


def array_cells(name: str, array: np.ndarray) -> Cells:
    if array.dtype.kind == "c":
        raise ValueError("Complex data not supported")
    return ArrayCells(name, array) if array.dtype.kind in "biufmM" else Cells(name, array.tolist())


class PandasCells(Cells):
    def __init__(self, name: str, source: Any) -> None:
        super().__init__(name, source)
        if getattr(getattr(source.dtype, "pyarrow_dtype", source.dtype), "tz", None):
            self.zone = source.dt.tz
        self.categorical = source.dtype.name == "category"

    def tolist(self) -> Sequence[Any]:
        return self.source.tolist()

    def item(self, row: int) -> Any:
        return self.source.array[row]

    @cached_property
    def array(self) -> np.ndarray | None:
        series, kind = self.source, self.source.dtype.kind
        if kind == "c":
            raise ValueError("Complex data not supported")
        if kind in "mM":
            series = series.dt.tz_convert(None) if self.zone else series
            return series.astype(f"{kind}8[us]").to_numpy()
        if kind in "biuf":
            return series.to_numpy(np.float64, na_value=np.nan)
        return None

    @cached_property
    def distinct(self) -> tuple[Sequence[Any], np.ndarray]:
        with suppress(TypeError):  # from a cell that cannot be hashed
            places, found = self.source.factorize()
            values = found.tolist()
            if self.source.dtype != object or set(map(type, values)) <= {str}:
                return [*values, None], np.where(places < 0, len(values), places)
        return Cells(self.name, self.tolist()).distinct


class PolarsCells(Cells):
    """Only casts and conversions are used: they run on the calling thread."""

    def __init__(self, name: str, source: Any) -> None:
        import polars as pl

        if hasattr(source.dtype, "ext_storage"):  # such as pandas' periods, from Parquet
            source = source.ext.storage()
        super().__init__(name, source)
        self.categorical = source.dtype in (pl.Categorical, pl.Enum)
        self.is_text = source.dtype == pl.String
        if zone := getattr(source.dtype, "time_zone", None):
            self.zone = find_zone(zone)

    def tolist(self) -> Sequence[Any]:
        return self.source.to_list()

    def item(self, row: int) -> Any:
        cell = self.source.item(row)
        return cell.to_list() if type(cell) is type(self.source) else cell

    @cached_property
    def array(self) -> np.ndarray | None:
        import polars as pl

        dtype = self.source.dtype
        if dtype.is_numeric() or dtype == pl.Boolean:
            return self.source.cast(pl.Float64).to_numpy()
        if dtype in (pl.Date, pl.Datetime, pl.Duration):
            return ArrayCells(self.name, self.source.to_numpy()).array
        return None

    @cached_property
    def distinct(self) -> tuple[Sequence[Any], np.ndarray]:
        import polars as pl

        if not (self.is_text or self.categorical):
            return Cells(self.name, self.tolist()).distinct
        categories = pl.Categories.random()  # private, so that its codes start at 0
        coded = self.source.cast(pl.String).cast(pl.Categorical(categories))
        values = categories.to_series().to_list()
        places = np.nan_to_num(coded.to_physical().to_numpy(), nan=len(values))
        return [*values, None], places.astype(np.intp)

    def bare_numbers(self, whole: bool = False) -> np.ndarray | None:
        import polars as pl

        if not self.is_text:
            return None
        numbers = self.source.cast(pl.Int64 if whole else pl.Float64, strict=False)
        return numbers.cast(pl.Float64).to_numpy()
