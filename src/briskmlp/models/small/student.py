"""Designing and training one small network, from a transfer set."""

from dataclasses import replace
from functools import partial

import numpy as np

from briskmlp.models.fitting import Tick
from briskmlp.models.members import Member
from briskmlp.models.recipes import new_network
from briskmlp.network.network import Network
from briskmlp.training.settings import Settings
from briskmlp.training.stopping import History, Stopping
from briskmlp.training.trainer import Trainer

from .footprint import Interface, weight_bytes
from .inputs import INPUT_UNIT, Inputs
from .rounding import RoundingRun, as_integers
from .transfer import Pool, TransferSet

FEWEST_BITS, MOST_BITS = 4, 8
MOST_BYTES = 2  # for each weight that serves well: a larger model would only train more slowly
NARROWEST, WIDEST = 2, 320  # the first hidden layer
POOL_CELLS = 16_000_000  # of the made-up rows that are kept at a time
MOST_MULTIPLY_ADDS = 1.2e12
TRIAL_SHARE = 0.06  # of the effort, for each choice of inputs
FEWEST_ROWS, CHECKS = 1000, 20
RECIPE = Settings(
    activation="relu",
    optimizer="adam",
    learning_rate=0.008,
    schedule="one_cycle",
    beta2=0.97,
    weight_decay=0.05,
    batch_size=192,
)


def hidden_layers(width: int) -> tuple[int, ...]:
    """A third layer, in the same room, came less close to the teacher."""
    return (width,) if width < 6 else (width, round(0.8 * width))


def _smallest_bytes(interface: Interface) -> int:
    return weight_bytes((1, NARROWEST, interface.task.width), MOST_BITS)


def least_bytes(interface: Interface, for_inputs: int) -> int:
    return interface.fixed_bytes + _smallest_bytes(interface) + for_inputs


class Student:
    """`effort` is a share of the usual. `budget` is in bytes, and `unit` as in `IntegerNetwork`."""

    def __init__(self, transfer: TransferSet, budget: int, unit: float, effort: float) -> None:
        self.transfer, self.unit, self.effort = transfer, unit, effort
        interface = transfer.interface
        weights, self.rows_shown, self.distinct_rows = transfer.effort
        useful = MOST_BYTES * weights + 10 * _smallest_bytes(interface)
        self.room = min(budget - interface.fixed_bytes, useful)
        self.bits = min(max(8 * self.room // weights, FEWEST_BITS), MOST_BITS)
        self.shorten(effort * min(MOST_MULTIPLY_ADDS / self.multiply_adds, 1))
        self.settings = replace(
            RECIPE,
            output=interface.task.link,
            loss="cross_entropy" if interface.task.has_classes else "squared",
            seed=int(transfer.random.integers(2**31)),
            threads=transfer.settings.threads,
        )
        self.run: RoundingRun | None = None
        self.history = History()

    @property
    def progress(self) -> float:
        return self.run.result.steps / self.run.total if self.run else 0.0

    @property
    def multiply_adds(self) -> float:
        """Its weights times the rows shown: a measure of training's time."""
        return self.rows_shown * 8 * self.room / self.bits

    def shorten(self, share: float) -> None:
        self.rows_shown = max(round(share * self.rows_shown), FEWEST_ROWS)
        self.distinct_rows = max(round(share * self.distinct_rows), FEWEST_ROWS)

    def train(self, tick: Tick) -> Member:
        transfer = self.transfer
        spare = self.room - _smallest_bytes(transfer.interface)
        choices = transfer.choices(spare, 8 * spare // self.bits, self.bits)
        inputs = self._best_inputs([each for each in choices if self._sizes(each)], tick)
        count = min(self.distinct_rows, POOL_CELLS // (len(inputs) + transfer.interface.task.width))
        pool, epochs = Pool(transfer, inputs, count, tick), max(self.rows_shown // count, 1)
        network, settings = self._network(inputs), self.settings.changed(epochs=epochs)
        renew = partial(pool.renew, (self.distinct_rows - count) // epochs)
        examples = network.examples(pool.X, pool.Y)
        run = self.run = RoundingRun(network, examples, settings, self.bits, self.unit, renew)
        Trainer([run], Stopping(checks=CHECKS), history=self.history).train(tick)
        return Member(network.copy(), integers=as_integers(network, run, inputs, pool.centres))

    def _best_inputs(self, choices: list[Inputs], tick: Tick) -> Inputs:
        """Those from which a short run comes closest to the teacher, on new rows."""
        if len(choices) == 1:
            return choices[0]
        cells = sum(map(len, choices)) + self.transfer.interface.task.width
        count = min(max(self.distinct_rows // 6, FEWEST_ROWS), POOL_CELLS // cells)
        blocks = self.transfer.blocks(count, choices)
        *drawn, targets = (np.concatenate(x, dtype=np.float32) for x in zip(*blocks, strict=True))
        held_out, losses = count // 8, []
        epochs = max(round(TRIAL_SHARE * self.rows_shown / count), 1)
        settings = self.settings.changed(epochs=epochs, batch_size=128)
        for inputs, X in zip(choices, drawn, strict=True):
            network, X = self._network(inputs), (X - X.mean(0)) * np.float32(INPUT_UNIT)
            run = network.start(network.examples(X[held_out:], targets[held_out:]), settings)
            Trainer([run], Stopping()).train(tick)
            losses.append(network.loss(X[:held_out], targets[:held_out]))
        return choices[np.argmin(losses)]

    def _sizes(self, inputs: Inputs) -> tuple[int, ...]:
        """Of the widest network that fits beside these inputs. Empty if none does."""
        interface = self.transfer.interface
        room = self.room - interface.input_bytes(inputs)
        for width in range(WIDEST, NARROWEST - 1, -1):
            sizes = len(inputs), *hidden_layers(width), interface.task.width
            if weight_bytes(sizes, self.bits) <= room:
                return sizes
        return ()

    def _network(self, inputs: Inputs) -> Network:
        count, *hidden, outputs = self._sizes(inputs)
        return new_network(self.settings.changed(hidden=tuple(hidden)), 0, count, outputs, 1.0)
