"""Training an ensemble's networks on a cluster, when joblib has been pointed at Dask."""

import copy
import sys
from typing import Any

import numpy as np

from briskmlp.engine.stepper import Examples

from .run import Run, Trainable
from .settings import Settings


def is_chosen() -> bool:
    """Whether this is inside `joblib.parallel_config(backend="dask")`."""
    if "distributed" not in sys.modules:
        return False
    from joblib.parallel import BACKENDS, get_active_backend

    return isinstance(get_active_backend()[0], BACKENDS.get("dask", ()))


def advance(work: list[tuple[Run, int]]) -> None:
    """Take each run to its step on some worker, and copy the outcome back."""
    from joblib import Parallel, delayed

    def task(run: Run, stop: int) -> Any:
        # As an argument of its own, the data is sent to each worker once and not once a task.
        rows, settings = run.examples.rows, run.settings.changed(optimizer=run.optimizer)
        rest = run.examples._replace(rows=rows._replace(data=np.empty(0)))  # all but the data
        return delayed(_on_a_worker)(run.network, rows.data, rest, settings, stop)

    trained = Parallel(n_jobs=-1)(task(*pair) for pair in work)
    for (run, _), network in zip(work, trained, strict=True):
        run.state.restore(network.state.snapshot()._replace(slots_array=run.state.slots))
        vars(run.result).update(vars(network.result))


def _on_a_worker(
    network: Trainable, data: Any, rest: Examples, settings: Settings, stop: int
) -> Trainable:
    network = copy.deepcopy(network)  # a task that is run again must start from the same place
    run = Run(network, rest._replace(rows=rest.rows._replace(data=data)), settings, resume=True)
    while run.result.steps < stop and not run.done:
        run.advance(stop)
    return network
