"""Labelled images, from a data set's name or a folder of IDX files."""

import hashlib
import re
import zipfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .catalogue import CATALOGUE, Entry, Style
from .downloads import cache_folder, download
from .idx import read_idx

NAMES = ("digits", *CATALOGUE)

_BUNDLED = Path(__file__).with_name("digits")
_IDX_NAME = re.compile(
    r"(?!\.)(?P<prefix>.*?)[-_]?(?P<split>train|test|t10k)[-_](?P<kind>images|labels)"
    r"[-_.]idx\d[-_.]ubyte(\.gz)?"
)
_FOLDER_NAMES = {"fashion-mnist": r"fashion[-_ ]?mnist", "kmnist": r"(?<![a-z])k[-_ ]?mnist"}

_File = Path | zipfile.Path


class Images(NamedTuple):
    """Grey images, 0 for background and 255 for full ink, each with its label."""

    pixels: np.ndarray  # uint8 (n, height, width)
    labels: np.ndarray  # (n,): integers for digits, text for characters and names
    style: Style


class _Role(NamedTuple):
    """What an IDX file's name says about it."""

    prefix: str
    split: str
    kind: str


def load_dataset(source: str | Path, split: str = "train") -> Images:
    """Load labelled images.

    Args:
        source: A folder of IDX files, or a name such as "digits" or "mnist". A named set is
            downloaded on first use, into $BRISKMLP_DATA or the user's cache folder.
        split: "train" or "test".

    Returns:
        The pixels, uint8 (images, height, width); the labels, (images,); and the style.
    """
    if split not in ("train", "test"):
        raise ValueError(f"unknown split {split!r}: choose 'train' or 'test'")
    if is_idx_folder(source):
        return _load_folder(Path(source), split)
    if str(source) in CATALOGUE:
        return _load_published(CATALOGUE[str(source)], split)
    if str(source) != "digits":
        raise ValueError(f"{source} is neither a folder of IDX files nor one of {', '.join(NAMES)}")
    if split == "test":
        raise ValueError("digits has no test images: mnist's test set does not overlap it")
    return _load_folder(_BUNDLED, split)


def is_idx_folder(path: str | Path) -> bool:
    """Whether `path` is a folder with files named as MNIST's are."""
    return bool(_idx_files(Path(path)))


def has_test_split(source: str | Path) -> bool:
    """Whether a name or folder has test images. Downloads nothing."""
    if files := _idx_files(Path(source)):
        return any(role.split == "test" for role in files)
    return str(source) in CATALOGUE


def _load_published(entry: Entry, split: str) -> Images:
    folder = cache_folder() / entry.publication.folder
    roles = _pair(entry.prefix, split)
    if not all(role in _idx_files(folder) for role in roles):
        download(entry.publication, folder)
    return _as_published(*_read_pair(folder, roles), entry, folder)


def _load_folder(folder: Path, split: str) -> Images:
    files = _idx_files(folder)
    prefix, *others = sorted({role.prefix for role in files})
    if others:
        raise ValueError(
            f"{folder} holds several data sets ({', '.join([prefix, *others])}): give each a "
            f"folder, or move EMNIST's files to {cache_folder() / 'emnist'} and use a name"
        )
    roles = _pair(prefix, split)
    pixels, labels = _read_pair(folder, roles)
    if entry := _identify(folder, prefix, files[roles[1]]):
        return _as_published(pixels, labels, entry, folder)
    # Pen strokes cover under a quarter of MNIST and EMNIST; Fashion-MNIST's clothes, 43%.
    return Images(pixels, labels, "plain" if (pixels[:1000] > 32).mean() > 0.35 else "mnist")


def _identify(folder: Path, prefix: str, labels: _File) -> Entry | None:
    """The published set that a folder holds, told by file name, checksum or folder name."""
    if prefix in CATALOGUE:
        return CATALOGUE[prefix]
    checksum = hashlib.sha256(labels.read_bytes()).hexdigest()
    for entry in CATALOGUE.values():
        if checksum in entry.publication.sha256.values():
            return entry
    for name, pattern in _FOLDER_NAMES.items():
        if re.search(pattern, folder.resolve().name.lower()):
            return CATALOGUE[name]
    return None


def _as_published(pixels: np.ndarray, labels: np.ndarray, entry: Entry, folder: Path) -> Images:
    """Turn the images upright and name their classes."""
    if entry.transposed:
        if pixels.shape[1] != pixels.shape[2]:
            raise ValueError(f"{folder}: {entry.prefix} images must be square")
        for block in np.array_split(pixels, 64):  # in place: the largest split is 0.55 GB
            block[:] = block.transpose(0, 2, 1)
    if entry.classes:
        first, last = min(entry.classes), max(entry.classes)
        if len(strays := labels[(labels < first) | (labels > last)]):
            raise ValueError(f"{folder}: label {strays[0]} is outside {first} to {last}")
        labels = np.array(list(entry.classes.values()))[labels - first]
    return Images(pixels, labels, entry.style)


def _pair(prefix: str, split: str) -> list[_Role]:
    return [_Role(prefix, split, "images"), _Role(prefix, split, "labels")]


def _read_pair(folder: Path, roles: list[_Role]) -> tuple[np.ndarray, np.ndarray]:
    files = _idx_files(folder)
    for role in roles:
        if role not in files:
            raise ValueError(f"{folder} has no IDX file of {role.split} {role.kind}")
    image_file, label_file = (files[role] for role in roles)
    pixels, labels = read_idx(image_file), read_idx(label_file)
    if pixels.ndim != 3 or pixels.dtype != np.uint8 or not pixels.size:
        raise ValueError(f"{image_file}: expected images of bytes, not {_describe(pixels)}")
    if labels.shape != (len(pixels),) or labels.dtype.kind == "f":
        raise ValueError(
            f"{label_file}: expected a whole-number label for each of {len(pixels)} images, "
            f"not {_describe(labels)}"
        )
    return pixels, labels.astype(np.int64)


def _describe(array: np.ndarray) -> str:
    return f"{' x '.join(map(str, array.shape))} values of {array.dtype}"


def _idx_files(folder: Path) -> dict[_Role, _File]:
    """The IDX files in a folder, and in EMNIST's gzip.zip there, packed or unpacked."""
    files: list[_File] = []
    if (archive := folder / "gzip.zip").is_file():
        try:
            files += zipfile.Path(archive, "gzip/").iterdir()
        except zipfile.BadZipFile:
            raise ValueError(f"{archive} is cut off or not a zip file: delete it") from None
    files += sorted(folder.glob("gzip/*")) + sorted(folder.glob("*"))
    return {
        _Role(name["prefix"], name["split"].replace("t10k", "test"), name["kind"]): file
        for file in files
        if (name := _IDX_NAME.fullmatch(file.name.lower())) and file.is_file()
    }
