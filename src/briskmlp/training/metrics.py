"""Measures of how good answers are. `weights`, where given, has one for each row."""

from typing import NamedTuple

import numpy as np

Weights = np.ndarray | None


def accuracy(truth: np.ndarray, predicted: np.ndarray, weights: Weights = None) -> float:
    """A row with several labels is right only if all of them are."""
    right = (predicted == truth).reshape(len(truth), -1).all(1)
    return float(np.average(right, 0, weights))


def squared_errors(truth: np.ndarray, predicted: np.ndarray, weights: Weights = None) -> np.ndarray:
    """The mean for each column. For probabilities, their sum is the Brier score."""
    return np.average((predicted - truth) ** 2, 0, weights)


def rmse(truth: np.ndarray, predicted: np.ndarray) -> float:
    return float(np.sqrt(squared_errors(truth, predicted).mean()))


def r2(truth: np.ndarray, predicted: np.ndarray, weights: Weights = None) -> float:
    """The mean over columns. A constant column scores 1 if it is met exactly, and otherwise 0."""
    squares = squared_errors(truth, predicted, weights)
    variances = squared_errors(truth, np.average(truth, 0, weights), weights)
    unexplained = np.divide(squares, variances, out=1.0 * (squares > 0), where=variances > 0)
    return float(1 - unexplained.mean())


def log_loss(likelihoods: np.ndarray) -> float:
    """From the probability that each row's true class was given."""
    return float(-np.log(np.maximum(likelihoods, 1e-15)).mean())


def class_averages(truth: np.ndarray, predicted: np.ndarray, classes: int) -> tuple[float, float]:
    """The mean recall, which is the balanced accuracy, and the mean F1. Truth -1 is no class."""
    actual = np.bincount(truth[truth >= 0], minlength=classes)
    said = np.bincount(predicted, minlength=classes)
    right = np.bincount(predicted[predicted == truth], minlength=classes)
    recalls, f1s = right / np.maximum(actual, 1), 2 * right / np.maximum(actual + said, 1)
    present, either = max(np.count_nonzero(actual), 1), np.count_nonzero(actual + said)
    return float(recalls.sum() / present), float(f1s.sum() / either)


def commonest_confusions(counts: np.ndarray) -> np.ndarray:
    """From a confusion matrix: an (actual, predicted) row for each kind of mistake, in order."""
    pairs = np.argwhere(counts)
    pairs = pairs[pairs[:, 0] != pairs[:, 1]]
    return pairs[np.argsort(-counts[*pairs.T], kind="stable")]


def roc_auc(negatives: np.ndarray, positives: np.ndarray) -> float:
    """The chance that a positive outranks a negative."""
    ordered = np.sort(negatives)
    below, up_to = ordered.searchsorted(positives, "left"), ordered.searchsorted(positives, "right")
    return float((below + up_to).mean() / (2 * len(negatives)))


def precision_recall_f1(actual: np.ndarray, flagged: np.ndarray) -> tuple[float, float, float]:
    """From two arrays of booleans. Each is 0 where it would be 0 / 0."""
    caught, positives, flags = (int(x.sum()) for x in (actual & flagged, actual, flagged))
    return (
        caught / max(flags, 1),
        caught / max(positives, 1),
        2 * caught / max(positives + flags, 1),
    )


class Curve(NamedTuple):
    """What flagging every case at or above a threshold gives, from the highest threshold down."""

    thresholds: np.ndarray
    precision: np.ndarray
    recall: np.ndarray


def precision_recall_curve(actual: np.ndarray, probabilities: np.ndarray) -> Curve:
    order = np.argsort(-probabilities, kind="stable")
    ranked = probabilities[order]
    last = np.flatnonzero(np.diff(ranked, append=-1))  # of each run of ties
    caught = np.cumsum(actual[order])[last]
    return Curve(ranked[last], caught / (last + 1), caught / max(actual.sum(), 1))


def average_precision(actual: np.ndarray, probabilities: np.ndarray) -> float:
    """The mean precision at the thresholds that catch each positive in turn."""
    _, precision, recall = precision_recall_curve(actual, probabilities)
    return float((np.diff(recall, prepend=0) * precision).sum())
