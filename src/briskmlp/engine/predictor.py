"""The Python side of prediction: rows through one network, or through several for their mean."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .layers.layout import round_up
from .machine import Compilation, Machine, compile_together
from .parallel import division, threads
from .parallel.pace import BURST_COST, WAKING_COST
from .simd import jit
from .simd.pointers import pack
from .step import batches, memory
from .step.readers import SOURCE_TYPES, Reading, Rows, not_finite
from .step.structures import Net, Workspace


class _Packed(NamedTuple):
    structs: np.ndarray
    tuples: Sequence[Any]  # which keep alive the arrays that the structs point to


class Predictor:
    """Any number of threads may use one at the same time. The networks have one dtype, and as many
    outputs each."""

    def __init__(self, machines: Sequence[Machine], weights: Sequence[float] = (1.0,)) -> None:
        self.machines, self.dtype = machines, machines[0].dtype
        self._weights = np.array(weights, self.dtype)
        self._outputs = machines[0].layout.layers[-1].outputs
        self._row_cost = sum(division.row_cost(each.layout, each.plain) for each in machines)
        self._is_built_in = all(machine.is_built_in for machine in machines)
        self._nets: _Packed | None = None
        self._addresses: dict[Any, tuple[int, int, int]] = {}  # for feeds of each kind
        self._row_feeds: dict[Any, tuple[Any, ...]] = {}  # all of a feed but its data
        self._idle: dict[tuple[int, ...], list[_Packed]] = defaultdict(list)  # workspaces

    def predict(self, rows: Rows, most_threads: int | None = None) -> np.ndarray:
        data, reading = rows.data, rows.reading
        feed = self._feed(data, reading)
        out = np.empty((rows.length, self._outputs), self.dtype)
        cost = self._row_cost + len(self.machines) * reading.cost
        if reading.entries:
            cost = sum(division.row_cost(each.layout, reading) for each in self.machines)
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
        if (rest := self._row_feeds.get((x.dtype, reading))) is None:
            if x.dtype not in SOURCE_TYPES:
                return None
            rest = self._row_feeds[x.dtype, reading] = self._feed(x, reading)[1:]
        out = np.empty(self._outputs if x.ndim == 1 else (1, self._outputs), self.dtype)
        return out if self._predict_range((x, *rest), reading, 0, 1, out) else None

    def layer_outputs(self, rows: Rows) -> list[np.ndarray]:
        """Of a single network, for each row: its inputs times their multipliers, if dense; then
        each layer's outputs."""
        rows = rows._replace(reading=replace(rows.reading, lookups=()))  # all inputs are wanted
        feed, layers = self._feed(rows.data, rows.reading), self.machines[0].layout.layers
        workspaces = self._new_workspaces(rows.reading)
        (workspace,) = workspaces.tuples
        sources = [(workspace.inputs, workspace.input_stride)]
        sources += [
            (workspace.rows[x.values * workspace.capacity :], x.stride) for x in layers[:-1]
        ]
        widths = [0 if rows.reading.entries else layers[0].inputs, *(x.outputs for x in layers)]
        outs = [np.empty((rows.length, width), self.dtype) for width in widths]
        nets = self._current_nets()
        ensemble = 1, nets.structs, workspaces.structs, self._weights, 0
        for first in range(0, rows.length, workspace.chunk):
            stop = min(first + workspace.chunk, rows.length)
            if not self._predict(ensemble, feed, first, stop, outs[-1]):
                raise not_finite(rows, self.dtype)
            for (values, stride), out in zip(sources, outs, strict=False):
                some = values[: (stop - first) * stride].reshape(-1, stride)
                out[first:stop] = some[:, : out.shape[1]]
        return outs

    def compile(
        self, reading: Reading, source: np.dtype, more: Callable[[], list[Compilation]] = list
    ) -> None:
        """If nothing has ever predicted on this machine, compile in one go all that rows of the
        type `source` need, and `more`."""

        def others() -> list[Compilation]:
            # The two processes meet in the middle, where the short ones are.
            needed = [*self.machines[0].compilations_to_read(reading, source), *more()]
            needed += [x for each in self.machines for x in each.compilations(each.output)]
            # Each once, where it stands last.
            return list({(x.func, x.args): x for x in reversed(needed)}.values())[::-1]

        compile_together(partial(jit.entry, batches.predict, self.dtype), others)

    def _feed(self, data: np.ndarray, reading: Reading) -> tuple[Any, ...]:
        """The fields of a `Feed`."""
        kind = data.dtype, reading.reader, reading.lookup_entries
        if (addresses := self._addresses.get(kind)) is None:
            addresses = self._addresses[kind] = self._find_addresses(Rows(data, 0, reading))
        reader, sparse_linear, lookup_linear = addresses
        first_layer = reading.finishes, sparse_linear, lookup_linear, reading.packed_lookups
        return data, data.shape[-1], reader, reading.packed, *first_layer

    def _find_addresses(self, rows: Rows) -> tuple[int, int, int]:
        self.compile(rows.reading, rows.data.dtype)
        self._predict = jit.entry(batches.predict, self.dtype)
        feed = self.machines[0].feed(rows)
        looks_up = all(machine.looks_up(rows.reading) for machine in self.machines)
        return feed.reader, feed.sparse_linear, feed.lookup_linear if looks_up else 0

    def _predict_range(self, feed: Any, reading: Reading, first: int, stop: int, out: Any) -> bool:
        idle = self._idle[reading.spare, reading.entries, reading.lookup_entries]
        try:
            workspaces = idle.pop()
        except IndexError:
            workspaces = self._new_workspaces(reading)
        nets, count = self._nets or self._current_nets(), len(self.machines)
        apart = reading.settings_apart if count > 1 else 0
        ensemble = count, nets.structs, workspaces.structs, self._weights, apart
        finite: bool = self._predict(ensemble, feed, first, stop, out)
        idle.append(workspaces)
        return finite

    def _current_nets(self) -> _Packed:
        """A user's own activations are looked at anew, since their constants may have changed."""
        nets: list[Net] = [machine.net(machine.output) for machine in self.machines]
        packed = _Packed(pack(*nets), nets)
        self._nets = packed if self._is_built_in else None
        return packed

    def _new_workspaces(self, reading: Reading) -> _Packed:
        each: list[Workspace] = []
        for layout in (machine.layout for machine in self.machines):
            by_rows = (False,) * len(layout.layers)
            whole = division.Division(1, division.chunk_rows(layout), by_rows)
            each.append(memory.allocate(layout, whole, reading))
        each = memory.shared(each)
        return _Packed(pack(*each), each)
