"""A small model as one C99 header."""

import math
from functools import singledispatchmethod

import numpy as np

from briskmlp.formats.blueprint import Blueprint
from briskmlp.models.small.curves import Y_BITS, Curves
from briskmlp.models.small.inputs import LARGEST, Inputs
from briskmlp.models.small.integers import IntegerNetwork
from briskmlp.models.small.projection import Projection
from briskmlp.models.tasks import Classification, Multilabel, Regression, Task

from .header import EACH_OUTPUT, Decoding, Header
from .small_code import CLIPPED, CURVES, NETWORK, NUMBERS, PROJECTION, SOFTMAX, TO_REAL, TO_WHOLE


class SmallHeader(Header):
    as_real = "bm_scaled({}, 0)"

    def __init__(self, plan: Blueprint, prefix: str) -> None:
        super().__init__(plan, prefix)
        assert plan.integers
        self.network: IntegerNetwork = plan.integers

    @property
    def needs(self) -> str:
        return str(self.plan.footprint)

    def types(self, double: bool) -> None:
        size, fraction, bias = (64, 52, 1023) if double else (32, 23, 127)
        self.code(f"typedef {'double' if double else 'float'} bm_real; /* inputs and outputs */")
        self.code(NUMBERS.format(size=size, fraction=fraction, bias=bias))
        self.code(f"{TO_WHOLE}\n\n{TO_REAL}\n\n{CLIPPED}")

    def threshold(self, probability: float) -> None:
        self.code(f"#define BM_THRESHOLD ((bm_real){probability!r})")

    def predict(self) -> None:
        network, sizes = self.network, self.network.sizes
        self._inputs(network.inputs)
        self.code(f"#define BM_LAYERS {len(network.layers)}\n#define BM_BITS {network.bits}")
        self.code(
            "typedef struct { int16_t units, shift; } bm_layer; /* the first is the inputs */"
        )
        shifts = [0, *(layer.shift for layer in network.layers)]
        self.structs("bm_layer", "bm_layers", zip(sizes, shifts, strict=True))
        self.array("int16_t", "bm_biases", np.concatenate([x.biases for x in network.layers]))
        self.array("uint8_t", "bm_weights", _packed(network))
        self.code(NETWORK)
        self.predict_function(
            self._decode_integers(self.plan.task),
            f"int16_t a[{max(sizes[::2])}], b[{max(sizes[1::2])}];",
            f"const int16_t *z = {'ab'[len(network.layers) % 2]};",
            "bm_encode(inputs, a);",
            "bm_network(a, b);",
        )

    @singledispatchmethod
    def _inputs(self, inputs: Inputs) -> None:
        """Add `bm_encode`, which makes the network's inputs."""
        raise NotImplementedError

    @_inputs.register
    def _encode_curves(self, inputs: Curves) -> None:
        self.code(f"#define BM_SOURCES {len(inputs.sources)}")
        self.code(
            "/* An input, counted in ticks of 2^-exponent from an origin, or round a cycle. */\n"
            "typedef struct {\n    bm_wide origin; uint32_t input, frequency; int16_t exponent; "
            "uint8_t curves, is_float;\n} bm_source;"
        )
        rows = (
            (origin, j, frequency, exponent, len(curves), int(j not in inputs.doubles))
            for j, exponent, origin, frequency, curves in inputs.sources
        )
        self.structs("bm_source", "bm_sources", rows)
        words = [
            np.append(len(x), x) << Y_BITS | np.append(fill, y)
            for source in inputs.sources
            for x, y, fill in source.curves
        ]
        self.array("uint32_t", "bm_points", np.concatenate(words))
        self.code(CURVES)

    @_inputs.register
    def _encode_picture(self, inputs: Projection) -> None:
        self.array("int8_t", "bm_down", inputs.down)
        self.array("int8_t", "bm_across", inputs.across)
        self.array("uint8_t", "bm_components", inputs.components)
        (vectors, width), height = inputs.across.shape, inputs.down.shape[1]
        shape = {"count": len(inputs), "vectors": vectors, "height": height, "width": width}
        self.code(PROJECTION.format(**shape, shift=inputs.line_shift, largest=LARGEST))

    @singledispatchmethod
    def _decode_integers(self, task: Task) -> Decoding:
        raise NotImplementedError

    @_decode_integers.register
    def _one_class(self, task: Classification) -> Decoding:
        self.code(SOFTMAX)
        softmax = "bm_softmax(z, BM_OUTPUTS, outputs);"
        if task.threshold is None:
            return "int", self.classes(task), (f"return {softmax}",)
        yes, no, margin = task.positive, 1 - task.positive, self._least_margin(task)
        choice = f"return (int32_t)z[{yes}] - z[{no}] >= {margin} ? {yes} : {no};"
        return "int", self.classes(task), (softmax, choice)

    def _least_margin(self, task: Classification) -> int:
        """By which the positive class's output must lead, to reach the threshold."""
        margins = np.arange(-2 * LARGEST, 2 * LARGEST + 1)
        outputs = self.network.linked(np.outer(margins, np.arange(2) == task.positive))
        return int(margins[0] + np.count_nonzero(task.choose(outputs) != task.positive))

    @_decode_integers.register
    def _labels(self, task: Multilabel) -> Decoding:
        self.code(SOFTMAX)
        lines = (
            f"{EACH_OUTPUT} {{",
            "    const int16_t pair[] = {0, z[i]};",
            "    bm_real both[2];",
            "    bm_softmax(pair, 2, both);",
            "    outputs[i] = both[1];",
            "}",
        )
        return "void", self.labels(task), lines

    @_decode_integers.register
    def _numbers(self, task: Regression) -> Decoding:
        """An answer is (offset + output) * 2^exponent. A constant leaves the output out."""
        self.code(
            "typedef struct {\n"
            "    bm_wide offset; int16_t exponent; uint8_t varies, never_negative;\n"
            "} bm_target;"
        )
        least = np.full(task.width, -np.inf) if task.least is None else task.least
        rows = []
        for offset, step, floor in zip(
            task.offset, task.scale * self.network.unit, least, strict=True
        ):
            exponent = math.frexp(step)[1] - 1 if step else math.frexp(offset)[1] - 53
            rows.append(
                (round(math.ldexp(offset, -exponent)), exponent, int(step > 0), int(floor == 0))
            )
        self.structs("bm_target", "bm_targets", rows)
        lines = (
            f"{EACH_OUTPUT} {{",
            "    const bm_target *target = bm_targets + i;",
            "    bm_wide whole = target->offset + (target->varies ? z[i] : 0);",
            "    if (whole < 0 && target->never_negative) whole = 0;",
            "    outputs[i] = bm_scaled(whole, target->exponent);",
            "}",
        )
        return "void", "answers, in the target's own units", lines


def _packed(network: IntegerNetwork) -> np.ndarray:
    weights = np.concatenate([layer.weights.ravel() for layer in network.layers]).astype(int)
    bits = (weights + 2 ** (network.bits - 1))[:, None] >> np.arange(network.bits) & 1
    return np.packbits(bits.ravel(), bitorder="little")
