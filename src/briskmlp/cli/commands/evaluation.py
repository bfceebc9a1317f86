"""`briskmlp evaluate`."""

from dataclasses import replace
from pathlib import Path

from briskmlp.cli import notes, show
from briskmlp.cli.files import HTML, check_output
from briskmlp.cli.sources import is_images, read_for
from briskmlp.formats.loading import load_image_model, load_model
from briskmlp.models.evaluation import Evaluation
from briskmlp.models.tables.choices import Choices
from briskmlp.report.scorecard import Scorecard
from briskmlp.report.wording import counted


def evaluate(
    path: Path,
    sources: list[str],
    choices: Choices,
    report: Path | None,
    as_json: bool,
    threshold: float | None,
) -> None:
    check_output(report, [path, *sources], HTML)
    model = load_image_model(path) if is_images(sources) else load_model(path)
    if threshold is not None:
        model.threshold = threshold
    data = read_for(model, sources, "test", choices)
    evaluation = Evaluation(model, data.raw, data.targets, files=data.files)
    names = ", ".join(Path(source).name or source for source in sources)
    card = Scorecard(evaluation, f"{counted(len(data.targets), model.encoder.unit)} of {names}")
    one_class_each = data.targets.ndim == 1
    if as_json:
        results = dict(card.results)
        if one_class_each:
            results["classes"] = model.classes_.tolist()
            results["confusion"] = evaluation.confusion().tolist()
        show.as_json(results)
    else:
        show.scores(card)
        if one_class_each:
            show.confusion(evaluation)
    write_report([card], report, path.name, notes.said)


def write_report(cards: list[Scorecard], report: Path | None, name: str, said: list[str]) -> None:
    """Of the last card, with the others beside it, every warning so far, and the notes `said`."""
    if report:
        from briskmlp.report.page import write_page

        *earlier, card = cards
        others = [*card.others, *(each for other in earlier for each in (other, *other.others))]
        card = replace(card, others=tuple(others), warnings=(*notes.warned, *card.warnings))
        write_page(card, report, model_name=name, notes=said)
        notes.note(f"Wrote {report}")
