"""A plain network, beside scikit-learn's own."""

import pickle
import warnings

import cloudpickle
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import datasets, neural_network
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import minmax_scale, scale

import briskmlp as bm

X, y = datasets.make_friedman1(450, noise=1, random_state=0)
TARGETS = {
    "number": ("MLPRegressor", scale(y), {}),
    "numbers": ("MLPRegressor", scale(np.c_[y, X[:, :2]]), {}),
    "counts": ("MLPRegressor", y // 8, {"loss": "poisson"}),
    "classes": ("MLPClassifier", np.digitize(y, [10, 15, 20]), {}),
    "labels": ("MLPClassifier", (X[:, :3] > 0.5).astype(int), {}),
}


def both(name, inputs, targets, **settings):
    settings = {"hidden_layer_sizes": (12, 7), "shuffle": False, "random_state": 3} | settings
    return [getattr(kind, name)(**settings).fit(inputs, targets) for kind in (bm, neural_network)]


@pytest.mark.parametrize("solver", ["adam", "sgd"])
@pytest.mark.parametrize("activation", ["tanh", "logistic"])
@pytest.mark.parametrize("targets", TARGETS)
def test_one_seed_gives_the_same_run(targets, activation, solver):
    name, truth, settings = TARGETS[targets]
    settings = settings | {"activation": activation, "solver": solver, "alpha": 0.5}
    settings["epsilon"] = 1e-14  # theirs is added before Adam's bias correction, and ours after
    ours, theirs = both(
        name, X[:400], truth[:400], max_iter=15, learning_rate_init=0.01, **settings
    )
    for mine, expected in zip(ours.coefs_, theirs.coefs_, strict=True):
        assert_allclose(mine, expected, atol=2e-4)
    assert_allclose(ours.loss_curve_, theirs.loss_curve_, 2e-3)
    assert ours.t_ == theirs.t_


@pytest.mark.parametrize("alpha", [1e-4, 3])
@pytest.mark.parametrize("rate", ["constant", "adaptive"])
def test_it_stops_when_scikit_learn_does(alpha, rate):
    settings = {"solver": "sgd", "learning_rate": rate, "learning_rate_init": 0.02, "tol": 2e-3}
    ours, theirs = both(
        "MLPRegressor", scale(X[:400]), scale(y[:400]), activation="tanh", alpha=alpha, **settings
    )
    assert ours.n_iter_ == theirs.n_iter_ < 200


def test_lbfgs_follows_scikit_learn_and_is_saved_as_itself(tmp_path):
    settings = {"solver": "lbfgs", "activation": "tanh", "alpha": 5, "max_iter": 8}
    ours, theirs = both("MLPRegressor", scale(X), scale(y), **settings)
    assert ours.loss_ == pytest.approx(theirs.loss_, 0.02)
    ours.save(tmp_path / "model.json")
    assert bm.load(tmp_path / "model.json").settings.optimizer == "lbfgs"


def test_two_classes_start_from_scikit_learns_network():
    ours, theirs = both("MLPClassifier", X, y > 14, learning_rate_init=1e-12, max_iter=1)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-6)


@pytest.mark.parametrize(
    ("inputs", "encoding"),
    [
        (scale(X), "none"),
        (minmax_scale(X**9), "none"),
        (datasets.load_digits().data[:450] / 16, "none"),
        (X * np.r_[100, [1] * 9], "scaled"),
        (X * np.r_[0.01, [1] * 9], "scaled"),
        ((X > 0.9) * 1e-6, "scaled"),
    ],
)
def test_only_raw_columns_are_scaled(inputs, encoding):
    model = bm.MLPRegressor((2,), max_iter=1).fit(inputs, y)
    assert model.model_.settings.encoding == encoding


@pytest.mark.parametrize(
    ("settings", "warns"),
    [
        ({"hidden_layer_sizes": (3,), "max_iter": 2}, True),
        ({"solver": "lbfgs", "max_iter": 2}, True),
        ({"solver": "lbfgs", "max_fun": 5}, True),
        ({"solver": "lbfgs", "tol": 0.1}, False),
        ({"hidden_layer_sizes": (3,), "tol": 10}, False),
        ({"n_networks": 1, "max_iter": 2}, False),
    ],
)
def test_a_run_that_is_cut_short_warns(settings, warns):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        bm.MLPRegressor(random_state=0, **settings).fit(X, y)
    assert [(w.category, w.filename) for w in caught] == [(ConvergenceWarning, __file__)] * warns


def test_coefs_can_be_changed_as_scikit_learns_can():
    ours, theirs = both("MLPRegressor", X, scale(y), max_iter=1)
    ours.coefs_, ours.intercepts_ = theirs.coefs_, theirs.intercepts_
    for model in ours, theirs:
        model.coefs_[0][:3] = 0
        model.coefs_[1] *= 2
        model.intercepts_[2] = np.array([5.0])
    assert type(ours.coefs_) is list
    assert_allclose(pickle.loads(pickle.dumps(ours)).predict(X), theirs.predict(X), 1e-5)
    stale = ours.coefs_[0]
    assert_allclose(ours.predict(X), theirs.predict(X), 1e-5)
    with pytest.raises(ValueError, match="read-only"):
        stale[0] = 1
    with pytest.raises(ValueError, match="must have the shapes"):
        ours.coefs_ = ours.coefs_[::-1]
    assert_allclose(ours.predict(X), theirs.predict(X), 1e-5)


@pytest.mark.parametrize("how", ["fit", "partial_fit"])
def test_skops_has_only_the_estimators_class_to_trust(how):
    """MLflow 3.19 saves with skops, and earlier versions with cloudpickle."""
    skops = pytest.importorskip("skops.io")
    towns = np.where(X[:, 1] > 0.5, "Oslo", "Lima")
    frame = pd.DataFrame(
        {"x": X[:, 0], "town": towns, "day": pd.date_range("2024", periods=len(X))}
    )
    for kind, target in (bm.MLPRegressor, y), (bm.MLPClassifier, towns):
        classes = {"classes": ["Lima", "Oslo"]} if target is towns and how != "fit" else {}
        model = getattr(kind(n_networks=2, max_iter=1), how)(frame, target, **classes)
        expected, saved = model.predict(frame), skops.dumps(model)
        trusted = [f"{kind.__module__}.{kind.__name__}"]
        assert skops.get_untrusted_types(data=saved) == trusted
        for loaded in skops.loads(saved, trusted), pickle.loads(cloudpickle.dumps(model)):
            assert_array_equal(loaded.predict(frame), expected)
        assert len(repr(model.model_)) < 80


@pytest.mark.parametrize("columns", [np.asarray, pd.DataFrame])
def test_numbers_near_the_largest_float_are_refused_with_their_column(columns):
    model, scales = bm.MLPRegressor((3,), max_iter=1), np.ones(X.shape[1])
    scales[1] = np.finfo(float).min
    with pytest.raises(ValueError, match=r"column '?1'? has -.*limit of 1e\+300"):
        model.fit(columns(X * scales), y)
    with pytest.raises(ValueError, match=r"column 'y' has .*limit of 1e\+150"):
        model.fit(columns(X), y * 1e160)
    assert np.isfinite(model.fit(columns(X * 1e300), X[:, 0] * 1e150).predict(X * 1e300)).all()


def test_a_small_fit_keeps_no_training_row_once_it_is_pickled():
    rows = X[:40].astype(float)
    model = bm.MLPRegressor((3,), max_iter=1).fit(rows, y[:40])
    expected = bm.MLPRegressor((3,), max_iter=1).fit(rows, y[:40]).model_.describe()["background"]
    first, rows[:] = rows[0].tobytes(), 0  # the user's array is free to change
    pickled = pickle.dumps(model.model_)
    assert first not in pickled
    assert_array_equal(pickle.loads(pickled).background, expected["values"])


def test_a_users_own_activation_survives_pickling():
    own = bm.Activation(lambda z: z / (1 + abs(z)), lambda z: 1 / (1 + abs(z)) ** 2)
    model = bm.MLPRegressor((3,), own, max_iter=1, random_state=0).fit(X, y)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))
