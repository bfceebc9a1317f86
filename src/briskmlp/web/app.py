"""What the drawing page asks of the server.

The model is called from the event loop, one request at a time: a guess takes milliseconds, and
the model then need not be thread-safe.
"""

from pathlib import Path
from typing import Any, cast

import numpy as np
from PIL import Image
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Route

from briskmlp.data.datasets import load_dataset
from briskmlp.models.glyphs import image_mode
from briskmlp.models.glyphs.pictures import open_picture
from briskmlp.models.images.encoder import ImageEncoder
from briskmlp.models.images.reading import Character, as_text, find_characters, whole_picture
from briskmlp.models.model import Model

from . import drawings
from .guard import read_upload, refusal, same_origin_only
from .layers import as_png, with_blank_paper
from .retrainer import Retrainer

STATIC = Path(__file__).with_name("static")
# Not left to `mimetypes`, which on Windows asks the registry, where .js is often plain text.
MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}


def create_app(model: Model, corrections: Path) -> Starlette:
    """The page for a model. Corrected drawings go to a subfolder of `corrections` per label."""
    api = _Api(Retrainer(model, corrections))
    return Starlette(
        routes=[
            Route("/api/model", api.describe),
            Route("/api/sample", api.sample),
            Route("/api/picture", api.picture, methods=["POST"]),
            Route("/api/guess", api.guess, methods=["POST"]),
            Route("/api/corrections", api.correct, methods=["POST", "DELETE"]),
            Route("/api/retrain", api.retrain, methods=["POST"]),
            Route("/{name:path}", _static),
        ],
        middleware=[Middleware(BaseHTTPMiddleware, dispatch=same_origin_only)],
        exception_handlers={ValueError: _explain, HTTPException: _explain},
    )


class _Api:
    def __init__(self, retrainer: Retrainer) -> None:
        self.retrainer, self.encoder = retrainer, cast(ImageEncoder, retrainer.model.encoder)
        self.labels = [str(label) for label in retrainer.model.classes_]
        digits = load_dataset("digits")
        self.samples = digits.pixels[np.isin(digits.labels.astype(str), self.labels)]

    async def describe(self, request: Request) -> Response:
        retrainer = self.retrainer
        progress = retrainer.progress  # read first: once it is None, the rest is of the new model
        # EMNIST has one class for both cases of a letter such as C.
        letters = self.labels if self.encoder.style == "emnist" else []
        both_cases = [x for x in letters if len(x) == 1 and x.swapcase() not in self.labels]
        return JSONResponse(
            {
                "id": retrainer.model_id,
                "labels": self.labels,
                "bothCases": both_cases,
                "hasSamples": len(self.samples) > 0,
                "drawings": len(drawings.known_to(retrainer.model, retrainer.folder)),
                "progress": progress,
                "savedAs": retrainer.saved_as and str(retrainer.saved_as),
                "failure": retrainer.error,
            }
        )

    async def sample(self, request: Request) -> Response:
        """A handwritten digit that the model has a class for, in black on transparent."""
        if not len(self.samples):
            raise HTTPException(404, "this model knows no digits")
        alpha = np.random.default_rng().choice(self.samples)
        ink = Image.fromarray(np.dstack([np.zeros_like(alpha), alpha]))
        return Response(as_png(ink), media_type="image/png")

    async def picture(self, request: Request) -> Response:
        """Any picture as one that a browser shows: a PNG, upright and opaque."""
        picture = open_picture(await read_upload(request), "RGB", named=False)
        return Response(as_png(with_blank_paper(picture)), media_type="image/png")

    async def guess(self, request: Request) -> Response:
        centre = request.query_params.get("centre", "true")
        if centre not in ("true", "false"):
            raise ValueError("centre must be true or false")
        model_id, model = self.retrainer.model_id, self.retrainer.model
        picture = await self._uploaded(request)
        characters = find_characters(picture, model) if centre == "true" else []
        if len(characters) == 1:
            pixels = characters[0].pixels
        else:
            pixels = model.prepare(picture, centre=centre == "true")
        whole = [self._describe(character) for character in whole_picture(pixels, model)]
        reply = whole[0] if whole else {"ranking": [], "pixels": pixels.tolist()}
        text, each = as_text(characters, model.classes_), list(map(self._describe, characters))
        return JSONResponse(reply | {"model": model_id, "text": text, "characters": each})

    async def correct(self, request: Request) -> Response:
        label, folder = request.query_params.get("label", ""), self.retrainer.folder
        if request.method == "POST" and label not in self.labels:
            raise ValueError(f"{label[:30]!r} is not one of the model's classes")
        picture = await self._uploaded(request)
        if not self.encoder.prepare(picture).any():
            raise ValueError("the drawing is blank")
        try:
            if request.method == "DELETE":
                drawings.remove(folder, as_png(picture))
                return JSONResponse({"folder": str(folder)})
            previous = drawings.save(folder, as_png(picture), label)
        except OSError as error:
            raise HTTPException(500, f"cannot write in {folder}: {error.strerror}") from error
        return JSONResponse({"folder": str(folder), "previous": previous}, 201)

    async def retrain(self, request: Request) -> Response:
        self.retrainer.start()
        return await self.describe(request)

    async def _uploaded(self, request: Request) -> Image.Image:
        return open_picture(await read_upload(request), image_mode(self.encoder.shape))

    def _describe(self, character: Character) -> dict[str, Any]:
        probabilities = character.probabilities
        ranking = [
            {"label": self.labels[index], "probability": float(probabilities[index])}
            for index in np.argsort(-probabilities, kind="stable")
        ]
        pixels, sure = character.pixels.tolist(), character.is_sure
        return {"ranking": ranking, "pixels": pixels, "sure": sure, "box": character.box}


async def _static(request: Request) -> Response:
    name = request.path_params["name"] or "index.html"
    for path in STATIC.iterdir():
        if path.name == name:
            return FileResponse(path, media_type=MEDIA_TYPES.get(path.suffix))
    raise HTTPException(404, "there is no such page")


async def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return refusal(error.status_code, error.detail)
    return refusal(400, str(error))
