"""What the drawing page asks of the server.

The model is called from the event loop, one request at a time: a guess takes milliseconds, and
the model then need not be thread-safe.
"""

import hashlib
import io
from pathlib import Path
from typing import Protocol

import numpy as np
from PIL import Image
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from briskmlp.atomic import replacing
from briskmlp.data.datasets import load_dataset
from briskmlp.data.folders import folder_of
from briskmlp.models.glyphs.pictures import Picture, open_grey

from .guard import read_upload, refusal, same_origin_only


class Recogniser(Protocol):
    """What the page needs of a model."""

    @property
    def classes_(self) -> np.ndarray: ...

    def prepare(self, picture: Picture, /, *, centre: bool = True) -> np.ndarray:
        """The uint8 pixels (height, width) that the network sees; all zeros if blank."""

    def predict_proba(self, pixels: np.ndarray, /) -> np.ndarray:
        """Probabilities (n, classes) for prepared pixels (n, height, width)."""


def create_app(model: Recogniser, corrections: Path) -> Starlette:
    """The page for a model. Corrected drawings go to a subfolder of `corrections` per label."""
    api = _Api(model, corrections)
    return Starlette(
        routes=[
            Route("/api/model", api.describe),
            Route("/api/sample", api.sample),
            Route("/api/guess", api.guess, methods=["POST"]),
            Route("/api/corrections", api.correct, methods=["POST"]),
            Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
        ],
        middleware=[Middleware(BaseHTTPMiddleware, dispatch=same_origin_only)],
        exception_handlers={ValueError: _explain, HTTPException: _explain},
    )


class _Api:
    def __init__(self, model: Recogniser, corrections: Path) -> None:
        self.model = model
        self.corrections = corrections
        self.labels = [str(label) for label in model.classes_]
        digits = load_dataset("digits")
        self.samples = digits.pixels[np.isin(digits.labels.astype(str), self.labels)]

    async def describe(self, request: Request) -> Response:
        return JSONResponse({"labels": self.labels, "hasSamples": len(self.samples) > 0})

    async def sample(self, request: Request) -> Response:
        """A handwritten digit that the model has a class for, in black on transparent."""
        if not len(self.samples):
            raise HTTPException(404, "this model knows no digits")
        alpha = np.random.default_rng().choice(self.samples)
        ink = Image.fromarray(np.dstack([np.zeros_like(alpha), alpha]))
        return Response(_png(ink), media_type="image/png")

    async def guess(self, request: Request) -> Response:
        centre = request.query_params.get("centre", "true")
        if centre not in ("true", "false"):
            raise ValueError("centre must be true or false")
        pixels = self.model.prepare(await read_upload(request), centre=centre == "true")
        ranking = []
        if pixels.any():
            probabilities = self.model.predict_proba(pixels[np.newaxis])[0]
            ranking = [
                {"label": self.labels[index], "probability": float(probabilities[index])}
                for index in np.argsort(-probabilities, kind="stable")
            ]
        return JSONResponse({"ranking": ranking, "pixels": pixels.tolist()})

    async def correct(self, request: Request) -> Response:
        label = request.query_params.get("label", "")
        if label not in self.labels:
            raise ValueError(f"{label[:30]!r} is not one of the model's classes")
        picture = open_grey(await read_upload(request))
        if not self.model.prepare(picture).any():
            raise ValueError("the drawing is blank")
        png = _png(picture)
        # Named by content, so that saving twice keeps one copy.
        path = self.corrections / folder_of(label) / f"{hashlib.sha256(png).hexdigest()[:16]}.png"
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path) as file:
                file.write(png)
        except OSError as error:
            raise HTTPException(500, f"the drawing was not saved: {error}") from error
        return JSONResponse({"folder": str(self.corrections)}, 201)


def _png(image: Image.Image) -> bytes:
    file = io.BytesIO()
    image.save(file, "PNG")
    return file.getvalue()


async def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return refusal(error.status_code, error.detail)
    return refusal(400, str(error))
