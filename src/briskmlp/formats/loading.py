"""Opening any model file."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from briskmlp import documents
from briskmlp.models.model import Model
from briskmlp.models.wrapping import EmnistNetwork, as_image_model, as_model
from briskmlp.network.activations import Activation
from briskmlp.network.losses import Loss
from briskmlp.network.network import Network

from .from_fann import from_fann
from .from_gson import from_gson, is_gson
from .migrations import migrate

DAMAGE = (IndexError, TypeError, AttributeError, ArithmeticError, RecursionError)
LONGEST_CAUSE = 400  # characters: a cause may quote any part of the file


def load(
    path: str | os.PathLike[str],
    *,
    activation: Activation | list[Activation] | None = None,
    output: Activation | None = None,
    loss: Loss | None = None,
) -> Network | Model:
    """Open a saved `Network`, or a `Model` saved by an estimator or the command line.

    Args:
        path: One of our files. A FANN .net file or a Gson file gives a `Network`.
        activation, output, loss: Your own functions, if the model uses any: a file holds no code.
    """
    try:
        with np.errstate(all="raise", under="ignore"):
            return _load(Path(path), {"activation": activation, "output": output, "loss": loss})
    except OSError as error:
        raise type(error)(f"cannot open {path}: {error.strerror or error}") from None
    except ValueError as error:
        cause = str(error)
    except KeyError as error:
        cause = f"it is damaged ({error} is missing)"
    except DAMAGE as error:
        cause = f"it is damaged ({error})"
    raise ValueError(f"cannot load {path}: {' '.join(cause[:LONGEST_CAUSE].split())}")


def load_model(path: str | os.PathLike[str]) -> Model:
    """As `load`, with a bare network made into a model."""
    return as_model(load(path))


def load_image_model(path: str | os.PathLike[str]) -> Model:
    """As `load_model`, for a model of pictures or a bare network with 784 inputs."""
    trained = load(path)
    try:
        return as_image_model(trained)
    except ValueError as error:
        raise ValueError(f"cannot use {path}: {error}") from None


def _load(path: Path, own: dict[str, Any]) -> Network | Model:
    with path.open("rb") as file:
        head = file.read(64)
    # A safetensors file starts with the length of its header, in 8 bytes that end in zeros.
    text = b"" if head[6:8] == b"\0\0" else head.lstrip(b"\xef\xbb\xbf \t\r\n")
    if text.startswith(b"FANN_"):
        return from_fann(path.read_text("utf-8-sig"))
    if text.startswith(b"{"):
        document = documents.from_json(path.read_bytes())
    else:
        document = documents.from_safetensors(path)
    if is_gson(document):
        return from_gson(document)
    document = migrate(documents.check(document))
    if document["kind"] == "network":
        return (EmnistNetwork if document.get("emnist") else Network).rebuild(document, own)
    return Model.rebuild(document, own)
