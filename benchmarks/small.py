"""Small models beside the default model and emlearn's forests, on TabArena's tables.

    python -m benchmarks.small FOLDER [--kb 32] [--most-rows 7000]

FOLDER has tables.csv (name, rows, target, task) and NAME.parquet, whose `is_test` marks the test
rows. Errors are TabArena's: 1 - ROC AUC, log loss or RMSE. It needs the package emlearn.
"""

import argparse
import statistics
import time
import warnings
from pathlib import Path

import numpy as np
import polars as pl
from emlearn.trees import flatten_forest
from sklearn import ensemble, metrics

import briskmlp as bm
from briskmlp.models.small.footprint import footprint

from .arena import table

NODE_BYTES = 8  # in emlearn's compact, "loadable" form. Its code and its labels are not counted.
TREES = (8, 24, 64)
SMALLEST_LEAVES = (1, 5)


def error(task, truth, answers):
    if task == "regression":
        return metrics.root_mean_squared_error(truth, answers)
    if task == "binary":
        return 1 - metrics.roc_auc_score(truth, answers[:, 1])
    answers = (
        (answers + 1e-3) / (answers + 1e-3).sum(1, keepdims=True) if not answers.all() else answers
    )
    return metrics.log_loss(truth, answers, labels=range(answers.shape[1]))


def answers(task, model, X):
    return model.predict(X) if task == "regression" else model.predict_proba(X)


def forest_bytes(task, forest):
    """As emlearn stores it. Its leaves hold 8-bit probabilities, which serve these errors best."""
    leaf, bits = ("value", 32) if task == "regression" else ("probabilities", 8)
    nodes, roots, leaves = flatten_forest([x.tree_ for x in forest], leaf=leaf, leaf_bits=bits)
    distinct = np.unique(leaves, axis=0)  # as `emlearn.convert` does, but quickly
    return NODE_BYTES * len(nodes) + 4 * len(roots) + distinct.size * bits // 8


def largest_forest(task, X, y, budget, trees, smallest_leaf):
    kind = (
        ensemble.RandomForestRegressor if task == "regression" else ensemble.RandomForestClassifier
    )
    share = {"max_features": 0.5} if task == "regression" else {}
    leaves = budget // (trees * NODE_BYTES)
    while True:
        settings = {"max_leaf_nodes": leaves, "min_samples_leaf": smallest_leaf, **share}
        forest = kind(trees, **settings, random_state=0).fit(X, y)
        if (size := forest_bytes(task, forest)) <= budget:
            return forest
        leaves = min(int(leaves * budget / size), leaves - 1)


def best_forest(task, X, y, budget):
    """Of those that fill the budget, the one that does best on a fifth of the training rows."""
    held_out = np.random.default_rng(0).permutation(len(y)) < len(y) / 5

    def trial(shape):
        forest = largest_forest(task, X[~held_out], y[~held_out], budget, *shape)
        return error(task, y[held_out], answers(task, forest, X[held_out]))

    shapes = [(trees, smallest) for trees in TREES for smallest in SMALLEST_LEAVES]
    return largest_forest(task, X, y, budget, *min(shapes, key=trial))


def contest(folder, about, kb):
    frame, task = pl.read_parquet(folder / f"{about['name']}.parquet"), about["task"]
    X, y = frame.drop("is_test", about["target"]), frame[about["target"]].to_numpy()
    y = y if task == "regression" else np.unique(y, return_inverse=True)[1]
    test = frame["is_test"].to_numpy()
    estimator = bm.MLPRegressor if task == "regression" else bm.MLPClassifier
    default = estimator(random_state=0, n_jobs=1).fit(X.filter(~test), y[~test]).model_
    began = time.process_time()
    small = estimator(random_state=0, n_jobs=1, max_kb=kb).fit(X.filter(~test), y[~test]).model_
    seconds = time.process_time() - began
    raw = np.nan_to_num(default.encoder.read(X), nan=-1e9)  # categories as codes; gaps lowest
    forest = best_forest(task, raw[~test], y[~test], int(kb * 1024))
    tried = (default, X.filter(test)), (small, X.filter(test)), (forest, raw[test])
    errors = [error(task, y[test], answers(task, model, rows)) for model, rows in tried]
    return *errors, footprint(small).flash, seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--kb", type=float, default=32)
    parser.add_argument("--most-rows", type=int, default=7000)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    np.seterr(all="ignore")  # to import emlearn makes NumPy raise
    tables = pl.read_csv(args.folder / "tables.csv").filter(pl.col("rows") <= args.most_rows)
    rows, ratios = [], []
    for about in tables.iter_rows(named=True):
        default, small, forest, flash, seconds = contest(args.folder, about, args.kb)
        ratios.append((small / default, forest / default, small / forest))
        shown = (f"{ratio:.3f}" for ratio in ratios[-1])
        rows.append([about["name"], f"{default:.4g}", *shown, f"{flash:,}", f"{seconds:.0f}"])
        print(*rows[-1], flush=True)
    medians = (f"{statistics.median(each):.3f}" for each in zip(*ratios, strict=True))
    header = ["Table", "Default's error", "Small / default", "Forest / default", "Small / forest"]
    table([*header, "Flash", "Core-seconds"], [*rows, ["Median", "", *medians, "", ""]])


if __name__ == "__main__":
    main()
