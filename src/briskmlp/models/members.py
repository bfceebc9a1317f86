"""One network of a model while it trains, and spreading many over cores or a cluster."""

import copy
import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from briskmlp.engine import stepper as stepping
from briskmlp.engine.parallel import threads
from briskmlp.engine.parallel.pace import STINT_COST
from briskmlp.engine.stepper import Examples, Stepper
from briskmlp.network.functions import CROSS_ENTROPY, SOFTMAX, SQUARED
from briskmlp.network.network import Network
from briskmlp.training.run import Plan, Run


@dataclass
class Member:
    network: Network
    examples: Examples
    held_out: Examples | None
    run: Run
    _counted: tuple[float, int] = (0.0, 0)  # the summed loss and the rows, at the last check

    @property
    def total(self) -> int:
        """Steps in its whole run."""
        return self.run.plan.total_steps(self.examples.length)

    def steps_to(self, goal: float) -> int:
        """How many it lacks for that share of its run."""
        result = self.run.result
        return 0 if result.reason else max(round(goal * self.total) - result.steps, 0)

    def recent_loss(self) -> float:
        """The mean training loss since this was last asked for."""
        result, clock, rows = self.run.result, self.network.state.clock, self.examples.length
        loss = sum(result.history) * rows + float(clock["total"])
        seen = result.epochs * rows + int(clock["position"])
        fresh_loss, fresh_rows = loss - self._counted[0], seen - self._counted[1]
        self._counted = loss, seen
        return fresh_loss / fresh_rows if 0 < fresh_rows < rows else result.error

    def judge(self, are_classes: bool, cores: int) -> tuple[float, float, float]:
        """On held-out rows: the loss, the error to choose by, and the accuracy or R squared.

        Classes are chosen by the Brier score, which one confident mistake cannot swamp.
        """
        assert self.held_out is not None
        network, (rows, targets, weights, _) = self.network, self.held_out
        outputs = network.machine.predict(rows, cores).astype(np.float64)
        loss = _loss_from_outputs(network, outputs, targets, weights)
        if not math.isfinite(loss):  # it takes a second pass
            loss = stepping.measure(network.machine, network.objective, self.held_out, cores)()
        mean: Callable[[np.ndarray], Any] = partial(np.average, axis=0, weights=weights)
        if targets.ndim == 1:
            accuracy = mean(outputs.argmax(1) == targets)
            outputs[np.arange(len(targets)), targets] -= 1
            return loss, mean((outputs**2).sum(1)), accuracy
        squares = mean((outputs - targets) ** 2)
        if are_classes:
            return loss, squares.sum(), mean(((outputs > 0.5) == targets).all(1))
        variances = mean((targets - mean(targets)) ** 2)
        return loss, loss, 1 - np.mean(squares / np.maximum(variances, 1e-12))


def _loss_from_outputs(
    network: Network, outputs: np.ndarray, targets: np.ndarray, weights: np.ndarray | None
) -> float:
    """For the default losses. NaN for any other, and where a probability has underflowed."""
    if network.loss_function is SQUARED and targets.ndim == 2:
        return np.average((outputs - targets) ** 2, 0, weights).mean()
    is_log_loss = network.loss_function is CROSS_ENTROPY and not network.label_smoothing
    if is_log_loss and network.output is SOFTMAX and targets.ndim == 1:
        probabilities = outputs[np.arange(len(targets)), targets]
        if probabilities.min() > 1e-30:
            return float(np.average(-np.log(probabilities), 0, weights))
    return math.nan


def advance(work: list[tuple[Member, int]], cores: int) -> None:
    """Take each member some or all of its steps further."""
    if len(work) > 1 and _on_a_cluster():
        _advance_elsewhere(work)
    else:
        threads.share(lambda i: _advance_a_little(*work[i]), range(len(work)), cores)


def _advance_a_little(member: Member, steps: int) -> bool:
    """So little that Ctrl-C need not wait long for a helper thread."""
    run = member.run
    assert isinstance(run.stepper, Stepper)
    most = 3 * STINT_COST * (run.plan.threads or 1) // run.stepper.step_cost
    run.advance(min(steps, max(most, 1)))
    return True


def _on_a_cluster() -> bool:
    """Whether joblib has been pointed at Dask, by parallel_config(backend="dask")."""
    if "distributed" not in sys.modules:
        return False
    from joblib.parallel import get_active_backend

    return "Dask" in type(get_active_backend()[0]).__name__


def _advance_elsewhere(work: list[tuple[Member, int]]) -> None:
    from joblib import Parallel, delayed

    def task(member: Member, steps: int) -> Any:
        # As an argument of its own, the data is sent to each worker once and not once a task.
        rows = member.examples.rows
        rest = member.examples._replace(rows=rows._replace(data=np.empty(0)))
        return delayed(_remote_leg)(member.network, rows.data, rest, member.run.plan, steps)

    trained = Parallel(n_jobs=-1)(task(*pair) for pair in work)
    for (member, _), network in zip(work, trained, strict=True):
        state = member.network.state
        state.restore(network.state.snapshot()._replace(slots_array=state.slots))
        vars(member.run.result).update(vars(network.result))


def _remote_leg(network: Network, data: Any, rest: Examples, plan: Plan, steps: int) -> Network:
    network = copy.deepcopy(network)  # a task that is run again must start from the same place
    examples = rest._replace(rows=rest.rows._replace(data=data))
    network.start(examples, plan, None, resume=True).advance(steps)
    return network
