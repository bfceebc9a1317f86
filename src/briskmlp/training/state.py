"""All that training changes in a network, in the engine's layout."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from briskmlp.checks import whole
from briskmlp.engine.layers import layout as layouts
from briskmlp.engine.layers.layout import Layout
from briskmlp.engine.stepper import new_clock
from briskmlp.network.parameters import Parameters

from .optimizers import Optimizer


class OptimizerState(NamedTuple):
    """An optimiser, the updates that it has made, and the arrays that it keeps, by name."""

    optimizer: Optimizer
    step: int
    slots: dict[str, Parameters]


@dataclass
class State:
    layout: Layout
    flat: np.ndarray
    clock: Any
    optimizer: Optimizer | None
    slots: np.ndarray  # the optimiser's arrays, a row each

    @classmethod
    def blank(cls, layout: Layout) -> Self:
        flat = layouts.zeros(layout.size, layout.dtype)
        flat[: layout.layers[0].inputs] = 1
        return cls(layout, flat, new_clock(), None, np.empty((0, layout.size), layout.dtype))

    def adopt(self, optimizer: Optimizer) -> None:
        """Use `optimizer` from now on, and start it afresh unless it is of the present kind."""
        starts = optimizer.slots()
        if type(optimizer) is not type(self.optimizer) or len(starts) != len(self.slots):
            slots = layouts.zeros(len(starts) * self.layout.size, self.layout.dtype)
            self.slots = slots.reshape(len(starts), self.layout.size)
            for slot, start in zip(self.slots, starts.values(), strict=True):
                if start:
                    slot[:] = start
            self.clock["step"], self.clock["objective"] = 0, np.inf
        self.optimizer = optimizer

    def get_optimizer(self) -> OptimizerState | None:
        if self.optimizer is None:
            return None
        slots = dict(zip(self.optimizer.slots(), map(self.read, self.slots), strict=True))
        return OptimizerState(self.optimizer, int(self.clock["step"]), slots)

    def set_optimizer(self, new: OptimizerState | None) -> None:
        if new is None:
            self.optimizer, self.slots = None, self.slots[:0]
            return
        names = new.optimizer.slots()
        if new.slots.keys() != names.keys():
            raise ValueError(f"{new.optimizer.name} keeps {list(names)}, not {list(new.slots)}")
        for slot in new.slots.values():
            self.check(slot)
        step = whole("step", new.step, 0)
        self.adopt(new.optimizer)
        self.clock["step"] = step
        for name, slot in zip(names, self.slots, strict=True):
            self.write(slot, new.slots[name])

    def align(self, rows: int, batch_size: int | None, fresh: bool) -> None:
        """Leave a half-done epoch, if asked to or if these batches cannot complete it."""
        position = self.clock["position"]
        if position and (fresh or position >= rows or position % (batch_size or rows)):
            self.clock["epoch"] += 1
            self.clock["position"] = self.clock["total"] = 0

    def read(self, flat: np.ndarray) -> Parameters:
        return Parameters(*self.layout.unpack(flat))

    def write(self, flat: np.ndarray, parameters: Parameters) -> None:
        self.check(parameters)
        self.layout.pack(parameters.weights, parameters.biases, flat)

    def check(self, parameters: Parameters) -> None:
        if not isinstance(parameters, Parameters):
            raise ValueError(f"expected Parameters, not {type(parameters).__name__}")
        sizes = (self.layout.layers[0].inputs, *(layer.outputs for layer in self.layout.layers))
        if parameters.sizes != sizes:
            raise ValueError(f"the network's layers are {sizes}, not {parameters.sizes}")
        if not np.abs(parameters.flat).max() <= np.finfo(self.layout.dtype).max:
            raise ValueError("the parameters hold NaN or infinity")

    def snapshot(self, spent: "Snapshot | None" = None) -> "Snapshot":
        """A copy. One that is `spent` lends its memory, which is far quicker than fresh pages."""
        if spent is None:
            flat, slots = self.flat.copy(), self.slots.copy()
        else:
            flat, slots = spent.flat, spent.slots
            flat[:], slots[:] = self.flat, self.slots
        return Snapshot(self.optimizer, self.slots, flat, slots, self.clock.item())

    def restore(self, snapshot: "Snapshot") -> None:
        """Go back, in place: compiled jobs point at these arrays."""
        self.optimizer, self.slots = snapshot.optimizer, snapshot.slots_array
        self.flat[:], self.slots[:] = snapshot.flat, snapshot.slots
        self.clock.base[0] = snapshot.clock


class Snapshot(NamedTuple):
    optimizer: Optimizer | None
    slots_array: np.ndarray
    flat: np.ndarray
    slots: np.ndarray
    clock: tuple[Any, ...]
