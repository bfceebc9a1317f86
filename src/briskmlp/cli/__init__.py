"""The command line: it parses, calls and shows. Each command imports what it needs when it runs."""

import atexit
import gc
import io
import sys
import time
import warnings


def main() -> None:
    began = time.monotonic()  # a time limit counts from here, imports and all
    for stream in sys.stdout, sys.stderr:  # redirected on Windows, they would take a code page
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # Imports make a million lasting objects. Collecting among them, then and at exit, takes 0.2 s.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    from . import notes
    from .parsing import app

    notes.forget()
    warnings.showwarning = lambda message, *_, **__: notes.warn(str(message))
    try:
        app(prog_name="briskmlp", obj=began)
    except (ValueError, OSError, MemoryError, ImportError) as error:
        message = " ".join(str(error).split("\n")) or "out of memory"
        notes.note(f"error: {message}")
        sys.exit(1)
