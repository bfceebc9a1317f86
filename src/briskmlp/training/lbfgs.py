"""Full-batch training by SciPy's L-BFGS, on the engine's gradients."""

import numpy as np

from briskmlp.engine import stepper as stepping
from briskmlp.engine.stepper import Examples
from briskmlp.network.network import Network

from .run import Result

WEIGHT, BIAS = 1, 2  # marks for what lies where among a network's numbers


def minimize(
    network: Network, examples: Examples, l2: float, threads: int | None, **options: float
) -> Result:
    """`options` go to `scipy.optimize.minimize`. An iteration counts as an epoch."""
    from scipy import optimize

    state, result = network.state, Result()
    differentiate = stepping.differentiate(network.machine, network.objective, examples, threads)
    # Only real parameters go to SciPy: not padding, and not the input multipliers.
    zeros, marks = network.parameters.zeros_like(), np.zeros_like(state.flat)
    state.layout.pack((zeros + WEIGHT).weights, (zeros + BIAS).biases, marks)
    places = np.flatnonzero(marks)
    penalty = l2 * (marks[places] == WEIGHT)

    def objective(values: np.ndarray) -> tuple[float, np.ndarray]:
        state.flat[places] = values
        loss, gradient = differentiate()
        pull = penalty * values
        return loss + (pull * values).sum() / 2, gradient[places] + pull

    def record(intermediate_result: optimize.OptimizeResult) -> None:
        result.history.append(float(intermediate_result.fun))

    start = state.flat[places].astype(np.float64)
    found = optimize.minimize(
        objective, start, method="L-BFGS-B", jac=True, callback=record, options=options
    )
    state.flat[places] = found.x
    result.error, result.steps, result.reason = float(found.fun), found.nit, "completed"
    network.result = result
    return result
