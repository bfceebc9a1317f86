"""A model as an ONNX graph: raw columns in, answers out."""

import json
from collections.abc import Callable
from functools import reduce

import numpy as np

from briskmlp.models.tables.features import LIMIT, LINEAR, MATCH, RAMP, SOFT, WAVE, Features
from briskmlp.models.tasks import Classification, Regression
from briskmlp.network.functions import KNEE_1, KNEE_2, KNEE_3, SLOPE_1, SLOPE_2, SLOPE_3

from .blueprint import Blueprint, Input, Layer, label_texts
from .onnx_graph import Graph, Value


def _stepwise(z: Value) -> Value:
    x = z.op("Abs")
    lines = (x * SLOPE_1).op("Min", (x - KNEE_1) * SLOPE_2 + 0.5, (x - KNEE_2) * SLOPE_3 + 0.9)
    return x.op("GreaterOrEqual", KNEE_3, gives=bool).where(1, lines) * z.op("Sign")


ACTIVATIONS: dict[str, Callable[[Value], Value]] = {
    "sigmoid": lambda z: z.op("Sigmoid"),
    "tanh": lambda z: z.op("Tanh"),
    "relu": lambda z: z.op("Relu"),
    "leaky_relu": lambda z: z.op("Max", z * 0.01),
    "silu": lambda z: z / (z.op("Neg").op("Exp") + 1),
    "identity": lambda z: z,
    "exp": lambda z: z.op("Exp"),
    "softmax": lambda z: z.op("Softmax"),
    "stepwise_sigmoid": lambda z: _stepwise(z) * 0.5 + 0.5,
    "stepwise_tanh": _stepwise,
}
SHAPES: dict[int, Callable[[Value], Value]] = {
    LINEAR: lambda t: t,
    SOFT: lambda t: t / (t * t / 9 + 1).op("Sqrt"),
    MATCH: lambda t: t.op("Equal", 0, gives=bool).cast(t.dtype),
    WAVE: lambda t: (t - t.op("Round")).op("Abs") * 4 - 1,
    RAMP: lambda t: t.op("Clip", -0.5, 0.5),
}


def to_onnx(plan: Blueprint) -> tuple[bytes, str]:
    """The file's content, and a summary of its inputs and outputs."""
    graph, outputs = Graph(column.name for column in plan.columns), plan.outputs
    if plan.columns:
        raw = _side_by_side([_column(graph, column) for column in plan.columns])
    else:
        raw = graph.input("X", np.float32, plan.width)
    x = (_encode(raw.cast(np.float64), plan.features) if plan.features else raw).cast(plan.dtype)
    width = len(plan.features) if plan.features else plan.width
    exclusive = isinstance(outputs, Classification) and not outputs.multilabel
    members = [_network(x, width, layers, exclusive) for layers in plan.networks]
    mean = members[0] if len(members) == 1 else reduce(Value.__add__, members) / len(members)
    if plan.bare:
        graph.output("prediction", mean.cast(np.float32), outputs.width)
    elif isinstance(outputs, Regression):
        _decode_numbers(mean, outputs)
    else:
        _decode_classes(mean, outputs)
    labels = (
        {"classes": json.dumps(label_texts(outputs))} if isinstance(outputs, Classification) else {}
    )
    gives = " and ".join(output.name for output in graph.outputs)
    return graph.finish(labels), f"takes {_inputs_in_words(plan)}; gives {gives}"


def _inputs_in_words(plan: Blueprint) -> str:
    if not plan.columns:
        return f"X, float32 rows of {plan.width}"
    doubles = ", ".join(repr(column.name) for column in plan.columns if column.double)
    return f"{len(plan.columns)} named columns" + (doubles and f" ({doubles} as float64)")


def _side_by_side(parts: list[Value]) -> Value:
    return parts[0].op("Concat", *parts[1:], axis=1)


def _column(graph: Graph, column: Input) -> Value:
    dtype = object if column.codes is not None else np.float64 if column.double else np.float32
    value = graph.input(column.name or graph.fresh("unnamed"), dtype)
    if column.codes is not None:
        codes = column.codes or {"": -1}  # the operator needs a key
        table = {"keys_strings": list(codes), "values_int64s": list(codes.values())}
        value = value.op("LabelEncoder", gives=np.int64, domain="ai.onnx.ml", **table)
    return value.cast(np.float64).indexed("Unsqueeze", [1])


def _encode(raw: Value, features: Features) -> Value:
    parts = []
    for shape in np.unique(features.shape):
        these = features.shape == shape
        x = raw.indexed("Gather", features.source[these], axis=1)
        t = ((x - features.offset[these]) * features.scale[these]).op("Clip", -LIMIT, LIMIT)
        parts.append(SHAPES[shape](x.op("IsNaN", gives=bool).where(features.fill[these], t)))
    return _side_by_side(parts)


def _network(x: Value, width: int, layers: list[Layer], exclusive: bool) -> Value:
    if (inputs := layers[0].weights.shape[1]) < width:
        x = x.columns(0, inputs)
    for layer in layers:
        z = x.op("Gemm", layer.weights, layer.biases, transB=1)
        if exclusive and layer is layers[-1] and layer.activation == "sigmoid":
            z = z.cast(np.float64)  # to be divided by their sum, tiny outputs need their digits
        x = ACTIVATIONS[layer.activation](z)
    return x


def _decode_numbers(mean: Value, numbers: Regression) -> None:
    answers = (mean * numbers.scale + numbers.offset).cast(np.float32)
    if numbers.width == 1:
        mean.graph.output("prediction", answers.indexed("Squeeze", [1]))
    else:
        mean.graph.output("prediction", answers, numbers.width)


def _decode_classes(mean: Value, classes: Classification) -> None:
    graph, count = mean.graph, len(classes.classes)
    if classes.multilabel:
        graph.output("prediction", mean.op("Greater", 0.5, gives=bool).cast(np.int64), count)
    else:
        mean = (mean.columns(0, 1) if count == 1 else mean) + np.finfo(mean.dtype).tiny
        best = mean.op("ArgMax", gives=np.int64, axis=1, keepdims=0)
        graph.output("prediction", graph.constant(_labels(classes)).op("Gather", best))
        mean /= mean.indexed("ReduceSum", [1])
    graph.output("probabilities", mean.cast(np.float32), count)


def _labels(classes: Classification) -> np.ndarray:
    """Numbers and booleans stay so, and everything else becomes text."""
    labels = np.array(list(classes.classes))
    return labels if labels.dtype.kind in "biuf" else np.array(label_texts(classes), object)
