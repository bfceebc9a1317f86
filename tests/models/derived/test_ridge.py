import numpy as np
from numpy.testing import assert_allclose
from scipy.sparse import random_array
from sklearn.linear_model import Ridge

from briskmlp.models.derived import ridge as module
from briskmlp.models.derived.ridge import TermVectors, ridge


def test_each_fold_gets_scikit_learns_weights(monkeypatch):
    for name, value in {"PENALTIES": (0.7,), "TOLERANCE": 1e-11, "MOST_STEPS": 300}.items():
        monkeypatch.setattr(module, name, value)
    rng = np.random.default_rng(0)
    shapes = (30, 50), (50, 70)
    vectors = TermVectors(
        *(random_array(x, density=0.1, dtype="f4", rng=rng).tocsr() for x in shapes)
    )
    texts, folds, y = rng.integers(0, 30, 80), rng.integers(0, 3, 80), rng.normal(size=(80, 2))
    X = (vectors.terms @ vectors.buckets).toarray()[texts]
    y += X @ rng.normal(0, 3, (70, 2))
    weights = ridge(vectors, texts, y, folds, 3)
    peers = [Ridge(0.7, fit_intercept=False).fit(X[folds != k], y[folds != k]) for k in range(4)]
    answers = np.vstack(
        [peers[fold].predict(row[None]) for row, fold in zip(X, folds, strict=True)]
    )
    slopes = (answers * y).sum(0) / (answers**2).sum(0)
    for fold, peer in enumerate(peers):
        assert_allclose(weights[:, fold], slopes * peer.coef_.T, atol=1e-3)
