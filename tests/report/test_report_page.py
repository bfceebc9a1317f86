"""The report in a real browser."""

import re
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import matplotlib
import numpy as np
import polars as pl
import pytest
from PIL import Image
from sklearn import metrics

import briskmlp as bm
from briskmlp.models.members import Member
from briskmlp.models.model import Model
from briskmlp.models.tables.encoder import TableEncoder
from briskmlp.models.tasks import Classification
from briskmlp.models.wrapping import as_image_model
from briskmlp.report.page import write_page, write_report
from briskmlp.report.panels import score

NAMES = ["<script>a()</script>", "$a_b$ */", '"é"\n\'&amp;', "価格", "fill: #1f1d1a"]
STATES = """Alabama,Alaska,Arizona,Arkansas,California,Colorado,Connecticut,Delaware,Florida,
Georgia,Hawaii,Idaho,Illinois,Indiana,Iowa,Kansas,Kentucky,Louisiana,Maine,Maryland,Massachusetts,
Michigan,Minnesota,Mississippi,Missouri,Montana,Nebraska,Nevada,New Hampshire,New Jersey,New Mexico,
New York,North Carolina,North Dakota,Ohio,Oklahoma,Oregon,Pennsylvania,Rhode Island,South Carolina,
South Dakota,Tennessee,Texas,Utah,Vermont,Virginia,Washington,West Virginia,Wisconsin,Wyoming"""
CLASSES = {
    "states": STATES.replace("\n", "").split(","),
    "chinese": [chr(0x4E00 + 37 * i) + "市" for i in range(26)],
    "paths": [f"Electronics > {x} > Accessories" for x in ("Cameras", "Computers", "Phones")],
    "arabic": [
        f"{x} {y}" for x in ("شمال", "جنوب", "شرق", "غرب") for y in ("مصر", "قطر", "عمان", "ليبيا")
    ],
    "clothes": ["T-shirt/top", "Trouser", "Pullover", "Dress", "Coat", "Sandal", "Ankle boot"],
}
# Every line of text that is shown, where it is before any box scrolls, and its size in pixels.
LINES = """() => {
    for (const list of document.querySelectorAll(".list")) list.style.maxHeight = "none";
    const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), found = [];
    for (let node; (node = walker.nextNode()); ) {
        const range = document.createRange(), parent = node.parentElement;
        const scale = parent.ownerSVGElement?.getScreenCTM().a ?? 1;
        const size = scale * parseFloat(getComputedStyle(parent).fontSize);
        const frame = parent.closest("svg, section")?.getBoundingClientRect();
        range.selectNode(node);
        for (const box of node.data.trim() ? range.getClientRects() : []) {
            const inside = !frame || (box.left > frame.left - 2 && box.right < frame.right + 2);
            const scrolls = !!parent.closest(".scrolls") && matchMedia("screen").matches;
            const edges = [box.left, box.top, box.right, box.bottom];
            found.push([node.data, size, inside || scrolls, edges]);
        }
    }
    return found;
}"""
CELLS = """tables => tables.filter(table => table.offsetWidth).flatMap(table => {
    const [head, ...rows] = [...table.rows].map(row => [...row.cells].map(x => x.textContent));
    return rows.flatMap(row => row.slice(1).map((x, j) => [row[0], head[j + 1], Number(x)]));
})"""
PHONE, A4 = 390, 703  # pixels across, less the paper's margins


@pytest.fixture(scope="module")
def tab(browser):
    return browser.new_page(offline=True)


def visit(tab, path, width=PHONE):
    """Also checks that the page needs no other file, and that all of its text can be read."""
    asked = []
    tab.on("request", lambda request: asked.append(request.url))
    tab.set_viewport_size({"width": width, "height": 800})
    tab.emulate_media(media="print" if width == A4 else "screen")
    tab.goto(path.as_uri())
    assert [url for url in asked if not url.startswith("data:")] == [path.as_uri()]
    assert tab.evaluate("document.documentElement.scrollWidth") == width
    if width == A4:
        cut = "all => all.filter(x => x.scrollHeight > x.clientHeight + 1).length"
        assert tab.locator(".list, .scrolls").evaluate_all(cut) == 0
    texts, sizes, inside, boxes = map(np.array, zip(*tab.evaluate(LINES), strict=True))
    assert sizes.min() >= 9
    assert texts[~inside].tolist() == []
    ink = boxes + 0.17 * sizes[:, None] * [1, 1, -1, -1]  # a line's box is larger than its letters
    before = (ink[:, None, :2] < ink[None, :, 2:]).all(2)
    assert texts[np.argwhere(np.triu(before & before.T, 1))].tolist() == []
    return texts.tolist()


@pytest.mark.filterwarnings("error::UserWarning:briskmlp.report")
def test_names_stay_text_among_200_columns(tab, tmp_path):
    values = np.random.default_rng(0).normal(size=(400, 200))
    columns = [*NAMES, *(f"{'a long name ' * 9}{i}" for i in range(195))]
    X, y = pl.DataFrame(values, columns), np.array(NAMES)[values[:, :5].argmax(1)]
    fitted = bm.MLPClassifier((8,), max_iter=60, learning_rate_init=0.01, random_state=0).fit(X, y)
    path, card = tmp_path / "report.html", score(fitted, X, pl.Series("</title><script>", y))
    write_page(replace(card, scored_on="<b>400 rows", warnings=("<i>",)), path, notes=["<u>"])
    assert {"<i>", "<u>"} <= set(visit(tab, path))
    assert tab.locator("script").count() == 0
    assert tab.title() == tab.inner_text("h1") == "Predicting </title><script>"
    assert tab.inner_text("#scores h2") == "Scores on <b>400 rows"
    assert tab.inner_text("dd b") == f"{metrics.accuracy_score(y, fitted.predict(X)):.1%}"
    expected = {name.replace("\n", " ") for name in NAMES}
    for place in "#importance span", "#importance td", "#confusion th":
        assert expected <= set(tab.locator(place).all_text_contents())
    visit(tab, path, A4)
    assert tab.locator("#importance tr").count() == 201


@pytest.mark.parametrize("kind", CLASSES)
def test_a_matrix_keeps_every_name_and_count_on_a_phone_and_on_paper(kind, tab, tmp_path):
    names, random = np.sort(CLASSES[kind]), np.random.default_rng(0)
    network = bm.Network([len(names)] * 2, output="softmax", loss="cross_entropy")
    network.parameters = bm.Parameters([np.eye(len(names))], [np.zeros(len(names))])
    model = Model(TableEncoder(len(names)), [Member(network)], Classification(names))
    codes = np.arange(120 * len(names)) % len(names)
    X, y = (
        4 * np.eye(len(names))[codes] + random.normal(size=(len(codes), len(names))),
        names[codes],
    )
    write_report(model, X, y, tmp_path / "report.html")
    counts = metrics.confusion_matrix(y, model.predict(X))
    expected = sorted([names[i], names[j], n] for (i, j), n in np.ndenumerate(counts))
    for width in PHONE, A4:
        visit(tab, tmp_path / "report.html", width)
        assert sorted(tab.locator(".matrix").evaluate_all(CELLS)) == expected


@pytest.mark.parametrize("scale", [1e-9, 3e6])
def test_numbers_of_any_size_are_written_out(scale, tab, tmp_path):
    X = np.random.default_rng(0).normal(size=(100, 2))
    fitted = bm.MLPRegressor((4,), solver="lbfgs", random_state=0).fit(scale * X, scale * X[:, 0])
    write_report(fitted, scale * X, scale * X[:, 0], tmp_path / "report.html")
    visit(tab, tmp_path / "report.html")
    assert not re.search(r"\de[-+\u2212]?\d", " ".join(tab.locator("svg text").all_text_contents()))


def test_a_mistaken_picture_names_its_file(tab, tmp_path):
    model = as_image_model(bm.Network([784, 10], output="softmax", loss="cross_entropy", seed=0))
    files = [tmp_path / f"{i}.png" for i in range(3)]
    for file, pixels in zip(files, bm.load_dataset("digits").pixels, strict=False):
        Image.fromarray(pixels).save(file)
    write_report(
        model, files, (model.predict(files) + np.array([0, 1, 0])) % 10, tmp_path / "r.html"
    )
    visit(tab, tmp_path / "r.html")
    assert tab.locator("#mistakes li span").all_text_contents()[3:] == [str(files[1])]


def test_the_same_model_gives_the_same_page_from_any_thread(tmp_path):
    network, X = bm.Network([2, 1], seed=0), np.random.default_rng(0).random((20, 2))
    settings = matplotlib.rcParams["svg.fonttype"], list(warnings.filters)

    def page(name):
        write_report(network, X, X[:, 0], tmp_path / name)
        return (tmp_path / name).read_bytes()

    expected = page("alone")
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(page, "abcd")) == {expected}
    assert (matplotlib.rcParams["svg.fonttype"], warnings.filters) == settings
