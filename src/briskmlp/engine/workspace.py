"""How work is cut up, and the memory that kernels need for it.

Kernels check no bounds, so every size here must cover what its comment says.
"""

from typing import NamedTuple

import numpy as np

from . import layout as layouts
from . import target
from .layout import LINE, Layer, Layout, round_up
from .structures import Space
from .updates import BAND

# Work is counted in multiply-adds, of which a core does some 30 in a nanosecond.
ROW_COST = 400  # picking a row, and its loss
UNIT_COST = 12  # activating one unit
UPDATE_COST = 20  # updating one weight
PART_COST = 150_000  # the least work in a step for which a thread gains more than it costs
CHUNK_BYTES = 192 * 1024  # a chunk's widest layer should leave room in the second-level cache


class Split(NamedTuple):
    parts: int
    chunk: int
    pooled: tuple[bool, ...]


def forward_cost(layout: Layout) -> int:
    """Of one row."""
    return ROW_COST + sum((layer.inputs + UNIT_COST) * layer.padded for layer in layout.layers)


def step_cost(layout: Layout, batch: int, reading: int) -> int:
    return batch * (3 * forward_cost(layout) + reading) + UPDATE_COST * layout.size


def chunk_rows(layout: Layout) -> int:
    """The most rows to take through the network at once."""
    widest = max(layout.layers[0].input_stride, *(layer.stride for layer in layout.layers))
    fitting = CHUNK_BYTES // (widest * layout.dtype.itemsize)
    # Many rows share the cost of bringing a big network in from the outer caches.
    least, most = (144, 288) if layout.size > 32_000 else (48, 96)
    return min(max(round_up(fitting, 48), least), most)


def split(layout: Layout, batch: int, reading: int, threads: int) -> Split:
    """Cut a step into parts. The rows in the data and the length of the run play no part in it."""
    parts = max(1, min(threads, batch // 4, step_cost(layout, batch, reading) // PART_COST))
    share, most = -(-batch // parts), chunk_rows(layout)
    chunks = -(-share // most)
    chunk = share if chunks == 1 else min(most, round_up(-(-share // chunks), 48))

    def pooled(layer: Layer) -> bool:
        rows_moved = batch * (layer.inputs / parts + layer.outputs)
        return chunks == 1 and (parts == 1 or layer.inputs * layer.outputs > rows_moved)

    return Split(parts, chunk, tuple(map(pooled, layout.layers)))


def allocate(layout: Layout, parts: int, chunk: int, reader_spare: int) -> Space:
    shape, layers = target.geometry(layout.dtype.itemsize), layout.layers
    capacity = round_up(parts * chunk, shape.lanes)
    widest = max(layers[0].inputs, *(layer.outputs for layer in layers))
    passing = max(
        reader_spare,
        (4 * layers[-1].outputs + 2) * round_up(chunk, shape.lanes),  # the output stage's sheets
        max(layer.outputs for layer in layers) * shape.panel,  # a transposed panel of weights
        BAND * capacity,  # a transposed band of inputs
    )
    updating = BAND * (max(layer.padded for layer in layers) + 1)  # a band's gradient, at the end
    spare = round_up(passing, LINE) + updating
    # A count and the indices of each row of a sparse product: a chunk's, or a band's.
    extra = target.BLOCK + 1
    lists = round_up(max(chunk * (widest + extra), BAND * (capacity + extra)), LINE)
    return Space(
        rows=layouts.zeros(capacity * layout.row_size, layout.dtype),
        capacity=capacity,
        chunk=chunk,
        spare=layouts.zeros(parts * spare, layout.dtype),
        lists=layouts.zeros(parts * lists, np.int32),
        picks=layouts.zeros(parts * chunk, np.int64),
        spare_size=spare,
        lists_size=lists,
    )
