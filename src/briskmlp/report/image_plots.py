"""What an image model looks for, and the pictures that fooled it."""

import math

import numpy as np
from matplotlib.colors import Colormap, LinearSegmentedColormap
from matplotlib.figure import Figure

from briskmlp.models.evaluation import Evaluation
from briskmlp.models.model import Model

from .canvas import ACCENT, COOL, LITERAL, MUTED, TEXT, WIDTH, Panel, new_figure
from .wording import counted, one_line, percent

MOST_UNITS, MOST_MISTAKES, MISTAKES_ACROSS = 64, 15, 5
PAPER = "#f4f1eb"
SIGNED = LinearSegmentedColormap.from_list("signed", [COOL, PAPER, ACCENT])
INK = LinearSegmentedColormap.from_list("ink", [PAPER, TEXT])


def weights_panel(model: Model, shape: tuple[int, int]) -> Panel:
    network = model.networks[0]
    weights = network.parameters.weights[0] * network.input_scales
    units = weights[np.argsort(-np.linalg.norm(weights, axis=1), kind="stable")[:MOST_UNITS]]
    units = 0.5 + units / np.maximum(2 * np.abs(units).max(1, keepdims=True), 1e-30)
    across = max(4, math.ceil(math.sqrt(len(units))))
    note = "Ink on red raises a unit's input, and ink on blue lowers it."
    if len(weights) > MOST_UNITS:
        note += f" The {MOST_UNITS} units with the largest weights, of {len(weights):,}."
    if len(model.networks) > 1:
        note += f" From the first of {len(model.networks)} networks."
    return Panel("First layer's weights", note, _grid(units.reshape(-1, *shape), across, SIGNED))


def mistakes_panel(evaluation: Evaluation, shape: tuple[int, int]) -> Panel | None:
    names, truth = evaluation.model.classes_, evaluation.truth
    said, confidence = evaluation.answers.predicted, evaluation.answers.confidence
    wrong = np.flatnonzero(said != truth)
    if not len(wrong):
        return None
    rows = wrong[np.argsort(-confidence[wrong], kind="stable")[:MOST_MISTAKES]]
    pictures = evaluation.raw[rows].reshape(-1, *shape) / 255
    figure = _grid(pictures, MISTAKES_ACROSS, INK, caption=0.7)
    axes = figure.axes[0]
    for i, row in enumerate(rows):
        down, across = divmod(i, MISTAKES_ACROSS)
        actual = one_line(names[truth[row]], 8) if truth[row] >= 0 else "unknown"
        lines = [
            (f"is {actual}", TEXT),
            (f"said {one_line(names[said[row]], 6)}", ACCENT),
            (percent(confidence[row]), MUTED),
        ]
        for line, (text, colour) in enumerate(reversed(lines)):
            foot, lift = (across + 0.46, down + 1), (0, 11 + 10.5 * line)
            axes.annotate(
                text, foot, lift, textcoords="offset points", ha="center", color=colour, **LITERAL
            )
    note = f"{len(rows)} of {counted(len(wrong), 'mistake')}, with how sure the model was."
    return Panel("Most confident mistakes", note, figure)


def _grid(pictures: np.ndarray, across: int, shades: Colormap, caption: float = 0) -> Figure:
    """Values from 0 to 1, a picture in each unit square, with room below it in picture widths."""
    count, height, width = pictures.shape
    down, gap = math.ceil(count / across), max(1, round(0.08 * width))
    below = gap + round(caption * width)
    padding = (0, down * across - count), (0, below), (0, gap)
    cells = np.pad(pictures.astype(float), padding, constant_values=np.nan)
    sheet = np.block([list(row) for row in np.split(cells, down)])
    figure = new_figure(WIDTH * sheet.shape[0] / sheet.shape[1])
    axes = figure.add_subplot()
    axes.set_axis_off()
    aspect, extent = (height + below) / (width + gap), (0, across, down, 0)
    axes.imshow(sheet, shades, vmin=0, vmax=1, aspect=aspect, extent=extent, interpolation="none")
    return figure
