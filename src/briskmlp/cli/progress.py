"""Running a training while someone watches: the progress bar, and checkpoints."""

import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

import numpy as np

from briskmlp.models.fitting import Fit
from briskmlp.models.tasks.thresholds import RARE

from . import notes
from .files import Files

CHECKPOINT_SECONDS = 5
RUN_PER_SAVE = 50  # a large model trains for so many times as long as its checkpoint took


def run_with_progress(fitting: Fit, files: Files | None) -> None:
    """Ctrl-C or SIGTERM writes the checkpoint, and ends the command with the usual status."""
    notes.note(f"Training {fitting.title}")
    due = time.monotonic() + CHECKPOINT_SECONDS

    def tick() -> None:
        nonlocal due
        if signals:
            raise KeyboardInterrupt
        update()
        if files and (began := time.monotonic()) > due:
            _save(fitting, files)
            ended = time.monotonic()
            due = ended + max(CHECKPOINT_SECONDS, RUN_PER_SAVE * (ended - began))

    # L-BFGS has no tick until its end.
    with _signals(deferred=fitting.settings.optimizer != "lbfgs") as signals:
        try:
            with _display(fitting) as update:
                fitting.run(tick)
                update()
        except KeyboardInterrupt:
            if files and _save(fitting, files):
                notes.note(f"Interrupted. Saved {files.checkpoint}; add --resume to finish it.")
            if signal.SIGTERM in signals:
                raise SystemExit(128 + signal.SIGTERM) from None
            raise


@contextmanager
def _signals(deferred: bool) -> Iterator[list[int]]:
    """Collects them, so that a run can stop at a tick, where its state is whole. A second one
    interrupts at once."""
    caught: list[int] = []

    def handle(number: int, _: object) -> None:
        caught.append(number)
        if len(caught) > 1 or not deferred:
            raise KeyboardInterrupt

    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in signal.SIGINT, signal.SIGTERM:
                if signal.getsignal(number) not in (signal.SIG_IGN, None):
                    stack.callback(signal.signal, number, signal.signal(number, handle))
        yield caught


def _save(fitting: Fit, files: Files) -> bool:
    try:
        files.save_checkpoint(fitting.model)
    except OSError as error:  # no reason to throw the run away
        notes.warn(f"no checkpoint: {error}")
        return False
    return True


def _status(fitting: Fit) -> str:
    history, targets = fitting.history, fitting.data.targets
    words = f"{fitting.progress:4.0%}  loss {fitting.loss:.4f}"
    if not history.validation_score:
        return words
    # Where one class has most of the rows, accuracy is high whatever has been learned.
    if targets.ndim == 1 and np.bincount(targets + 1).max() > (1 - RARE) * len(targets):
        return f"{words}  validation loss {history.validation_loss[-1]:.4f}"
    return f"{words}  validation {fitting.model.task.score_name} {history.validation_score[-1]:.3f}"


@contextmanager
def _display(fitting: Fit) -> Iterator[Callable[[], None]]:
    """A bar on a terminal. In a log, a line for each fifth of the run."""
    if not sys.stderr.isatty():
        shown = 0

        def log() -> None:
            nonlocal shown
            if (fifths := int(fitting.progress * 5)) > shown:
                shown = fifths
                notes.note(_status(fitting))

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
