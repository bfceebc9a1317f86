"""Full-batch training by SciPy's L-BFGS, on the engine's gradients."""

import numpy as np

from ..engine import trainer
from ..engine.trainer import Examples
from .network import Network
from .training import Result

WEIGHT, BIAS = 1, 2  # marks for what lies where among a network's numbers


def minimize(
    network: Network, examples: Examples, l2: float, threads: int | None, **options: float
) -> Result:
    """`options` go to `scipy.optimize.minimize`. An iteration counts as an epoch."""
    from scipy import optimize

    state, result = network.state, Result()
    differentiate = trainer.differentiate(network.machine, network.objective, examples, threads)
    # Only real parameters go to SciPy: not padding, and not the input multipliers.
    zeros, marks = network.parameters.zeros_like(), np.zeros_like(state.numbers)
    state.layout.pack((zeros + WEIGHT).weights, (zeros + BIAS).biases, marks)
    places = np.flatnonzero(marks)
    penalty = l2 * (marks[places] == WEIGHT)

    def objective(values: np.ndarray) -> tuple[float, np.ndarray]:
        state.numbers[places] = values
        loss, gradient = differentiate()
        pull = penalty * values
        return loss + (pull * values).sum() / 2, gradient[places] + pull

    def record(intermediate_result: optimize.OptimizeResult) -> None:
        result.history.append(float(intermediate_result.fun))

    start = state.numbers[places].astype(np.float64)
    found = optimize.minimize(
        objective, start, method="L-BFGS-B", jac=True, callback=record, options=options
    )
    state.numbers[places] = found.x
    result.error, result.steps, result.reason = float(found.fun), found.nit, "completed"
    network.result = result
    return result
