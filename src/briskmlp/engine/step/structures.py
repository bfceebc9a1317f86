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
    softmax: bool
    multiply: int  # the address of `products.multiply`
    activations: Longs  # and of each layer's; with softmax, the last one gets log-probabilities


class Space(NamedTuple):
    """Working memory. Each array has a piece for each part, and is followed by their distance."""

    capacity: int  # rows that there is room for
    chunk: int  # rows that a part takes at a time
    spare_size: int  # after so much of it comes room for a slice's gradient
    rows: Reals
    rows_apart: int  # 0 where layers are in bands: all parts then see the whole batch
    inputs: Reals
    inputs_apart: int  # 0 where `lines_apart` is, unless each part reads a band of the inputs
    input_stride: int
    # For each chunk, lines with a value for each of its rows: the targets of each output, the
    # rows' weights, and each input of a tiny network.
    lines: Reals
    lines_apart: int  # 0 with bands or a kept batch: examples then lie in the batch's order
    line_count: int
    spare: Reals
    spare_apart: int
    lists: Ints
    lists_apart: int
    picks: Longs
    picks_apart: int
    partials: Reals  # what the bands after the first add to a layer's sums
    partials_apart: int


class Feed(NamedTuple):
    """Where inputs come from."""

    reader: int  # the address of a function that takes a `Request` and the settings
    data: Source
    columns: int  # of data
    settings: Longs  # the reader's own, from `pointers.pack`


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


class Order(NamedTuple):
    """Which rows an epoch visits, and how."""

    rows: int
    batch: int
    subset: Ints
    has_subset: bool
    shuffled: bool
    stripe: int  # rows that lie together on disk; 0 shuffles row by row
    seed: int
    kept: bool  # every step has the same inputs, so only a stint's first reads them


class Goal(NamedTuple):
    """What the outputs should be."""

    loss: int  # an address
    factor: float  # on each row's summed loss
    labelled: bool
    labels: Ints
    targets: Reals
    sure: float  # a target y becomes y * sure + doubt: label smoothing
    doubt: float
    weighted: bool
    weights: Reals


class Learner(NamedTuple):
    rule: int  # an address
    settings: Doubles
    state: Reals  # the rule's arrays, one after another
    size: int  # of each of those
    gradients: Reals  # each part's own
    gradients_apart: int
    # Plain SGD on a few rows needs no gradient of its own: the rate goes into the deltas, and the
    # products add straight to the weights. With many rows, rounding would swallow their terms.
    direct: bool
    l2: float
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
    """Work that the parts of a step do between two meetings. `division.phases` lists them."""

    work: int = 0  # the address of a function that takes a `Job`, a `Team` and a `Task`
    reads: int = False  # whether it starts by reading the batch
    first: int = 0  # the layers that it goes forwards through; a band has just the first
    stop: int = 0
    measures: int = False  # whether the batch's loss is then known
    high: int = 0  # the layers that it goes backwards through or updates: below `high`, to `low`
    low: int = 0


Phases: TypeAlias = Annotated[Any, Phase]
# What each part finds in a step, two cache lines apart.
LOSS, SQUARES, BAD, FINDINGS = 0, 1, 2, 16


class Job(NamedTuple):
    net: Net
    space: Space
    feed: Feed
    order: Order
    goal: Goal
    learner: Learner
    clock: Clock
    parts: int
    tiny: bool  # whether `tiny.py` takes the rows through
    banded: Longs  # for each layer
    phases: Phases
    phase_count: int
    findings: Doubles


class Task(NamedTuple):
    """One part of a phase."""

    phase: Phase
    step: int  # in the stint, from 0
    part: int
    rows: int  # in the batch
    share: int  # of them for each part
    rate: float


class Stint(NamedTuple):
    """One call of the engine: some steps of a job."""

    steps: int
    rates: Doubles  # the learning rate of each
    threshold: float  # stop after an epoch whose mean loss is lower
    history: Doubles  # gets the mean loss of each epoch that ends
    outcome: Outcome


class Step(NamedTuple):
    """What an update rule knows of the moment."""

    settings: Doubles
    number: int  # from 1
    rate: float
    worse: bool
    decays: bool  # weights decay, biases do not


class Span(NamedTuple):
    """Adjacent parameters for a rule to update. Its k-th array starts at state + k * size."""

    values: Reals
    gradient: Reals
    state: Reals
    size: int
    length: int
