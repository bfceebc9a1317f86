"""Column names: making them unique, and finding the one that is meant."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Sequence


def name_key(name: str) -> str:
    """What two spellings of one name have in common."""
    words = unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split()
    return " ".join(words).removeprefix("# ")  # NumPy writes its header as a comment


def numbered_names(count: int) -> list[str]:
    return [f"column_{position}" for position in range(1, count + 1)]


def unique_names(names: Iterable[str]) -> list[str]:
    """Trim names, call an empty third one "unnamed_3" and a second "x" "x_2"."""
    unique: dict[str, None] = {}
    for position, name in enumerate(names, 1):
        name = re.sub(r"(?s)^(\^.*\$)$", r"[\1]", name.strip())  # polars takes ^x$ for a pattern
        name = stem = name or f"unnamed_{position}"
        copies = 1
        while name in unique:
            copies += 1
            name = f"{stem}_{copies}"
        unique[name] = None
    return list(unique)


def find_column(names: Sequence[str], wanted: str) -> str:
    """The column of that name, else at that position (1 is the first, -1 the last)."""
    if found := _lookup(names, [wanted]):
        return found[wanted]
    if not re.fullmatch(r"\s*[+-]?\d+\s*", wanted):
        hint = _suggestion(names, wanted) or f"; the columns are {quoted(names, 20, None)}"
        raise ValueError(f"there is no column {wanted!r}{hint}")
    position = int(wanted)
    if not 1 <= abs(position) <= len(names):
        raise ValueError(f"there is no column {position}: positions run from 1 to {len(names)}")
    return names[position - 1 if position > 0 else position]


def find_columns(names: Sequence[str], lists: Sequence[str]) -> list[str]:
    """The columns in lists such as "id,name". A comma parts them unless a column has that name."""
    parted = ([text] if text in names else text.split(",") for text in lists)
    return [find_column(names, wanted) for some in parted for wanted in some]


def match_columns(names: Sequence[str], wanted: Sequence[str]) -> list[int]:
    """The position among `names` of each wanted column, however its name is spelled there."""
    found = _lookup(names, wanted)
    if missing := [name for name in wanted if name not in found]:
        spare = list(set(names) - set(found.values()))
        listing = ", ".join(repr(name) + _suggestion(spare[:100], name) for name in missing)
        noun = "columns" if len(missing) > 1 else "column"
        raise ValueError(
            f"missing {noun}: {listing}. If a column is not known when you predict, "
            "train again without it (--drop NAME)"
        )
    positions = {name: position for position, name in enumerate(names)}
    return [positions[found[name]] for name in wanted]


def _lookup(names: Sequence[str], wanted: Sequence[str]) -> dict[str, str]:
    """Pair wanted names with actual ones. An exact match is not also another name's loose one."""
    found = {name: name for name in set(names) & set(wanted)}
    if len(found) < len(wanted):
        loose = {name_key(name): name for name in reversed(names) if name not in found}
        for name in wanted:
            if name not in found and name_key(name) in loose:
                found[name] = loose.pop(name_key(name))
    return found


def _suggestion(names: Sequence[str], wanted: str) -> str:
    by_key = {name_key(name): name for name in names}
    key = name_key(wanted)
    close = difflib.get_close_matches(key, by_key, n=1)
    if not close and len(key) > 2:
        close = [longer for longer in by_key if key in longer]
    return f" (did you mean {by_key[close[0]]!r}?)" if close else ""


def quoted(texts: Sequence[str], most: int = 3, letters: int | None = 30) -> str:
    """The first few, each cut to so many letters, for a message."""
    shown = ", ".join(repr(text[:letters]) for text in texts[:most])
    return f"{shown}, ..." if len(texts) > most else shown
