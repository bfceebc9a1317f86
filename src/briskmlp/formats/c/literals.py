"""Values as C source text."""

import textwrap
from collections.abc import Iterable

import numpy as np

LONGEST_LITERAL = 4095  # bytes that C99 promises for a string
PLAIN = {*range(32, 127)} - {*b'"\\?*'}


def escaped(text: str) -> str:
    """The text's UTF-8 bytes, in ASCII that can hold no comment's mark and no trigraph."""
    return "".join(chr(x) if x in PLAIN else f"\\{x:03o}" for x in text.encode())


def string(text: str) -> str:
    if len(content := text.encode()) > LONGEST_LITERAL:
        return "(const char[]){" + "".join(f"'\\{byte:o}'," for byte in content) + "0}"
    return f'"{escaped(text)}"'


def numbers(array: np.ndarray) -> str:
    """The shortest literals that give the array's values back exactly."""
    suffix = "f" if array.dtype == np.float32 else ""
    cells = ", ".join(cell + suffix for cell in array.ravel().astype(str))
    return textwrap.fill(cells, 96, break_on_hyphens=False)


def table(kind: str, name: str, lines: Iterable[str]) -> str:
    body = textwrap.indent(",\n".join(lines), "    ")
    return f"static const {kind} {name}[] = {{\n{body}\n}};"


def function(signature: str, *lines: str) -> str:
    body = textwrap.indent("\n".join(lines), "    ")
    return f"static inline {signature}\n{{\n{body}\n}}"
