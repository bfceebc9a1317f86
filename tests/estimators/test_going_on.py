"""`partial_fit` and `warm_start`."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets, neural_network

import briskmlp as bm

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
X, y = datasets.load_iris(return_X_y=True)
CLASSES = [0, 1, 2]
SOLVERS = [("adam", "constant"), ("sgd", "constant"), ("sgd", "invscaling")]


def twins(solver, rate, **settings):
    """Ours and scikit-learn's, with settings under which they make the same steps."""
    settings |= {"solver": solver, "learning_rate": rate, "learning_rate_init": 0.01, "alpha": 2}
    settings |= {"activation": "logistic", "shuffle": False, "momentum": 0, "random_state": 0}
    ours = bm.MLPClassifier((5,), encoding="none", **settings)
    return ours, neural_network.MLPClassifier((5,), **settings)


def share_weights(ours, theirs):
    ours.coefs_, ours.intercepts_ = theirs.coefs_, theirs.intercepts_


@pytest.mark.parametrize(("solver", "rate"), SOLVERS)
def test_warm_start_follows_scikit_learn_from_the_same_weights(solver, rate):
    ours, theirs = twins(solver, rate, batch_size=150, max_iter=8, warm_start=True)
    share_weights(ours.fit(X, y), theirs.fit(X, y))
    ours.model_.networks[0].optimizer_state = None
    expected = theirs.fit(X, y).predict_proba(X)
    np.testing.assert_allclose(ours.fit(X, y).predict_proba(X), expected, atol=1e-5)
    assert (ours.n_iter_, len(ours.loss_curve_), ours.t_) == (8, 16, theirs.t_)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("rate", ["constant", "invscaling"])
def test_partial_fit_follows_scikit_learn_from_the_same_weights(rate, weighted):
    ours, theirs = twins("sgd", rate)
    share_weights(*(model.partial_fit(X[::50], y[::50], None, CLASSES) for model in (ours, theirs)))
    for i in range(9):
        rows, weights = slice(i % 3, None, 3), np.linspace(0, i + 1, 50) if weighted else None
        for model in (ours, theirs):
            model.alpha = 2 if i < 5 else 20
            model.partial_fit(X[rows], y[rows], weights)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-5)


def test_partial_fit_learns_and_survives_pickling():
    batches = [np.random.default_rng(seed).choice(150, 32) for seed in range(300)]
    model, other = (bm.MLPClassifier(random_state=0) for _ in range(2))
    for i, rows in enumerate(batches):
        model.partial_fit(X[rows], y[rows], classes=CLASSES)
        other = pickle.loads(pickle.dumps(other)) if i % 100 == 50 else other
        other.partial_fit(X[rows].tolist(), y[rows], classes=CLASSES)
    assert model.score(X, y) > 0.95
    assert (model.coefs_[0].shape, len(model.loss_curve_)) == ((4, 100), 300)
    np.testing.assert_array_equal(model.predict_proba(X), other.predict_proba(X))
    with pytest.raises(ValueError, match="not among the classes"):
        model.partial_fit(X[:2], [0, 9])


def test_a_column_that_is_constant_in_the_first_batch_is_still_learned():
    model = bm.MLPRegressor(learning_rate_init=0.01, random_state=0)
    model.partial_fit(pd.DataFrame({"x": [0.0, 0.0], "other": [1.0, 2.0]}), [0, 1])
    later = pd.DataFrame({"x": [0.0, 1.0], "other": [1.0, 1.0]})
    for _ in range(200):
        model.partial_fit(later, [0, 1])
    np.testing.assert_allclose(model.predict(later), [0, 1], atol=0.05)


def test_what_partial_fit_refuses():
    assert not hasattr(bm.MLPClassifier(solver="lbfgs"), "partial_fit")
    assert not hasattr(bm.MLPRegressor(solver="rprop"), "partial_fit")
    with pytest.raises(ValueError, match="classes must be passed"):
        bm.MLPClassifier().partial_fit(X, y)
    with pytest.raises(ValueError, match="does not support early_stopping"):
        bm.MLPRegressor(early_stopping=True).partial_fit(X, y)
    with pytest.raises(ValueError, match="one batch cannot balance"):
        bm.MLPClassifier(class_weight="balanced").partial_fit(X, y, classes=CLASSES)


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
@pytest.mark.parametrize(
    "change", [{"hidden_layer_sizes": (9,)}, {"activation": "tanh"}, {"loss": "huber"}]
)
def test_a_change_of_architecture_is_refused(method, change):
    model = bm.MLPRegressor((5,), max_iter=1, warm_start=True, random_state=0).fit(X, y)
    with pytest.raises(ValueError, match="fit anew"):
        getattr(model.set_params(**change), method)(X, y)


def test_a_warm_start_that_fails_leaves_the_model_as_it_was():
    model, other = (
        bm.MLPRegressor((5,), max_iter=3, warm_start=True, random_state=0) for _ in "ab"
    )
    bad = np.where(np.arange(150)[:, None] == 70, np.inf, X)
    with pytest.raises(ValueError, match="infinity in row 70"):
        model.fit(X, y).set_params(max_iter=50).fit(bad, y)
    assert not model.model_.unfinished
    other.fit(X, y).set_params(max_iter=50)
    np.testing.assert_array_equal(model.fit(X, y).predict(X), other.fit(X, y).predict(X))


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_rows_that_were_trained_on_give_no_intervals(method):
    model = bm.MLPRegressor((5,), max_iter=2, warm_start=True, random_state=0)
    getattr(model, method)(X, y).set_params(early_stopping=True).fit(X, y)
    with pytest.raises(ValueError, match="held out of training"):
        model.predict_interval(X)
