"""The drawing page: a local server and the static files it serves."""

from briskmlp.web.app import Recogniser, create_app
from briskmlp.web.server import serve

__all__ = ["Recogniser", "create_app", "serve"]
