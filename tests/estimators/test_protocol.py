"""Standing in for scikit-learn's MLPs."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn import datasets, neural_network
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import briskmlp as bm

X, y = datasets.load_iris(return_X_y=True)
SHUFFLED = "folds and shuffling treat a repeated row differently from a heavy one"
EXPECTED = {
    f"check_sample_weight_equivalence_on_{kind}_data": SHUFFLED for kind in ("dense", "sparse")
}


@parametrize_with_checks(
    [bm.MLPClassifier(), bm.MLPRegressor(), bm.MLPClassifier((20,)), bm.MLPRegressor((20,))],
    expected_failed_checks=lambda _: EXPECTED,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", [bm.MLPClassifier, bm.MLPRegressor])
def test_weights_equal_repeats_on_one_full_batch_network(kind):
    counts, settings = (
        np.arange(150) % 3,
        {"batch_size": 999, "max_iter": 30, "alpha": 5, "random_state": 0},
    )
    weighted = kind((8,), "tanh", **settings).fit(X, y, counts)
    repeated = kind((8,), "tanh", **settings).fit(X.repeat(counts, 0), y.repeat(counts))
    for ours, theirs in zip(weighted.coefs_, repeated.coefs_, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5)


@pytest.mark.parametrize("name", ["MLPClassifier", "MLPRegressor"])
def test_every_parameter_and_default_of_scikit_learn_is_taken(name):
    theirs = getattr(neural_network, name)().get_params()
    assert getattr(bm, name)(**theirs | {"random_state": 0}).fit(X, y).score(X, y) > 0.9


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("solver", ["sgd", "adam"])
@pytest.mark.parametrize("rate", ["constant", "invscaling"])
def test_training_follows_scikit_learn_from_the_same_weights(solver, rate):
    settings = {
        "solver": solver,
        "learning_rate": rate,
        "learning_rate_init": 0.01,
        "alpha": 2,
        "shuffle": False,
    }
    settings |= {
        "batch_size": 150,
        "random_state": 0,
        "max_iter": 8,
        "warm_start": True,
        "momentum": 0,
        "activation": "logistic",
    }
    ours = bm.MLPClassifier((5,), encoding="none", **settings).fit(X, y)
    theirs = neural_network.MLPClassifier((5,), **settings).fit(X, y)
    theirs.coefs_, theirs.intercepts_ = (
        [a.copy() for a in x] for x in (ours.coefs_, ours.intercepts_)
    )
    theirs.t_, ours.model_.networks[0].optimizer_state = 0, None
    np.testing.assert_allclose(
        ours.fit(X, y).predict_proba(X), theirs.fit(X, y).predict_proba(X), atol=1e-4
    )
    assert (ours.n_iter_, len(ours.loss_curve_)) == (8, 16)


@pytest.mark.parametrize(
    "settings",
    [
        {"solver": "lbfgs"},
        {"solver": "rprop", "momentum": 7},
        {"solver": "sgd", "learning_rate": "adaptive", "learning_rate_init": 0.1},
    ],
)
def test_other_solvers(settings):
    model = bm.MLPClassifier(random_state=0, **settings).fit(X, y)
    assert model.score(X, y) > 0.97
    assert model.n_iter_ == len(model.loss_curve_) > 5


@pytest.mark.parametrize(
    "targets", [y, y == 1, 1000 * X[:, :2]], ids=["classes", "binary", "numbers"]
)
def test_coefs_apply_to_the_users_own_numbers(targets):
    kind = bm.MLPClassifier if targets.ndim == 1 else bm.MLPRegressor
    model, other = (kind((6,), max_iter=20, random_state=seed).fit(X, targets) for seed in (0, 1))
    z = (
        np.maximum(X @ model.coefs_[0] + model.intercepts_[0], 0) @ model.coefs_[1]
        + model.intercepts_[1]
    )
    other.coefs_, other.intercepts_ = model.coefs_, model.intercepts_
    for each in (model, other):
        if kind is bm.MLPRegressor:
            np.testing.assert_allclose(z, each.predict(X), 1e-4)
        else:
            e = np.exp(z if z.shape[1] > 1 else z * [0, 1])
            np.testing.assert_allclose(
                e / e.sum(1, keepdims=True), each.predict_proba(X), atol=1e-5
            )


def test_an_ensemble_says_how_to_get_coefs():
    with pytest.raises(AttributeError, match="give hidden_layer_sizes"):
        bm.MLPClassifier(max_iter=1).fit(X, y).coefs_  # noqa: B018


def test_the_loss_stops_training_as_in_scikit_learn():
    model = bm.MLPClassifier(
        (5,), tol=0.01, n_iter_no_change=3, max_iter=5000, learning_rate_init=0.02, random_state=0
    )
    curve = np.array(model.fit(X, y).loss_curve_)
    stalled = "".join("01"[int(x)] for x in curve[1:] > np.minimum.accumulate(curve)[:-1] - 0.01)
    assert stalled.index("1111") == len(stalled) - 4


def test_partial_fit_learns_and_survives_pickling():
    batches = [np.random.default_rng(seed).choice(150, 32) for seed in range(300)]
    model, other = (bm.MLPClassifier(random_state=0) for _ in range(2))
    for i, rows in enumerate(batches):
        model.partial_fit(X[rows], y[rows], classes=[0, 1, 2])
        other = pickle.loads(pickle.dumps(other)) if i % 100 == 50 else other
        other.partial_fit(X[rows].tolist(), y[rows], classes=[0, 1, 2])
    assert model.score(X, y) > 0.95
    assert (model.coefs_[0].shape, len(model.loss_curve_)) == ((4, 100), 300)
    np.testing.assert_array_equal(model.predict_proba(X), other.predict_proba(X))
    with pytest.raises(ValueError, match="not among the classes"):
        model.partial_fit(X[:2], [0, 9])


def test_search_in_parallel_and_pipelines():
    pipeline = make_pipeline(StandardScaler(), bm.MLPClassifier((8,), random_state=0))
    search = GridSearchCV(pipeline, {"mlpclassifier__alpha": [1e-4, 1e4]}, n_jobs=2).fit(X, y)
    assert search.best_params_ == {"mlpclassifier__alpha": 1e-4}
    assert cross_val_score(search.best_estimator_, X, y).mean() > 0.85


def test_sparse_multilabel():
    X, Y = datasets.make_multilabel_classification(600, 40, sparse=True, random_state=0)
    model = bm.MLPClassifier(random_state=0).fit(X[:500], scipy.sparse.csr_array(Y[:500]))
    assert (model.predict(X[500:]) == Y[500:]).mean() > 0.8
    np.testing.assert_array_equal(model.predict_proba(X), model.predict_proba(X.toarray()))


def test_a_column_that_is_constant_in_the_first_batch_is_still_learned():
    model = bm.MLPRegressor(learning_rate_init=0.01, random_state=0)
    model.partial_fit(pd.DataFrame({"x": [0.0, 0.0], "other": [1.0, 2.0]}), [0, 1])
    later = pd.DataFrame({"x": [0.0, 1.0], "other": [1.0, 1.0]})
    for _ in range(200):
        model.partial_fit(later, [0, 1])
    np.testing.assert_allclose(model.predict(later), [0, 1], atol=0.05)
