"""Which cells are one value in another spelling, and which are different."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from .cells import EXACT_INTEGERS, Cells, as_text

UNSEEN = -1
Level = str | None  # None is the level of missing cells

WHOLE_NUMBER = re.compile(r"(-?)0*(\d+)(?:\.0+)?")
DECIMAL = re.compile(r"-?\d+\.\d+")
TRUTHS = {"yes": "true", "no": "false"}
FLAGS = ({"true", "t", "y", "1"}, {"false", "f", "n", "0"})


def plain_key(text: str) -> str:
    """What is left of a value without its padding: 007, 7 and 7.0 have one key."""
    text = " ".join(unicodedata.normalize("NFKC", text).split())
    number = WHOLE_NUMBER.fullmatch(text)
    return number[1] + number[2] if number else TRUTHS.get(text.lower(), text)


def loose_key(text: Level) -> Level:
    """The same without letter case."""
    return None if text is None or text == "NA" else plain_key(text).casefold()


def count_texts(cells: Cells) -> Counter[Level]:
    values, places = cells.distinct
    counts: Counter[Level] = Counter()
    for value, count in zip(values, np.bincount(places).tolist(), strict=False):
        if count:
            counts[as_text(value)] += count
    return counts


def merge_spellings(counts: Mapping[Level, int]) -> dict[Level, Level]:
    """Each text's level, which is the commonest spelling of its value."""
    groups: dict[Level, list[str]] = {}
    for text in commonest_first(counts):
        if text is not None and text != "NA":
            groups.setdefault(loose_key(text), []).append(text)
    levels: dict[Level, Level] = {text: text for text in counts}
    cased = {key: group for key, group in groups.items() if len(group) > 1}
    apart = _case_matters([_by_case(group, counts) for group in cased.values()], len(groups))
    for key, group in cased.items():
        cases = _by_case(group, counts)
        first: dict[str, str] = {}
        for text in group:
            case = plain_key(text)
            is_own = apart and cases[case] > 1 and key not in TRUTHS.values()
            levels[text] = first.setdefault(case, text) if is_own else group[0]
    return levels


def _by_case(spellings: Sequence[str], counts: Mapping[Level, int]) -> Counter[str]:
    cases: Counter[str] = Counter()
    for text in spellings:
        cases[plain_key(text)] += counts[text]
    return cases


def _case_matters(groups: Sequence[Counter[str]], values: int) -> bool:
    """Whether letter case tells values apart, as in AA, Aa and aa: a second way to write one is too
    common to be a slip. If every word comes both ways, it is only two writers' habits."""
    groups = [cases for cases in groups if len(cases) > 1]
    words = [text for cases in groups for text in cases]
    if 1 < values == len(groups) and all(map(_is_ordinary_word, words)):
        return False
    for cases in groups:
        (text, first), (_, second) = cases.most_common(2)
        enough = max(3, first / 5) if values > 1 else 3
        if text.lower() not in TRUTHS.values() and second >= enough:
            return True
    return False


def _is_ordinary_word(text: str) -> bool:
    return len(text) > 2 and text in (text.lower(), text.upper(), text.title(), text.capitalize())


def commonest_first(counts: Mapping[Level, int]) -> list[Level]:
    return sorted(counts, key=lambda text: (-counts[text], text is not None, text))


def count_levels(counts: Mapping[Level, int]) -> Counter[Level]:
    totals: Counter[Level] = Counter()
    for text, level in merge_spellings(counts).items():
        totals[level] += counts[text]
    return totals


class Codes:
    """Finds a cell's place among levels: as it is written, or else in another spelling."""

    def __init__(self, levels: Sequence[Level]) -> None:
        self.exact = {level: code for code, level in enumerate(levels)}

    def find(self, cell: Any) -> int:
        text = as_text(cell)
        if isinstance(cell, float) and abs(cell) > EXACT_INTEGERS:  # it has lost its last digits
            return UNSEEN
        if text in self.exact:
            return self.exact[text]
        if text is not None and (key := plain_key(text)) in self._plain:
            return self._plain[key]
        if isinstance(cell, float) and cell in self._loose:
            return self._loose[cell]
        return self._loose.get(loose_key(text), UNSEEN)

    @cached_property
    def _plain(self) -> dict[str, int]:
        places = reversed(self.exact.items())  # the commonest wins
        return {plain_key(level): code for level, code in places if level is not None}

    @cached_property
    def _loose(self) -> dict[Any, int]:
        codes: dict[Any, int] = {
            loose_key(text): code for text, code in reversed(self.exact.items())
        }
        keys = codes.keys() - {None}
        yes, no = (keys & words for words in FLAGS)
        if len(keys) == 2 and yes and no:  # a flag answers to every way of writing one
            for words, key in zip(FLAGS, (*yes, *no), strict=True):
                codes |= dict.fromkeys(words, codes[key])
        # A float has no trailing zeros, so 2.5 stands for the level 2.50.
        return codes | {float(key): codes[key] for key in keys if DECIMAL.fullmatch(key)}
