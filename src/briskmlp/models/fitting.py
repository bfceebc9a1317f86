"""Training a model: a run for each of its networks, each on the rows of its fold."""

import copy
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from briskmlp.checks import whole
from briskmlp.engine.parallel import threads
from briskmlp.engine.stepper import Examples, measure
from briskmlp.training.settings import ARCHITECTURE, Settings
from briskmlp.training.splits import Fold, make_folds
from briskmlp.training.stopping import History, Stopping
from briskmlp.training.trainer import Trainer, Verdict

from .evaluation import Evaluation
from .finishing import finish
from .model import Data, Member, Model

CHECKS = 20


class Fitting:
    """Takes `model` through its settings. At any `tick` the model can be saved, and a new `Fitting`
    of the saved model goes on to the same result.

    `validation`, if given, judges every network in place of its fold's held-out rows.
    """

    def __init__(
        self, model: Model, data: Data, folds: list[Fold], validation: Data | None = None
    ) -> None:
        assert model.settings is not None
        self.model, self.settings, self.data, self.folds = model, model.settings, data, folds
        self.validation = validation
        whole("epochs", self.settings.epochs)
        cores = self.settings.threads or threads.available()
        each = replace(self.settings, threads=max(1, cores // len(folds)))
        runs, judges = [], []
        for member, fold in zip(model.members, folds, strict=True):
            training = self._training_examples(member, fold)
            runs.append(member.network.start(training, each, resume=model.unfinished))
            if validation or fold.held_out is not None:
                held_out = self._examples(member, validation or data.take(fold.held_out))
                judges.append(self._judge(member, held_out, each.threads))
        model.task = model.task.with_threshold(self.settings.threshold, data.targets, bool(judges))
        if not model.unfinished:
            model.history, model.unfinished = History(), True
        keep_best = bool(self.settings.keep_best and judges)
        self.trainer = Trainer(
            runs, Stopping(checks=CHECKS), judges, keep_best, model.history, cores
        )

    def _examples(self, member: Member, data: Data) -> Examples:
        rows = self.model.encoder.rows(data.raw, member.features)
        return member.network.examples(rows, self.model.task.scaled(data.targets), data.weights)

    def _training_examples(self, member: Member, fold: Fold) -> Examples:
        examples = self._examples(member, self.data)._replace(subset=fold.train)
        if examples.weights is not None and fold.train is not None:  # a mean of 1 over these rows
            examples.weights[...] /= examples.weights[fold.train].mean() or 1
        return self.model.encoder.augmented(examples, self.model.task, self.settings)

    def _judge(
        self, member: Member, held_out: Examples, cores: int | None
    ) -> Callable[[], Verdict]:
        machine, judge = member.network.machine, self.model.task.judge
        loss = measure(machine, member.network.objective, held_out, cores)
        rows, targets, weights = held_out.rows, held_out.targets, held_out.weights
        return lambda: judge(loss(), machine.predict(rows, cores).astype(float), targets, weights)

    @property
    def progress(self) -> float:
        """From 0 to 1."""
        return self.trainer.progress

    @property
    def loss(self) -> float:
        return sum(run.result.error for run in self.trainer.runs) / len(self.trainer.runs)

    @property
    def epochs(self) -> int:
        return min(run.result.epochs for run in self.trainer.runs)

    def run(self, tick: Callable[[], None] = lambda: None) -> Model:
        """Train to the end, calling `tick` a few times a second."""
        model = self.model
        self.trainer.train(tick)
        if self.trainer.keep_best:  # the optimiser's state belongs to the last weights
            model.members = [replace(m, network=m.network.copy()) for m in model.members]
        finish(model, self.data, self.evaluation, unseen=bool(self.validation))
        return model

    @cached_property
    def evaluation(self) -> Evaluation | None:
        """On held-out rows, each answered only by a network that never trained on it."""
        if self.validation:
            return Evaluation(self.model, self.validation.raw, self.validation.targets)
        rows, parts = np.empty(0, np.int32), []
        for member, fold in zip(self.model.members, self.folds, strict=True):
            # With many networks the folds come round again, and a row then goes to the first.
            fresh = rows[:0] if fold.held_out is None else np.setdiff1d(fold.held_out, rows)
            if self.data.weights is not None:
                fresh = fresh[self.data.weights[fresh] > 0]
            rows = np.concatenate([rows, fresh])
            parts.append((replace(self.model, members=[member]), len(fresh)))
        if not len(rows):
            return None
        return Evaluation(self.model, self.data.raw[rows], self.data.targets[rows], tuple(parts))


def resumed(model: Model, data: Data, changes: Settings) -> Fitting:
    """Finish a model's interrupted run, or train it further with the settings in `changes`."""
    if data.targets.ndim == 1 and data.targets.min() < 0:
        raise ValueError("the data has classes that the model lacks: train a new model")
    old, blank = model.settings or Settings(), Settings()
    new = {
        name: value
        for name, value in vars(changes).items()
        if value not in (getattr(blank, name), getattr(old, name))
    }
    if fixed := new.keys() - {"threads"} if model.unfinished else new.keys() & ARCHITECTURE:
        run = "an interrupted run" if model.unfinished else "a trained model"
        raise ValueError(
            f"{run} keeps its {', '.join(sorted(fixed))}: leave that out, or start anew"
        )
    data = data.weighted(model.task, new.get("class_weight", old.class_weight))
    if model.unfinished and model.trained_on != data.checksum():
        raise ValueError("the interrupted run was on other data")
    if "optimizer" in new:
        old = replace(old, learning_rate=None, batch_size=None, epochs=None)
    hidden = model.networks[0].sizes[1:-1]
    settings = replace(old, **new).over(hidden=hidden, networks=len(model.members))
    return _going_on(model, data, model.encoder.default_settings(settings, len(data.targets)))


def warm_started(model: Model, data: Data, settings: Settings, validation: Data | None) -> Fitting:
    """Train a copy of a model further. Its architecture and seed stay."""
    kept = {name: getattr(model.settings, name) for name in (*ARCHITECTURE, "seed")}
    model = replace(model, members=copy.deepcopy(model.members))
    return _going_on(model, data, replace(settings, **kept), validation)


def _going_on(
    model: Model, data: Data, settings: Settings, validation: Data | None = None
) -> Fitting:
    old, checksum = model.settings or Settings(), data.checksum()
    same_folds = (old.seed, old.validation) == (settings.seed, settings.validation)
    model.held_out_unseen &= same_folds and model.trained_on == checksum
    model.settings, model.trained_on = settings, checksum
    return Fitting(model, data, make_folds(data.targets, settings), validation)
