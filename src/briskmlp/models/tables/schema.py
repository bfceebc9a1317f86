"""A frame's columns as the model learned them, and reading any later frame by them."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from briskmlp.data.tables.cells import MISSING
from briskmlp.data.tables.columns import Column, read_categories, read_numbers
from briskmlp.data.tables.frames import as_frame, is_frame
from briskmlp.data.tables.names import match_columns
from briskmlp.documents import Document, texts

MOST_LEVELS, MOST_LEVELS_IN_ALL = 1000, 4000  # rarer categories count as unseen
MOST_SPELLINGS = 8  # for a level, on average
UNSEEN = -1
FEW_ROWS = 64


@dataclass(eq=False)
class Schema:
    columns: list[Column]  # all of the training frame's but the target, left-out ones too
    levels: dict[str, list[str | None]]  # each category's keys, by code; None is "missing"
    # Each category's cells as the training frame wrote them, for exports, which parse no text.
    spellings: dict[str, list[str]] = field(default_factory=dict)
    _codes: dict[tuple[str, Any], float] = field(default_factory=dict, repr=False)

    @classmethod
    def learn(cls, frame: pl.DataFrame, columns: list[Column]) -> Self:
        names = [column.name for column in columns if column.kind == "category"]
        counts = {}
        for name in names:
            table = read_categories(frame[name]).alias("key").value_counts()
            if len(table) > 30:  # among so many, a single row can only be learned by heart
                table = table.filter(pl.col("count") > 1)
            counts[name] = table.sort(["count", "key"], descending=[True, False]).head(MOST_LEVELS)
        most, sizes = MOST_LEVELS, np.array([len(table) for table in counts.values()])
        while most > 8 and np.minimum(sizes, most).sum() > MOST_LEVELS_IN_ALL:
            most //= 2
        schema = cls(columns, {name: counts[name]["key"].head(most).to_list() for name in names})
        if not schema.used:
            raise ValueError("nothing to learn from: every column is a constant or an identifier")
        schema.spellings = {name: schema._learn_spellings(frame[name]) for name in names}
        return schema

    def _learn_spellings(self, series: pl.Series) -> list[str]:
        """The commonest cells that mean one of the levels, but differ from its key."""
        if series.dtype not in (pl.String, pl.Categorical, pl.Enum):
            return []
        table = series.drop_nulls().alias("cell").value_counts().cast({"cell": pl.String})
        cells = table.sort(["count", "cell"], descending=[True, False])["cell"].alias(series.name)
        keys, codes = self.levels[series.name], self._look_up(cells)
        found = zip(cells.filter(codes != UNSEEN), codes[codes != UNSEEN], strict=True)
        return [cell for cell, code in found if cell != keys[code]][: MOST_SPELLINGS * len(keys)]

    def vocabulary(self, name: str) -> dict[str, int]:
        """A category's code for each text known to have one: keys, spellings and words for gaps."""
        keys = [key for key in self.levels[name] if key is not None]
        cells = [*keys, *self.spellings.get(name, ()), *sorted(MISSING)]
        codes = self._look_up(pl.Series(name, cells)).tolist()
        return {cell: code for cell, code in zip(cells, codes, strict=True) if code != UNSEEN}

    @cached_property
    def used(self) -> list[Column]:
        return [column for column in self.columns if column.kind not in ("identifier", "constant")]

    def read(self, X: Any, *, first_row: int = 1, strict: bool = True) -> np.ndarray:
        """A float64 for each used column: the number, days since 1970, or the category's code."""
        if hasattr(X, "tocsr"):
            X = X.toarray()
        elif isinstance(X, np.ma.MaskedArray):
            X = np.where(X.mask, np.array(None), X.data)
        frame = as_frame(X)
        if not is_frame(X):
            if frame.width != len(self.columns):
                raise ValueError(
                    f"X has {frame.width} columns, but the model takes {len(self.columns)}"
                )
            frame.columns = [column.name for column in self.columns]
        raw = np.empty((frame.height, len(self.used)))
        found = match_columns(frame, [column.name for column in self.used])
        for j, (series, column) in enumerate(zip(found, self.used, strict=True)):
            if column.kind == "category":
                raw[:, j] = self._encode(series)
            else:
                raw[:, j] = read_numbers(series, column, first_row=first_row, strict=strict)
        return raw

    def _encode(self, series: pl.Series) -> Any:
        if len(series) > FEW_ROWS or series.dtype not in (pl.String, pl.Categorical):
            return self._look_up(series)
        # For a few rows, polars' set-up is all the cost, so remember the spellings met so far.
        cells = [(series.name, cell) for cell in series.to_list()]
        try:
            return [self._codes[cell] for cell in cells]
        except KeyError:
            codes = self._look_up(series)
            if len(self._codes) < 100_000:
                self._codes.update(zip(cells, codes.tolist(), strict=True))
            return codes

    def _look_up(self, series: pl.Series) -> np.ndarray:
        keys = pl.Series(self.levels[series.name], dtype=pl.String)
        codes = pl.Series(range(len(keys)), dtype=pl.Int32)
        return read_categories(series).replace_strict(keys, codes, default=UNSEEN).to_numpy()

    def describe(self) -> Document:
        columns = [
            column.to_dict()
            | {"levels": self.levels.get(column.name), "spellings": self.spellings.get(column.name)}
            for column in self.columns
        ]
        return {"columns": columns}

    @classmethod
    def rebuild(cls, saved: Document) -> Self:
        schema = cls([], {})
        for fields in map(dict, saved["columns"]):
            keys, spellings = fields.pop("levels"), fields.pop("spellings", None) or []
            schema.columns.append(column := Column.from_dict(fields))
            texts("columns' names and notes", [column.name, column.unit, column.note])
            texts("stray words", list(column.strays))
            if column.kind == "category":
                texts("categories", [key for key in keys if key is not None])
                if len(set(keys)) < len(keys):
                    raise ValueError(f"column {column.name!r} lists a category twice")
                schema.levels[column.name] = list(keys)
                schema.spellings[column.name] = texts("categories", spellings)
        if len({column.name for column in schema.columns}) < len(schema.columns):
            raise ValueError("two of its columns have the same name")
        return schema
