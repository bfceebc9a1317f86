"""Running a training while someone watches: the progress bar, and checkpoints."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from briskmlp.models.fitting import Fit

from . import show

CHECKPOINT_SECONDS = 5
RUN_PER_SAVE = 50  # a large model trains for so many times as long as its checkpoint took


def run_with_progress(fitting: Fit, checkpoint: Path | None) -> None:
    """Ctrl-C writes the checkpoint and goes on up."""
    show.note(f"Training {fitting.title}")
    due = time.monotonic() + CHECKPOINT_SECONDS

    def tick() -> None:
        nonlocal due
        update()
        if checkpoint and (began := time.monotonic()) > due:
            _save(fitting, checkpoint)
            ended = time.monotonic()
            due = ended + max(CHECKPOINT_SECONDS, RUN_PER_SAVE * (ended - began))

    try:
        with _display(fitting) as update:
            fitting.run(tick)
            update()
    except KeyboardInterrupt:
        if checkpoint and _save(fitting, checkpoint):
            show.note(f"Interrupted. Saved {checkpoint}; add --resume to finish the run.")
        raise


def _save(fitting: Fit, checkpoint: Path) -> bool:
    try:
        fitting.model.save(checkpoint)
    except OSError as error:  # no reason to throw the run away
        show.note(f"warning: no checkpoint: {error}")
        return False
    return True


def _status(fitting: Fit) -> str:
    words = f"{fitting.progress:4.0%}  epoch {fitting.epochs + 1}  loss {fitting.loss:.4f}"
    if not (scores := fitting.model.history.validation_score):
        return words
    return f"{words}  validation {fitting.model.task.score_name} {scores[-1]:.3f}"


@contextmanager
def _display(fitting: Fit) -> Iterator[Callable[[], None]]:
    """A bar on a terminal. In a log, a line for each fifth of the run."""
    if not sys.stderr.isatty():
        shown = 0

        def log() -> None:
            nonlocal shown
            if (fifths := int(fitting.progress * 5)) > shown:
                shown = fifths
                show.note(_status(fitting))

        yield log
        return
    from rich import progress
    from rich.console import Console

    parts = (
        progress.BarColumn(20),
        progress.TimeRemainingColumn(),
        progress.TextColumn("{task.description}"),
    )
    with progress.Progress(*parts, console=Console(stderr=True), auto_refresh=False) as bar:
        task = bar.add_task("", total=1)
        yield lambda: bar.update(
            task, completed=fitting.progress, description=_status(fitting), refresh=True
        )
