"""The memory that kernels work in. They check no bounds, so every size must cover what it says."""

import numpy as np

from . import layout as layouts
from . import target
from .bands import SWEEP
from .division import Division
from .examples import AHEAD
from .gradients import SLICE
from .layout import Layout, round_up
from .structures import Space

# Values between one part's memory and the next one's. A CPU reads ahead to the end of a page, and
# takes what it finds there from the core that is using it: that has doubled the time of a step.
GAP = 1024
ALIGNED = 16  # values that fill cache lines, in any of the types here


def pieces(count: int, size: int, dtype: np.dtype | type) -> tuple[np.ndarray, int]:
    """An array with `size` values for each of `count` parts, and how far apart they start."""
    apart = round_up(size, ALIGNED) + GAP
    return layouts.zeros(max(0, (count - 1) * apart + size), dtype), apart


def allocate(layout: Layout, division: Division, reader_spare: int, kept_rows: int = 0) -> Space:
    """`kept_rows` is how many rows of examples stay from one step to the next."""
    shape, layers = target.geometry(layout.dtype.itemsize), layout.layers
    parts, chunk = division.parts, division.chunk
    banded = [layer for layer, is_banded in zip(layers, division.banded, strict=True) if is_banded]
    capacity = round_up(parts * chunk if banded else chunk, shape.lanes)
    widest = max(layers[0].inputs, *(layer.outputs for layer in layers))
    spare_size = max(
        reader_spare,
        (4 * layers[-1].outputs + 1) * round_up(chunk, shape.lanes) + shape.lanes,  # the sheets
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
    shared = kept_rows or (parts * chunk if banded else 0)  # rows that lie in the batch's order
    owners, held = (1, shared) if shared else (parts, chunk)
    line_count = layers[-1].outputs + 1 + division.tiny * layers[0].inputs
    inputs, inputs_apart = pieces(owners, held * layers[0].input_stride, layout.dtype)
    lines, lines_apart = pieces(owners, (held + parts * shape.lanes) * line_count, layout.dtype)
    spare, spare_apart = pieces(parts, spare_size + updating, layout.dtype)
    lists, lists_apart = pieces(parts, lists_size, np.int32)
    picks, picks_apart = pieces(parts, max(chunk, AHEAD), np.int64)
    partials, partials_apart = pieces(parts - 1, partials_size, layout.dtype)
    return Space(
        capacity=capacity,
        chunk=chunk,
        spare_size=spare_size,
        rows=rows,
        rows_apart=0 if banded else rows_apart,
        inputs=inputs,
        inputs_apart=0 if shared else inputs_apart,
        input_stride=layers[0].input_stride,
        lines=lines,
        lines_apart=lines_apart,
        line_count=line_count,
        spare=spare,
        spare_apart=spare_apart,
        lists=lists,
        lists_apart=lists_apart,
        picks=picks,
        picks_apart=picks_apart,
        partials=partials,
        partials_apart=partials_apart,
    )
