"""What the user says of a table, overruling what we would work out."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Choices:
    """What the user says of a table. None leaves it to us."""

    target: str | None = None
    task: str | None = None
    drop: tuple[str, ...] = ()
    header: bool | None = None

    def __post_init__(self) -> None:
        if self.header not in (None, True, False):
            raise ValueError(f"header must be true or false, not {self.header!r}")
