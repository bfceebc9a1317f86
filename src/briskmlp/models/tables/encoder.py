"""What a table model takes: arrays, sparse matrices, or frames with named columns."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from briskmlp.checks import whole
from briskmlp.documents import Document
from briskmlp.engine.step.readers import Reading, Rows
from briskmlp.network.examples import as_numbers, as_rows, readable

from .features import Features

if TYPE_CHECKING:
    from .schema import Schema

DOUBLE = np.dtype(np.float64)
MOST_DENSE_COLUMNS = 10_000_000


@dataclass(eq=False)
class TableEncoder:
    """`read` makes raw rows, with a number for each column. `rows` encodes those for a network."""

    width: int  # of the raw rows
    features: Features | None = None  # None: the raw rows are the network's inputs
    schema: "Schema | None" = None  # None: the model was fitted on an array

    def __post_init__(self) -> None:
        self._readings: dict[int, Reading] = {}
        encoded = self.features.columns if self.features else self.width
        named = len(self.schema.used) if self.schema else self.width
        if not encoded == named == self.width:
            raise ValueError("its columns and features do not fit together")

    @property
    def names(self) -> list[str]:
        """Of the raw rows' columns."""
        if self.schema:
            return [column.name for column in self.schema.used]
        return [f"column_{i + 1}" for i in range(self.width)]

    def read(self, X: Any) -> Any:
        if self.schema:
            return self.schema.read(X)
        raw: Any = X.tocsr() if hasattr(X, "tocsr") else as_numbers("X", X)
        if raw.ndim != 2:
            raise ValueError(
                f"X must be rows of {self.width} values, not shape {raw.shape}. Reshape your data: "
                "X.reshape(1, -1) is a single row"
            )
        if raw.shape[1] != self.width:
            raise ValueError(f"X has {raw.shape[1]} columns, but the model takes {self.width}")
        if hasattr(raw, "tocsr") and self.features:
            raw = raw.toarray()
        return readable(raw, DOUBLE) if isinstance(raw, np.ndarray) else raw

    def reading(self, inputs: int) -> Reading:
        """For a network with that many inputs: members of an ensemble take more or fewer bins."""
        if inputs not in self._readings:
            features = self.features
            self._readings[inputs] = features.reading(inputs) if features else Reading(inputs)
        return self._readings[inputs]

    def rows(self, raw: Any, inputs: int) -> Rows:
        if hasattr(raw, "tocsr"):
            return as_rows(raw, inputs, DOUBLE)
        return Rows(raw, len(raw), self.reading(inputs))

    def describe(self) -> Document:
        features = self.features and {key: vars(self.features)[key] for key in Features.FIELDS}
        schema = self.schema and self.schema.describe()
        return {"kind": "table", "width": self.width, "features": features, "schema": schema}

    @classmethod
    def rebuild(cls, saved: Document) -> Self:
        features, schema = saved["features"], saved["schema"]
        width = whole("the number of columns", saved["width"])
        if features is not None:
            if width > MOST_DENSE_COLUMNS:
                raise ValueError(f"it is said to take {width:,} columns")
            features = Features(width, **features)
            if np.abs(features.fill).max() > np.finfo(np.float32).max:
                raise ValueError("its stand-ins for missing values overflow a float32")
        if schema is not None:
            from .schema import Schema  # only now is polars needed

            schema = Schema.rebuild(schema)
        return cls(width, features, schema)
