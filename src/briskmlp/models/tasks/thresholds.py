"""Choosing the probability from which a row is flagged as the positive class."""

from typing import Any

import numpy as np

from briskmlp.training import metrics

RARE = 0.2  # a class with a smaller share of the rows
PARTS = 10  # to score a chosen threshold on rows that did not choose it
NO_AND_YES = {
    ("0", "1"),
    ("-1", "1"),
    ("0.0", "1.0"),
    ("-1.0", "1.0"),
    ("false", "true"),
    ("f", "t"),
    ("no", "yes"),
    ("n", "y"),
    ("negative", "positive"),
}


def positive_class(labels: list[str], counts: np.ndarray, threshold: Any) -> int:
    """Which of two sorted labels is flagged: 1, yes or true, and of other pairs the rarer.

    A rare 0, no or false is flagged too, unless `threshold` is a number: whoever gives one for
    such labels means the probability of yes.
    """
    rarer = int(counts[1] <= counts[0])
    if tuple(label.lower() for label in labels) not in NO_AND_YES:
        return rarer
    is_rare = counts[rarer] < RARE * counts.sum()
    return rarer if is_rare and not isinstance(threshold, float) else 1


def choose_threshold(goal: str, actual: np.ndarray, probabilities: np.ndarray) -> float:
    """The one that serves `goal` best on these cases. `actual` says which of them are positive."""
    return _best(goal, metrics.precision_recall_curve(actual.ravel(), probabilities.ravel()))


def cross_fitted_flags(goal: str, actual: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """Each case flagged by a threshold that was chosen without it, and so does not flatter it."""
    shape, order = actual.shape, np.random.default_rng(0).permutation(actual.size)
    actual, probabilities = actual.ravel(), probabilities.ravel()
    parts, flags = np.empty(len(order), np.int8), np.empty(len(order), bool)
    parts[order[np.argsort(actual[order], kind="stable")]] = np.arange(len(order)) % PARTS
    ranking = np.argsort(-probabilities)  # sorted once, each part's curve costs little
    for part in range(PARTS):
        others, own = ranking[parts[ranking] != part], parts == part
        threshold = choose_threshold(goal, actual[others], probabilities[others])
        flags[own] = probabilities[own] >= threshold
    return flags.reshape(shape)


def _best(goal: str, curve: metrics.Curve) -> float:
    """A least precision that is out of reach gives the highest that there is."""
    thresholds, precision, recall = curve
    if not recall.any():
        return 0.5
    name, _, least = goal.partition("=")
    if name == "f1":
        best = np.argmax(precision * recall / np.maximum(precision + recall, 1e-300))
    elif name == "recall":
        best = np.argmax(recall >= float(least))
    else:
        best = np.argmax(recall * (precision >= min(float(least), precision.max())))
    return _short_number(thresholds[best + 1] if best + 1 < len(recall) else 0, thresholds[best])


def _short_number(low: float, high: float) -> float:
    """Between the two, with few digits, so that people can type it and exports round alike."""
    rounded = (float(f"{(low + high) / 2:.{digits}g}") for digits in range(2, 18))
    return next((x for x in rounded if low < x < high), float(high))
