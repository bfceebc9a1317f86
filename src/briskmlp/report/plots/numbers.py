"""How a regression's predictions lie against the truth."""

import math

import numpy as np

from briskmlp.models.evaluation import Evaluation
from briskmlp.report.canvas import ACCENT, LITERAL, MUTED, TEXT, new_figure, plain_numbers, style
from briskmlp.report.charts import HtmlTable, Panel, Panels, Plot
from briskmlp.report.wording import amount, one_line, short_names

MOST_POINTS, MOST_TARGETS = 3000, 6


def number_panels(evaluation: Evaluation) -> Panels:
    count, targets = evaluation.truth.shape
    rows = np.random.default_rng(0).choice(count, min(count, MOST_POINTS), replace=False)
    actual = evaluation.truth[rows, :MOST_TARGETS]
    predicted = evaluation.answers.predicted[rows, :MOST_TARGETS]
    name = one_line(evaluation.model.target, 30) if len(evaluation.model.targets) == 1 else "value"
    titles = short_names(evaluation.model.output_names[:MOST_TARGETS], 16)
    part = f" A sample of {MOST_POINTS:,} rows." if count > MOST_POINTS else ""
    part += f" The first {MOST_TARGETS} of {targets:,} targets." if targets > MOST_TARGETS else ""

    plot = _scatter(actual, predicted, titles, (f"Actual {name}", f"Predicted {name}"), slope=1)
    note = "Perfect predictions would lie on the line."
    yield "predictions", Panel("Predicted against actual", note + part, plot)

    labels = f"Predicted {name}", "Actual less predicted"
    plot = _scatter(predicted, actual - predicted, titles, labels)
    note = "A curve is a pattern that the model missed. A funnel is error that varies in size."
    table = _target_table(evaluation) if targets > 1 else None
    yield "residuals", Panel("Errors (residuals)", note + part, plot, table)


def _target_table(evaluation: Evaluation) -> HtmlTable:
    names = short_names(evaluation.model.output_names, 200)
    rows = [
        [names[i], amount(np.sqrt((errors**2).mean())), amount(np.abs(errors).mean())]
        for i, errors in enumerate((evaluation.truth - evaluation.answers.predicted).T)
    ]
    return HtmlTable("Every target", ["Target", "RMSE", "MAE"], rows)


def _scatter(
    xs: np.ndarray, ys: np.ndarray, titles: list[str], labels: tuple[str, str], slope: int = 0
) -> Plot:
    """A plot for each column, with a line of that slope through the origin."""
    count, targets = xs.shape
    across = min(targets, 2)
    down = math.ceil(targets / across)
    figure = new_figure(3.8 if targets == 1 else 1.9 * down + 0.3)
    crowded = count > 500
    area, alpha = (8 / across, 0.3) if crowded else (16 / across, 0.6)
    for i, (x, y) in enumerate(zip(xs.T, ys.T, strict=True)):
        axes = style(figure.add_subplot(down, across, i + 1))
        axes.scatter(x, y, area, color=ACCENT, alpha=alpha, linewidths=0, rasterized=crowded)
        if slope:  # the same range both ways
            axes.update_datalim(np.column_stack([y, x]))
        axes.axline((x[0], slope * x[0]), slope=slope, color=TEXT, linewidth=0.8)
        plain_numbers(axes.xaxis, 42 if across == 1 else 16)
        plain_numbers(axes.yaxis)
        if targets > 1:
            axes.set_title(titles[i], color=TEXT, **LITERAL)
    figure.supxlabel(labels[0], color=MUTED, **LITERAL)
    figure.supylabel(labels[1], color=MUTED, **LITERAL)
    return Plot(figure)
