"""Which other splits a model is tried under, and which score a user should expect.

A random split says how a model does on more rows like its own. If the rows that it will be asked
about are later, or of other people, that can be far too hopeful.
"""

import re

import numpy as np

from briskmlp.models.derived.gains import gain
from briskmlp.models.derived.samples import sample_rows
from briskmlp.models.evaluation import Evaluation
from briskmlp.models.finishing import Scenario
from briskmlp.models.model import Data
from briskmlp.models.tables.encoder import TableEncoder

FEWEST_DAYS, FEWEST_NAMED, FEWEST_UNNAMED = 12, 8, 20  # dates, and groups
CLEARLY_WORSE = 1.4  # in mean squared error
MARKS = r"id|ids|uuid|guid|key|no|nr|num|number|code|name|#"
SUBJECTS = r"patient|subject|participant|person|customer|client|user|member|speaker|writer|device"


def main_scenario(encoder: TableEncoder, data: Data) -> Scenario:
    """That of the split which the user asked for, or else of a random one."""
    if data.times is not None:
        if data.groups is not None:
            return Scenario("time", "for later dates of new groups")
        return _later(date_column(encoder, data))
    if data.groups is not None:
        return _new_groups(encoder, _column_with(encoder, data, data.groups))
    return Scenario("random")


def other_scenarios(encoder: TableEncoder, data: Data, main: Scenario) -> list[Scenario]:
    if main.kind != "random":  # rows of known groups may deserve narrower intervals
        return [Scenario("random")] if main.kind == "group" and main.column is not None else []
    if not encoder.schema:
        return []
    raw = np.asarray(data.raw[sample_rows(data, None, most=50_000)])
    identifiers = sorted(range(encoder.width), key=lambda j: not _is_named(encoder.names[j]))
    identifier = next((j for j in identifiers if _is_identifier(encoder, raw, j)), None)
    groups = [] if identifier is None else [_new_groups(encoder, identifier)]
    date = date_column(encoder, data)
    return groups if date is None else [_later(date), *groups]


def date_column(encoder: TableEncoder, data: Data) -> int | None:
    """The input that says when a row is. Of several dates, it is the one that the rows are most
    nearly in the order of."""
    if data.times is not None:
        return _column_with(encoder, data, data.times)
    rows, scores = sample_rows(data, None, most=50_000), {}
    for j in (j for j, kind in enumerate(encoder.kinds) if kind.calendar):
        days = np.asarray(data.raw[rows, j])
        if len(np.unique(np.floor(days))) >= FEWEST_DAYS:
            scores[j] = abs(np.nansum(np.sign(np.diff(days))))
    return max(scores, key=scores.__getitem__, default=None)


def ranked(found: dict[Scenario, Evaluation]) -> dict[str, Evaluation]:
    """By their phrases, with the score to expect first. `found` starts with the main split's.

    A split that the user did not ask for is told of only if it scores clearly worse.
    """
    if not found:
        return {}
    (main, evaluation), *others = found.items()
    if main.kind != "random":
        return {main.phrase: evaluation} | ({main.opposite: others[0][1]} if others else {})
    worse = {s: each for s, each in others if _is_clearly_worse(each, evaluation)}
    usual = next(iter(worse)).opposite if worse else ""
    return {scenario.phrase: each for scenario, each in worse.items()} | {usual: evaluation}


def _is_clearly_worse(other: Evaluation, usual: Evaluation) -> bool:
    errors, usual_errors = other.squared_errors(), usual.squared_errors()
    doubt = np.sqrt(errors.var() / len(errors) + usual_errors.var() / len(usual_errors))
    least = max(CLEARLY_WORSE * usual_errors.mean(), usual_errors.mean() + 2 * doubt)
    return bool(errors.mean() > least)


def _later(column: int | None) -> Scenario:
    return Scenario("time", "for later dates", "for dates among those trained on", column)


def _new_groups(encoder: TableEncoder, column: int | None) -> Scenario:
    words = [] if column is None else _words(encoder.names[column])
    noun = " ".join(word for word in words if not re.fullmatch(MARKS, word)) or "group"
    nouns = noun if noun.endswith("s") else re.sub("(?<=[^aeiou])y$", "ie", noun) + "s"
    return Scenario("group", f"for new {nouns}", f"for further rows of known {nouns}", column)


def _words(name: str) -> list[str]:
    return re.findall(r"#|[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def _is_named(name: str) -> bool:
    last = "".join(_words(name)[-1:])
    return bool(
        re.fullmatch(rf"id|uuid|guid|#|({SUBJECTS})(id)?", last)
        or re.search(rf"\b({SUBJECTS}) ({MARKS})$|^id ", " ".join(_words(name)))
    )


def _is_identifier(encoder: TableEncoder, raw: np.ndarray, j: int) -> bool:
    """Whether a column tells whose rows these are, and is not just a category with many levels.

    If its name does not say so, its levels must be many and of about one size, and each one's rows
    must either stand together or be much alike.
    """
    x, kind, named = raw[:, j], encoder.kinds[j], _is_named(encoder.names[j])
    if not (kind.coded or kind.arithmetic) or (x % 1 > 0).any():
        return False
    _, codes, counts = np.unique(x, return_inverse=True, return_counts=True)
    if not (FEWEST_NAMED if named else FEWEST_UNNAMED) <= len(counts) <= len(x) / 1.5:
        return False
    if named or counts.std() > counts.mean():
        return named
    if np.count_nonzero(np.diff(codes)) < 1.5 * len(counts):
        return True
    others = np.delete(raw[:, :50], j, 1) if j < 50 else raw[:, :50]
    ranks = np.argsort(
        np.argsort(others + np.random.default_rng(0).random(others.shape) * 1e-9, 0), 0
    )
    if not kind.coded or not ranks.size:
        return False
    ranks = np.ascontiguousarray((ranks - ranks.mean(0)) / np.sqrt(ranks.var(0).sum()))
    return gain(codes.astype(np.int32), ranks)[0] > 0.4 * len(x)


def _column_with(encoder: TableEncoder, data: Data, values: np.ndarray) -> int | None:
    """The input that holds the groups or the times, if one does."""
    if not encoder.schema:
        return None
    rows = sample_rows(data, None, most=5000)
    wanted = np.unique(values[rows], return_inverse=True)[1]
    for j, x in enumerate(np.asarray(data.raw[rows]).T):
        known = np.isfinite(x) & ((x >= 0) | (not encoder.kinds[j].coded))
        if values is data.times:
            if known.any() and np.array_equal(x[known], values[rows][known]):
                return j
        elif known.mean() > 0.5:
            codes = np.unique(x[known], return_inverse=True)[1]
            pairs = len(np.unique(wanted[known] * len(x) + codes))
            if pairs == codes.max() + 1 == len(np.unique(wanted[known])):
                return j
    return None
