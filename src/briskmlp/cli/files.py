"""Where models, checkpoints and other outputs go."""

import os
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import NamedTuple

HTML, CSV = (".html", ".htm"), (".csv", ".txt")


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
        names = _numbered(stem)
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


def _numbered(stem: str) -> Iterator[Files]:
    yield Files(Path(f"{stem}.safetensors"))
    for number in count(2):
        yield Files(Path(f"{stem}-{number}.safetensors"))


def check_writable(
    path: Path | None, in_use: Sequence[str | Path | None], suffixes: Sequence[str] = ()
) -> None:
    """Refuse now what would otherwise fail, or do harm, after the work."""
    if path is None:
        return
    if suffixes and path.suffix.lower() not in ("", *suffixes):
        kind = suffixes[0][1:].upper()
        raise ValueError(f"{path}: this output is {kind}, so name it {suffixes[0]}")
    if path.is_dir():
        raise ValueError(f"cannot write {path}: it is a folder")
    if path.exists() and not path.is_file():
        raise ValueError(f"cannot write {path}: it is a device or a pipe")
    folder = path.resolve().parent
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise ValueError(f"cannot write {path}: its folder is missing or read-only")
    if any(other and _is_same(path, Path(other)) for other in in_use):
        raise ValueError(f"{path} has another use in this command, and would be written over")


def _is_same(a: Path, b: Path) -> bool:
    return a.samefile(b) if a.exists() and b.exists() else a.resolve() == b.resolve()
