"""The model that the page uses, and retraining it in the background."""

import itertools
import secrets
import threading
from pathlib import Path

from briskmlp.models.images.retraining import retrained
from briskmlp.models.model import Model

from . import drawings


class Retrainer:
    """Each retraining starts from the original model, so a drawing that is undone is unlearned."""

    def __init__(self, model: Model, folder: Path) -> None:
        self.original = self.model = model
        self.folder = folder
        self.model_id = secrets.token_hex(8)  # tells a page that is left open of another model
        self.progress: float | None = None  # from 0 to 1, while it retrains
        self.error: str | None = None  # of the latest retraining
        self.saved_as: Path | None = None

    def start(self) -> None:
        """Retrain with the saved drawings, unless that is under way."""
        if self.original.members[0].integers:
            raise ValueError(
                "a model that was made to fit --max-kb cannot be retrained here: give "
                f"`briskmlp train` its data and {self.folder} together"
            )
        if not drawings.known_to(self.original, self.folder):
            raise ValueError(f"{self.folder} has no drawings yet: save some first")
        if self.progress is None:
            self.progress, self.error = 0.0, None
            threading.Thread(target=self._retrain, daemon=True).start()

    def _retrain(self) -> None:
        try:
            model = retrained(self.original, *drawings.load(self.original, self.folder), self._note)
            path = self.saved_as or self._unused_name()
            model.save(path)
            self.model, self.model_id, self.saved_as = model, secrets.token_hex(8), path
        except Exception as error:  # there is no caller to raise it to
            self.error = f"retraining failed: {error}"
        finally:
            self.progress = None

    def _note(self, progress: float) -> None:
        self.progress = progress

    def _unused_name(self) -> Path:
        """So that no model is replaced, least of all the one that the page was started with."""
        paths = (self.folder / f"retrained-{n}.safetensors" for n in itertools.count(1))
        return next(path for path in paths if not path.exists())
