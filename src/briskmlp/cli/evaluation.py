"""`briskmlp evaluate`."""

from pathlib import Path

from ..formats.loading import load_image_model, load_model
from ..models.outputs import Classes
from ..models.recipe import Choices
from ..models.scores import Evaluation
from . import show
from .files import check_writable
from .sources import is_images, read_for


def evaluate(
    path: Path, sources: list[str], choices: Choices, report: Path | None, as_json: bool
) -> None:
    check_writable(report, [path, *sources], (".html", ".htm"))
    model = load_image_model(path) if is_images(sources) else load_model(path)
    data = read_for(model, sources, "test", choices)
    evaluation = Evaluation(model, data.raw, data.targets)
    scored_on = (
        f"{len(data.targets):,} rows of {', '.join(Path(source).name for source in sources)}"
    )
    one_class_each = isinstance(model.outputs, Classes) and not model.outputs.multilabel
    if not as_json:
        show.scores(evaluation, scored_on)
        show.confusion(evaluation)
    elif one_class_each:
        matrix = {"classes": model.classes_.tolist(), "confusion": evaluation.confusion().tolist()}
        show.as_json(evaluation.scores() | matrix)
    else:
        show.as_json(evaluation.scores())
    write_report(evaluation, report, path.name, scored_on)


def write_report(evaluation: Evaluation, report: Path | None, title: str, scored_on: str) -> None:
    if report:
        from ..report.page import write_page

        write_page(evaluation, report, title=title, scored_on=scored_on)
        show.note(f"Wrote {report}")
