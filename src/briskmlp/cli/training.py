"""`briskmlp train`."""

import time
from pathlib import Path

from numpy.random import default_rng

from briskmlp.formats.loading import load_image_model, load_model
from briskmlp.models.evaluation import Evaluation
from briskmlp.models.fitting import Fitting, resumed
from briskmlp.models.model import Data
from briskmlp.models.tables.choices import Choices
from briskmlp.report.wording import counted
from briskmlp.training.settings import Settings

from . import show
from .evaluation import write_report
from .files import HTML, check_writable, choose_files
from .progress import run_with_progress
from .sources import check_unseen, is_images, new_fitting, read_for

MOST_SCORED = 20_000  # rows, where none were held out


def train(
    sources: list[str],
    settings: Settings,
    choices: Choices,
    output: Path | None,
    test: str | None,
    resume: bool,
    report: Path | None,
    as_json: bool,
) -> None:
    files, tests = choose_files(sources[0], output, resume), [test] if test else []
    check_writable(files.output, sources + tests)
    check_writable(report, [*sources, *tests, files.output, files.start], HTML)
    if test:
        check_unseen(test, sources)
    if files.start:
        model = (load_image_model if is_images(sources) else load_model)(files.start)
        show.note(f"{'Finishing' if model.unfinished else 'Going on from'} {files.start}")
        finishing = files.start if model.unfinished else None
        fitting = resumed(model, read_for(model, sources, "train", choices), settings)
    else:
        fitting, finishing = new_fitting(sources, settings, choices), None
    model = fitting.model
    # The test data is read now, so that a fault in it costs no training.
    tested = read_for(model, tests, "test", choices) if test else None
    began = time.perf_counter()
    run_with_progress(fitting, files.checkpoint)
    seconds = time.perf_counter() - began
    model.save(files.output)
    for checkpoint in (files.checkpoint, finishing):
        if checkpoint and checkpoint != files.output:
            checkpoint.unlink(missing_ok=True)

    results = _evaluations(fitting, tested)
    last, last_scored_on = list(results.values())[-1]
    if as_json:
        scores = {name: evaluation.scores() for name, (evaluation, _) in results.items()}
        facts = {
            "model": str(files.output),
            "seconds": seconds,
            "loss": fitting.loss,
            "epochs": fitting.epochs,
            "held_out_unseen": model.held_out_unseen,
        }
        show.as_json(list(scores.values())[-1] | facts | scores)
    else:
        for evaluation, scored_on in results.values():
            show.scores(evaluation, scored_on)
        print(f"Trained in {seconds:.1f} s. Saved {files.output}")
    write_report(last, report, files.output.name, last_scored_on)


def _evaluations(fitting: Fitting, tested: Data | None) -> dict[str, tuple[Evaluation, str]]:
    """By their keys in the JSON, each with words for what it scores. The fairest is last."""
    model, data, results = fitting.model, fitting.data, {}
    unit = model.encoder.unit
    if held_out := fitting.evaluation:
        caveat = "" if model.held_out_unseen else ", which earlier training may have seen"
        results["validation"] = held_out, counted(len(held_out.truth), f"held-out {unit}") + caveat
    elif not tested:
        seen = Evaluation(model, data.raw, data.targets).sample(MOST_SCORED, default_rng(0))
        rows = counted(len(seen.truth), f"training {unit}")
        results["training"] = seen, f"{rows} (none were held out)"
    if tested:
        test = Evaluation(model, tested.raw, tested.targets)
        results["test"] = test, counted(len(test.truth), f"test {unit}")
    return results
