"""Our place among TabArena's published results: python -m benchmarks.tabarena FOLDER

FOLDER holds NAME.parquet for each table, whose column `is_test` marks the first split's test rows;
tables.csv (name, target, task); and published.csv (name, method, error, seconds).
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np
import polars as pl
from scipy import optimize, special
from sklearn import metrics

import briskmlp as bm

ANCHOR = "RF (default)"  # whose rating is 1000
PEERS = {
    "TA-TABPFN-3 (default)": "TabPFN-3 (pretrained, GPU)",
    "REALMLP_GPU (tuned + ensemble)": "RealMLP, tuned (GPU)",
    "TABM_GPU (tuned + ensemble)": "TabM, tuned (GPU)",
    "CAT (tuned + ensemble)": "CatBoost, tuned",
    "GBM (tuned + ensemble)": "LightGBM, tuned",
    "CAT (default)": "CatBoost",
    "TABM_GPU (default)": "TabM (GPU)",
    "REALMLP_GPU (default)": "RealMLP (GPU)",
    "GBM (default)": "LightGBM",
    ANCHOR: "Random forest",
}


def fit_and_test(folder, name, target, task, **parameters):
    """TabArena's error on the test rows, and the seconds that fitting took."""
    rows = pl.read_parquet(folder / f"{name}.parquet").partition_by("is_test", as_dict=True)
    (X, y), (X_test, y_test) = (
        (rows[key,].drop("is_test", target), rows[key,][target].to_numpy()) for key in (False, True)
    )
    began = time.perf_counter()
    model = (bm.MLPRegressor if task == "regression" else bm.MLPClassifier)(**parameters).fit(X, y)
    seconds = time.perf_counter() - began
    if task == "regression":
        return metrics.root_mean_squared_error(y_test, model.predict(X_test)), seconds
    said = model.predict_proba(X_test)
    if task == "multiclass":
        return metrics.log_loss(y_test, said, labels=model.classes_), seconds
    return 1 - metrics.roc_auc_score(y_test, said[:, 1]), seconds


def elo(published, ours):
    """Ratings by a Bradley-Terry fit to who has the lower error on each table."""
    wide = published.pivot("name", index="method", values="error")
    methods = [*wide["method"], "briskmlp"]
    errors = np.vstack([wide.select(list(ours)).to_numpy(), list(ours.values())])
    wins = (1 + np.sign(errors[None] - errors[:, None])).sum(2) / 2 + 0.01

    def surprise(strengths):
        leads = strengths[:, None] - strengths
        upsets = wins * special.expit(-leads)
        return -(wins * special.log_expit(leads)).sum(), upsets.sum(0) - upsets.sum(1)

    strengths = optimize.minimize(surprise, np.zeros(len(methods)), jac=True).x
    ratings = 1000 + (strengths - strengths[methods.index(ANCHOR)]) * 400 / np.log(10)
    return dict(zip(methods, ratings, strict=True))


def plot(standings, path):
    from matplotlib.figure import Figure

    figure = Figure((7, 0.3 * len(standings) + 0.7), layout="constrained")
    axes = figure.add_subplot(xlim=(950, 1900), xlabel="Elo (higher is better), and time to train")
    for row, (label, rating, seconds) in enumerate(reversed(standings)):
        colour = "#c8401a" if label.startswith("briskmlp") else "#6b655a"
        axes.plot(rating, row, "o", color=colour)
        axes.text(
            rating + 14, row, f"{rating:.0f}   {duration(seconds)}", color=colour, va="center"
        )
    axes.set_yticks(range(len(standings)), [label for label, *_ in reversed(standings)])
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.tick_params("y", length=0)
    figure.savefig(path, dpi=110)


def duration(seconds):
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.0f} h"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--time-limit", type=float)
    parser.add_argument(
        "--results", type=Path, help="JSON lines: runs are added, and all are shown"
    )
    parser.add_argument("--plot", type=Path)
    args = parser.parse_args()
    tables = pl.read_csv(args.folder / "tables.csv").select("name", "target", "task").rows()
    published = pl.read_csv(args.folder / "published.csv")
    earlier = (
        args.results.read_text().splitlines() if args.results and args.results.exists() else []
    )
    runs = list(map(json.loads, earlier))
    for seed in range(args.seeds):
        label = f"briskmlp, {args.time_limit:g} s a table" if args.time_limit else "briskmlp"
        run = {"label": label, "errors": {}, "seconds": 0}
        for table in tables:
            error, seconds = fit_and_test(
                args.folder, *table, random_state=seed, time_limit=args.time_limit
            )
            run["errors"][table[0]], run["seconds"] = error, run["seconds"] + seconds
            print(f"{table[0]:32} {error:10.4g} {seconds:6.1f} s", flush=True)
        runs.append(run)
        if args.results:
            args.results.write_text("".join(json.dumps(run) + "\n" for run in runs))

    ratings = [elo(published, run["errors"]) for run in runs]
    seconds = dict(published.group_by("method").agg(pl.sum("seconds")).rows())
    standings = [(PEERS[m], np.mean([each[m] for each in ratings]), seconds[m]) for m in PEERS]
    for label in dict.fromkeys(run["label"] for run in runs):
        own = [i for i, run in enumerate(runs) if run["label"] == label]
        print(label, "by seed:", *(round(ratings[i]["briskmlp"]) for i in own))
        means = np.mean([(ratings[i]["briskmlp"], runs[i]["seconds"]) for i in own], 0)
        standings.append((label, *means))
    standings.sort(key=lambda standing: -standing[1])
    for label, rating, seconds in standings:
        print(f"| {label} | {rating:.0f} | {duration(seconds)} |")
    if args.plot:
        plot(standings, args.plot)


if __name__ == "__main__":
    main()
