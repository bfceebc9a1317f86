"""The forward and backward passes of a layer whose inputs are divided among the parts."""

from briskmlp.engine.matmul.products import Matrix, add_to
from briskmlp.engine.parallel.team import Team
from briskmlp.engine.simd.jit import inline
from briskmlp.engine.step.examples import needs_reading, pick, read_inputs
from briskmlp.engine.step.structures import BAD, TOTALS, Job, WorkItem

from .layout import Layer
from .passes import Chunk, backward, chunk_of, linear, values_of

BAND_UNIT = 16  # bands start at whole vectors and cache lines on every CPU
SWEEP = 144  # rows that a band takes at a time


@inline
def share_of(count: int, parts: int, part: int) -> tuple[int, int]:
    """Where a part's share of `count` things starts and stops."""
    units = (count - 1) // BAND_UNIT + 1
    return units * part // parts * BAND_UNIT, min(count, units * (part + 1) // parts * BAND_UNIT)


@inline
def _partials_of(job: Job, part: int, layer: Layer, chunk: Chunk) -> Matrix:
    start = (part - 1) * job.workspace.partials_apart + chunk.first * layer.stride
    return Matrix(job.workspace.partials + start, layer.stride, 1)


def linear_band(job: Job, team: Team, item: WorkItem) -> None:
    """A phase: compute what a part's band adds to the layer's sums, for all rows.

    `division.py` leaves no band empty, so only part 0 starts at input 0.
    """
    layer = job.net.layers[item.phase.first]
    first, stop = share_of(layer.inputs, job.parts, item.part)
    finite = True
    for start in range(0, item.rows, SWEEP):
        chunk = chunk_of(job.workspace, item.part, start, min(SWEEP, item.rows - start))
        if item.phase.reads and needs_reading(job, item):
            picks = pick(job, item, start, chunk.rows)
            finite &= read_inputs(job.net, job.feed, chunk, picks, first, stop)
        out = _partials_of(job, item.part, layer, chunk) if first else values_of(chunk, layer)
        linear(job.net, layer, chunk, out, first, stop)
    if item.phase.reads:
        job.totals[item.part * TOTALS + BAD] = not finite


@inline
def add_partials(job: Job, layer: Layer, chunk: Chunk) -> None:
    """Complete a chunk's sums, which hold the first band's share."""
    sums = values_of(chunk, layer).data
    for part in range(1, job.parts):
        add_to(sums, _partials_of(job, part, layer, chunk).data, chunk.rows * layer.stride)


@inline
def backward_band(job: Job, index: int, item: WorkItem) -> None:
    first, stop = share_of(job.net.layers[index].inputs, job.parts, item.part)
    for start in range(0, item.rows, SWEEP):
        chunk = chunk_of(job.workspace, item.part, start, min(SWEEP, item.rows - start))
        backward(job.net, index, chunk, first, stop)
