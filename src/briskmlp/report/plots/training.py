"""How training went."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from briskmlp.models.model import Model
from briskmlp.report.canvas import ACCENT, COOL, MUTED, legend, new_figure, plain_numbers, style
from briskmlp.report.charts import Panel, Panels, Plot


def training_panels(model: Model) -> Panels:
    history = model.history
    # Of an ensemble of designs, the history is the leading one's.
    mean = " The mean of several networks." if len(model.networks) > 1 else ""
    if history.loss:
        note = "How wrong the model was as it learned. Lower is better."
        if history.validation_loss:
            note += " A validation loss that climbs is a sign of overfitting."
        figure = _curves(model, "Loss", history.loss, history.validation_loss)
        yield "loss", Panel("Loss during training", note + mean, Plot(figure))
    if history.validation_score:
        name = model.task.score_name
        figure = _curves(model, name[0].upper() + name[1:], [], history.validation_score)
        if name == "accuracy":
            axes = figure.axes[0]
            axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
            axes.yaxis.set_major_formatter(PercentFormatter(1))
            axes.set_ylim(top=min(axes.get_ylim()[1], 1.005))
        note = "On rows held out to steer training, which may be easier than new ones."
        note += " Higher is better."
        yield "validation", Panel(f"Validation {name}", note + mean, Plot(figure))


def _curves(model: Model, name: str, training: list[float], validation: list[float]) -> Figure:
    history, figure = model.history, new_figure(2.9)
    timed = len(history.epochs) == len(history.loss) and any(history.epochs)
    times = np.array(history.epochs) if timed else np.arange(len(history.loss)) + 1
    axes = style(figure.add_subplot(), "Epoch" if timed else "Check", name)
    for label, colour, curve in ("Training", COOL, training), ("Validation", ACCENT, validation):
        if count := min(len(curve), len(times)):
            marker = "o" if count < 5 else ""
            axes.plot(times[:count], curve[:count], color=colour, marker=marker, label=label)
    if model.settings and model.settings.keep_best and len(history.validation_error) == len(times):
        best = times[np.argmin(history.validation_error)]
        axes.axvline(best, color=MUTED, linestyle=":", linewidth=1, label="Kept")
    plain_numbers(axes.xaxis)
    plain_numbers(axes.yaxis)
    return legend(axes)
