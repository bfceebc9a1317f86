"""Full-batch training by SciPy's L-BFGS, on the engine's gradients."""

import numpy as np

from briskmlp.engine.stepper import differentiate

from .run import Run

WEIGHT, BIAS = 1, 2  # marks for what lies where in a network's flat array
AT_A_LIMIT = 1  # SciPy's status once the iterations or the evaluations are used up


class LbfgsRun(Run):
    """A run that SciPy takes to its end at once. An iteration counts as an epoch."""

    def _set_up(self) -> None:
        if self.settings.dropout or self.epoch_steps > 1:
            raise ValueError(
                "L-BFGS needs the same loss at every look, so it cannot use dropout or mini-batches"
            )

    def advance(self, stop: int) -> None:
        from scipy import optimize

        network, settings, flat, result = self.network, self.settings, self.state.flat, self.result
        gradient_of = differentiate(
            network.machine, network.objective, self.examples, settings.threads
        )
        # Only real parameters go to SciPy: not padding, and not the input multipliers.
        weights, biases = self.state.layout.unpack(marks := np.zeros_like(flat))
        self.state.layout.pack([w + WEIGHT for w in weights], [b + BIAS for b in biases], marks)
        places = np.flatnonzero(marks)
        penalty = (settings.l2 or 0) * (marks[places] == WEIGHT)

        def objective(values: np.ndarray) -> tuple[float, np.ndarray]:
            flat[places] = values
            loss, gradient = gradient_of()
            pull = penalty * values
            return loss + (pull * values).sum() / 2, gradient[places] + pull

        def record(intermediate_result: optimize.OptimizeResult) -> None:
            result.history.append(float(intermediate_result.fun))

        options = {
            "gtol": 1e-4 if settings.tolerance is None else settings.tolerance,
            "maxiter": self.total,
            "maxfun": settings.max_evaluations or 15_000,
        }
        start = flat[places].astype(np.float64)
        found = optimize.minimize(
            objective, start, method="L-BFGS-B", jac=True, callback=record, options=options
        )
        flat[places] = found.x
        result.error, result.steps = float(found.fun), found.nit
        result.reason = "completed" if found.status == AT_A_LIMIT else "early_stopping"
