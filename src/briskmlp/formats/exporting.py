"""Writing a model in the format that a file's name asks for."""

import os
import re
from pathlib import Path
from typing import Any

from briskmlp.atomic import replacing
from briskmlp.models.model import Model
from briskmlp.models.wrapping import unwrapped
from briskmlp.network.network import Network

from .blueprint import Blueprint
from .c.header import Header
from .c.small_header import SmallHeader

SUFFIXES = (".onnx", ".h", ".json", ".safetensors")


def export(trained: Any, path: str | os.PathLike[str], *, prefix: str | None = None) -> str:
    """Write a model in another format, and return a line about what the file takes and needs.

    Args:
        trained: A `Model`, a fitted estimator or a `Network`.
        path: Ending in .onnx, .h (a C header), .json or .safetensors.
        prefix: Starts every name in a C header. By default it is made from the file's name.
    """
    try:
        summary = _export(unwrapped(trained), Path(path), prefix)
    except ValueError as error:
        raise ValueError(f"cannot export {path}: {error}") from None
    return f"wrote {path}: {summary}"


def _export(trained: Network | Model, path: Path, prefix: str | None) -> str:
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise ValueError(f"its name must end in one of {', '.join(SUFFIXES)}")
    if suffix == ".h":
        plan, prefix = Blueprint.of(trained), _prefix(path) if prefix is None else prefix
        content, summary = (SmallHeader if plan.integers else Header)(plan, prefix).write()
    elif prefix is not None:
        raise ValueError("a prefix is for a C header, whose name ends in .h")
    elif suffix == ".onnx":
        content, summary = _to_onnx(plan := Blueprint.of(trained))
    else:
        trained.save(path)
        return f"{path.stat().st_size:,} bytes"
    with replacing(path) as file:
        file.write(content)
    return summary + plan.task.rule


def _prefix(path: Path) -> str:
    name = re.sub(r"[^A-Za-z0-9]+", "_", path.stem).strip("_")
    return name if name[:1].isalpha() else f"model_{name}".rstrip("_")


def _to_onnx(plan: Blueprint) -> tuple[bytes, str]:
    try:
        from .to_onnx import to_onnx
    except ModuleNotFoundError as error:
        raise ValueError(
            f'ONNX export needs the {error.name} package: run pip install ".[onnx]" in a clone '
            "of briskmlp"
        ) from None
    return to_onnx(plan)
