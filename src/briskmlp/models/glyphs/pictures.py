"""Opening a picture, however it is stored, as upright 8-bit grey or colour."""

import io
import os
import warnings
from pathlib import Path
from typing import TypeAlias

import numpy as np
from PIL import Image, ImageOps, ImageStat

Picture: TypeAlias = str | os.PathLike[str] | bytes | Image.Image | np.ndarray

MAX_PIXELS = 80_000_000

_FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF", "PPM")
_TOO_LARGE = f"over the limit of {MAX_PIXELS // 10**6} million pixels"
_CHANNELS = ((), (2,), (3,), (4,))
_ENOUGH = (1000, 1000)  # JPEG decodes several times faster at a fraction of its size


def open_picture(picture: Picture, mode: str = "L", *, named: bool = True) -> Image.Image:
    """A path, a file's bytes, a Pillow image or an array of pixels as an image of mode "L" or
    "RGB". If `named`, an error begins with the file's name."""
    subject = f"{name_of(picture)}: " if named else ""
    try:
        return _opaque(_open(picture, mode), mode)
    except Image.DecompressionBombError:
        raise ValueError(f"{subject}{_TOO_LARGE}") from None
    except Image.UnidentifiedImageError:
        raise ValueError(f"{subject}not a {', '.join(_FORMATS[:-1])} or PPM image") from None
    except ValueError as error:
        raise ValueError(f"{subject}{error}") from error
    except Exception as error:  # Pillow's decoders report damage with many types
        cause = getattr(error, "strerror", None) or f"damaged image ({error})"
        raise ValueError(f"{subject}{cause}") from error


def name_of(picture: Picture) -> str:
    return os.fspath(picture) if isinstance(picture, str | os.PathLike) else "picture"


def _open(picture: Picture, mode: str) -> Image.Image:
    if isinstance(picture, Image.Image):
        _check_size(*picture.size)
        return ImageOps.exif_transpose(picture)
    if not isinstance(picture, str | os.PathLike | bytes):
        return _from_array(np.asarray(picture))
    file = io.BytesIO(picture) if isinstance(picture, bytes) else Path(picture)
    with (
        warnings.catch_warnings(action="ignore"),  # about sizes and metadata, which we judge
        Image.open(file, formats=_FORMATS) as image,
    ):
        _check_size(*image.size)
        image.draft(mode, _ENOUGH)
        return ImageOps.exif_transpose(image)


def _check_size(width: int, height: int) -> None:
    if not 0 < width * height <= MAX_PIXELS:
        raise ValueError(f"{width} x {height} is {_TOO_LARGE if width * height else 'empty'}")


def _from_array(values: np.ndarray) -> Image.Image:
    if values.ndim == 3 and values.shape[2] == 1:
        values = values[:, :, 0]
    if values.dtype.kind not in "buif" or values.ndim < 2 or values.shape[2:] not in _CHANNELS:
        raise ValueError(
            "expected numbers shaped (height, width) or (height, width, channels), "
            f"not {values.dtype} shaped {values.shape}"
        )
    _check_size(values.shape[1], values.shape[0])
    if not np.isfinite(values).all():
        raise ValueError("holds NaN or infinity")
    black = min(float(values.min()), 0.0)
    span = float(values.max()) - black
    white = next((top for top in (1, 255, 4095, 65535) if span <= top), span)
    if values.dtype != np.uint8 or white != 255:
        values = np.rint((values - black) * (255 / white)).astype(np.uint8)
    return Image.fromarray(values)


def _opaque(image: Image.Image, mode: str) -> Image.Image:
    if image.mode.startswith(("I", "F")):  # deeper than 8 bits, which `convert` would clip
        return _from_array(np.asarray(image)).convert(mode)
    if not image.has_transparency_data:
        return image.convert(mode)
    image = image.convert("RGBA")
    grey, alpha = image.convert("LA").split()
    opaque = ImageStat.Stat(grey, alpha)
    if opaque.count[0] > grey.width * grey.height / 2:  # paper with clear corners: extend it
        backdrop = opaque.median[0]
    else:  # ink alone: give it a contrast
        backdrop = 0 if opaque.count[0] and opaque.mean[0] > 127 else 255
    ground = Image.new("L", grey.size, backdrop).convert(mode)
    return Image.composite(image.convert(mode), ground, alpha)
