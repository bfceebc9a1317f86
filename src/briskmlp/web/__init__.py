"""The drawing page: a local server and the static files it serves."""

from .app import create_app
from .server import serve

__all__ = ["create_app", "serve"]
