"""The values that Python hands to kernels. A field that is a pointer there is an array here."""

from typing import Annotated, Any, NamedTuple, TypeAlias

import numpy as np

from briskmlp.engine.layers.layout import Layer
from briskmlp.engine.simd.pointers import Doubles, Ints, Longs, Reals, Source

Layers: TypeAlias = Annotated[Any, Layer]


class Net(NamedTuple):
    layers: Layers
    depth: int  # how many layers have weights
    flat: Reals  # the flat array of `layout.py`
    softmax: int  # the address of `outputs.softmax`, or 0 for other outputs
    multiply: int  # the address of `products.multiply`
    gradient_slice: int  # inputs whose gradient is one product
    activations: Longs  # and of each layer's; with softmax, the last one gets log-probabilities


class Workspace(NamedTuple):
    """Working memory. Each part has a piece of each array: the next one starts `_apart` values on.
    Where that is 0, the parts share one piece, which holds the whole batch."""

    capacity: int  # rows that there is room for
    chunk: int  # rows that a part takes at a time
    spare_size: int  # of `spare`, not counting the room at its end for a slice of a band's gradient
    rows: Reals  # every layer's values and deltas; shared if any layer is in bands
    rows_apart: int
    inputs: Reals  # the first layer's, row by row
    inputs_apart: int
    input_stride: int
    columns: Reals  # column by column: the targets, the rows' weights and a tiny network's inputs
    columns_apart: int
    column_count: int
    spare: Reals  # scratch memory, for whichever kernel is running
    spare_apart: int
    lists: Ints  # where a matrix is not zero, for the products that skip zeros
    lists_apart: int
    picks: Longs  # which rows of the data make up the batch
    picks_apart: int
    partials: Reals  # what the bands after the first add to a layer's sums
    partials_apart: int
    touched: Longs  # with entries, a bit for each input that has any in this step
    touched_apart: int


class Lookups(NamedTuple):
    """Which of a first layer's inputs are looked up, and how: see `layers/lookups.py`."""

    # Each kind, if any are looked up, fills a vector at least.
    levels: int  # the first one-hot input
    levels_stop: int
    bins: int  # the first of the bins, which go on to the last input
    heights: Doubles  # for each input, its value when it is full
    joins: Longs  # for each input, whether it is the next bin of the same column
    start: int  # where a row's entries start, which leaves a vector of zeros after the inputs
    level_entries: int  # in each row
    bin_entries: int


LookupsPointer: TypeAlias = Annotated[Any, Lookups]


class Feed(NamedTuple):
    """Where inputs come from."""

    data: Source
    columns: int  # of data
    reader: int  # the address of a function that takes a `Request` and the settings
    settings: Longs  # the reader's own, from `pointers.pack`
    finishes: bool  # see `Reading.finishes`
    sparse_linear: int  # for a reader of entries, the address of `sparse.linear`; otherwise 0
    lookup_linear: int  # the address of `lookups.linear`, or 0 if all inputs are to be filled in
    lookups: LookupsPointer


class Ensemble(NamedTuple):
    """One or more networks, whose outputs are averaged. They take turns in the same memory."""

    size: int
    nets: Annotated[Any, Net]
    workspaces: Annotated[Any, Workspace]
    weights: Reals
    settings_apart: int  # in `Feed.settings`, from one network's to the next one's


class Request(NamedTuple):
    """Asks a reader for the network's inputs for some rows of data."""

    feed: Feed
    picks: Longs  # which rows
    known: int  # how many picks there are: those past `count` are asked for soon
    count: int  # type: ignore[assignment]
    first: int  # which inputs: all, unless the reader is `copy_rows`
    stop: int
    out: Reals
    stride: int
    spare: Reals  # as much room as the reader asked for
    key: int  # for random distortions: a new one every epoch
    scales: Reals  # each input's multiplier
    infinities: Ints  # where a reader that `finishes` adds those that it meets


class Order(NamedTuple):
    """Which rows an epoch visits, and how."""

    rows: int
    batch: int
    subset: Ints
    has_subset: bool
    shuffled: bool
    stripe: int  # rows that lie together on disk; 0 shuffles row by row
    seed: int
    cached: bool  # every step has the same inputs, so only a burst's first reads them


class Criterion(NamedTuple):
    """The loss, and the targets that it compares the outputs with."""

    loss: int  # the address of a copy of `lifting.compare`
    factor: float  # on each row's summed loss
    labelled: bool
    labels: Ints
    targets: Reals
    target_scale: float  # label smoothing makes a target y into y * scale + offset
    target_offset: float
    weighted: bool
    weights: Reals


class Optimizer(NamedTuple):
    rule: int  # the address of a function in `rules.py`
    settings: Doubles
    state: Reals  # the rule's arrays, one after another
    size: int  # of each of those
    gradients: Reals  # each part's own
    gradients_apart: int
    # Plain SGD on a few rows needs no gradient of its own: the rate goes into the deltas, and the
    # products add straight to the weights. With many rows, rounding would swallow their terms.
    direct: bool
    slots: int  # how many arrays `state` has
    l2: float
    penalty: float  # `l2` if the rule looks at the objective, which then includes it; otherwise 0
    dropout: float
    scale_rate: float  # how fast the input multipliers learn, relative to the weights


CLOCK = np.dtype(
    [
        ("step", "i8"),  # updates that the optimiser has made
        ("epoch", "i8"),  # epochs finished, ever
        ("position", "i8"),  # rows done in this epoch
        ("total", "f8"),  # their summed loss
        ("objective", "f8"),  # the last batch's loss, with the L2 penalty
        ("worse", "i8"),  # whether that rose
    ]
)
Clock: TypeAlias = Annotated[Any, CLOCK]

RUNNING, DONE, BELOW_THRESHOLD, DIVERGED, BAD_INPUT, CANCELLED = range(6)
OUTCOME = np.dtype([("status", "i8"), ("steps", "i8"), ("epochs", "i8")])
Outcome: TypeAlias = Annotated[Any, OUTCOME]


class Phase(NamedTuple):
    """Work that the parts of a step do between two barriers. `division.phases` lists them."""

    work: int = 0  # the address of a function that takes a `Job`, a `Team` and a `WorkItem`
    reads: int = False  # whether it starts by reading the batch
    first: int = 0  # the layers that it goes forwards through; a band has just the first
    stop: int = 0
    has_loss: int = False  # whether the batch's loss is then known
    high: int = 0  # the layers that it goes backwards through or updates: below `high`, to `low`
    low: int = 0


Phases: TypeAlias = Annotated[Any, Phase]
# Places among `Job.totals`, where each part has TOTALS values: two cache lines.
LOSS, SQUARES, BAD, MEMO, TOTALS = 0, 1, 2, 8, 16


class Extras(NamedTuple):
    """The addresses of kernels that are compiled only for the jobs that need them."""

    tiny: int = 0  # `tiny.propagate`
    update_band: int = 0  # `updates.update_band`
    sparse_gradient: int = 0  # `sparse.add_gradient`
    lookup_gradient: int = 0  # `lookups.add_gradient`
    update_touched: int = 0  # `updates.update_touched`


class Job(NamedTuple):
    net: Net
    workspace: Workspace
    feed: Feed
    order: Order
    criterion: Criterion
    optimizer: Optimizer
    clock: Clock
    parts: int
    extras: Extras
    banded: Longs  # for each layer
    phases: Phases
    phase_count: int
    totals: (
        Doubles  # each part's loss, its sum of squared weights, whether it met bad input, a memo
    )


class WorkItem(NamedTuple):
    """One part of a phase."""

    phase: Phase
    step: int  # in the burst, from 0
    part: int
    rows: int  # in the batch
    share: int  # of them for each part
    rate: float


class Burst(NamedTuple):
    """One call of compiled code: some steps of a job."""

    steps: int
    rates: Doubles  # the learning rate of each
    threshold: float  # stop after an epoch whose mean loss is lower
    history: Doubles  # gets the mean loss of each epoch that ends
    outcome: Outcome


class Step(NamedTuple):
    """What an update rule knows of the moment."""

    number: int  # from 1
    rate: float
    worse: bool
    decays: bool  # weights decay, biases do not
    l2: float  # the rule adds this times the parameter to its gradient
    memo: Doubles  # a part's own, zero at first: for what a rule works out once in a step


class Span(NamedTuple):
    """Adjacent parameters for a rule to update. Its k-th array starts at state + k * size."""

    values: Reals
    gradient: Reals
    state: Reals
    size: int
    length: int
