"""Table files of any size, a batch at a time. What does not fit in memory goes to disk."""

import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice

import numpy as np
import polars as pl

from briskmlp.data.tables.bags import Bags, BagsAppender, bags_of, with_bags
from briskmlp.data.tables.columns.column import Column
from briskmlp.data.tables.columns.frames import Table, as_table
from briskmlp.data.tables.columns.measures import Number
from briskmlp.data.tables.columns.names import match_columns
from briskmlp.data.tables.columns.spelling import settle
from briskmlp.data.tables.files import TableFile
from briskmlp.data.tables.rows import is_empty

# Columns are learned from a sample drawn from the whole file: so many cells, or so many rows if
# that is more. A very wide table's rows are held to four times the cells.
SAMPLE_CELLS, SAMPLE_ROWS = 2_000_000, 20_000
MOST_TEXT, MOST_RAW = 256 << 20, 200 << 20  # bytes of cells, and of raw rows, kept in memory
CELL_BYTES = 16  # that polars takes for a text, and leaves out of its estimate


class TableSource:
    """A file's batches. The first is read once, and all are if `kept` holds them."""

    def __init__(self, file: TableFile) -> None:
        batches = file.batches()
        top = list(islice(batches, 2))
        self.file, self.first = file, top[0]
        # Whether the columns were learned from this whole file alone, and so have its spelling.
        self.is_learned_from = False
        self.kept: list[pl.DataFrame] | None = top if len(top) == 1 else None
        self._unread: Iterable[pl.DataFrame] | None = chain(top, batches)

    def frames(self) -> Iterable[pl.DataFrame]:
        unread, self._unread = self._unread, None
        return self.kept or unread or self.file.batches()

    def spelled(self, columns: Sequence[Column], trained_with: str) -> list[Column]:
        """A model's columns as this file spells them. The separator is a hint at the spelling only
        if it is not the one that the model was `trained_with`."""
        if self.is_learned_from:
            return list(columns)
        separator = "" if self.file.separator == trained_with else self.file.separator
        sample = as_table(self.first)
        return settle(
            columns, sample, lambda: map(as_table, self.frames()), separator, trained=True
        )


def filled_rows(frame: pl.DataFrame) -> pl.DataFrame:
    empty = is_empty(frame)
    return frame.filter(~empty) if empty.any() else frame


def as_quick_table(frame: pl.DataFrame, columns: Sequence[Column]) -> Table:
    """The frame, with bare decimal commas already read: polars is ten times as quick at that."""
    names = [c.name for c in columns if isinstance(c, Number) and c.decimal_comma and not c.unit]
    series = frame.get_columns()
    for place in match_columns(frame.columns, names):
        text = series[place]
        if text.dtype == pl.String and not text.str.contains(".", literal=True).any():
            numbers = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
            if numbers.is_finite().sum() == text.count() and not (numbers.abs() > 1e15).any():
                series[place] = numbers
    return as_table(pl.DataFrame(series) if names else frame)


def draw_sample(
    sources: Sequence[TableSource],
) -> tuple[pl.DataFrame, Callable[[], Iterator[Table]] | None]:
    """An even sample of the files' rows and, unless it has them all, a way to go through all.

    The columns have the first file's names. The files keep their batches if all fit in memory.
    """
    names, random, share, size = sources[0].first.columns, np.random.default_rng(0), 1.0, 0
    sample: list[pl.DataFrame] = []

    def aligned(frame: pl.DataFrame) -> pl.DataFrame:
        if frame.columns == names:
            return filled_rows(frame)
        series = map(frame.to_series, match_columns(frame.columns, names))
        return filled_rows(pl.DataFrame(dict(zip(names, series, strict=True))))

    def thinned(frame: pl.DataFrame, share: float) -> pl.DataFrame:
        some = frame.filter(random.random(frame.height) < share)
        return pl.DataFrame.deserialize(some.serialize())  # a filter alone keeps all text alive

    rows = SAMPLE_CELLS // len(names)
    most = min(max(rows, SAMPLE_ROWS), max(4 * rows, 400))
    for source in sources:
        kept: list[pl.DataFrame] = []
        for batch in source.frames():
            size += int(batch.estimated_size()) + CELL_BYTES * batch.height * batch.width
            kept = [*kept, batch] if size <= MOST_TEXT else []
            sample.append(aligned(batch) if share == 1 else thinned(aligned(batch), share))
            if sum(frame.height for frame in sample) > most:
                sample, share = [thinned(frame, 0.5) for frame in sample], share / 2
        source.kept = kept or None

    def batches() -> Iterator[Table]:
        return (as_table(aligned(frame)) for source in sources for frame in source.frames())

    return pl.concat(sample, how="vertical_relaxed"), batches if share < 1 else None


class Store:
    """Values that are appended: in memory at first, and in a temporary file once they are many."""

    def __init__(self, most: int) -> None:
        self.most, self.dtype = most, np.dtype(np.float64)
        self.file = tempfile.SpooledTemporaryFile(most)  # noqa: SIM115 (`array` closes it)

    def append(self, values: np.ndarray) -> None:
        self.dtype = values.dtype
        self.file.write(values.data)

    def array(self) -> np.ndarray:
        with self.file as file:
            if file.tell() > self.most:
                file.flush()
                return np.memmap(file, self.dtype, "r")
            file.seek(0)
            return np.frombuffer(file.read(), self.dtype)


class RowStore:
    """The same for raw rows, with their texts' bags."""

    def __init__(self) -> None:
        self.rows = Store(MOST_RAW)
        self.appenders: dict[int, BagsAppender] = defaultdict(BagsAppender)
        self.bags: dict[int, dict[int, Store]] = defaultdict(
            lambda: defaultdict(partial(Store, MOST_RAW // 8))
        )

    def append(self, raw: np.ndarray) -> None:
        self.rows.append(raw)
        for j, bags in bags_of(raw).items():
            for place, array in enumerate(self.appenders[j].arrays(bags)):
                self.bags[j][place].append(array)

    def array(self, rows: int) -> np.ndarray:
        bags = {j: Bags.from_arrays(map(Store.array, own.values())) for j, own in self.bags.items()}
        return with_bags(self.rows.array().reshape(rows, -1), bags)
