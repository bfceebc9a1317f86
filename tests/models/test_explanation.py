import itertools
import math
import pickle
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy import sparse

import briskmlp as bm
from briskmlp.models.background import stand_in_rows
from briskmlp.models.explanation import explanation_columns
from briskmlp.models.wrapping import as_image_model

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(400, 5))
X[:, 1] = 0.8 * X[:, 0] + 0.6 * X[:, 1]
Y = 100 * (X[:, 0] * X[:, 1] + X[:, 2] * X[:, 3] + X[:, 4])
QUICK = {"hidden_layer_sizes": (16,), "max_iter": 60, "learning_rate_init": 0.02, "random_state": 0}


def shapley_values(function, row, background):
    """By their definition."""
    width = len(row)
    subsets = list(itertools.product([0, 1], repeat=width))
    worth = {known: function(np.where(known, row, background)).mean(0) for known in subsets}
    values = [0] * width
    for known, j in itertools.product(subsets, range(width)):
        if not known[j]:
            gain = worth[*known[:j], 1, *known[j + 1 :]] - worth[known]
            values[j] += gain / width / math.comb(width - 1, sum(known))
    return values


@pytest.fixture(scope="module")
def regressor():
    return bm.MLPRegressor(**QUICK).fit(X, Y).model_


def test_shares_agree_with_exact_shapley_values_over_the_training_rows(regressor):
    exact = np.array([shapley_values(regressor.predict, row, X) for row in X[:5]])
    shares = regressor.explain(X[:5])
    assert np.abs(shares - exact).max() < 0.04 * np.abs(exact).max()
    assert shares.baseline == pytest.approx(regressor.predict(X).mean(), abs=0.05 * Y.std())
    np.testing.assert_allclose(regressor.explain(X[3:4])[0], shares[3], atol=1e-3)


def test_with_three_columns_and_a_given_background_they_are_exact():
    model = bm.MLPRegressor(**QUICK).fit(X[:, :3], Y).model_
    row, background = X[0, :3], X[1:2, :3]
    exact = shapley_values(model.predict, row, background)
    np.testing.assert_allclose(model.explain([row], background)[0], exact, atol=1e-3)


@pytest.mark.parametrize(
    ("kind", "y", "answer", "shape"),
    [
        (bm.MLPRegressor, Y, lambda m: m.predict(X[:3]), (3, 5)),
        (bm.MLPRegressor, X[:, :2], lambda m: m.predict(X[:3]), (3, 5, 2)),
        (bm.MLPClassifier, Y > 0, lambda m: m.predict_proba(X[:3])[:, 1], (3, 5)),
        (
            bm.MLPClassifier,
            np.where(Y > 300, "a", "b"),
            lambda m: m.predict_proba(X)[:3, 0],
            (3, 5),
        ),
        (bm.MLPClassifier, X.argmax(1), lambda m: m.predict_proba(X[:3]), (3, 5, 5)),
        (bm.MLPClassifier, X[:, :2] > 0, lambda m: m.predict_proba(X[:3]), (3, 5, 2)),
    ],
)
def test_shares_add_up_to_the_answer(kind, y, answer, shape):
    model = kind(**QUICK).fit(X, y).model_
    shares = pickle.loads(pickle.dumps(model.explain(X[:3])))
    assert shares.shape == shape
    assert type(shares.sum(axis=1)) is type(shares[0]) is np.ndarray
    np.testing.assert_allclose(shares.sum(axis=1) + shares.baseline, answer(model), atol=1e-3)
    assert model.explain(X[:0]).shape == (0, *shape[1:])


@pytest.mark.filterwarnings("ignore:Left out")
def test_a_frame_is_explained_by_its_own_columns_after_saving(tmp_path):
    colour = RANDOM.choice(["red", "green", "blue"], len(X))
    size = np.where(X[:, 1] > 1, np.nan, X[:, 0])
    frame = pl.DataFrame({"colour": colour, "same": [1] * len(X), "size": size})
    y = np.where(colour == "red", "r", np.where(X[:, 0] > 0, "big", "small"))
    bm.MLPClassifier(n_networks=1, random_state=0).fit(frame, y).save(tmp_path / "model.json")
    model = bm.load(tmp_path / "model.json")
    shares, said = model.explain(frame[:20]), model.predict_proba(frame[:20])
    assert shares.columns == frame.columns
    assert not shares[:, 1].any()
    assert np.abs(shares[..., 1]).mean(0).argmax() == 0  # the colour makes it "r"
    written = explanation_columns(model, model.encoder.read(frame[:20]))
    assert list(written) == ["explained", "baseline", "share_colour", "share_size"]
    assert written.pop("explained").tolist() == [
        f"probability_{x}" for x in model.predict(frame[:20])
    ]
    np.testing.assert_allclose(sum(written.values()), said.max(1), atol=1e-5)


def test_sparse_rows_are_compared_with_an_empty_one():
    rows = sparse.random(100, 3000, 0.002, "csr", random_state=0)
    model = bm.MLPRegressor(**QUICK | {"max_iter": 3}).fit(rows, Y[:100]).model_
    shares = model.explain(rows[:3])
    assert not shares[rows[:3].toarray() == 0].any()
    np.testing.assert_allclose(shares.sum(1) + shares.baseline, model.predict(rows[:3]), atol=1e-3)


def test_what_cannot_be_explained_is_refused(regressor):
    old = replace(regressor, background=None)
    with pytest.raises(ValueError, match="background=X_train"):
        old.explain(X[:1])
    np.testing.assert_allclose(old.explain(X[:1], X), regressor.explain(X[:1]))
    network = bm.Network([784, 10], output="softmax", loss="cross_entropy")
    with pytest.raises(ValueError, match="pictures"):
        as_image_model(network).explain(np.zeros((1, 784)))


@pytest.mark.parametrize("seed", range(8))
def test_stand_ins_keep_each_column_and_hold_no_real_row(seed):
    random = np.random.default_rng(seed)
    count = (20, 100, 600, 3000)[seed % 4]
    codes = random.integers(4, size=(count, 8)).astype(float)
    codes[:, 1] = codes[:, 0]
    amounts = np.where(random.random(count) < 0.25, np.nan, random.lognormal(codes[:, 0]))
    rows = np.column_stack([codes, amounts]) if seed < 4 else codes
    stand_ins = stand_in_rows(rows, np.arange(rows.shape[1]) == 8)
    assert not set(map(str, stand_ins.tolist())) & set(map(str, rows.tolist()))
    assert np.isin(stand_ins[:, :8], range(4)).all()
    close = {"atol": 2 / len(stand_ins)}
    np.testing.assert_allclose((stand_ins == 0).mean(0), (rows == 0).mean(0), **close)
    np.testing.assert_allclose(np.isnan(stand_ins).mean(0), np.isnan(rows).mean(0), **close)
    assert np.corrcoef(stand_ins[:, :2].T)[0, 1] > 0.5
