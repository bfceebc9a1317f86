"""Which columns a model leans on, and how its answer moves with each."""

from typing import Any

import numpy as np
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from briskmlp.checks import as_dense
from briskmlp.data.tables.columns.column import Kind
from briskmlp.models.evaluation import Evaluation
from briskmlp.models.model import Model
from briskmlp.report.canvas import ACCENT, COOL, TEXT, legend, new_figure, plain_numbers, style
from briskmlp.report.charts import MOST_BARS, Bars, HtmlTable, Panel, Panels, Plot
from briskmlp.report.importance import Importance, partial_dependence, permutation_importance
from briskmlp.report.wording import amount, counted, decimals, one_line, percent, short_names

MOST_EFFECTS, MOST_LEVELS, POINTS = 4, 8, 25
COLOURS = ACCENT, COOL, TEXT  # a line for each of the outputs that move most
CHANGES = {
    "log_loss": ("log loss rises", decimals),
    "rmse": ("the typical error (RMSE) grows, in the target's units,", amount),
    "accuracy": ("accuracy falls", decimals),
}


def column_panels(evaluation: Evaluation) -> Panels:
    model, importance = evaluation.model, permutation_importance(evaluation)
    names = short_names(model.encoder.names, 200)
    yield "importance", _importance(importance, names)
    matter = importance.columns[importance.losses.mean(1) > 0][:MOST_EFFECTS]
    effects = (_effect(evaluation, column, names[column]) for column in matter)
    for rank, panel in enumerate(filter(None, effects), 1):
        yield f"effect_{rank}", panel


def _importance(importance: Importance, names: list[str]) -> Panel:
    score, columns, losses, rows = importance
    (change, show), means = CHANGES[score], losses.mean(1)
    ranked, values = [names[column] for column in columns], list(map(show, means))
    note = (
        f"The longer its bar, the more the model relies on a column: this is how much {change} "
        f"when it is shuffled, from {counted(losses.shape[1], 'shuffle')} of {rows:,} rows. "
        "Columns that say the same thing hide each other."
    )
    if len(columns) < len(names):
        note += (
            f" Of {len(names):,} columns, the {len(columns)} "
            "most correlated with the model's answers were measured."
        )
    table = None
    if len(columns) > MOST_BARS:
        note += f" These are the top {MOST_BARS}."
        cells = list(zip(ranked, values, strict=True))
        table = HtmlTable("Every column measured", ["Column", "Importance"], cells)
    return Panel("Importance of each column", note, Bars(ranked, means, values), table)


def _effect(evaluation: Evaluation, column: int, name: str) -> Panel | None:
    """None for a column whose values cannot be put in order or named."""
    model, schema = evaluation.model, evaluation.model.encoder.schema
    cells = evaluation.raw[:: len(evaluation.truth) // 20_000 + 1][:, [column]]
    cells = as_dense(cells).ravel().astype(float)
    cells, kind = cells[~np.isnan(cells)], model.encoder.kinds[column]
    if kind.coded:
        values, counts = np.unique(cells[cells >= 0], return_counts=True)
        values = values[np.argsort(-counts, kind="stable")[:MOST_LEVELS]]
    elif kind.ordered and len(cells):
        values = np.unique(np.quantile(cells, np.linspace(0.02, 0.98, POINTS), method="nearest"))
        values = values if len(values) > 1 else np.unique(cells)[[0, -1]]
    else:
        return None
    if len(set(values)) < 2:
        return None
    answers = partial_dependence(evaluation, column, values)
    moving = np.argsort(-np.ptp(answers, axis=0), kind="stable")[: len(COLOURS)]
    if schema and kind.coded:
        moving, levels = moving[:1], schema.levels[schema.used[column].name]
        labels = [levels[int(code)] or "(missing)" for code in values]
        chart: Any = _level_bars(model, labels, answers[:, moving[0]])
    else:
        chart = _lines(model, name, kind, values, answers, np.sort(moving))
    note = (
        f"The mean {_subject(model, moving)} if every row had this value and kept its others. This "
        "is the model's habit, and no proof of cause."
    )
    if kind.coded and len(counts) > len(values):
        note += f" The {len(values)} commonest of {len(counts):,} values."
    return Panel(f"How the answer moves with {one_line(name, 80)}", note, chart)


def _output_names(model: Model) -> list[str]:
    classes: Any = model.task.explained_classes
    return short_names(classes if model.task.is_exclusive else model.output_names, 36)


def _subject(model: Model, outputs: np.ndarray) -> str:
    is_number, names = not model.task.has_classes, _output_names(model)
    if len(outputs) > 1:
        some = f", for the {len(outputs)} that move most," if len(names) > len(outputs) else ""
        return ("prediction" if is_number else "probability") + some
    if is_number:
        return f"prediction of {names[outputs[0]]}" if model.targets or names[1:] else "prediction"
    return f"probability of “{names[outputs[0]]}”"


def _level_bars(model: Model, labels: list[str], answers: np.ndarray) -> Bars:
    order, show = np.argsort(-answers), percent if model.task.has_classes else amount
    lengths = answers[order] - min(answers.min(), 0)
    return Bars([labels[i] for i in order], lengths, list(map(show, answers[order])))


def _lines(
    model: Model, name: str, kind: Kind, values: np.ndarray, answers: np.ndarray, shown: np.ndarray
) -> Plot:
    is_number, figure = not model.task.has_classes, new_figure(2.9)
    axes = style(
        figure.add_subplot(), one_line(name, 36), "Prediction" if is_number else "Probability"
    )
    xs = (values * 86_400).astype("datetime64[s]") if kind.calendar else values
    marker, names = "o" if len(values) < 12 else "", _output_names(model)
    lines = [
        axes.plot(xs, answers[:, output], color=colour, marker=marker, markersize=4)[0]
        for output, colour in zip(shown, COLOURS, strict=False)
    ]
    if kind.calendar:
        axes.set_xlabel("")  # its place is taken by the part of the date that all ticks share
        axes.xaxis.set_major_locator(locator := AutoDateLocator(minticks=3, maxticks=7))
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    else:
        plain_numbers(axes.xaxis, whole=not (values % 1).any())
    if is_number:
        plain_numbers(axes.yaxis)
    else:
        axes.set_ylim(0, min(1.02, 1.15 * answers[:, shown].max() + 1e-4))
        axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    if len(lines) > 1:
        figure.set_figheight(2.9 + 0.2 * len(lines))
        legend(axes, dict(zip((names[i] for i in shown), lines, strict=True)))
    return Plot(figure)
