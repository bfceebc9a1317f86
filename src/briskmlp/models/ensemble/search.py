"""Training a table's model: candidates one after another, weighted as they come."""

import math
import statistics
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Self

import numpy as np

from briskmlp.documents import Document
from briskmlp.models.evaluation import Evaluation
from briskmlp.models.finishing import Scenario, finish
from briskmlp.models.fitting import CHECKS, Fit, Tick, describe_run, forget_optimizers, split_rows
from briskmlp.models.model import Data, Model
from briskmlp.models.tables.encoder import TableEncoder
from briskmlp.models.tasks import Task
from briskmlp.training.run import Result
from briskmlp.training.settings import Settings
from briskmlp.training.stopping import Stopping
from briskmlp.training.trainer import Trainer

from . import links, recipe, trials, twins
from .candidates import Candidate, Folds
from .copies import Copies
from .first_run import compile_ahead
from .forecasts import add_outlook
from .pruning import prune, pruned, thinned, varied_rows
from .recipe import PORTFOLIO, Design
from .selection import Selection

MOST_KEPT = 24  # candidates: the least useful are forgotten
SPEED_GUESS = 4e10  # multiply-adds a second on each core, until one candidate has been timed
FINISHING = 1.3  # the time for all that follows the last candidate, over that for pruning
TRIAL_SHARE = 0.3  # of the portfolio's cost, for trying other splits


class Search(Fit):
    """A plain network is a search with one candidate. `settings` are as the user gave them."""

    def __init__(
        self,
        encoder: TableEncoder,
        data: Data,
        task: Task,
        settings: Settings,
        validation: Data | None = None,
        began: float | None = None,
    ) -> None:
        self.began, self.data, self.encoder = began or time.monotonic(), data, encoder
        rows, self.is_plain = len(data.targets), recipe.is_plain(settings)
        # To ask for some number of networks is to ask for just so many.
        self.designs: tuple[Design, ...] = (
            (recipe.ALONE,) if self.is_plain or settings.networks else PORTFOLIO
        )
        self.weighs_designs = len(self.designs) > 1
        if settings.time_limit and not self.weighs_designs:
            raise ValueError(
                "time_limit is for the default ensemble: leave hidden and networks out"
            )
        self.settings = recipe.common_settings(settings, rows)
        if not self.is_plain:
            compile_ahead(self.designs, task.default_settings(self.settings), task.width)
        self.stopping = Stopping(checks=CHECKS if self.is_plain else CHECKS // 2)
        split = split_rows(data, self.settings)
        self.refits = split.in_time  # whether the chosen designs are trained again, on all rows
        if settings.validation == 0 and self.weighs_designs and not validation:
            # Penalties and weights cannot be chosen without held-out rows.
            split = split_rows(
                data, recipe.common_settings(self.settings.changed(validation=None), rows)
            )
            self.refits = split.folds[0].held_out is not None
        if rows > recipe.VERY_MANY_ROWS:  # each fold may need a copy of the table
            split = split._replace(folds=split.folds[-1:])
        self.folds = Folds(encoder, data, task, split, self.settings, validation)
        if settings.time_limit and not self.folds.held_out:
            raise ValueError("time_limit needs rows to hold out: 30 or more")
        if not self.is_plain:
            self.settings = links.choose_link(self.folds, self.settings)
        self.settings = self.folds.task.default_settings(self.settings)
        self.folds.task = self.folds.task.with_threshold(
            settings.threshold, data.targets, bool(self.folds.held_out)
        )
        self.copies = None if validation or not self.weighs_designs else Copies.of(self.folds)
        if self.copies:
            self.designs += (recipe.CLOSE_FIT,)
        self.tries_splits = not validation  # whether to see how the model does under other splits
        self.pool: list[Candidate] = []
        self.tried, self.noise, self.loss_scale = 0, recipe.USUAL_NOISE, 1.0
        self.speed = SPEED_GUESS * self.folds.cores
        self._pruning_seconds: list[float] = []  # of one network of each candidate
        self._trainer: Trainer | None = None
        self._evaluations: dict[str, Evaluation] = {}
        self.current: Candidate | None = self._build(self.designs[0])
        self.model = self.folds.model([self.current], [1])
        self.model.settings, self.model.history = self.settings, self.current.history
        self.model.baseline, self.model.trained_on = task.baseline(data.targets), data.checksum()
        self.model.most_rows = rows
        self.model.unfinished, self.model.search = True, self._describe
        held_out = [
            x._replace(targets=self.model.task.scaled(x.targets)) for x in self.folds.held_out
        ]
        self.selection = Selection(held_out, self.model.networks[0].loss_function)

    def _describe(self) -> Document:
        return {
            "designs": len(self.designs),
            "pool": [candidate.describe() for candidate in self.pool],
            "current": self.current and self.current.describe(),
            "seconds": time.monotonic() - self.began,
            **{name: getattr(self, name) for name in ("tried", "noise", "loss_scale")},
        }

    @classmethod
    def resume(cls, model: Model, data: Data, settings: Settings) -> Self:
        """The folds and what they learned are made again, as they were."""
        assert model.search and isinstance(model.encoder, TableEncoder)
        saved, encoder = model.search(), model.encoder.with_derived([])
        given = settings.changed(networks=None) if saved["designs"] > 1 else settings
        search = cls(encoder, data, model.task, given, began=time.monotonic() - saved["seconds"])
        if search.model.encoder.extended_width != model.encoder.extended_width:
            raise ValueError("the interrupted run cannot be taken up on this machine: start anew")
        rebuild = partial(
            Candidate.rebuild, columns=model.encoder.extended_width, threads=settings.threads
        )
        for candidate in map(rebuild, saved["pool"]):
            search._take_in(candidate)
        search.current = saved["current"] and rebuild(saved["current"])
        search.tried, search.noise, search.loss_scale = (
            saved["tried"],
            saved["noise"],
            saved["loss_scale"],
        )
        search.model = replace(model, encoder=search.model.encoder, search=search._describe)
        if search.pool:
            search._update_model()
        return search

    @property
    def title(self) -> str:
        if self.current and not self.weighs_designs:
            return describe_run(self.model.members, self.current.settings)
        limit, each = self.settings.time_limit, f"{self.settings.networks} networks"
        if limit:
            return f"{each} of one design after another, for {limit:g} s"
        return f"{each} of each of {len(self.designs)} designs"

    @property
    def progress(self) -> float:
        if not self.model.unfinished:
            return 1.0
        if limit := self.settings.time_limit:
            return min((time.monotonic() - self.began) / limit, 1)
        efforts = [design.effort for design in self.designs]
        share = self._trainer.progress if self._trainer and self.current else 0
        return (sum(efforts[: self.tried]) + share * sum(efforts[self.tried :][:1])) / sum(efforts)

    @property
    def results(self) -> Sequence[Result]:
        return [m.network.result or Result() for m in (self.current or self._leader).members]

    @property
    def evaluations(self) -> dict[str, Evaluation]:
        return self._evaluations

    def run(self, tick: Tick = lambda: None) -> Model:
        model, folds = self.model, self.folds
        while self.tried < len(self.designs) and (not self.pool or self._seconds_left() > 0):
            self._try(self.designs[self.tried], tick)
        main = trials.main_scenario(self.encoder, self.data)
        others = {each: self._trial(each, count, tick) for each, count in self._scenarios(main)}
        while self.settings.time_limit and self._seconds_left() > 0.02 * self.settings.time_limit:
            self._try(self._new_design(), tick)

        weights = self._weights()
        found = {main: folds.evaluation(model, self.pool, self._weights)} if folds.held_out else {}
        if self.refits:
            final = twins.on_all_rows(folds, self.pool, weights, tick)
            model.search = None  # whose candidates read the old encoder's columns
            model.encoder, model.members = final.encoder, final.members
        if self.settings.keep_best:
            forget_optimizers(model)
        if not self.is_plain:
            prune(model, self.data, self.noise)
            links.match_totals(model, self.data)
            add_outlook(model, self.data)
        found |= {scenario: each for scenario, each in others.items() if each}
        self._evaluations = trials.ranked(found)
        finish(model, self.data, next(iter(self._evaluations.values()), None), scenarios=found)
        return model

    def _build(self, design: Design) -> Candidate:
        rows, limit = len(self.data.targets), self.settings.time_limit
        if limit:  # if time is short, the designs still to come share it
            wanted = sum(each.effort for each in self.designs[self.tried :]) or design.effort
            affordable = self._effort_in(self._seconds_left())
            design = design._replace(effort=design.effort * min(affordable / wanted, 1))
        settings = recipe.settings_for(design, self.settings, rows, self.noise, self.loss_scale)
        return self.folds.build(design, settings, self.tried)

    def _try(self, design: Design, tick: Tick) -> None:
        candidate = self.current = self.current or self._build(design)
        is_new = not candidate.history.loss
        if not all(result.reason for result in self.results):
            began, trainer = time.monotonic(), self.folds.trainer(candidate)
            self._trainer = trainer
            trainer.stopping = replace(self.stopping)
            trainer.deadline = time.monotonic() + self._seconds_left()
            trainer.train(tick)
            if is_new and trainer.progress == 1:
                self.speed = candidate.cost / max(time.monotonic() - began, 1e-3)
        if self.settings.time_limit:
            rows, began = varied_rows(self.model, self.data), time.monotonic()
            pruned(candidate.members[0], self.encoder, rows, self.noise)
            self._pruning_seconds.append(time.monotonic() - began)
        self._take_in(candidate)
        self.current, self.tried = None, self.tried + 1
        self._update_model()
        tick()

    def _take_in(self, candidate: Candidate) -> None:
        if self.weighs_designs and self.folds.held_out:
            outputs = self.folds.outputs(candidate)
            self.selection.add(self.copies.in_use(candidate, outputs) if self.copies else outputs)
            if not self.pool:
                self.noise, self.loss_scale = self.selection.noise(), self.selection.loss_scale()
        pool = [*self.pool, candidate]
        if len(pool) > MOST_KEPT:
            order = np.lexsort(np.array([self.selection.losses, -self.selection.weights()]))
            self.selection.keep(kept := sorted(order[:MOST_KEPT].tolist()))
            pool = [pool[i] for i in kept]
        self.pool = pool

    def _weights(self, without: int | None = None) -> np.ndarray:
        """Chosen `without` a fold, they do not flatter its rows."""
        if self.selection.answers:
            return self.selection.weights(without)
        return np.full(len(self.pool), 1 / len(self.pool))

    @property
    def _leader(self) -> Candidate:
        """The candidate with most weight, of those that are meant to do well alone."""
        stands_alone = [candidate.design.keep_best for candidate in self.pool]
        return self.pool[np.argmax(self._weights() + stands_alone)]

    def _update_model(self) -> None:
        weights = self._weights()
        pool = thinned(self.pool, weights) if self.weighs_designs and not self.refits else self.pool
        self.model.members = self.folds.model(pool, weights).members
        self.model.history = self._leader.history

    def _seconds_left(self) -> float:
        if not self.settings.time_limit:
            return math.inf
        left = 0.99 * self.settings.time_limit - (time.monotonic() - self.began)
        if not self.pool:
            return left
        networks = len(self.model.members)
        if self.refits:
            weights = self._weights()
            left -= twins.cost_on_all_rows(self.pool, weights) / self.speed
            networks = twins.NETWORKS * int(np.count_nonzero(weights))
        if self._pruning_seconds:
            left -= FINISHING * statistics.median(self._pruning_seconds) * networks
        return left

    def _new_design(self) -> Design:
        """The further designs, which share the time. Then mostly ones like those that count, and
        ever longer, up to an eighth of the whole time."""
        if further := recipe.FURTHER[self.tried - len(self.designs) :]:
            wanted = sum(design.effort for design in further)
            return recipe.stretched(further[0], self._effort_in(self._seconds_left()) / wanted)
        random = np.random.default_rng([self.settings.seed or 0, self.tried])
        parent = random.choice(len(self.pool), p=0.8 * self._weights() + 0.2 / len(self.pool))
        design, limit = self.pool[parent].design, self.settings.time_limit or 0
        most = self._effort_in(limit / 8)
        return recipe.explore(random, design, min(most, max(2 * design.effort, most / 3)))

    def _effort_in(self, seconds: float) -> float:
        return max(seconds, 0) * self.speed / recipe.budget(len(self.data.targets))

    def _scenarios(self, main: Scenario) -> list[tuple[Scenario, int]]:
        tries = self.tries_splits and self.folds.held_out and self.settings.split != "random"
        others = trials.other_scenarios(self.encoder, self.data, main) if tries else []
        return [(scenario, len(others)) for scenario in others]

    def _trial(self, scenario: Scenario, count: int, tick: Tick) -> Evaluation | None:
        """`count` trials share their part of the cost."""
        if self._seconds_left() <= 0:
            return None
        cost = TRIAL_SHARE * sum(candidate.cost for candidate in self.pool) / count
        return twins.under_another_split(self.folds, self._leader, scenario, cost, self.model, tick)
