"""The transfer set for a table, and the inputs that are worth its student's room."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial

import numpy as np

from briskmlp.checks import as_dense
from briskmlp.data.tables.bags import bags_of, with_bags
from briskmlp.models.derived.samples import sample_rows
from briskmlp.models.derived.target_means import TargetMeans
from briskmlp.models.encoder import Encoder
from briskmlp.models.features.shapes import WAVE
from briskmlp.models.model import Data

from .curves import CurveSource
from .inputs import Inputs
from .offers import Offer, best_offers, cyclic_source, level_offers, linear_source, number_offers
from .transfer import LABEL_SHARE, Effort, TransferSet

SAMPLE_CELLS, MOST_ROWS = 8_000_000, 100_000
MOST_COLUMNS = 200  # that a student takes
PROBE_ROWS, LEVEL_ROWS = 400, 8  # for measuring a column's importance, and a level's effect
NEIGHBOURS, NEIGHBOURHOOD = 8, 3000  # the nearest among so many rows
CYCLES = (365.2425, 7.0, 1.0)  # days
INPUT_SHARES = (0.15, 0.4, 0.7)  # of the room, for the inputs and the first layer
LITTLE_NOISE = 0.025  # the teacher's squared error, over that of a constant answer


class TableTransfer(TransferSet):
    @staticmethod
    def least_bytes(encoder: Encoder) -> int:
        return 200

    @cached_property
    def real(self) -> Data:
        """The rows that others are made from, in a random order."""
        picks = self.random.permutation(sample_rows(self.data, None, SAMPLE_CELLS, MOST_ROWS))
        return self.data.take(picks[: 2 * SAMPLE_CELLS // self.data.raw.shape[1] + 2])

    @cached_property
    def rows(self) -> np.ndarray:
        return np.asarray(as_dense(self.real.raw), np.float64)

    @property
    def effort(self) -> Effort:
        rows, width = self.rows.shape
        shown = min(max(800 * rows, min(4000 * rows, 2_000_000)), 12_000_000)
        return Effort(min(8000 + 3 * rows, 150_000), shown, min(shown // 16, 10**8 // width))

    def block(self, count: int, choices: Sequence[Inputs]) -> list[np.ndarray]:
        picks = self.random.integers(len(self.rows), size=count)
        near = self._neighbours[picks, self.random.integers(NEIGHBOURS, size=count)]
        distance = self.random.random(count)  # how far each row strays towards its neighbour
        rows = self._made_up(self.rows[picks], self.rows[near], distance[:, None])
        targets = self._answers(rows)
        if self._label_share:
            labels = self.real.targets[picks]
            crosses = labels != self.real.targets[near]
            shares = self._label_share * np.where(crosses, 1 - distance, 1)
            targets *= 1 - shares[:, None]
            targets[np.arange(count), labels] += shares
        return [*(inputs.compute(rows) for inputs in choices), targets]

    def _answers(self, rows: np.ndarray) -> np.ndarray:
        return self.targets(self.teacher.compute(with_bags(rows, bags_of(self.data.raw))))

    @cached_property
    def _label_share(self) -> float:
        """Where classes have almost no noise, a row near a real one is very likely of its class,
        which a teacher that never saw such rows may not know."""
        if not self.interface.task.is_exclusive or self.real.weights is not None:
            return 0.0
        labels, answers = self.real.targets[:5000], self._answers(self.rows[:5000])
        truth = labels[:, None] == np.arange(answers.shape[1])
        noise = ((truth - answers) ** 2).mean(0).sum() / (truth.var(0).sum() or 1)
        return LABEL_SHARE * float(np.clip(2 - noise / LITTLE_NOISE, 0, 1))

    def _made_up(self, own: np.ndarray, near: np.ndarray, distance: np.ndarray) -> np.ndarray:
        """Each is a real row that takes some cells from a neighbour, or goes part of the way there,
        and takes a few from anywhere. The first follows MUNGE (Bucilă et al. 2006)."""
        random, (count, width) = self.random, own.shape
        draws = random.random((count, width), np.float32)
        made = np.where(draws < 0.6 * distance, near, own)
        measured = self._measured
        shares = (1.5 * draws[:, measured] - 0.5) * distance
        between = own[:, measured] + shares * (near - own)[:, measured]
        blended = (random.random((count, 1)) < 0.5) & ~np.isnan(between)
        made[:, measured] = np.where(blended, between.clip(*self._ranges), made[:, measured])
        i, j = np.nonzero(1 - draws < 0.12 * random.random((count, 1)) ** 3)
        made[i, j] = self.rows[random.integers(len(self.rows), size=len(i)), j]
        return made

    @cached_property
    def _measured(self) -> list[int]:
        """The columns that may lie anywhere between their values."""
        kinds = self.teacher.encoder.kinds
        numbers = (j for j in self._importances if kinds[j].arithmetic and j not in self._coded)
        return [j for j in numbers if len(np.unique(self.rows[:2000, j])) > 32]

    @cached_property
    def _ranges(self) -> list[np.ndarray]:
        return [pick.reduce(self.rows[:, self._measured]) for pick in (np.fmin, np.fmax)]

    @cached_property
    def _coded(self) -> set[int]:
        """The columns whose exact values the teacher looks up."""
        derived = self.teacher.encoder.derived
        return {d.sources[0] for d in derived if d.kind == TargetMeans.kind and len(d.sources) == 1}

    @cached_property
    def _neighbours(self) -> np.ndarray:
        """(rows, NEIGHBOURS), by the columns' ranks, with the important ones counting most."""
        points = np.zeros((len(self.rows), len(self._importances) + 1), np.float32)
        for point, (j, importance) in zip(points.T, self._importances.items(), strict=False):
            x = self.rows[:, j]
            point[:] = np.sort(x).searchsorted(x) / len(x) * importance**0.25
        found = np.empty((len(points), NEIGHBOURS), np.int64)
        for some in np.array_split(np.arange(len(points)), len(points) // NEIGHBOURHOOD + 1):
            near = points[some]
            distances = (near**2).sum(1) - 2 * near @ near.T
            count = min(NEIGHBOURS, len(some))
            nearest = np.argpartition(distances, count - 1)[:, :count]
            found[some] = some[nearest[:, np.arange(NEIGHBOURS) % count]]
        return found

    @cached_property
    def _importances(self) -> dict[int, float]:
        """How much the teacher's answers move when a column is shuffled; 1 for the most."""
        rows, kinds = self.rows, self.teacher.encoder.kinds
        columns = [j for j, kind in enumerate(kinds) if kind.ordered or kind.coded]
        if len(columns) > MOST_COLUMNS:  # those that go most with the answers
            answers = self._answers(rows[:5000])
            x = np.nan_to_num(rows[:5000, columns])
            together = np.linalg.norm(x.T @ (answers - answers.mean(0)), axis=1)
            together /= x.std(0) + 1e-300
            columns = [columns[i] for i in np.argsort(-together, kind="stable")[:MOST_COLUMNS]]
        probes = rows[self.random.integers(len(rows), size=PROBE_ROWS)]
        usual, moves = self._answers(probes), {}
        for j in columns:
            kept, probes[:, j] = probes[:, j].copy(), self.random.choice(rows[:, j], PROBE_ROWS)
            moves[j], probes[:, j] = np.abs(self._answers(probes) - usual).mean() ** 2, kept
        most = max(moves.values(), default=0)
        return {j: float(move / most) for j, move in moves.items() if move > 0}

    def _effects(self, column: int, levels: np.ndarray) -> np.ndarray:
        """The two main directions in which the teacher's answers move with a column's level."""
        picks = self.random.integers(len(self.rows), size=LEVEL_ROWS)
        probes = self.rows[np.tile(picks, len(levels))]
        probes[:, column] = levels.repeat(LEVEL_ROWS)
        answers = self._answers(probes).astype(float)
        answers = np.log(answers + 1e-3) if self.interface.task.has_classes else answers
        answers = answers.reshape(len(levels), -1)
        left, strengths, _ = np.linalg.svd(answers - answers.mean(0), full_matrices=False)
        return left[:, :2] * np.sqrt(strengths[:2])

    def _offers(self, j: int) -> Iterator[Offer]:
        x, double = self.rows[:, j], j in self.interface.doubles
        height = max(self._importances[j] ** 0.15, 0.3)
        vocabulary = self.interface.vocabularies.get(j)
        if vocabulary is not None or j in self._coded:
            yield from level_offers(j, x, height, vocabulary, partial(self._effects, j))
        if vocabulary is None and not np.isnan(x).all():
            for source in (linear_source(j, x[~np.isnan(x)], double), *self._cycles(j)):
                yield from number_offers(source, source.places(x, double), height)

    def _cycles(self, j: int) -> Iterator[CurveSource]:
        """Those of the year, the week and the day that the teacher follows."""
        features = [member.features for member in self.teacher.members if member.features]
        waves = [x for own in features for x in own.scale[(own.source == j) & (own.shape == WAVE)]]
        return (cyclic_source(j, days) for days in CYCLES if 1 / days in waves)

    def choices(self, room: int, weights: int, bits: int) -> list[Inputs]:
        offers = [
            offer._replace(worth=offer.worth * importance**0.7)
            for j, importance in self._importances.items()
            for offer in self._offers(j)
        ]
        input_bytes = 0.55 * weights**0.5 * bits / 8  # about those of the first layer's weights
        found = (best_offers(offers, x * room, input_bytes, self.interface) for x in INPUT_SHARES)
        return list({len(inputs): inputs for inputs in found}.values())
