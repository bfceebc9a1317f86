"""Which classes a model gets right, and what it takes the others for."""

from collections.abc import Iterator

import numpy as np
from matplotlib.colors import LinearSegmentedColormap, PowerNorm, to_rgba
from matplotlib.figure import Figure

from briskmlp.models.evaluation import Evaluation

from .canvas import ACCENT, LITERAL, MOST_BARS, TEXT, WIDTH, Panel, Table, bars, new_figure, style
from .confusions import commonest_confusions
from .wording import counted, decimals, one_line, percent

FEW_CLASSES, MOST_CLASSES = 12, 64  # a matrix that fits a phone; one that is shown whole
EXCERPT, MOST_COUNTS = 30, 400  # classes shown of a larger one; cells that show their number
SHADES = LinearSegmentedColormap.from_list("shades", [to_rgba(ACCENT, 0.03), to_rgba(ACCENT)])


def class_panels(evaluation: Evaluation) -> Iterator[tuple[str, Panel]]:
    names, counts = evaluation.model.classes_, evaluation.confusion()
    pairs = commonest_confusions(counts)
    note = "A row for each actual class, shaded by the share of it that got each answer."
    shown = np.arange(len(names))
    if len(names) > MOST_CLASSES:
        shown = _most_confused(pairs)
        note += f" These are the {len(shown)} most confused of {len(names):,} classes."
    if strangers := int((evaluation.truth < 0).sum()):
        note += (
            f" Left out, and scored as wrong: {counted(strangers, 'row')} "
            "of classes that the model does not know."
        )
    said = np.bincount(evaluation.answers.predicted, minlength=len(names))
    table, _ = _class_table("Class", names, counts.diagonal(), counts.sum(1), said)
    yield "confusion", Panel("Confusion matrix", note, _matrix(counts, shown, names), table)
    if len(names) > FEW_CLASSES and len(pairs):
        pairs = pairs[:MOST_BARS]
        sizes = counts[*pairs.T]
        labels = [f"{one_line(names[a], 20)} → {one_line(names[b], 20)}" for a, b in pairs]
        figure = bars(labels, sizes / sizes[0], [f"{size:,}" for size in sizes])
        note = "The actual class, what it was taken for, and how many times."
        yield "confused_pairs", Panel("Commonest confusions", note, figure)


def label_panel(evaluation: Evaluation) -> Panel:
    """For a multi-label model."""
    names, said, actual = (
        evaluation.model.classes_,
        evaluation.answers.predicted,
        evaluation.truth > 0,
    )
    table, f1 = _class_table("Label", names, (said & actual).sum(0), actual.sum(0), said.sum(0))
    order = np.argsort(f1)[: np.isfinite(f1).sum()]
    labels = [f"Label {name}" for name in names[order]]
    figure = bars(labels, f1[order], list(map(decimals, f1[order])))
    return Panel("F1 of each label", "The weakest first. A perfect score is 1.", figure, table)


def _class_table(
    kind: str, names: np.ndarray, right: np.ndarray, actual: np.ndarray, said: np.ndarray
) -> tuple[Table, np.ndarray]:
    """With each class's F1, which is NaN for one that is neither present nor predicted."""
    with np.errstate(invalid="ignore"):
        precision, recall, f1 = right / said, right / actual, 2 * right / (actual + said)
    rows = [
        [one_line(name), f"{count:,}", *("n/a" if np.isnan(x) else percent(x) for x in shares)]
        for name, count, *shares in zip(names, actual, precision, recall, strict=True)
    ]
    return Table(f"Every {kind.lower()}", [kind, "Rows", "Precision", "Recall"], rows), f1


def _most_confused(pairs: np.ndarray) -> np.ndarray:
    """The classes of the first pairs, made up with the first classes if those are too few."""
    ranked = dict.fromkeys([*pairs.ravel().tolist(), *range(EXCERPT)])
    return np.sort(list(ranked)[:EXCERPT])


def _matrix(counts: np.ndarray, shown: np.ndarray, names: np.ndarray) -> Figure:
    cells, size, few = counts[np.ix_(shown, shown)], len(shown), len(shown) <= FEW_CLASSES
    shares = cells / np.maximum(counts.sum(1)[shown, None], 1)
    labels = [one_line(name, 14 if few else 22) for name in names[shown]]
    longest = 0.075 * max(map(len, labels))  # inches, roughly
    width = WIDTH if few else max(WIDTH, 0.185 * size + longest + 0.5)
    side = width - longest - 0.5
    cell = side / size
    upright = longest < cell
    height = min(side, 0.9 * size) + (0.6 if upright else longest + 0.5)
    figure = new_figure(height, width)
    axes = style(figure.add_subplot(), "Predicted", "Actual", grid=False)
    axes.imshow(shares, SHADES, PowerNorm(0.5, 0, 1), aspect="auto", interpolation="none")
    axes.set_xticks(range(size), labels, rotation=0 if upright else 90, color=TEXT, **LITERAL)
    axes.set_yticks(range(size), labels, color=TEXT, **LITERAL)
    points = min(11, 100 * cell / max(len(str(cells.max())), 2.6))
    too_few = np.sort(cells, None)[-MOST_COUNTS] if cells.size > MOST_COUNTS else 0
    for row, column in np.argwhere(cells > too_few):
        colour = "white" if shares[row, column] > 0.55 else TEXT
        count = axes.text(column, row, str(cells[row, column]), color=colour, fontsize=points)
        count.set(ha="center", va="center_baseline", in_layout=False)
    return figure
