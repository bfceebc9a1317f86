"""What a table model takes: arrays, sparse matrices, or frames with named columns."""

from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate, chain, pairwise
from typing import Any, Self

import numpy as np

from briskmlp.checks import as_dense, choose, is_sparse, whole
from briskmlp.documents import Document
from briskmlp.models.derived.column import DOUBLE, Derived, Routines
from briskmlp.models.derived.ranks import Rank
from briskmlp.models.derived.samples import sample_rows, take_sample
from briskmlp.models.derived.target_means import TargetMeans
from briskmlp.models.derived.text import Words
from briskmlp.models.derived.whitening import Whitened
from briskmlp.models.encoder import Encoder
from briskmlp.models.ensemble import recipe
from briskmlp.network.examples import as_numbers, readable, scratch_array
from briskmlp.training.settings import Settings

from .schema import Schema

DERIVED: dict[str, Any] = {kind.kind: kind for kind in (Rank, TargetMeans, Whitened, Words)}
BLOCK_CELLS = 1 << 19
MOST_IN_MEMORY = 64 << 20  # bytes of extended rows; more go to a file


class TableEncoder(Encoder):
    """A raw row has a number for each column. With no `schema`, the model takes arrays."""

    unit = "row"

    def __init__(
        self, width: int, schema: Schema | None = None, derived: Sequence[Derived] = ()
    ) -> None:
        self._width, self.schema, self.derived = width, schema, derived
        if schema and len(schema.used) != width:
            raise ValueError("its columns and their number do not fit together")

    @property
    def width(self) -> int:
        return self._width

    @property
    def summary(self) -> str:
        noun = "named column" if self.schema else "number"
        return f"1 {noun}" if self.width == 1 else f"{self.width:,} {noun}s"

    def with_derived(self, derived: Sequence[Derived]) -> Self:
        return type(self)(self.width, self.schema, derived)

    def without_derived(self) -> Self:
        return self.with_derived([])

    def derived_places(self) -> list[tuple[Derived, range]]:
        """Each derived column, and where its values lie in an extended row."""
        ends = list(accumulate((derived.width for derived in self.derived), initial=self.width))
        return [(d, range(*pair)) for d, pair in zip(self.derived, pairwise(ends), strict=True)]

    def places_in(self, other: "TableEncoder") -> np.ndarray:
        """Where each column of an extended row lies in one of `other`'s, or -1."""
        theirs = {derived.identity: places for derived, places in other.derived_places()}
        moved = [theirs.get(derived.identity, [-1] * derived.width) for derived in self.derived]
        return np.array([*range(self.width), *chain(*moved)])

    def extend(self, raw: Any) -> Any:
        if not self.derived:
            return raw
        raw = as_dense(raw)
        rows, width = len(raw), self.extended_width
        on_disk = 8 * rows * width > MOST_IN_MEMORY
        extended = scratch_array((rows, width), DOUBLE) if on_disk else np.empty((rows, width))
        step, (routines, others) = max(BLOCK_CELLS // width, 1), self._extension
        for first in range(0, rows, step):
            some, block = raw[first : first + step], extended[first : first + step]
            block[:, : self.width] = some
            routines.run(block, block)
            for derived, places in others:
                block[:, places.start : places.stop] = derived.compute(some)
        return extended

    @cached_property
    def _extension(self) -> tuple[Routines, list[tuple[Derived, range]]]:
        """The derived columns that compiled code computes, and the others with their places."""
        each = {(d, places): d.routines(places.start) for d, places in self.derived_places()}
        return Routines(list(chain(*each.values()))), [key for key in each if not each[key]]

    def __getstate__(self) -> dict[str, Any]:
        """Without `_extension`, whose addresses mean nothing to a copy."""
        return {name: value for name, value in vars(self).items() if name != "_extension"}

    def relearned(self, data: Any, task: Any, rows: Any, units: Any) -> tuple[Self, Any]:
        if not any(derived.supervised for derived in self.derived):
            return self, self.extend(data.raw)
        rows = sample_rows(data, rows)
        sample = take_sample(data, task, rows, units)
        learned = [d.learn(sample) if d.supervised else (d, None) for d in self.derived]
        encoder = self.with_derived([derived for derived, _ in learned])
        extended = encoder.extend(data.raw)
        for (_, places), (_, values) in zip(encoder.derived_places(), learned, strict=True):
            if values is not None:
                extended[rows, places.start : places.stop] = values
        return encoder, extended

    def read(self, X: Any) -> Any:
        if self.schema:
            return self.schema.read(X)
        raw: Any = X.tocsr() if is_sparse(X) else as_numbers("X", X)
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
        return {
            "kind": "table",
            "width": self.width,
            "schema": schema,
            "derived": [derived.describe() for derived in self.derived],
        }

    @classmethod
    def rebuild(cls, saved: Document) -> Self:
        width = whole("the number of columns", saved["width"])
        schema = None if saved["schema"] is None else Schema.rebuild(saved["schema"])
        derived = [
            choose("derived column", each["kind"], DERIVED).rebuild(each, width)
            for each in saved.get("derived", ())
        ]
        return cls(width, schema, derived)
