"""Standing in for scikit-learn's MLPs."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from sklearn import clone, config_context, datasets, metrics, neural_network
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.estimator_checks import parametrize_with_checks

import briskmlp as bm

X, y = datasets.load_iris(return_X_y=True)
SMALL = [  # the recipe, and a plain network
    {"n_networks": 2, "max_iter": 15, "n_jobs": 1},
    {"hidden_layer_sizes": (20,), "learning_rate_init": 0.02, "max_iter": 60},
]
SHUFFLED = "folds and shuffling treat a repeated row differently from a heavy one"
EXPECTED = {
    f"check_sample_weight_equivalence_on_{kind}_data": SHUFFLED for kind in ("dense", "sparse")
}


@parametrize_with_checks(
    [kind(**settings) for kind in (bm.MLPClassifier, bm.MLPRegressor) for settings in SMALL],
    expected_failed_checks=lambda _: EXPECTED,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", [bm.MLPClassifier, bm.MLPRegressor])
def test_weights_equal_repeats_on_one_full_batch_network(kind):
    counts = np.arange(150) % 3
    settings = {"batch_size": 999, "max_iter": 30, "alpha": 5, "random_state": 0}
    weighted = kind((8,), "tanh", **settings).fit(X, y, counts)
    repeated = kind((8,), "tanh", **settings).fit(X.repeat(counts, 0), y.repeat(counts))
    for ours, theirs in zip(weighted.coefs_, repeated.coefs_, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5)


@pytest.mark.parametrize("name", ["MLPClassifier", "MLPRegressor"])
def test_every_parameter_and_default_of_scikit_learn_is_taken(name, blobs):
    train, test = blobs
    theirs = getattr(neural_network, name)().get_params()
    assert getattr(bm, name)(**theirs | {"random_state": 0}).fit(*train).score(*test) > 0.9


@pytest.mark.parametrize(
    "settings",
    [
        {"solver": "lbfgs"},
        {"solver": "rprop", "momentum": 7},
        {"solver": "sgd", "learning_rate": "adaptive", "learning_rate_init": 0.1},
    ],
)
def test_other_solvers(settings, blobs):
    train, test = blobs
    model = bm.MLPClassifier(random_state=0, **settings).fit(*train)
    assert model.score(*test) > 0.97
    assert model.n_iter_ == len(model.loss_curve_) > 5


@pytest.mark.parametrize(
    "targets", [y, y == 1, 1000 * X[:, :2]], ids=["classes", "binary", "numbers"]
)
def test_coefs_apply_to_the_users_own_numbers(targets):
    kind = bm.MLPClassifier if targets.ndim == 1 else bm.MLPRegressor
    model, other = (kind((6,), max_iter=20, random_state=seed).fit(X, targets) for seed in (0, 1))
    hidden = np.maximum(X @ model.coefs_[0] + model.intercepts_[0], 0)
    z = hidden @ model.coefs_[1] + model.intercepts_[1]
    other.coefs_, other.intercepts_ = model.coefs_, model.intercepts_
    for each in (model, other):
        if kind is bm.MLPRegressor:
            np.testing.assert_allclose(z, each.predict(X), 1e-4)
        else:
            e = np.exp(z if z.shape[1] > 1 else z * [0, 1])
            np.testing.assert_allclose(
                e / e.sum(1, keepdims=True), each.predict_proba(X), atol=1e-5
            )


def test_lbfgs_has_a_loss_even_if_it_makes_no_step():
    model = bm.MLPClassifier(solver="lbfgs", tol=100, alpha=0, random_state=0).fit(X, y)
    assert model.n_iter_ == 0
    assert model.loss_ == pytest.approx(metrics.log_loss(y, model.predict_proba(X)), 1e-5)


def test_an_ensemble_says_how_to_get_coefs():
    with pytest.raises(AttributeError, match="give hidden_layer_sizes"):
        bm.MLPClassifier(n_networks=2, max_iter=1).fit(X, y).coefs_  # noqa: B018


def test_the_loss_stops_training_as_in_scikit_learn():
    model = bm.MLPClassifier(
        (5,), tol=0.01, n_iter_no_change=3, max_iter=5000, learning_rate_init=0.02, random_state=0
    )
    curve = np.array(model.fit(X, y).loss_curve_)
    stalled = "".join("01"[int(x)] for x in curve[1:] > np.minimum.accumulate(curve)[:-1] - 0.01)
    assert stalled.index("1111") == len(stalled) - 4


def test_search_in_parallel_and_pipelines():
    pipeline = make_pipeline(StandardScaler(), bm.MLPClassifier((40,), random_state=0))
    search = GridSearchCV(pipeline, {"mlpclassifier__alpha": [1e-4, 1e4]}, n_jobs=2).fit(X, y)
    assert search.best_params_ == {"mlpclassifier__alpha": 1e-4}
    assert cross_val_score(search.best_estimator_, X, y).mean() > 0.85


def test_sparse_multilabel():
    X, Y = datasets.make_multilabel_classification(600, 40, sparse=True, random_state=0)
    model = bm.MLPClassifier(n_networks=2, max_iter=60, random_state=0)
    model.fit(X[:500], scipy.sparse.csr_array(Y[:500]))
    assert (model.predict(X[500:]) == Y[500:]).mean() > 0.75  # the usual labels get 0.62
    np.testing.assert_array_equal(model.predict_proba(X), model.predict_proba(X.toarray()))


def test_without_a_random_state_numpys_global_one_decides():
    def fitted(seed):
        np.random.seed(seed)  # noqa: NPY002
        return bm.MLPClassifier((3,), max_iter=1).fit(X, y).loss_

    assert fitted(0) == fitted(0) != fitted(1)


@pytest.mark.parametrize("solver", ["adam", "sgd", "lbfgs"])
def test_a_solvers_name_may_be_in_capitals(solver):
    models = [
        bm.MLPClassifier(solver=s, max_iter=2, random_state=0) for s in (solver, solver.upper())
    ]
    assert models[0].fit(X, y).loss_curve_ == models[1].fit(X, y).loss_curve_


@pytest.mark.parametrize(("jobs", "threads"), [(None, None), (-1, None), (-2, 3), (-9, 1), (2, 2)])
def test_n_jobs_counts_as_in_joblib(monkeypatch, jobs, threads):
    monkeypatch.setattr("briskmlp.engine.parallel.threads.available", lambda: 4)
    model = bm.MLPClassifier((3,), max_iter=1, n_jobs=jobs, random_state=0).fit(X, y)
    assert model.model_.settings.threads == threads


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame, pa.table])
def test_feature_names_come_from_any_frame_and_go_with_it(library):
    model = bm.MLPClassifier((3,), max_iter=1, random_state=0)
    assert model.fit(library({"a": X[:, 0], "b": X[:, 1]}), y).feature_names_in_.tolist() == [
        "a",
        "b",
    ]
    assert not hasattr(model.fit(pd.DataFrame(X), y), "feature_names_in_")


def test_sample_weights_are_routed_through_a_pipeline():
    weights, model = np.arange(150) % 3, bm.MLPClassifier((3,), max_iter=2, random_state=0)
    expected = model.fit(X, y, weights).loss_curve_
    with config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(clone(model).set_fit_request(sample_weight=True))
        assert pipeline.fit(X, y, sample_weight=weights)[0].loss_curve_ == expected
        model.set_partial_fit_request(classes=True, sample_weight=True)


def test_balanced_classes_count_their_rows_weights():
    weights, model = (
        1.0 + y + np.arange(150) % 2,
        bm.MLPClassifier((3,), max_iter=3, random_state=0),
    )
    by_class = compute_class_weight("balanced", classes=np.arange(3), y=y, sample_weight=weights)
    expected = model.fit(X, y, weights * by_class[y]).predict_proba(X)
    model.set_params(class_weight="balanced").fit(X, y, weights)
    np.testing.assert_allclose(model.predict_proba(X), expected, atol=1e-6)
