"""What the user says of a table, overruling what we would work out."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from briskmlp.documents import Document, texts


@dataclass(frozen=True)
class Choices:
    """Columns are given by name, or by position from 1. None or nothing leaves it to us."""

    target: tuple[str, ...] = ()
    task: str | None = None
    drop: tuple[str, ...] = ()
    kind: Mapping[str, str] = field(default_factory=dict)
    # Columns that say how rows are held out, and how much each counts
    group: str | None = None
    time: str | None = None
    weight: str | None = None
    # How to read the file
    header: bool | None = None
    charset: str | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        if self.header not in (None, True, False):
            raise ValueError(f"header must be true or false, not {self.header!r}")

    @classmethod
    def rebuild(cls, saved: Document) -> Self:
        lists: Any = {key: tuple(texts("flags", saved[key])) for key in ("target", "drop")}
        own = cls(**saved | lists)
        names = own.task, own.group, own.time, own.weight, own.charset, own.sheet
        texts("flags", [*own.kind.keys(), *own.kind.values(), *(x for x in names if x is not None)])
        return own
