"""`max_kb`: training the unrestricted model, and then a small one that answers as it does."""

import math
import time
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from briskmlp.checks import is_sparse
from briskmlp.models.derived.samples import sample_rows
from briskmlp.models.evaluation import Evaluation
from briskmlp.models.features.features import exceeds_float32
from briskmlp.models.finishing import finish
from briskmlp.models.fitting import Fit, Tick
from briskmlp.models.model import Data, Model
from briskmlp.models.tasks import Regression, Task
from briskmlp.training.run import Result
from briskmlp.training.splits import row_hashes
from briskmlp.training.stopping import History

from .footprint import Interface
from .inputs import LARGEST
from .integers import LOGIT_UNIT
from .pictures import PictureTransfer
from .student import Student, least_bytes
from .tables import TableTransfer

TEACHER_SHARE = 0.15  # of the progress bar
SPEED_GUESS = 1.5e10  # multiply-adds in a second, for a time limit
ENOUGH_HELD_OUT, MOST_TWINS = 1000, 3


def within_budget(fit: Fit, scored: bool = True) -> Fit:
    """`fit` itself, unless its settings have `max_kb`. `scored` says that its scores are wanted."""
    return fit if fit.settings.max_kb is None else Distillation(fit, scored)


class Distillation(Fit):
    """The student learns from the whole of the teacher, which has seen every row. So *twins* are
    scored in its place: each is made in the same way, from one fold's networks and training rows.

    Until the end, `model` is the teacher's last checkpoint, from which a run can be resumed.
    """

    def __init__(self, teacher: Fit, scored: bool) -> None:
        self.teacher, self.model, self.data = teacher, teacher.model, teacher.data
        if self.data.weights is not None:
            self.data = self.data.take(self.data.weights > 0)
        self.settings, self.stopping, self.began = teacher.settings, teacher.stopping, teacher.began
        self.budget, encoder = int((self.settings.max_kb or 0) * 1024), self.model.encoder
        self.transfer_set = PictureTransfer if encoder.takes_pictures else TableTransfer
        task, self.unit = _student_task(self.model.task, self.data.targets)
        self.interface = Interface(encoder, task, _doubles(self.model, self.data))
        least = least_bytes(self.interface, self.transfer_set.least_bytes(encoder))
        if least > self.budget:
            texts = self.interface.text_bytes
            cause = f" Names and labels take {texts:,} bytes of it." if texts > least / 4 else ""
            raise ValueError(
                f"no model of this data fits in {self.settings.max_kb:g} KB: the least that would "
                f"do is {math.ceil(least / 1024)} KB.{cause}"
            )
        if encoder.schema and encoder.schema.worded:
            names = ", ".join(repr(encoder.names[j]) for j in encoder.schema.worded)
            warnings.warn(
                f"A small model reads no words, and so not those of {names}.", stacklevel=4
            )
        # Intervals, and a threshold with a goal, come from held-out rows too.
        self.scored = scored or not task.has_classes or bool(task.goal)
        self._evaluations: dict[str, Evaluation] = {}
        self._students: list[Student] = []

    @property
    def title(self) -> str:
        return f"{self.teacher.title}, and from that a model of {self.settings.max_kb:g} KB"

    @property
    def progress(self) -> float:
        efforts = [student.effort for student in self._students]
        done = sum(student.effort * student.progress for student in self._students)
        share = done / sum(efforts) if efforts else 0
        return TEACHER_SHARE * self.teacher.progress + (1 - TEACHER_SHARE) * share

    @property
    def results(self) -> Sequence[Result]:
        begun = [student.run.result for student in self._students if student.run]
        return begun[-1:] or self.teacher.results

    @property
    def history(self) -> History:
        return self._students[-1].history if self._students else self.model.history

    @property
    def evaluations(self) -> dict[str, Evaluation]:
        return self._evaluations

    def run(self, tick: Tick = lambda: None) -> Model:
        def keep_checkpoint() -> None:
            self.model = replace(self.teacher.model)
            tick()

        self.teacher.stopping = self.stopping
        self.teacher.began = self.began - (self.settings.time_limit or 0) / 2  # it gets half
        teacher = self.teacher.run(keep_checkpoint)
        case, scored = next(iter(self.teacher.evaluations.items()), ("", None))
        folds = _last_folds(scored) if scored and self.scored else []
        self._students = [self._student(own, rows, 1 / len(folds)) for own, rows in folds]
        is_own_twin = len(folds) == 1 and folds[0][0].members == teacher.members
        if not is_own_twin:
            self._students.append(self._student(teacher, None, 1.0))
        models = [self._trained(student, teacher, tick) for student in self._students]
        model, held_out = models[-1], None
        if scored and folds:
            parts = [(twin, rows) for twin, (_, rows) in zip(models, folds, strict=False)]
            held_out = self._evaluations[case] = Evaluation.of_folds(model, parts)
            self.unrestricted = scored.take(np.arange(len(scored.truth))[-len(held_out.truth) :])
        finish(model, self.data, held_out)
        self.model = model
        return model

    def _student(self, teacher: Model, held_out: Data | None, effort: float) -> Student:
        data = self.data if held_out is None else _without(self.data, held_out.raw)
        seed = [self.settings.seed or 0, len(data.targets), held_out is None]
        transfer = self.transfer_set(teacher, data, self.interface, seed, self.settings)
        return Student(transfer, self.budget, self.unit, effort)

    def _trained(self, student: Student, teacher: Model, tick: Tick) -> Model:
        if limit := self.settings.time_limit:
            affordable = (limit - (time.monotonic() - self.began)) * SPEED_GUESS
            waiting = sum(each.multiply_adds for each in self._students if not each.run)
            student.shorten(min(max(affordable / waiting, 0.02), 1))
        members, encoder = [student.train(tick)], teacher.encoder.without_derived()
        task, history = self.interface.task, student.history
        return replace(teacher, encoder=encoder, members=members, task=task, history=history)


def _last_folds(scored: Evaluation) -> list[tuple[Model, Data]]:
    """As many folds' models and held-out rows as a fair score needs, in their order."""
    found: list[tuple[Model, Data]] = []
    stop = len(scored.truth)
    for model, count in reversed(scored.folds or ()):
        if len(scored.truth) - stop < ENOUGH_HELD_OUT and len(found) < MOST_TWINS:
            rows, stop = np.arange(stop - count, stop), stop - count
            some = scored.take(rows)
            found.insert(0, (model, Data(some.raw, some.truth, files=some.files)))
    return found


def _without(data: Data, held_out: Any) -> Data:
    """`data`, less one row for each of the raw rows `held_out`."""
    hashes, gone = row_hashes(data.raw), np.sort(row_hashes(held_out))
    order = np.argsort(hashes, kind="stable")
    ordered = hashes[order]
    copy_number = np.arange(len(order)) - ordered.searchsorted(ordered)
    kept = order[copy_number >= gone.searchsorted(ordered, "right") - gone.searchsorted(ordered)]
    return data.take(np.sort(kept)) if len(kept) else data


def _student_task(task: Task, targets: np.ndarray) -> tuple[Task, float]:
    """With what an output of 1 stands for.

    A number's scale is a power of two and its offset a whole number of outputs, so that a header
    makes its answers without arithmetic on floats.
    """
    if task.has_classes:
        return task, LOGIT_UNIT
    usual = Regression.learn(targets, None, "identity")
    varies = usual.scale > 0
    spread = np.where(varies, np.maximum(usual.scale, np.abs(usual.offset) * 2.0**-38), 1)
    scale = 2 ** np.rint(np.log2(spread))
    reach = 2 * (np.abs(targets - usual.offset) / scale).max(initial=2)
    unit = 2.0 ** math.ceil(math.log2(reach / LARGEST))
    offset = np.where(varies, np.rint(usual.offset / scale / unit) * scale * unit, usual.offset)
    return Regression(offset, scale * varies, usual.least), unit


def _doubles(model: Model, data: Data) -> frozenset[int]:
    """The raw columns for which float32 is too coarse, by the rule of other exports."""
    encoder = model.encoder
    if encoder.takes_pictures or is_sparse(data.raw):
        return frozenset()
    found = set()
    for j, column in enumerate(np.asarray(data.raw[sample_rows(data, None, most=5000)]).T):
        x = column[~np.isnan(column)].astype(float)
        low, median, high = np.quantile(x, [0.1, 0.5, 0.9]) if len(x) else (0, 0, 0)
        spread = (high - low) / 2 or np.ptp(x if len(x) else 0)
        far = spread and exceeds_float32(median, spread, named=bool(encoder.schema))
        if encoder.kinds[j].calendar or (encoder.kinds[j].ordered and far):
            found.add(j)
    return frozenset(found)
