"""Training a model's networks side by side, with checks on held-out rows as they go."""

import copy
import math
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ..core.network import Network
from ..core.training import Plan, Run
from ..engine import threads, trainer, workspace
from ..engine.pace import STINT_COST
from ..engine.trainer import Examples
from .distortion import distorted
from .image_inputs import ImageInputs
from .model import Data, History, Model
from .outputs import Classes, Numbers
from .recipe import Recipe
from .scores import Evaluation

CHECKS = 20


class Fold(NamedTuple):
    train: np.ndarray | None  # None: every row
    held_out: np.ndarray | None


def make_folds(targets: np.ndarray, recipe: Recipe) -> list[Fold]:
    """For each network, other rows to hold out: spread over the classes, but never a class's last."""
    count, share = recipe.networks or 1, recipe.validation
    if not share or len(targets) < 2:
        return [Fold(None, None)] * count
    random, size = np.random.default_rng(recipe.seed), max(1, round(share * len(targets)))
    wanted = min(len(targets), size * count)
    candidates = random.choice(len(targets), wanted, replace=False)
    if targets.ndim == 1:
        candidates = candidates[np.argsort(targets[candidates], kind="stable")]
    turns = max(1, round(wanted / size))
    folds = []
    for i in range(count):
        keep = np.ones(len(targets), bool)
        keep[candidates[i % turns :: turns]] = False
        if targets.ndim == 1:
            left = np.bincount(targets[keep], minlength=targets.max() + 1)
            keep |= (left == 0)[targets]
        rows = np.arange(len(targets), dtype=np.int32)
        folds.append(
            Fold(None, None) if keep.all() or not keep.any() else Fold(rows[keep], rows[~keep])
        )
    return folds


@dataclass
class _Member:
    network: Network
    examples: Examples
    held_out: Examples | None
    plan: Plan
    run: Run

    @property
    def total(self) -> int:
        return self.plan.total_steps(self.examples.length)


class Fitting:
    """Takes `model` through its recipe. At any moment between steps the model can be saved, and a
    new `Fitting` of the saved model goes on to the same result."""

    def __init__(
        self, model: Model, data: Data, folds: list[Fold], validation: Data | None = None
    ) -> None:
        assert model.recipe is not None
        self.model, self.recipe, self.data, self.folds = model, model.recipe, data, folds
        self.validation, resume = validation, model.learners is not None
        learners = model.learners or model.networks
        self.cores = self.recipe.threads or threads.available()
        plan = self.recipe.plan(max(1, self.cores // len(learners)))
        self.members = [
            self._member(*pair, plan, resume) for pair in zip(learners, folds, strict=True)
        ]
        self.judged = [member for member in self.members if member.held_out]
        self.keeps_best = bool(self.recipe.keep_best and self.judged)
        if not resume:
            model.history = History()
        model.learners = learners
        model.networks = model.networks if self.keeps_best else learners

    def _member(self, network: Network, fold: Fold, plan: Plan, resume: bool) -> _Member:
        inputs = self.model.inputs

        def examples(data: Data) -> Examples:
            return network.examples(inputs.rows(data.raw, network.sizes[0]), *data[1:])

        training = examples(self.data)._replace(subset=fold.train)
        if training.weights is not None and fold.train is not None:  # a mean of 1 over these rows
            training.weights[...] /= training.weights[fold.train].mean() or 1
        if isinstance(inputs, ImageInputs) and self.recipe.augment:
            training = training._replace(
                rows=distorted(self.data.raw, inputs.shape, self.recipe.augment)
            )
        unseen = self._held_out(fold)
        held_out = unseen and examples(unseen)
        if resume and network.result and network.result.reason == "completed":
            network.result.reason = None  # it finished before the others were interrupted
        return _Member(
            network, training, held_out, plan, network.start(training, plan, None, resume)
        )

    def _held_out(self, fold: Fold) -> Data | None:
        if self.validation or fold.held_out is None:
            return self.validation
        raw, targets, weights = (None if x is None else x[fold.held_out] for x in self.data)
        return Data(raw, targets, weights if weights is not None and weights.any() else None)

    @property
    def loss(self) -> float:
        return sum(member.run.result.error for member in self.members) / len(self.members)

    @property
    def progress(self) -> float:
        """How far the slowest network has come, from 0 to 1."""
        return min(1 if m.run.result.reason else m.run.result.steps / m.total for m in self.members)

    def run(self, tick: Callable[[], None] = lambda: None) -> None:
        """Train to the end, calling `tick` a few times a second."""
        checks = min(CHECKS, *(member.total for member in self.members))
        for check in range(len(self.model.history.loss), checks):
            self.advance((check + 1) / checks, tick)
            self.check()
            if self.progress == 1:
                break

    def advance(self, goal: float, tick: Callable[[], None] = lambda: None) -> None:
        """Take every network to that share of its run."""
        while behind := [
            (member, steps)
            for member in self.members
            if member.run.result.reason is None
            and (steps := round(goal * member.total) - member.run.result.steps) > 0
        ]:
            if _on_a_cluster() and len(self.members) > 1:
                self._advance_elsewhere(behind)
            else:
                threads.share(lambda i: _leg(*behind[i]), range(len(behind)), self.cores)
            tick()

    def _advance_elsewhere(self, behind: list[tuple[_Member, int]]) -> None:
        from joblib import Parallel, delayed

        def task(member: _Member, steps: int) -> Any:
            # As an argument of its own, the data is sent to each worker once and not once a task.
            rows = member.examples.rows
            rest = member.examples._replace(rows=rows._replace(data=np.empty(0)))
            return delayed(_remote_leg)(member.network, rows.data, rest, member.plan, steps)

        trained = Parallel(n_jobs=-1)(task(*pair) for pair in behind)
        for (member, _), network in zip(behind, trained, strict=True):
            member.network.state.restore(
                network.state.snapshot()._replace(slots_array=member.network.state.slots)
            )
            vars(member.run.result).update(vars(network.result))

    def check(self) -> None:
        """Record the losses, and keep the networks if together they are the best so far.

        One choice for all networks is steadier than one each, and flatters no held-out rows.
        """
        history = self.model.history
        epochs = self.progress * (self.recipe.epochs or 0)
        scores = (
            np.mean([self._judge(member) for member in self.judged], 0).tolist()
            if self.judged
            else []
        )
        if self.keeps_best and scores[1] < min(history.validation_error, default=math.inf):
            self.model.networks = [member.network.copy() for member in self.members]
        history.validation_loss += scores[:1]
        history.validation_error += scores[1:2]
        history.validation_score += scores[2:]
        history.epochs.append(epochs)
        history.loss.append(self.loss)

    def _judge(self, member: _Member) -> tuple[float, float, float]:
        """On held-out rows: the loss, the error to choose by, and the accuracy or R squared.

        Classes are chosen by the Brier score, which one confident mistake cannot swamp.
        """
        network, held_out = member.network, member.held_out
        assert held_out is not None
        loss = trainer.measure(network.machine, network.objective, held_out, self.cores)()
        outputs, targets, weights = (
            network.machine.predict(held_out.rows, self.cores),
            *held_out[1:3],
        )
        if targets.ndim == 1:
            score = outputs.argmax(1) == targets
            outputs[np.arange(len(targets)), targets] -= 1
            return loss, np.average((outputs**2).sum(1), 0, weights), score.mean()
        squares = np.average((outputs - targets) ** 2, 0, weights)
        if isinstance(self.model.outputs, Classes):
            return loss, squares.sum(), ((outputs > 0.5) == targets).all(1).mean()
        return loss, loss, 1 - np.mean(squares / np.maximum(targets.var(0), 1e-12))

    def set_learning_rate(self, rate: float) -> None:
        for member in self.members:
            optimizer: Any = member.plan.optimizer
            member.plan = member.run.plan = replace(
                member.plan, optimizer=replace(optimizer, learning_rate=rate)
            )

    def finish(self) -> Model:
        model = self.model
        model.learners = None
        if isinstance(model.outputs, Numbers) and (held_out := self.evaluation()):
            model.outputs = model.outputs.calibrated(
                held_out.answers, held_out.truth - held_out.answers
            )
        return model

    def evaluation(self) -> Evaluation | None:
        """On held-out rows, each answered only by networks that never trained on it."""
        if not self.judged:
            return None
        folds, data = None, self.validation
        if data is None:
            seen, parts = np.empty(0, np.int32), []
            for _, rows in self.folds:  # with many networks, folds come round again
                parts.append(seen[:0] if rows is None else np.setdiff1d(rows, seen))
                seen = np.concatenate([seen, parts[-1]])
            folds, data = tuple(map(len, parts)), Data(self.data.raw[seen], self.data.targets[seen])
        outputs = self.model.outputs
        truth = (
            data.targets * outputs.scale + outputs.offset
            if isinstance(outputs, Numbers)
            else data.targets
        )
        return Evaluation(self.model, data.raw, truth, folds)


def _leg(member: _Member, steps: int) -> bool:
    """Some of `steps`: few enough that Ctrl-C need not wait long for a helper thread."""
    batch = min(member.plan.batch_size or math.inf, member.examples.length)
    cost = workspace.step_cost(
        member.network.state.layout, int(batch), member.examples.rows.reading.cost
    )
    member.run.advance(min(steps, max(1, 3 * STINT_COST * (member.plan.threads or 1) // cost)))
    return True


def _remote_leg(
    network: Network, data: np.ndarray, rest: Examples, plan: Plan, steps: int
) -> Network:
    network = copy.deepcopy(network)  # a task that is run again must start from the same place
    examples = rest._replace(rows=rest.rows._replace(data=data))
    network.start(examples, plan, None, resume=True).advance(steps)
    return network


def _on_a_cluster() -> bool:
    """Whether joblib has been pointed at other machines, as by parallel_config(backend="dask")."""
    if "distributed" not in sys.modules:
        return False
    from joblib.parallel import get_active_backend

    return "Dask" in type(get_active_backend()[0]).__name__
