"""The page in a real browser."""

import socket
import threading

import numpy as np
import pytest
import uvicorn
from PIL import Image
from playwright.sync_api import expect

from briskmlp.data.datasets import load_dataset
from briskmlp.models.images.sets import load_images
from briskmlp.web import create_app
from briskmlp.web.guard import MAX_UPLOAD

ONE = [(0.52, 0.2), (0.5, 0.5), (0.47, 0.8)]
ZERO = [(0.5 + 0.24 * np.sin(t), 0.5 + 0.3 * np.cos(t)) for t in np.linspace(0, 2 * np.pi, 13)]


@pytest.fixture
def visit(browser, model, tmp_path):
    """Opens the page; afterwards checks that it raised no error and asked no other host."""
    listener = socket.create_server(("127.0.0.1", 0))
    url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
    config = uvicorn.Config(lambda: create_app(model, tmp_path), factory=True, log_level="error")
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
    faults = []

    def visit(**options):
        thread.start()
        page = browser.new_page(**options)
        page.on("pageerror", lambda error: "Refused" in error.message or faults.append(error))
        page.on("request", lambda request: url in request.url or faults.append(request.url))
        page.goto(url)
        expect(page.locator("#ranking li")).to_have_count(len(model.classes_))
        return page

    yield visit
    for context in browser.contexts:
        context.close()
    server.should_exit = True
    thread.join()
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
    held = []
    page.route("**/api/guess*", lambda route: held.append(route))
    draw(page, ZERO)
    page.wait_for_timeout(200)
    page.route("**/api/guess*", lambda route: route.continue_())
    page.click("#clear")
    draw(page, ONE)
    expect_guess(page, "1")
    assert held
    for route in held:
        with page.expect_request_finished():
            route.continue_()
    page.wait_for_timeout(100)
    assert page.text_content("#guess") == "1"


def test_a_correction_is_saved_for_training(visit, tmp_path):
    page = visit()
    draw(page, ONE)
    page.select_option("#label", "7")
    page.click("#save")
    expect(page.locator("#status")).to_contain_text("Saved")
    pixels, labels, style = load_images([tmp_path], "train")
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
    expect(page.locator("#status")).to_contain_text("not a PNG")
    expect_guess(page, "0")


def test_a_file_over_the_limit_is_explained(visit, tmp_path):
    page = visit()
    (tmp_path / "large.png").write_bytes(bytes(MAX_UPLOAD + 1))
    page.set_input_files("#file", tmp_path / "large.png")
    expect(page.locator("#status")).to_contain_text("over the limit of 32 MB")


def test_labels_are_text(visit, model):
    model.classes_ = np.array(["o", "<b>l</b>", *"abcdefgh"])
    page = visit()
    draw(page, ONE)
    expect_guess(page, "<b>l</b>")
    expect(page.locator("b")).to_have_count(0)
    expect(page.locator("#sample")).to_be_hidden()
