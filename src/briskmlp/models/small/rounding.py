"""Training with the rounding in the loop, and from the trained network to one of integers."""

import math
from collections.abc import Callable

import numpy as np

from briskmlp.engine.stepper import Examples
from briskmlp.network.network import Network
from briskmlp.training.run import Run
from briskmlp.training.settings import Settings

from .inputs import INPUT_UNIT, LARGEST, Inputs
from .integers import SHIFTS, IntegerLayer, IntegerNetwork

FIRST_ROUNDED, LAST_ROUNDED = 0.6, 0.97  # how far the run has come by then
STEPS_UNCHECKED = 4  # after so many, weights that are rounded already are put back
STAGES = 40
HEADROOM = 4  # how far a unit may exceed the most that it gave in training


class RoundingRun(Run):
    """Rounds ever more of the weights and holds them there, while the others learn to make up for
    it (after Zhou et al. 2017). `renew` is called between epochs, to change the examples.

    A layer's weights become multiples of its entry in `spacings`.
    """

    def __init__(
        self,
        network: Network,
        examples: Examples,
        settings: Settings,
        bits: int,
        unit: float,
        renew: Callable[[], None],
    ) -> None:
        super().__init__(network, examples, settings)
        self.bits, self.top, self.unit, self.renew = bits, 2 ** (bits - 1), unit, renew
        flat, layers = self.state.flat, self.state.layout.layers
        self.layers = [flat[layer.weights : layer.weights_end] for layer in layers]
        self.held = [np.zeros(len(weights), bool) for weights in self.layers]
        self.values = [np.zeros_like(weights) for weights in self.layers]  # of those held
        self.spacings: list[float] = []
        self.stage = 0

    def advance(self, stop: int) -> None:
        epoch_end = self.step_after(1)
        stop = min(stop, epoch_end, self.result.steps + self.stepper.burst_steps)
        while self.result.steps < stop and not self.done:
            check = self._next_check()
            super().advance(min(stop, check))
            if self.result.steps == check or self.done:
                self._check()
        if self.result.steps == epoch_end and not self.done:
            self.renew()

    def _next_check(self) -> int:
        """A step that depends on no burst's length, which is timed, so that a seed repeats."""
        after = max(self.result.steps, int(FIRST_ROUNDED * self.total))
        return (after // STEPS_UNCHECKED + 1) * STEPS_UNCHECKED

    def _check(self) -> None:
        for weights, held, values in zip(self.layers, self.held, self.values, strict=True):
            np.copyto(weights, values, where=held)
        progress = 1 if self.done else self.result.steps / self.total
        stage = int(np.interp(progress, (FIRST_ROUNDED, LAST_ROUNDED), (0, STAGES)))
        if stage > self.stage:
            self._round_more(stage)

    def _round_more(self, stage: int) -> None:
        """Those nearest to a multiple go first, and fewer at each stage."""
        self.stage, self.spacings = stage, self.spacings or self._choose_spacings()
        free = (1 - stage / STAGES) ** 2
        for weights, held, values, spacing in zip(
            self.layers, self.held, self.values, self.spacings, strict=True
        ):
            np.clip(weights, -self.top * spacing, (self.top - 1) * spacing, out=weights)
            values[:] = np.rint(weights / spacing) * spacing
            distances = np.abs(weights - values)
            held |= distances <= np.quantile(distances, 1 - free)
            np.copyto(weights, values, where=held)

    def _choose_spacings(self) -> list[float]:
        """Near those that round best, with a product that shifts turn into the output's unit."""
        best = np.array([_best_spacing(weights[weights != 0], self.top) for weights in self.layers])
        excess = np.log2(INPUT_UNIT * best.prod() / self.unit)
        return (best * 2 ** ((np.rint(excess) - excess) / len(best))).tolist()


def _best_spacing(weights: np.ndarray, top: int) -> float:
    choices = max(np.abs(weights).max(initial=0), 1e-6) / (top - 1) * 0.9 ** np.arange(20)
    rounded = (np.rint(weights / spacing).clip(-top, top - 1) * spacing for spacing in choices)
    return float(choices[np.argmin([((each - weights) ** 2).sum() for each in rounded])])


def as_integers(
    network: Network, run: RoundingRun, inputs: Inputs, centres: np.ndarray
) -> IntegerNetwork:
    """The network of a finished run, whose rows were `inputs` times INPUT_UNIT, less `centres`."""
    weights = network.parameters.weights
    biases = [each.astype(float) for each in network.parameters.biases]
    biases[0] -= weights[0] @ centres
    peaks = [np.abs(each).max() for each in network.activations(run.examples.rows.data[:4096])]
    # Each layer's sums are in units of those of its inputs times its spacing.
    shifts_left = round(math.log2(run.unit / INPUT_UNIT / math.prod(run.spacings)))
    unit, layers = INPUT_UNIT, []
    for i, (matrix, bias, spacing) in enumerate(zip(weights, biases, run.spacings, strict=True)):
        reach = max(HEADROOM * peaks[i], np.abs(bias).max(), 1e-30)
        shift = max(math.ceil(math.log2(reach / LARGEST / unit / spacing)), 0)
        shift = shifts_left if i == len(weights) - 1 else shift
        shifts_left, unit = shifts_left - shift, unit * spacing * 2**shift
        bias = np.rint(bias / unit + (shift > 0) / 2).clip(-LARGEST, LARGEST)  # shifts round down
        matrix = np.rint(matrix / spacing).astype(np.int8)
        layers.append(IntegerLayer(matrix, bias.astype(np.int16), int(np.clip(shift, *SHIFTS))))
    return IntegerNetwork(inputs, tuple(layers), run.bits, network.output.name, run.unit)
