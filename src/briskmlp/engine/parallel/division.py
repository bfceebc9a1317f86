"""How a training step is divided among threads: into phases, and each phase into parts.

A layer is divided in one of two ways, whichever moves less data between cores:

- By rows. Each part takes some of the batch's rows through it, and sums their gradient. The parts'
  sums are then added up. All of its weights pass between the cores in every step.
- In *bands*, if it has twice as many inputs as the batch has rows. Each part keeps the weights of
  some inputs in its own cache, and uses them on all rows. Only sums and deltas pass.

A step of one part also takes a large layer as a band, whose gradient is applied from the cache.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from briskmlp.engine.layers.bands import BAND_UNIT, linear_band
from briskmlp.engine.layers.layout import Layer, Layout, round_up
from briskmlp.engine.simd.target import BLOCK
from briskmlp.engine.step.batches import propagate
from briskmlp.engine.step.readers import Reading, copy_rows
from briskmlp.engine.step.structures import Phase
from briskmlp.engine.step.updates import update

from . import threads

# Work is counted in float32 multiply-adds, of which a core does some 30 in a nanosecond.
STEP_COST = 20_000
ROW_COST = 400  # picking a row, and its loss
UNIT_COST = 12  # activating one unit
ENTRY_COST = 24  # using one weight of a sparse layer, which comes from memory
UPDATE_COST = 20  # updating one weight
BARRIER_COST = 80_000  # the least share of a phase that is worth a thread,
TRANSFER_COST = 16  # and so much more for each byte that passes between cores
LONG_STEP_COST = 30_000_000  # from here threads pay, and a step alone would be a dear way to check
CACHED_WEIGHTS = 8192  # so few that a whole gradient stays in the cache
BAND_RATIO = 2  # inputs for each row of the batch, from which bands pass less
TINY_INPUTS, TINY_ROWS = 16, 16  # the most inputs and fewest rows for which `tiny.py` is faster
CHUNK_BYTES, LARGE_BYTES = 128 * 1024, 1024 * 1024
SHARED_CACHE_BYTES = 4 << 20  # of weights that stay cached, beside their gradients and state
WHOLE_TILES = 48  # rows that fill tiles and vectors on every CPU


class Division(NamedTuple):
    parts: int
    chunk: int  # rows that a part takes at a time
    banded: tuple[bool, ...]  # for each layer
    tiny: bool = False  # whether its shape suits `tiny.py`
    may_not_pay: bool = False  # whether threads might cost more than they gain
    reads_bands: bool = False  # whether each part reads its own band of the inputs, for all rows


def row_cost(layout: Layout, reading: Reading, passes: int = 1) -> int:
    """Of reading a row, and of so many passes through the network."""
    first, weights = layout.layers[0], _dense_size(layout, reading)
    weights += ENTRY_COST * reading.entries * first.padded
    units = weights + UNIT_COST * sum(layer.padded for layer in layout.layers)
    return reading.cost + passes * (ROW_COST + units * layout.dtype.itemsize // 4)


def step_cost(layout: Layout, batch: int, reading: Reading) -> int:
    updating = UPDATE_COST * _dense_size(layout, reading) * layout.dtype.itemsize // 4
    return STEP_COST + batch * row_cost(layout, reading, 3) + updating


def _dense_size(layout: Layout, reading: Reading) -> int:
    """How many parameters every step uses."""
    return layout.size - (layout.layers[0].weights_end if reading.entries else 0)


def chunk_rows(layout: Layout) -> int:
    """The most rows to take through the network at once."""
    # Weights that outgrow the second-level cache are fetched for each chunk, so there are few.
    if layout.size * layout.dtype.itemsize > LARGE_BYTES:
        return 576
    widest = max(layout.layers[0].input_stride, *(layer.stride for layer in layout.layers))
    # A panel is used on all of a chunk's rows, which should stay in that cache.
    return 288 if 288 * widest * layout.dtype.itemsize <= CHUNK_BYTES else 144


def divide(
    layout: Layout, batch: int, reading: Reading, most: int | None, bands: bool = True
) -> Division:
    """Into as many parts as pay, up to `most`. Without `bands`, all layers go by rows.

    The rows in the data and the length of the run play no part in it.
    """
    cost = step_cost(layout, batch, reading)
    for parts in range(threads.allowed(cost // (2 * BARRIER_COST), most), 1, -1):
        division = _into(parts, layout, batch, reading, bands)
        worth = cost / (parts * _exchange_cost(layout, batch, reading, division))
        if worth >= 1 and (batch >= 4 * parts or any(division.banded)):
            return division._replace(may_not_pay=worth < 4 and cost < LONG_STEP_COST)
    return _into(1, layout, batch, reading, bands)


def _into(parts: int, layout: Layout, batch: int, reading: Reading, bands: bool) -> Division:
    share, most = -(-batch // parts), chunk_rows(layout)
    chunks = -(-share // most)
    chunk = share if chunks == 1 else min(most, round_up(-(-share // chunks), WHOLE_TILES))

    lists_entries = bool(reading.entries or reading.lookup_entries)

    def banded(index: int, layer: Layer) -> bool:
        large = layer.inputs * layer.outputs > CACHED_WEIGHTS and not layer.transposed
        wide = parts == 1 or layer.inputs >= max(BAND_RATIO * batch, BAND_UNIT * parts)
        return bands and large and wide and chunks == 1 and not (index == 0 and lists_entries)

    in_bands = tuple(map(banded, range(len(layout.layers)), layout.layers))
    *hidden, last = layout.layers
    few_units = bool(last.transposed) and all(layer.outputs <= BLOCK for layer in hidden)
    few_inputs = layout.layers[0].inputs <= TINY_INPUTS and not lists_entries
    tiny = few_units and few_inputs and chunk >= TINY_ROWS and not any(in_bands)
    reads_bands = in_bands[0] and parts > 1 and reading.reader is copy_rows
    return Division(parts, chunk, in_bands, tiny, reads_bands=reads_bands)


def _exchange_cost(layout: Layout, batch: int, reading: Reading, division: Division) -> int:
    """What a step costs each part in barriers, and in reading what the others wrote."""
    passed = 0
    for index, (layer, banded) in enumerate(zip(layout.layers, division.banded, strict=True)):
        size = layer.weights_end - layer.weights
        if banded:
            passed += 2 * batch * layer.outputs + batch * layer.inputs // division.parts
        elif index == 0 and reading.entries:
            # What no cache still holds comes from memory, whoever wrote it.
            cached = min(size, SHARED_CACHE_BYTES // layout.dtype.itemsize)
            passed += 2 * min(batch * reading.entries * layer.padded, 4 * size) * cached // size
        else:
            passed += 2 * size
    barriers = len(list(phases(division)))
    return BARRIER_COST * barriers + TRANSFER_COST * passed * layout.dtype.itemsize // 2


def phases(division: Division) -> Iterator[tuple[Callable[..., None], Phase]]:
    """A step's phases, each with the function that does it.

    With no bands there are two: the rows go forwards and back, and then all layers are updated. Of
    two layers, with the first in bands: read the rows; sum its bands; take the rows on to the
    loss and back through the second; update both.
    """
    depth = len(division.banded)
    in_bands = [index for index in range(depth) if division.banded[index]]
    rows = Phase(reads=True)  # what the next phase by rows starts with
    for index in in_bands:
        reads = index == 0 and division.reads_bands
        if not reads:
            yield propagate, rows._replace(stop=index)
        yield linear_band, Phase(reads=reads, first=index)
        rows = Phase(first=index)
    rows, high = rows._replace(stop=depth, has_loss=True), depth
    for index in reversed(in_bands):
        if rows.has_loss or index + 1 < high:
            yield propagate, rows._replace(high=high, low=index + 1)
        yield update, Phase(high=high, low=index)
        rows, high = Phase(), index
    if high:
        yield propagate, rows._replace(high=high)
        yield update, Phase(high=high)
