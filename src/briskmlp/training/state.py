"""All that training changes in a network, in the engine's layout."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from briskmlp.engine.layers import layout as layouts
from briskmlp.engine.layers.layout import Layout
from briskmlp.engine.stepper import new_clock

from .optimizers import Optimizer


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

    def align(self, rows: int, batch_size: int | None, fresh: bool) -> None:
        """Leave a half-done epoch, if asked to or if these batches cannot complete it."""
        position = self.clock["position"]
        if position and (fresh or position >= rows or position % (batch_size or rows)):
            self.clock["epoch"] += 1
            self.clock["position"] = self.clock["total"] = 0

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
