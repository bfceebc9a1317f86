"""When the command began, by `time.monotonic`. A time limit counts from then, imports and all."""

import time

began = time.monotonic()


def start() -> None:
    global began
    began = time.monotonic()
