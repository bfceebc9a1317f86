"""What training learned about a column. Each kind of column reads its own cells."""

from dataclasses import dataclass, field, fields
from math import inf
from typing import Any, ClassVar, Self

import numpy as np

from briskmlp.documents import Document

from .cells import Cells, cell_text

UNREADABLE = inf  # what `read_cell` gives for a cell that is neither a value nor a gap


@dataclass(frozen=True)
class Column:
    """The base of all kinds. A field's default is what a model file means that lacks it.

    Models never ask which kind a column is, only what its numbers mean, which the class declares.
    """

    kind: ClassVar[str]  # its name, for people and in model files
    used: ClassVar[bool] = True  # a model takes the column as an input
    ordered: ClassVar[bool] = False  # its numbers lie on a scale, so can be ranked and binned
    arithmetic: ClassVar[bool] = False  # they are amounts, which can be averaged and combined
    calendar: ClassVar[bool] = False  # they are days, with a place in the year and the week
    coded: ClassVar[bool] = False  # they are the codes of levels, from 0, in no order
    worded = False  # whether it also takes the words of each cell's `text`

    name: str
    note: str = ""  # a judgement that the user should hear about
    # More for the user, which may quote the training data, and so is never saved.
    remark: str = field(default="", compare=False)

    @property
    def summary(self) -> str:
        """What it is, for people."""
        return self.kind if self.used else f"left out: {self.kind}"

    @property
    def exported_as(self) -> str:
        """What an export, which parses no text, is to be given for a cell."""
        return "a number" if self.ordered else "a category"

    def vocabulary(self) -> dict[str, int]:
        """The code of each text that is known to have one."""
        return {}

    def read_cell(self, cell: Any) -> float:
        """One cell's number: NaN if it is missing, and UNREADABLE if it makes no sense."""
        raise NotImplementedError

    def text(self, number: float, cell: Any) -> str:
        """What a cell says that was read as `number`."""
        return cell_text(cell) or ""

    def read_cells(self, cells: Cells) -> np.ndarray:
        """`read_cell` of every cell, in an array that may be the source's own."""
        values, places = cells.distinct
        return np.array(list(map(self.read_cell, values)), np.float64)[places]

    def read(self, cells: Cells, first_row: int = 1, strict: bool = True) -> np.ndarray:
        """A float64 for each cell. Errors count rows from `first_row`.

        With `strict` off, nothing is refused, and an unreadable cell is missing.
        """
        return self.read_cells(cells)

    def describe(self) -> Document:
        saved = (field.name for field in fields(self) if field.compare)
        return {"kind": self.kind} | {name: getattr(self, name) for name in saved}

    @classmethod
    def rebuild(cls, saved: Document) -> Self:
        values = {f.name: saved[f.name] for f in fields(cls) if saved.get(f.name) is not None}
        for name, value in values.items():
            default = getattr(cls, name, "")
            wanted = {tuple: (list, tuple), type(None): bool}.get(type(default), type(default))
            if not isinstance(value, wanted):  # type: ignore[arg-type]
                raise ValueError(f"a column's {name} cannot be {value!r}")
            str(value).encode()  # JSON can spell half a character
        values |= {name: tuple(value) for name, value in values.items() if isinstance(value, list)}
        return cls(**values)


Kind = type[Column]


class Identifier(Column):
    kind, used = "identifier", False


class Constant(Column):
    kind, used = "constant", False
