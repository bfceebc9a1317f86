"""The Python side of prediction: one network's parameters, bound to compiled code."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .layers import sparse
from .layers.layout import Layout, round_up
from .matmul import products
from .parallel import division, threads
from .parallel.pace import BURST_COST, WAKING_COST
from .simd import jit, lifting
from .step import batches, memory
from .step.readers import SOURCE_TYPES, Reading, Rows, not_finite
from .step.structures import Feed, Net, Workspace

Functions = tuple[Callable[..., float], Callable[..., float]]  # a function and its derivative


class Machine:
    """Runs rows through a network. Any number of threads may use one at the same time."""

    def __init__(
        self, layout: Layout, flat: np.ndarray, functions: Sequence[Functions], softmax: bool
    ) -> None:
        self.layout, self.dtype = layout, layout.dtype
        inputs, self.outputs = layout.layers[0].inputs, layout.layers[-1].outputs
        self.plain, self.row_shapes = Reading(inputs), {(inputs,), (1, inputs)}
        self._functions, self._fixed = functions, all(map(lifting.is_built_in, functions))
        self._net = Net(
            layers=np.array(layout.layers, np.int64),
            depth=len(layout.layers),
            flat=flat,
            softmax=softmax,
            multiply=jit.address(products.multiply, layout.dtype),
            activations=self._activations(),
        )
        self._idle: dict[tuple[int, int], list[Workspace]] = defaultdict(list)  # by what they suit
        self._readers: dict[Any, tuple[int, int]] = {}

    @property
    def net(self) -> Net:
        """A user's own activations are looked at anew, since their constants may have changed."""
        return self._net if self._fixed else self._net._replace(activations=self._activations())

    def _activations(self) -> np.ndarray:
        addresses = [lifting.lift(lifting.activate, pair, self.dtype) for pair in self._functions]
        return np.array(addresses, np.int64)

    def feed(self, rows: Rows) -> Feed:
        reader, sparse_linear = self._addresses(rows.reading, rows.data.dtype)
        return Feed(reader, rows.data, rows.data.shape[-1], rows.reading.packed, sparse_linear)

    def _addresses(self, reading: Reading, source: np.dtype) -> tuple[int, int]:
        sparse_linear = jit.address(sparse.linear, self.dtype) if reading.entries else 0
        return jit.address(reading.reader, self.dtype, source), sparse_linear

    def predict(self, rows: Rows, most_threads: int | None = None) -> np.ndarray:
        out, feed = np.empty((rows.length, self.outputs), self.dtype), self.feed(rows)
        cost = division.row_cost(self.layout, rows.reading)
        count = threads.allowed(rows.length * cost // WAKING_COST, most_threads)
        if count == 1 and rows.length * cost < BURST_COST:
            finite = self._predict_range(feed, rows.reading, 0, rows.length, out)
        else:
            piece = max(1, min(BURST_COST // cost, -(-rows.length // (4 * count))))
            piece = round_up(piece, division.WHOLE_TILES)

            def predict_piece(first: int) -> bool:
                stop = min(first + piece, len(out))
                return self._predict_range(feed, rows.reading, first, stop, out)

            finite = all(threads.share(predict_piece, range(0, len(out), piece), count))
        if not finite:
            raise not_finite(rows, self.dtype)
        return out

    def predict_row(self, x: Any, reading: Reading) -> np.ndarray | None:
        """The short way for one row, which has the width that `reading` reads. None if it is not
        ready for the engine, or not finite."""
        if type(x) is not np.ndarray or not x.flags.c_contiguous:
            return None
        kind = x.dtype, reading.reader
        if kind not in self._readers:
            if x.dtype not in SOURCE_TYPES:
                return None
            self._readers[kind] = self._addresses(reading, x.dtype)
        out = np.empty(self.outputs if x.ndim == 1 else (1, self.outputs), self.dtype)
        reader, sparse_linear = self._readers[kind]
        feed = reader, x, x.size, reading.packed, sparse_linear
        return out if self._predict_range(feed, reading, 0, 1, out) else None

    def _predict_range(self, feed: Any, reading: Reading, first: int, stop: int, out: Any) -> bool:
        idle = self._idle[reading.spare, reading.entries]
        try:
            workspace = idle.pop()
        except IndexError:
            workspace = self._new_workspace(reading)
        finite: bool = self._predict(self.net, workspace, feed, first, stop, out)
        idle.append(workspace)
        return finite

    def layer_outputs(self, rows: Rows) -> list[np.ndarray]:
        """What every layer with weights puts out, for each row."""
        workspace, feed = self._new_workspace(rows.reading), self.feed(rows)
        layers = self.layout.layers
        outs = [np.empty((rows.length, layer.outputs), self.dtype) for layer in layers]
        for first in range(0, rows.length, workspace.chunk):
            stop = min(first + workspace.chunk, rows.length)
            if not self._predict(self.net, workspace, feed, first, stop, outs[-1]):
                raise not_finite(rows, self.dtype)
            for layer, out in zip(layers[:-1], outs, strict=False):
                start = layer.values * workspace.capacity
                values = workspace.rows[start : start + (stop - first) * layer.stride]
                out[first:stop] = values.reshape(-1, layer.stride)[:, : layer.outputs]
        return outs

    def _new_workspace(self, reading: Reading) -> Workspace:
        self._predict = jit.entry(batches.predict, self.dtype)
        by_rows = (False,) * len(self.layout.layers)
        whole = division.Division(1, division.chunk_rows(self.layout), by_rows)
        return memory.allocate(self.layout, whole, reading)
