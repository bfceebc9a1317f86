"""What a panel can show. Each has two forms: markup for the page, and a Matplotlib figure.

On the page, whatever bears users' names is HTML, which a browser lays out without overlaps in any
alphabet and at any width.
"""

import base64
import io
import math
from collections.abc import Iterator, Sequence
from html import escape
from typing import NamedTuple

import numpy as np
from matplotlib.colors import LinearSegmentedColormap, PowerNorm, to_rgba
from matplotlib.figure import Figure
from matplotlib.image import imsave
from rich.cells import cell_len

from .canvas import ACCENT, LINE, LITERAL, MUTED, TEXT, WIDTH, as_svg, new_figure, style
from .wording import short_names

MOST_BARS = 12
SHADES = LinearSegmentedColormap.from_list("shades", [to_rgba(ACCENT, 0.03), to_rgba(ACCENT)])
PAPER_WIDTH = 480  # pixels of A4 for a matrix's columns, beside the names of its rows


class Plot(NamedTuple):
    drawn: Figure

    def html(self) -> str:
        return as_svg(self.drawn)

    def figure(self) -> Figure:
        return self.drawn


class Bars(NamedTuple):
    """The first few of a list. Each name stands above its bar, where a long one has room."""

    names: Sequence[str]
    lengths: np.ndarray
    values: Sequence[str]

    @property
    def shares(self) -> np.ndarray:
        lengths = np.maximum(self.lengths[:MOST_BARS], 0)
        return lengths / max(lengths.max(initial=0), 1e-300)

    def html(self) -> str:
        items = (
            f"<li><span>{escape(name)}</span><span>{escape(value)}</span>"
            f'<i style="--share: {share:.1%}"></i></li>'
            for name, value, share in zip(self._names, self.values, self.shares, strict=False)
        )
        return f'<ol class="bars">{"".join(items)}</ol>'

    def figure(self) -> Figure:
        rows = np.arange(len(self.shares))
        longest = max(map(cell_len, self._names), default=0)
        figure = new_figure(0.33 * len(rows) + 0.4, max(WIDTH, 0.09 * longest + 1))
        axes = figure.add_subplot(xlim=(0, 1), ylim=(len(rows) - 0.7, -0.7))
        axes.set_axis_off()
        axes.barh(rows, 1, 0.2, color=LINE)
        axes.barh(rows, self.shares, 0.2, color=ACCENT)
        for row, name, value in zip(rows, self._names, self.values, strict=False):
            axes.text(0, row - 0.24, name, color=TEXT, in_layout=False, **LITERAL)
            axes.text(1, row - 0.24, value, color=MUTED, ha="right", **LITERAL)
        return figure

    @property
    def _names(self) -> list[str]:
        return short_names(self.names[:MOST_BARS], 110)


class ConfusionMatrix(NamedTuple):
    """A confusion matrix: a row for each actual class, and a column for each predicted one."""

    names: Sequence[object]
    counts: np.ndarray
    shares: np.ndarray  # of each row's class

    def html(self) -> str:
        """Paper cannot scroll, so there a wide matrix comes in blocks of columns."""
        whole, blocks = self._table(range(len(self.names))), list(self._blocks())
        if len(blocks) == 1:
            return f'<div class="scrolls" tabindex="0">{whole}</div>'
        return (
            '<p class="screen">It scrolls sideways where it does not fit.</p>'
            f'<div class="scrolls screen" tabindex="0">{whole}</div>'
            f'<div class="paper">{"".join(map(self._table, blocks))}</div>'
        )

    def _blocks(self) -> Iterator[list[int]]:
        ends = np.cumsum([max(17, 7 * len(str(most)) + 5) for most in self.counts.max(0)])
        blocks = (ends - 1) * math.ceil(ends[-1] / (PAPER_WIDTH - 40)) // ends[-1]
        return (np.flatnonzero(blocks == block).tolist() for block in np.unique(blocks))

    def _table(self, columns: Sequence[int]) -> str:
        names = short_names(self.names, 48)
        widest = max(map(cell_len, names))
        fit = widest <= 2 or (widest + 2) * len(names) <= 30  # across a phone, unturned
        styles = {"turned": not fit, "few": len(names) <= 6, "large": len(names) > 16}
        classes = " ".join(["matrix", *(name for name, applies in styles.items() if applies)])
        head = "".join(f'<th scope="col"><bdi>{escape(names[j])}</bdi></th>' for j in columns)
        rows = "".join(
            f'<tr><th scope="row"><bdi>{escape(name)}</bdi></th>'
            f"{''.join(self._cell(i, j) for j in columns)}</tr>\n"
            for i, name in enumerate(names)
        )
        corner = "<td>Predicted &rarr;<br>Actual &darr;</td>"
        return f'<table class="{classes}"><thead><tr>{corner}{head}</tr></thead>{rows}</table>'

    def _cell(self, i: int, j: int) -> str:
        if not (count := self.counts[i, j]):
            return "<td></td>"
        return f'<td style="--share: {math.sqrt(self.shares[i, j]):.0%}">{count}</td>'

    def figure(self) -> Figure:
        labels, size = short_names(self.names, 40), len(self.names)
        longest = 0.11 * max(map(cell_len, labels))  # inches, at most
        cell = max(0.075 * len(str(self.counts.max())) + 0.06, 0.2, min(3 / size, 0.9))
        upright = longest < cell
        side = cell * size + 0.5
        figure = new_figure(side + (0.2 if upright else longest), max(side + longest, WIDTH))
        axes = style(figure.add_subplot(), "Predicted", "Actual", grid=False)
        axes.imshow(self.shares, SHADES, PowerNorm(0.5, 0, 1), aspect="auto", interpolation="none")
        axes.set_xticks(range(size), labels, rotation=0 if upright else 90, color=TEXT, **LITERAL)
        axes.set_yticks(range(size), labels, color=TEXT, **LITERAL)
        for row, column in np.argwhere(self.counts):
            colour = "white" if self.shares[row, column] > 0.55 else TEXT
            count = axes.text(column, row, str(self.counts[row, column]), color=colour, fontsize=8)
            count.set(ha="center", va="center_baseline", in_layout=False)
        return figure


class Pictures(NamedTuple):
    colours: np.ndarray  # (pictures, height, width, 3), from 0 to 1
    captions: Sequence[Sequence[str]] = ()  # lines for each

    def html(self) -> str:
        items = []
        for i, colours in enumerate(self.colours):
            file = io.BytesIO()
            imsave(file, colours, format="png")
            source = f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"
            lines = self.captions[i] if self.captions else ()
            caption = "".join(f"<span>{escape(line)}</span>" for line in lines)
            items.append(f'<li><img alt="" src="{source}">{caption}</li>')
        return f'<ol class="pictures{" captioned" if self.captions else ""}">{"".join(items)}</ol>'

    def figure(self) -> Figure:
        """With captions, each picture has a line to its right for them."""
        count, height, width, _ = self.colours.shape
        across = 3 if self.captions else max(4, math.ceil(math.sqrt(count)))
        pitch = np.array([4.2 if self.captions else 1.08, 1.08 * height / width])
        size = pitch * [across, math.ceil(count / across)]
        inches = size * (0.75 if self.captions else WIDTH / size[0])
        figure = new_figure(inches[1], inches[0])
        axes = figure.add_subplot()
        for i, colours in enumerate(self.colours):
            x, y = pitch * divmod(i, across)[::-1]
            axes.imshow(colours, extent=(x, x + 1, y + height / width, y), interpolation="none")
            if self.captions:
                lines = "\n".join(short_names(self.captions[i], 24))
                axes.text(x + 1.1, y, lines, color=TEXT, va="top", in_layout=False, **LITERAL)
        axes.set(xlim=(0, size[0]), ylim=(size[1], 0))
        axes.set_axis_off()
        return figure


class HtmlTable(NamedTuple):
    title: str
    head: Sequence[str]
    rows: Sequence[Sequence[str]]

    def html(self) -> str:
        def row(tag: str, cells: Sequence[str]) -> str:
            return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>\n"

        classes, hint = "list", ""
        if len(self.rows) > MOST_BARS:
            classes, hint = "list long", '<span class="screen">: scroll for all</span>'
        return (
            f"<h3>{self.title} ({len(self.rows):,}{hint})</h3>"
            f'<div class="{classes}" tabindex="0"><table>'
            f"<thead>{row('th', self.head)}</thead>"
            f"{''.join(row('td', cells) for cells in self.rows)}</table></div>"
        )


class Panel(NamedTuple):
    """A chart, how to read it, and any numbers for which it has no room."""

    title: str
    note: str
    chart: Plot | Bars | ConfusionMatrix | Pictures
    table: HtmlTable | None = None
    wide: bool = False


Panels = Iterator[tuple[str, Panel]]
