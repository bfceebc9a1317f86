"""Weighting an ensemble's candidates by their answers on held-out rows."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from briskmlp.models.model import Data
from briskmlp.network.losses import CROSS_ENTROPY, SQUARED, Loss
from briskmlp.network.network import Network

NEWTON_STEPS = 3
CAUTION = 6.0  # how strongly chance differences between candidates are doubted
LEAST_WEIGHT = 0.25  # of an equal share: a smaller one is not worth its networks' time and room
FLOOR = 1e-4  # on a probability, so that one confident mistake decides nothing


class Selection:
    """The loss of a weighted mean of candidates is taken as w @ G @ w, plus a constant.

    For numbers, G is fitted to the loss of each pair's mean, which is exact for squared error. That
    would hide a candidate's confident mistakes about classes, so there G is the log loss's
    second-order expansion round the best mean.
    """

    def __init__(self, held_out: Sequence[Data], loss: Loss) -> None:
        """`held_out` has each fold's rows, with their targets as the networks learn them."""
        self.held_out, self.loss = held_out, SQUARED if loss is CROSS_ENTROPY else loss
        self.answers: list[list[np.ndarray]] = []  # of each candidate, on each fold
        self.grams = np.zeros((len(held_out), 0, 0))  # G, summed over each fold's rows
        self.losses: list[float] = []  # of each candidate alone, summed over the rows
        self._identity: Network | None = None

    def add(self, outputs: Sequence[np.ndarray]) -> None:
        """Take in a candidate's outputs on each fold."""
        self.answers.append(
            [self._judged_part(*pair) for pair in zip(outputs, self.held_out, strict=True)]
        )
        own = [self._total_loss(answers, k) for k, answers in enumerate(self.answers[-1])]
        self.losses.append(sum(own))
        if self.held_out[0].targets.ndim == 1:
            self._expand_log_loss()
            return
        self.grams = np.pad(self.grams, ((0, 0), (0, 1), (0, 1)))
        for k, (gram, new) in enumerate(zip(self.grams, self.answers[-1], strict=True)):
            gram[-1, -1] = own[k]
            for i, answers in enumerate(self.answers[:-1]):
                together = self._total_loss((answers[k] + new) / 2, k)
                gram[i, -1] = gram[-1, i] = 2 * together - (gram[i, i] + gram[-1, -1]) / 2

    def _expand_log_loss(self) -> None:
        """Near p = m, -log(p) is (p / m - 2) ** 2 / 2, plus a constant."""
        folds = [
            np.array(answers, np.float64) + FLOOR for answers in zip(*self.answers, strict=True)
        ]
        centre = np.full(len(self.answers), 1 / len(self.answers))
        for _ in range(NEWTON_STEPS):
            terms = (answers / (centre @ answers) - 2 for answers in folds)
            weights = (1 if data.weights is None else data.weights for data in self.held_out)
            self.grams = np.array([x * w @ x.T / 2 for x, w in zip(terms, weights, strict=True)])
            centre = 0.2 * centre + 0.8 * self.weights()

    def keep(self, places: Sequence[int]) -> None:
        self.answers = [self.answers[i] for i in places]
        self.losses = [self.losses[i] for i in places]
        self.grams = self.grams[:, places][:, :, places]

    def noise(self) -> float:
        """The share of a constant answer's loss that the best candidate leaves."""
        return float(np.clip(min(self.losses) / (self._constant_loss or 1), 0.005, 1))

    def loss_scale(self) -> float:
        """A constant answer's mean loss, where that depends on the kind of loss."""
        if self.loss is SQUARED:
            return 1.0
        return self._constant_loss / sum(data.total_weight for data in self.held_out)

    @cached_property
    def _constant_loss(self) -> float:
        total = 0.0
        for k, data in enumerate(self.held_out):
            if data.targets.ndim == 1:
                answers = (np.bincount(data.targets, data.weights) / data.total_weight)[
                    data.targets
                ]
            else:
                answers = np.average(data.targets, 0, data.weights) + np.zeros(data.targets.shape)
            total += self._total_loss(answers, k)
        return total

    def weights(self, without: int | None = None) -> np.ndarray:
        """From all folds, or all but one.

        A ridge penalty, as large as chance makes the candidates' differences, spreads the weight
        among those that the rows cannot tell apart. Otherwise the luckiest would take it all.
        """
        gram, rows = self.grams.sum(0), sum(len(data.targets) for data in self.held_out)
        if without is not None and len(self.grams) > 1:
            gram = gram - self.grams[without]
        gram = np.nan_to_num(gram, nan=1e100, posinf=1e100)
        weights = _greedy(gram)
        loss = weights @ gram @ weights
        disagreement = weights @ gram.diagonal() - loss
        ridge = CAUTION * np.sqrt(abs(disagreement * loss) / rows)
        weights = _greedy(gram + ridge * np.eye(len(gram)))
        weights[weights < LEAST_WEIGHT / len(weights)] = 0
        return weights / weights.sum()

    @staticmethod
    def _judged_part(outputs: np.ndarray, data: Data) -> np.ndarray:
        """Of probabilities, only the true class's counts."""
        return outputs[np.arange(len(outputs)), data.targets] if data.targets.ndim == 1 else outputs

    def _total_loss(self, answers: np.ndarray, fold: int) -> float:
        data = self.held_out[fold]
        mean: Any
        if data.targets.ndim == 1:
            mean = np.average(-np.log(answers + FLOOR), 0, data.weights)
        else:  # through a network that passes each answer on, since losses are compiled
            if self._identity is None:
                self._identity = Network([1, 1], output="identity", loss=self.loss)
                self._identity.parameters = self._identity.parameters.with_flat([1.0, 0.0])
            weights = None if data.weights is None else data.weights.repeat(answers.shape[1])
            mean = self._identity.loss(answers.reshape(-1, 1), data.targets.reshape(-1, 1), weights)
        return float(mean) * data.total_weight


def _greedy(gram: np.ndarray) -> np.ndarray:
    """Greedy selection with replacement (Caruana et al. 2004)."""
    rounds = max(40, 4 * len(gram))
    picks, rises = np.zeros(len(gram)), gram.diagonal().copy()
    for _ in range(rounds):
        best = rises.argmin()
        picks[best] += 1
        rises += 2 * gram[best]
    return picks / rounds
