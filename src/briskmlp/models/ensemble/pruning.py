"""Dropping what a trained ensemble does not need: networks, inputs, units and derived columns.

A penalty on the weights leaves most of a layer's units as near copies of a few. The few are kept,
and their outgoing weights are fitted to stand in for the rest. What that misses differs between
networks, and so mostly cancels in their mean.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from briskmlp.checks import is_sparse
from briskmlp.models.members import Member
from briskmlp.models.model import Data, Model
from briskmlp.models.tables.encoder import TableEncoder
from briskmlp.network.parameters import Parameters

from .candidates import Candidate

# Shares of the variance of a layer's sums that may be lost, if the target is all noise:
UNITS_TOLERANCE, INPUTS_TOLERANCE = 5e-3, 8e-4
LEAST_VARIANCE = 0.005  # of an input of height 1, so that a rare level with large weights stays
MANY_NETWORKS = 32  # with fewer, less may be lost
FEWEST_ROWS, MOST_ROWS, MOST_CELLS = 600, 2000, 2_000_000  # on which the units are watched
SWAPPED = 0.05  # the share of those cells that are taken from another row
VECTOR = 16  # units, which cost no more than one does


def thinned(candidates: Sequence[Candidate], weights: np.ndarray) -> list[Candidate]:
    """The candidates, each with only as many networks as its weight is worth.

    A network's chance errors count by the square of its weight, so a light design needs few
    networks to cancel them. Designs take the folds in turn, so that all rows count about alike.
    """
    total = max(MANY_NETWORKS, sum(len(each.members) for each in candidates) // 2)
    fewer, first = [], 0
    for candidate, weight in zip(candidates, weights, strict=True):
        members = candidate.members
        count = min(math.ceil(total * weight), len(members))
        kept = [members[i % len(members)] for i in range(first, first + count)]
        fewer.append(replace(candidate, members=kept))
        first += count
    return fewer


def prune(model: Model, data: Data, noise: float) -> None:
    """`noise` is the share of a constant answer's loss that the model leaves."""
    encoder, extended = model.encoder, varied_rows(model, data)
    assert isinstance(encoder, TableEncoder)
    slack = noise * min(len(model.members) / MANY_NETWORKS, 1)
    members = [pruned(member, encoder, extended, slack) for member in model.members]
    if encoder.derived:
        used = np.unique(np.concatenate([m.features.source for m in members if m.features]))
        kept = [d for d, places in encoder.derived_places() if np.isin(places, used).any()]
        model.encoder = encoder.with_derived(kept)
        members = [member.reading(encoder.places_in(model.encoder)) for member in members]
    model.members = members


def varied_rows(model: Model, data: Data) -> Any:
    """Extended rows, among which rare classes and extreme targets are common. Swapped values stand
    for new rows, in which columns may not go together as they did."""
    if is_sparse(data.raw):
        return None
    random, targets = np.random.default_rng(0), data.targets
    if targets.ndim == 1:
        chances = 1 / np.bincount(targets)[targets]
    else:
        chances = 1 + (model.task.scaled(targets)[:, 0].astype(np.float64)) ** 2
    affordable = min(MOST_ROWS, MOST_CELLS // model.encoder.extended_width)
    count = max(min(len(targets), affordable), FEWEST_ROWS)
    rows = np.sort(random.choice(len(targets), count, p=chances / chances.sum()))
    extended = np.asarray(model.encoder.extend(data.raw[rows]), np.float64)
    return np.where(random.random(extended.shape) < SWAPPED, random.permutation(extended), extended)


def pruned(member: Member, encoder: TableEncoder, extended: Any, slack: float) -> Member:
    network, features = member.network, member.features
    if features is None:
        return member
    parameters = network.parameters
    weights, biases = list(parameters.weights), list(parameters.biases)
    inputs, *hidden, _ = network.predictor.layer_outputs(encoder.rows(extended, features))
    for i, values in reversed(list(enumerate(hidden))):
        means = values.mean(0, np.float64)
        kept, fitted = _few_units(values - means, weights[i + 1], UNITS_TOLERANCE * slack)
        biases[i + 1] = biases[i + 1] + weights[i + 1] @ means - fitted @ means[kept]
        weights[i], biases[i], weights[i + 1] = weights[i][kept], biases[i][kept], fitted
    scales = network.input_scales
    used = _few_inputs(inputs, weights[0], scales * features.height, INPUTS_TOLERANCE * slack)
    biases[0] = biases[0] + np.delete(weights[0] * inputs.mean(0), used, 1).sum(1)
    weights[0] = (weights[0] * scales)[:, used]
    smaller = network.with_parameters(Parameters(weights, biases))
    return replace(member, network=smaller, features=features.take(used))


def _few_inputs(
    values: np.ndarray, outgoing: np.ndarray, heights: np.ndarray, tolerance: float
) -> np.ndarray:
    """The inputs that are left without those that add least to the variance of the sums."""
    effects = (values.var(0) + LEAST_VARIANCE * heights**2) * (outgoing**2).sum(0)
    order = np.argsort(effects, kind="stable")
    dropped = np.sum(effects[order[:-1]].cumsum() <= tolerance * effects.sum())
    return np.sort(order[dropped:])


def _few_units(
    values: np.ndarray, outgoing: np.ndarray, tolerance: float
) -> tuple[list[int], np.ndarray]:
    """By forward selection: the units that explain the next layer's sums, and their new weights.

    `values` is (rows, units), centred, and `outgoing` is (next layer's units, units).
    """
    covariance = values.T @ values / len(values)
    ridge = 1e-5 * covariance.diagonal() + 1e-12
    cross = outgoing @ covariance
    allowed = tolerance * np.vdot(cross, outgoing)
    # The covariances of what the kept units leave unexplained:
    left, left_cross, kept = covariance.copy(), cross.copy(), list[int]()
    while len(kept) < len(left):
        if kept and len(kept) % VECTOR == 0 and np.vdot(left_cross, outgoing) <= allowed:
            break
        variances = left.diagonal().clip(0) + ridge
        gains = np.einsum("ij,ij->j", left_cross, left_cross) / variances
        gains[kept] = -1
        kept.append(best := int(gains.argmax()))
        slopes = left[best] / variances[best]
        left_cross -= left_cross[:, best, None] * slopes
        left -= left[:, best, None] * slopes
    kept.sort()
    own = covariance[np.ix_(kept, kept)]
    missing = cross[:, kept] - outgoing[:, kept] @ own
    change = np.linalg.solve(own + np.diag(10 * ridge[kept]), missing.T).T
    return kept, outgoing[:, kept] + change
