"""What is timed: networks, optimisers and data."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

import briskmlp as bm

RATES = {"adam": 1e-3, "sgd": 0.1}


class Workload(NamedTuple):
    """Rprop runs end in sigmoids with squared loss, single outputs in a squared-loss regression,
    and the others in softmax with cross-entropy."""

    sizes: tuple[int, ...]
    activation: str
    optimizer: str
    batch: int | None
    rows: int
    epochs: int
    dtype: str = "float32"
    mnist: bool = False
    entries: int = 0  # in each row, if the inputs are a sparse matrix

    @property
    def output(self):
        if self.optimizer == "rprop":
            return "sigmoid"
        return "identity" if self.sizes[-1] == 1 else "softmax"

    @property
    def rate(self):
        gentle = self.optimizer == "sgd" and (self.batch < 32 or self.sizes[-1] == 1)
        return 0.003 if gentle else RATES[self.optimizer]

    @property
    def suits_bfloat16(self):
        """Whether it has a dense layer and a batch large enough for that to matter."""
        large = min(self.batch or 0, max(map(min, pairwise(self.sizes)))) >= 64
        return large and self.dtype == "float32" and not self.entries

    @property
    def operations(self):
        """A row costs 6 operations for each weight, and 4 in the first layer."""
        counts = [inputs * outputs for inputs, outputs in pairwise(self.sizes)]
        counts[0] = (self.entries or self.sizes[0]) * self.sizes[1]
        return (6 * sum(counts) - 2 * counts[0]) * self.rows * self.epochs

    def network(self, dtype=None):
        loss = "cross_entropy" if self.output == "softmax" else "squared"
        return bm.Network(
            self.sizes, self.activation, self.output, loss, dtype or self.dtype, seed=0
        )

    def data(self, mnist):
        """Inputs and targets: MNIST, or noise labelled by a random network."""
        if self.mnist:
            images = bm.load_dataset(mnist)
            X = images.pixels[: self.rows].reshape(self.rows, -1).astype(self.dtype) / 255
            return X, images.labels[: self.rows].astype(np.int64)
        random = np.random.default_rng(1)
        X, inputs = self._noise(random), self.entries or self.sizes[0]
        hidden = np.tanh(X @ random.standard_normal((self.sizes[0], 16)) / inputs**0.5)
        scores = (hidden @ random.standard_normal((16, self.sizes[-1])) / 4).astype(self.dtype)
        if self.output == "identity":
            return X, scores
        labels = scores.argmax(1)
        return X, np.eye(self.sizes[-1], dtype=self.dtype)[labels] if self.batch is None else labels

    def _noise(self, random):
        shape = self.rows, self.sizes[0]
        if not self.entries:
            return random.standard_normal(shape).astype(self.dtype)
        columns = random.integers(self.sizes[0], size=self.rows * self.entries, dtype=np.int32)
        starts = np.arange(self.rows + 1, dtype=np.int32) * self.entries
        X = sparse.csr_array((np.ones(len(columns), self.dtype), columns, starts), shape)
        X.sum_duplicates()
        return X

    def __str__(self):
        wide = ", float64" * (self.dtype == "float64") + ", MNIST" * self.mnist
        wide += f", {self.entries} entries" * bool(self.entries)
        return (
            f"{'-'.join(map(str, self.sizes))} {self.activation}, {self.optimizer}, "
            f"batch {self.batch or 'full'}, {self.rows} x {self.epochs}{wide}"
        )


STANDARD = (
    Workload((4, 4, 3), "sigmoid", "rprop", None, 100, 2000),
    Workload((21, 32, 3), "sigmoid", "rprop", None, 3600, 200),
    Workload((20, 64, 64, 2), "relu", "adam", 32, 19200, 3),
    Workload((20, 100, 2), "relu", "adam", 200, 20000, 20),
    Workload((784, 128, 10), "relu", "adam", 100, 60000, 1, mnist=True),
    Workload((50, 256, 256, 256, 2), "relu", "adam", 256, 20480, 2),
    Workload((784, 500, 500, 80, 10), "sigmoid", "sgd", 100, 10000, 1, mnist=True),
    Workload((300, 350, 400, 10), "relu", "adam", 200, 20000, 1),
    Workload((300, 1024, 1024, 10), "relu", "adam", 1000, 10000, 4),
    Workload((50000, 64, 2), "relu", "adam", 256, 20480, 1, entries=40),
)


def random_workloads(count, seed):
    """Shapes that nothing was tuned on, each sized to take a fraction of a second."""
    random = np.random.default_rng(seed)

    def width(low, high):
        return int(np.exp(random.uniform(np.log(low), np.log(high))))

    def pick(*choices):
        return choices[random.integers(len(choices))]

    for i in range(count):
        round_sizes, is_sparse = i % 3 == 1, i % 6 == 2
        hidden = [
            2 ** int(random.integers(4, 12)) if round_sizes else width(7, 400)
            for _ in range(pick(1, 1, 2, 3, 5))
        ]
        inputs, entries = (width(2000, 100_000), width(5, 200)) if is_sparse else (width(3, 600), 0)
        sizes = (inputs, *hidden, pick(1, 2, 7, 100))
        batch = (1, 4096, 7, 64, 250, 1000, 32)[i % 7]
        used = (20 * entries or inputs, *sizes[1:])  # an entry costs as much as many dense inputs
        weights = sum(inputs * outputs for inputs, outputs in pairwise(used))
        steps = int(np.clip(6e9 / (weights * (3 * batch + 30)), 4, 500 if is_sparse else 2000))
        epochs = -(-steps * batch // 20_000)
        kind = pick("relu", "tanh", "sigmoid"), pick("adam", "sgd")
        rows, dtype = max(2, steps // epochs) * batch, pick("float32", "float32", "float64")
        yield Workload(sizes, *kind, batch, rows, epochs, dtype, entries=entries)
