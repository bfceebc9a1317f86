"""The transfer set for pictures: distortions of the real ones, or else blends of them."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from briskmlp.models.images.distortion import distorted
from briskmlp.network.network import Network
from briskmlp.network.parameters import Parameters

from .footprint import weight_bytes
from .inputs import Inputs
from .projection import Projection
from .transfer import LABEL_SHARE, Effort, TransferSet

SAMPLE_CELLS = 4_000_000
MOST_COMPONENTS = 256


class PictureTransfer(TransferSet):
    @staticmethod
    def least_bytes(encoder: Any) -> int:
        return 4 * (encoder.shape[0] + encoder.width // encoder.shape[0]) + 100

    @property
    def effort(self) -> Effort:
        rows = len(self.data.targets)
        shown = min(max(800 * rows, 1_000_000), 36_000_000)
        distinct = min(shown // 12, 3 * 10**9 // self._width)
        return Effort(min(8000 + 25 * rows, 150_000), shown, distinct)

    @property
    def _width(self) -> int:
        return self.teacher.encoder.width

    @property
    def _shape(self) -> tuple[int, ...]:
        return self.teacher.encoder.shape  # type: ignore[attr-defined]

    def choices(self, room: int, weights: int, bits: int) -> list[Inputs]:
        some = self.data.raw[self._picks(min(SAMPLE_CELLS // self._width + 2, 10_000))]
        whole = Projection.learn(some.reshape(len(some), self._shape[0], -1))
        count = min(round(2.6 * weights ** (1 / 3)), MOST_COMPONENTS, len(whole))
        for inputs in map(whole.strongest, range(max(count, 1), 0, -1)):
            if inputs.table_bytes(False) + weight_bytes((len(inputs), 8), bits) < room / 2:
                break
        return [inputs]

    @property
    def block_cells(self) -> int:
        """A distortion depends on a row's place in its block, so blocks of them are large."""
        return 32_000_000 if self.settings.augment else super().block_cells

    def block(self, count: int, choices: Sequence[Inputs]) -> list[np.ndarray]:
        picks = self._picks(count)
        pixels = self.data.raw[picks]
        classes = np.arange(self.interface.task.width)
        labels = (self.data.targets[picks, None] == classes).astype(np.float32)
        rows: Any
        if strength := self.settings.augment:
            # Each reading of these rows gives the same distortions.
            rows = distorted(pixels, (self._shape[0], self._shape[1]), strength)
        else:  # mixup (Zhang et al. 2018), each with its neighbour in the draw
            shares = self.random.random((count, 1), np.float32) ** 3 / 2
            rows, labels = (
                x + shares * (np.roll(x, 1, 0) - x) for x in (pixels.astype(np.float32), labels)
            )
        cores = self.settings.threads
        outputs = [network.run(rows, threads=cores) for network in self.teacher.networks]
        targets = self.targets(np.mean(outputs, 0))
        if self.data.weights is None:  # or the labels would undo the weights
            targets += LABEL_SHARE * (labels - targets)
        return [*(self._projector(each).run(rows, threads=cores) for each in choices), targets]

    def _picks(self, count: int) -> np.ndarray:
        rows, repeats = np.arange(len(self.data.targets)), self.data.repeats
        return self.random.choice(rows if repeats is None else rows.repeat(repeats), count)

    def _projector(self, inputs: Inputs) -> Network:
        """The projection as a layer, so that the engine reads the pixels and never stores them."""
        if inputs not in self._projectors:
            network = Network([self._width, len(inputs)], output="identity", seed=0)
            matrix = inputs.on_raw_columns(np.eye(len(inputs)))
            network.parameters = Parameters([matrix], [np.full(len(inputs), -0.5)])
            self._projectors[inputs] = network
        return self._projectors[inputs]

    @cached_property
    def _projectors(self) -> dict[Inputs, Network]:
        return {}
