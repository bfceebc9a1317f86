"""Dask arrays as data. Only this module imports Dask.

For full batches, the rows stay on the workers. Each step sends them the weights, and they send back
their gradients, which add up to the whole one. Mini-batches must be taken one after another, so
there the rows are streamed into a temporary file here, and trained on as any large file is.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import dask.array as da
import numpy as np
from dask import compute, delayed, persist

from briskmlp.engine import stepper as stepping
from briskmlp.engine.stepper import NOTHING, Method, Report

from .run import Run, Trainable


def predict(network: Trainable, X: Any) -> Any:
    X, layout = in_rows(X), network.state.layout
    if X.shape[1] != (inputs := layout.layers[0].inputs):
        raise ValueError(f"the network has {inputs} inputs, but a row of X has {X.shape[1]}")
    shape = X.chunks[0], (layout.layers[-1].outputs,)
    frozen = delayed(network.copy(), traverse=False)  # it goes to each worker once
    return X.map_blocks(_run, frozen, chunks=shape, meta=np.empty((0, 0), layout.dtype))


def _run(block: np.ndarray, network: Any) -> np.ndarray:
    return network.run(block)


def fetch(X: da.Array) -> Iterator[np.ndarray]:
    """The chunks in order, a few at a time."""
    blocks = X.to_delayed().ravel()
    for i in range(0, len(blocks), 4):
        yield from compute(*blocks[i : i + 4])


class Chunks:
    """Examples that lie on the workers. `weights` have a mean of 1."""

    def __init__(self, X: Any, Y: Any, weights: Any) -> None:
        X = in_rows(X)
        self.length = len(X)
        arrays = [X, *(_aligned(x, X) for x in (Y, weights) if x is not None)]
        self.arrays = persist(*arrays)  # the workers keep them for as long as these last
        blocks = [array.to_delayed(optimize_graph=False).ravel() for array in self.arrays]
        self.chunks = [chunk for rows, *chunk in zip(X.chunks[0], *blocks, strict=True) if rows]
        if not self.chunks:
            raise ValueError("X is empty: there are no rows to learn from")

    def totals(self, network: Trainable, method: Method | None = None) -> tuple[float, np.ndarray]:
        """The mean loss and, with a method, the gradient, as `_portable` lays it out."""
        message = _Message(network.copy(), method and method._replace(state=NOTHING))
        shared = delayed(message, traverse=False)
        tasks = (delayed(_sums)(shared, i, *chunk) for i, chunk in enumerate(self.chunks))
        # Added in the chunks' order, so that it makes no difference which worker did what.
        total = np.sum(compute(*tasks), 0) / self.length
        return float(total[0]), total[1:]


@dataclass
class _Message:
    network: Trainable
    method: Method | None


def _sums(message: _Message, index: int, X: Any, Y: Any, weights: Any = None) -> np.ndarray:
    """On a worker: one chunk's summed loss and gradient, in a form that suits any CPU's layout."""
    network, method = message.network, message.method
    weight = len(X) if weights is None else weights.sum()
    try:
        examples = network.examples(X, Y, weights if weight else None)
        job = network.machine, network.objective, examples, None
        if method is None:
            return np.array([stepping.measure(*job)() * weight])
        seed = hash((method.seed, index, int(network.state.clock["epoch"])))
        loss, flat = stepping.differentiate(*job, method._replace(seed=seed))()
    except ValueError as error:
        raise ValueError(f"chunk {index}: {error}") from None
    return weight * np.concatenate([[loss], flat[_portable(network)]])


def _portable(network: Trainable) -> np.ndarray:
    """Where the input scales, weights and biases lie in a flat array, which depends on the CPU."""
    layout = network.state.layout
    weights, biases = layout.unpack(np.arange(layout.size))
    return np.concatenate([np.arange(layout.layers[0].inputs), *map(np.ravel, weights), *biases])


class ClusterRun(Run):
    """Makes full-batch steps: the gradient comes from the workers, and the update is made here."""

    def _new_stepper(self, method: Method) -> "_Stepper":
        self.training_loss = lambda: self.examples.totals(self.network)[0]
        return _Stepper(self.network, self.examples, method)


class _Stepper:
    burst_steps = 1

    def __init__(self, network: Trainable, chunks: Chunks, method: Method) -> None:
        self.network, self.chunks, self.method = network, chunks, method
        clock = network.state.clock
        self.apply = stepping.applier(network.machine, network.objective, method, clock)

    def run(self, rates: np.ndarray, threshold: float) -> Report:
        loss, values = self.chunks.totals(self.network, self.method)
        gradient = np.zeros_like(self.network.state.flat)
        gradient[_portable(self.network)] = values
        return self.apply(loss, gradient, rates, threshold)


def _sized(array: da.Array) -> da.Array:
    """With known chunk sizes. Dask finds them in place, so it is given a copy."""
    return array.copy().compute_chunk_sizes() if np.isnan(array.shape).any() else array


def in_rows(X: da.Array) -> da.Array:
    """With known chunk sizes, and whole rows in every chunk."""
    X = _sized(X)
    if X.ndim != 2:
        raise ValueError(f"a Dask array of inputs must have rows and columns, not shape {X.shape}")
    return X.rechunk({1: -1})


def _aligned(Y: Any, X: da.Array) -> da.Array:
    Y = _sized(da.asarray(Y))
    if Y.shape[:1] != X.shape[:1]:
        raise ValueError(f"X has {len(X)} rows, but Y has shape {Y.shape}")
    return Y.rechunk((X.chunks[0], *Y.shape[1:]))
