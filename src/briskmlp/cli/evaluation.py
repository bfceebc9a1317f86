"""`briskmlp evaluate`."""

from pathlib import Path

from briskmlp.formats.loading import load_image_model, load_model
from briskmlp.models.evaluation import Evaluation
from briskmlp.models.tables.choices import Choices
from briskmlp.report.wording import counted

from . import show
from .files import HTML, check_writable
from .sources import is_images, read_for


def evaluate(
    path: Path, sources: list[str], choices: Choices, report: Path | None, as_json: bool
) -> None:
    check_writable(report, [path, *sources], HTML)
    model = load_image_model(path) if is_images(sources) else load_model(path)
    data = read_for(model, sources, "test", choices)
    evaluation = Evaluation(model, data.raw, data.targets)
    names = ", ".join(Path(source).name or source for source in sources)
    scored_on = f"{counted(len(data.targets), 'row')} of {names}"
    one_class_each = data.targets.ndim == 1
    if as_json:
        results = evaluation.scores()
        if one_class_each:
            results["classes"] = model.classes_.tolist()
            results["confusion"] = evaluation.confusion().tolist()
        show.as_json(results)
    else:
        show.scores(evaluation, scored_on)
        if one_class_each:
            show.confusion(evaluation)
    write_report(evaluation, report, path.name, scored_on)


def write_report(evaluation: Evaluation, report: Path | None, title: str, scored_on: str) -> None:
    if report:
        from briskmlp.report.page import write_page

        write_page(evaluation, report, title=title, scored_on=scored_on)
        show.note(f"Wrote {report}")
