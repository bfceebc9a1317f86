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
STEP_COST = 20_000
ROW_COST = 400  # picking a row, and its loss
UNIT_COST = 12  # activating one unit
UPDATE_COST = 20  # updating one weight
MEETING_COST = 350_000  # the least share of a step that is worth a thread,
PASSING_COST = 8  # and so much more for each byte of weights
CACHED_WEIGHTS = 8192  # so few that a whole gradient stays in the cache anyway
CHUNK_BYTES = 128 * 1024


class Split(NamedTuple):
    parts: int
    chunk: int
    pooled: tuple[bool, ...]
    in_doubt: bool  # whether threads might cost more than they gain


def forward_cost(layout: Layout) -> int:
    """Of one row."""
    return ROW_COST + sum((layer.inputs + UNIT_COST) * layer.padded for layer in layout.layers)


def step_cost(layout: Layout, batch: int, reading: int) -> int:
    return STEP_COST + batch * (3 * forward_cost(layout) + reading) + UPDATE_COST * layout.size


def chunk_rows(layout: Layout) -> int:
    """The most rows to take through the network at once."""
    widest = max(layout.layers[0].input_stride, *(layer.stride for layer in layout.layers))
    # A panel is used on all of a chunk's rows, which should stay in the second-level cache.
    return 288 if 288 * widest * layout.dtype.itemsize <= CHUNK_BYTES else 144


def split(layout: Layout, batch: int, reading: int, threads: int) -> Split:
    """Cut a step into parts. The rows in the data and the length of the run play no part in it."""
    # Each step, threads meet twice and pass the weights from cache to cache.
    # That weighs most on a network so small that it would otherwise stay in one core's cache.
    size = layout.size * layout.dtype.itemsize
    exchange = MEETING_COST + PASSING_COST * (size + 3 * min(size, CHUNK_BYTES))
    shares = step_cost(layout, batch, reading) // exchange
    parts = max(1, min(threads, batch // 4, shares))
    share, most = -(-batch // parts), chunk_rows(layout)
    chunks = -(-share // most)
    chunk = share if chunks == 1 else min(most, round_up(-(-share // chunks), 48))

    def pooled(layer: Layer) -> bool:
        rows_moved = batch * (layer.inputs / parts + layer.outputs)
        weights = layer.inputs * layer.outputs
        wide = weights > (CACHED_WEIGHTS if parts == 1 else rows_moved) and not layer.narrow
        return wide and chunks == 1

    return Split(parts, chunk, tuple(map(pooled, layout.layers)), 1 < parts > shares // 8)


def allocate(layout: Layout, parts: int, chunk: int, reader_spare: int, pooled: bool = False) -> Space:
    shape, layers = target.geometry(layout.dtype.itemsize), layout.layers
    capacity = round_up(parts * chunk if pooled else chunk, shape.lanes)
    apart = 0 if pooled or parts == 1 else capacity * layout.row_size + 2048
    widest = max(layers[0].inputs, *(layer.outputs for layer in layers))
    passing = max(
        reader_spare,
        (4 * layers[-1].outputs + 2) * round_up(chunk, shape.lanes),  # the output stage's sheets
        max(layer.outputs for layer in layers) * shape.strip,  # a transposed strip of weights
        BAND * capacity,  # a transposed band of inputs
    )
    updating = BAND * max(layer.padded for layer in layers)  # a band's gradient, at the end
    spare = round_up(passing, LINE) + updating
    # A count and the indices of each row of a sparse product: a chunk's, or a band's.
    extra = target.BLOCK + 1
    lists = round_up(max(chunk * (widest + extra), BAND * (capacity + extra)), LINE)
    return Space(
        rows=layouts.zeros(capacity * layout.row_size + (parts - 1) * apart, layout.dtype),
        capacity=capacity,
        chunk=chunk,
        apart=apart,
        spare=layouts.zeros(parts * spare, layout.dtype),
        lists=layouts.zeros(parts * lists, np.int32),
        picks=layouts.zeros(parts * (chunk + 512), np.int64),
        spare_size=spare,
        lists_size=lists,
    )
