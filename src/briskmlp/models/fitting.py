"""Training a model's networks side by side, with checks on held-out rows as they go."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from briskmlp.engine.parallel import threads
from briskmlp.engine.stepper import Examples
from briskmlp.network.network import Network
from briskmlp.training.run import Plan

from . import members
from .evaluation import Evaluation
from .folds import Fold
from .images.augmentation import augmented
from .images.encoder import ImageEncoder
from .members import Member
from .model import Data, History, Model
from .tasks import Classification, Regression

CHECKS = 20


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
        pairs = zip(learners, folds, strict=True)
        self.members = [self._member(network, fold, plan, resume) for network, fold in pairs]
        self.judged = [member for member in self.members if member.held_out]
        self.keeps_best = bool(self.recipe.keep_best and self.judged)
        if not resume:
            model.history = History()
        model.learners = learners
        model.networks = model.networks if self.keeps_best else learners

    def _member(self, network: Network, fold: Fold, plan: Plan, resume: bool) -> Member:
        inputs = self.model.encoder

        def examples(data: Data) -> Examples:
            rows = inputs.rows(data.raw, network.sizes[0])
            return network.examples(rows, data.targets, data.weights)

        training = examples(self.data)._replace(subset=fold.train)
        if training.weights is not None and fold.train is not None:  # a mean of 1 over these rows
            training.weights[...] /= training.weights[fold.train].mean() or 1
        if isinstance(inputs, ImageEncoder) and self.recipe.augment:
            training = augmented(training, inputs, self.model.classes_, self.recipe.augment)
        unseen = self._held_out(fold)
        held_out = unseen and examples(unseen)
        if resume and network.result and network.result.reason == "completed":
            network.result.reason = None  # it finished before the others were interrupted
        return Member(network, training, held_out, network.start(training, plan, None, resume))

    def _held_out(self, fold: Fold) -> Data | None:
        if self.validation or fold.held_out is None:
            return self.validation
        rows, (raw, targets, weights) = fold.held_out, self.data
        weights = weights[rows] if weights is not None and weights[rows].any() else None
        return Data(raw[rows], targets[rows], weights)

    @property
    def loss(self) -> float:
        return sum(member.run.result.error for member in self.members) / len(self.members)

    @property
    def epochs(self) -> int:
        return min(member.run.result.epochs for member in self.members)

    @property
    def progress(self) -> float:
        """How far the slowest network has come, from 0 to 1."""
        return min(1 if m.run.result.reason else m.run.result.steps / m.total for m in self.members)

    def loss_curve(self, first: int = 0) -> list[float]:
        """The networks' mean training loss in each epoch, from `first` on."""
        curves = [member.run.result.history[first:] for member in self.members]
        return [sum(losses) / len(losses) for losses in zip(*curves, strict=False)]

    def set_learning_rate(self, rate: float) -> None:
        plan: Any = self.members[0].run.plan
        plan = replace(plan, optimizer=replace(plan.optimizer, learning_rate=rate))
        for member in self.members:
            member.run.plan = plan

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
        while behind := [(m, steps) for m in self.members if (steps := m.steps_to(goal))]:
            members.advance(behind, self.cores)
            tick()

    def check(self) -> None:
        """Record the losses, and keep the networks if together they are the best so far.

        One choice for all networks is steadier than one each, and flatters no held-out rows.
        """
        history, first = self.model.history, self.members[0]
        if self.judged:
            are_classes = isinstance(self.model.task, Classification)
            verdicts = [member.judge(are_classes, self.cores) for member in self.judged]
            loss, error, score = np.mean(verdicts, 0).tolist()
            if self.keeps_best and error < min(history.validation_error, default=math.inf):
                self.model.networks = [member.network.copy() for member in self.members]
            history.validation_loss.append(loss)
            history.validation_error.append(error)
            history.validation_score.append(score)
        history.epochs.append(first.run.result.steps / first.run.plan.epoch_steps(first.run.rows))
        history.loss.append(sum(m.recent_loss() for m in self.members) / len(self.members))

    def finish(self) -> Model:
        model = self.model
        model.learners = None
        # Errors on rows that an earlier run trained on are too small: the old intervals then stay.
        unseen = model.held_out_unseen or self.validation
        if isinstance(model.task, Regression) and unseen and (held_out := self.evaluation):
            errors = (held_out.truth - held_out.answers) * _averaging_gain(held_out)
            model.task = model.task.calibrated(held_out.answers, errors)
        return model

    @cached_property
    def evaluation(self) -> Evaluation | None:
        """On held-out rows, each answered only by networks that never trained on it."""
        if self.validation:
            return self.evaluation_on(self.validation.raw, self.validation.targets)
        rows, folds = self._held_out_once()
        if not len(rows):
            return None
        return self.evaluation_on(self.data.raw[rows], self.data.targets[rows], folds)

    def _held_out_once(self) -> tuple[np.ndarray, tuple[int, ...]]:
        """The held-out rows that have weight, network by network, and how many each network has.
        With many networks the folds come round again, and a row then goes to the first."""
        rows, counts = np.empty(0, np.int32), []
        for fold in self.folds:
            fresh = rows[:0] if fold.held_out is None else np.setdiff1d(fold.held_out, rows)
            if self.data.weights is not None:
                fresh = fresh[self.data.weights[fresh] > 0]
            rows = np.concatenate([rows, fresh])
            counts.append(len(fresh))
        return rows, tuple(counts)

    def evaluation_on(
        self, raw: Any, targets: np.ndarray, folds: tuple[int, ...] | None = None
    ) -> Evaluation:
        """For targets as the networks learn them."""
        if isinstance(outputs := self.model.task, Regression):
            targets = targets * outputs.scale + outputs.offset
        return Evaluation(self.model, raw, targets, folds)


def _averaging_gain(held_out: Evaluation) -> np.ndarray | float:
    """The ensemble's errors over its members', which are the ones that held-out rows show.

    Its squared error is theirs less their spread round it (Krogh and Vedelsby 1995).
    """
    model, count = held_out.model, len(held_out.model.networks)
    if held_out.folds is None or count == 1:
        return 1.0
    some = held_out.raw[:: len(held_out.truth) // 4000 + 1]
    answers = [model.task.decode(model.member(i).compute(some)) for i in range(count)]
    squares = ((held_out.truth - held_out.answers) ** 2).mean(0)
    return np.sqrt(np.clip(1 - np.var(answers, 0).mean(0) / (squares + 1e-300), 0.6, 1))
