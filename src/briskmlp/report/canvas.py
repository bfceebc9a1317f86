"""What every plot shares: its look, its axes, and its way into a page."""

import io
import math
import re
import threading
import warnings
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis, YAxis
from matplotlib.figure import Figure
from matplotlib.ticker import FixedFormatter, FixedLocator, MaxNLocator

TEXT, MUTED, LINE, ACCENT, COOL = "#1f1d1a", "#6b655a", "#e2ddd1", "#c8401a", "#2f7fb5"
VARIABLES = {TEXT: "text", MUTED: "muted", LINE: "line", ACCENT: "accent"}  # in page.css
WIDTH = 4.6  # inches: at a phone's width, a point is about a pixel
UNITS = {0: "", 3: "k", 6: "M", 9: "B", 12: "T"}
SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
# For anything that a user named, so that "$5 to $9" is not taken for mathematics.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False, "fontsize": 10}
# Matplotlib takes its SVG settings only from the whole process's `rcParams`. Two threads that
# each changed and restored them, or the warning filters, would undo each other's.
_GLOBAL_SETTINGS = threading.Lock()


def new_figure(height: float, width: float = WIDTH) -> Figure:
    return Figure((width, height), layout="constrained")


def style(axes: Axes, xlabel: str = "", ylabel: str = "", *, grid: bool = True) -> Axes:
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0, labelsize=10, labelcolor=MUTED)
    axes.tick_params("x", pad=8)  # clear of the lowest label of y
    axes.set_axisbelow(True)
    for axis, label in (axes.xaxis, xlabel), (axes.yaxis, ylabel):
        axis.set_label_text(label, color=MUTED, **LITERAL)
        axis.get_offset_text().set(color=MUTED, fontsize=10)
        axis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10]))
    axes.grid(color=LINE)
    axes.grid(grid)
    return axes


def legend(axes: Axes, named: dict[str, Any] | None = None) -> Figure:
    """Below the plot. Lines that users `named` get a row each, as a browser may set them wider."""
    figure: Any = axes.figure
    look: Any = {"frameon": False, "fontsize": 10, "labelcolor": TEXT}
    if named:
        box = figure.legend(named.values(), named.keys(), loc="outside lower left", **look)
        for text in box.get_texts():
            text.set(**LITERAL)
    else:
        figure.legend(loc="outside lower center", ncols=3, **look)
    return figure


def plain_numbers(axis: Axis, letters: int = 42, whole: bool = False) -> None:
    """Once all is plotted: ticks as people write them, as many as fit in so many `letters`."""
    for bins in range(6, 0, -1):
        locator = MaxNLocator(bins, steps=[1, 2, 5, 10], integer=whole)
        low, high = axis.get_view_interval()
        ticks = np.asarray(locator.tick_values(low, high))
        labels = tick_labels(ticks)
        inside = ((ticks >= low) & (ticks <= high)).sum()
        if isinstance(axis, YAxis) or (max(map(len, labels)) + 2) * inside <= letters:
            break
    axis.set_major_locator(FixedLocator(ticks.tolist()))
    axis.set_major_formatter(FixedFormatter(labels))


def tick_labels(ticks: np.ndarray) -> list[str]:
    """For evenly spaced numbers: 2.5M, and never a "1e6" in a corner."""
    largest, step = np.abs(ticks).max(), ticks[1] - ticks[0]
    power = 3 * int(np.log10(largest) // 3)
    if -6 <= power <= 12 and (largest < 1e5 or step < 10.0 ** (power - 2)):
        power = 0
    unit = UNITS.get(power, "\N{MULTIPLICATION SIGN}10" + str(power).translate(SUPERSCRIPTS))
    digits = max(0, math.ceil(power - np.log10(step) - 1e-3))
    commas = "," if largest >= 1e4 else ""  # a year has none
    return [f"{x / 10.0**power:z{commas}.{digits}f}{unit}" if x else "0" for x in ticks]


def as_svg(figure: Figure) -> str:
    """Markup for a page, in the page's colours. Text stays text, for the browser to set."""
    file = io.StringIO()
    settings: Any = {"svg.fonttype": "none", "svg.hashsalt": "briskmlp", "svg.image_inline": True}
    unsigned = dict.fromkeys(["Creator", "Date", "Format", "Type"])
    # Matplotlib warns of characters that its own font lacks, but the browser's fonts will be used.
    quietly = warnings.catch_warnings(action="ignore", category=UserWarning)
    with _GLOBAL_SETTINGS, matplotlib.rc_context(settings), quietly:
        figure.savefig(file, format="svg", dpi=200, transparent=True, metadata=unsigned)
    svg = file.getvalue()
    svg = re.sub('<g id="[^"]*"', "<g", svg[svg.index("<svg") :])  # they repeat in every figure
    return re.sub("<[^>]*>", lambda tag: _themed(tag[0]), svg)


def _themed(tag: str) -> str:
    for colour, name in VARIABLES.items():
        tag = tag.replace(f": {colour}", f": var(--{name})")
    return tag
