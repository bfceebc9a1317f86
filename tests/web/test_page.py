"""The page in a real browser."""

import io
import re
import socket
import threading
from types import SimpleNamespace

import numpy as np
import pytest
import uvicorn
from handwriting import digit_model, written
from PIL import Image, ImageOps
from playwright.sync_api import expect

import briskmlp as bm
from briskmlp.data.datasets import load_dataset
from briskmlp.models.images.sets import load_images
from briskmlp.web import create_app
from briskmlp.web.guard import MAX_UPLOAD

ONE = [(0.52, 0.2), (0.5, 0.5), (0.47, 0.8)]
ZERO = [(0.5 + 0.24 * np.sin(t), 0.5 + 0.3 * np.cos(t)) for t in np.linspace(0, 2 * np.pi, 13)]

expect.set_options(timeout=30_000)  # only a failure waits so long


@pytest.fixture
def site(model, tmp_path):
    """A server whose `app` can be changed, as when `draw` is started again on the same port."""
    listener = socket.create_server(("127.0.0.1", 0))
    site = SimpleNamespace(url=f"http://127.0.0.1:{listener.getsockname()[1]}/")
    site.app = create_app(model, tmp_path / "drawings")

    async def forward(scope, receive, send):
        await site.app(scope, receive, send)

    server = uvicorn.Server(uvicorn.Config(forward, log_level="error", lifespan="off"))
    thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
    thread.start()
    yield site
    server.should_exit = True
    thread.join()


@pytest.fixture
def visit(browser, site):
    """Opens the page; afterwards checks that it raised no error and asked no other host."""
    faults = []

    def visit(**options):
        page = browser.new_page(**options)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: site.url in request.url or faults.append(request.url))
        page.goto(site.url)
        expect(page.locator("#ranking li")).to_have_count(10)
        return page

    yield visit
    for context in browser.contexts:
        context.close()
    assert not faults


def on_pad(page, points):
    box = page.locator("#pad").bounding_box()
    return [(box["x"] + x * box["width"], box["y"] + y * box["height"]) for x, y in points]


def draw(page, points, button="left"):
    first, *rest = on_pad(page, points)
    page.mouse.move(*first)
    page.mouse.down(button=button)
    for point in rest:
        page.mouse.move(*point)
    page.mouse.up(button=button)


def expect_guess(page, label):
    expect(page.locator("#result")).to_have_attribute("aria-busy", "false")
    expect(page.locator("#guess")).to_have_text(label)


def test_draw_erase_undo_and_clear(visit):
    page = visit()
    expect_guess(page, "")
    draw(page, ZERO)
    expect_guess(page, "0")
    draw(page, ZERO, "right")
    expect_guess(page, "")
    draw(page, ONE)
    expect_guess(page, "1")
    page.click("#erase")
    draw(page, ONE)
    expect_guess(page, "")
    page.click("#undo")
    expect_guess(page, "1")
    page.click("#clear")
    expect_guess(page, "")
    page.keyboard.press("Control+z")
    expect_guess(page, "1")
    page.keyboard.press("Control+Shift+z")
    expect_guess(page, "")
    draw(page, ZERO)  # Clear has turned Erase off
    expect_guess(page, "0")
    expect(page.locator("#erase")).to_have_attribute("aria-pressed", "false")
    expect(page.locator("#redo")).to_be_disabled()


def test_a_finger_draws_and_the_page_stays_still(visit):
    page = visit(viewport={"width": 360, "height": 600}, has_touch=True, is_mobile=True)
    touch = page.context.new_cdp_session(page)
    for step, (x, y) in enumerate(on_pad(page, ONE[::-1])):
        kind = "touchMove" if step else "touchStart"
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y}]})
    expect(page.locator("#guess")).not_to_be_empty()  # while the finger is still down
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    expect_guess(page, "1")
    assert page.evaluate("[scrollY, document.documentElement.scrollWidth]") == [0, 360]


def test_the_keyboard_alone_is_enough(visit):
    page = visit()
    for key in ["Tab", "Space", *["ArrowDown"] * 12, "Space"]:
        page.keyboard.press(key)
    expect_guess(page, "1")
    page.keyboard.press("c")
    expect_guess(page, "")
    page.keyboard.press("s")
    expect(page.locator("#guess")).not_to_be_empty()


def test_shows_what_the_network_sees(visit):
    page = visit()
    middle = "seen.getContext('2d').getImageData(14, 14, 1, 1).data[0]"
    draw(page, [(0.1, 0.1), (0.1, 0.4)])
    page.wait_for_function(f"() => {middle} > 100")
    page.uncheck("#centre")
    page.wait_for_function(f"() => {middle} == 0")


def test_a_late_reply_never_wins(visit):
    page = visit()
    page.evaluate("""() => {
        const send = fetch;
        const gate = new Promise((open) => (window.release = open));
        window.fetch = async (...request) => {
            if (window.holding) await gate;
            return send(...request);
        };
        window.holding = true;
    }""")
    draw(page, ZERO)
    page.evaluate("window.holding = false")
    page.click("#clear")
    draw(page, ONE)
    expect(page.locator("#guess")).to_have_text("1")
    expect(page.locator("#result")).to_have_attribute("aria-busy", "true")
    page.evaluate("release()")
    expect(page.locator("#result")).to_have_attribute("aria-busy", "false")
    assert page.text_content("#guess") == "1"


def test_a_correction_is_saved_for_training(visit, tmp_path):
    page = visit()
    draw(page, ONE)
    expect_guess(page, "1")
    page.select_option("#label", "7")
    page.click("#save")
    expect(page.locator("#status")).to_contain_text("Saved")
    pixels, labels, style, _ = load_images([tmp_path / "drawings"], "train")
    assert (labels.tolist(), style, pixels[0].any(1).sum()) == ([7], "mnist", 20)


def test_a_dropped_picture_is_read_and_a_bad_file_refused(visit, tmp_path):
    page = visit()
    Image.fromarray(load_dataset("digits").pixels[0]).resize((300, 300)).save(tmp_path / "0.jpg")
    drop = """bytes => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([new Uint8Array(bytes)], "picture"));
        pad.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
    }"""
    page.evaluate(drop, list((tmp_path / "0.jpg").read_bytes()))
    expect_guess(page, "0")
    page.set_input_files("#file", __file__)
    expect(page.locator("#status")).to_contain_text("test_page.py: not a PNG")
    expect_guess(page, "0")


def test_a_file_over_the_limit_is_explained(visit, tmp_path):
    page = visit()
    (tmp_path / "large.png").write_bytes(bytes(MAX_UPLOAD + 1))
    page.set_input_files("#file", tmp_path / "large.png")
    expect(page.locator("#status")).to_contain_text("over the limit of 32 MB")


def test_labels_are_text(visit, site, relabelled, tmp_path):
    site.app = create_app(relabelled(["o", "<b>l</b>", *"abcdefgh"]), tmp_path)
    page = visit()
    draw(page, ONE)
    expect_guess(page, "<b>l</b>")
    expect(page.locator("b")).to_have_count(0)
    expect(page.locator("#sample")).to_be_hidden()


def open_picture(page, picture, path):
    picture.save(path)
    page.set_input_files("#file", path)


def save_as(page, label, message):
    page.select_option("#label", label)
    page.click("#save")
    expect(page.locator("#status")).to_contain_text(message)


def saved_labels(tmp_path):
    return sorted(path.parent.name for path in tmp_path.glob("drawings/*/*.png"))


def test_a_number_is_read_and_one_digit_of_it_corrected(visit, tmp_path):
    page = visit()
    draw(page, [(x - 0.3, y) for x, y in ONE])
    draw(page, [(0.8 * x + 0.25, y) for x, y in ZERO])
    expect_guess(page, "10")
    expect(page.locator(".box")).to_have_text(["1", "0"])
    [(left, top)], box = on_pad(page, [(0.17, 0.2)]), page.locator(".box").first.bounding_box()
    assert (box["x"], box["y"]) == pytest.approx((left, top), abs=15)
    page.click("#choices button:text('0')")
    save_as(page, "6", "Saved")
    assert digit_model().predict(list(tmp_path.glob("drawings/6/*"))) == [0]


def test_a_dash_gets_no_confident_answer(visit):
    page = visit()
    draw(page, [(0.2, 0.5), (0.8, 0.52)])
    expect(page.locator("#doubt")).to_have_text("Unsure")
    page.click("#clear")
    draw(page, ZERO)
    expect_guess(page, "0")
    expect(page.locator("#doubt")).to_be_empty()


def test_an_opened_picture_is_edited_like_a_drawing(visit, tmp_path):
    page = visit()
    grey = written("42")
    open_picture(page, ImageOps.colorize(grey, "navy", "wheat"), tmp_path / "42.tiff")
    expect_guess(page, "42")
    pad, box = page.locator("#pad").bounding_box(), page.locator(".box").last.bounding_box()
    xs = (box["x"] + box["width"] * np.array([0.2, 0.5, 0.9]) - pad["x"]) / pad["width"]
    draw(page, [(x, y) for x in xs for y in (0.3, 0.7, 0.3)], "right")
    expect_guess(page, "4")
    draw(page, [(0.8, 0.4), (0.78, 0.6)])
    expect(page.locator("#guess")).to_have_text(re.compile("4 ?1"))
    page.click("#undo")
    page.click("#undo")
    expect_guess(page, "42")


def test_black_on_transparent_shows_in_the_dark(visit, tmp_path):
    page = visit(color_scheme="dark")
    ink = ImageOps.invert(written("7"))
    open_picture(page, Image.merge("LA", [Image.new("L", ink.size), ink]), tmp_path / "7.png")
    expect_guess(page, "7")
    shown = Image.open(io.BytesIO(page.locator("#pad").screenshot())).convert("L")
    assert np.median(shown) > 200 and np.mean(np.asarray(shown) < 60) > 0.01


def test_a_dropped_folder_is_refused_on_the_pad(visit, tmp_path):
    page = visit()
    [(x, y)] = on_pad(page, [(0.5, 0.5)])
    session = page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(tmp_path)], "dragOperationsMask": 1}
    for kind in "dragEnter", "dragOver", "drop":
        session.send("Input.dispatchDragEvent", {"type": kind, "x": x, "y": y, "data": data})
    expect(page.locator("#sheet #status")).to_contain_text(f"{tmp_path.name}: it is a folder")


def test_a_save_moves_and_is_undone_and_the_label_resets(visit, tmp_path):
    page = visit()
    draw(page, ONE)
    expect_guess(page, "1")
    save_as(page, "3", "Saved")
    save_as(page, "7", "Moved from “3”")
    assert saved_labels(tmp_path) == ["7"]
    for message, left in ("Moved back", ["3"]), ("Removed", []):
        page.click("#unsave")
        expect(page.locator("#status")).to_contain_text(message)
        assert saved_labels(tmp_path) == left
    page.click("#clear")
    expect(page.locator("#label")).to_have_value("")
    expect(page.locator("#status")).to_be_empty()


def test_retraining_switches_to_a_new_model(visit, tmp_path):
    older = tmp_path / "drawings" / "retrained-1.safetensors"
    older.parent.mkdir()
    older.write_bytes(b"an earlier model")
    page = visit()
    expect(page.locator("#retrain")).to_be_disabled()
    draw(page, [(0.3, 0.8), (0.5, 0.2), (0.7, 0.8), (0.3, 0.8)])
    expect(page.locator("#result")).to_have_attribute("aria-busy", "false")
    assert page.text_content("#guess") != "5"
    save_as(page, "5", "Saved")
    page.click("#retrain")
    expect(page.locator("#status")).to_contain_text("retrained-2.safetensors")
    expect_guess(page, "5")
    assert older.read_bytes() == b"an earlier model"
    new = bm.load(older.with_name("retrained-2.safetensors"))
    assert new.predict(list(tmp_path.glob("drawings/5/*"))) == [5]


def test_a_phone_on_its_side_shows_the_whole_pad_and_the_save_button(visit):
    page = visit(viewport={"width": 667, "height": 320}, has_touch=True, is_mobile=True)
    pad = page.locator("#pad").bounding_box()
    assert pad["y"] >= 0 and 240 < pad["y"] + pad["height"] <= 320
    draw(page, ONE)
    expect_guess(page, "1")
    save_as(page, "7", "Saved")
    save, status = (page.locator(name).bounding_box() for name in ("#save", "#status"))
    assert save["y"] + save["height"] <= status["y"] < 320
    assert page.evaluate("document.documentElement.scrollWidth") == 667


def test_typing_a_letter_keeps_its_case(visit, site, relabelled, tmp_path):
    site.app = create_app(relabelled("01234ABCab", "emnist"), tmp_path)
    page = visit()
    for key, label in "bb", "BB", "cC":
        page.locator("#label").press(key)
        expect(page.locator("#label")).to_have_value(label)
    expect(page.locator("#status")).to_contain_text("files c under C")
    expect(page.locator("option[value=C]")).to_have_text("C or c")


def test_an_open_tab_takes_up_another_models_labels(visit, site, relabelled, tmp_path):
    page = visit()
    site.app = create_app(relabelled("abcdefghij"), tmp_path)
    draw(page, ONE)
    expect_guess(page, "b")
    expect(page.locator("option")).to_have_text(["choose", *"abcdefghij"])
