"""The memory that kernels work in. They check no bounds, so every size must cover what it says."""

from typing import Any

import numpy as np

from briskmlp.engine.layers import layout as layouts
from briskmlp.engine.layers.bands import BAND_UNIT, SWEEP
from briskmlp.engine.layers.gradients import SLICE
from briskmlp.engine.layers.layout import Layout, round_up
from briskmlp.engine.parallel.division import Division
from briskmlp.engine.simd import target

from .examples import AHEAD
from .structures import Workspace

# Values between one part's memory and the next one's. A CPU reads ahead to the end of a page, and
# takes what it finds there from the core that is using it: that has doubled the time of a step.
GAP = 1024
ALIGNED = 16  # values that fill cache lines, in any of the types here


def pieces(count: int, size: int, dtype: np.dtype | type) -> tuple[np.ndarray, int]:
    """An array with `size` values for each of `count` parts, and how far apart they start."""
    apart = round_up(size, ALIGNED) + GAP
    return layouts.zeros(max(0, (count - 1) * apart + size), dtype), apart


def _for_examples(layout: Layout, division: Division, cached_rows: int) -> dict[str, Any]:
    """The fields of a `Workspace` that hold inputs and columns."""
    first, last, parts, dtype = layout.layers[0], layout.layers[-1], division.parts, layout.dtype
    shared = bool(cached_rows) or any(division.banded)
    owners, rows = (1, cached_rows or parts * division.chunk) if shared else (parts, division.chunk)
    count = last.outputs + 1 + division.tiny * first.inputs
    padding = parts // owners * target.geometry(dtype.itemsize).lanes  # for each part in a piece
    columns, columns_apart = pieces(owners, (rows + padding) * count, dtype)
    if division.reads_bands:  # a band's rows lie close together, from its first input's place on
        stride = round_up(-(-first.inputs // parts), BAND_UNIT) | BAND_UNIT  # no power of two
        inputs, inputs_apart = pieces(parts, first.inputs + rows * stride, dtype)
    else:
        stride = first.input_stride
        inputs, inputs_apart = pieces(owners, rows * stride, dtype)
    return {
        "inputs": inputs,
        "inputs_apart": 0 if shared and not division.reads_bands else inputs_apart,
        "input_stride": stride,
        "columns": columns,
        "columns_apart": 0 if shared else columns_apart,
        "column_count": count,
    }


def allocate(layout: Layout, division: Division, reader_spare: int, cached: int = 0) -> Workspace:
    """`cached` is how many rows of examples stay from one step to the next."""
    shape, layers = target.geometry(layout.dtype.itemsize), layout.layers
    parts, chunk = division.parts, division.chunk
    banded = [layer for layer, is_banded in zip(layers, division.banded, strict=True) if is_banded]
    capacity = round_up(parts * chunk if banded else chunk, shape.lanes)
    widest = max(layers[0].inputs, *(layer.outputs for layer in layers))
    spare_size = max(
        reader_spare,
        (4 * layers[-1].outputs + 1) * round_up(chunk, shape.lanes) + shape.lanes,  # `Outputs`
        max(layer.outputs for layer in layers) * shape.strip,  # a transposed strip of weights
        SLICE * capacity,  # a transposed slice of inputs
    )
    spare_size = round_up(spare_size, ALIGNED)
    updating = SLICE * max((layer.padded for layer in banded), default=0)  # a slice's gradient
    # A count and the indices of each row of a sparse product: of rows, or of a slice's inputs.
    extra, most_rows = target.BLOCK + 1, max(chunk, min(capacity, SWEEP))
    lists_size = max(most_rows * (widest + extra), SLICE * (capacity + extra))
    partials_size = capacity * max((layer.stride for layer in banded), default=0)

    rows, rows_apart = pieces(1 if banded else parts, capacity * layout.row_size, layout.dtype)
    spare, spare_apart = pieces(parts, spare_size + updating, layout.dtype)
    lists, lists_apart = pieces(parts, lists_size, np.int32)
    picks, picks_apart = pieces(parts, max(chunk, AHEAD, SWEEP), np.int64)
    partials, partials_apart = pieces(parts - 1, partials_size, layout.dtype)
    return Workspace(
        capacity=capacity,
        chunk=chunk,
        spare_size=spare_size,
        rows=rows,
        rows_apart=0 if banded else rows_apart,
        **_for_examples(layout, division, cached),
        spare=spare,
        spare_apart=spare_apart,
        lists=lists,
        lists_apart=lists_apart,
        picks=picks,
        picks_apart=picks_apart,
        partials=partials,
        partials_apart=partials_apart,
    )
