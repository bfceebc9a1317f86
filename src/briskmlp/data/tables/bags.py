"""Texts as bags of hashed terms, and raw rows that have such bags beside them.

A text's *terms* are its words, its pairs of neighbouring words, and all of it as one. Each term is
hashed to a *bucket*, and a word also to one for each of its character n-grams, as in fastText
(Bojanowski et al. 2017). A word is cut up once, however many texts have it.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count
from typing import Any, NamedTuple, Self
from zlib import crc32

import numpy as np

from .columns.text import words

BUCKETS = 1 << 22
GRAMS, LONGEST_WORD = (3, 4, 5), 60  # bytes would cut other scripts short, so these are characters
BLOCK_TEXTS = 20_000


class Lists(NamedTuple):
    """List i is `items[bounds[i] : bounds[i + 1]]`."""

    bounds: np.ndarray
    items: np.ndarray

    @classmethod
    def of(cls, lengths: Any, items: Any) -> Self:
        return cls(np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)]), items)

    @property
    def lengths(self) -> np.ndarray:
        return self.bounds[1:] - self.bounds[:-1]

    def take(self, places: np.ndarray) -> Self:
        starts = self.bounds[places]
        lengths = self.bounds[places + 1] - starts
        shifts = np.repeat(starts - lengths.cumsum() + lengths, lengths)
        return self.of(lengths, self.items[np.arange(len(shifts)) + shifts])


@dataclass(frozen=True, eq=False)
class Bags:
    numbers: np.ndarray  # that stand for the texts in raw rows
    terms: Lists  # of each text, as places in `buckets`
    buckets: Lists  # of each term: first its own, then its n-grams'

    @classmethod
    def of(cls, numbers: np.ndarray, texts: Sequence[str]) -> "Bags":
        if len(texts) > BLOCK_TEXTS:
            blocks = (slice(i, i + BLOCK_TEXTS) for i in range(0, len(texts), BLOCK_TEXTS))
            return cls.joined(cls.of(numbers[block], texts[block]) for block in blocks)
        vocabulary: dict[str, int] = defaultdict(count().__next__)
        each = list(map(words, texts))
        sequence = np.fromiter(map(vocabulary.__getitem__, chain(*each)), np.int64)
        owners = np.repeat(np.arange(len(each)), np.fromiter(map(len, each), int))
        spelled = Lists.of(*_flat(map(_word_hashes, vocabulary)))
        own, paired = spelled.items[spelled.bounds[sequence]], owners[1:] == owners[:-1]
        pairs = (own[:-1] * 1_000_003 + own[1:])[paired]
        wholes = np.array([_hash(" ".join(some) + "\n") for some in each if some], np.int64)
        others, places = np.unique(np.concatenate([pairs, wholes]) % BUCKETS, return_inverse=True)
        owners = np.concatenate([owners, owners[1:][paired], np.flatnonzero(list(map(len, each)))])
        entries = np.sort(owners << 32 | np.concatenate([sequence, len(vocabulary) + places]))
        entries = entries[np.diff(entries, prepend=-1) > 0]
        lengths = np.concatenate([spelled.lengths, np.ones(len(others), int)])
        return cls(
            numbers,
            Lists.of(np.bincount(entries >> 32, minlength=len(each)), entries & 0xFFFFFFFF),
            Lists.of(lengths, np.concatenate([spelled.items % BUCKETS, others]).astype(np.int32)),
        )

    @classmethod
    def joined(cls, parts: Iterable["Bags"]) -> "Bags":
        joiner = Joiner()
        return cls.from_arrays(map(np.concatenate, zip(*map(joiner.arrays, parts), strict=True)))

    @classmethod
    def from_arrays(cls, arrays: Iterable[np.ndarray]) -> Self:
        numbers, *rest = arrays
        return cls(numbers, Lists(*rest[:2]), Lists(*rest[2:]))

    def find(self, numbers: np.ndarray) -> np.ndarray:
        """Each number's place among the texts, or -1."""
        if not len(self.numbers):
            return np.full(len(numbers), -1)
        order, ordered = self._index
        places = ordered.searchsorted(numbers).clip(max=len(order) - 1)
        return np.where(ordered[places] == numbers, order[places], -1)

    def take(self, places: np.ndarray) -> Self:
        """Some texts, and no terms but theirs."""
        terms = self.terms.take(places)
        used, items = np.unique(terms.items, return_inverse=True)
        return type(self)(self.numbers[places], Lists(terms.bounds, items), self.buckets.take(used))

    @cached_property
    def _index(self) -> tuple[np.ndarray, np.ndarray]:
        order = np.argsort(self.numbers, kind="stable")
        return order, self.numbers[order]


class Joiner:
    """Gives the arrays of one `Bags` after another, such that they can be laid end to end."""

    def __init__(self) -> None:
        self.entries = self.terms = self.buckets = self.skip = 0

    def arrays(self, bags: Bags) -> list[np.ndarray]:
        terms, buckets = bags.terms, bags.buckets
        arrays = [bags.numbers, terms.bounds[self.skip :] + self.entries, terms.items + self.terms]
        arrays += [buckets.bounds[self.skip :] + self.buckets, buckets.items]
        self.entries += len(terms.items)
        self.terms += len(buckets.bounds) - 1
        self.buckets += len(buckets.items)
        self.skip = 1
        return arrays


def _hash(text: str) -> int:
    return crc32(text.encode(errors="replace"))


def _word_hashes(word: str) -> list[int]:
    marked = f"<{word[:LONGEST_WORD]}>"
    grams = [marked[i : i + n] for n in GRAMS for i in range(len(marked) - n + 1)]
    return [_hash(word + " "), *map(_hash, grams)]


def _flat(lists: Iterator[list[int]]) -> tuple[list[int], np.ndarray]:
    each = list(lists)
    return list(map(len, each)), np.fromiter(chain(*each), np.int64)


class WordedRows(np.ndarray):
    """Raw rows in which some columns' numbers stand for texts. `bags` has those, by column.

    Indexing and copying keep them. After `np.asarray` and the like, `with_bags` puts them back.
    """

    bags: Mapping[int, Bags]

    def __array_finalize__(self, source: Any) -> None:
        self.bags = getattr(source, "bags", {})

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return np.asarray(array)[()]

    def __reduce__(self) -> Any:
        return with_bags, (np.asarray(self), self.bags)


def with_bags(rows: np.ndarray, bags: Mapping[int, Bags]) -> np.ndarray:
    if not bags:
        return rows
    worded = rows.view(WordedRows)
    worded.bags = bags
    return worded


def bags_of(*raws: Any) -> dict[int, Bags]:
    """Those that travel with any of some raw rows."""
    found: dict[int, dict[Bags, None]] = defaultdict(dict)
    for raw in raws:
        for j, bags in getattr(raw, "bags", {}).items():
            found[j][bags] = None
    return {j: Bags.joined(all) if len(all) > 1 else next(iter(all)) for j, all in found.items()}
