"""Texts as bags of hashed terms, and raw rows that have such bags beside them.

A text's *terms* are its words, its pairs of neighbouring words, and all of it as one. Each term is
hashed to a *bucket*, and a word also to one for each of its character n-grams, as in fastText
(Bojanowski et al. 2017). A word is cut up once, however many texts have it.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count, pairwise
from typing import Any, NamedTuple, Self
from zlib import crc32

import numpy as np

from .columns.text import words

BUCKETS = 1 << 22
GRAMS, LONGEST_WORD = (3, 4, 5), 60  # characters
BLOCK_CHARACTERS = 4_000_000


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

    def lengths_of(self, places: np.ndarray) -> np.ndarray:
        return self.bounds[places + 1] - self.bounds[places]

    def take(self, places: np.ndarray) -> Self:
        starts, lengths = self.bounds[places], self.lengths_of(places)
        shifts = np.repeat(starts - lengths.cumsum() + lengths, lengths)
        return self.of(lengths, self.items[np.arange(len(shifts)) + shifts])


@dataclass(frozen=True, eq=False)
class Bags:
    numbers: np.ndarray  # that stand for the texts in raw rows
    terms: Lists  # of each text, as places in `buckets`
    buckets: Lists  # of each term: first its own, then its n-grams'

    @classmethod
    def of(cls, numbers: np.ndarray, texts: Sequence[str]) -> "Bags":
        runs = blocks(np.fromiter(map(len, texts), int), BLOCK_CHARACTERS)
        parts = [cls._of_block(numbers[run], texts[run]) for run in runs]
        return cls.joined(parts) if parts[1:] else parts[0]

    @classmethod
    def _of_block(cls, numbers: np.ndarray, texts: Sequence[str]) -> Self:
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
        joiner = BagsAppender()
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
        used, items = renumbered(terms.items, len(self.buckets.bounds))
        return type(self)(self.numbers[places], Lists(terms.bounds, items), self.buckets.take(used))

    @cached_property
    def _index(self) -> tuple[np.ndarray, np.ndarray]:
        order = np.argsort(self.numbers, kind="stable")
        return order, self.numbers[order]


class BagsAppender:
    """Gives the arrays of one `Bags` after another, such that they can be laid end to end."""

    def __init__(self) -> None:
        self.entries = self.terms = self.buckets = 0
        self.first_bound = 0  # 1 after the first `Bags`, whose last bound the next would repeat

    def arrays(self, bags: Bags) -> list[np.ndarray]:
        terms, buckets = bags.terms, bags.buckets
        arrays = [bags.numbers, terms.bounds[self.first_bound :] + self.entries]
        arrays += [terms.items + np.int64(self.terms)]
        arrays += [buckets.bounds[self.first_bound :] + self.buckets, buckets.items]
        self.entries += len(terms.items)
        self.terms += len(buckets.bounds) - 1
        self.buckets += len(buckets.items)
        self.first_bound = 1
        return arrays


def blocks(sizes: np.ndarray, most: int) -> list[slice]:
    """One or more runs, in each of which the sizes add up to about `most`."""
    starts = np.flatnonzero(np.diff(sizes.cumsum() // most)) + 1
    return [slice(*ends) for ends in pairwise([0, *starts.tolist(), len(sizes)])]


def renumbered(items: np.ndarray, bound: int) -> tuple[np.ndarray, np.ndarray]:
    """The distinct items, which are below `bound`, and each one's place among them."""
    if len(items) < bound / 16:
        return np.unique(items, return_inverse=True)
    present = np.zeros(bound, bool)  # several times as quick as sorting
    present[items] = True
    return np.flatnonzero(present), (present.cumsum(dtype=np.int32) - 1)[items]


def _hash(text: str) -> int:
    return crc32(text.encode(errors="replace"))


def _word_hashes(word: str) -> list[int]:
    wide = f"<{word[:LONGEST_WORD]}>".encode("utf-32-le", "replace")  # four bytes a character
    grams = [wide[i : i + 4 * n] for n in GRAMS for i in range(0, len(wide) - 4 * n + 1, 4)]
    return [_hash(word), *map(crc32, grams)]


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
    return {j: Bags.joined(own) if len(own) > 1 else next(iter(own)) for j, own in found.items()}
