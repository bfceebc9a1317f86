"""Pictures for the page to show and edit."""

import io

import numpy as np
from PIL import Image
from scipy import ndimage

from briskmlp.models.glyphs.paper import find_sheet

PAD_SIDE = 840  # as in index.html


def as_png(image: Image.Image) -> bytes:
    file = io.BytesIO()
    image.save(file, "PNG", compress_level=3)
    return file.getvalue()


def with_blank_paper(picture: Image.Image) -> Image.Image:
    """An RGB picture and, below it, its paper with no ink, which is what the eraser uncovers."""
    picture.thumbnail((PAD_SIDE, PAD_SIDE))
    sheet = find_sheet(picture.convert("L"))
    inked = ndimage.maximum_filter(sheet.darkness > sheet.noise, 7)
    colours = np.asarray(picture.resize(inked.shape[::-1]))
    if not inked.all():
        nearest = ndimage.distance_transform_edt(inked, return_distances=False, return_indices=True)
        colours = colours[tuple(nearest)]
    both = Image.new("RGB", (picture.width, 2 * picture.height))
    both.paste(picture)
    both.paste(Image.fromarray(colours).resize(picture.size), (0, picture.height))
    return both
