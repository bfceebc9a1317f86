"""A trained model: an encoder, one or more networks, and a task."""

import os
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from briskmlp import documents
from briskmlp.checks import choose, is_sparse, whole
from briskmlp.documents import Document
from briskmlp.engine.parallel import threads
from briskmlp.network.network import Network
from briskmlp.training.settings import Settings
from briskmlp.training.stopping import History

from .background import describe_rows, rebuild_rows
from .derived.column import DOUBLE, compilations_of
from .encoder import Encoder
from .explanation import Explanation, explain
from .images.encoder import ImageEncoder
from .members import Mean, Member, check_alike
from .tables.choices import Choices
from .tables.encoder import TableEncoder
from .tasks import TASKS, Task

ENCODERS: dict[str, Any] = {"table": TableEncoder, "images": ImageEncoder}
BLOCK_CELLS, SPREAD_ROWS = 1 << 15, 10_000


class Data(NamedTuple):
    raw: Any  # from a model's `encoder.read`
    targets: np.ndarray  # int32 class numbers, or (rows, targets)
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None  # whole numbers from 0, equal for rows of one group
    times: np.ndarray | None = None  # float64, which put the rows in order
    files: np.ndarray | None = None  # of objects: each picture's path or None, for reports
    repeats: np.ndarray | None = None  # times in an epoch; a repeated row is never held out

    @property
    def total_weight(self) -> float:
        return len(self.targets) if self.weights is None else float(self.weights.sum())

    def take(self, rows: Any) -> "Data":
        """Some rows. If all of their weights are zero, they count alike."""
        some = Data._make(None if array is None else array[rows] for array in self)
        return some if some.weights is None or some.weights.any() else some._replace(weights=None)

    def weighted(self, task: Task, class_weight: Any) -> "Data":
        """With each row's weight multiplied by that of its class."""
        return self._replace(weights=task.row_weights(class_weight, self.targets, self.weights))

    def checksum(self) -> int:
        """Tells one training set from another, and so whether the same rows are held out."""
        raw, checksum = self.raw, 0
        inputs = (raw.data, raw.indices, raw.indptr) if is_sparse(raw) else (raw,)
        for array in (*inputs, *self._replace(files=None)[1:]):
            if array is not None:
                checksum = zlib.crc32(np.ascontiguousarray(array).data, checksum)
        return checksum


@dataclass(eq=False)
class Model:
    """Gives answers for raw inputs. Estimators, the command line and `load` all produce one."""

    encoder: Encoder
    members: list[Member] = field(repr=False)
    task: Task
    settings: Settings | None = None  # None for an imported model
    history: History = field(default_factory=History)
    # What the command line knows of the training data:
    targets: list[str] = field(default_factory=list)  # the names of the columns it predicts
    file_columns: list[str] | None = None  # the training file's, to read one without a header
    choices: Choices | None = None  # the flags that it was read with, which `--resume` keeps
    baseline: Any = None  # the commonest class's number, or the targets' means
    trained_on: int | None = None  # a checksum of the data
    most_rows: int = 0  # that it has been trained on in one run
    held_out_unseen: bool = True  # false once training has gone on with other rows held out
    unfinished: bool = False  # true in a checkpoint
    background: ArrayLike | None = field(default=None, repr=False)  # raw rows, all made up
    search: Callable[[], Document] | None = None  # gives what a table's checkpoint goes on from
    _last_mean: Mean | None = field(default=None, init=False, repr=False)

    def __post_init__(self) -> None:
        if not self.members:
            raise ValueError("a model needs a network")
        check_alike(self.members)
        for member in self.members:
            inputs, *_, outputs = sizes = member.network.sizes
            if (inputs, outputs) != (member.takes(self.encoder), self.task.width):
                raise ValueError(f"a network of sizes {sizes} does not fit the model")

    def __repr__(self) -> str:
        count = "1 network" if len(self.members) == 1 else f"{len(self.members)} networks"
        return f"<Model from {self.encoder.summary} to {self.task.summary}, by {count}>"

    @property
    def target(self) -> str:
        """The targets' names as one text, which is empty if they have none."""
        return ", ".join(self.targets)

    @property
    def networks(self) -> list[Network]:
        """The networks whose outputs are averaged."""
        return [member.network for member in self.members]

    @property
    def output_names(self) -> list[str]:
        """Of several labels or targets."""
        if len(self.targets) == self.task.width:
            return self.targets
        kind, first = ("Label", 0) if self.task.multilabel else ("Target", 1)
        return [f"{kind} {i + first}" for i in range(self.task.width)]

    @property
    def classes_(self) -> np.ndarray:
        """A classifier's labels, in the order of `predict_proba`'s columns."""
        if not self.task.has_classes:
            raise AttributeError("this model predicts numbers, and has no classes")
        return self.task.classes

    @property
    def threshold(self) -> float | None:
        """The probability from which `predict` gives the positive class, or None for the likeliest
        class. Assign to it to change that without training again."""
        return self.task.threshold

    @threshold.setter
    def threshold(self, threshold: float | None) -> None:
        self.task = self.task.flagging_from(threshold)
        self.settings = self.settings and self.settings.changed(threshold=threshold)

    def predict(self, X: Any) -> np.ndarray:
        """A label, or a number in the target's own units, for each row or picture.

        Args:
            X: A frame, a dict, a list of dicts or an array (rows, columns); or else pictures.

        Returns:
            (rows,), or (rows, targets) for several targets.
        """
        return self.task.decode(self._compute_any(X))

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each of `classes_` for each row or picture of X: (rows, classes)."""
        return self.task.probabilities(self._compute_any(X))

    def predict_interval(self, X: Any, coverage: float = 0.9) -> np.ndarray:
        """Lower and upper bounds, between which the share `coverage` of true values fall.

        X is as for `predict`. The shape is (rows, 2), or (rows, targets, 2) for several targets.
        """
        raw = self.encoder.read(X)
        return self.interval(raw, self.task.decode(self.compute(raw)), coverage)

    def interval(self, raw: Any, answers: np.ndarray, coverage: float) -> np.ndarray:
        """As `predict_interval`, for rows from `encoder.read` and their answers."""
        return self.task.interval(raw, answers, coverage, self._spread)

    def _spread(self, raw: Any) -> np.ndarray:
        """The standard deviation of the networks' answers: (rows, targets)."""
        weights, blocks = [member.weight for member in self.members], []
        for first in range(0, raw.shape[0], SPREAD_ROWS):
            rows = self.encoder.extend(raw[first : first + SPREAD_ROWS])
            outputs = (member.compute(self.encoder, rows, None) for member in self.members)
            answers = np.array(list(map(self.task.explained, outputs)))
            blocks.append(np.average((answers - np.average(answers, 0, weights)) ** 2, 0, weights))
        return np.sqrt(np.concatenate(blocks))

    def explain(self, X: Any, background: Any = None) -> Explanation:
        """Each column's share in the answer for each row of X: its Shapley value.

        The shape is (rows, columns) for a number, in the target's units, and for two classes, as
        the positive one's probability. Otherwise it is (rows, columns, classes or targets). Summed
        over axis 1, they give the answers less `.baseline`, the mean answer for `background`:
        rows like those of X, which by default are the model's stand-ins for its training rows.
        """
        return explain(self, X, background)

    def prepare(self, picture: Any, *, centre: bool = True) -> np.ndarray:
        """The pixels that the network sees for a picture: (height, width), and then 3 for colour.

        Without `centre`, handwriting keeps its place and size in the frame.
        """
        return self.encoder.prepare(picture, centre=centre)

    def read(self, picture: Any) -> str:
        """The text in a picture of handwriting, from left to right and line by line.

        A mark that is no character is read as "?", and a blank picture as "".
        """
        return self.encoder.read_text(picture, self)

    def compute_row(self, x: Any) -> np.ndarray | None:
        """The short way for an array of one raw row. None for anything else."""
        if type(x) is not np.ndarray or not self.encoder.is_raw_row(x):
            return None
        return self.compute(x) if self.encoder.derived else self._mean().compute_row(x)

    def compute(self, raw: Any) -> np.ndarray:
        """The networks' mean outputs for rows from `encoder.read`."""
        mean = self._mean()
        if len(self.members) == 1 and not self.encoder.derived:
            return mean.compute(self.encoder, raw, None)
        self.encoder.check(raw)
        if raw.shape[0] == 1 and (row := mean.compute_row(self.encoder.extend(raw))) is not None:
            return row
        rows, cores = raw.shape[0], threads.available()
        # Each block of rows goes through all networks while it is in a core's cache.
        step = min(max(BLOCK_CELLS // self.encoder.extended_width, 288), max(rows // cores + 1, 96))
        outputs = np.empty((rows, self.task.width), self.members[0].network.dtype)

        def compute_block(first: int) -> None:
            block = self.encoder.extend(raw[first : first + step])
            outputs[first : first + step] = mean.compute(self.encoder, block, 1)

        threads.share(compute_block, range(0, rows, step), cores)
        return outputs

    def compute_extended(self, extended: Any, cores: int | None) -> np.ndarray:
        """As `compute`, for rows from `encoder.extend`."""
        return self._mean().compute(self.encoder, extended, cores)

    def _mean(self) -> Mean:
        """Kept for as long as the members are the same."""
        mean = self._last_mean
        if mean is None or mean.members != self.members:
            mean = Mean(self.members)
            if self.encoder.derived:
                more = partial(compilations_of, self.encoder.derived)
                mean.predictor.compile(mean.reading, DOUBLE, more)
            self._last_mean = mean
        return mean

    def __getstate__(self) -> dict[str, Any]:
        """Without the mean, whose addresses mean nothing to a copy."""
        return vars(self) | {"_last_mean": None}

    def _compute_any(self, X: Any) -> np.ndarray:
        outputs = self.compute_row(X)
        return self.compute(self.encoder.read(X)) if outputs is None else outputs

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to `path`: JSON if that ends in .json, and otherwise safetensors."""
        documents.write(path, "model", self.describe())

    def describe(self) -> Document:
        """What `save` writes, as plain values and arrays."""
        return {
            "encoder": self.encoder.describe(),
            "task": self.task.describe(),
            "targets": self.targets,
            "file_columns": self.file_columns,
            "choices": self.choices and vars(self.choices),
            "baseline": self.baseline,
            "trained_on": self.trained_on,
            "most_rows": self.most_rows,
            "held_out_unseen": self.held_out_unseen,
            "settings": self.settings and self.settings.describe(),
            "history": self.history.describe(),
            "members": [member.describe() for member in self.members],
            "unfinished": self.unfinished,
            "background": describe_rows(self.background),
            "search": self.search and self.search(),
        }

    @classmethod
    def rebuild(cls, saved: Document, own: dict[str, Any]) -> Self:
        """From `describe`'s document. `own` has the user's activations and loss, by name."""
        inputs, outputs = saved["encoder"], saved["task"]
        encoder = choose("kind of input", inputs["kind"], ENCODERS).rebuild(inputs)
        task = choose("kind of output", outputs["kind"], TASKS).rebuild(outputs, encoder.width)
        names, baseline = saved["file_columns"], saved["baseline"]
        targets = documents.texts("targets' names", saved["targets"])
        if targets and len(targets) != (1 if task.is_exclusive else task.width):
            raise ValueError("its targets' names do not fit its outputs")
        if baseline is not None:
            task.check_baseline(baseline)
        return cls(
            encoder=encoder,
            members=[
                Member.rebuild(each, encoder.extended_width, own) for each in saved["members"]
            ],
            task=task,
            settings=None if saved["settings"] is None else Settings(**saved["settings"]),
            history=History.rebuild(saved["history"]),
            targets=targets,
            file_columns=None if names is None else documents.texts("column names", names),
            choices=None if saved.get("choices") is None else Choices.rebuild(saved["choices"]),
            baseline=baseline,
            trained_on=saved["trained_on"],
            most_rows=whole("most_rows", saved.get("most_rows", 0), 0),
            held_out_unseen=bool(saved["held_out_unseen"]),
            unfinished=bool(saved["unfinished"]),
            background=rebuild_rows(saved.get("background"), encoder.width),
            search=partial(dict, saved["search"]) if saved.get("search") else None,
        )
