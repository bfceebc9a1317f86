"""A candidate is one design, trained once for each fold of a split."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from briskmlp.checks import is_sparse
from briskmlp.documents import Document
from briskmlp.engine.parallel import threads
from briskmlp.models.evaluation import Evaluation
from briskmlp.models.features.folded import FoldedTable, RichTable, WordedTable
from briskmlp.models.features.planning import spared_inputs
from briskmlp.models.fitting import MemberData, new_trainer
from briskmlp.models.members import Member
from briskmlp.models.model import Data, Model
from briskmlp.models.recipes import new_network
from briskmlp.models.tables.encoder import TableEncoder
from briskmlp.models.tasks import Task
from briskmlp.network.network import Network
from briskmlp.training.settings import Settings
from briskmlp.training.splits import Split
from briskmlp.training.stopping import History
from briskmlp.training.trainer import Trainer

from . import recipe
from .forecasts import add_outlook
from .recipe import Design


@dataclass(eq=False)
class Candidate:
    design: Design
    settings: Settings
    members: list[Member]  # member i trains on fold i
    cost: float  # of training them all, in multiply-adds
    history: History = field(default_factory=History)

    @property
    def best_check(self) -> int:
        """Counted from 1: the one whose weights were kept."""
        errors = self.history.validation_error
        if errors and self.settings.keep_best:
            return int(np.argmin(errors)) + 1
        return len(self.history.loss)

    def describe(self) -> Document:
        return {
            "design": self.design._asdict(),
            "settings": self.settings.describe(),
            "members": [member.describe() for member in self.members],
            "cost": self.cost,
            "history": self.history.describe(),
        }

    @classmethod
    def rebuild(cls, saved: Document, columns: int, threads: int | None) -> Self:
        design = Design(**saved["design"] | {"hidden": tuple(saved["design"]["hidden"])})
        members = [Member.rebuild(member, columns, {}) for member in saved["members"]]
        settings = Settings(**saved["settings"] | {"threads": threads})
        return cls(design, settings, members, saved["cost"], History.rebuild(saved["history"]))


def _start_at_prior(network: Network, data: Data) -> None:
    """Or the first steps would bend all weights towards the commonest class."""
    parameters = network.parameters
    totals = np.bincount(data.targets, data.weights, network.sizes[-1])
    counts = totals * len(data.targets) / totals.sum() + 1
    parameters.biases[-1][:] = np.log(counts / counts.mean())
    network.parameters = parameters


class Folds:
    """A table under one split, on which candidates are built, trained and judged."""

    def __init__(
        self,
        encoder: TableEncoder,
        data: Data,
        task: Task,
        split: Split,
        settings: Settings,
        validation: Data | None = None,
    ) -> None:
        self.encoder, self.data, self.task = encoder, data, task
        self.split, self.settings = split, settings
        self.cores = settings.threads or threads.available()
        if settings.encoding == "rich" and not is_sparse(data.raw):
            self.table: FoldedTable = RichTable(encoder, data, task, split, self.cores)
        elif encoder.schema and encoder.schema.worded:
            self.table = WordedTable(encoder, data, task, split, settings.encoding or "")
        else:
            self.table = FoldedTable(encoder, data, split, settings.encoding or "")
        self.held_out = [validation] if validation else []
        self.held_out += [data.take(rows) for _, rows in split.folds if rows is not None]
        self._extended = [
            rows._replace(raw=self.table.fold(k)[0].extend(rows.raw))
            for k, rows in enumerate(self.held_out)
        ]

    def under(self, split: Split) -> "Folds":
        """The same table, under another split."""
        return Folds(self.encoder, self.data, self.task, split, self.settings)

    def build(self, design: Design, settings: Settings, number: int) -> Candidate:
        """Untrained networks. The candidate's `number` sets their seeds apart from others'."""
        rows, members, cost = len(self.data.targets), [], 0.0
        batch = settings.batch_size or rows
        for i in range(settings.networks or 1):
            index, fold = 1000 * number + i, i % len(self.split.folds)
            random = np.random.default_rng([settings.seed or 0, index])
            features, scales = self.table.features(design, fold, random)
            inputs = len(features) if features else self.table.encoder.width
            network = new_network(settings, index, inputs, self.task.width, scales)
            if settings.encoding == "rich" and self.data.targets.ndim == 1:
                _start_at_prior(network, self.data)
            members.append(Member(network, features))
            train = self.split.folds[fold].train
            spared = spared_inputs(features.reading) if features else 0
            row_cost = recipe.row_cost(network.sizes, batch, spared)
            cost += row_cost * (rows if train is None else len(train))
        settings = settings.over(epochs=recipe.epochs_for(design, cost, rows, batch))
        return Candidate(design, settings, members, cost * (settings.epochs or 1))

    def model(
        self, candidates: Sequence[Candidate], weights: Any, fold: int | None = None
    ) -> Model:
        """Of all the candidates' networks or, for a fold, of those that never saw its rows."""
        members = []
        for candidate, weight in zip(candidates, weights, strict=True):
            own = self._members(candidate, fold)
            members += [replace(m, weight=float(weight) / len(own)) for m in own if weight]
        encoder = self.table.encoder if fold is None else self.table.fold(fold)[0]
        return Model(encoder, members, self.task)

    def _members(self, candidate: Candidate, fold: int | None) -> list[Member]:
        count = len(self.split.folds)
        if fold is not None:
            return [self.table.local(member, fold) for member in candidate.members[fold::count]]
        # The earlier folds of a split in time have learned their columns from other rows.
        return candidate.members[count - 1 :: count] if self.split.in_time else candidate.members

    def trainer(self, candidate: Candidate) -> Trainer:
        each_member = []
        for i, member in enumerate(candidate.members):
            fold = i % len(self.split.folds)
            data = self.data._replace(raw=self.table.fold(fold)[1])
            held_out = self._extended[fold] if self._extended else None
            train = self.split.folds[fold].train
            each_member.append(MemberData(self.table.local(member, fold), data, train, held_out))
        model = self.model([candidate], [1])
        return new_trainer(model, candidate.settings, each_member, candidate.history, resume=True)

    def outputs(self, candidate: Candidate) -> list[np.ndarray]:
        """On each fold's held-out rows."""
        return [
            self.model([candidate], [1], fold).compute_extended(rows.raw, self.cores)
            for fold, rows in enumerate(self._extended)
        ]

    def evaluation(self, model: Model, candidates: Sequence[Candidate], weights: Any) -> Evaluation:
        """`weights` gives the candidates' weights for a fold."""
        parts = [
            (self.model(candidates, weights(k), k), rows) for k, rows in enumerate(self.held_out)
        ]
        if self.split.in_time and not recipe.is_plain(self.settings):
            for (own, _), fold in zip(parts, self.split.folds, strict=False):
                add_outlook(own, self.data, fold.train)
        return Evaluation.of_folds(model, parts)
