"""Prediction intervals, from the errors on held-out rows that are like the one asked about."""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, Self

import numpy as np

from briskmlp.checks import as_dense, is_sparse, whole
from briskmlp.data.tables.columns.levels import UNSEEN
from briskmlp.documents import Document, numbers

BAND_ROWS, MOST_BANDS, MOST_ERRORS = 400, 6, 1000
Spread = Callable[[Any], np.ndarray]  # of the networks' answers for some raw rows: (rows, targets)


@dataclass(frozen=True, eq=False)
class Bands:
    """Split conformal prediction, in bands of similar prediction."""

    centres: np.ndarray  # (targets, bands): each band's median prediction
    errors: np.ndarray  # (targets, bands, n): truth less prediction, sorted

    @classmethod
    def learn(cls, answers: np.ndarray, errors: np.ndarray, most: int = MOST_BANDS) -> Self:
        """From the errors of answers on held-out rows, both (rows, targets)."""
        bands = min(max(len(answers) // BAND_ROWS, 1), most)
        size = len(answers) // bands
        order = np.argsort(answers, 0, kind="stable")[: bands * size]
        answers = np.take_along_axis(answers, order, 0).T.reshape(-1, bands, size)
        errors = np.take_along_axis(errors, order, 0).T.reshape(-1, bands, size)
        kept = np.linspace(0, size + 1, min(size, MOST_ERRORS) + 2)[1:-1].round().astype(int) - 1
        return cls(np.median(answers, 2), np.sort(errors, 2)[..., kept])

    def margins(self, answers: np.ndarray, coverage: float, either_way: bool = False) -> np.ndarray:
        """How far below and above answers (rows, targets) the truth may lie: (rows, targets, 2).

        With `either_way`, the side that these errors fell on says nothing of the next ones'.
        """
        tails = (1 - coverage) / 2, (1 + coverage) / 2
        errors = np.concatenate([self.errors, -self.errors], 2) if either_way else self.errors
        sides = np.quantile(errors, tails, 2, method="weibull") * [[[-1]], [[1]]]
        margins = np.empty((*answers.shape, 2))
        for j, side in np.ndindex(answers.shape[1], 2):
            margins[:, j, side] = np.interp(answers[:, j], self.centres[j], sides[side, j].clip(0))
        return margins

    @classmethod
    def rebuild(cls, saved: Document, targets: int) -> Self:
        centres = numbers("intervals", saved["centres"], targets, None)
        return cls(centres, numbers("intervals", saved["errors"], targets, centres.shape[1], None))


@dataclass(frozen=True, eq=False)
class Novelty:
    """The errors on rows of a new group or a later date, and how to know such a row."""

    bands: Bands
    column: int | None  # of the raw row. None: any row may be one.
    known: np.ndarray  # the groups that were trained on or, with `is_time`, the last date
    is_time: bool

    def applies(self, raw: Any) -> np.ndarray:
        if self.column is None:
            return np.ones(raw.shape[0], bool)
        x = np.asarray(raw[:, self.column])
        return x > self.known[0] if self.is_time else ~np.isin(x, self.known)


@dataclass(frozen=True, eq=False)
class Extrapolation:
    """Networks flatten out beyond their training rows. The truth may go on as it was going."""

    low: np.ndarray  # of each raw column in training
    high: np.ndarray
    slopes: np.ndarray  # (columns, targets): how much the answer moves with each, at most

    def margins(self, raw: np.ndarray) -> np.ndarray:
        beyond = np.fmax(np.fmax(self.low - raw, raw - self.high), 0)
        return beyond @ self.slopes


@dataclass(frozen=True, eq=False)
class Gaps:
    """Held-out errors say nothing of rows that lack a value which training rows nearly all had."""

    coded: np.ndarray  # for each raw column: whether it is a category, whose gaps are UNSEEN
    errors: np.ndarray  # (columns, targets): how far a gap moves the answer, as a root mean square

    def found_in(self, raw: np.ndarray) -> np.ndarray:
        return np.where(self.coded, raw == UNSEEN, np.isnan(raw))

    def deviations(self, raw: np.ndarray) -> np.ndarray:
        return np.sqrt(self.found_in(raw) @ self.errors**2)


@dataclass(frozen=True, eq=False)
class Intervals:
    usual: Bands
    novelties: tuple[Novelty, ...] = ()
    reach: Extrapolation | None = None
    gaps: Gaps | None = None

    def around(self, raw: Any, answers: np.ndarray, coverage: float, spread: Spread) -> np.ndarray:
        """Lower and upper bounds, along a new last axis."""
        if not 0 < coverage < 1:
            raise ValueError(f"coverage must lie between 0 and 1, such as 0.9, not {coverage!r}")
        columns = answers.reshape(len(answers), len(self.usual.centres))
        margins = self.usual.margins(columns, coverage)
        novel, z = np.zeros(len(answers), bool), NormalDist().inv_cdf((1 + coverage) / 2)
        for novelty in self.novelties:
            applies = novelty.applies(raw)
            wider = novelty.bands.margins(columns[applies], coverage, either_way=True)
            margins[applies] = np.maximum(margins[applies], wider)
            novel |= applies
        if novel.any():
            # Few periods or groups can be held out, and the next may be unlike them all. The
            # networks then disagree, and are often off together by as much again.
            margins[novel] += z * spread(raw[novel])[..., None]
        if self.reach:
            dense = np.asarray(as_dense(raw))
            margins = np.hypot(margins, self.reach.margins(dense)[..., None])
        if self.gaps and not is_sparse(raw):
            margins = np.hypot(margins, z * self.gaps.deviations(np.asarray(raw))[..., None])
        return (columns[..., None] + margins * [-1, 1]).reshape(*answers.shape, 2)

    def describe(self) -> Document:
        novelties = [vars(each) | {"bands": vars(each.bands)} for each in self.novelties]
        reach, gaps = (part and vars(part) for part in (self.reach, self.gaps))
        return vars(self.usual) | {"novelties": novelties, "reach": reach, "gaps": gaps}

    @classmethod
    def rebuild(cls, saved: Document, targets: int, columns: int) -> Self:
        novelties, reach, gaps = [], saved.get("reach"), saved.get("gaps")
        for each in saved.get("novelties", ()):
            column = None if each["column"] is None else whole("a column", each["column"], 0)
            if (column or 0) >= columns:
                raise ValueError("its intervals read a column that it lacks")
            bands, known = (
                Bands.rebuild(each["bands"], targets),
                numbers("groups", each["known"], None),
            )
            novelties.append(Novelty(bands, column, known, bool(each["is_time"])))
        if reach is not None:
            low, high = (numbers("ranges", reach[name], columns) for name in ("low", "high"))
            reach = Extrapolation(low, high, numbers("slopes", reach["slopes"], columns, targets))
        if gaps is not None:
            coded = numbers("gaps' kinds", gaps["coded"], columns).astype(bool)
            gaps = Gaps(coded, numbers("gaps' errors", gaps["errors"], columns, targets))
        return cls(Bands.rebuild(saved, targets), tuple(novelties), reach, gaps)
