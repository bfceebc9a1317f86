"""Finding the paper: which way the ink differs from it, and how bright it would be unwritten."""

import math
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps
from scipy import ndimage

_MOST_PIXELS = 600_000  # larger pictures are reduced
_LEAST_SIDE = 84  # and smaller ones enlarged
_THUMBNAIL = 32  # pixels: too few for more than one character
_COARSE_SIDE = 128  # light varies slowly, so the paper is estimated from a copy this small
_DESK = 0.3  # what is this much darker than the brightest paper is no shadow


class Sheet(NamedTuple):
    """A picture with the light evened out. The arrays are shaped (height, width)."""

    darkness: np.ndarray  # the share of the paper's light that is missing, from 0 to 1
    paper: np.ndarray  # how bright each pixel would be with no ink, from 1 to 256
    borders: np.ndarray  # true where the paper ends: at the picture's edge, or at a desk
    noise: float  # darkness that the paper's grain alone can reach


def find_sheet(grey: Image.Image) -> Sheet:
    """Compare each pixel with the paper round it. Light ink on a dark ground is inverted first."""
    is_thumbnail, grey = max(grey.size) <= _THUMBNAIL, _at_working_size(grey)
    if _is_light_on_dark(grey):
        grey = ImageOps.invert(grey)
    coarse = np.asarray(grey.reduce(math.ceil(max(grey.size) / _COARSE_SIDE)))
    # On a pure white thumbnail, what is broad or lies along the edge is ink, and no shadow or desk.
    is_cut_out = is_thumbnail and np.percentile(coarse, 85) == 255
    level = np.full_like(coarse, 255) if is_cut_out else _paper_level(coarse)

    # Taking the darker side of each step keeps a desk's edge from showing as a line.
    paper = _enlarged(ndimage.minimum_filter(level, 3), grey.size).astype(np.float32)
    desk = _desk(coarse, level) * np.uint8(255)
    on_paper = _enlarged(desk, grey.size) == 0
    darkness = _darkness(np.asarray(grey), paper)
    usual, noise = _grain(darkness, on_paper)
    if noise > 0.07:
        darkness = ndimage.gaussian_filter(darkness, 0.7, radius=1)
        usual, noise = _grain(darkness, on_paper)
    borders = _enlarged(ndimage.maximum_filter(desk, 3), grey.size) > 0
    borders[:2] = borders[-2:] = borders[:, :2] = borders[:, -2:] = True
    return Sheet(np.maximum(darkness - usual, 0) * on_paper, paper + 1, borders, noise)


def _grain(darkness: np.ndarray, where: np.ndarray) -> tuple[float, float]:
    """Blank paper's usual darkness (as its level follows the grain's peaks), and the most that the
    grain adds to that."""
    sample, where = darkness[::3, ::3], where[::3, ::3]
    differences = abs(np.diff(sample, axis=0))[where[1:]]
    if not differences.size:
        return 0, 0
    deviation = float(np.percentile(differences, 30)) / 0.55  # as for normal noise
    noise = min(3 * deviation + 0.03, 0.3)
    return float(np.clip(np.percentile(sample[where], 35), 0, 2 * noise)), noise


def _desk(grey: np.ndarray, level: np.ndarray) -> np.ndarray:
    """Where the picture is far darker than the paper, or darker and rougher, unlike a shadow."""
    brightest, window = np.percentile(level, 98), max(grey.shape) // 4 + 1
    dim, depth = level < 0.75 * brightest, level.astype(np.float32) - grey
    rough = dim & (depth > 1.5 * np.median(depth[~dim]) + 4)
    regions, count = ndimage.label(dim)
    is_rough = (ndimage.mean(rough, regions, range(count + 1)) > 0.4)[regions]
    is_rough &= ndimage.uniform_filter(rough - 0.2 * dim, window) > 0  # it may run on into shadow
    return ndimage.maximum_filter((level < _DESK * brightest) | is_rough, 3)


def _at_working_size(grey: Image.Image) -> Image.Image:
    if (factor := math.ceil(_LEAST_SIDE / max(grey.size))) > 1:
        return grey.resize((factor * grey.width, factor * grey.height), Image.Resampling.BICUBIC)
    return grey.reduce(math.ceil(math.sqrt(grey.width * grey.height / _MOST_PIXELS)))


def _enlarged(values: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    return np.asarray(Image.fromarray(values).resize(size, Image.Resampling.BILINEAR))


def _is_light_on_dark(grey: Image.Image) -> bool:
    """Whether what is narrow is light. That is what a median filter removes, at each scale."""
    grey = grey.reduce(math.ceil(max(grey.size) / 200))
    values = np.asarray(grey, np.float32)
    depth = np.arange(min(grey.size) // 10 + 1)
    ends = np.concatenate([depth, -1 - depth])
    corners = float(np.median(values[np.ix_(ends, ends)]))
    if _is_framed(values, corners) or _has_a_written_sheet(values, corners):
        return False
    skew, weight = 0.0, 1.0
    while min(grey.size) >= 6:
        values = np.asarray(grey, np.float32)
        narrow = values - _median_of_five(_median_of_five(values).T).T
        # The hole in a thick 8 is narrow too, but it is as bright as the picture's corners.
        apart = abs(values - corners) + 0.1 * abs(narrow)
        skew += weight * float(np.sum(narrow * abs(narrow) * apart))
        grey, weight = grey.reduce(2), 1.8 * weight
    return skew > 0


def _is_framed(values: np.ndarray, corners: float) -> bool:
    """Whether the corners are dark only for lines along the edges, as when cut from a grid."""
    if np.median(values) < corners + 20:
        return False
    # Just inside such lines, at least two sides and three corners are blank paper.
    rows, columns = np.rint(np.outer(np.subtract(values.shape, 1), [0.11, 0.89])).astype(int)
    bright = values > 0.25 * corners + 0.75 * np.percentile(values, 60)
    sides = bright[rows][:, columns[0] : columns[1] + 1], bright[rows[0] : rows[1] + 1, columns].T
    blank_sides = np.sum([side.mean(1) > 0.9 for side in sides])
    return bool(blank_sides >= 2 and bright[np.ix_(rows, columns)].sum() >= 3)


def _has_a_written_sheet(values: np.ndarray, ground: float) -> bool:
    """Whether there is a bright four-sided area with dark strokes on it, as a note on a desk is."""
    brightest = np.percentile(values[::2, ::2], 99.5)
    if brightest < ground + 20:
        return False
    patches = ndimage.label(values > (ground + brightest) / 2)[0]
    bright = patches == np.bincount(patches.ravel(), minlength=2)[1:].argmax() + 1
    spans = bright.any(0).all() or bright.any(1).all()  # as a character that is cut close does
    if spans or bright.sum() < max(bright.size / 100, 50):
        return False
    sheet = ndimage.binary_fill_holes(bright)
    area = sheet.sum()
    convex = np.maximum.accumulate(sheet, 1) & np.maximum.accumulate(sheet[:, ::-1], 1)[:, ::-1]
    # The sides of the rectangle with the same moments. An ellipse has 1.05 times that area.
    breadth, length = np.sqrt(12 * np.linalg.eigvalsh(np.cov(np.nonzero(sheet))).clip(0))
    is_four_sided = 0.96 < area / (length * breadth + 1) < 1.015 and convex.sum() < 1.02 * area
    if not is_four_sided or breadth < max(values.shape) / 8 or bright.sum() < 0.9 * area:
        return False
    # Paper is flat right up to its edge, and a blot of ink is not.
    inside = ndimage.minimum_filter(sheet, 5)
    level = ndimage.grey_closing(values, 7)
    is_flat = np.mean(ndimage.morphological_gradient(level, 3)[inside] < 8) > 0.85
    return bool(is_flat and (level - values)[inside].max() > 15)


def _median_of_five(values: np.ndarray) -> np.ndarray:
    """Down each column. Ten times as fast as `ndimage.median_filter`."""
    rows = values[np.arange(-2, len(values) + 2).clip(0, len(values) - 1)]
    a, b, c, d, e = (rows[start : start + len(values)] for start in range(5))
    low = np.maximum(np.minimum(a, b), np.minimum(c, d))
    high = np.minimum(np.maximum(a, b), np.maximum(c, d))
    return np.clip(e, np.minimum(low, high), np.maximum(low, high))


def _darkness(seen: np.ndarray, paper: np.ndarray) -> np.ndarray:
    """As a share of the light, which a shadow does not change."""
    return (paper.astype(np.float32) - seen) / (paper + np.float32(16))


def _paper_level(grey: np.ndarray) -> np.ndarray:
    """The picture with its ink painted over, and its shadows and desk left as they are."""
    side = max(grey.shape)
    darkness = _darkness(grey, _painted_over(grey, side // 4))
    # Once the darkest marks have shown how broad the pen is, narrower shadows can be kept too.
    patches = ndimage.label(darkness > 0.35 * darkness.max())[0]
    outside = np.append(_rim(patches), 0)  # where shadows come from
    inked = (darkness > 0.65 * darkness.max()) | ~np.isin(patches, outside)
    pen = ndimage.distance_transform_cdt(np.pad(inked, 1)).max()
    return _painted_over(grey, int(np.clip(3 * pen, side // 24, side // 4)))


def _rim(values: np.ndarray) -> np.ndarray:
    return np.concatenate([values[0], values[-1], values[:, 0], values[:, -1]])


def _painted_over(grey: np.ndarray, radius: int) -> np.ndarray:
    """A morphological closing, which removes whatever is dark and narrower than its window."""
    window, inner = 2 * radius + 3, np.s_[radius + 1 : -radius - 1]
    # Padded with its own edge, what lies along that edge is broad, as a strip of desk really is.
    padded = np.pad(grey, radius + 1, "edge")
    with_strips = ndimage.grey_closing(padded, window, mode="nearest")[inner, inner]
    padded = np.pad(grey, radius + 1, constant_values=grey.max())
    without = ndimage.grey_closing(padded, window, mode="nearest")[inner, inner]

    # But in a picture that is cut close, such a strip is one stroke of a character.
    darkness = _darkness(grey, without)
    threshold = 0.5 * darkness.max()
    patches = ndimage.label(darkness > threshold, np.ones((3, 3)))[0]
    inked = _darkness(grey, with_strips) > threshold
    at_edge = np.setdiff1d(_rim(patches), 0)
    if not len(at_edge):
        return with_strips
    characters = at_edge[ndimage.mean(inked, patches, at_edge) > 0.25]
    strokes = ndimage.maximum_filter(np.isin(patches, characters), 7)
    return np.where(strokes, without, with_strips)
