"""The report as one HTML file that needs nothing else."""

import os
from collections.abc import Sequence
from html import escape
from importlib.resources import files
from typing import Any

from briskmlp.atomic import replacing
from briskmlp.models.evaluation import Evaluation
from briskmlp.models.images.encoder import ImageEncoder
from briskmlp.models.model import Model
from briskmlp.models.tasks import Classification

from .canvas import WIDTH, Panel, Table, as_svg
from .panels import evaluate, panels
from .wording import counted, one_line, score_rows

POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def write_report(trained: Any, X: Any, y: Any, path: str | os.PathLike[str]) -> None:
    """Write an HTML page about a model, fitted estimator or network, scored on X and y."""
    evaluation = evaluate(trained, X, y)
    model = evaluation.model
    unit = "picture" if isinstance(model.encoder, ImageEncoder) else "row"
    title = f"Predicting {model.target}" if model.target else "Model report"
    write_page(evaluation, path, title=title, scored_on=counted(len(evaluation.truth), unit))


def write_page(
    evaluation: Evaluation, path: str | os.PathLike[str], *, title: str, scored_on: str
) -> None:
    """`scored_on` is a phrase such as "178 held-out rows"."""
    # Wide panels go last, so that the others pair up.
    found = sorted(panels(evaluation).items(), key=lambda item: _is_wide(item[1]))
    page = f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<title>{_text(title)}</title>
<style>{files(__package__).joinpath("page.css").read_text("utf-8")}</style>
<header><h1>{_text(title)}</h1><p>{_summary(evaluation.model)}</p></header>
<main>
{_scores(evaluation, scored_on)}
{"".join(_section(name, panel) for name, panel in found)}
</main>
<footer>Made with briskmlp</footer>
</html>
"""
    with replacing(path) as file:
        file.write(page.encode())


def _text(words: str) -> str:
    return escape(one_line(words))


def _summary(model: Model) -> str:
    inputs, outputs, hidden = model.encoder, model.task, model.networks[0].sizes[1:-1]
    if isinstance(inputs, ImageEncoder):
        takes = "{} &times; {} pixels".format(*inputs.shape[::-1])
    else:
        takes = counted(inputs.width, "column")
    if not isinstance(outputs, Classification):
        gives = counted(outputs.width, "number")
    elif outputs.multilabel:
        gives = counted(outputs.width, "label")
    else:
        gives = counted(len(outputs.classes), "class", "classes")
    units = f"{' + '.join(map(str, hidden))} hidden units" if hidden else "no hidden layer"
    return f"From {takes} to {gives}, by {counted(len(model.networks), 'network')} with {units}"


def _scores(evaluation: Evaluation, scored_on: str) -> str:
    tiles = "".join(
        f"<div><dt>{name}</dt><dd><b>{value}</b>{usual and f'baseline {usual}'}</dd></div>"
        for name, value, usual in score_rows(evaluation.scores())
    )
    outputs = evaluation.model.task
    if not isinstance(outputs, Classification):
        note = "The baseline always answers with the mean."
    elif outputs.multilabel:
        note = "A row is right only if all its labels are. The baseline gives the usual ones."
    else:
        note = "The baseline always answers with the commonest class."
    return (
        f'<section id="scores" class="wide"><h2>Scores on {_text(scored_on)}</h2>'
        f"<dl>{tiles}</dl><p>{note}</p></section>"
    )


def _is_wide(panel: Panel) -> bool:
    return panel.figure.get_figwidth() > 1.3 * WIDTH


def _section(name: str, panel: Panel) -> str:
    """On a narrow screen a wide plot scrolls, and is not shrunk out of sight."""
    wide, points = _is_wide(panel), round(72 * panel.figure.get_figwidth())
    scrolling = f' tabindex="0" style="--least: {points}px"' if wide else ""
    return (
        f'<section id="{name}" class="{"wide" if wide else "narrow"}"><h2>{_text(panel.title)}</h2>'
        f'<figure aria-label="{_text(panel.title)}"{scrolling}>{as_svg(panel.figure)}</figure>'
        f"<p>{_text(panel.note)}</p>{_table(panel.table) if panel.table else ''}</section>\n"
    )


def _table(table: Table) -> str:
    def row(tag: str, cells: Sequence[str]) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>\n"

    return (
        f"<details><summary>{table.title} ({len(table.rows):,})</summary><div><table>"
        f"{row('th', table.head)}{''.join(row('td', cells) for cells in table.rows)}"
        "</table></div></details>"
    )
