"""Running a training while someone watches: the progress bar, and checkpoints."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ..models.fitting import Fitting
from ..models.outputs import Classes
from . import show

CHECKPOINT_SECONDS = 5


def run_with_progress(fitting: Fitting, checkpoint: Path | None) -> None:
    """Ctrl-C writes the checkpoint and goes on up."""
    networks, recipe = fitting.model.networks, fitting.recipe
    sizes = "-".join(map(str, networks[0].sizes[len(networks) > 1 :]))
    subject = (
        f"a {sizes} network" if len(networks) == 1 else f"{len(networks)} networks of {sizes} units"
    )
    show.note(f"Training {subject} with {recipe.optimizer} for {recipe.epochs:,} epochs")
    due = time.monotonic() + CHECKPOINT_SECONDS

    def tick() -> None:
        nonlocal due
        update()
        if checkpoint and (began := time.monotonic()) > due:
            _save(fitting, checkpoint)
            due = time.monotonic() + max(CHECKPOINT_SECONDS, 50 * (time.monotonic() - began))

    try:
        with _display(fitting) as update:
            fitting.run(tick)
            update()
    except KeyboardInterrupt:
        if checkpoint and _save(fitting, checkpoint):
            show.note(f"Interrupted. Saved {checkpoint}; add --resume to finish the run.")
        raise


def _save(fitting: Fitting, checkpoint: Path) -> bool:
    try:
        fitting.model.save(checkpoint)
    except OSError as error:  # no reason to throw the run away
        show.note(f"warning: no checkpoint: {error}")
        return False
    return True


def _status(fitting: Fitting) -> str:
    epochs = fitting.recipe.epochs or 1
    epoch = min(fitting.epochs + 1, epochs)
    words = f"{fitting.progress:4.0%}  epoch {epoch}/{epochs}  loss {fitting.loss:.4f}"
    for score in fitting.model.history.validation_score[-1:]:
        is_classes = isinstance(fitting.model.outputs, Classes)
        words += (
            f"  validation accuracy {score:.2%}" if is_classes else f"  validation R2 {score:.3f}"
        )
    return words


@contextmanager
def _display(fitting: Fitting) -> Iterator[Callable[[], None]]:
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
