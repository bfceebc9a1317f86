"""Several sources of labelled images as one set, in one style and shape."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from briskmlp.data.catalogue import Style
from briskmlp.data.datasets import NAMES, Images, is_idx_folder, load_dataset
from briskmlp.data.folders import list_image_folder, numbers_if_whole
from briskmlp.models.glyphs import Shape, prepare, restyle
from briskmlp.models.glyphs.ink import is_on_paper
from briskmlp.models.glyphs.pictures import open_grey


def load_images(
    sources: Sequence[str | Path],
    split: str,
    style: Style | None = None,
    shape: Shape | None = None,
) -> Images:
    """Load names, IDX folders and class folders, and join them by label in the order given.

    The style and shape default to those of the first name or IDX folder. Class folders have no
    splits; on their own they give 28 x 28 images, "plain" unless they show glyphs on paper.
    """
    if not sources:
        raise ValueError("no images to load: give a data set's name or a folder")
    sets = {s: load_dataset(s, split) for s in sources if not _is_class_folder(s)}
    folders = {s: list_image_folder(s) for s in sources if s not in sets}
    if first := next(iter(sets.values()), None):
        style = style or first.style
        shape = shape or (first.pixels.shape[1], first.pixels.shape[2])
    style = style or _style_of([path for paths, _ in folders.values() for path in paths])
    shape = shape or (28, 28)

    parts = {source: _convert(images, style, shape) for source, images in sets.items()}
    for source, (paths, labels) in folders.items():
        pixels = np.stack([prepare(path, style, shape=shape) for path in paths])
        parts[source] = Images(pixels, labels, style)
    return _join([parts[source] for source in sources])


def _is_class_folder(source: str | Path) -> bool:
    """A bare name means the data set, even beside a folder of that name; "./digits" does not."""
    return source not in NAMES and Path(source).is_dir() and not is_idx_folder(source)


def _style_of(paths: list[Path]) -> Style:
    sample = paths[:: len(paths) // 24 + 1]
    drawn = np.mean([is_on_paper(open_grey(path)) for path in sample])
    return "mnist" if drawn > 0.6 else "plain"


def _convert(images: Images, style: Style, shape: Shape) -> Images:
    if images.pixels.shape[1:] == shape and (style == images.style or style == "plain"):
        return images._replace(style=style)
    pixels = np.empty((len(images.pixels), *shape), np.uint8)
    for row, image in enumerate(images.pixels):
        pixels[row] = restyle(image, style, shape)
    return Images(pixels, images.labels, style)


def _join(parts: list[Images]) -> Images:
    if len(parts) == 1:
        return parts[0]
    labels = np.concatenate([np.array(part.labels.astype(str).tolist()) for part in parts])
    pixels = np.concatenate([part.pixels for part in parts])
    return Images(pixels, numbers_if_whole(labels), parts[0].style)
