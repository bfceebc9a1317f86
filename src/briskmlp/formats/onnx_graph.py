"""Writing an ONNX graph as arithmetic on values."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike, DTypeLike
from onnx import helper, numpy_helper

OPSETS, IR_VERSION = {"": 17, "ai.onnx.ml": 3}, 8


def _operator(kind: str) -> Callable[["Value", Any], "Value"]:
    return lambda self, other: self.op(kind, other)


@dataclass(frozen=True)
class Value:
    """A tensor in a graph."""

    graph: "Graph"
    name: str
    dtype: np.dtype

    def op(self, kind: str, /, *others: Any, gives: Any = None, **attributes: Any) -> "Value":
        """An operator on this value and `others`, of which numbers and arrays take its type.
        The result has that type too, unless `gives` says otherwise."""
        graph = self.graph
        names = [(x if isinstance(x, Value) else self.like(x)).name for x in (self, *others)]
        out = Value(graph, graph.fresh(f"{kind}_{len(graph.nodes)}"), np.dtype(gives or self.dtype))
        graph.nodes.append(helper.make_node(kind, names, [out.name], **attributes))
        return out

    def like(self, values: ArrayLike) -> "Value":
        return self.graph.constant(values, self.dtype)

    def cast(self, dtype: DTypeLike) -> "Value":
        to = _element(np.dtype(dtype))
        return self if self.dtype == dtype else self.op("Cast", gives=dtype, to=to)

    def where(self, yes: Any, no: "Value") -> "Value":
        return self.op("Where", no.like(yes), no, gives=no.dtype)

    def indexed(self, kind: str, /, *indices: ArrayLike, **attributes: Any) -> "Value":
        """An operator whose other inputs are indices or axes."""
        return self.op(kind, *(self.graph.constant(x, np.int64) for x in indices), **attributes)

    def columns(self, start: int, stop: int) -> "Value":
        return self.indexed("Slice", [start], [stop], [1])

    __add__, __sub__ = _operator("Add"), _operator("Sub")
    __mul__, __truediv__ = _operator("Mul"), _operator("Div")


class Graph:
    """Inputs have the names `reserved`, which nothing else gets."""

    def __init__(self, reserved: Iterable[str]) -> None:
        self.taken = set(reserved)
        self.metadata: dict[str, str] = {}
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self.inputs: list[onnx.ValueInfoProto] = []
        self.outputs: list[onnx.ValueInfoProto] = []

    def fresh(self, name: str) -> str:
        while name in self.taken:
            name += "_"
        self.taken.add(name)
        return name

    def constant(self, values: ArrayLike, dtype: DTypeLike | None = None) -> Value:
        array, name = np.asarray(values, dtype), self.fresh(f"constant_{len(self.constants)}")
        self.constants.append(numpy_helper.from_array(array, name))
        return Value(self, name, array.dtype)

    def input(self, name: str, dtype: DTypeLike, *row_shape: int) -> Value:
        value = Value(self, name, np.dtype(dtype))
        self.inputs.append(_declare(name, value.dtype, row_shape))
        return value

    def output(self, name: str, value: Value, *row_shape: int) -> None:
        name = self.fresh(name)
        self.nodes.append(helper.make_node("Identity", [value.name], [name]))
        self.outputs.append(_declare(name, value.dtype, row_shape))

    def finish(self) -> bytes:
        domains = sorted({node.domain for node in self.nodes})
        model = helper.make_model(
            helper.make_graph(self.nodes, "briskmlp", self.inputs, self.outputs, self.constants),
            opset_imports=[helper.make_opsetid(domain, OPSETS[domain]) for domain in domains],
            ir_version=IR_VERSION,
            producer_name="briskmlp",
        )
        helper.set_model_props(model, self.metadata)
        return model.SerializeToString()


def _element(dtype: np.dtype) -> int:
    return helper.np_dtype_to_tensor_dtype(dtype)


def _declare(name: str, dtype: np.dtype, row_shape: tuple[int, ...]) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, _element(dtype), ["rows", *row_shape])
