"""`briskmlp draw`."""

import contextlib
from pathlib import Path

from briskmlp import __version__
from briskmlp.cli import notes
from briskmlp.cli.pictures import new_fitting
from briskmlp.cli.progress import run_with_progress
from briskmlp.data.downloads import cache_folder
from briskmlp.formats.loading import load_image_model
from briskmlp.models.model import Model
from briskmlp.training.settings import Settings
from briskmlp.web import serve


def draw(path: Path | None, port: int, open_browser: bool, drawings: Path) -> None:
    model = load_image_model(path) if path else _default_model()
    notes.note("The page is at this address. Ctrl-C stops it.")
    serve(model, drawings.resolve(), port=port, open_browser=open_browser)


def _default_model() -> Model:
    """From the cache or, if it is missing or damaged there, newly trained."""
    path = cache_folder() / f"digits-{__version__}.safetensors"
    with contextlib.suppress(OSError, ValueError):
        return load_image_model(path)
    notes.note(f"Training a digit recogniser, once. It is kept as {path}")
    fitting = new_fitting(["digits"], Settings(seed=0, validation=0))
    run_with_progress(fitting, None)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        fitting.model.save(path)
    except OSError as error:
        notes.warn(f"the recogniser is not kept: {error.strerror or error}")
    return fitting.model
