"""What a table model takes: arrays, sparse matrices, or frames with named columns."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np

from briskmlp.checks import whole
from briskmlp.documents import Document
from briskmlp.models.encoder import Encoder
from briskmlp.network.examples import as_numbers, readable
from briskmlp.training.settings import Settings

from . import recipe

if TYPE_CHECKING:
    from .schema import Schema

DOUBLE = np.dtype(np.float64)


class TableEncoder(Encoder):
    """A raw row has a number for each column. With no `schema`, the model takes arrays."""

    unit = "row"

    def __init__(self, width: int, schema: "Schema | None" = None) -> None:
        self._width, self.schema = width, schema
        if schema and len(schema.used) != width:
            raise ValueError("its columns and their number do not fit together")

    @property
    def width(self) -> int:
        return self._width

    @property
    def summary(self) -> str:
        return f"{self.width:,} {'named column' if self.schema else 'number'}" + "s" * (
            self.width > 1
        )

    @property
    def kinds(self) -> list[str]:
        """Of the raw rows' columns."""
        return (
            [column.kind for column in self.schema.used] if self.schema else ["number"] * self.width
        )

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
        return readable(raw, DOUBLE) if isinstance(raw, np.ndarray) else raw

    def is_raw_row(self, x: Any) -> bool:
        return not self.schema and getattr(x, "shape", None) == (1, self._width)

    def default_settings(self, settings: Settings, rows: int) -> Settings:
        return recipe.default_settings(settings, rows)

    def describe(self) -> Document:
        schema = self.schema and self.schema.describe()
        return {"kind": "table", "width": self.width, "schema": schema}

    @classmethod
    def rebuild(cls, saved: Document) -> Self:
        width, schema = whole("the number of columns", saved["width"]), saved["schema"]
        if schema is not None:
            from .schema import Schema  # only now is polars needed

            schema = Schema.rebuild(schema)
        return cls(width, schema)
