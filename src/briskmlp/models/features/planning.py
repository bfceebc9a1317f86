"""What the reader and the engine are told of some features."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from briskmlp.engine.step.memory import ALIGNED, lookups_start
from briskmlp.engine.step.readers import Reading, for_ensemble
from briskmlp.engine.step.structures import Lookups

from .reader import BIN_ENTRIES, SIDE_BY_SIDE, Group, Plan, encode_rows, scale_rows
from .shapes import MATCH, RAMP, SHAPES

if TYPE_CHECKING:
    from .features import Features

FEATURES_PER_ENTRY = {MATCH: 5, RAMP: 2.5}  # from which to look a shape's features up is quicker
LEAST_SHARE = 0.1  # of all features, or the first layer would lose more by not being in bands


def reading_of(features: "Features") -> Reading:
    width, starts = len(features), np.searchsorted(features.shape, [*SHAPES, len(SHAPES)])
    sources, places = np.unique(features.source.astype(np.int64), return_inverse=True)
    offset, scale, fill, height = (
        np.ascontiguousarray(x, float)
        for x in (features.offset, features.scale, features.fill, features.height)
    )
    plain = bool(starts[1] == width and (height == 1).all())
    plain = plain and np.array_equal(features.source, range(width))
    lower, joins = _order(features)
    _, soft, match, wave, ramp, _ = starts.tolist()
    levels, bins = _groups(features, joins, match, wave), _groups(features, joins, ramp, width)
    lookups = Lookups(
        levels=match if levels else 0,
        levels_stop=wave if levels else 0,
        bins=ramp if bins else width,
        heights=height,
        joins=joins.astype(np.int64),
        start=lookups_start(width),
        level_entries=len(levels),
        bin_entries=BIN_ENTRIES * len(bins),
    )
    plan = Plan(
        width=width,
        soft=soft,
        match=match,
        wave=wave,
        ramp=ramp,
        source_count=len(sources),
        sources=sources,
        places=places,
        offset=offset,
        scale=scale,
        fill=fill,
        height=height,
        groups=np.array(levels + bins, np.int64),
        lower=lower,
    )
    spare = SIDE_BY_SIDE * (2 * len(sources) + 2 + width)
    reader = scale_rows if plain else encode_rows
    reading = Reading(width, reader, plan, spare, 20 * width, lookups=(lookups,))
    return replace(reading, takes_nan=True, finishes=True)


def reading_of_all(features: Sequence["Features"]) -> Reading:
    """For the networks of an ensemble."""
    readings = [each.reading for each in features]
    are_plain = all(reading.reader is scale_rows for reading in readings)
    return replace(for_ensemble(readings), reader=scale_rows if are_plain else encode_rows)


def spared_inputs(reading: Reading) -> int:
    """So many fewer inputs would cost the first layer as much as these do with their lookups."""
    (x,) = reading.lookups
    levels = x.levels_stop - x.levels - FEATURES_PER_ENTRY[MATCH] * x.level_entries
    return int(levels + reading.width - x.bins - FEATURES_PER_ENTRY[RAMP] * x.bin_entries)


def _order(f: "Features") -> tuple[np.ndarray, np.ndarray]:
    """For each level or bin: where its stretch of the column starts, and whether it can join the
    one before in a `Group`. It must lie above that, and agree with it on where a gap belongs."""
    with np.errstate(all="ignore"):
        half = np.where(f.scale > 0, 0.5 / f.scale, np.nan)
        lower = np.ascontiguousarray(f.offset - half, float)
        overlap = (f.offset + half)[:-1] - lower[1:]
        above = overlap <= 1e-7 * np.minimum(half[:-1], half[1:])  # edges have been rounded
    before, own = f.fill[:-1], f.fill[1:]
    bins_agree, levels_agree = (before >= 0.5) | (own <= -0.5), (before != 0) & (own != 0)
    agree = np.where(f.shape[1:] == RAMP, bins_agree, levels_agree)
    alike = (np.diff(f.shape) == 0) & (np.diff(f.source) == 0)
    return lower, np.append(False, alike & above & agree)


def _groups(features: "Features", joins: np.ndarray, first: int, stop: int) -> list[Group]:
    """Of the features of one shape, from `first` to `stop`. None, if too few would be saved."""
    if stop - first < max(ALIGNED, LEAST_SHARE * len(features)):
        return []
    are_bins, groups = features.shape[first] == RAMP, []
    for start, end in pairwise([*(first + np.flatnonzero(~joins[first:stop])).tolist(), stop]):
        begun = np.count_nonzero(features.fill[start + 1 : end] > -0.5) if are_bins else 0
        groups.append(Group(start, end, start + int(begun)))
    entries = len(groups) * (BIN_ENTRIES if are_bins else 1)
    return groups if stop - first >= FEATURES_PER_ENTRY[features.shape[first]] * entries else []
