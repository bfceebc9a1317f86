"""How an estimator's parameters start a model, and take it through a run."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sklearn.exceptions import ConvergenceWarning

from briskmlp.checks import is_sparse
from briskmlp.models.encoder import Encoder
from briskmlp.models.ensemble import recipe
from briskmlp.models.features.folded import sparse_scales
from briskmlp.models.fitting import Fit
from briskmlp.models.model import Data
from briskmlp.models.tables.building import table_fitting
from briskmlp.models.tasks import Task
from briskmlp.training.settings import Settings
from briskmlp.training.stopping import Stopping, loss_curve

from .hyperparameters import Hyperparameters
from .plateau import LossFactors, Plateau
from .scaling import looks_scaled, rescaled
from .starting import draw_weights


class FitMixin(Hyperparameters):
    """`classes` is always a classifier's task, and None for a regressor."""

    def _plain_task(self, data: Data, classes: Any, settings: Settings, is_stream: bool) -> Task:
        return classes

    @contextmanager
    def _new_fitting(
        self,
        encoder: Encoder,
        data: Data,
        classes: Any,
        settings: Settings,
        held_out: Data | None = None,
        is_stream: bool = False,
    ) -> Iterator[Fit]:
        """Once the block ends, by Ctrl-C or not, the fitting's model takes rows like the data's."""
        task, plain = classes, recipe.is_plain(settings)
        scales = checksum = None  # of sparse rows that are rescaled for training
        if plain:
            task = self._plain_task(data, classes, settings, is_stream)
            if not settings.encoding and looks_scaled(data, encoder.kinds, is_stream):
                settings = settings.changed(encoding="none")
        elif is_sparse(data.raw) and settings.encoding != "none" and not settings.max_kb:
            # The recipe learns the inputs' multipliers, in steps that suit multipliers near 1.
            encoder.check(data.raw)
            scales, checksum = sparse_scales(data.raw), data.checksum()
            data, held_out = rescaled(data, scales), held_out and rescaled(held_out, scales)
        search = table_fitting(data, task, settings, encoder.schema, held_out)
        # No score is printed here, so other splits serve only a regressor's intervals.
        search.tries_splits &= classes is None
        if plain:
            draw_weights(search.model.networks, settings.seed)
        try:
            yield search
        finally:
            if scales is not None:
                search.model.trained_on = checksum
                for network in search.model.networks:
                    network.input_scales[:] *= scales

    def _run(self, fitting: Fit, plain: bool, factors: LossFactors, rows_seen: int) -> list[float]:
        """Train, and return each epoch's loss."""
        settings, verbose, plateau = fitting.settings, self._given("verbose"), None
        if self._stops_on_a_plateau(plain):
            plateau, verbose = self._plateau(settings, factors), False
            plateau.rows_seen, plateau.validates = rows_seen, bool(settings.keep_best)
            fitting.stopping = plateau
        elif self._given("early_stopping") and self._given("max_iter"):
            fitting.stopping = Stopping(checks=self._given("max_iter"))

        def show() -> None:
            if verbose:
                print(f"{fitting.progress:.0%} done, loss = {factors.loss * fitting.loss:.8f}")

        fitting.run(show)
        if plain and plateau:
            return plateau.curve
        return [factors.loss * loss for loss in loss_curve(fitting.results)]


def warn_if_cut_short(fitting: Fit) -> None:
    """The recipe's schedule is meant to run to its end. Other runs are meant to converge.

    The words start as scikit-learn's do, for scripts that filter by them.
    """
    if fitting.results[0].reason != "completed" or fitting.settings.max_kb:
        return
    if fitting.settings.optimizer == "lbfgs":
        text = (
            f"lbfgs failed to converge after {fitting.epochs} iterations: raise max_iter or max_fun"
        )
    elif isinstance(fitting.stopping, Plateau):
        text = (
            f"Stochastic Optimizer: Maximum iterations ({fitting.epochs}) reached and the "
            "optimization hasn't converged yet. Raise max_iter to train for longer."
        )
    else:
        return
    warnings.warn(text, ConvergenceWarning, stacklevel=4)
