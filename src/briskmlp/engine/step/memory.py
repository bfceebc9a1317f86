"""The memory that kernels work in. They check no bounds, so every size must cover what it says."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from briskmlp.engine.layers import layout as layouts
from briskmlp.engine.layers.bands import BAND_UNIT, SWEEP
from briskmlp.engine.layers.gradients import BFLOAT16_SLICE, SLICE
from briskmlp.engine.layers.layout import Layout, round_up
from briskmlp.engine.matmul import bfloat16
from briskmlp.engine.parallel.division import Division
from briskmlp.engine.simd import target

from .examples import AHEAD
from .readers import Reading
from .structures import Workspace

# Values between one part's memory and the next one's. A CPU reads ahead to the end of a page, and
# takes what it finds there from the core that is using it: that has doubled the time of a step.
GAP = 1024
ALIGNED = 16  # values that fill cache lines, in any of the types here


def pieces(count: int, size: int, dtype: np.dtype | type) -> tuple[np.ndarray, int]:
    """An array with `size` values for each of `count` parts, and how far apart they start."""
    apart = round_up(size, ALIGNED) + GAP
    return layouts.zeros(max(0, (count - 1) * apart + size), dtype), apart


def allocate(
    layout: Layout, division: Division, reading: Reading, cached: int = 0, rounds: bool = False
) -> Workspace:
    """`cached` is how many rows of examples stay from one step to the next, and `rounds` whether
    products are in bfloat16."""
    shape, layers, dtype = target.geometry(layout.dtype.itemsize), layout.layers, layout.dtype
    parts, chunk, first = division.parts, division.chunk, layers[0]
    banded = [layer for layer, is_banded in zip(layers, division.banded, strict=True) if is_banded]
    capacity = round_up(parts * chunk if banded else chunk, shape.lanes)
    fields: dict[str, Any] = {"capacity": capacity, "chunk": chunk}

    def add(name: str, count: int, size: int, kind: Any = dtype, shared: bool = False) -> None:
        fields[name], apart = pieces(1 if shared else count, size, kind)
        fields[f"{name}_apart"] = 0 if shared else apart

    add("rows", parts, capacity * layout.row_size, shared=bool(banded))
    add("picks", parts, max(chunk, AHEAD, SWEEP), np.int64)
    add("partials", parts - 1, capacity * max((layer.stride for layer in banded), default=0))
    add("touched", parts, -(-first.inputs // 64) if reading.entries else 0, np.int64)

    # Examples lie in the batch's order if they outlast a chunk, and each part's columns are padded.
    whole_batch = bool(cached or banded)
    rows = cached or (parts * chunk if banded else chunk)
    fields["column_count"] = count = layers[-1].outputs + 1 + division.tiny * first.inputs
    padding = shape.lanes * (parts if whole_batch else 1)
    add("columns", parts, (rows + padding) * count, shared=whole_batch)
    if division.reads_bands:  # a band's rows lie close together, from its first input's place on
        stride = round_up(-(-first.inputs // parts), BAND_UNIT) | BAND_UNIT  # no power of two
        add("inputs", parts, first.inputs + rows * stride)
    else:
        stride = input_stride(layout, reading)
        add("inputs", parts, rows * stride, shared=whole_batch)

    most_outputs = max(layer.outputs for layer in layers)
    spare_size = max(
        reading.spare,
        (4 * layers[-1].outputs + 1) * round_up(chunk, shape.lanes) + shape.lanes,  # `Outputs`
        first.inputs * first.stride if reading.lookup_entries else 0,  # running sums
        most_outputs * shape.strip,  # a transposed strip of weights
        (BFLOAT16_SLICE if rounds else SLICE) * capacity,  # a transposed slice of inputs
    )
    spare_size = round_up(spare_size, ALIGNED)
    add("spare", parts, spare_size + SLICE * max((layer.padded for layer in banded), default=0))

    # A count and the indices for each row of a product that skips zeros; or the touched inputs.
    extra, most_rows = shape.lanes + 1, max(chunk, min(capacity, SWEEP))
    widest = most_outputs if reading.entries else max(first.inputs, most_outputs)
    lists_size = max(most_rows * (widest + extra), SLICE * (capacity + extra), first.inputs)
    if rounds:
        for_gradient = max(
            bfloat16.room(BFLOAT16_SLICE, capacity), BFLOAT16_SLICE * (capacity + extra)
        )
        lists_size = max(lists_size, bfloat16.room(most_rows, widest), for_gradient)
    add("lists", parts, lists_size, np.int32)
    return Workspace(**fields, input_stride=stride, spare_size=spare_size)


def shared(workspaces: Sequence[Workspace]) -> list[Workspace]:
    """Workspaces of one part each, which are used in turn, with the largest of each array."""
    arrays = (name for name, x in workspaces[0]._asdict().items() if isinstance(x, np.ndarray))
    largest = {name: max((getattr(x, name) for x in workspaces), key=len) for name in arrays}
    return [workspace._replace(**largest) for workspace in workspaces]


def lookups_start(inputs: int) -> int:
    """See `Lookups.start`."""
    return round_up(inputs, ALIGNED) + ALIGNED


def input_stride(layout: Layout, reading: Reading) -> int:
    """The length of a row of inputs, or of entries as `readers.entries_at` finds them."""
    if reading.entries:
        return 2 * round_up(reading.entries + 1, ALIGNED)
    if reading.lookup_entries:
        end = lookups_start(layout.layers[0].inputs) + 2 * reading.lookup_entries
        return round_up(end, ALIGNED) | ALIGNED  # no power of two
    return layout.layers[0].input_stride
