"""Text columns, beside TF-IDF with logistic regression and skrub's default pipeline.

    python -m benchmarks.text FOLDER [CONTESTANT ...]

FOLDER has app-reviews.csv.gz and employee-salaries.csv.gz. Each is shuffled once, and its last
quarter is scored. A contestant needs only its own package, so peers can run in another environment.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import accuracy_score, log_loss, r2_score, roc_auc_score

TABLES = {"app-reviews": "Positive", "employee-salaries": "current_annual_salary"}
SEEDS = range(3)


def briskmlp(table, seed):
    import briskmlp as bm

    return (bm.MLPClassifier if table == "app-reviews" else bm.MLPRegressor)(random_state=seed)


def skrub(table, seed):
    from skrub import tabular_pipeline

    np.random.seed(seed)  # noqa: NPY002 (its steps draw from NumPy's global generator)
    return tabular_pipeline("classifier" if table == "app-reviews" else "regressor")


def tfidf(table, seed, tuned=False):
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import GridSearchCV
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer

    if table != "app-reviews" or seed:  # it draws no random numbers
        return None
    terms, regression = TfidfVectorizer(), LogisticRegression()
    if tuned:
        terms = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True)
        regression = GridSearchCV(regression, {"C": [1, 3, 10, 30]}, scoring="neg_log_loss")
    return make_pipeline(FunctionTransformer(lambda X: X.iloc[:, 0].fillna("")), terms, regression)


def tuned_tfidf(table, seed):
    return tfidf(table, seed, tuned=True)


def scores(model, X, y):
    if not hasattr(model, "predict_proba"):
        return {"R2": r2_score(y, model.predict(X))}
    p = model.predict_proba(X)[:, 1]
    return {
        "AUC": roc_auc_score(y, p),
        "accuracy": accuracy_score(y, p > 0.5),
        "log loss": log_loss(y, p),
    }


def main(folder, *names):
    contestants = {each.__name__: each for each in (briskmlp, tfidf, tuned_tfidf, skrub)}
    for table, target in TABLES.items():
        X = pd.read_csv(Path(folder) / f"{table}.csv.gz").sample(frac=1, random_state=0)
        y, cut = X.pop(target), len(X) * 3 // 4
        for name in names or contestants:
            runs = []
            for model in (contestants[name](table, seed) for seed in SEEDS):
                if model is not None:
                    began = time.process_time()
                    model.fit(X[:cut], y[:cut])
                    seconds = time.process_time() - began
                    runs.append(scores(model, X[cut:], y[cut:]) | {"CPU seconds": seconds})
            if runs:
                means = pd.DataFrame(runs).mean().items()
                print(table, name, *(f"{key} {x:.4g}" for key, x in means), sep="\t", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
