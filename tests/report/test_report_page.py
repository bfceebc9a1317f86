"""The report in a real browser."""

import warnings
from concurrent.futures import ThreadPoolExecutor

import matplotlib
import numpy as np
import polars as pl
import pytest
from sklearn import metrics

import briskmlp as bm
from briskmlp.models.evaluation import Evaluation
from briskmlp.report.page import write_page, write_report

NAMES = ["<script>a()</script>", "$a_b$ */", '"é"\n\'&amp;', "価格", "fill: #1f1d1a"]
SMALLEST_TEXT = """texts => Math.min(...texts.map(
    text => parseFloat(getComputedStyle(text).fontSize) * text.ownerSVGElement.getScreenCTM().a))"""
CLIPPED_TEXT = """texts => texts.filter(text => {
    const a = text.getBoundingClientRect(), b = text.ownerSVGElement.getBoundingClientRect();
    return a.left < b.left - 2 || a.right > b.right + 2 || a.bottom > b.bottom + 2;
}).map(text => text.textContent)"""


@pytest.fixture(scope="module")
def phone(browser):
    return browser.new_page(viewport={"width": 390, "height": 800}, offline=True)


def visit(phone, path):
    """Also checks that the page needs no other file, and fits the screen."""
    asked = []
    phone.on("request", lambda request: asked.append(request.url))
    phone.goto(path.as_uri())
    assert [url for url in asked if not url.startswith("data:")] == [path.as_uri()]
    assert phone.evaluate("document.documentElement.scrollWidth") == 390
    assert phone.locator("svg text").evaluate_all(CLIPPED_TEXT) == []


@pytest.mark.filterwarnings("error::UserWarning:briskmlp.report")
def test_names_stay_text_among_200_columns(phone, tmp_path):
    values = np.random.default_rng(0).normal(size=(400, 200))
    columns = [*NAMES, *(f"{'a long name ' * 9}{i}" for i in range(195))]
    X, y = pl.DataFrame(values, columns), np.array(NAMES)[values[:, :5].argmax(1)]
    fitted = bm.MLPClassifier((8,), max_iter=60, learning_rate_init=0.01, random_state=0).fit(X, y)
    path, evaluation = tmp_path / "report.html", Evaluation.of(fitted.model_, X, y)
    write_page(evaluation, path, title="</title><script>", scored_on="<b>400 rows")
    visit(phone, path)
    assert phone.locator("script").count() == 0
    assert phone.title() == phone.inner_text("h1") == "</title><script>"
    assert phone.inner_text("#scores h2") == "Scores on <b>400 rows"
    assert phone.inner_text("dd b") == f"{metrics.accuracy_score(y, fitted.predict(X)):.1%}"
    expected = {name.replace("\n", " ") for name in NAMES}
    for place in "#importance text", "#importance td", "#confusion td":
        assert expected <= set(phone.locator(place).all_text_contents())
    assert phone.locator("#importance tr").count() == 201
    assert phone.locator("svg text").evaluate_all(SMALLEST_TEXT) >= 9


def test_47_classes_are_all_named_on_a_phone(phone, tmp_path):
    network = bm.Network([4, 47], output="softmax", loss="cross_entropy", seed=0)
    X = np.random.default_rng(0).normal(size=(470, 4))
    write_report(network, X, np.arange(470) % 47, tmp_path / "report.html")
    visit(phone, tmp_path / "report.html")
    labels = phone.locator("#confusion text")
    assert all(labels.all_text_contents().count(str(name)) >= 2 for name in range(47))
    assert labels.evaluate_all(SMALLEST_TEXT) >= 7


def test_the_same_model_gives_the_same_page_from_any_thread(tmp_path):
    network, X = bm.Network([2, 1], seed=0), np.random.default_rng(0).random((20, 2))
    settings = matplotlib.rcParams["svg.fonttype"], list(warnings.filters)

    def page(name):
        write_report(network, X, X[:, 0], tmp_path / name)
        return (tmp_path / name).read_bytes()

    expected = page("alone")
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(page, "abcdefgh")) == {expected}
    assert (matplotlib.rcParams["svg.fonttype"], warnings.filters) == settings
