"""What a model takes the level of later dates to be.

A date's bins and rank let networks follow the ups and downs of the training period. They stop
changing after the last date, so a trend would end there, and whatever was special about that day,
such as a holiday, would last for ever. Each network therefore gets one more input, which rises
after the last date, and moves its first layer's sums on from there.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from briskmlp.models.derived.ranks import Rank
from briskmlp.models.derived.samples import sample_rows
from briskmlp.models.features.features import Feature
from briskmlp.models.features.shapes import RAMP, WAVE
from briskmlp.models.members import Mean, Member
from briskmlp.models.model import Data, Model
from briskmlp.models.tables.encoder import TableEncoder
from briskmlp.network.parameters import Parameters

from .trials import date_column

# The training period is cut into STEPS, with as many rows in each. The others count such steps.
STEPS, HORIZON, LONGEST_WINDOW = 100, 10, 30
MOST_ROWS, MOST_CELLS = 10_000, 4_000_000  # from which the outlooks are judged


class Outlook(NamedTuple):
    """A guess at how a level goes on, from its last `window` steps."""

    window: int
    is_trend: bool = False  # whether it goes on as it went, or else returns to its mean

    @property
    def steps(self) -> int:
        """How long the change takes."""
        return HORIZON if self.is_trend else 1

    def change(self, levels: np.ndarray) -> np.ndarray:
        recent = levels[-self.window :]
        if self.is_trend:  # by the median, a peak at the end is no trend
            return HORIZON * np.median(np.diff(recent, axis=0), 0)
        return recent.mean(0) - recent[-1]

    def error(self, levels: np.ndarray) -> float:
        """Its squared error for the next HORIZON steps' mean, from each step of the past."""
        reached = np.minimum(np.arange(1, HORIZON + 1) / self.steps, 1).mean()
        misses = [
            levels[t : t + HORIZON].mean(0) - levels[t - 1] - reached * self.change(levels[:t])
            for t in range(LONGEST_WINDOW, STEPS - HORIZON + 1)
        ]
        return float(np.square(misses).sum())


UNCHANGED = Outlook(1)
OUTLOOKS = (UNCHANGED, *map(Outlook, (4, 8, 15, LONGEST_WINDOW)), Outlook(LONGEST_WINDOW, True))


def add_outlook(model: Model, data: Data, rows: np.ndarray | None = None) -> None:
    """If the model takes a date: the one that would have done best in its training `rows`."""
    encoder = model.encoder
    assert isinstance(encoder, TableEncoder)
    if (column := date_column(encoder, data)) is None:
        return
    rows = sample_rows(data, rows)
    rows = rows[np.isfinite(data.raw[rows, column])]
    rows = rows[np.argsort(data.raw[rows, column], kind="stable")]
    times = np.asarray(data.raw[rows, column], np.float64)
    if not len(times) or times[0] == times[-1]:
        return
    most = min(MOST_ROWS, max(MOST_CELLS // encoder.extended_width, STEPS))
    observed = _observed_levels(model, data.take(rows[:: len(rows) // most + 1]), column)
    outlook = min(OUTLOOKS, key=lambda outlook: min(map(outlook.error, observed)))
    if outlook is UNCHANGED:
        return
    probes = data.raw[np.zeros(STEPS, int)].astype(np.float64)
    probes[:, column] = np.quantile(times, np.linspace(0, 1, STEPS), method="nearest")
    extended, rank = encoder.extend(probes), Rank((column,)).identity
    ranks = [places[0] for derived, places in encoder.derived_places() if derived.identity == rank]
    length = (times[-1] - times[0]) * outlook.steps / STEPS
    ramp = Feature(RAMP, column, times[-1] + length / 2, 1 / length, -0.5)
    model.members = [
        _with_ramp(member, ramp, outlook.change(_levels(member, encoder, extended, column, ranks)))
        for member in model.members
    ]


def _observed_levels(model: Model, data: Data, column: int) -> list[np.ndarray]:
    """For rows in order of time: the mean in each step of what the other columns leave of the
    targets, as (STEPS, outputs). A second series also leaves out the seasons that the networks have
    found, which may or may not be real.

    The networks' own levels cannot judge an outlook. They are smooth, and were fitted with the
    later rows in sight, so each one foretells the next.
    """
    times, undated = np.asarray(data.raw[:, column]), data.raw.astype(np.float64)
    undated[:, column] = times[-1]
    extended = np.column_stack([model.encoder.extend(undated), times])
    seasonal = [_with_calendar_last(member, column, extended.shape[1]) for member in model.members]
    outputs = model.compute(undated), Mean(seasonal).compute(model.encoder, extended, None)
    targets = model.task.scaled(data.targets)
    if targets.ndim == 1:
        targets = targets[:, None] == np.arange(model.task.width)
    # A step has all the rows of each date that it touches.
    edges = np.linspace(0, len(times), STEPS + 1)
    starts = times.searchsorted(times[edges[:-1].astype(int)])
    stops = times.searchsorted(times[np.ceil(edges[1:]).astype(int) - 1], "right")
    steps = list(map(slice, starts, stops))
    return [np.array([(targets[step] - x[step]).mean(0) for step in steps]) for x in outputs]


def _with_calendar_last(member: Member, column: int, columns: int) -> Member:
    """The member, taking the place in the year, week and day from the last of so many `columns`."""
    features = member.features
    assert features
    is_calendar = (features.source == column) & (features.shape == WAVE)
    source = np.where(is_calendar, columns - 1, features.source)
    return replace(member, features=replace(features, columns=columns, source=source))


def _levels(
    member: Member, encoder: TableEncoder, extended: Any, column: int, ranks: list[int]
) -> np.ndarray:
    """What the column's bins and rank add to the first layer's sums: (rows, units)."""
    features, network = member.features, member.network
    assert features
    is_bin = (features.source == column) & (features.shape == RAMP)
    stops = is_bin | np.isin(features.source, ranks)
    inputs = network.predictor.layer_outputs(encoder.rows(extended, features))[0]
    return inputs[:, stops] @ network.parameters.weights[0][:, stops].T


def _with_ramp(member: Member, ramp: Feature, change: np.ndarray) -> Member:
    """With an input that goes from -0.5 to 0.5, and so adds `change` to the first layer's sums."""
    features, network = member.features, member.network
    assert features
    weights, biases = list(network.parameters.weights), list(network.parameters.biases)
    weights[0] = np.column_stack([weights[0] * network.input_scales, change])
    biases[0] = biases[0] + change / 2
    return replace(
        member,
        network=network.with_parameters(Parameters(weights, biases)),
        features=features.with_more(features.columns, [ramp]),
    )
