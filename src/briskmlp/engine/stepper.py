"""The Python side of training: builds a job from arrays, and runs its steps on threads."""

import time
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .layers import gradients, lookups, sparse, tiny
from .layers import layout as layouts
from .machine import Compilation, Functions, Machine, compile_together
from .matmul import bfloat16
from .parallel import division, team, threads
from .parallel.pace import BURST_COST, Pace
from .simd import jit, lifting, target
from .step import batches, memory, rules, steps, structures, updates
from .step.readers import NOTHING, Reading, Rows, not_finite
from .step.structures import Burst, Criterion, Extras, Job, Optimizer, Order, Phase

STRIPE_BYTES = 128 * 1024  # read from a mapped file in one piece
STRIPED_FROM = 256 * 1024 * 1024  # smaller files soon lie in memory, whatever the order
CACHED_BATCH_BYTES = 8 * 1024 * 1024  # of a full batch that is read once for many steps
DIRECT_ROWS = 8  # see `Optimizer.direct`


class Examples(NamedTuple):
    """Rows and what they should give. The caller has checked lengths, types and ranges."""

    rows: Rows
    targets: np.ndarray  # int32 labels, or (rows, outputs) in the network's type
    weights: np.ndarray | None = None  # with a mean of 1
    subset: np.ndarray | None = None  # int32: the rows to use, if not all

    @property
    def length(self) -> int:
        return self.rows.length if self.subset is None else len(self.subset)


class Objective(NamedTuple):
    """A loss, as the engine applies it: after `link`, to the last sums or their log-softmax."""

    link: Functions
    loss: Functions
    factor: float
    target_scale: float  # label smoothing makes a target y into y * scale + offset
    target_offset: float


class Method(NamedTuple):
    """How to learn. With no rule, a stepper only measures the loss."""

    rule: Callable[..., None] | None = None
    settings: np.ndarray = NOTHING  # the rule's tuple from `rules.py`, as float64
    state: np.ndarray = NOTHING  # the rule's arrays, each laid out like the parameters
    batch: int | None = None
    shuffle: bool = True
    seed: int = 0
    l2: float = 0.0
    dropout: float = 0.0
    scale_rate: float = 0.0

    @property
    def is_plain_sgd(self) -> bool:
        is_sgd = self.rule is rules.sgd and not (self.l2 or self.scale_rate)
        return is_sgd and not rules.SgdSettings(*self.settings).momentum


class Report(NamedTuple):
    status: int
    steps: int
    history: list[float]  # the mean loss of each epoch that ended


def new_clock() -> Any:
    clock = np.zeros(1, structures.CLOCK)[0]
    clock["objective"] = np.inf
    return clock


class Stepper:
    """Makes training steps: it moves the machine's parameters, the method's state and the clock."""

    def __init__(
        self,
        machine: Machine,
        objective: Objective,
        examples: Examples,
        method: Method,
        clock: Any,
        most_threads: int | None,
    ) -> None:
        layout, dtype, rows = machine.layout, machine.layout.dtype, examples.rows
        batch = min(method.batch or examples.length, examples.length)
        direct = method.is_plain_sgd and batch < DIRECT_ROWS
        most, bands = 1 if direct else most_threads, method.rule is not None and not direct
        divided = division.divide(layout, batch, rows.reading, most, bands)
        self.rows, self.step_cost = rows, division.step_cost(layout, batch, rows.reading)
        self.pace = Pace(self.step_cost, divided, layout.size)

        plan, extras = _plan(divided, method, direct), _extras(divided, method, rows.reading)
        kernels = [method.rule, *extras.values(), *(work for work, _ in plan)]
        to_read = partial(machine.compilations_to_read, rows.reading, rows.data.dtype)
        before_first_step(dtype, lambda: [*to_read(), *compilations(machine, objective, kernels)])
        phases, self._work = _phases(plan, dtype), jit.entry(steps.work, dtype)

        net, order = machine.net(objective.link), _order(examples, batch, method, layout)
        learns, cached_rows = method.rule not in (None, rules.keep), batch if order.cached else 0
        if rounds := learns and machine.bfloat16 and target.has_bfloat16():
            multiply = jit.address(bfloat16.multiply, dtype)
            net = net._replace(multiply=multiply, gradient_slice=gradients.BFLOAT16_SLICE)
        # A sparse layer's update clears its gradient, so a step that ends early needs new memory.
        self._new_memory: Callable[[], dict[str, Any]] = lambda: {
            "workspace": memory.allocate(layout, divided, rows.reading, cached_rows, rounds),
            "optimizer": _optimizer(machine, method, divided.parts, direct),
        }
        self.job = Job(
            **self._new_memory(),
            net=net,
            feed=machine.feed(rows),
            order=order,
            criterion=_criterion(objective, examples, dtype),
            clock=clock,
            parts=divided.parts,
            extras=Extras(**{name: jit.address(kernel, dtype) for name, kernel in extras.items()}),
            banded=np.array(divided.banded, np.int64),
            phases=phases,
            phase_count=len(phases),
            totals=layouts.zeros(divided.parts * structures.TOTALS, np.float64),
        )

    @property
    def burst_steps(self) -> int:
        return self.pace.burst_steps()

    def run(self, rates: np.ndarray, threshold: float = -np.inf) -> Report:
        """Make a step at each learning rate, or fewer if the loss is low enough or overflows."""
        job, count = self.job, len(rates)
        burst = Burst(count, rates, threshold, np.empty(count), np.zeros(1, structures.OUTCOME)[0])
        counters = np.zeros(team.CLAIMS + job.parts * team.APART, np.int64)
        work = partial(self._work, job, burst, team.Team(counters, threads.yield_core()))
        # One step may take too long for Ctrl-C to wait. This thread then only watches.
        watching = self.step_cost > 2 * BURST_COST
        together = self.pace.together(count)
        others = range(0 if watching else 1, job.parts if together else 1)
        helpers, began = [], time.perf_counter()
        try:
            for part in others:
                helpers.append(threads.pool().submit(work, part))
            if watching:
                helpers[0].result()
            else:
                work(0)
        except BaseException:
            counters[team.CANCEL] = 1
            work(0)  # returns once no thread is writing
            self.job = job._replace(**self._new_memory())
            raise
        status, done, epochs = burst.outcome.item()
        self.pace.record(together, done, time.perf_counter() - began)
        if status not in (structures.DONE, structures.BELOW_THRESHOLD):
            self.job = job._replace(**self._new_memory())
        if status == structures.BAD_INPUT:
            raise not_finite(self.rows, job.net.flat.dtype)
        return Report(status, done, burst.history[:epochs].tolist())


def measure(
    machine: Machine, objective: Objective, examples: Examples, most_threads: int | None
) -> Callable[[], float]:
    """A function that gives the mean loss of the weights as they then are."""
    return _one_step(machine, objective, examples, Method(), most_threads)


def differentiate(
    machine: Machine,
    objective: Objective,
    examples: Examples,
    most_threads: int | None,
    like: Method | None = None,
) -> Callable[[], tuple[float, np.ndarray]]:
    """As `measure`, and with the gradient, in an array that each call writes over.

    `like` lends its dropout, and has the input multipliers' gradient taken if it learns them.
    """
    gradient = layouts.zeros(machine.layout.size, machine.dtype)
    method = (like or Method())._replace(rule=rules.keep, state=gradient, l2=0.0)
    step = _one_step(machine, objective, examples, method, most_threads)
    return lambda: (step(), gradient)


def applier(
    machine: Machine, objective: Objective, method: Method, clock: Any
) -> Callable[[float, np.ndarray, np.ndarray, float], Report]:
    """A function that makes a full-batch step from a loss and a gradient found elsewhere."""
    nothing = Examples(Rows(np.zeros((1, 0), machine.dtype), 1, machine.plain), NOTHING)
    stepper = Stepper(machine, objective, nothing, method, clock, 1)
    job, depth = stepper.job, len(machine.layout.layers)
    # The first phase has no layers to do, and so leaves the totals as they are given.
    plan = (batches.propagate, Phase(has_loss=True)), (updates.update, Phase(high=depth))
    phases = _phases(plan, machine.dtype)
    job = job._replace(banded=0 * job.banded, phases=phases, phase_count=len(phases))

    def apply(loss: float, gradient: np.ndarray, rates: np.ndarray, threshold: float) -> Report:
        stepper.job = job._replace(optimizer=job.optimizer._replace(gradients=gradient))
        views = machine.layout.views(machine.flat)
        squares = sum(np.square(panels).sum() for panels, _ in views)
        job.totals[[structures.LOSS, structures.SQUARES]] = loss, squares
        return stepper.run(rates, threshold)

    return apply


def _one_step(
    machine: Machine, objective: Objective, examples: Examples, method: Method, most: int | None
) -> Callable[[], float]:
    stepper = None

    def step() -> float:
        nonlocal stepper  # built when first needed, which is often never
        stepper = stepper or Stepper(machine, objective, examples, method, new_clock(), most)
        return (stepper.run(NOTHING).history or [np.inf])[0]

    return step


def _plan(divided: division.Division, method: Method, direct: bool) -> list[tuple[Any, Phase]]:
    """A step's phases, each with the function that does it."""
    if method.rule is None:  # stop at the loss
        return [(batches.propagate, Phase(reads=True, stop=len(divided.banded), has_loss=True))]
    phases = list(division.phases(divided))
    return phases[:1] if direct else phases  # a direct step's first phase moves the weights


def _phases(plan: Iterable[tuple[Any, Phase]], dtype: np.dtype) -> np.ndarray:
    phases = [phase._replace(work=jit.address(work, dtype)) for work, phase in plan]
    return np.array(phases, np.int64)


def _extras(divided: division.Division, method: Method, reading: Reading) -> dict[str, Any]:
    """The fields of `Extras` that a job needs, as functions."""
    extras: dict[str, Any] = {}
    if divided.tiny and not method.dropout:
        extras["tiny"] = tiny.propagate
    if any(divided.banded):
        extras["update_band"] = updates.update_band
    if reading.entries:
        extras |= {"sparse_gradient": sparse.add_gradient, "update_touched": updates.update_touched}
    if reading.lookup_entries:
        extras["lookup_gradient"] = lookups.add_gradient
    return extras if method.rule else {}


def before_first_step(dtype: np.dtype, needed: Callable[[], list[Compilation]]) -> None:
    """If nothing has ever trained on this machine, compile all that is needed in one go."""
    compile_together(partial(jit.address, batches.propagate, dtype), needed)


def compilations(machine: Machine, objective: Objective, kernels: Any) -> list[Compilation]:
    """Of a step with these kernels, but for its reader and `batches.propagate`."""
    dtype = machine.dtype
    own = [partial(jit.address, k, dtype) for k in kernels if k not in (None, batches.propagate)]
    if lifting.is_built_in(objective.loss):
        own.append(partial(lifting.lift, lifting.compare, objective.loss, dtype))
    return [*own, partial(jit.entry, steps.work, dtype), *machine.compilations(objective.link)]


def _optimizer(machine: Machine, method: Method, parts: int, direct: bool) -> Optimizer:
    size, dtype = machine.layout.size, machine.dtype
    own, apart = memory.pieces(parts if method.rule else 0, size, dtype)
    return Optimizer(
        rule=0 if method.rule is None else jit.address(method.rule, dtype),
        settings=method.settings,
        state=method.state,
        size=size,
        gradients=machine.flat if direct else own,
        gradients_apart=apart,
        direct=direct,
        slots=method.state.size // size,
        l2=method.l2,
        penalty=method.l2 if method.rule is rules.rprop else 0.0,
        dropout=method.dropout,
        scale_rate=method.scale_rate,
    )


def _order(examples: Examples, batch: int, method: Method, layout: layouts.Layout) -> Order:
    data, subset = examples.rows.data, examples.subset
    on_disk = isinstance(data, np.memmap) and data.nbytes > STRIPED_FROM
    width = memory.input_stride(layout, examples.rows.reading) + layout.layers[-1].outputs
    # A measure or a gradient is a burst of one step, and so has no use for what is cached.
    repeats = batch == examples.length and method.rule not in (None, rules.keep)
    steady = not (examples.rows.reading.random or method.scale_rate)
    return Order(
        rows=examples.length,
        batch=batch,
        subset=NOTHING if subset is None else subset,
        has_subset=subset is not None,
        shuffled=method.shuffle and batch < examples.length,
        stripe=-(-STRIPE_BYTES // data.strides[0]) if on_disk else 0,
        seed=method.seed,
        cached=repeats and steady and batch * width * layout.dtype.itemsize <= CACHED_BATCH_BYTES,
    )


def _criterion(objective: Objective, examples: Examples, dtype: np.dtype) -> Criterion:
    return Criterion(
        loss=lifting.lift(lifting.compare, objective.loss, dtype),
        factor=objective.factor,
        labelled=examples.targets.ndim == 1,
        labels=examples.targets,
        targets=examples.targets,
        target_scale=objective.target_scale,
        target_offset=objective.target_offset,
        weighted=examples.weights is not None,
        weights=NOTHING if examples.weights is None else examples.weights,
    )
