"""The folder of saved drawings, with one subfolder per label."""

import contextlib
from pathlib import Path

import numpy as np

from briskmlp.atomic import replacing
from briskmlp.data.folders import drawing_name, folder_of, label_of, labelled_pictures
from briskmlp.models.model import Model


def save(folder: Path, png: bytes, label: str) -> str | None:
    """File a drawing under this label alone. Returns the label that it had before, if any."""
    copies, path = _copies(folder, png), folder / folder_of(label) / drawing_name(png)
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        file.write(png)
    _delete([copy for copy in copies if copy != path])
    return label_of(copies[0].parent.name) if copies else None


def remove(folder: Path, png: bytes) -> None:
    _delete(_copies(folder, png))


def known_to(model: Model, folder: Path) -> list[tuple[Path, int]]:
    """The drawings whose label is one of the model's classes, each with that class's number."""
    codes = {str(label): code for code, label in enumerate(model.classes_)}
    return [(path, codes[label]) for path, label in labelled_pictures(folder) if label in codes]


def load(model: Model, folder: Path) -> tuple[np.ndarray, np.ndarray]:
    """Those drawings as prepared pixels, and their classes' numbers."""
    paths, codes = zip(*known_to(model, folder), strict=True)
    return np.array([model.prepare(path) for path in paths]), np.array(codes)


def _copies(folder: Path, png: bytes) -> list[Path]:
    return sorted(folder.glob(f"[!.]*/{drawing_name(png)}"))


def _delete(paths: list[Path]) -> None:
    for path in paths:
        path.unlink()
        with contextlib.suppress(OSError):  # it holds other drawings
            path.parent.rmdir()
