"""Opening any model file."""

import os
from pathlib import Path
from typing import Any

from ..core import documents, saving
from ..core.functions import Activation, Loss
from ..core.network import Network
from ..models.model import Model
from ..models.wrapping import as_model

DAMAGE = (KeyError, IndexError, TypeError, AttributeError, OverflowError, RecursionError)


def load(
    path: str | os.PathLike[str],
    *,
    activation: Activation | list[Activation] | None = None,
    output: Activation | None = None,
    loss: Loss | None = None,
) -> Network | Model:
    """Open a saved `Network`, or a `Model` saved by an estimator or the command line.

    A file holds no code. If the model uses functions of your own, pass them here.
    """
    try:
        return _load(Path(path), {"activation": activation, "output": output, "loss": loss})
    except OSError as error:
        raise type(error)(f"cannot open {path}: {error.strerror or error}") from None
    except ValueError as error:
        raise ValueError(f"cannot load {path}: {error}") from None
    except DAMAGE as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise ValueError(f"cannot load {path}: it is damaged ({cause})") from None


def load_model(path: str | os.PathLike[str]) -> Model:
    """As `load`, with a bare network made into a model."""
    return as_model(load(path))


def _load(path: Path, own: dict[str, Any]) -> Network | Model:
    with path.open("rb") as file:
        head = file.read(64)
    # A safetensors file starts with the length of its header, in 8 bytes that end in zeros.
    if head[6:8] != b"\0\0" and head.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{"):
        document = documents.from_json(path.read_bytes())
    else:
        document = documents.from_safetensors(path)
    if documents.check(document)["kind"] == "network":
        return saving.rebuild(Network, document, own)
    return Model.rebuild(document, own)
