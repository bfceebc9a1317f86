"""What an image model looks for, and the pictures that fooled it."""

from typing import Any

import numpy as np
from matplotlib.colors import LinearSegmentedColormap

from briskmlp.models.evaluation import Evaluation
from briskmlp.models.model import Model
from briskmlp.report.canvas import ACCENT, COOL, TEXT
from briskmlp.report.charts import Panel, Panels, Pictures
from briskmlp.report.wording import counted, one_line, percent, short_names

MOST_UNITS, MOST_MISTAKES = 64, 15
PAPER = "#f4f1eb"
SIGNED = LinearSegmentedColormap.from_list("signed", [COOL, PAPER, ACCENT])
INK = LinearSegmentedColormap.from_list("ink", [PAPER, TEXT])


def image_panels(evaluation: Evaluation) -> Panels:
    if evaluation.truth.ndim == 1 and (evaluation.answers.predicted != evaluation.truth).any():
        yield "mistakes", _mistakes(evaluation)
    yield "weights", _weights(evaluation.model)


def _weights(model: Model) -> Panel:
    network = model.networks[0]
    weights = network.parameters.weights[0] * network.input_scales
    if integers := model.members[0].integers:
        weights = integers.inputs.on_raw_columns(weights)
    units = weights[np.argsort(-np.linalg.norm(weights, axis=1), kind="stable")[:MOST_UNITS]]
    units = 0.5 + units / np.maximum(2 * np.abs(units).max(1, keepdims=True), 1e-30)
    note = "What each unit looks for: ink on red raises its input, and ink on blue lowers it."
    chart = Pictures(_colours(model, units, SIGNED))
    if units.shape[1] == chart.colours[0].size:
        note = "The colours that each unit looks for. Grey makes no difference to it."
    if len(weights) > MOST_UNITS:
        note += f" The {MOST_UNITS} units with the largest weights, of {len(weights):,}."
    if len(model.networks) > 1:
        note += f" From the first of {len(model.networks)} networks."
    return Panel("First layer's weights", note, chart)


def _mistakes(evaluation: Evaluation) -> Panel:
    truth, files, (said, confidence, *_) = evaluation.truth, evaluation.files, evaluation.answers
    names = [*short_names(evaluation.model.classes_, 60), "an unknown class"]
    wrong = np.flatnonzero(said != truth)
    rows = wrong[np.argsort(-confidence[wrong], kind="stable")[:MOST_MISTAKES]]
    captions = [
        [f"is {names[truth[row]]}", f"said {names[said[row]]}", f"{percent(confidence[row])} sure"]
        + ([] if files is None or files[row] is None else [one_line(files[row])])
        for row in rows
    ]
    chart = Pictures(_colours(evaluation.model, evaluation.raw[rows] / 255, INK), captions)
    note = f"{len(rows)} of {counted(len(wrong), 'mistake')}. Some may be wrongly labelled."
    return Panel("Most confident mistakes", note, chart, wide=True)


def _colours(model: Model, rows: np.ndarray, shades: LinearSegmentedColormap) -> np.ndarray:
    """For values from 0 to 1, laid out as raw rows are. Colour pictures keep their own."""
    encoder: Any = model.encoder
    pixels = rows.reshape(-1, *encoder.shape).clip(0, 1)
    return pixels if pixels.ndim == 4 else shades(pixels)[..., :3]
