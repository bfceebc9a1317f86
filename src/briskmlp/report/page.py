"""The report as one HTML file that needs nothing else."""

import os
from collections.abc import Sequence
from html import escape
from importlib.resources import files
from typing import Any

from briskmlp.atomic import replacing
from briskmlp.models.model import Model

from .charts import Panel
from .panels import panels, score
from .scorecard import Scorecard
from .wording import counted, listing, one_line, printable

POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def write_report(trained: Any, X: Any, y: Any, path: str | os.PathLike[str]) -> None:
    """Write one HTML page of a model's scores and plots.

    Args:
        trained: A `Model`, a fitted estimator or a `Network`.
        X: Rows or pictures that it was not trained on, as `predict` takes them.
        y: Their true answers: (rows,), or (rows, targets).
        path: The file to write.
    """
    write_page(score(trained, X, y), path)


def write_page(
    card: Scorecard,
    path: str | os.PathLike[str],
    *,
    model_name: str = "",
    notes: Sequence[str] = (),
) -> None:
    """`notes` are what the terminal said about the data, and are shown as they were there."""
    model = card.evaluation.model
    title = _text(_title(model))
    page = f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<title>{title}</title>
<style>{files(__package__).joinpath("page.css").read_text("utf-8")}</style>
<header><h1>{title}</h1><p>{_text(_summary(model, model_name))}</p></header>
<main>
{_caveats(card)}{_scores(card)}
{"".join(_section(name, panel) for name, panel in panels(card).items())}{_notes(notes)}
</main>
<footer>Made with briskmlp</footer>
</html>
"""
    with replacing(path) as file:
        file.write(page.encode())


def _text(words: str) -> str:
    return escape(one_line(words))


def _title(model: Model) -> str:
    if model.targets:
        return f"Predicting {listing(model.targets, 4, 80)}"
    labels = listing(model.classes_, 10, 100) if model.task.is_exclusive else ""
    subject = f"Predicting {model.task.summary}"
    if model.encoder.takes_pictures:
        subject = f"Recognising a picture as {model.task.summary}"
    return f"{subject}: {labels}" if 0 < len(labels) <= 50 else subject


def _summary(model: Model, name: str) -> str:
    networks = counted(len(model.networks), "neural network")
    return f"{name or 'The model'} is {networks}, and takes {model.encoder.summary}."


def _caveats(card: Scorecard) -> str:
    caveats = card.caveats + [
        f"On {other.heading}: {text}"
        for other in card.others
        for text in other.caveats
        if text not in card.caveats
    ]
    items = "".join(f"<li>{escape(text)}</li>" for text in caveats)
    if not items:
        return ""
    return f'<section id="caveats" class="wide"><h2>Take care</h2><ul>{items}</ul></section>'


def _scores(card: Scorecard) -> str:
    tiles = "".join(
        f"<div><dt>{name}</dt><dd><b>{value}</b>{usual and f'baseline {usual}'}</dd>"
        f"<dd>{escape(meaning)}</dd></div>"
        for name, value, usual, meaning in card.scores
    )
    findings = "".join(f'<p class="finding">{escape(text)}</p>' for text in card.findings)
    return (
        f'<section id="scores" class="wide"><h2>Scores on {escape(card.heading)}</h2>'
        f"{findings}<dl>{tiles}</dl><p>{card.baseline}</p></section>"
    )


def _section(name: str, panel: Panel) -> str:
    return (
        f'<section id="{name}" class="{"wide" if panel.wide else "narrow"}">'
        f"<h2>{_text(panel.title)}</h2><p>{_text(panel.note)}</p>"
        f'<figure aria-label="{_text(panel.title)}">{panel.chart.html()}</figure>'
        f"{panel.table.html() if panel.table else ''}</section>\n"
    )


def _notes(notes: Sequence[str]) -> str:
    if not (text := escape(printable("\n".join(notes)))):
        return ""
    return f'<section id="notes" class="wide"><h2>The data</h2><pre>{text}</pre></section>'
