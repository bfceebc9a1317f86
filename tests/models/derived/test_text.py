import multiprocessing
import os
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import briskmlp as bm
from briskmlp.data.tables.columns.text import Text
from briskmlp.models.derived import text as module
from briskmlp.models.derived.column import Sample
from briskmlp.models.derived.text import Words
from briskmlp.models.tables.schema import Schema

QUICK = {"random_state": 0, "n_networks": 2, "max_iter": 15}
pytestmark = pytest.mark.filterwarnings("ignore:Left out")


def made_up(rng, count, letters="abdefgiklmnoprstu"):
    return np.array(["".join(rng.choice(list(letters), 6)) for _ in range(count)])


def reviews(rows=700, letters="abdefgiklmnoprstu", space=" ", classes=2):
    """One word of each text tells its class."""
    rng = np.random.default_rng(0)
    y, words = rng.integers(0, classes, rows), made_up(rng, 60 + classes, letters)
    texts = [space.join(rng.permutation([*rng.choice(words[:60], 4), words[60 + k]])) for k in y]
    return pd.DataFrame({"review": texts, "x": rng.normal(size=rows)}), y


def kinds(model):
    return [column.summary for column in model.model_.encoder.schema.columns]


@pytest.fixture(scope="module")
def trained():
    X, y = reviews()
    X.loc[::50, "review"] = None
    return bm.MLPClassifier(**QUICK).fit(X[:500], y[:500]), X[500:], y[500:]


def test_one_word_tells_the_class(trained):
    model, X, y = trained
    assert kinds(model) == ["text", "number"]
    assert model.score(X, y) > 0.95


@pytest.mark.parametrize(
    "script", ["的一是不了人我在有他这为之大来以个中上们", "กขคงจฉชซญดตถทนบปผพฟม"], ids=["zh", "th"]
)
def test_languages_without_spaces(script):
    X, y = reviews(letters=script, space="")
    assert bm.MLPClassifier(**QUICK).fit(X[:500], y[:500]).score(X[500:], y[500:]) > 0.95


@pytest.mark.parametrize("classes", [7, 40])
def test_every_one_of_many_classes_is_learned(classes):
    X, y = reviews(1200, classes=classes)
    assert bm.MLPClassifier(**QUICK).fit(X[:1000], y[:1000]).score(X[1000:], y[1000:]) > 0.95


def test_lists_of_tags_beside_a_stronger_column():
    rng = np.random.default_rng(0)
    tags, effects, x = made_up(rng, 30), rng.normal(size=30), rng.normal(size=900)
    picks = [rng.choice(30, 3, replace=False) for _ in x]
    X, own = (
        pl.DataFrame({"tags": [tags[p].tolist() for p in picks], "x": x}),
        effects[picks].sum(1),
    )
    y = 5 * x + own
    errors = bm.MLPRegressor(**QUICK).fit(X[:700], y[:700]).predict(X[700:]) - y[700:]
    assert errors.var() < 0.3 * own.var()


def test_a_new_title_is_known_by_its_words():
    rng = np.random.default_rng(0)
    words, effects = made_up(rng, 30), rng.normal(size=30)
    titles = rng.permutation([(a, b) for a in range(15) for b in range(15, 30)])
    picks = titles[np.r_[rng.integers(0, 150, 1000), 150:225]]
    X, y = {"title": [" ".join(words[p]) for p in picks]}, effects[picks].sum(1)
    X = pd.DataFrame(X).assign(x=rng.normal(size=len(y)))
    model = bm.MLPRegressor(**QUICK).fit(X[:1000], y[:1000])
    assert kinds(model)[0].endswith("values, and their words")
    assert model.score(X[1000:], y[1000:]) > 0.8
    shares = model.explain(X[998:1002])
    assert_allclose(shares.sum(1) + shares.baseline, model.predict(X[998:1002]), atol=1e-4)


def test_names_and_identifiers_change_nothing(tmp_path):
    rng = np.random.default_rng(0)
    names, x = made_up(rng, 80), rng.normal(size=400)
    X = pd.DataFrame({"x": x, "shop": [" ".join(names[[i % 60, i % 20 + 60]]) for i in range(400)]})
    y = np.sort(x + rng.normal(size=400))  # so the serial numbers would give it away
    more = X.assign(
        who=[" ".join(rng.choice(names, 2)).title() for _ in x],
        ticket=[f"order no {i:05}" for i in range(400)],
    )
    y = y + 3 * x
    model, without = (bm.MLPRegressor(**QUICK).fit(table, y) for table in (more, X))
    assert_array_equal(model.predict(X), without.predict(X))
    bm.export(model, tmp_path / "model.h")


def test_useless_words_are_read_only_if_there_is_nothing_else():
    X, y = reviews()
    names = made_up(np.random.default_rng(1), 60)
    X = X[["review"]].assign(who=[f"{names[i % 60]} {names[i // 60]}" for i in range(700)])
    assert kinds(bm.MLPClassifier(**QUICK).fit(X, y)) == ["text", "left out: identifier"]
    assert kinds(bm.MLPClassifier(**QUICK).fit(X[["who"]], y)) == ["text"]
    shops = X[["who"]].iloc[np.arange(700) % 200]
    assert kinds(bm.MLPClassifier(**QUICK).fit(shops, y)) == ["category, 200 values"]


def test_a_remark_that_few_rows_have_is_text():
    X, y = reviews(1500)
    X.loc[np.arange(1500) % 3 > 0, "review"] = None
    model = bm.MLPRegressor(**QUICK).fit(X, y)
    assert kinds(model) == ["text", "number"]
    assert model.model_.task.intervals.reach.low[0] == 0  # and not a text's hash


def test_titanics_names_stay_out(shared):
    X = pd.read_csv(shared / "tables" / "titanic.csv")
    y = X.pop("Survived")
    assert not bm.MLPClassifier((2,), max_iter=1).fit(X, y).model_.encoder.schema.worded


def test_a_rows_own_fold_plays_no_part_in_its_values(monkeypatch):
    monkeypatch.setattr("briskmlp.models.derived.ridge.PENALTIES", (1.0,))
    monkeypatch.setattr("briskmlp.models.derived.ridge.TOLERANCE", 1e-9)
    X, y = reviews(200)
    raw, folds = Schema([Text("review")]).read(X), np.arange(200) % 8
    y = 2.0 * y[:, None] - 1
    before, after = (
        Words((0,), "review", 2).learn(Sample(raw, each, folds))[1]
        for each in (y, np.where(folds[:, None] == 3, -y, y))
    )
    alike = [np.corrcoef(before[folds == k, 0], after[folds == k, 0])[0, 1] for k in range(8)]
    assert alike.pop(3) > 0.9999 > max(alike)  # the scale is all folds' choice


def test_a_sample_of_the_rows_is_enough(monkeypatch):
    monkeypatch.setattr(module, "MOST_TERMS", 2000)
    monkeypatch.setattr(module, "MOST_BUCKETS", 300)
    X, y = reviews()
    model = bm.MLPClassifier(**QUICK).fit(X[:500], y[:500])
    assert len(model.model_.encoder.derived[-1].buckets) == 301
    assert model.score(X[500:], y[500:]) > 0.95


def test_an_answer_does_not_depend_on_how_the_row_comes(trained):
    model, X, _ = trained
    expected = model.predict_proba(X)
    rows = [model.predict_proba(row)[0] for row in X[:3].to_dict("records")]
    assert_allclose(rows, expected[:3], atol=1e-5)
    assert_allclose(model.predict_proba(pl.from_pandas(X)[::-1]), expected[::-1], atol=1e-5)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(X), expected)
    odd = {"review": ["", "...", "\ud800", 7, "z" * 10**6], "x": [0] * 5}
    assert np.isfinite(model.predict_proba(odd)).all()
    assert model.predict(X[:0]).shape == (0,)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_predicts(trained):
    model, X, _ = trained
    with multiprocessing.get_context("fork").Pool(1) as pool:
        answers = pool.apply_async(model.predict_proba, [pl.from_pandas(X)]).get(120)
    assert_allclose(answers, model.predict_proba(X), atol=1e-5)


@pytest.mark.parametrize("name", ["model.json", "model.safetensors"])
def test_a_file_has_the_same_answers_and_none_of_the_words(trained, tmp_path, name):
    model, X, _ = trained
    model.save(tmp_path / name)
    loaded = bm.load(tmp_path / name)
    assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert_array_equal(loaded.explain(X[:2]), model.explain(X[:2]))
    saved = (tmp_path / name).read_bytes() + pickle.dumps(model)
    assert not [word for word in " ".join(X.review.dropna()).split() if word.encode() in saved]
    assert np.nanmax(np.abs(loaded.background[:, 0])) < 1  # nor a text's hash


def test_a_word_of_one_row_is_not_kept():
    X, y = reviews(200)
    models = []
    for secret in ("xqzvwj", "jjhhyy"):
        X.loc[0, "review"] = secret
        sample = Sample(Schema([Text("review")]).read(X), y[:, None] - 0.5, np.arange(200) % 8)
        models.append(Words((0,), "review", 2).learn(sample)[0])
    assert_array_equal(models[0].buckets, models[1].buckets)


@pytest.mark.parametrize("given", [None, 100, 700])
def test_shares_add_up_and_go_to_the_text(trained, given):
    model, X, _ = trained
    background = given and reviews()[0][:given]
    shares = model.explain(X[1:9], background)
    assert_allclose(shares.sum(1) + shares.baseline, model.predict_proba(X[1:9])[:, 1], atol=1e-5)
    assert shares.baseline == pytest.approx(0.5, abs=0.12)
    assert np.abs(shares[:, 0]).min() > 0.25 > np.abs(shares[:, 1]).max()


@pytest.mark.parametrize("name", ["model.h", "model.onnx"])
def test_exports_say_that_they_take_no_text(trained, tmp_path, name):
    with pytest.raises(ValueError, match="text column 'review'"):
        bm.export(trained[0], tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_kinds_overrule_the_guess():
    X, y = reviews(100)
    X["empty"] = None
    chosen = {"review": "category", "x": "text", "empty": "text"}
    model = bm.MLPClassifier(kinds=chosen, **QUICK).fit(X, y)
    assert kinds(model) == ["category, 0 values", "text", "text"]
    assert np.isfinite(model.predict_proba(X)).all()


@pytest.mark.parametrize("settings", [QUICK, {"hidden_layer_sizes": (16,), "random_state": 0}])
def test_warm_start_validation_and_plain_networks(settings):
    X, y = reviews()
    model = bm.MLPClassifier(warm_start=True, **settings)
    model.fit(X[:300], y[:300], validation=(X[300:400], y[300:400]))
    assert model.score(X[600:], y[600:]) > 0.95
    assert model.fit(X[300:600], y[300:600]).score(X[600:], y[600:]) > 0.95


def test_a_warm_start_on_a_few_rows_forgets_no_words():
    X, y = reviews(classes=6)
    model = bm.MLPClassifier(warm_start=True, **QUICK).fit(X[:580], y[:580])
    one_of_each = 580 + np.unique(y[580:600], return_index=True)[1]
    assert model.fit(X.iloc[one_of_each], y[one_of_each]).score(X[600:], y[600:]) > 0.95


def test_partial_fit_learns_words_from_its_first_rows():
    X, y = reviews()
    model = bm.MLPClassifier(
        (16,), kinds={"review": "text"}, learning_rate_init=0.03, random_state=0
    )
    for first in 10 * [0, 200, 400]:
        model.partial_fit(X[first : first + 200], y[first : first + 200], classes=[0, 1])
    assert model.score(X[600:], y[600:]) > 0.95
