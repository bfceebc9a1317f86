"""Columns of text, and the words in a cell."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection
from hashlib import blake2b
from math import nan
from typing import Any

from .cells import cell_text
from .column import Column

# A text's number is this less a hash of it. No level's code is so low, and a float64 holds it.
HASHED = -(2**31)
MOST_CHARACTERS = 20_000  # of a cell, whose words are read

SEPARATORS = r"\s\x00-/:-@\[-`{-\xa9\xab\xbb\xbf\u2000-\u206f\u3000-\u303f"
LONE = r"\u2600-\u27bf\u3040-\u9fff\U0001f000-\U0003ffff"  # emoji, Chinese and Japanese
WORD = rf"[{LONE}!?]|[^{SEPARATORS}{LONE}]+"  # slow to compile, so not at import
UNSPACED_RUN = 12  # a longer word in another script is likely a phrase, as in Thai


class Text(Column):
    """A cell's number is a hash of it, which leads to its words in `bags.Bags`."""

    kind, worded = "text", True

    def read_cell(self, cell: Any) -> float:
        text = cell_text(cell)
        return nan if text is None else text_number(text)


def text_number(text: str) -> float:
    digest = blake2b(text.encode(errors="replace"), digest_size=8).digest()
    return float(HASHED - (int.from_bytes(digest) >> 12))


def words(text: str) -> list[str]:
    return re.findall(WORD, unicodedata.normalize("NFKC", text[:MOST_CHARACTERS]).casefold())


def share_words(texts: Collection[str]) -> bool:
    """Whether distinct texts are made of words that some of them have in common. Serial numbers
    are not, whatever stands before each."""
    each = [set(words(text)) for text in texts]
    counts = Counter(word for own in each for word in own)
    shared = sum(
        count
        for word, count in counts.items()
        if (1 < count < 0.9 * len(each) or (len(word) > UNSPACED_RUN and not word.isascii()))
        and any(map(str.isalpha, word))
    )
    return shared > 0.8 * len(each)
