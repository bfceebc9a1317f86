"""The memory that kernels work in. They check no bounds, so every size must cover what it says."""

import numpy as np

from . import layout as layouts
from . import target
from .bands import SWEEP
from .division import Division
from .gradients import SLICE
from .layout import Layout, round_up
from .structures import Space

# Values between one part's memory and the next one's. A CPU reads ahead to the end of a page, and
# takes what it finds there from the core that is using it: that has doubled the time of a step.
GAP = 1024


def pieces(count: int, size: int, dtype: np.dtype | type) -> tuple[np.ndarray, int]:
    """An array with `size` values for each of `count` parts, and how far apart they start."""
    apart = round_up(size, layouts.LINE) + GAP
    return layouts.zeros(max(0, (count - 1) * apart + size), dtype), apart


def allocate(layout: Layout, division: Division, reader_spare: int) -> Space:
    shape, layers = target.geometry(layout.dtype.itemsize), layout.layers
    parts, chunk = division.parts, division.chunk
    banded = [layer for layer, is_banded in zip(layers, division.banded, strict=True) if is_banded]
    capacity = round_up(parts * chunk if banded else chunk, shape.lanes)
    widest = max(layers[0].inputs, *(layer.outputs for layer in layers))
    passing = max(
        reader_spare,
        (4 * layers[-1].outputs + 2) * round_up(chunk, shape.lanes) + shape.lanes,  # the sheets
        max(layer.outputs for layer in layers) * shape.strip,  # a transposed strip of weights
        SLICE * capacity,  # a transposed slice of inputs
    )
    updating = SLICE * max((layer.padded for layer in banded), default=0)  # a slice's gradient
    # A count and the indices of each row of a sparse product: of rows, or of a slice's inputs.
    extra, most_rows = target.BLOCK + 1, max(chunk, min(capacity, SWEEP))
    lists = max(most_rows * (widest + extra), SLICE * (capacity + extra))
    partial = capacity * max((layer.stride for layer in banded), default=0)

    rows, rows_apart = pieces(1 if banded else parts, capacity * layout.row_size, layout.dtype)
    return Space(
        capacity,
        chunk,
        round_up(passing, layouts.LINE),
        rows,
        0 if banded else rows_apart,
        *pieces(parts, round_up(passing, layouts.LINE) + updating, layout.dtype),
        *pieces(parts, lists, np.int32),
        *pieces(parts, chunk, np.int64),
        *pieces(parts - 1, partial, layout.dtype),
    )
