"""Where models, checkpoints and other outputs go."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count, takewhile
from pathlib import Path

from briskmlp.atomic import check_writable
from briskmlp.formats.loading import load
from briskmlp.models.model import Model

HTML, CSV = (".html", ".htm"), (".csv", ".txt")
# How our files start, even one that is damaged, or that needs a user's functions to load.
OURS = rb'(?s).{8}\{"__metadata__":\{"briskmlp"|\{\s*"format": "briskmlp"'


@dataclass
class Files:
    """A run's model and its checkpoint."""

    output: Path
    start: Path | None = None  # the model or checkpoint to resume from
    # Of a default name. Another run may take `output` first, so it is settled at the first write.
    stem: str | None = None
    finishes: Path | None = None  # a checkpoint of another name, which this run's files supersede

    @property
    def checkpoint(self) -> Path:
        return _checkpoint(self.output)

    def save_checkpoint(self, model: Model) -> None:
        self._save(model, finished=False)

    def save(self, model: Model) -> None:
        self._save(model, finished=True)
        self.checkpoint.unlink(missing_ok=True)

    def _save(self, model: Model, finished: bool) -> None:
        stem = self.stem
        if stem:
            self.output, self.stem = next(filter(_claim, _numbered(stem))), None
        try:
            model.save(self.output if finished else self.checkpoint)
        except BaseException:
            if stem:
                self.stem = stem
                self.checkpoint.unlink()
            raise
        if self.finishes and self.finishes != self.checkpoint:
            self.finishes.unlink(missing_ok=True)


def choose_files(source: str, output: Path | None, resume: bool) -> Files:
    """Without `output`, the name is the data's, numbered so that no model is ever written over."""
    if output:
        return _named(output, resume)
    name = re.sub(r"(?i)\.(gz|bz2|xz|zip)$", "", Path(source).resolve().name)
    stem = name.rsplit(".", 1)[0] or "model"
    taken = list(takewhile(_is_taken, _numbered(stem)))
    free = next(path for path in _numbered(stem) if path not in taken)
    if not resume:
        return Files(free, stem=stem)
    if interrupted := [path for path in taken if _has_content(_checkpoint(path))]:
        latest, start = interrupted[-1], _checkpoint(interrupted[-1])
        return Files(free, start, stem, start) if latest.exists() else Files(latest, start)
    if finished := [path for path in taken if path.exists()]:
        return Files(free, finished[-1], stem)
    raise ValueError(f"nothing to resume: there is no {free} or {_checkpoint(free)}")


def _named(output: Path, resume: bool) -> Files:
    if output.suffix.lower() in (".onnx", ".h"):
        raise ValueError(f"train to a .safetensors file, then make {output} with `briskmlp export`")
    checkpoint = _checkpoint(output)
    if _has_content(checkpoint):
        if not resume:
            raise ValueError(
                f"{checkpoint} holds an interrupted run: add --resume to finish it, or delete it"
            )
        return Files(output, checkpoint)
    if resume and not output.exists():
        raise ValueError(f"nothing to resume: there is no {output} or {checkpoint}")
    return Files(output, output if resume else None)


def _numbered(stem: str) -> Iterator[Path]:
    yield Path(f"{stem}.safetensors")
    for number in count(2):
        yield Path(f"{stem}-{number}.safetensors")


def _checkpoint(output: Path) -> Path:
    return output.with_name(f"{output.stem}.checkpoint{output.suffix}")


def _is_taken(output: Path) -> bool:
    return output.exists() or _checkpoint(output).exists()


def _has_content(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def _claim(output: Path) -> bool:
    """A name belongs to the run that creates its checkpoint, which only one can."""
    try:
        _checkpoint(output).touch(exist_ok=False)
    except FileExistsError:
        return False
    if taken := output.exists():
        _checkpoint(output).unlink()
    return not taken


def check_replaceable(path: Path) -> None:
    """A model may take the place of a model, and of nothing else."""
    if not _has_content(path):
        return
    with path.open("rb") as file:
        if re.match(OURS, file.read(64)):
            return
    with suppress(ValueError):
        load(path)
        return
    raise ValueError(f"{path} is no model, and would be written over: give -o another name")


def check_output(
    path: Path | None, in_use: Sequence[str | Path | None], suffixes: Sequence[str] = ()
) -> None:
    """Refuse now what would otherwise fail, or do harm, after the work."""
    if path is None:
        return
    if suffixes and path.suffix.lower() not in ("", *suffixes):
        kind = suffixes[0][1:].upper()
        raise ValueError(f"{path}: this output is {kind}, so name it {suffixes[0]}")
    check_writable(path)
    if any(other and _is_same(path, Path(other)) for other in in_use):
        raise ValueError(f"{path} has another use in this command, and would be written over")


def _is_same(a: Path, b: Path) -> bool:
    return a.samefile(b) if a.exists() and b.exists() else a.resolve() == b.resolve()
