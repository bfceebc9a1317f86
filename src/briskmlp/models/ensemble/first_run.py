"""Compiling, on a machine's first run, all that an ensemble needs."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from briskmlp.engine import stepper
from briskmlp.engine.layers import lookups
from briskmlp.engine.layers.bands import linear_band
from briskmlp.engine.machine import Compilation
from briskmlp.engine.simd import jit
from briskmlp.engine.step import batches, rules, updates
from briskmlp.models.derived import column, gains, ranks, target_means, whitening
from briskmlp.models.derived.column import DOUBLE
from briskmlp.models.features.reader import encode_rows
from briskmlp.models.moments import fill_in_moments
from briskmlp.models.recipes import new_network
from briskmlp.training.settings import Settings

from .recipe import Design

FLOAT = np.dtype(np.float32)


def compile_ahead(designs: Sequence[Design], settings: Settings, outputs: int) -> None:
    """Kernels that were compiled as they came up would leave the second core idle between them."""

    def needed() -> list[Compilation]:
        activations = tuple(dict.fromkeys(design.activation for design in designs))
        own = settings.changed(hidden=(1,) * len(activations), activation=activations)
        network = new_network(own, 0, 1, outputs, 1.0)
        columns = ranks.write_scores, target_means.look_up, whitening.mix
        step: list[Any] = [rules.adam, updates.update, linear_band, updates.update_band]
        step += lookups.linear, lookups.add_gradient
        return [
            partial(jit.entry, gains.measure, DOUBLE),
            partial(jit.entry, batches.predict, FLOAT),
            partial(jit.address, encode_rows, FLOAT, DOUBLE),
            partial(jit.entry, fill_in_moments, DOUBLE),
            *column.compilations(columns),
            *stepper.compilations(network.machine, network.objective, step),
        ]

    stepper.before_first_step(FLOAT, needed)
