"""The network."""

import os
import secrets
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from briskmlp import documents
from briskmlp.checks import number, pair, whole
from briskmlp.engine import stepper as stepping
from briskmlp.engine.layers.layout import Layout, lay_out
from briskmlp.engine.machine import Machine
from briskmlp.engine.step.readers import NotFinite, Rows
from briskmlp.engine.stepper import Examples, Stepper
from briskmlp.training.optimizers import Optimizer, Rprop
from briskmlp.training.run import Plan, Result, Run, Steps
from briskmlp.training.state import OptimizerState, State

from . import functions, saving
from .examples import as_examples, as_numbers, as_rows, is_dask
from .functions import SIGMOID, SOFTMAX, SQUARED, Activation, Loss, as_activation, as_loss
from .initializers import initialize
from .parameters import Parameters

if TYPE_CHECKING:
    from briskmlp.training.cluster import Chunks

MOST_WEIGHTS = 500_000_000


class Network:
    """A multilayer perceptron.

    Args:
        sizes: Units in each layer, from the inputs to the outputs.
        activation: Of the hidden layers: a name or an `Activation`, or a list with one for each.
        output: Of the last layer, which may also be "softmax".
        loss: A name or a `Loss`.
        dtype: "float32" or "float64".
        seed: Decides the starting weights, and every shuffle and dropout mask after them.
        initializer: "nguyen_widrow", "uniform", "glorot" or "he". "auto" suits the activation.
        label_smoothing: How much of each cross-entropy target is spread over all classes.
    """

    def __init__(
        self,
        sizes: Sequence[int],
        activation: str | Activation | Sequence[str | Activation] = "sigmoid",
        output: str | Activation = "sigmoid",
        loss: str | Loss = "squared",
        dtype: DTypeLike = "float32",
        seed: int | None = None,
        *,
        initializer: str = "auto",
        label_smoothing: float = 0.0,
    ) -> None:
        self.sizes = _as_sizes(sizes)
        self.hidden = _as_hidden(activation, len(self.sizes) - 2)
        self.output, self.loss_function = as_activation(output), as_loss(loss)
        if SOFTMAX in self.hidden or (self.output is SOFTMAX and self.sizes[-1] < 2):
            raise ValueError("softmax is for an output layer of two or more units")
        self.seed = secrets.randbits(63) if seed is None else whole("seed", seed, 0)
        self.label_smoothing = number("label_smoothing", label_smoothing, below=1)
        self.objective = functions.objective(
            self.output, self.loss_function, self.sizes[-1], self.label_smoothing
        )
        layout = _checked_layout(self.sizes, dtype)
        self.dtype, self.state = layout.dtype, State.blank(layout)
        self.result: Result | None = None  # of the latest `train`, finished or not
        first = self.hidden[0] if self.hidden else self.output
        weights, biases = zip(*initialize(initializer, self.sizes, first, self.seed), strict=True)
        layout.pack(weights, biases, self.state.flat)

    @property
    def parameters(self) -> Parameters:
        """A copy of the weights and biases. Assign to it to change them."""
        return self.state.read(self.state.flat)

    @parameters.setter
    def parameters(self, parameters: Parameters) -> None:
        self.state.write(self.state.flat, parameters)

    @property
    def input_scales(self) -> np.ndarray:
        """A view of the number that each input is multiplied by: 1, unless set or learned."""
        return self.state.flat[: self.sizes[0]]

    @property
    def optimizer_state(self) -> OptimizerState | None:
        """A copy of the optimiser's state; None before training. Assign to it to change it."""
        return self.state.get_optimizer()

    @optimizer_state.setter
    def optimizer_state(self, new: OptimizerState | None) -> None:
        self.state.set_optimizer(new)

    @cached_property
    def machine(self) -> Machine:
        pairs = [activation.pair for activation in (*self.hidden, self.output)]
        return Machine(self.state.layout, self.state.flat, pairs, self.output is SOFTMAX)

    def run(self, X: ArrayLike | Rows, *, threads: int | None = None) -> np.ndarray:
        """The outputs: (outputs,) for one row, (rows, outputs) for rows."""
        machine = self.machine
        if type(X) is np.ndarray and X.shape in machine.row_shapes:
            out = machine.predict_row(X, machine.plain)
            if out is not None:
                return out
        if is_dask(X):
            from briskmlp.training import cluster

            return cluster.predict(self, X)
        threads = None if threads is None else whole("threads", threads)
        return self._through(X, lambda rows: [machine.predict(rows, threads)])[0]

    predict = run  # as for everything else that `load` gives

    def activations(self, X: ArrayLike) -> list[np.ndarray]:
        """The outputs of each hidden layer and of the last, shaped as in `run`."""
        return self._through(X, self.machine.layer_outputs)

    def loss(self, X: ArrayLike, Y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The mean over rows. Cross-entropy sums over a row's outputs; other losses average."""
        examples = self.examples(X, Y, sample_weight)
        return stepping.measure(self.machine, self.objective, examples, None)()

    def gradient(
        self, X: ArrayLike, Y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Parameters:
        """The gradient of `loss` by the parameters."""
        examples = self.examples(X, Y, sample_weight)
        loss, flat = stepping.differentiate(self.machine, self.objective, examples, None)()
        if loss == np.inf:
            raise ValueError("the loss overflows, and so has no gradient: scale the data")
        return self.state.read(flat)

    def train(
        self,
        X: ArrayLike | Rows,
        Y: ArrayLike,
        optimizer: Optimizer = Rprop(),  # noqa: B008 (it is immutable)
        epochs: int | None = None,
        batch_size: int | None = None,
        error_threshold: float | Literal["auto"] | None = "auto",
        log_every: int | None = None,
        *,
        steps: int | None = None,
        validation: tuple[ArrayLike, ArrayLike] | None = None,
        patience: int | None = 20,
        sample_weight: ArrayLike | None = None,
        l2: float = 0.0,
        dropout: float = 0.0,
        scale_rate: float = 0.0,
        shuffle: bool = True,
        callback: Callable[[Result], Any] | None = None,
        threads: int | None = None,
        resume: bool = False,
    ) -> Result:
        """Train further. The optimiser's state is kept unless its kind changes.

        Args:
            X: Rows of inputs: an array, a list, a sparse matrix, a mapped file or a Dask array.
            Y: Rows of targets or, for softmax and sigmoid outputs, a class number for each row.
            epochs: Passes over the data; 1000 unless this or `steps` is given.
            batch_size: Rows in a step. None takes them all.
            error_threshold: Stop once the loss is below it. "auto" is 0.01 for sigmoid outputs
                with squared loss, where the scale is known, and otherwise None.
            log_every: Print the loss to standard error every so many epochs.
            steps: Updates to make, in place of `epochs`.
            validation: (X, Y) to measure after each epoch. The best epoch's weights are kept.
            patience: Stop after so many epochs with no new best. None goes on to the end.
            l2: Adds l2 / 2 times the sum of squared weights to what is minimised.
            dropout: The share of hidden units that each row goes without.
            scale_rate: Learn `input_scales`, at this multiple of the learning rate.
            callback: Gets the `Result` so far after each epoch. Returning True stops the run.
            threads: The most to use. None allows every core that the process may use.
            resume: Finish the latest call, which was interrupted, on its own schedule.
        """
        if isinstance(error_threshold, str) and error_threshold == "auto":
            known_scale = self.output is SIGMOID and self.loss_function is SQUARED
            error_threshold = 0.01 if known_scale else None
        plan = Plan(
            optimizer,
            epochs=epochs,
            steps=steps,
            batch_size=batch_size,
            error_threshold=error_threshold,
            patience=patience,
            l2=l2,
            dropout=dropout,
            scale_rate=scale_rate,
            shuffle=shuffle,
            threads=threads,
        )
        log_every = None if log_every is None else whole("log_every", log_every)
        held_out = None if validation is None else self.examples(*pair("validation", validation))
        examples: Examples | Chunks
        if is_dask(X) and batch_size is None:
            from briskmlp.training import cluster

            examples = cluster.Chunks(X, Y, sample_weight)
        else:
            examples = self.examples(X, Y, sample_weight)
        state_before, result_before = self.state.snapshot(), self.result
        try:
            run = self.start(examples, plan, held_out, resume)
            run.callback, run.log_every = callback, log_every
            return run.advance()
        except NotFinite:  # found while training, to spare the data a pass of its own
            self.state.restore(state_before)
            self.result = result_before
            raise

    def examples(self, X: Any, Y: Any, sample_weight: Any = None) -> Examples:
        """Checked data, for `start`."""
        if is_dask(X):
            from briskmlp.training import cluster

            X = cluster.to_disk(X, self.dtype)
        return as_examples(X, Y, sample_weight, self.sizes, self.output, self.dtype)

    def start(
        self, examples: "Examples | Chunks", plan: Plan, held_out: Examples | None, resume: bool
    ) -> Run:
        """Set a training run up, for a caller that takes it a few steps at a time."""
        state, machine, objective, rows = self.state, self.machine, self.objective, examples.length
        plan.epoch_steps(rows)  # refuses Rprop on mini-batches, before anything has changed
        if not (resume and self.result and self.result.reason is None):
            self.result = Result()
        state.adopt(plan.optimizer)
        state.align(rows, plan.batch_size, fresh=plan.steps is None and not self.result.steps)
        method = plan.method(state, self.seed % 2**63)
        stepper: Steps
        if isinstance(examples, Examples):
            stepper = Stepper(machine, objective, examples, method, state.clock, plan.threads)
            loss = stepping.measure(machine, objective, examples, plan.threads)
        else:
            stepper, loss = examples.stepper(self, method), partial(examples.loss, self)
        held_out_loss = held_out and stepping.measure(machine, objective, held_out, plan.threads)
        return Run(state, plan, self.result, rows, stepper, loss, held_out_loss)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the network, with all that training needs to go on: JSON if the name ends in
        .json, and otherwise safetensors."""
        documents.write(path, "network", saving.describe(self))

    def copy(self) -> "Network":
        """Another network with these weights, and no optimiser state."""
        other = object.__new__(type(self))
        vars(other).update(vars(self), state=State.blank(self.state.layout), result=None)
        vars(other).pop("machine", None)
        other.state.flat[:] = self.state.flat
        other.state.clock["epoch"] = self.state.clock["epoch"]  # so that shuffles do not repeat
        return other

    def __reduce__(self) -> tuple[Any, ...]:
        own = {"activation": list(self.hidden), "output": self.output, "loss": self.loss_function}
        return saving.rebuild, (type(self), saving.describe(self), own)

    def __repr__(self) -> str:
        hidden = [activation.name for activation in self.hidden]
        shown = hidden[0] if len(set(hidden)) == 1 else hidden
        return (
            f"Network({list(self.sizes)}, activation={shown!r}, output={self.output.name!r}, "
            f"loss={self.loss_function.name!r}, dtype={self.dtype.name!r})"
        )

    def _through(self, X: Any, compute: Callable[[Rows], list[np.ndarray]]) -> list[np.ndarray]:
        data = X if isinstance(X, Rows) or hasattr(X, "tocsr") else as_numbers("X", X)
        outputs = compute(as_rows(data, self.sizes[0], self.dtype))
        return [out[0] for out in outputs] if getattr(data, "ndim", 2) == 1 else outputs


def _as_sizes(sizes: Sequence[int]) -> tuple[int, ...]:
    if np.ndim(sizes) != 1 or len(sizes) < 2:
        raise ValueError(f"sizes must list the inputs, hidden layers and outputs, not {sizes}")
    return tuple(whole("a layer's size", size) for size in sizes)


def _as_hidden(activation: Any, layers: int) -> tuple[Activation, ...]:
    each = activation if isinstance(activation, list | tuple) else [activation] * layers
    if len(each) != layers:
        raise ValueError(f"{layers} hidden layers cannot take {len(each)} activations")
    return tuple(map(as_activation, each))


def _checked_layout(sizes: tuple[int, ...], dtype: DTypeLike) -> Layout:
    if dtype not in ("float32", "float64", np.float32, np.float64, float):
        raise ValueError(f"dtype must be float32 or float64, not {dtype!r}")
    layout = lay_out(sizes, np.dtype(dtype))
    if layout.weight_count > MOST_WEIGHTS:
        raise ValueError(f"{layout.weight_count:,} weights are over the limit, {MOST_WEIGHTS:,}")
    return layout
