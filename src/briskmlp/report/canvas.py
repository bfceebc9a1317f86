"""What every plot shares: its look, its bars, and its way into a page."""

import io
import re
import threading
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from .wording import one_line

TEXT, MUTED, LINE, ACCENT, COOL = "#1f1d1a", "#6b655a", "#e2ddd1", "#c8401a", "#2f7fb5"
VARIABLES = {TEXT: "text", MUTED: "muted", LINE: "line", ACCENT: "accent"}  # in page.css
WIDTH = 4.6  # inches: at a phone's width, a point is about a pixel
MOST_BARS = 12
# For anything that a user named, so that "$5 to $9" is not taken for mathematics.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False, "fontsize": 9}
# Matplotlib takes its SVG settings only from the whole process's `rcParams`. Two threads that
# each changed and restored them, or the warning filters, would undo each other's.
_GLOBAL_SETTINGS = threading.Lock()


class Table(NamedTuple):
    title: str
    head: Sequence[str]
    rows: Sequence[Sequence[str]]


class Panel(NamedTuple):
    """A plot, how to read it, and any numbers for which it has no room."""

    title: str
    note: str
    figure: Figure
    table: Table | None = None


def new_figure(height: float, width: float = WIDTH) -> Figure:
    return Figure((width, height), layout="constrained")


def style(axes: Axes, xlabel: str = "", ylabel: str = "", *, grid: bool = True) -> Axes:
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0, labelsize=9, labelcolor=MUTED)
    axes.set_axisbelow(True)
    for axis, label in (axes.xaxis, xlabel), (axes.yaxis, ylabel):
        axis.set_label_text(label, color=MUTED, **LITERAL)
        axis.get_offset_text().set(color=MUTED, fontsize=9)
        axis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10]))
    axes.grid(color=LINE)
    axes.grid(grid)
    return axes


def bars(names: Sequence[object], lengths: np.ndarray, values: Sequence[str]) -> Figure:
    """The first few as a list. Each name stands above its bar, where a long one has room."""
    shown = np.maximum(lengths[:MOST_BARS], 0)
    figure = new_figure(0.33 * len(shown) + 0.4)
    axes = figure.add_subplot(xlim=(0, 1), ylim=(len(shown) - 0.7, -0.7))
    axes.set_axis_off()
    rows = np.arange(len(shown))
    axes.barh(rows, 1, 0.2, color=LINE)
    axes.barh(rows, shown, 0.2, color=ACCENT)
    for row, name, value in zip(rows, names, values, strict=False):
        axes.text(0, row - 0.24, one_line(name, 44), color=TEXT, in_layout=False, **LITERAL)
        axes.text(1, row - 0.24, value, color=MUTED, ha="right", **LITERAL)
    return figure


def as_svg(figure: Figure) -> str:
    """Markup for a page, in the page's colours. Text stays text, for the browser to set."""
    file = io.StringIO()
    settings: Any = {"svg.fonttype": "none", "svg.hashsalt": "briskmlp", "svg.image_inline": True}
    with _GLOBAL_SETTINGS, matplotlib.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        unsigned = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        figure.savefig(file, format="svg", dpi=200, transparent=True, metadata=unsigned)
    svg = file.getvalue()
    svg = re.sub('<g id="[^"]*"', "<g", svg[svg.index("<svg") :])  # they repeat in every figure
    return re.sub("<[^>]*>", lambda tag: _themed(tag[0]), svg)


def _themed(tag: str) -> str:
    for colour, name in VARIABLES.items():
        tag = tag.replace(f": {colour}", f": var(--{name})")
    return tag
