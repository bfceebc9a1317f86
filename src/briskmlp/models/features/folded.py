"""A table, made ready for the networks of each fold.

Whatever is learned from targets is learned from a fold's training rows alone, so that its held-out
rows are as new to it as any later ones.
"""

from collections.abc import Iterable
from functools import cache
from itertools import repeat
from typing import Any

import numpy as np
from numpy.random import Generator

from briskmlp.checks import is_sparse
from briskmlp.engine.parallel import threads
from briskmlp.models.derived.column import Derived, Sample
from briskmlp.models.derived.ranks import Rank
from briskmlp.models.derived.samples import sample_rows, take_sample, target_summary
from briskmlp.models.derived.survey import Findings, Survey
from briskmlp.models.derived.text import words_of
from briskmlp.models.ensemble.recipe import Design
from briskmlp.models.members import Member
from briskmlp.models.model import Data
from briskmlp.models.moments import moments
from briskmlp.models.tables.encoder import TableEncoder
from briskmlp.models.tasks import Task
from briskmlp.training.splits import Fold, Split

from .encodings import bin_features, plain_features, smooth_features, wave_features
from .features import Feature, Features
from .shapes import LINEAR, SOFT

SURVEY_ROWS, SURVEY_CELLS = 30_000, 3_000_000
MOST_RANKED = 64  # numbers that also get their rank and bins: the strongest
MOST_COLUMNS = 1000  # that a network takes
ALL_BINS = 600  # of a network, and as many waves
COMBINATION_WAVES = 10  # at most, for a ratio, difference or product
FEW_COLUMNS = 12


class FoldedTable:
    """For a plain network, which takes its columns as they are, or scaled."""

    def __init__(self, encoder: TableEncoder, data: Data, split: Split, encoding: str) -> None:
        self.encoder, self.data, self.split, self.encoding = encoder, data, split, encoding

    def features(self, design: Design, fold: int, random: Generator) -> tuple[Features | None, Any]:
        """A network's features of `encoder`'s extended rows, and its inputs' first multipliers."""
        raw, weights, train = self.data.raw, self.data.weights, self.split.folds[fold].train
        if not is_sparse(raw):
            rows = sample_rows(self.data, train)
            scaled, weights = self.encoding != "none", None if weights is None else weights[rows]
            return plain_features(np.asarray(raw[rows]), self.encoder.kinds, scaled, weights), 1.0
        if self.encoding == "none":
            return None, 1.0
        return None, sparse_scales(raw)

    def fold(self, fold: int) -> tuple[TableEncoder, Any]:
        """The encoder as a fold has learned it, and the extended rows for its networks."""
        return self.encoder, self.data.raw

    def local(self, member: Member, fold: int) -> Member:
        """The member, as it reads the extended rows of a fold's encoder."""
        return member


class WordedTable(FoldedTable):
    """For a plain network of a table with text, whose `Words` follow the columns, scaled."""

    def __init__(
        self, encoder: TableEncoder, data: Data, task: Task, split: Split, encoding: str
    ) -> None:
        whole = take_sample(data, task, sample_rows(data, None), split.units)
        learned = [words.learn(whole) for words in words_of(encoder, task)]
        super().__init__(encoder.with_derived([x for x, _ in learned]), data, split, encoding)
        mean, spread = moments(np.hstack([values for _, values in learned]), None)
        places = range(encoder.width, self.encoder.extended_width)
        self.words = _table(map(Feature, repeat(LINEAR), places, mean, 1 / spread, repeat(0)))
        self._folds = [
            self.encoder.relearned(data, task, x.train, split.units) for x in split.folds
        ]

    def features(self, design: Design, fold: int, random: Generator) -> tuple[Features, float]:
        own = super().features(design, fold, random)[0]
        assert own
        return own.with_more(self.encoder.extended_width, self.words), 1.0

    def fold(self, fold: int) -> tuple[TableEncoder, Any]:
        return self._folds[fold]


class RichTable(FoldedTable):
    """`encoder` has every column that any fold derives, learned from all rows. A fold's own has
    those that its survey found, with what depends on targets learned from its training rows.

    In a split in time, a fold learns everything from its training rows, since later values must be
    as strange to it as they will be to the final model. `encoder` is then as the last fold's.
    """

    def __init__(
        self, encoder: TableEncoder, data: Data, task: Task, split: Split, cores: int
    ) -> None:
        super().__init__(encoder, data, split, "rich")
        folds, self.task = range(len(split.folds)), task
        rows = sample_rows(data, _earliest_rows(data, split), SURVEY_CELLS, SURVEY_ROWS)
        shuffled = np.random.default_rng(0).permutation(len(rows))
        survey = Survey(np.asarray(data.raw[rows])[shuffled], encoder.kinds)
        self.findings = [self._findings(survey, rows[shuffled], fold) for fold in split.folds]

        wanted = {d.identity: d for found in self.findings for d in found.derived}
        if split.in_time:
            self.samples = [self._sample_of(fold.train) for fold in split.folds]
        else:
            self.samples = [self._sample_of(None)] * len(split.folds)
        learned = [wanted[identity].learn(self.samples[-1]) for identity in sorted(wanted)]
        self.encoder = encoder.with_derived([derived for derived, _ in learned])
        self.places = {d.identity: places for d, places in self.encoder.derived_places()}
        self.standard = {  # what brings each derived column to a mean of 0 and a spread of about 1
            j: (np.nanmean(column), 1 / (np.nanstd(column) + 0.1))
            for derived, values in learned
            if derived.supervised
            for j, column in zip(self.places[derived.identity], values.T, strict=True)
        }
        self._smooth, self._bins = cache(self._smooth_features), cache(self._bin_features)
        self._folds = dict(threads.share(lambda k: (k, self._learn_fold(k)), folds, cores))

    def _sample_of(self, rows: np.ndarray | None) -> Sample:
        return take_sample(self.data, self.task, sample_rows(self.data, rows), self.split.units)

    def _findings(self, survey: Survey, rows: np.ndarray, fold: Fold) -> Findings:
        mine = (
            np.arange(len(rows))
            if fold.train is None
            else np.flatnonzero(np.isin(rows, fold.train))
        )
        found = survey.findings(mine, target_summary(self.data, self.task, rows[mine]))
        for words in words_of(self.encoder, self.task):  # they were screened, or asked for
            found.derived.append(words)
            found.strengths[words.sources] = found.strengths.max()
            found.significant[words.sources] = True
        numbers = [j for j in _strongest(found) if self.encoder.kinds[j].ordered]
        varied = (j for j in numbers if survey.codes((j,), (4,)).max() > 1)
        found.derived.extend(Rank((j,)) for j, _ in zip(varied, range(MOST_RANKED), strict=False))
        return found

    def _learn_fold(self, fold: int) -> tuple[TableEncoder, Any, np.ndarray]:
        own = {derived.identity for derived in self.findings[fold].derived}
        derived = [d for d in self.encoder.derived if d.identity in own]
        if self.split.in_time:
            derived = [d if d.supervised else d.learn(self.samples[fold])[0] for d in derived]
        encoder = self.encoder.with_derived(derived)
        places = self.encoder.places_in(encoder)
        train = self.split.folds[fold].train
        return *encoder.relearned(self.data, self.task, train, self.split.units), places

    def fold(self, fold: int) -> tuple[TableEncoder, Any]:
        return self._folds[fold][:2]

    def local(self, member: Member, fold: int) -> Member:
        return member.reading(self._folds[fold][2])

    def features(self, design: Design, fold: int, random: Generator) -> tuple[Features, float]:
        """A strong column's features start higher, so that weight decay spares them."""
        found, rows = self.findings[fold], len(self.samples[fold].targets)
        sample = fold if self.split.in_time else 0  # the first fold that has the same one
        heights = (found.strengths + 3) ** 0.25
        columns = _strongest(found)[:MOST_COLUMNS]
        if design.significant_only:
            paired = {j for d in found.derived if len(d.sources) == 2 for j in d.sources}
            wide = len(columns) > rows / 10  # pairs are then too often found by chance
            chosen = [j for j in columns if found.significant[j] or (j in paired and not wide)]
            columns = chosen or columns[:1]
        elif len(columns) > FEW_COLUMNS:  # networks that see different columns err differently
            kept_share = np.maximum(heights**2 / np.mean(heights**2) / 2, design.weak_share)
            columns = [j for j in columns if random.random() < kept_share[j]] or columns[:1]
        heights /= np.sqrt(np.mean(heights[columns] ** 2))
        kept = set(columns)
        derived = {d: _height(design, d, heights, kept) for d in found.derived}
        ranks = [d for d in derived if derived[d] and isinstance(d, Rank)]
        ranked = [rank.sources[0] for rank in ranks if not rank.operation]
        bins = min(design.bins, ALL_BINS // max(len(ranked), 1), max(rows // 5, 4))
        parts = [(self._smooth(sample, j), heights[j]) for j in sorted(columns)]
        parts += [(self._bins(sample, j, bins), heights[j] * design.bin_height) for j in ranked]
        waves = min(design.waves, ALL_BINS // max(len(ranks), 1))
        for rank in ranks:
            count = min(waves, COMBINATION_WAVES) if rank.operation else waves
            own = wave_features(self.places[rank.identity][0], count, design.wave_top, random)
            parts.append((_table(own), derived[rank]))
        parts += [(self._derived_features(d), height) for d, height in derived.items() if height]
        table = np.vstack([features * [1, 1, 1, 1, 1, height] for features, height in parts])
        return Features.of(self.encoder.extended_width, table), 1.0

    def _smooth_features(self, sample: int, j: int) -> np.ndarray:
        return _table(smooth_features(j, self._column(sample, j), self.encoder.kinds[j]))

    def _bin_features(self, sample: int, j: int, bins: int) -> np.ndarray:
        return _table(bin_features(j, self._column(sample, j), bins))

    def _column(self, sample: int, j: int) -> np.ndarray:
        return np.asarray(self.samples[sample].raw[:, j], np.float64)

    def _derived_features(self, derived: Derived) -> np.ndarray:
        places = self.places[derived.identity]
        shape = LINEAR if isinstance(derived, Rank) else SOFT
        return _table(Feature(shape, j, *self.standard.get(j, (0, 1)), 0) for j in places)


def sparse_scales(raw: Any) -> np.ndarray:
    """To centre sparse rows would fill their zeros in, so each column is only divided by its
    largest value. An empty one is taken to be like the others."""
    largest = np.zeros(raw.shape[1])
    np.maximum.at(largest, raw.indices, np.abs(raw.data, dtype=np.float64))
    usual = np.median(largest[largest > 0]) if largest.any() else 1
    return 1 / np.where(largest > 0, largest, usual)


def _earliest_rows(data: Data, split: Split) -> np.ndarray | None:
    """Those before any period that is held out. None, for all rows, if the split is not in time."""
    if not split.in_time:
        return None
    trains: list[Any] = [fold.train for fold in split.folds]
    # With groups, all folds train on one period, and each lacks some groups.
    return trains[0] if data.groups is None else np.unique(np.hstack(trains))


def _strongest(found: Findings) -> list[int]:
    return np.argsort(-found.strengths, kind="stable").tolist()


def _height(design: Design, derived: Derived, heights: np.ndarray, columns: set[int]) -> float:
    """Of a derived column's features, for a network that takes `columns`. 0 leaves it out."""
    if len(derived.sources) > 2:
        return design.whitened
    if not columns.issuperset(derived.sources):
        return 0.0
    if len(derived.sources) == 1:
        return heights[derived.sources[0]]
    return design.crosses if derived.supervised else design.combinations


def _table(features: Iterable[Feature]) -> np.ndarray:
    return np.array(list(features), np.float64).reshape(-1, len(Feature._fields))
