"""Drawing made-up strokes as glyphs."""

import numpy as np
from PIL import Image, ImageDraw

from briskmlp.data.catalogue import Style
from briskmlp.models.glyphs import Shape, restyle

_SIDE = 60  # strokes are drawn this large and then reduced, for smooth edges


def draw(strokes: list[np.ndarray], pen: float, style: Style, shape: Shape) -> np.ndarray:
    """Strokes through points (x, y) of any scale, with a pen that is a share of their extent."""
    points, width = np.vstack(strokes), round(pen * _SIDE)
    scale = (_SIDE - width) / max(np.ptp(points, axis=0).max(), 1e-9)
    canvas = Image.new("L", (_SIDE + 2, _SIDE + 2))
    drawing = ImageDraw.Draw(canvas)
    for stroke in strokes:
        line = ((stroke - points.min(0)) * scale + width / 2 + 1).tolist()
        drawing.line(line, 255, width)
        for point in line:
            drawing.circle(point, (width - 1) / 2, 255)
    return restyle(np.asarray(canvas), style, shape)


def rounded(points: np.ndarray) -> np.ndarray:
    """A stroke with its corners cut twice (Chaikin 1974)."""
    if len(points) <= 2:
        return points
    for _ in range(2):
        starts, ends = points[:-1], points[1:]
        cuts = np.stack([0.75 * starts + 0.25 * ends, 0.25 * starts + 0.75 * ends], 1)
        points = np.vstack([points[:1], cuts.reshape(-1, 2)[1:-1], points[-1:]])
    return points
