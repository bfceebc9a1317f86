"""The default table model's predictions, beside default LightGBM's."""

import numpy as np
import pandas as pd

import briskmlp as bm

from .arena import CORES, processes, race, table
from .interfaces import repeated

TRAINING_ROWS, ROWS = 5000, 100_000


def frame(rows):
    """Twelve columns of numbers and four of categories, and a class that depends on a few."""
    random = np.random.default_rng(0)
    numbers = random.normal(size=(rows, 12))
    X = pd.DataFrame(numbers, columns=[f"number {i}" for i in range(12)])
    score = numbers[:, 0] * numbers[:, 1] + np.sin(2 * numbers[:, 2]) + numbers[:, 3:8].sum(1) / 3
    for levels in (3, 8, 20, 50):
        codes = random.integers(levels, size=rows)
        X[f"kind {levels}"] = pd.Categorical.from_codes(codes, [f"k{i}" for i in range(levels)])
        score += random.normal(0, 0.5, levels)[codes]
    return X, score + random.normal(0, 0.5, rows) > np.median(score)


_models = {}  # in a contestant's process


def entry(name, rows, times, by_hand, threads):
    if threads != CORES:
        return None
    X, y = frame(TRAINING_ROWS + ROWS)
    if name not in _models:
        from lightgbm import LGBMClassifier

        model = (
            bm.MLPClassifier(random_state=0) if name == "briskmlp" else LGBMClassifier(verbose=-1)
        )
        _models[name] = model.fit(X[:TRAINING_ROWS], y[:TRAINING_ROWS])
    predict, X = _models[name].predict_proba, X[TRAINING_ROWS:]
    if rows > 1:
        return repeated(lambda: predict(X), times)
    row = X.iloc[0].to_dict()
    if name == "briskmlp":
        return repeated(lambda: predict(row), times)
    if not by_hand:  # the way that finds the categories' codes itself, as we do
        categories = [name for name in X if "kind" in name]

        def as_frame():
            return pd.DataFrame(
                {n: pd.Categorical([v]) if n in categories else [v] for n, v in row.items()}
            )

        return repeated(lambda: predict(as_frame()), times)
    # LightGBM's quickest way from a dict: the categories' codes in an array, and no frame.
    codes = {n: {k: i for i, k in enumerate(X[n].cat.categories)} for n in X if "kind" in n}
    booster = _models[name].booster_
    return repeated(
        lambda: booster.predict(
            np.array([[codes[n][v] if n in codes else v for n, v in row.items()]])
        ),
        times,
    )


def prediction(rounds):
    lines, ratios = [], {}
    jobs = {
        f"{ROWS:,} rows of a frame": (ROWS, 1, False),
        "one row from a dict, through a frame for LightGBM": (1, 200, False),
        "one row, coded by hand for LightGBM": (1, 200, True),
    }
    with processes(["briskmlp", "lightgbm"]) as pools:
        for label, (rows, times, by_hand) in jobs.items():
            entries = {name: (entry, (name, rows, times, by_hand)) for name in pools}
            ours, theirs = (t.seconds / times * 1e6 for t in race(pools, entries, rounds).values())
            name = f"Default table model, {rows:,} row{'s' * (rows > 1)}"
            ratios[name] = min(theirs / ours, ratios.get(name, np.inf))  # by LightGBM's best way
            title = label[0].upper() + label[1:]
            lines.append([title, f"{theirs:,.0f}", f"{ours:,.0f}", f"{theirs / ours:.2f}x"])
    table(["Microseconds", "LightGBM", "Ours", "Over it"], lines)
    return ratios
