"""A model as one C99 header. In the C below, `BM_` and `bm_` stand for the user's prefix."""

import re
from collections.abc import Iterable
from functools import singledispatchmethod

import numpy as np

from briskmlp.formats.blueprint import Blueprint, ExportedMember
from briskmlp.models.features.features import Features
from briskmlp.models.features.shapes import LIMIT, SHAPES
from briskmlp.models.tasks import Classification, Multilabel, Regression, Task

from . import literals

# `@` is "f" in a float32 network, and nothing in a float64 one.
LAYER = """\
/* Each unit has its bias in `w`, and then a weight for each of the n inputs. */
static inline void bm_layer(
    const bm_weight *w, const bm_weight *in, long n,
    bm_weight *out, long units, bm_weight (*activate)(bm_weight))
{
    for (long j = 0; j < units; j++, w += n + 1) {
        bm_weight sum = w[0];
        for (long i = 0; i < n; i++) sum += w[i + 1] * in[i];
        out[j] = activate(sum);
    }
}"""
SOFTMAX = """\
static inline void bm_softmax_layer(bm_weight *z, long n)
{
    bm_weight top = z[0], sum = 0;
    for (long i = 0; i < n; i++) top = fmax@(top, z[i]);
    for (long i = 0; i < n; i++) z[i] = exp@(z[i] - top);
    for (long i = 0; i < n; i++) sum += z[i];
    for (long i = 0; i < n; i++) z[i] /= sum;
}"""
_CASES = "\n".join(f"    case {n}: return (bm_weight)({shape.c});" for n, shape in SHAPES.items())
ENCODE = f"""\
static inline bm_weight bm_encode(const bm_feature *f, const double *columns)
{{
    double x = columns[f->input];
    double t = isnan(x) ? f->fill : fmin(fmax((x - f->offset) * f->scale, -{LIMIT:g}), {LIMIT:g});
    switch (f->shape) {{
{_CASES}
    }}
    return 0;
}}"""
CATEGORY = """\
/* The number to pass for a category's text: NAN for NULL, and -1 for one not seen in training. */
static inline bm_real bm_category(int input, const char *text)
{
    if (!text) return NAN;
    for (unsigned long i = 0; i < sizeof bm_levels / sizeof *bm_levels; i++) {
        const char *a = bm_levels[i].text, *b = text;
        if (bm_levels[i].input != input) continue;
        while (*a && *a == *b) a++, b++;
        if (*a == *b) return %s;
    }
    return -1;
}"""
EACH_OUTPUT = "for (long i = 0; i < BM_OUTPUTS; i++)"
# `bm_predict`'s return type, what its outputs are, and the statements that write them
Decoding = tuple[str, str, tuple[str, ...]]
AS_THEY_ARE = (f"{EACH_OUTPUT} outputs[i] = total[i];",)
PROBABILITIES = (
    "double sum = 0;",
    f"{EACH_OUTPUT} sum += total[i] + 1e-37;",
    f"{EACH_OUTPUT} outputs[i] = (bm_real)((total[i] + 1e-37) / sum);",
)
BEST_CLASS = (
    "int best = 0;",
    f"{EACH_OUTPUT} if (total[i] > total[best]) best = (int)i;",
    "return best;",
)
FEATURE_BYTES, LEVEL_BYTES, POINTER_BYTES = 32, 12, 4  # on a 32-bit processor


class Header:
    """Collects the pieces of C, and counts the memory that they take."""

    as_real = "(bm_real){}"  # a whole number

    def __init__(self, plan: Blueprint, prefix: str) -> None:
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", prefix):
            raise ValueError(
                f"the prefix must be a letter, then letters, digits or _, not {prefix!r}"
            )
        self.plan, self.prefix = plan, prefix
        self.flash = self.ram = 0  # bytes
        self.parts: list[str] = []

    def write(self) -> tuple[bytes, str]:
        """The header, and a summary of the memory that it needs."""
        plan, prefix = self.plan, self.prefix
        count = len(plan.task.labels) or plan.task.width
        self.code(f"#define BM_INPUTS {plan.width}\n#define BM_OUTPUTS {count}")
        self.types(bool(plan.why_double))
        if plan.columns:
            self.texts("input_name", [column.name for column in plan.columns])
        self.categories()
        self.predict()
        top = (
            f"/* A model exported by briskmlp. Call {prefix}_predict, at the end of this file.\n"
            f" * It needs {self.needs}.\n{self._about_inputs()} */\n"
            f"#ifndef BRISKMLP_{prefix}_H\n#define BRISKMLP_{prefix}_H\n\n#include <math.h>"
        )
        content = "\n\n".join([top, *self.parts, "#endif\n"])
        doubles = f"; it takes doubles, as {plan.why_double}" if plan.why_double else ""
        return content.encode(), f"{prefix}_predict needs {self.needs}{doubles}"

    def _about_inputs(self) -> str:
        """Lines of a comment. They hold the user's text, so they are escaped as a literal is."""
        plan = self.plan
        lines = [f"inputs[{j}], {x.name}: {x.meaning}" for j, x in enumerate(plan.columns)]
        if any(column.codes is not None for column in plan.columns):
            lines.append(f"{self.prefix}_category gives the number to pass for a category")
        if plan.why_double:
            lines.append(f"Inputs and outputs are double: {plan.why_double}")
        return "".join(f" * {literals.escaped(line)}.\n" for line in lines)

    @property
    def needs(self) -> str:
        return f"{self.flash:,} bytes of flash for its tables, and {self.ram:,} of RAM (stack)"

    def types(self, double: bool) -> None:
        self.code(
            f"typedef {'double' if double else 'float'} bm_real; /* inputs and outputs */\n"
            f"typedef {'float' if self.plan.dtype == np.float32 else 'double'} bm_weight;"
        )

    def code(self, text: str) -> None:
        self.parts.append(self._named(text))

    def table(self, kind: str, name: str, lines: list[str], size: int) -> None:
        """`lines` may hold the user's text, and are left exactly as they are."""
        self.parts.append(literals.table(self._named(kind), self._named(name), lines))
        self.flash += size

    def structs(
        self, kind: str, name: str, rows: Iterable[Iterable[object]], size: int = 0
    ) -> None:
        self.table(kind, name, ["{" + ", ".join(map(str, row)) + "}" for row in rows], size)

    def once(self, text: str) -> None:
        """As `code`, for a piece that several derived columns may each ask for."""
        if self._named(text) not in self.parts:
            self.code(text)

    def array(self, kind: str, name: str, values: np.ndarray) -> str:
        """Add a table of numbers, and return its name."""
        self.table(kind, name, [literals.numbers(values)], values.nbytes)
        return name

    def texts(self, name: str, texts: list[str]) -> None:
        size = sum(len(text.encode()) + 1 + POINTER_BYTES for text in texts)
        self.table("char *const", f"bm_{name}s", list(map(literals.string, texts)), size)
        self.code(literals.function(f"const char *bm_{name}(int i)", f"return bm_{name}s[i];"))

    def categories(self) -> None:
        levels = [
            (j, code, text)
            for j, column in enumerate(self.plan.columns)
            for text, code in (column.codes or {}).items()
        ]
        if any(column.codes is not None for column in self.plan.columns):
            levels = levels or [(-1, -1, "")]  # C has no empty arrays
            self.code("typedef struct { int input, code; const char *text; } bm_level;")
            rows = ((j, code, literals.string(text)) for j, code, text in sorted(levels))
            size = sum(len(text.encode()) + 1 + LEVEL_BYTES for *_, text in levels)
            self.structs("bm_level", "bm_levels", rows, size)
            self.code(CATEGORY % self.as_real.format("bm_levels[i].code"))

    def predict(self) -> None:
        plan = self.plan
        layers = [layer for member in plan.members for layer in member.layers]
        width = max(member.layers[0].weights.shape[1] for member in plan.members)
        widest = max(len(layer.biases) for layer in layers)
        self.ram = (width + 2 * widest + plan.task.width) * plan.dtype.itemsize
        used = {layer.activation.name: layer.activation.c for layer in layers}
        for name, formula in used.items():
            self.code(literals.function(f"bm_weight bm_{name}(bm_weight z)", f"return {formula};"))
        self.code(f"{LAYER}\n\n{SOFTMAX}" if "softmax" in used else LAYER)
        extend = self._encode(plan.features) if plan.features else []
        body = [
            f"bm_weight x[{width}], a[{widest}], b[{widest}], total[{plan.task.width}] = {{0}};",
            *extend,
            *(line for n, member in enumerate(plan.members) for line in self._run(n, member)),
        ]
        if len(layers) == len(plan.members):  # no hidden layer, so compilers find `b` unused
            body.append("(void)b;")
        self.predict_function(self._decode(plan.task), *body)

    def predict_function(self, decoding: Decoding, *body: str) -> None:
        returns, fills, decode = decoding
        signature = f"{returns} bm_predict(const bm_real *inputs, bm_real *outputs)"
        self.code(
            f"/* Reads BM_INPUTS numbers, and writes BM_OUTPUTS {fills}. */\n"
            + literals.function(signature, *body, *decode)
        )

    def _encode(self, features: Features) -> list[str]:
        """Add the features, and return the statements that fill in the extended row."""
        self.code("typedef struct { int shape, input; double offset, scale, fill; } bm_feature;")
        fields = features.shape, features.source, features.offset, features.scale, features.fill
        rows = zip(*(array.tolist() for array in fields), strict=True)
        self.structs("bm_feature", "bm_features", rows, len(features) * FEATURE_BYTES)
        self.code(ENCODE)
        self.ram += 8 * features.columns
        lines = [f"double columns[{features.columns}];"]
        lines.append("for (long i = 0; i < BM_INPUTS; i++) columns[i] = inputs[i];")
        for j, column in enumerate(self.plan.columns):
            if column.codes is not None:  # a missing category may have a code of its own
                lines.append(f"if (isnan(columns[{j}])) columns[{j}] = {column.codes.get('', -1)};")
        return lines + [d.c(self, f"bm_column_{first}", first) for d, first in self.plan.derived]

    def _run(self, number: int, member: ExportedMember) -> list[str]:
        """Statements that add one network's share to `total`."""
        count, read = member.layers[0].weights.shape[1], "(bm_weight)inputs[i]"
        if member.features is not None:
            name = self.array("long", f"bm_takes_{number}", member.features.astype(np.int32))
            read = f"bm_encode(&bm_features[{name}[i]], columns)"
        lines, values = [f"for (long i = 0; i < {count}; i++) x[i] = {read};"], "x"
        for i, (weights, biases, activation) in enumerate(member.layers):
            name, rows = f"bm_weights_{number}_{i}", np.column_stack([biases, weights])
            self.table("bm_weight", name, list(map(literals.numbers, rows)), rows.nbytes)
            units, inputs = weights.shape
            out = "b" if i % 2 else "a"
            lines.append(
                f"bm_layer({name}, {values}, {inputs}, {out}, {units}, bm_{activation.name});"
            )
            if activation.name == "softmax":
                lines.append(f"bm_softmax_layer({out}, {units});")
            values = out
        return [*lines, f"{EACH_OUTPUT} total[i] += {values}[i] * (bm_weight){member.share!r};"]

    @singledispatchmethod
    def _decode(self, task: Task) -> Decoding:
        raise NotImplementedError

    @_decode.register
    def _decode_classes(self, task: Classification) -> Decoding:
        if task.threshold is None:
            return "int", self.classes(task), (*PROBABILITIES, *BEST_CLASS)
        yes, no = task.positive, 1 - task.positive
        choice = f"return total[{yes}] + 1e-37 >= BM_THRESHOLD * sum ? {yes} : {no};"
        return "int", self.classes(task), (*PROBABILITIES, choice)

    def classes(self, task: Classification) -> str:
        """Add the labels and any threshold, and say what `bm_predict` gives."""
        self.texts("label", task.labels)
        if task.threshold is None:
            return "probabilities. Returns the likeliest class, for bm_label"
        self.threshold(task.threshold)
        return (
            "probabilities.\n"
            f" * Returns the class, for bm_label: {task.positive} from BM_THRESHOLD up"
        )

    @_decode.register
    def _decode_labels(self, task: Multilabel) -> Decoding:
        return "void", self.labels(task), AS_THEY_ARE

    def labels(self, task: Multilabel) -> str:
        """As `classes`."""
        self.texts("label", task.labels)
        self.threshold(0.5 if task.threshold is None else task.threshold)
        return "probabilities: a label applies from BM_THRESHOLD up"

    def threshold(self, probability: float) -> None:
        self.code(f"#define BM_THRESHOLD {probability!r}")

    @_decode.register
    def _decode_numbers(self, task: Regression) -> Decoding:
        if self.plan.bare:
            return "void", "outputs", AS_THEY_ARE
        self.array("double", "bm_scale", task.scale.astype(float))
        self.array("double", "bm_offset", task.offset.astype(float))
        lines = [f"{EACH_OUTPUT} outputs[i] = (bm_real)(total[i] * bm_scale[i] + bm_offset[i]);"]
        never_negative = () if task.least is None else np.flatnonzero(task.least == 0)
        lines += [f"if (outputs[{i}] < 0) outputs[{i}] = 0;" for i in never_negative]
        return "void", "answers, in the target's own units", tuple(lines)

    def _named(self, text: str) -> str:
        suffix = "f" if self.plan.dtype == np.float32 else ""
        names = {"bm_": f"{self.prefix}_", "BM_": f"{self.prefix.upper()}_", "@": suffix}
        return re.sub("|".join(names), lambda match: names[match[0]], text)
