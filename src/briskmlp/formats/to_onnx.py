"""A model as an ONNX graph: raw columns in, answers out."""

import json
from functools import reduce, singledispatch

import numpy as np

from briskmlp.models.features.features import Features
from briskmlp.models.features.shapes import LIMIT, SHAPES
from briskmlp.models.tasks import Classification, Multilabel, Regression, Task

from .blueprint import Blueprint, ExportedMember, Input
from .onnx_graph import Graph, Value


def to_onnx(plan: Blueprint) -> tuple[bytes, str]:
    """The file's content, and a summary of its inputs and outputs."""
    graph = Graph(column.name for column in plan.columns)
    if plan.columns:
        columns = [_column(graph, each, j in plan.doubles) for j, each in enumerate(plan.columns)]
        raw = _side_by_side(columns)
    else:
        raw = graph.input("X", _real(bool(plan.doubles)), plan.width)
    mean = plan.integers.onnx(raw) if plan.integers else _ensemble(raw, plan)
    if plan.bare:
        graph.output("prediction", mean, plan.task.width)
    else:
        _decode(plan.task, mean, plan)
    gives = " and ".join(output.name for output in graph.outputs)
    return graph.finish(), f"takes {_inputs_in_words(plan)}; gives {gives}"


def _ensemble(raw: Value, plan: Blueprint) -> Value:
    x = (_encode(_extend(raw, plan), plan.features) if plan.features else raw).cast(plan.dtype)
    return reduce(Value.__add__, (_member(x, member, plan.task) for member in plan.members))


def _real(double: bool) -> np.dtype:
    return np.dtype(np.float64 if double else np.float32)


def _inputs_in_words(plan: Blueprint) -> str:
    if not plan.columns:
        return f"X, {_real(bool(plan.doubles))} rows of {plan.width}"
    doubles = ", ".join(repr(plan.columns[j].name) for j in sorted(plan.doubles))
    return f"{len(plan.columns)} named columns" + (doubles and f" ({doubles} as float64)")


def _side_by_side(parts: list[Value]) -> Value:
    return parts[0].op("Concat", *parts[1:], axis=1)


def _column(graph: Graph, column: Input, double: bool) -> Value:
    dtype = object if column.codes is not None else _real(double)
    value = graph.input(column.name or graph.fresh("unnamed"), dtype)
    graph.inputs[-1].doc_string = column.meaning
    if column.codes is not None:
        codes = column.codes or {"": -1}  # the operator needs a key
        table = {"keys_strings": list(codes), "values_int64s": list(codes.values())}
        value = value.op("LabelEncoder", gives=np.int64, domain="ai.onnx.ml", **table)
    return value.cast(np.float64).indexed("Unsqueeze", [1])


def _extend(raw: Value, plan: Blueprint) -> Value:
    raw = raw.cast(np.float64)
    sources = {j for derived, _ in plan.derived for j in derived.sources}
    columns = [raw.columns(j, j + 1) if j in sources else None for j in range(plan.width)]
    return _side_by_side([raw, *(derived.onnx(columns) for derived, _ in plan.derived)])


def _encode(raw: Value, features: Features) -> Value:
    parts = []
    for shape in np.unique(features.shape):
        these = features.shape == shape
        x = raw.indexed("Gather", features.source[these], axis=1)
        t = ((x - features.offset[these]) * features.scale[these]).op("Clip", -LIMIT, LIMIT)
        parts.append(SHAPES[shape].onnx(x.op("IsNaN", gives=bool).where(features.fill[these], t)))
    return _side_by_side(parts)


def _member(x: Value, member: ExportedMember, task: Task) -> Value:
    if member.features is not None:
        x = x.indexed("Gather", member.features, axis=1)
    for layer in member.layers:
        z = x.op("Gemm", layer.weights, layer.biases, transB=1)
        if layer is member.layers[-1] and layer.activation.name == "sigmoid" and task.is_exclusive:
            z = z.cast(np.float64)  # to be divided by their sum, tiny outputs need their digits
        assert layer.activation.onnx
        x = layer.activation.onnx(z)
    return x if member.share == 1 else x * member.share


@singledispatch
def _decode(task: Task, mean: Value, plan: Blueprint) -> None:
    """Give the graph its outputs, from the mean of the networks' own."""


@_decode.register
def _decode_numbers(numbers: Regression, mean: Value, plan: Blueprint) -> None:
    answers = mean.cast(np.float64) * numbers.scale + numbers.offset
    if numbers.least is not None:
        answers = answers.op("Max", numbers.least)
    answers = answers.cast(_real(plan.double_answers))
    if numbers.width == 1:
        mean.graph.output("prediction", answers.indexed("Squeeze", [1]))
    else:
        mean.graph.output("prediction", answers, numbers.width)


@_decode.register
def _decode_classes(task: Classification, mean: Value, plan: Blueprint) -> None:
    graph, count = mean.graph, len(task.classes)
    mean = (mean.columns(0, 1) if count == 1 else mean) + np.finfo(mean.dtype).tiny
    probabilities = mean / mean.indexed("ReduceSum", [1])
    if task.threshold is None:
        best = mean.op("ArgMax", gives=np.int64, axis=1, keepdims=0)
    else:
        positive = probabilities.indexed("Gather", task.positive, axis=1).cast(np.float64)
        test = "GreaterOrEqual" if task.positive else "Less"  # true is class 1
        best = positive.op(test, task.threshold, gives=bool).cast(np.int64)
    graph.output("prediction", graph.constant(_labels(task)).op("Gather", best))
    _give_probabilities(task, probabilities)


@_decode.register
def _decode_labels(task: Multilabel, mean: Value, plan: Blueprint) -> None:
    test = ("Greater", 0.5) if task.threshold is None else ("GreaterOrEqual", task.threshold)
    mean.graph.output("prediction", mean.op(*test, gives=bool).cast(np.int64), task.width)
    _give_probabilities(task, mean)


def _give_probabilities(task: Classification, probabilities: Value) -> None:
    graph, labels = probabilities.graph, task.labels
    graph.output("probabilities", probabilities.cast(np.float32), len(labels))
    graph.metadata["classes"] = json.dumps(labels)
    if task.threshold is not None:
        graph.metadata["threshold"] = json.dumps(task.threshold)
        if task.is_exclusive:
            graph.metadata["positive_class"] = labels[task.positive]


def _labels(classes: Classification) -> np.ndarray:
    """Numbers and booleans stay so, and everything else becomes text."""
    labels = np.array(list(classes.classes))
    return labels if labels.dtype.kind in "biuf" else np.array(classes.labels, object)
