"""Scores and names as people read them, on the page and in the terminal."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from os.path import commonprefix
from typing import Any

from rich.cells import cell_len

# Control characters, those that turn the direction of the text after them, and surrogates.
CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def percent(share: float) -> str:
    """To one decimal, but never rounded up to a perfect score."""
    return f"{min(share, 0.999) if share < 1 else share:.1%}"


def decimals(value: float) -> str:
    return f"{value:z.3f}" if abs(value) < 1000 else amount(value)


def amount(value: float) -> str:
    """In units of any size: four significant digits, or a whole number."""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:z.4g}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def printable(text: str) -> str:
    """Of all control characters, only line breaks stay."""
    return "\n".join(CONTROLS.sub(" ", line) for line in text.split("\n"))


def one_line(name: object, room: float = math.inf) -> str:
    """A name without control characters, less its middle if it is wider than `room` letters."""
    text = " ".join(CONTROLS.sub(" ", str(name)).split()) or "(blank)"
    if cell_len(text) <= room:
        return text
    kept = max(2, int((room - 1) * len(text) / cell_len(text)))
    return f"{text[: kept - kept // 2]}…{text[-(kept // 2) :]}"


def short_names(names: Iterable[object], room: int) -> list[str]:
    """Each on one line of about `room` letters, and no two alike."""
    whole = [one_line(name) for name in names]
    short, alike = [one_line(name, room) for name in whole], defaultdict(list)
    for i, name in enumerate(short):
        alike[name].append(i)
    for places in alike.values():
        if len(group := {whole[i] for i in places}) > 1:  # show where they start to differ
            shared = commonprefix(list(group))  # noqa: RUF071 (names, not paths)
            start = len(re.sub(r"\w{0,4}$", "", shared))  # back to the start of a short word
            for i in places:
                rest = whole[i][start:]
                kept = rest[: (room - 2) * len(rest) // max(cell_len(rest), 1)]
                short[i] = ("…" if start else "") + kept + ("" if kept == rest else "…")
    while max((counts := Counter(short)).values(), default=1) > 1:
        short = [f"{x} #{i}" if counts[x] > 1 else x for i, x in enumerate(short, 1)]
    return short


def listing(names: Any, most: int, room: int = 20) -> str:
    shown = ", ".join(short_names(names[:most], room))
    return f"{shown}, ..." if len(names) > most else shown
