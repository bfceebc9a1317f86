"""`briskmlp train`."""

import time
from dataclasses import replace
from pathlib import Path

from numpy.random import default_rng

from briskmlp.formats.loading import load_image_model, load_model
from briskmlp.models.evaluation import Evaluation
from briskmlp.models.fitting import Fit
from briskmlp.models.model import Data
from briskmlp.models.resuming import resumed
from briskmlp.models.tables.choices import Choices
from briskmlp.report.scorecard import Scorecard
from briskmlp.report.wording import counted
from briskmlp.training.settings import Settings

from . import notes, show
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
    about_the_data = list(notes.said)
    began = time.perf_counter()
    run_with_progress(fitting, files.checkpoint)
    seconds = time.perf_counter() - began
    model.save(files.output)
    for checkpoint in (files.checkpoint, finishing):
        if checkpoint and checkpoint != files.output:
            checkpoint.unlink(missing_ok=True)

    cards = _scorecards(fitting, tested)
    if as_json:
        scores = {name: card.results for name, card in cards.items()}
        facts = {
            "model": str(files.output),
            "seconds": seconds,
            "loss": fitting.loss,
            "epochs": fitting.epochs,
            "held_out_unseen": model.held_out_unseen,
        }
        show.as_json(list(scores.values())[-1] | facts | scores)
    else:
        for card in cards.values():
            show.scores(card)
        print(f"Trained in {seconds:.1f} s. Saved {files.output}")
    write_report(list(cards.values()), report, files.output.name, about_the_data)


def _scorecards(fitting: Fit, tested: Data | None) -> dict[str, Scorecard]:
    """By their keys in the JSON. The fairest is last."""
    model, data, results = fitting.model, fitting.data, {}
    unit = model.encoder.unit
    caveat = "" if model.held_out_unseen else ", which earlier training may have seen"
    held_out = [
        Scorecard(each, counted(len(each.truth), f"held-out {unit}") + caveat, case)
        for case, each in fitting.evaluations.items()
    ]
    if held_out:
        results["validation"] = replace(held_out[0], others=tuple(held_out[1:]))
    elif not tested:
        seen = Evaluation(model, data.raw, data.targets, files=data.files)
        seen = seen.sample(MOST_SCORED, default_rng(0))
        rows = counted(len(seen.truth), f"training {unit}")
        results["training"] = Scorecard(seen, f"{rows} (none were held out)")
    if tested:
        test = Evaluation(model, tested.raw, tested.targets, files=tested.files)
        results["test"] = Scorecard(test, counted(len(test.truth), f"test {unit}"))
    return results
