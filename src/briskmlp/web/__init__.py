"""The drawing page: a local server and the static files it serves."""

from .app import Recogniser, create_app
from .server import serve

__all__ = ["Recogniser", "create_app", "serve"]
