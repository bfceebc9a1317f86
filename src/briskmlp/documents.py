"""Model files. A document is a tree of JSON values with arrays among its leaves.

In safetensors, the tree is the metadata entry "briskmlp" and each array is {"tensor": its name}.
In JSON, each array is {"dtype": ..., "values": nested lists}. docs/model-files.md has the rest.
"""

import json
import os
import re
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from .atomic import replacing

FORMAT, VERSION = "briskmlp", 2
ARRAY_TYPES = r"bool|(float|int|uint)(8|16|32|64)"
Document = dict[str, Any]


def write(path: str | os.PathLike[str], kind: str, body: Document) -> None:
    if Path(path).suffix.lower() in (".onnx", ".h"):
        raise ValueError(f"save writes safetensors or JSON: make {path} with briskmlp.export")
    document = {"format": FORMAT, "version": VERSION, "kind": kind, **body}
    document["checksum"] = _checksum(document)
    if Path(path).suffix.lower() == ".json":
        tree = _map_arrays(document, lambda _, a: {"dtype": a.dtype.name, "values": a.tolist()})
        content = (_readable(tree, "\n") + "\n").encode()
    else:
        tensors: dict[str, np.ndarray] = {}

        def set_aside(name: str, array: np.ndarray) -> Document:
            tensors[name] = np.ascontiguousarray(array)
            return {"tensor": name}

        tree = _map_arrays(document, set_aside)
        content = safetensors.numpy.save(tensors, {FORMAT: json.dumps(tree, allow_nan=False)})
    with replacing(path) as file:
        file.write(content)


def from_json(content: bytes) -> Any:
    def revive(node: Document) -> Any:
        if node.keys() == {"dtype", "values"} and re.fullmatch(ARRAY_TYPES, node["dtype"]):
            return np.array(node["values"], node["dtype"])
        return node

    return _parse(content, revive)


def from_safetensors(path: Path) -> Any:
    def revive(node: Document) -> Any:
        if node.keys() != {"tensor"}:
            return node
        array = file.get_tensor(node["tensor"])
        if not re.fullmatch(ARRAY_TYPES, array.dtype.name):
            raise ValueError(f"it holds {array.dtype}, and not real numbers")
        return array

    try:
        with safe_open(path, "numpy") as file:
            return _parse((file.metadata() or {}).get(FORMAT, "{}"), revive)
    except SafetensorError as error:
        raise ValueError(f"it is cut short, or is no model file at all ({error})") from None


def _parse(text: str | bytes, revive: Callable[[Document], Any]) -> Any:
    try:
        return json.loads(text, object_hook=revive)
    except json.JSONDecodeError as error:
        raise ValueError(f"its JSON is cut short or damaged ({error})") from None


def check(document: Any) -> Document:
    """`document`, if it is one of ours, whole, and not from the future."""
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError("it is not a briskmlp model")
    if document["version"] > VERSION:
        raise ValueError(
            f"it is in the newer format version {document['version']}, and this briskmlp reads "
            f"up to version {VERSION}: upgrade briskmlp"
        )
    if "checksum" in document and document["checksum"] != _checksum(document):
        raise ValueError(
            "it is damaged: its content does not match its checksum. If you edited it on purpose, "
            'remove the key "checksum"'
        )
    return document


def _checksum(document: Document) -> int:
    """Of the document as JSON with sorted keys, each array being the CRC-32 of its bytes."""
    rest = {key: value for key, value in document.items() if key != "checksum"}
    tree = _map_arrays(rest, lambda _, array: zlib.crc32(np.ascontiguousarray(array).data))
    return zlib.crc32(json.dumps(tree, sort_keys=True).encode())


def numbers(what: str, saved: Any, *shape: int | None) -> np.ndarray:
    """A saved array as float64, if it is finite and has that shape. None is any length but 0."""
    array = np.asarray(saved, np.float64)
    if not (
        array.ndim == len(shape)
        and all(n == (wanted or max(n, 1)) for n, wanted in zip(array.shape, shape, strict=True))
        and np.isfinite(array).all()
    ):
        raise ValueError(f"its {what} are not finite numbers of the right shape")
    return array


def texts(what: str, saved: Any) -> list[str]:
    """A saved list, if all that it holds is text."""
    if not (isinstance(saved, list) and all(isinstance(text, str) for text in saved)):
        raise ValueError(f"its {what} must be text")
    "".join(saved).encode()  # JSON can spell half a character
    return saved


def _map_arrays(node: Any, change: Callable[[str, np.ndarray], Any], name: str = "") -> Any:
    if isinstance(node, np.ndarray):
        return change(name[1:], node)
    if isinstance(node, dict):
        return {key: _map_arrays(value, change, f"{name}.{key}") for key, value in node.items()}
    if isinstance(node, list | tuple):
        return [_map_arrays(value, change, f"{name}.{i}") for i, value in enumerate(node)]
    return node.item() if isinstance(node, np.generic) else node


def _readable(node: Any, start: str) -> str:
    """Indented JSON, with each innermost list on one line."""
    inner = start + "  "
    if isinstance(node, dict) and node:
        lines = (f"{inner}{json.dumps(key)}: {_readable(x, inner)}" for key, x in node.items())
        return "{" + ",".join(lines) + start + "}"
    if isinstance(node, list) and node and isinstance(node[0], list | dict):
        return "[" + ",".join(inner + _readable(x, inner) for x in node) + start + "]"
    return json.dumps(node, allow_nan=False)
