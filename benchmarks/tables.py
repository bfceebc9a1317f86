"""Defaults beside peers' on public tables: python -m benchmarks.tables FOLDER [MODEL ...]"""

import argparse
import statistics
import time
import warnings
from pathlib import Path

import numpy as np

from .arena import CORES, table
from .public_tables import TABLES, error, load, split

MODELS = ("briskmlp", "scikit-learn MLP", "RealMLP-TD", "HistGradientBoosting", "CatBoost")


def for_peers(X, train, impute):
    """Dates as a day number, month and weekday; "missing" as a category; and for those that need
    it, gaps in numbers filled with the training median and flagged."""
    X = X.copy()
    for name in X.select_dtypes("datetime"):
        dates = X.pop(name).dt
        X[f"{name} day"], X[f"{name} month"], X[f"{name} weekday"] = (
            dates.year * 365 + dates.dayofyear,
            dates.month,
            dates.weekday,
        )
    for name in X.select_dtypes("category"):
        X[name] = X[name].cat.add_categories("(missing)").fillna("(missing)")
    for name in X.columns[X.isna().any()] if impute else []:
        X[f"{name} missing"] = X[name].isna() * 1.0
        X[name] = X[name].fillna(X[name].iloc[train].median())
    return X


def build(name, X, classes):
    categories, kind = list(X.select_dtypes("category")), "Classifier" if classes else "Regressor"
    if name == "briskmlp":
        import briskmlp

        return getattr(briskmlp, f"MLP{kind}")(random_state=0)
    if name == "RealMLP-TD":
        import pytabkit

        return getattr(pytabkit, f"RealMLP_TD_{kind}")(random_state=0, n_threads=CORES, verbosity=0)
    if name == "CatBoost":
        import catboost

        settings = {"cat_features": categories, "verbose": 0, "allow_writing_files": False}
        return getattr(catboost, f"CatBoost{kind}")(random_state=0, **settings)
    from sklearn import compose, ensemble, neural_network, pipeline, preprocessing

    if name == "HistGradientBoosting":
        return getattr(ensemble, f"HistGradientBoosting{kind}")(random_state=0)
    one_hot = preprocessing.OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    encoder = compose.make_column_transformer(
        (one_hot, categories), remainder=preprocessing.StandardScaler()
    )
    model = pipeline.make_pipeline(encoder, getattr(neural_network, f"MLP{kind}")(random_state=0))
    return (
        model
        if classes
        else compose.TransformedTargetRegressor(model, transformer=preprocessing.StandardScaler())
    )


def score(name, X, y, classes):
    """The error, the share of wrong classes, and the seconds to fit."""
    train, test = split(len(y))
    X = X if name == "briskmlp" else for_peers(X, train, impute="MLP" in name)
    model = build(name, X, classes)
    began = time.perf_counter()
    model.fit(X.iloc[train], y[train])
    seconds = time.perf_counter() - began
    answers = np.asarray((model.predict_proba if classes else model.predict)(X.iloc[test]))
    return (
        error(y[test], answers),
        (answers.argmax(1) != y[test]).mean() if classes else None,
        seconds,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds the files that public_tables.py names")
    parser.add_argument("models", nargs="*", default=MODELS)
    given, rows, results = parser.parse_args(), [], []
    warnings.simplefilter("ignore")
    present = {name: entry for name, entry in TABLES.items() if (given.folder / name).exists()}
    for model in given.models:  # so that nobody's time includes imports or compilation
        for name in list(present)[1:3]:
            X, y = load(given.folder / name, present[name])
            score(model, X[::4], y[::4], present[name].classes)
    for name, entry in present.items():
        X, y = load(given.folder / name, entry)
        results.append([score(model, X, y, entry.classes) for model in given.models])
        cells = [
            f"{e:.3f}{'' if wrong is None else f' ({wrong:.1%})'}, {t:.1f} s"
            for e, wrong, t in results[-1]
        ]
        rows.append([name, f"{len(y):,}", *cells, entry.source])
    columns = list(zip(*results, strict=True))
    means = [f"**{statistics.geometric_mean(e for e, _, _ in column):.4f}**" for column in columns]
    rates = [
        f"{statistics.mean(w for _, w, _ in column if w is not None):.2%}" for column in columns
    ]
    times = [f"**{sum(t for _, _, t in column):.0f} s**" for column in columns]
    rows += [
        ["Geometric mean error", "", *means, ""],
        ["Mean error rate", "", *rates, ""],
        ["Fit, all", "", *times, ""],
    ]
    table(["Table", "Rows", *given.models, "Source"], rows)


if __name__ == "__main__":
    main()
