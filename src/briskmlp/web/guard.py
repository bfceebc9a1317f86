"""Keeping other web sites, and oversized requests, away from the server."""

import re

from starlette.exceptions import HTTPException
from starlette.middleware.base import RequestResponseEndpoint
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response

MAX_UPLOAD = 32_000_000

_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


async def same_origin_only(request: Request, call_next: RequestResponseEndpoint) -> Response:
    """Refuse a foreign Origin, and a foreign Host, which is how DNS rebinding arrives."""
    host = request.headers.get("host", "")
    if not _OWN_HOST.fullmatch(host):
        return refusal(403, "this server answers only as 127.0.0.1 or localhost")
    if request.headers.get("origin", f"http://{host}") != f"http://{host}":
        return refusal(403, "this server answers only its own page")
    response = await call_next(request)
    response.headers.update(_HEADERS)
    return response


async def read_upload(request: Request) -> bytes:
    """A request's body, refused as soon as it is known to be too large."""
    too_large = HTTPException(413, f"the picture is over the limit of {MAX_UPLOAD // 10**6} MB")
    if int(request.headers.get("content-length", 0)) > MAX_UPLOAD:
        raise too_large
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_UPLOAD:
                raise too_large
    except ClientDisconnect:
        raise ValueError("the upload was cut off") from None
    return bytes(body)


def refusal(status: int, message: str) -> Response:
    return JSONResponse({"error": message}, status)
