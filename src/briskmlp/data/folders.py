"""Folders of pictures, with one subfolder per class."""

import hashlib
import re
from pathlib import Path
from urllib.parse import unquote

import numpy as np

PICTURE_SUFFIXES = frozenset(
    {".bmp", ".gif", ".jpeg", ".jpg", ".pbm", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
)

# All but small letters, digits, "_", "-" and inner spaces; and Windows' device names.
_ESCAPED = re.compile(r"[^a-z0-9_ -]|^ | \Z|^(?=(?:con|prn|aux|nul|com\d|lpt\d)\Z).")


def list_image_folder(path: str | Path) -> tuple[list[Path], np.ndarray]:
    """The pictures in each subfolder of `path`, and their labels, in a fixed order."""
    if not Path(path).is_dir():
        raise ValueError(f"{path} is not a folder")
    if not (pictures := labelled_pictures(Path(path))):
        raise ValueError(f"{path} has no subfolders of pictures, one per class, as in 7/a.png")
    files, labels = zip(*pictures, strict=True)
    return list(files), numbers_if_whole(np.array(labels))


def labelled_pictures(folder: Path) -> list[tuple[Path, str]]:
    return [
        (file, label_of(file.parent.name))
        for file in sorted(folder.glob("[!.]*/[!.]*"))
        if file.suffix.lower() in PICTURE_SUFFIXES and file.is_file()
    ]


def drawing_name(png: bytes) -> str:
    """What the page calls a drawing. It comes from the content, so that one is found again."""
    return f"{hashlib.sha256(png).hexdigest()[:16]}.png"


def is_drawing(file: Path) -> bool:
    """Whether the page saved this picture."""
    return len(file.stem) == 16 and file.name == drawing_name(file.read_bytes())


def numbers_if_whole(labels: np.ndarray) -> np.ndarray:
    """Text labels as integers if all are spelled as such ("7", not "07"), else as they are."""
    whole = all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", label) for label in np.unique(labels))
    return labels.astype(np.int64) if whole else labels


def folder_of(label: str) -> str:
    """A folder name for `label` that is safe and distinct on every common file system.

    Unsafe characters are percent-encoded, and "^" marks each capital, for the disks that ignore
    case: "7" and "a" stay, "A" becomes "^A" and "../x" becomes "%2E%2E%2Fx".
    """
    name = _ESCAPED.sub(lambda match: _escape(match[0]), label)
    if not 0 < len(name) <= 255:
        raise ValueError(f"the label {label[:30]!r} is empty or too long to name a folder")
    return name


def label_of(folder: str) -> str:
    """The inverse of `folder_of`. An ordinary name, such as "A" or "Cat", is its own label."""
    return unquote(re.sub(r"\^(?=[A-Z])", "", folder))


def _escape(character: str) -> str:
    if "A" <= character <= "Z":
        return f"^{character}"
    return "".join(f"%{byte:02X}" for byte in character.encode())
