"""The Python side of prediction: one network's parameters, bound to compiled code."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from .layers import outputs, sparse
from .layers.gradients import SLICE
from .layers.layout import Layout, round_up
from .matmul import products
from .parallel import division, threads
from .parallel.pace import BURST_COST, WAKING_COST
from .simd import disk, jit, lifting
from .step import batches, memory
from .step.readers import SOURCE_TYPES, Reading, Rows, not_finite
from .step.structures import Feed, Net, Workspace

Functions = tuple[Callable[..., float], Callable[..., float]]  # a function and its derivative
Compilation = partial[Any]  # a call that compiles something


def compile_on_two_cores(compilations: list[Compilation]) -> None:
    """The longest should be first or last: a second process starts from the end."""
    if threads.available() > 1:
        disk.compile_with_helper(compilations)


def before_first_prediction(dtype: np.dtype, needed: Callable[[], list[Compilation]]) -> None:
    """If nothing has ever predicted on this machine, compile all that is needed in one go."""

    def compile_all() -> None:
        compile_on_two_cores([partial(jit.entry, batches.predict, dtype), *needed()])

    jit.on_first_run(batches.predict, dtype, compile_all)


class Machine:
    """Runs rows through a network. Any number of threads may use one at the same time."""

    def __init__(
        self,
        layout: Layout,
        flat: np.ndarray,
        functions: Sequence[Functions],
        softmax: bool,
        bfloat16: bool = False,
    ) -> None:
        self.layout, self.dtype = layout, layout.dtype
        self.bfloat16 = bfloat16  # whether training may round float32 products' operands to that
        inputs, self.outputs = layout.layers[0].inputs, layout.layers[-1].outputs
        self.plain, self.row_shapes = Reading(inputs), {(inputs,), (1, inputs)}
        self._row_cost = division.row_cost(layout, self.plain)
        self.flat, self._softmax = flat, softmax
        self._hidden, self._output = list(functions[:-1]), None if softmax else functions[-1]
        self._fixed = all(map(lifting.is_built_in, functions))
        self._net: Net | None = None
        self._idle: dict[tuple[int, int], list[Workspace]] = defaultdict(list)  # by what they suit
        self._readers: dict[Any, tuple[int, int]] = {}

    def net(self, output: Functions | None) -> Net:
        """For kernels, with `output` as the last layer's activation."""
        activations = [
            lifting.lift(lifting.activate, pair, self.dtype) if pair else 0
            for pair in (*self._hidden, output)
        ]
        return Net(
            layers=np.array(self.layout.layers, np.int64),
            depth=len(self.layout.layers),
            flat=self.flat,
            softmax=jit.address(outputs.softmax, self.dtype) if self._softmax else 0,
            multiply=jit.address(products.multiply, self.dtype),
            gradient_slice=SLICE,
            activations=np.array(activations, np.int64),
        )

    def compilations(self, output: Functions | None) -> list[Compilation]:
        """Of what `net(output)` needs, as far as a second process can do them."""
        ours = [pair for pair in (*self._hidden, output) if pair and lifting.is_built_in(pair)]
        lifts = [partial(lifting.lift, lifting.activate, pair, self.dtype) for pair in ours]
        kernels = [outputs.softmax, products.multiply] if self._softmax else [products.multiply]
        return [*lifts, *(partial(jit.address, kernel, self.dtype) for kernel in kernels)]

    def compilations_to_predict(self, reading: Reading, source: np.dtype) -> list[Compilation]:
        reader = partial(jit.address, reading.reader, self.dtype, source)
        return [reader, *self.compilations(self._output)]

    def _prepare_to_predict(self, reading: Reading, source: np.dtype) -> tuple[int, int]:
        """Have all compiled that such rows need, and note their `_addresses`."""
        before_first_prediction(self.dtype, lambda: self.compilations_to_predict(reading, source))
        self._readers[source, reading.reader] = addresses = self._addresses(reading, source)
        return addresses

    def _net_to_predict(self) -> Net:
        """A user's own activations are looked at anew, since their constants may have changed."""
        if self._net is None or not self._fixed:
            self._net = self.net(self._output)
        return self._net

    def feed(self, rows: Rows) -> Feed:
        reader, sparse_linear = self._addresses(rows.reading, rows.data.dtype)
        return Feed(reader, rows.data, rows.data.shape[-1], rows.reading.packed, sparse_linear)

    def _addresses(self, reading: Reading, source: np.dtype) -> tuple[int, int]:
        sparse_linear = jit.address(sparse.linear, self.dtype) if reading.entries else 0
        return jit.address(reading.reader, self.dtype, source), sparse_linear

    def predict(self, rows: Rows, most_threads: int | None = None) -> np.ndarray:
        data, reading = rows.data, rows.reading
        known = self._readers.get((data.dtype, reading.reader))
        reader, sparse_linear = known or self._prepare_to_predict(reading, data.dtype)
        feed = reader, data, data.shape[-1], reading.packed, sparse_linear
        out, cost = np.empty((rows.length, self.outputs), self.dtype), self._row_cost + reading.cost
        if reading.entries:
            cost = division.row_cost(self.layout, reading)
        count = threads.allowed(rows.length * cost // WAKING_COST, most_threads)
        if count == 1 and rows.length * cost < BURST_COST:
            finite = self._predict_range(feed, reading, 0, rows.length, out)
        else:
            piece = max(1, min(BURST_COST // cost, -(-rows.length // (4 * count))))
            piece = round_up(piece, division.WHOLE_TILES)

            def predict_piece(first: int) -> bool:
                stop = min(first + piece, len(out))
                return self._predict_range(feed, reading, first, stop, out)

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
            self._prepare_to_predict(reading, x.dtype)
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
        finite: bool = self._predict(self._net_to_predict(), workspace, feed, first, stop, out)
        idle.append(workspace)
        return finite

    def layer_outputs(self, rows: Rows) -> list[np.ndarray]:
        """For each row: its inputs times their multipliers, if dense; then each layer's outputs."""
        workspace, feed = self._new_workspace(rows.reading), self.feed(rows)
        layers = self.layout.layers
        sources = [(workspace.inputs, workspace.input_stride)]
        sources += [
            (workspace.rows[x.values * workspace.capacity :], x.stride) for x in layers[:-1]
        ]
        widths = [0 if rows.reading.entries else layers[0].inputs, *(x.outputs for x in layers)]
        outs = [np.empty((rows.length, width), self.dtype) for width in widths]
        for first in range(0, rows.length, workspace.chunk):
            stop = min(first + workspace.chunk, rows.length)
            net, answers = self._net_to_predict(), outs[-1]
            if not self._predict(net, workspace, feed, first, stop, answers):
                raise not_finite(rows, self.dtype)
            for (values, stride), out in zip(sources, outs, strict=False):
                some = values[: (stop - first) * stride].reshape(-1, stride)
                out[first:stop] = some[:, : out.shape[1]]
        return outs

    def _new_workspace(self, reading: Reading) -> Workspace:
        self._predict = jit.entry(batches.predict, self.dtype)
        by_rows = (False,) * len(self.layout.layers)
        whole = division.Division(1, division.chunk_rows(self.layout), by_rows)
        return memory.allocate(self.layout, whole, reading)
