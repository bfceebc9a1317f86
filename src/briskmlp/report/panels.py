"""The plots that suit a model, for the page and as Matplotlib figures."""

from typing import Any

from matplotlib.figure import Figure

from briskmlp.models.evaluation import Evaluation
from briskmlp.models.images.encoder import ImageEncoder
from briskmlp.models.model import Model
from briskmlp.models.tasks import Classification
from briskmlp.models.wrapping import as_model
from briskmlp.network.network import Network

from .canvas import MOST_BARS, TEXT, Panel, Table, bars
from .class_plots import class_panels, label_panel
from .image_plots import mistakes_panel, weights_panel
from .importance import permutation_importance
from .number_plots import number_panels
from .training_plots import training_panels
from .wording import counted, decimals, one_line

CHANGES = {"log_loss": "log loss rises", "r2": "R² falls", "accuracy": "accuracy falls"}


def figures(trained: Any, X: Any, y: Any) -> dict[str, Figure]:
    """The report's plots by name, for a model, fitted estimator or network scored on X and y."""
    found = panels(evaluate(trained, X, y))
    for panel in found.values():
        panel.figure.set_figheight(panel.figure.get_figheight() + 0.3)
        panel.figure.suptitle(panel.title, color=TEXT, fontsize=11)
    return {name: panel.figure for name, panel in found.items()}


def evaluate(trained: Any, X: Any, y: Any) -> Evaluation:
    model = getattr(trained, "model_", trained)
    if not isinstance(model, Model | Network):
        raise ValueError(
            "a report needs a Model, a Network or a fitted briskmlp estimator, "
            f"and this {type(trained).__name__} is none of them"
        )
    return Evaluation.of(as_model(model), X, y)


def panels(evaluation: Evaluation) -> dict[str, Panel]:
    model = evaluation.model
    inputs, outputs = model.encoder, model.task
    found = dict(training_panels(model))
    if not isinstance(outputs, Classification):
        found.update(number_panels(evaluation))
    elif outputs.multilabel:
        found["labels"] = label_panel(evaluation)
    else:
        found.update(class_panels(evaluation))
    if isinstance(inputs, ImageEncoder):
        if evaluation.truth.ndim == 1 and (mistakes := mistakes_panel(evaluation, inputs.shape)):
            found["mistakes"] = mistakes
        found["weights"] = weights_panel(model, inputs.shape)
    elif len(evaluation.truth) > 1 and len(getattr(outputs, "classes", ())) != 1:
        # Shuffling changes nothing for a single row, or for a single class.
        found["importance"] = _importance_panel(evaluation, inputs.names)
    return found


def _importance_panel(evaluation: Evaluation, names: list[str]) -> Panel:
    score, columns, losses, rows = permutation_importance(evaluation)
    means, repeats = losses.mean(1), losses.shape[1]
    ranked, values = [one_line(names[column]) for column in columns], [*map(decimals, means)]
    note = (
        f"How much {CHANGES[score]} when a column is shuffled, from {counted(repeats, 'shuffle')} "
        f"of {rows:,} rows. Columns that say the same thing hide each other."
    )
    if len(columns) < len(names):
        note += (
            f" Of {len(names):,} columns, the {len(columns)} "
            "most correlated with the model's answers were measured."
        )
    if len(columns) > MOST_BARS:
        note += f" These are the top {MOST_BARS}."
    head = ["Column", "Importance"]
    table = Table("Every column measured", head, list(zip(ranked, values, strict=True)))
    figure = bars(ranked, means / max(means[0], 1e-12), values)
    return Panel("Importance of each column", note, figure, table)
