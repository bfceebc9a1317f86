"""The network."""

import os
import secrets
import threading
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from briskmlp import documents
from briskmlp.checks import is_sparse, number, pair, whole
from briskmlp.documents import Document
from briskmlp.engine.layers.layout import Layout, lay_out
from briskmlp.engine.machine import Machine
from briskmlp.engine.predictor import Predictor
from briskmlp.engine.step.readers import NotFinite, Rows
from briskmlp.engine.stepper import Examples, differentiate, measure
from briskmlp.training.lbfgs import LbfgsRun
from briskmlp.training.optimizers import Optimizer, Rprop
from briskmlp.training.run import Result, Run
from briskmlp.training.settings import Settings
from briskmlp.training.state import State
from briskmlp.training.stopping import Watching
from briskmlp.training.trainer import train_one

from . import saving
from .activations import SIGMOID, SOFTMAX, Activation, as_activation
from .examples import as_examples, as_numbers, as_rows, as_weights, from_dask, is_dask
from .initializers import initialize
from .losses import SQUARED, Loss, as_loss, objective
from .parameters import Parameters

MOST_WEIGHTS = 500_000_000


class OptimizerState(NamedTuple):
    """An optimiser, the updates that it has made, and the arrays that it keeps, by name."""

    optimizer: Optimizer
    step: int
    slots: dict[str, Parameters]


class Network:
    """A multilayer perceptron.

    Args:
        sizes: Units in each layer, from the inputs to the outputs.
        activation: Of the hidden layers: a name or an `Activation`, or a list with one for each.
        output: Of the last layer, which may also be "softmax".
        loss: A name or a `Loss`.
        dtype: "float32" or "float64". "bfloat16" is float32 that trains faster on some CPUs, by
            rounding the operands of its products.
        seed: Decides the starting weights, and every shuffle and dropout mask after them.
        initializer: "nguyen_widrow", "uniform", "glorot" or "he". "auto" suits the activation.
        label_smoothing: How much of each cross-entropy target is spread over all classes.
        loss_parameters: `quantile` for the quantile loss, or `power` for the tweedie loss.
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
        **loss_parameters: float,
    ) -> None:
        self.sizes = _as_sizes(sizes)
        self._row_shapes = {self.sizes[:1], (1, self.sizes[0])}
        self.hidden = _as_hidden(activation, len(self.sizes) - 2)
        self.output, self.loss_function = as_activation(output), as_loss(loss, loss_parameters)
        if SOFTMAX in self.hidden or (self.output is SOFTMAX and self.sizes[-1] < 2):
            raise ValueError("softmax is for an output layer of two or more units")
        self.seed = secrets.randbits(63) if seed is None else whole("seed", seed, 0)
        self.label_smoothing = number("label_smoothing", label_smoothing, below=1)
        self.objective = objective(
            self.output, self.loss_function, self.sizes[-1], self.label_smoothing
        )
        self.bfloat16 = str(dtype) == "bfloat16"
        layout = _checked_layout(self.sizes, "float32" if self.bfloat16 else dtype)
        self.dtype, self.state = layout.dtype, State.blank(layout)
        self.result: Result | None = None  # of the latest `train`, finished or not
        self._training = threading.RLock()  # a second thread that trains waits its turn
        first = self.hidden[0] if self.hidden else self.output
        weights, biases = zip(*initialize(initializer, self.sizes, first, self.seed), strict=True)
        layout.pack(weights, biases, self.state.flat)

    @property
    def parameters(self) -> Parameters:
        """A copy of the weights and biases. Assign to it to change them."""
        return self._read(self.state.flat)

    @parameters.setter
    def parameters(self, parameters: Parameters) -> None:
        self._check(parameters)
        self.state.layout.pack(parameters.weights, parameters.biases, self.state.flat)

    @property
    def input_scales(self) -> np.ndarray:
        """(inputs,): a view of what each input is multiplied by. 1, unless set or learned."""
        return self.state.flat[: self.sizes[0]]

    @property
    def optimizer_state(self) -> OptimizerState | None:
        """A copy of the optimiser's state; None before training. Assign to it to change it."""
        state = self.state
        if state.optimizer is None:
            return None
        slots = dict(zip(state.optimizer.slots(), map(self._read, state.slots), strict=True))
        return OptimizerState(state.optimizer, int(state.clock["step"]), slots)

    @optimizer_state.setter
    def optimizer_state(self, new: OptimizerState | None) -> None:
        state = self.state
        if new is None:
            state.optimizer, state.slots = None, state.slots[:0]
            return
        names, step = new.optimizer.slots(), whole("step", new.step, 0)
        if new.slots.keys() != names.keys():
            raise ValueError(f"{new.optimizer.name} keeps {list(names)}, not {list(new.slots)}")
        for slot in new.slots.values():
            self._check(slot)
        state.adopt(new.optimizer)
        state.clock["step"] = step
        for name, flat in zip(names, state.slots, strict=True):
            state.layout.pack(new.slots[name].weights, new.slots[name].biases, flat)

    @cached_property
    def machine(self) -> Machine:
        """The engine's view of this network, which shares its weights."""
        pairs = [activation.pair for activation in (*self.hidden, self.output)]
        softmax = self.output is SOFTMAX
        return Machine(self.state.layout, self.state.flat, pairs, softmax, self.bfloat16)

    @cached_property
    def predictor(self) -> Predictor:
        """The engine's way to this network's outputs."""
        return Predictor([self.machine])

    @property
    def _dtype_name(self) -> str:
        return "bfloat16" if self.bfloat16 else self.dtype.name

    def run(self, X: ArrayLike | Rows, *, threads: int | None = None) -> np.ndarray:
        """The outputs: (outputs,) for one row, and (rows, outputs) for rows.

        Args:
            X: (inputs,) or (rows, inputs): an array, a list, a sparse matrix or a Dask array.
            threads: The most to use. None allows every core that the process may use.
        """
        predictor = self.predictor
        if type(X) is np.ndarray and X.shape in self._row_shapes:
            out = predictor.predict_row(X, self.machine.plain)
            if out is not None:
                return out
        if is_dask(X):
            from briskmlp.training import cluster

            return cluster.predict(self, X)
        threads = None if threads is None else whole("threads", threads)
        return self._through(X, lambda rows: [predictor.predict(rows, threads)])[0]

    predict = run  # as for everything else that `load` gives

    def activations(self, X: ArrayLike) -> list[np.ndarray]:
        """For X as in `run`, the outputs of each hidden layer and of the last: (rows, units)."""
        return self._through(X, lambda rows: self.predictor.layer_outputs(rows)[1:])

    def loss(self, X: ArrayLike, Y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The mean over rows. Cross-entropy sums over a row's outputs; other losses average.

        Args:
            X, Y, sample_weight: As for `train`.
        """
        examples = self.examples(X, Y, sample_weight)
        return measure(self.machine, self.objective, examples, None)()

    def gradient(
        self, X: ArrayLike, Y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Parameters:
        """The gradient of `loss(X, Y, sample_weight)`, shaped as `parameters`."""
        examples = self.examples(X, Y, sample_weight)
        loss, flat = differentiate(self.machine, self.objective, examples, None)()
        if loss == np.inf:
            raise ValueError("the loss overflows, and so has no gradient: scale the data")
        return self._read(flat)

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
            X: (rows, inputs): an array, a list, a sparse matrix, a mapped file or a Dask array.
            Y: (rows, outputs) or, for softmax and sigmoid outputs, (rows,) of class numbers.
            optimizer: An `Rprop`, `SGD` or `Adam`.
            epochs: Passes over the data; 1000 unless this or `steps` is given.
            batch_size: Rows in a step. None takes them all.
            error_threshold: Stop once the loss is below it. "auto" is 0.01 for sigmoid outputs
                with squared loss, where the scale is known, and otherwise None.
            log_every: Print the loss to standard error every so many epochs.
            steps: Updates to make, in place of `epochs`.
            validation: (X, Y) to measure after each epoch. The best epoch's weights are kept.
            patience: Stop after so many epochs with no new best. None goes on to the end.
            sample_weight: (rows,): how much each row counts.
            l2: Adds l2 / 2 times the sum of squared weights to what is minimised.
            dropout: The share of hidden units that each row goes without.
            scale_rate: Learn `input_scales`, at this multiple of the learning rate.
            shuffle: Whether each epoch takes the rows in a new order.
            callback: Gets the `Result` so far after each epoch. Returning True stops the run.
            threads: The most to use. None allows every core that the process may use.
            resume: Finish the latest call, which was interrupted, on its own schedule.
        """
        if isinstance(error_threshold, str) and error_threshold == "auto":
            known_scale = self.output is SIGMOID and self.loss_function is SQUARED
            error_threshold = 0.01 if known_scale else None
        if not isinstance(optimizer, Optimizer):
            raise ValueError(f"optimizer must be an Rprop, SGD or Adam, not {optimizer!r}")
        if epochs is not None and steps is not None:
            raise ValueError("give epochs or steps, not both")
        settings = Settings(
            optimizer=optimizer,
            epochs=1000 if epochs is None else epochs,
            batch_size=batch_size,
            error_threshold=error_threshold,
            l2=l2,
            dropout=dropout,
            scale_rate=scale_rate,
            shuffle=bool(shuffle),
            threads=threads,
        )
        steps = None if steps is None else whole("steps", steps, 0)
        watching = Watching(validation is not None, patience, callback, log_every)
        held_out = None if validation is None else self.examples(*pair("validation", validation))
        validate = held_out and measure(self.machine, self.objective, held_out, settings.threads)
        with self._training:
            state_before, result_before = self.state.snapshot(), self.result
            try:
                if is_dask(X) and batch_size is None:
                    run = self._start_on_cluster(X, Y, sample_weight, settings, steps, resume)
                else:
                    run = self.start(self.examples(X, Y, sample_weight), settings, steps, resume)
                return train_one(run, watching, validate)
            except NotFinite:  # found while training, to spare the data a pass of its own
                self.state.restore(state_before)
                self.result = result_before
                raise

    def examples(self, X: Any, Y: Any, sample_weight: Any = None) -> Examples:
        """X, Y and sample_weight, which are as in `train`, checked and laid out for `start`."""
        X = from_dask(X, self.dtype) if is_dask(X) else X
        return as_examples(X, Y, sample_weight, self.sizes, self.output, self.dtype)

    def start(
        self, examples: Examples, settings: Settings, steps: int | None = None, resume: bool = False
    ) -> Run:
        """Set a run up on `examples` by `settings`, for a `Trainer` to take to its end. `steps`
        and `resume` are as in `train`."""
        kind = LbfgsRun if settings.optimizer == "lbfgs" else Run
        return kind(self, examples, settings, steps, resume)

    def _start_on_cluster(self, X: Any, Y: Any, weights: Any, *rest: Any) -> Run:
        from briskmlp.training import cluster

        X = cluster.in_rows(X)
        weights = as_weights(weights, len(X), np.dtype(np.float64))
        return cluster.ClusterRun(self, cluster.Chunks(X, Y, weights), *rest)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the network, with all that training needs to go on.

        Args:
            path: The file is JSON if this ends in .json, and otherwise safetensors.
        """
        documents.write(path, "network", self.describe())

    def describe(self) -> Document:
        """The network as docs/model-files.md lays it out."""
        return {
            "sizes": self.sizes,
            "activation": list(map(saving.describe_function, self.hidden)),
            "output": saving.describe_function(self.output),
            "loss": saving.describe_function(self.loss_function),
            "label_smoothing": self.label_smoothing,
            "dtype": self._dtype_name,
            "seed": self.seed,
            **saving.describe_state(self.state, self.result),
        }

    @classmethod
    def rebuild(cls, saved: Document, own: Mapping[str, Any]) -> Self:
        """From `describe`. `own` holds the user's own "activation", "output" and "loss"."""
        sizes = Parameters(saved["parameters"]["weights"], saved["parameters"]["biases"]).sizes
        if list(sizes) != list(saved["sizes"]):
            raise ValueError(f"its layers are said to be {saved['sizes']}, but are {list(sizes)}")
        network = cls(
            sizes,
            [saving.find_function(each, "activation", own) for each in saved["activation"]],
            saving.find_function(saved["output"], "output", own),
            saving.find_function(saved["loss"], "loss", own),
            saved["dtype"],
            saved["seed"],
            label_smoothing=saved["label_smoothing"],
        )
        network.result = saving.restore_state(network.state, saved)
        return network

    def copy(self) -> Self:
        """Another network with these weights, and no optimiser state."""
        other = object.__new__(type(self))
        vars(other).update(vars(self), state=State.blank(self.state.layout), result=None)
        for cached in ("machine", "predictor"):
            vars(other).pop(cached, None)
        other._training = threading.RLock()
        other.state.flat[:] = self.state.flat
        other.state.clock["epoch"] = self.state.clock["epoch"]  # so that shuffles do not repeat
        return other

    def with_parameters(self, parameters: Parameters) -> "Network":
        """A network with this one's functions and seed, and those parameters, of any sizes."""
        functions = list(self.hidden), self.output, self.loss_function
        other = Network(
            parameters.sizes,
            *functions,
            self._dtype_name,
            self.seed,
            label_smoothing=self.label_smoothing,
        )
        other.parameters, other.state.clock["epoch"] = parameters, self.state.clock["epoch"]
        return other

    def __reduce__(self) -> tuple[Any, ...]:
        own = {"activation": list(self.hidden), "output": self.output, "loss": self.loss_function}
        return type(self).rebuild, (self.describe(), own)

    def __repr__(self) -> str:
        hidden = [activation.name for activation in self.hidden]
        shown = hidden[0] if len(set(hidden)) == 1 else hidden
        return (
            f"Network({list(self.sizes)}, activation={shown!r}, output={self.output.name!r}, "
            f"loss={self.loss_function.name!r}, dtype={self._dtype_name!r})"
        )

    def _read(self, flat: np.ndarray) -> Parameters:
        return Parameters(*self.state.layout.unpack(flat))

    def _check(self, parameters: object) -> None:
        if not isinstance(parameters, Parameters):
            raise ValueError(f"expected Parameters, not {type(parameters).__name__}")
        parameters.check_fit(self.state.layout)

    def _through(self, X: Any, compute: Callable[[Rows], list[np.ndarray]]) -> list[np.ndarray]:
        data = X if isinstance(X, Rows) or is_sparse(X) else as_numbers("X", X)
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
        raise ValueError(f"dtype must be bfloat16, float32 or float64, not {dtype!r}")
    layout = lay_out(sizes, np.dtype(dtype))
    if layout.weight_count > MOST_WEIGHTS:
        raise ValueError(f"{layout.weight_count:,} weights are over the limit, {MOST_WEIGHTS:,}")
    return layout
