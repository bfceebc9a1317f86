"""`partial_fit` and `warm_start`."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn import datasets, neural_network

import briskmlp as bm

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


def test_partial_fit_learns_and_survives_pickling(blobs):
    (X, y), test = blobs
    batches = [np.random.default_rng(seed).choice(150, 32) for seed in range(300)]
    model, other = (bm.MLPClassifier(random_state=0) for _ in range(2))
    for i, rows in enumerate(batches):
        model.partial_fit(X[rows], y[rows], classes=CLASSES)
        other = pickle.loads(pickle.dumps(other)) if i % 100 == 50 else other
        other.partial_fit(X[rows].tolist(), y[rows], classes=CLASSES)
    assert model.score(*test) > 0.95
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


def test_a_warm_start_keeps_the_scores_and_needs_the_same_classes():
    model = bm.MLPClassifier((5,), max_iter=3, warm_start=True, early_stopping=True, random_state=0)
    first = model.fit(X, y).validation_scores_
    assert model.fit(X, y).validation_scores_[:3] == first
    assert (len(model.validation_scores_), model.best_loss_) == (6, None)
    with pytest.raises(ValueError, match="same classes"):
        model.fit(X[:100], y[:100])


def streamed_error(model, inputs, targets, batch=10):
    """On each of the later batches, before it is learned."""
    errors = []
    for i in range(0, len(targets), batch):
        rows, truth = inputs[i : i + batch], targets[i : i + batch]
        if i > len(targets) / 2:
            errors.append(np.mean((model.predict(rows) - truth) ** 2))
        model.partial_fit(rows, truth)
    return np.mean(errors)


@pytest.mark.parametrize("start", ["drifting", "constant", "positive"])
def test_the_first_rows_of_a_stream_fix_nothing(start):
    inputs = np.c_[np.linspace(0, 1, 1500), np.random.default_rng(0).normal(size=1500)]
    targets = 0.3 * inputs[:, 1] - inputs[:, 0]
    targets[:10] = {"drifting": targets[:10], "constant": 0, "positive": abs(targets[:10])}[start]
    ours, theirs = (
        streamed_error(kind.MLPRegressor(hidden_layer_sizes=16, random_state=0), inputs, targets)
        for kind in (bm, neural_network)
    )
    assert ours == pytest.approx(theirs, 0.01)


@pytest.mark.parametrize("dress", [np.asarray, scipy.sparse.csr_array])
def test_a_stream_of_raw_columns_is_learned(dress):
    inputs = np.random.default_rng(0).random((3000, 3))
    targets = 5e4 + 1e4 * inputs @ [1, -1, 1]
    model = bm.MLPRegressor(learning_rate_init=0.003, random_state=0)
    assert streamed_error(model, dress(inputs * [1e5, 300, 1]), targets) < 0.02 * targets.var()


@pytest.mark.parametrize("first", [[4.0, 4.0], [0.0, 1.0]], ids=["constant", "never negative"])
def test_partial_fit_lifts_what_fit_concluded(first):
    model = bm.MLPRegressor((8,), learning_rate_init=0.02, random_state=0).fit([[0], [1]], first)
    model.partial_fit([[0], [1]], first)
    for _ in range(300):
        model.partial_fit([[0], [1]], [-1.0, 2.0])
    np.testing.assert_allclose(model.predict([[0], [1]]), [-1, 2], atol=0.01)


@pytest.mark.parametrize(
    ("loss", "bad", "words"),
    [("poisson", -1, "0 or more"), ("auto", 1e100, "too far"), ("auto", np.nan, "NaN")],
)
def test_every_batch_of_targets_is_checked(loss, bad, words):
    model = bm.MLPRegressor((3,), loss=loss, random_state=0)
    for _ in range(3):
        before = model.partial_fit(X[:2], [1.0, 2.0]).predict(X)
    with pytest.raises(ValueError, match=words):
        model.partial_fit(X[:2], [1.0, bad])
    np.testing.assert_array_equal(model.predict(X), before)


@pytest.mark.filterwarnings("ignore:overflow")
def test_a_stream_that_diverges_says_so():
    model = bm.MLPRegressor(solver="sgd", learning_rate_init=1e6, random_state=0)
    with pytest.warns(RuntimeWarning, match="diverged"):
        for _ in range(20):
            model.partial_fit(X, y)


@pytest.mark.parametrize("method", ["fit", "partial_fit", "train"])
def test_threads_that_train_one_object_take_turns(method):
    def trained(workers):
        own = bm.MLPRegressor((40,), max_iter=2, warm_start=True, random_state=0)
        network = bm.Network([4, 40, 1], seed=0)
        call = partial(network.train, epochs=2) if method == "train" else getattr(own, method)
        with ThreadPoolExecutor(workers) as pool:
            list(pool.map(call, [X] * 40, [y / 2] * 40, timeout=120))
        return (network if method == "train" else own).predict(X)

    np.testing.assert_array_equal(trained(4), trained(1))
