"""The flash and RAM that a small model's header needs, known without a compiler.

Tables are counted. Code is bounded by the most that arm-none-eabi-gcc 12 made of it for Cortex-M0,
M3 and M4F at -Os and -O2, with the library routines that it calls, and a margin.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from briskmlp.models.encoder import Encoder
from briskmlp.models.model import Model
from briskmlp.models.tasks import Task

from .inputs import Inputs

# Bytes of code: for each way to make inputs, and for each output activation
CODE = {"curves": 780, "projection": 1020, "softmax": 660, "sigmoid": 660, "identity": 240}
DOUBLE_CODE, CATEGORY_CODE = 400, 220
LAYER_BYTES, LEVEL_BYTES, TARGET_BYTES = 4, 12, 8  # an entry of a table; a target's twice in double
FRAMES = 256  # bytes of stack, beside the arrays


class Footprint(NamedTuple):
    flash: int  # bytes
    ram: int  # beside the caller's inputs and outputs

    def __str__(self) -> str:
        return f"at most {self.flash:,} bytes of flash, code included, and {self.ram:,} of RAM"


def vocabularies(encoder: Encoder) -> dict[int, dict[str, int]]:
    """Each category's codes by spelling, under its raw column. Exports take a text column as a
    category that has none."""
    used = encoder.schema.used if encoder.schema else []
    return {j: column.vocabulary() for j, column in enumerate(used) if not column.ordered}


def text_bytes(texts: Iterable[str]) -> int:
    """A compiler keeps one copy of each, and may start it at a multiple of four."""
    return sum(len(text.encode()) // 4 * 4 + 4 for text in set(texts))


def level_bytes(spellings: Sequence[str]) -> int:
    return LEVEL_BYTES * len(spellings) + text_bytes(spellings)


def weight_bytes(sizes: Sequence[int], bits: int) -> int:
    weights = sum(inputs * outputs for inputs, outputs in pairwise(sizes))
    return -(-weights * bits // 8) + 2 * sum(sizes[1:]) + LAYER_BYTES * len(sizes)


@dataclass(frozen=True, eq=False)
class Interface:
    """What a header takes and gives, whatever network lies between."""

    encoder: Encoder
    task: Task
    doubles: frozenset[int]  # the raw columns for which float32 is too coarse

    @cached_property
    def double(self) -> bool:
        """Whether the header's inputs and outputs are doubles."""
        return bool(self.doubles or self.task.needs_double)

    @cached_property
    def vocabularies(self) -> dict[int, dict[str, int]]:
        return vocabularies(self.encoder)

    @cached_property
    def text_bytes(self) -> int:
        """Of the columns' names and the labels."""
        names = self.encoder.names if self.encoder.schema else []
        texts = [*names, *self.task.labels]
        return 4 * len(texts) + text_bytes(texts)

    @cached_property
    def fixed_bytes(self) -> int:
        """All that does not depend on the network or its inputs."""
        inputs = "projection" if self.encoder.takes_pictures else "curves"
        code = CODE[inputs] + CODE[self.task.link]
        code += (DOUBLE_CODE if self.double else 0) + (CATEGORY_CODE if self.vocabularies else 0)
        targets = 0 if self.task.has_classes else self.task.width
        return code + self.text_bytes + targets * TARGET_BYTES * (2 if self.double else 1)

    def input_bytes(self, inputs: Inputs) -> int:
        known = [inputs.known_codes(*pair) for pair in self.vocabularies.items()]
        return inputs.table_bytes(self.double) + level_bytes([x for each in known for x in each])


def footprint(model: Model) -> Footprint | None:
    """None unless it is a small model."""
    if not (network := model.members[0].integers):
        return None
    inputs, sizes = network.inputs, network.sizes
    interface = Interface(model.encoder, model.task, inputs.doubles)
    tables = interface.input_bytes(inputs) + weight_bytes(sizes, network.bits)
    units = max(sizes[::2]) + max(sizes[1::2])  # two arrays take the layers in turn
    return Footprint(interface.fixed_bytes + tables, 2 * units + inputs.stack_bytes + FRAMES)
