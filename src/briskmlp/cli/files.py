"""Where models and their checkpoints go."""

import os
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import NamedTuple


class Files(NamedTuple):
    output: Path
    start: Path | None = None  # the model or checkpoint to resume from

    @property
    def checkpoint(self) -> Path:
        return self.output.with_name(f"{self.output.stem}.checkpoint{self.output.suffix}")


def choose_files(source: str, output: Path | None, resume: bool) -> Files:
    """Without `output`, the name is the data's, numbered so that no model is ever written over."""
    if output:
        if output.suffix.lower() in (".onnx", ".h"):
            raise ValueError(
                f"train to a .safetensors file, then make {output} with `briskmlp export`"
            )
        latest = free = Files(output)
    else:
        stem = Path(source).resolve().name.removesuffix(".gz").rsplit(".", 1)[0] or "model"
        names = (Files(Path(f"{stem}{f'-{n}' if n > 1 else ''}.safetensors")) for n in count(1))
        latest = free = next(names)
        while free.output.exists() or free.checkpoint.exists():
            latest, free = free, next(names)
    if not resume:
        return free
    if latest.checkpoint.exists():
        return Files(free.output if latest.output.exists() else latest.output, latest.checkpoint)
    if not latest.output.exists():
        raise ValueError(f"nothing to resume: there is no {latest.output} or {latest.checkpoint}")
    return Files(free.output, latest.output)


def check_writable(
    path: Path | None, inputs: Sequence[str | Path], suffixes: Sequence[str] = ()
) -> None:
    """Refuse now what would otherwise fail, or do harm, after the work."""
    if path is None:
        return
    if suffixes and path.suffix.lower() not in ("", *suffixes):
        raise ValueError(
            f"{path}: this output is {suffixes[0][1:].upper()}, so name it {suffixes[0]}"
        )
    folder = path.resolve().parent
    if path.is_dir() or not folder.is_dir() or not os.access(folder, os.W_OK):
        cause = "it is a folder" if path.is_dir() else "its folder is missing or read-only"
        raise ValueError(f"cannot write {path}: {cause}")
    if path.exists() and any(Path(other).exists() and path.samefile(other) for other in inputs):
        raise ValueError(f"{path} is an input, and would be written over")
