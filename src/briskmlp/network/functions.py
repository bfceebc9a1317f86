"""What activations and losses share: each is a function of numbers, with its derivative."""

import pickle
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Self


@dataclass(frozen=True)
class Differentiable:
    value: Callable[..., float] = field(repr=False)
    derivative: Callable[..., float] = field(repr=False)
    name: str = "own"

    def __post_init__(self) -> None:
        if not (callable(self.value) and callable(self.derivative)):
            raise ValueError(f"{type(self).__name__} takes two functions: a value and a derivative")

    @property
    def pair(self) -> tuple[Callable[..., float], Callable[..., float]]:
        """The function and its derivative."""
        return self.value, self.derivative

    @property
    def built_in(self) -> bool:
        """Whether it is one of ours, which a file can hold by its name."""
        return str(getattr(self.value, "__module__", "")).startswith("briskmlp.")

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        if self.built_in:
            return self._by_name()
        import cloudpickle  # the standard pickle cannot hold a lambda

        return _unpickle, (type(self), cloudpickle.dumps(vars(self)))

    def _by_name(self) -> tuple[Any, ...]:
        """For pickle: a function that finds this built-in one again, and its arguments."""
        raise NotImplementedError


def _unpickle(kind: type, fields: bytes) -> Any:
    return kind(**pickle.loads(fields))
