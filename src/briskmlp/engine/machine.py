"""One network's parameters, bound to compiled code."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from .layers import lookups, outputs, sparse
from .layers.gradients import SLICE
from .layers.layout import Layout
from .matmul import products
from .parallel import threads
from .simd import disk, jit, lifting
from .step.readers import Reading, Rows, plain_reading
from .step.structures import Feed, Net

Functions = tuple[Callable[..., float], Callable[..., float]]  # a function and its derivative
Compilation = partial[Any]  # a call that compiles something


def compile_together(first: Compilation, others: Callable[[], list[Compilation]]) -> None:
    """If `first`, a kernel in some dtype, has never been compiled on this machine, compile it and
    the others now, on two cores. A second process starts from the end, so the longest of the others
    should be last."""

    def compile_all() -> None:
        if threads.available() > 1:
            disk.compile_with_helper([first, *others()])

    kernel, dtype = first.args
    jit.on_first_run(kernel, dtype, compile_all)


class Machine:
    """What a `Stepper` and a `Predictor` need of a network."""

    def __init__(
        self,
        layout: Layout,
        flat: np.ndarray,
        functions: Sequence[Functions],
        softmax: bool,
        bfloat16: bool = False,
    ) -> None:
        self.layout, self.dtype, self.flat = layout, layout.dtype, flat
        self.bfloat16 = bfloat16  # whether training may round float32 products' operands to that
        self.plain = plain_reading(layout.layers[0].inputs)
        self._softmax, self._hidden = softmax, list(functions[:-1])
        self.output = None if softmax else functions[-1]
        self.is_built_in = all(map(lifting.is_built_in, functions))  # all of its activations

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

    def compilations_to_read(self, reading: Reading, source: np.dtype) -> list[Compilation]:
        """Of what `feed` needs."""
        needed = [partial(jit.address, reading.reader, self.dtype, source)]
        if self.looks_up(reading):
            needed.append(partial(jit.address, lookups.linear, self.dtype))
        return needed

    def looks_up(self, reading: Reading) -> bool:
        return reading.lookup_entries > 0 and not self.layout.layers[0].transposed

    def feed(self, rows: Rows) -> Feed:
        data, reading = rows.data, rows.reading
        return Feed(
            reader=jit.address(reading.reader, self.dtype, data.dtype),
            data=data,
            columns=data.shape[-1],
            settings=reading.packed,
            finishes=reading.finishes,
            sparse_linear=jit.address(sparse.linear, self.dtype) if reading.entries else 0,
            lookup_linear=jit.address(lookups.linear, self.dtype) if self.looks_up(reading) else 0,
            lookups=reading.packed_lookups,
        )
