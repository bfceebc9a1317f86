"""Dropping what a trained ensemble has learned to ignore: inputs, hidden units, derived columns."""

from dataclasses import replace

import numpy as np

from briskmlp.models.model import Member, Model
from briskmlp.models.tables.encoder import TableEncoder
from briskmlp.network.parameters import Parameters

NEGLIGIBLE = 1e-3  # of a layer's whole effect, which those that are dropped may have between them


def prune(model: Model) -> None:
    encoder, members = model.encoder, list(map(_pruned, model.members))
    assert isinstance(encoder, TableEncoder)
    if encoder.derived:
        used = np.unique(np.concatenate([m.features.source for m in members if m.features]))
        kept = [d for d, places in encoder.derived_places() if np.isin(places, used).any()]
        model.encoder = encoder.with_derived(kept)
        members = [member.reading(encoder.places_in(model.encoder)) for member in members]
    model.members = members


def _pruned(member: Member) -> Member:
    """Inputs are of about one size, so their weights show what they do."""
    network, features = member.network, member.features
    if features is None:
        return member
    parameters = network.parameters
    weights, biases = list(parameters.weights), list(parameters.biases)
    weights[0] = weights[0] * network.input_scales
    for i, activation in reversed(list(enumerate(network.hidden))):
        if activation.value(0.0) == 0:  # or a unit with no weights would still say something
            incoming = np.linalg.norm(weights[i], axis=1) + np.abs(biases[i])
            kept = _not_negligible(incoming * np.linalg.norm(weights[i + 1], axis=0))
            weights[i], biases[i] = weights[i][kept], biases[i][kept]
            weights[i + 1] = weights[i + 1][:, kept]
    kept = _not_negligible(np.linalg.norm(weights[0], axis=0) * features.height)
    weights[0] = weights[0][:, kept]
    smaller = network.with_parameters(Parameters(weights, biases))
    return replace(member, network=smaller, features=features.take(kept))


def _not_negligible(sizes: np.ndarray) -> np.ndarray:
    order = np.argsort(sizes, kind="stable")
    totals = np.cumsum(sizes[order].astype(np.float64) ** 2)
    dropped = min(np.count_nonzero(totals <= NEGLIGIBLE**2 * totals[-1]), len(sizes) - 1)
    return np.sort(order[dropped:])
