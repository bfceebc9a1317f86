"""Several sources of labelled images as one set, in one style and shape."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from briskmlp.data.catalogue import Style
from briskmlp.data.datasets import NAMES, Images, is_idx_folder, load_dataset
from briskmlp.data.folders import list_image_folder, numbers_if_whole
from briskmlp.models.glyphs import Shape, prepare, restyle

from .styles import choose_style


class ImageSet(NamedTuple):
    pixels: np.ndarray  # uint8 (n, height, width), or (n, height, width, 3) in colour
    labels: np.ndarray
    style: Style
    files: np.ndarray  # of objects: each picture's path, or None for an image of a data set


def load_images(
    sources: Sequence[str | Path],
    split: str,
    style: Style | None = None,
    shape: Shape | None = None,
) -> ImageSet:
    """Load names, IDX folders and class folders, and join them by label in the order given.

    The style and shape default to those of the first name or IDX folder. Class folders have no
    splits, and on their own they get the style and shape that `choose_style` finds for them.
    """
    if not sources:
        raise ValueError("no images to load: give a data set's name or a folder")
    sets = {s: load_dataset(s, split) for s in sources if not _is_class_folder(s)}
    folders = {s: list_image_folder(s) for s in sources if s not in sets}
    if first := next(iter(sets.values()), None):
        style, shape = style or first.style, shape or first.pixels.shape[1:]
    elif style is None:
        paths = [path for listed, _ in folders.values() for path in listed]
        style, found = choose_style(paths, _joined_labels([each for _, each in folders.values()]))
        shape = shape or found
    shape = shape or (28, 28)

    pixels, labels = [], []
    files: list[Path | None] = []
    for source in sources:
        if source in sets:
            pixels.append(_converted(sets[source], style, shape))
            labels.append(sets[source].labels)
            files += [None] * len(labels[-1])
        else:
            pixels.append(np.stack([prepare(f, style, shape=shape) for f in folders[source][0]]))
            labels.append(folders[source][1])
            files += folders[source][0]
    joined = pixels[0] if len(pixels) == 1 else np.concatenate(pixels)
    return ImageSet(joined, _joined_labels(labels), style, np.array(files, object))


def _is_class_folder(source: str | Path) -> bool:
    """A bare name means the data set, even beside a folder of that name; "./digits" does not."""
    return source not in NAMES and Path(source).is_dir() and not is_idx_folder(source)


def _converted(images: Images, style: Style, shape: Shape) -> np.ndarray:
    if images.pixels.shape[1:] == shape and style in (images.style, "plain"):
        return images.pixels
    pixels = np.empty((len(images.pixels), *shape), np.uint8)
    for row, image in enumerate(images.pixels):
        pixels[row] = restyle(image, style, shape)
    return pixels


def _joined_labels(parts: Sequence[np.ndarray]) -> np.ndarray:
    if len(parts) == 1:
        return parts[0]
    return numbers_if_whole(np.concatenate([np.array(part.astype(str).tolist()) for part in parts]))
