"""The curves that a column could give a small model, and choosing among them within a budget."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, pairwise
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from briskmlp.models.features.encodings import bin_edges

from .curves import LAST_TICK, LAST_X, LAST_Y, Curves, CurveSource, InputCurve
from .footprint import Interface, level_bytes
from .inputs import INPUT_UNIT

KNOTS = (3, 12)  # of a number's main curve, when room is short and when it is not
BINS = (3, 6, 12, 24)
MOST_LEVELS = 40  # that get an input each
MANY_LEVELS = 8  # from here, levels share an input or two, which hold their effects
BIN_HEIGHT, LEVEL_HEIGHT = 1.0, 1.5
TICKS_EXPONENT = 10  # of a day, for its place in a cycle
MOST_INPUTS, MOST_EFFECTS = 500, 4096
NO_INPUT = CurveSource(0, 0, 0, 0, (InputCurve(np.arange(2), np.zeros(2, int), 0),))


class Offer(NamedTuple):
    """Curves over one source that a student could take as inputs. Offers of one `slot` are ever
    finer versions of the same thing, and a later one replaces an earlier."""

    source: CurveSource
    slot: object
    worth: float  # what it adds to the slot's earlier offers, as a share of the column's importance
    spellings: Sequence[str] = ()  # of levels, which the header must then hold

    def bytes(self, input_bytes: float) -> float:
        curves = self.source.curves
        return sum(curve.bytes + input_bytes for curve in curves) + level_bytes(self.spellings)


def cyclic_source(column: int, days: float) -> CurveSource:
    """A date's place in a cycle of so many days."""
    frequency = round(2**32 / (days * 2**TICKS_EXPONENT))
    return CurveSource(column, TICKS_EXPONENT, -LAST_TICK // 2, frequency)


def linear_source(column: int, values: np.ndarray, double: bool) -> CurveSource:
    """The finest ticks that span a column's values, but for far outliers, and a little more."""
    low, high = np.quantile(values, [0.01, 0.99])
    far = 20 * (high - low) or np.inf
    low, high = max(values.min(), low - far), min(values.max(), high + far)
    margin = (high - low) / 4 or abs(low) or 1.0
    low, high = low - margin, high + margin
    farthest = 2.0**52 if double else LAST_TICK / 4
    scale = min(np.log2(LAST_X) - np.log2(high - low), np.log2(farthest) - np.log2(max(-low, high)))
    exponent = int(np.clip(np.floor(scale), -1000, 1000))
    return CurveSource(column, exponent, int(np.floor(low * 2.0**exponent)))


def _curve(x: np.ndarray, heights: np.ndarray, fill: float) -> InputCurve:
    """From heights as the network in training sees them."""
    least = min(heights.min(), fill)
    *y, gap = np.rint((np.append(heights, fill) - least) / INPUT_UNIT).clip(0, LAST_Y).astype(int)
    return InputCurve(x.astype(np.int64), np.array(y), int(gap))


def _offer(source: CurveSource, slot: object, worth: float, *curves: InputCurve) -> Offer:
    return Offer(source._replace(curves=curves), slot, worth)


def number_offers(source: CurveSource, places: np.ndarray, height: float) -> Iterator[Offer]:
    """`places` are those of the training rows, with NaN for gaps."""
    x = np.sort(places[~np.isnan(places)]).clip(0, LAST_X)
    if (gaps := 1 - len(x) / len(places)) > 0:
        flag = _curve(np.arange(2), np.zeros(2), LEVEL_HEIGHT * height)
        yield _offer(source, "gaps", min(gaps * (1 - gaps) + 0.02, 0.2), flag)
    if not len(x) or x[0] == x[-1]:
        return
    median = x[len(x) // 2]
    for knots, worth in zip(KNOTS, (1, 0.03), strict=True):
        at, heights = _main_curve(x, knots)
        heights *= height
        yield _offer(source, "main", worth, _curve(at, heights, np.interp(median, at, heights)))
    count, rise = 1, np.array([0, BIN_HEIGHT * height])
    for bins in BINS:
        if len(edges := bin_edges(x, bins)) - 1 > count:
            count, ends = len(edges) - 1, map(np.array, pairwise(edges))
            curves = (_curve(pair, rise, np.interp(median, pair, rise)) for pair in ends)
            yield _offer(source, "bins", 0.3 / bins, *curves)


def _main_curve(x: np.ndarray, knots: int) -> tuple[np.ndarray, np.ndarray]:
    """Halfway between the number itself, with outliers tamed, and its rank's normal score. It goes
    on a little beyond the training rows."""
    at = bin_edges(x, knots)
    if len(at) == 2:
        return at, np.array([0, LEVEL_HEIGHT])
    if knots > KNOTS[0]:
        at = np.union1d(at, x[(np.array([0.005, 0.025, 0.975, 0.995]) * len(x)).astype(int)])
    shares = (x.searchsorted(at, "left") + x.searchsorted(at, "right")) / (2 * len(x))
    scores = np.clip(list(map(NormalDist().inv_cdf, shares)), -2.5, 2.5)
    spread = np.abs(x - np.median(x)).mean() * 1.25
    heights = (scores + 4 * np.tanh((at - np.median(x)) / spread / 4)) / 2
    beyond = np.clip(np.rint(at[[0, -1]] + np.ptp(at) * np.array([-0.25, 0.25])), 0, LAST_X)
    further = heights[[0, -1]] + np.array([-0.5, 0.5])
    at, order = np.unique(np.concatenate([at, beyond]), return_index=True)
    return at, np.concatenate([heights, further])[order]


def level_offers(
    column: int,
    values: np.ndarray,
    height: float,
    vocabulary: dict[str, int] | None,
    effects: Callable[[np.ndarray], np.ndarray],
) -> Iterator[Offer]:
    """For a category, or for whole numbers that are codes and have no `vocabulary`.

    `effects` gives a few numbers for each of some levels: what the teacher makes of it.
    """
    known = values >= 0 if vocabulary is not None else ~np.isnan(values)
    levels, counts = np.unique(values[known], return_counts=True)
    if not len(levels) or np.ptp(levels) > LAST_X - 4 or np.abs(levels).max() >= LAST_TICK / 4:
        return
    source = CurveSource(column, 0, min(int(levels[0]), 0 if vocabulary else LAST_TICK) - 2)
    order = np.argsort(-counts, kind="stable")
    levels, shares = levels[order], counts[order] / len(values)
    spelled: dict[float, list[str]] = {}
    for text, code in (vocabulary or {}).items():
        spelled.setdefault(code, []).append(text)
    missing = (vocabulary or {}).get("")  # a header may be given NaN for this level

    def offer(slot: object, worth: float, some: np.ndarray, heights: np.ndarray) -> Offer:
        curves = (
            _lookup(some - source.origin, each, each[some == missing].sum()) for each in heights
        )
        spellings = [text for level in some for text in spelled.get(level, ())]
        return _offer(source, slot, worth, *curves)._replace(spellings=spellings)

    is_few = len(levels) < MANY_LEVELS
    for level, share in zip(levels[:MOST_LEVELS], shares, strict=False):
        worth = (share + 0.05) * (1 if is_few else 0.1)
        yield offer(level, worth, np.array([level]), np.array([[LEVEL_HEIGHT * height]]))
    if not is_few:
        levels, count = levels[:MOST_EFFECTS], 0
        unseen, *found = effects(np.append(-1 if vocabulary else np.nan, levels))
        heights = (np.array(found) - unseen).T
        spread = np.sqrt(shares[: len(levels)] @ heights[0] ** 2) or 1
        heights = np.clip(heights * height / spread, -4, 4)
        while count < len(levels):
            count, before = max(2 * count, 4), count
            worth = shares[before:count].sum()
            curves = 2 if count <= 256 else 1
            yield offer("effects", worth, levels[:count], heights[:curves, :count])


def _lookup(places: np.ndarray, heights: np.ndarray, fill: float) -> InputCurve:
    """Those heights at those places, and 0 at any other whole number."""
    x = np.unique(np.concatenate([places - 1, places, places + 1]))
    y = np.zeros(len(x))
    y[x.searchsorted(places)] = heights
    return _curve(x, y, fill)


def best_offers(
    offers: list[Offer], room: float, input_bytes: float, interface: Interface
) -> Curves:
    """Again and again, the offer that is worth most for its bytes, if it fits in `room`.

    Each input also costs `input_bytes` of weights.
    """
    by_slot: dict[object, list[Offer]] = {}
    for offer in offers:
        by_slot.setdefault((offer.source.ticks, offer.slot), []).append(offer)
    slots = list(by_slot.values())
    taken: dict[int, Offer] = {}
    waiting = [(-s[0].worth / s[0].bytes(input_bytes), i, 0) for i, s in enumerate(slots)]
    heapq.heapify(waiting)
    count, sources = 0, set()
    while waiting:
        _, i, step = heapq.heappop(waiting)
        offer, old = slots[i][step], taken.get(i)
        cost = offer.bytes(input_bytes) - (old.bytes(input_bytes) if old else 0)
        if offer.source.ticks not in sources:
            cost += CurveSource.bytes(interface.double)
        more = len(offer.source.curves) - (len(old.source.curves) if old else 0)
        if cost > room or count + more > MOST_INPUTS:
            continue
        taken[i], room, count = offer, room - cost, count + more
        sources.add(offer.source.ticks)
        if step + 1 < len(slots[i]):
            later = slots[i][step + 1]
            extra = max(later.bytes(input_bytes) - offer.bytes(input_bytes), 1)
            heapq.heappush(waiting, (-later.worth / extra, i, step + 1))
    chosen = sorted((offer.source for offer in taken.values()), key=lambda source: source.ticks)
    joined = [
        CurveSource(*ticks)._replace(curves=tuple(x for source in same for x in source.curves))
        for ticks, same in groupby(chosen, lambda source: source.ticks)
    ]
    return Curves(tuple(joined or [NO_INPUT]), interface.doubles)
