"""`briskmlp train`."""

import time
from dataclasses import replace
from pathlib import Path

from numpy.random import default_rng

from briskmlp.cli import notes, show
from briskmlp.cli.files import HTML, check_output, check_replaceable, choose_files
from briskmlp.cli.progress import run_with_progress
from briskmlp.cli.sources import is_images, new_fitting, read_for
from briskmlp.formats.blueprint import Blueprint
from briskmlp.formats.loading import load_image_model, load_model
from briskmlp.models.evaluation import Evaluation
from briskmlp.models.fitting import Fit
from briskmlp.models.model import Data
from briskmlp.models.resuming import resumed, resumed_choices
from briskmlp.models.small.distillation import within_budget
from briskmlp.models.small.footprint import footprint
from briskmlp.models.tables.choices import Choices
from briskmlp.models.unseen import trained_on
from briskmlp.report.scorecard import Scorecard
from briskmlp.report.wording import counted, printable
from briskmlp.training.settings import Settings

from .evaluation import write_report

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
    began: float,
) -> None:
    """`began` is when the command did, by `time.monotonic`."""
    files, tests = choose_files(sources[0], output, resume), [test] if test else []
    check_output(files.output, sources + tests)
    check_replaceable(files.output)
    check_output(report, [*sources, *tests, files.output, files.start], HTML)
    if is_images(sources) and choices != Choices():
        raise ValueError("--target, --drop and the other flags for tables are not for images")
    if files.start:
        model = (load_image_model if is_images(sources) else load_model)(files.start)
        notes.note(f"{'Finishing' if model.unfinished else 'Going on from'} {files.start}")
        choices = resumed_choices(model, choices, settings)
        data = read_for(model, sources, "train", choices)
        read = time.monotonic()
        fitting = resumed(model, data, settings)
    else:
        fitting = new_fitting(sources, settings, choices)
        read = fitting.began
    fitting.began -= read - began  # a time limit also counts the time that reading the data took
    fitting.model.choices = None if fitting.model.encoder.takes_pictures else choices
    fitting = within_budget(fitting)
    # The test data is read now, so that a fault in it costs no training.
    tested, caveats = _read_unseen(fitting, test, choices) if test else (None, ())
    about_the_data = list(notes.said)
    run_with_progress(fitting, files)
    seconds = time.monotonic() - read
    files.save(model := fitting.model)

    cards, needs = _scorecards(fitting, tested), footprint(model)
    if caveats:
        cards["test"] = replace(cards["test"], warnings=(*cards["test"].warnings, *caveats))
        if as_json:
            notes.note(*caveats)
    if as_json:
        scores = {name: card.results for name, card in cards.items()}
        facts = {
            "model": str(files.output),
            "seconds": seconds,
            "loss": fitting.loss,
            "epochs": fitting.epochs,
            "held_out_unseen": model.held_out_unseen,
        }
        if needs:
            facts |= {"flash_bytes": needs.flash, "ram_bytes": needs.ram}
        if fitting.unrestricted:
            facts["unrestricted"] = fitting.unrestricted.scores()
        show.as_json(list(scores.values())[-1] | facts | scores)
    else:
        for card in cards.values():
            show.scores(card)
        if needs:
            print(f"Its C header needs {needs}.")
            if reason := Blueprint.of(model).why_double:
                print(f"Its inputs and outputs are double: {printable(reason)}.")
        print(f"Trained in {seconds:.1f} s. Saved {files.output}")
    del fitting  # its copies of the table would lie under the report's
    write_report(list(cards.values()), report, files.output.name, about_the_data)


def _read_unseen(fitting: Fit, test: str, choices: Choices) -> tuple[Data, tuple[str, ...]]:
    """The test rows that are not also trained on, and a caveat if there were others."""
    data, unit = read_for(fitting.model, [test], "test", choices), fitting.model.encoder.unit
    seen = trained_on(data, fitting.data)
    if seen.all():
        raise ValueError(
            f"{test} is trained on, and has no test part: each {unit} of it is also a training "
            f"{unit}. Give --test other data"
        )
    if not seen.any():
        return data, ()
    copies = counted(int(seen.sum()), f"test {unit}")
    return data.take(~seen), (f"Left out of this score: {copies} that the training data has too.",)


def _scorecards(fitting: Fit, tested: Data | None) -> dict[str, Scorecard]:
    """By their keys in the JSON. The fairest is last."""
    model, data, results = fitting.model, fitting.data, {}
    unit = model.encoder.unit
    caveat = "" if model.held_out_unseen else ", which earlier training may have seen"
    held_out = [
        Scorecard(each, counted(len(each.truth), f"held-out {unit}") + caveat, case)
        for case, each in fitting.evaluations.items()
    ]
    if fitting.unrestricted:
        small = f"in {fitting.settings.max_kb:g} KB"
        held_out[0] = replace(held_out[0], case=f"{held_out[0].case} {small}".lstrip())
        held_out.append(Scorecard(fitting.unrestricted, held_out[0].scored_on, "unrestricted"))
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
