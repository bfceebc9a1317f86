"""All that a Python function's machine code depends on, as one value to compare.

Numba compiles in whatever a function names: numbers, arrays, tuples, a module's attributes and
other functions. If any of those has changed, the function must be compiled again.
"""

from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np


def fingerprint(thing: Any, names: tuple[str, ...] = (), within: tuple[int, ...] = ()) -> Any:
    """Nested tuples of strings and bytes, the same in every process for the same code and numbers.

    `names` are those that the function at hand mentions, and so the attributes that it can read.
    `within` has the ids of what led here, since a function or a module may lead back to itself.
    """
    thing = getattr(thing, "py_func", thing)  # the source of what Numba has compiled
    if id(thing) in within:
        return within.index(id(thing))
    if isinstance(thing, FunctionType):
        names, cells = _names(thing.__code__), thing.__closure__ or ()
        named = [thing.__globals__.get(name) for name in names]
        contents = [thing.__code__, thing.__defaults__, *named, *map(_contents, cells)]
    elif isinstance(thing, CodeType):
        contents = [thing.co_code, thing.co_names, thing.co_consts]
    elif isinstance(thing, ModuleType):
        contents = [vars(thing).get(name) for name in names]
    elif isinstance(thing, tuple | list):
        contents = list(thing)
    elif isinstance(thing, np.ndarray | np.generic):
        return str(thing.dtype), thing.shape, thing.tobytes()
    else:
        return repr(thing)
    return tuple(fingerprint(x, names, (*within, id(thing))) for x in contents)


def _names(code: CodeType) -> tuple[str, ...]:
    """The globals and attributes that some code mentions, with those of the functions inside it."""
    inner = (_names(x) for x in code.co_consts if isinstance(x, CodeType))
    return sum(inner, code.co_names)


def _contents(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # a variable of the enclosing function that has no value yet
        return None
