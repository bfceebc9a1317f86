"""What the defaults achieve, and what we add to scikit-learn's MLPs."""

import datetime
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from sklearn import datasets, metrics
from sklearn.model_selection import cross_val_score, train_test_split

import briskmlp as bm

FEW = {"n_networks": 2, "max_iter": 60}  # one design of the recipe, briefly


def people(rows=600):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "id": np.arange(rows),
            "town": random.choice(["Oslo", "Lima", None], rows),
            "member": random.random(rows) < 0.5,
            "joined": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(random.integers(0, 900, rows), "D"),
            "income": np.where(random.random(rows) < 0.1, np.nan, random.lognormal(20, 1, rows)),
        }
    )
    signals = (
        frame.town == "Oslo",
        frame.member,
        frame.joined.dt.day_of_week > 4,
        frame.income.isna(),
    )
    return frame, 1e6 * (1 + np.sum(signals, 0))


def test_xor():
    """The four rows are all that there can be, so none is held out."""
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    models = [bm.MLPClassifier(n_networks=1, random_state=seed) for seed in range(19)]
    scores = [model.fit(X, y).score(X, y) for model in (*models, bm.MLPClassifier(random_state=0))]
    assert scores.count(1) >= 19


def test_raw_wine():
    X, y = datasets.load_wine(return_X_y=True)
    assert cross_val_score(bm.MLPClassifier(random_state=0, **FEW), X, y).mean() >= 0.95


@pytest.mark.parametrize("settings", [FEW, {"hidden_layer_sizes": (100,)}])
def test_iris_with_early_stopping_on_every_seed(settings):
    X, y = datasets.load_iris(return_X_y=True)
    new = np.arange(150) % 3 == 0
    for seed in range(20):
        model = bm.MLPClassifier(early_stopping=True, random_state=seed, **settings)
        assert model.fit(X[~new], y[~new]).score(X[new], y[new]) >= 0.9


@pytest.mark.parametrize("settings", [FEW, {"hidden_layer_sizes": (30,)}])
def test_scale_makes_no_difference(settings):
    X, y = datasets.load_diabetes(return_X_y=True)
    scores = [
        bm.MLPRegressor(random_state=0, **settings).fit(X[:300], y[:300]).score(X[300:], y[300:])
        for X, y in ((X, y), (X * np.r_[1, 1, 1e6, 1e-6, [1] * 6], y), (X + 1e6, y * 1e6))
    ]
    assert np.ptp(scores) < 0.02


def test_frames_as_they_come(tmp_path):
    frame, y = people()
    with pytest.warns(UserWarning, match="Left out of the model: 'id'"):
        model = bm.MLPRegressor(random_state=0, **FEW).fit(frame[:500], y[:500])
    assert model.score(frame[500:], y[500:]) > 0.9
    expected = model.predict(frame)
    model.save(tmp_path / "model.safetensors")
    shuffled = frame[frame.columns[::-1]].drop(columns="id").assign(extra=1)
    np.testing.assert_array_equal(
        bm.load(tmp_path / "model.safetensors").predict(shuffled), expected
    )
    np.testing.assert_array_equal(model.predict(pl.from_pandas(frame)), expected)
    np.testing.assert_array_equal(
        [model.predict(frame[i : i + 1])[0] for i in range(9)], expected[:9]
    )
    strange = pl.DataFrame(
        {"town": ["Quito"], "member": [None], "joined": [None], "income": [1e300]}
    )
    assert 0 < model.predict(strange)[0] < 6e6
    with pytest.raises(ValueError, match="missing column: 'town'"):
        model.predict(frame.drop(columns="town"))


@pytest.mark.parametrize(
    "labels",
    [
        [False, True],
        [-7, 10**12],
        [1.0, 2.0],
        ["no", "yes"],
        np.array(["a", "b"], object),
        np.array(["2020", "2021"], "M8[D]"),
    ],
)
@pytest.mark.parametrize("suffix", ["json", "safetensors"])
def test_labels_keep_their_type(tmp_path, labels, suffix):
    X, y = np.arange(20).reshape(-1, 1) % 2, np.array(labels)[np.arange(20) % 2]
    model = bm.MLPClassifier(random_state=0, **FEW).fit(X, y)
    model.save(tmp_path / f"model.{suffix}")
    for predicted in (model.predict(X), bm.load(tmp_path / f"model.{suffix}").predict(X)):
        assert predicted.dtype == y.dtype
        assert predicted.tolist() == y.tolist()


def test_a_model_fitted_on_a_frame_takes_masked_and_sparse_arrays():
    X, y = datasets.load_iris(return_X_y=True)
    predict = bm.MLPRegressor(max_iter=2, random_state=0).fit(pd.DataFrame(X), y).predict
    masked = np.ma.masked_greater(X, 5)
    np.testing.assert_array_equal(predict(masked), predict(masked.filled(np.nan)))
    np.testing.assert_array_equal(predict(scipy.sparse.csr_array(X)), predict(X))


def test_an_ensemble_can_hold_most_rows_out():
    X, y = datasets.load_diabetes(return_X_y=True)
    model = bm.MLPRegressor(validation_fraction=0.75, max_iter=1, random_state=0)
    assert model.fit(X[:400], y[:400]).t_ == 100


def test_a_class_with_a_single_row_is_never_held_out():
    X, y = datasets.load_iris(return_X_y=True)
    X[0], y[0] = 50, 3
    assert bm.MLPClassifier(n_networks=2, random_state=0).fit(X, y).predict(X[:1]) == 3


def test_many_distinct_texts_take_little_memory():
    codes = np.arange(300_000) % 100_000
    frame = pl.DataFrame({"text": [f"word {code}" for code in codes], "x": codes % 7})
    tracemalloc.start()
    model = bm.MLPClassifier((8,), max_iter=1).fit(frame, codes % 7 > 3)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200e6
    assert model.coefs_[0].shape[0] <= 1001


@pytest.mark.parametrize(
    "settings",
    [
        {"n_networks": 4, "max_iter": 20},
        {"hidden_layer_sizes": (32,), "early_stopping": True, "validation_fraction": 0.3},
    ],
)
def test_intervals_cover_what_they_claim_and_follow_the_noise(settings):
    X, signal = datasets.make_friedman1(12_000, random_state=0)
    y = signal * np.random.default_rng(0).normal(1, 0.1, len(X))
    model = bm.MLPRegressor(random_state=0, **settings).fit(X[:4000], y[:4000])
    lower, upper = model.predict_interval(X[4000:]).T
    assert 0.87 <= np.mean((lower <= y[4000:]) & (y[4000:] <= upper)) <= 0.93
    widths, signal = upper - lower, signal[4000:]
    assert widths[signal > 20].mean() > 1.3 * widths[signal < 8].mean()


def test_rows_without_weight_do_not_widen_intervals():
    random = np.random.default_rng(0)
    X, kept = random.normal(size=(900, 2)), np.arange(900) % 3 > 0
    y = np.where(kept, X[:, 0] + random.normal(0, 0.5, 900), 100)
    bounds = (
        bm.MLPRegressor(n_networks=8, max_iter=15, random_state=0)
        .fit(X, y, kept)
        .predict_interval(X)
    )
    assert np.diff(bounds).mean() == pytest.approx(2 * 1.645 * 0.5, 0.15)


def test_class_weight_trades_for_the_rare_class():
    X, X_test, y, y_test = train_test_split(
        *datasets.make_classification(3000, weights=[0.95], class_sep=0.5, random_state=0),
        random_state=0,
    )

    def chance(weights, seed):  # of the rare class; one seed's choice of epoch can swamp it
        model = bm.MLPClassifier(class_weight=weights, n_networks=2, max_iter=10, random_state=seed)
        return model.fit(X, y).predict_proba(X_test)[:, 1].mean()

    plain, balanced = (np.mean([chance(w, seed) for seed in range(4)]) for w in (None, "balanced"))
    assert plain == pytest.approx(y_test.mean(), rel=0.6) and balanced > 1.5 * plain


def test_own_validation_set_chooses_the_weights():
    X, X_val, y, y_val = train_test_split(*datasets.load_diabetes(return_X_y=True), random_state=0)
    model = bm.MLPRegressor((200,), learning_rate_init=0.01, random_state=0).fit(
        X, y, validation=(X_val, y_val)
    )
    assert len(model.validation_loss_curve_) == model.n_iter_ < 200
    error = ((model.predict(X_val) - y_val) ** 2).mean() / y.var() / 2
    assert error == pytest.approx(min(model.validation_loss_curve_), 1e-4)


@pytest.mark.parametrize(
    ("loss", "centre"), [("squared_error", 10.9), ("poisson", 10.9), ("absolute_error", 1)]
)
def test_the_loss_decides_between_mean_and_median(loss, centre):
    y = np.where(np.arange(200) % 10, 1, 100)
    model = bm.MLPRegressor(
        (4,),
        loss=loss,
        batch_size=200,
        max_iter=2000,
        learning_rate="cosine",
        learning_rate_init=0.01,
        tol=0,
        n_iter_no_change=np.inf,
        random_state=0,
    )
    assert model.fit(np.ones((200, 1)), y).predict([[1]])[0] == pytest.approx(centre, 0.02)


def test_bad_input():
    X, y = datasets.load_iris(return_X_y=True)
    X[70, 2] = np.inf
    for model in (bm.MLPClassifier(), bm.MLPClassifier((3,))):
        with pytest.raises(ValueError, match="infinity in row 70, column 2"):
            model.fit(X, y)
    for labels in (["a", None], ["a", np.nan], np.ma.masked_equal([1, -999], -999)):
        with pytest.raises(ValueError, match="None or infinity in row 1"):
            bm.MLPClassifier().fit([[1], [2]], labels)
    with pytest.raises(ValueError, match="must be real numbers"):
        bm.MLPRegressor().fit([[1], [2]], ["a", "b"])
    with pytest.raises(ValueError, match="nothing to learn"):
        bm.MLPRegressor().fit(pl.DataFrame({"day": [datetime.date(2020, 1, 1)] * 2}), [1, 2])


def test_intervals_of_counts_do_not_go_below_zero():
    random = np.random.default_rng(0)
    X = random.normal(size=(600, 2))
    counts = random.poisson(np.exp(X[:, 0] - 1))
    model = bm.MLPRegressor(loss="poisson", random_state=0, **FEW)
    bounds = model.fit(X, counts).predict_interval(X)
    assert bounds.min() == 0
    assert ((bounds[:, 0] <= counts) & (counts <= bounds[:, 1])).mean() > 0.85


@pytest.mark.parametrize("settings", [FEW, {"hidden_layer_sizes": (30,), "batch_size": 32}])
def test_sparse_input_trains_alike_at_any_scale(settings):
    X, y = datasets.make_friedman1(500, random_state=0)
    X[:400, 9] = 0  # a column that training never sees

    def answers(scale):
        rows = scipy.sparse.csr_array(X * scale)
        model = bm.MLPRegressor(random_state=0, **settings)
        return model.fit(rows[:300], y[:300], validation=(rows[300:400], y[300:400])).predict(rows)

    usual = answers(1)
    assert metrics.r2_score(y[400:], usual[400:]) > 0.6
    for scale in 2.0**20, 2.0**-20, np.r_[2.0**30, 2.0**-30, [1] * 8]:
        seen = slice(None if np.ndim(scale) == 0 else 400)
        np.testing.assert_allclose(answers(scale)[seen], usual[seen], 1e-3)


@pytest.mark.parametrize("value", [0, 0.1, -7e8])
@pytest.mark.parametrize("settings", [{}, {"hidden_layer_sizes": (5,)}, {"solver": "lbfgs"}])
def test_a_constant_target_is_predicted_exactly(settings, value):
    X = np.random.default_rng(0).normal(size=(60, 3)).astype(np.float32)
    model = bm.MLPRegressor(max_iter=2, random_state=0, **settings).fit(X, np.full(60, value))
    assert model.predict(5 * X).tolist() == [value] * 60


def test_one_networks_held_out_rows_are_stratified():
    """Each check's accuracy is that of always giving the commonest class."""
    X, y = np.ones((400, 1)), np.arange(400) % 10 == 0
    for seed in range(10):
        model = bm.MLPClassifier((2,), early_stopping=True, learning_rate_init=0.1, max_iter=20)
        assert model.set_params(random_state=seed).fit(X, y).validation_scores_[-1] == 0.9
