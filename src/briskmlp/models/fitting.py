"""Training a model: a run for each of its networks, each on the rows of its fold."""

import copy
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from briskmlp.checks import whole
from briskmlp.engine.parallel import threads
from briskmlp.engine.stepper import Examples, measure
from briskmlp.training import splits
from briskmlp.training.run import Result
from briskmlp.training.settings import ARCHITECTURE, Settings
from briskmlp.training.splits import Fold, Split
from briskmlp.training.stopping import History, Stopping
from briskmlp.training.trainer import Trainer, Validation

from .evaluation import Evaluation
from .finishing import finish
from .members import Member
from .model import Data, Model

CHECKS = 20
Tick = Callable[[], None]


class Fit(ABC):
    """A model on its way through training. At any `tick` of `run` it can be saved, and
    `resuming.resumed` then goes on to the same result."""

    model: Model
    data: Data
    settings: Settings
    stopping: Stopping  # each trainer gets a copy
    began: float  # by `time.monotonic`
    unrestricted: Evaluation | None = None  # for a small model: its teacher's, on the same rows

    @property
    @abstractmethod
    def progress(self) -> float:
        """From 0 to 1."""

    @property
    @abstractmethod
    def results(self) -> Sequence[Result]:
        """Of the networks that are training or, at the end, of those that count for most."""

    @property
    @abstractmethod
    def title(self) -> str:
        """What is being trained, for people."""

    @property
    @abstractmethod
    def evaluations(self) -> dict[str, Evaluation]:
        """After `run`: on held-out rows, each answered only by networks that never trained on it.

        The first is what to expect in use. Where there are several, their keys tell them apart.
        """

    @abstractmethod
    def run(self, tick: Tick = lambda: None) -> Model:
        """Train to the end, calling `tick` a few times a second."""

    @property
    def history(self) -> History:
        """Of the networks that are training."""
        return self.model.history

    @property
    def loss(self) -> float:
        return sum(result.error for result in self.results) / len(self.results)

    @property
    def epochs(self) -> int:
        return min(result.epochs for result in self.results)


class MemberData(NamedTuple):
    """A member, and what it learns from and is judged on. Rows are extended."""

    member: Member
    data: Data
    train: Any  # which of its rows; None is all
    held_out: Data | None


def new_trainer(
    model: Model,
    settings: Settings,
    each_member: Sequence[MemberData],
    history: History,
    resume: bool,
) -> Trainer:
    whole("epochs", settings.epochs)
    cores = settings.threads or threads.available()
    each = settings.changed(threads=max(1, cores // len(each_member)))
    runs, judges = [], []
    for member, data, train, held_out in each_member:
        examples = _examples(model, member, data)._replace(subset=train)
        if examples.weights is not None and train is not None:  # a mean of 1 over these rows
            examples.weights[...] /= examples.weights[train].mean() or 1
        examples = model.encoder.augmented(examples, model.task, settings)
        runs.append(member.network.start(examples, each, resume=resume))
        if held_out:
            judges.append(_judge(model, member, _examples(model, member, held_out), each.threads))
    return Trainer(runs, Stopping(), judges, bool(settings.keep_best and judges), history, cores)


def _examples(model: Model, member: Member, data: Data) -> Examples:
    rows = model.encoder.rows(data.raw, member.features)
    return member.network.examples(rows, model.task.scaled(data.targets), data.weights)


def _judge(
    model: Model, member: Member, held_out: Examples, cores: Any
) -> Callable[[], Validation]:
    network, judge = member.network, model.task.judge
    loss = measure(network.machine, network.objective, held_out, cores)
    rows, targets, weights = held_out.rows, held_out.targets, held_out.weights
    outputs = partial(network.predictor.predict, rows, cores)
    return lambda: judge(loss(), outputs().astype(float), targets, weights)


def split_rows(data: Data, settings: Settings) -> Split:
    """By the data's times and groups if it has them. Copies of a row stay together."""
    if not settings.validation:
        return Split([splits.EVERY_ROW], data.groups)
    if data.groups is not None and data.groups.min() == data.groups.max():
        raise ValueError("all rows are of one group, so there is no other to hold out")
    if data.times is not None:
        split = splits.split_in_time(data.targets, data.times, settings, data.groups)
        return split.with_weight(data.weights)
    units = splits.copies(data.raw)
    if data.groups is not None:
        units = splits.combined(data.groups, units)
    return Split(splits.make_folds(data.targets, settings, units), units).with_weight(data.weights)


class Fitting(Fit):
    """Takes the networks that a model has through its settings. Network i trains on fold i, and the
    folds come round again. `validation`, if given, judges them in place of held-out rows."""

    def __init__(
        self,
        model: Model,
        data: Data,
        folds: list[Fold],
        validation: Data | None = None,
        extended: Any = None,  # the rows to train on, if not what the encoder makes of the data's
    ) -> None:
        assert model.settings is not None
        if data.repeats is not None:
            folds = [_repeated(fold, data.repeats) for fold in folds]
        if model.members[0].integers:
            raise ValueError("a model that was made to fit max_kb cannot train on: start anew")
        self.model, self.settings, self.data, self.folds = model, model.settings, data, folds
        self.validation, self.began = validation, time.monotonic()
        self.stopping = Stopping(checks=CHECKS)
        if self.settings.time_limit:
            raise ValueError("time_limit is for a new default model of a table: give epochs here")
        extend = model.encoder.extend
        data = data._replace(raw=extend(data.raw) if extended is None else extended)
        own = validation and validation._replace(raw=extend(validation.raw))
        held_out = [own or (None if rows is None else data.take(rows)) for _, rows in folds]
        each_member = [
            MemberData(member, data, folds[i % len(folds)].train, held_out[i % len(folds)])
            for i, member in enumerate(model.members)
        ]
        model.task = model.task.with_threshold(self.settings.threshold, data.targets, any(held_out))
        history = model.history if model.unfinished else History()
        self.trainer = new_trainer(model, self.settings, each_member, history, model.unfinished)
        model.history, model.unfinished = history, True

    @property
    def progress(self) -> float:
        return self.trainer.progress

    @property
    def results(self) -> Sequence[Result]:
        return [run.result for run in self.trainer.runs]

    @property
    def title(self) -> str:
        return describe_run(self.model.members, self.settings)

    def run(self, tick: Tick = lambda: None) -> Model:
        model, self.trainer.stopping = self.model, self.stopping
        self.trainer.train(tick)
        if self.trainer.keep_best:
            forget_optimizers(model)
        finish(model, self.data, self.evaluations.get(""), unseen=bool(self.validation))
        return model

    @cached_property
    def evaluations(self) -> dict[str, Evaluation]:
        model, count = self.model, min(len(self.folds), len(self.model.members))
        if self.validation:
            return {"": Evaluation.of_folds(model, [(model, self.validation)])}
        parts = [
            (replace(model, members=model.members[i :: len(self.folds)]), self.data.take(rows))
            for i, (_, rows) in enumerate(self.folds[:count])
            if rows is not None
        ]
        return {"": Evaluation.of_folds(model, parts)} if parts else {}


def forget_optimizers(model: Model) -> None:
    """After going back to the best weights: an optimiser's state belongs to the last ones."""
    model.members = [replace(member, network=member.network.copy()) for member in model.members]


def _repeated(fold: Fold, repeats: np.ndarray) -> Fold:
    held_out = np.empty(0, np.int32) if fold.held_out is None else fold.held_out
    held_out, counts = held_out[repeats[held_out] == 1], repeats.copy()
    counts[held_out] = 0
    train = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
    return Fold(train, held_out if len(held_out) else None)


def describe_run(members: Sequence[Member], settings: Settings) -> str:
    sizes, epochs = members[0].network.sizes, settings.epochs
    subject = f"a {'-'.join(map(str, sizes))} network"
    if len(members) > 1:  # their inputs may differ
        subject = f"{len(members)} networks of {'-'.join(map(str, sizes[1:]))} units"
    length = "1 epoch" if epochs == 1 else f"{epochs:,} epochs"
    return f"{subject} with {settings.optimizer} for {length}"


def warm_started(model: Model, data: Data, settings: Settings, validation: Data | None) -> Fitting:
    """Train a copy of a model further. Its architecture and seed stay."""
    kept = {name: getattr(model.settings, name) for name in (*ARCHITECTURE, "seed")}
    model = replace(model, members=copy.deepcopy(model.members))
    return continued(model, data, settings.changed(**kept), validation)


def continued(
    model: Model, data: Data, settings: Settings, validation: Data | None = None
) -> Fitting:
    """Train a model's networks on, with what `settings` leaves open chosen as for a new one."""
    old, checksum = model.settings or Settings(), data.checksum()
    rows, extended = len(data.targets), None
    settings = model.encoder.default_settings(settings, rows)
    split = split_rows(data, settings)
    if rows >= model.most_rows:  # fewer would teach less of words and levels than is known already
        model.encoder, extended = model.encoder.relearned(data, model.task, None, split.units)
        model.most_rows = rows
    same_folds = (old.seed, old.validation) == (settings.seed, settings.validation)
    # Target means, and the last networks of a split in time, have seen every row.
    apart = not (split.in_time or any(derived.supervised for derived in model.encoder.derived))
    model.held_out_unseen &= same_folds and apart and model.trained_on == checksum
    model.settings, model.trained_on = settings, checksum
    model.task = model.task.open_to(data.targets)
    return Fitting(model, data, split.folds, validation, extended)
