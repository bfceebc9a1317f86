"""Which classes a model gets right, what it takes the others for, and how sure it is."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from briskmlp.models.evaluation import Evaluation
from briskmlp.report.canvas import ACCENT, MUTED, TEXT, legend, new_figure, style
from briskmlp.report.charts import MOST_BARS, Bars, ConfusionMatrix, HtmlTable, Panel, Panels, Plot
from briskmlp.report.wording import counted, decimals, one_line, percent, short_names
from briskmlp.training import metrics

FEW_CLASSES, MOST_CLASSES = 12, 64  # a matrix that is read at a glance; one that is shown whole
EXCERPT = 30  # classes shown of a larger one
MOST_POINTS, BINS = 400, 10


def class_panels(evaluation: Evaluation) -> Panels:
    task = evaluation.model.task
    answers, truth = evaluation.answers, evaluation.truth
    yield from _confusion_panels(evaluation)
    if task.is_binary:
        name = f"“{one_line(task.classes[task.positive], 40)}”"
        yield from _probability_panels(evaluation, name)
    elif len(task.classes) > 2:
        right = answers.predicted == truth
        yield "calibration", _calibration(right, answers.confidence, "the answer was right")


def label_panels(evaluation: Evaluation) -> Panels:
    """For a multi-label model."""
    model, said, actual = evaluation.model, evaluation.answers.predicted, evaluation.truth > 0
    names = short_names(model.output_names, 200)
    table, f1 = _class_table("Label", names, (said & actual).sum(0), actual.sum(0), said.sum(0))
    order = np.argsort(f1)[: np.isfinite(f1).sum()]
    chart = Bars([names[i] for i in order], f1[order], list(map(decimals, f1[order])))
    yield "labels", Panel("F1 of each label", "The weakest first. 1 is perfect.", chart, table)
    yield from _probability_panels(evaluation, "a label")


def _confusion_panels(evaluation: Evaluation) -> Panels:
    names, counts = short_names(evaluation.model.classes_, 200), evaluation.confusion()
    pairs = metrics.commonest_confusions(counts)
    note = "A row for each actual class, shaded by the share of it that got each answer."
    shown = np.arange(len(names))
    if len(names) > MOST_CLASSES:
        shown = _most_confused(pairs)
        note += f" These are the {len(shown)} most confused of {len(names):,} classes."
    if unknown := int((evaluation.truth < 0).sum()):
        note += (
            f" Left out, and scored as wrong: {counted(unknown, 'row')} "
            "of classes that the model does not know."
        )
    said = np.bincount(evaluation.answers.predicted, minlength=len(names))
    table, _ = _class_table("Class", names, counts.diagonal(), counts.sum(1), said)
    note += " Precision is how often that answer is right, and recall how much of it is found."
    cells = counts[np.ix_(shown, shown)]
    shares = cells / np.maximum(counts.sum(1)[shown, None], 1)
    matrix = ConfusionMatrix([names[i] for i in shown], cells, shares)
    yield "confusion", Panel("Confusion matrix", note, matrix, table, wide=len(names) > 10)
    if len(names) > FEW_CLASSES and len(pairs):
        pairs = pairs[:MOST_BARS]
        sizes = counts[*pairs.T]
        short = short_names(names, 44)
        # Words, since an arrow between two right-to-left names would point backwards.
        labels = [f"{short[a]} taken for {short[b]}" for a, b in pairs]
        chart = Bars(labels, sizes, [f"{size:,}" for size in sizes])
        note = "The actual class, what it was taken for, and how many times."
        yield "confused_pairs", Panel("Commonest confusions", note, chart)


def _class_table(
    kind: str, names: Sequence[str], right: np.ndarray, actual: np.ndarray, said: np.ndarray
) -> tuple[HtmlTable, np.ndarray]:
    """With each class's F1, which is NaN for one that is neither present nor predicted."""
    with np.errstate(invalid="ignore"):
        precision, recall, f1 = right / said, right / actual, 2 * right / (actual + said)
    rows = [
        [name, f"{count:,}", *("n/a" if np.isnan(x) else percent(x) for x in shares)]
        for name, count, *shares in zip(names, actual, precision, recall, strict=True)
    ]
    return HtmlTable(f"Every {kind.lower()}", [kind, "Rows", "Precision", "Recall"], rows), f1


def _most_confused(pairs: np.ndarray) -> np.ndarray:
    """The classes of the first pairs, made up with the first classes if those are too few."""
    ranked = dict.fromkeys([*pairs.ravel().tolist(), *range(EXCERPT)])
    return np.sort(list(ranked)[:EXCERPT])


def _probability_panels(evaluation: Evaluation, positive: str) -> Panels:
    task = evaluation.model.task
    actual, p = task.is_positive(evaluation.truth).ravel(), evaluation.answers.positive.ravel()
    if actual.any():
        _, precision, recall = metrics.precision_recall_curve(actual, p)
        points = np.unique(recall.searchsorted(np.linspace(0, 1, MOST_POINTS + 1)[1:]))
        axes = _unit_square("Recall: the share that is caught", "Precision: flags that are right")
        axes.plot(recall[points], precision[points], color=ACCENT, clip_on=False)
        axes.axhline(actual.mean(), color=MUTED, linestyle=":", label="Flagging at random")
        flagged = task.is_positive(evaluation.answers.predicted).ravel()
        if flagged.any():
            right, caught, _ = metrics.precision_recall_f1(actual, flagged)
            axes.plot(caught, right, "o", color=TEXT, clip_on=False, label="This model's threshold")
        note = f"A lower threshold catches {positive} more often, at the cost of more false alarms."
        yield "precision_recall", Panel("Precision against recall", note, Plot(legend(axes)))
    yield "calibration", _calibration(actual, p, f"{positive} was true")


def _calibration(happened: np.ndarray, p: np.ndarray, event: str) -> Panel:
    """Bins are narrow where the model is unsure, or nearly all of them would sit at 0 and 1."""
    order = np.argsort(p, kind="stable")
    happened, p = happened[order], p[order]
    mass = np.cumsum(p * (1 - p) + 0.01)
    count = np.clip(mass[-1] // 3, 2, BINS)  # each bin has rows enough to show something
    bins = np.minimum(mass / mass[-1] * count, count - 1).astype(int)[p.searchsorted(p)]
    sizes = np.bincount(bins)
    said, seen = (np.bincount(bins, x)[sizes > 0] / sizes[sizes > 0] for x in (p, happened))
    axes = _unit_square("Probability given", "How often it came true")
    axes.plot([0, 1], [0, 1], color=MUTED, linestyle=":", label="Perfect")
    axes.plot(said, seen, "o-", color=ACCENT, markersize=4, clip_on=False, label="This model")
    note = (
        f"How often {event}, among rows given much the same probability of it. Below the line, "
        "the probabilities are too high."
    )
    return Panel("Calibration: do the probabilities come true?", note, Plot(legend(axes)))


def _unit_square(xlabel: str, ylabel: str) -> Axes:
    axes = style(new_figure(3.4).add_subplot(xlim=(0, 1), ylim=(0, 1)), xlabel, ylabel)
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
    return axes
