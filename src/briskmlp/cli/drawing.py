"""`briskmlp draw`."""

from pathlib import Path

from briskmlp import __version__
from briskmlp.data.downloads import cache_folder
from briskmlp.formats.loading import load_image_model
from briskmlp.models.tables.choices import Choices
from briskmlp.training.settings import Settings
from briskmlp.web import serve

from . import show
from .progress import run_with_progress
from .sources import new_fitting


def draw(path: Path | None, port: int, open_browser: bool, drawings: Path) -> None:
    if path is None:
        path = cache_folder() / f"digits-{__version__}.safetensors"
        if not path.exists():
            show.note(f"Training a digit recogniser, once. It is kept as {path}")
            fitting = new_fitting(["digits"], Settings(seed=0, validation=0), Choices())
            run_with_progress(fitting, None)
            path.parent.mkdir(parents=True, exist_ok=True)
            fitting.model.save(path)
    model = load_image_model(path)
    show.note("The page is at this address. Ctrl-C stops it.")
    serve(model, drawings.resolve(), port=port, open_browser=open_browser)
