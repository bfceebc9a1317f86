"""What a plain network scales.

scikit-learn scales nothing, so a script written for it brings data of about unit size, and a
learning rate that suits just that data. Such data is left as it is, and only raw data is scaled.

The first batch of a stream may be a few rows that hardly differ, so it can show that numbers are
large, but not that they are small: nothing is magnified by it.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from briskmlp.checks import is_sparse
from briskmlp.data.tables.columns.column import Kind
from briskmlp.models.derived.samples import sample_rows
from briskmlp.models.features.shapes import LINEAR
from briskmlp.models.members import Member
from briskmlp.models.model import Data
from briskmlp.models.moments import moments
from briskmlp.models.tasks import Regression

LARGE = 4.0  # a column's root mean square
NARROW = 0.5  # a column's range
USUAL_SPREADS = 0.2, 2.0  # of a target
SAMPLE_CELLS = 500_000


def looks_scaled(data: Data, kinds: Sequence[Kind], is_stream: bool) -> bool:
    """Whether no column of numbers is far from unit size."""
    if is_sparse(data.raw):  # `fit` is to give the same result at any scale
        return is_stream and np.abs(data.raw.data).max(initial=0) <= LARGE
    raw = np.asarray(data.raw).take(sample_rows(data, None, SAMPLE_CELLS), 0)
    numbers = np.array([kind.ordered for kind in kinds])
    if (np.hypot(*moments(raw, None))[numbers] > LARGE).any():
        return False
    if is_stream:
        return True
    ranges = numbers * (np.fmax.reduce(raw, 0).astype(float) - np.fmin.reduce(raw, 0))
    if not (narrow := raw[:, (ranges > 0) & (ranges < NARROW)]).size:
        return True
    # Among wider columns, one that is mostly zero may just be a pixel at the edge, or a rare word.
    excused = (2 * np.count_nonzero(narrow, axis=0) < len(raw)) & (ranges >= NARROW).any()
    return bool(excused.all())


def regression_task(data: Data, link: Any, is_stream: bool) -> Regression:
    """Targets are centred and scaled, each only if it is far from unit size in that way."""
    task = Regression.learn(data.targets, data.weights, link)
    smallest, largest = USUAL_SPREADS
    offset, scale = task.offset, task.scale
    if is_stream:  # a few rows cannot show a floor, or that a target is constant
        scale = np.where(scale > 0, scale, np.abs(offset))
        if link == "exp":
            offset = np.zeros_like(offset)
        task, smallest = replace(task, least=None), 0.0
    usual = (smallest <= scale) & (scale <= largest)
    centred = usual & (np.abs(offset) <= largest)
    return replace(task, offset=np.where(centred, 0, offset), scale=np.where(usual, 1, scale))


def unmagnified(member: Member) -> Member:
    """A new network, with no input larger than the number that it stands for."""
    np.minimum(member.network.input_scales, 1, out=member.network.input_scales)
    if (features := member.features) is None:
        return member
    scale = np.where(features.shape == LINEAR, np.minimum(features.scale, 1), features.scale)
    return replace(member, features=replace(features, scale=scale))


def rescaled(data: Data, scales: np.ndarray) -> Data:
    """Sparse data, with each column multiplied by its scale."""
    raw = csr_array(data.raw)
    values = (raw.data * scales[raw.indices]).astype(np.float32)
    return data._replace(raw=csr_array((values, raw.indices, raw.indptr), raw.shape))
