"""Dask arrays as data. Only this module imports Dask.

For full batches, the rows stay on the workers. Each step sends them the weights, and they send back
their gradients, which add up to the whole one. Mini-batches must be taken one after another, so
there the rows are streamed into a temporary file here, and trained on as any large file is.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import dask.array as da
import numpy as np
from dask import compute, delayed, persist

from briskmlp.engine import stepper as stepping
from briskmlp.engine.stepper import NOTHING, Method, Report
from briskmlp.network.examples import as_weights, scratch_array

if TYPE_CHECKING:
    from briskmlp.network.network import Network


def predict(network: "Network", X: Any) -> Any:
    X, inputs = _in_rows(X), network.sizes[0]
    if X.shape[1] != inputs:
        raise ValueError(f"the network has {inputs} inputs, but a row of X has {X.shape[1]}")
    shape = X.chunks[0], (network.sizes[-1],)
    frozen = delayed(network.copy(), traverse=False)  # it goes to each worker once
    return X.map_blocks(_run, frozen, chunks=shape, meta=np.empty((0, 0), network.dtype))


def _run(block: np.ndarray, network: "Network") -> np.ndarray:
    return network.run(block)


def to_disk(X: da.Array, dtype: np.dtype) -> np.ndarray:
    """Fetch a few chunks at a time, into a temporary file."""
    X = _in_rows(X)
    if not X.size:
        return np.empty(X.shape)
    out, first = scratch_array(X.shape, X.dtype if X.dtype == np.uint8 else dtype), 0
    blocks = X.to_delayed().ravel()
    for i in range(0, len(blocks), 4):
        for block in compute(*blocks[i : i + 4]):
            out[first : first + len(block)] = block
            first += len(block)
    return out


class Chunks:
    """Examples that lie on the workers."""

    def __init__(self, X: Any, Y: Any, weights: Any) -> None:
        X = _in_rows(X)
        self.length = len(X)
        if weights is not None:
            weights = as_weights(np.asarray(weights), len(X), np.dtype(np.float64))
        arrays = [X, *(_aligned(x, X) for x in (Y, weights) if x is not None)]
        self.arrays = persist(*arrays)  # the workers keep them for as long as these last
        blocks = [array.to_delayed(optimize_graph=False).ravel() for array in self.arrays]
        self.chunks = [chunk for rows, *chunk in zip(X.chunks[0], *blocks, strict=True) if rows]
        if not self.chunks:
            raise ValueError("X is empty: there are no rows to learn from")

    def totals(self, network: "Network", method: Method | None = None) -> tuple[float, np.ndarray]:
        """The mean loss and, with a method, the gradient: by the input scales, then the rest."""
        message = _Message(network.copy(), method and method._replace(state=NOTHING))
        shared = delayed(message, traverse=False)
        tasks = (delayed(_sums)(shared, i, *chunk) for i, chunk in enumerate(self.chunks))
        # Added in the chunks' order, so that it makes no difference which worker did what.
        total = np.sum(compute(*tasks), 0) / self.length
        return float(total[0]), total[1:]

    def loss(self, network: "Network") -> float:
        return self.totals(network)[0]

    def stepper(self, network: "Network", method: Method) -> "Steps":
        return Steps(network, self, method)


@dataclass
class _Message:
    network: "Network"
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
    by_scales, by_parameters = flat[: network.sizes[0]], network.state.read(flat).flat
    return weight * np.concatenate([[loss], by_scales, by_parameters])


class Steps:
    """Makes full-batch steps: the gradient comes from the workers, and the update is made here."""

    stint_steps = 1

    def __init__(self, network: "Network", chunks: Chunks, method: Method) -> None:
        self.network, self.chunks, self.method = network, chunks, method
        self.shapes = network.parameters
        clock = network.state.clock
        self.apply = stepping.applier(network.machine, network.objective, method, clock)

    def run(self, rates: np.ndarray, threshold: float) -> Report:
        state, inputs = self.network.state, self.network.sizes[0]
        loss, values = self.chunks.totals(self.network, self.method)
        gradient, flat = self.shapes.with_flat(values[inputs:]), np.zeros_like(state.flat)
        flat[:inputs] = values[:inputs]
        state.layout.pack(gradient.weights, gradient.biases, flat)
        return self.apply(loss, flat, rates, threshold)


def _sized(array: da.Array) -> da.Array:
    """With known chunk sizes. Dask finds them in place, so it is given a copy."""
    return array.copy().compute_chunk_sizes() if np.isnan(array.shape).any() else array


def _in_rows(X: da.Array) -> da.Array:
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
