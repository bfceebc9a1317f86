"""Running the page on this computer."""

import contextlib
import os
import socket
import threading
import webbrowser
from pathlib import Path

import numpy as np
import uvicorn

from briskmlp.models.model import Model

from .app import create_app

_HOST = "127.0.0.1"


def serve(model: Model, corrections: Path, *, port: int = 0, open_browser: bool = True) -> None:
    """Print the page's address and serve it until Ctrl-C. Port 0 means any free port."""
    with _listen(port) as listener, contextlib.suppress(KeyboardInterrupt):
        # Whatever compiles on first use does so now, and not under the first stroke.
        model.predict_proba(model.prepare(np.eye(64))[np.newaxis])
        app = create_app(model, corrections)
        config = uvicorn.Config(app, log_level="error", lifespan="off", ws="none")
        url = f"http://{_HOST}:{listener.getsockname()[1]}/"
        print(url, flush=True)
        if open_browser:  # in a thread, as some browsers return only when they are closed
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        uvicorn.Server(config).run([listener])


def _listen(port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise ValueError(f"port {port} is outside 0 to 65535")
    try:
        listener = socket.create_server((_HOST, port))
    except OSError as error:
        raise ValueError(f"cannot listen on port {port}: {os.strerror(error.errno or 0)}") from None
    # Otherwise each reply's body waits for its header to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
