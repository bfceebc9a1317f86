"""Pictures as people take them, read by a model that has not seen their digits."""

import numpy as np
import pytest
from handwriting import UNSEEN, UNSEEN_LABELS, digit_model, legible, written
from PIL import Image, ImageDraw

from benchmarks.photos import SCENES, amounts, photographs
from benchmarks.scribbles import scribbled, spline, swings, walk
from briskmlp.models.images.retraining import retrained


def drawn(*strokes, pen=8):
    picture = Image.new("L", (200, 200), 255)
    for stroke in strokes:
        ImageDraw.Draw(picture).line(np.ravel(stroke).tolist(), 0, pen, "curve")
    return picture


@pytest.mark.parametrize("scene", SCENES)
def test_numbers_are_read_in_every_scene(scene):
    pictures, texts = photographs(*legible(), scene, [1, 2, 3, 4] * 5, seed=0)
    assert np.mean([digit_model().read(picture) for picture in pictures] == np.array(texts)) >= 0.9


@pytest.mark.parametrize("text", ["42", "111", "2024\n7\n365", "12 345", ""])
def test_lines_and_spaces(text):
    assert digit_model().read(written(text)) == text


def test_a_point_is_told_from_specks():
    picture = Image.new("L", (420, 200), 255)
    pen = ImageDraw.Draw(picture)
    pen.line([40, 40, 120, 40, 70, 160], 0, 8, "curve")
    pen.line([210, 40, 205, 160], 0, 8)
    pen.ellipse([270, 40, 345, 160], outline=0, width=8)
    pen.ellipse([150, 150, 160, 160], 0)
    assert digit_model().read(picture) == "7.10"
    pen.ellipse([385, 30, 395, 40], 0)
    assert digit_model().read(picture) == "7.10"
    for x in range(20, 420, 30):
        pen.ellipse([x, 8, x + 10, 18], 0)
        pen.ellipse([x, 182, x + 10, 192], 0)
    assert digit_model().read(picture) == "710"


@pytest.mark.parametrize("scene", ["plain", "ruled", "specks"])
def test_points_and_commas_are_read(scene):
    pictures, texts = amounts(*legible(), scene, [2, 3, 4, 5] * 5, seed=0)
    assert np.mean([digit_model().read(picture) for picture in pictures] == np.array(texts)) >= 0.85


def test_broken_digits_are_one_character():
    four = drawn([(80, 30), (45, 115), (105, 115)], [(122, 60), (118, 175)])
    five = drawn(
        [(70, 45), (65, 95), (110, 90), (130, 130), (105, 168), (55, 160)], [(88, 38), (150, 30)]
    )
    eight = written("8")
    ImageDraw.Draw(eight).line((0, 90, 200, 90), 255, 4)
    assert [digit_model().read(picture) for picture in (four, five, eight)] == ["4", "5", "8"]


@pytest.mark.parametrize("pen", [10, 20, 30])
def test_continental_forms_are_read_in_any_pen(pen):
    one = drawn([(65, 70), (110, 25), (105, 175)], [(60, 175), (150, 175)], pen=pen)
    low_four = drawn([(105, 20), (45, 145), (155, 145)], [(120, 110), (120, 180)], pen=pen)
    assert digit_model().predict([one, low_four]).tolist() == [1, 4]


def test_what_is_no_character_gets_no_confident_answer():
    model, random = digit_model(), np.random.default_rng(1)
    zigzags = [drawn(random.integers(20, 180, (8, 2))) for _ in range(500)]
    assert np.mean(model.predict_proba(zigzags).max(1) > 0.8) < 0.03
    curves = [picture for kind in (walk, spline, swings) for picture in scribbled(kind, 150, 0)]
    assert np.mean(model.predict_proba(curves).max(1) > 0.8) < 0.03
    dash, dot = drawn([(30, 100), (170, 105)]), drawn([(95, 100), (105, 100)], pen=10)
    assert model.predict_proba([dash, dot, drawn(), written("42")]).max() < 0.5
    assert model.read(dash) == "?"
    probabilities = model.predict_proba(UNSEEN)
    assert np.mean(probabilities.argmax(1) == UNSEEN_LABELS) > 0.975
    assert np.mean(probabilities.max(1) > 0.8) > 0.9


def test_a_page_of_too_many_marks_is_refused():
    page = np.full((700, 700), 255, np.uint8)
    for y, x in np.ndindex(34, 34):
        page[12 + 20 * y + np.arange(10), 12 + 20 * x + np.arange(10)] = 0
    with pytest.raises(ValueError, match="over the limit of 1,000"):
        digit_model().read(page)


def test_retraining_learns_the_pictures_and_keeps_the_rest():
    model, progress = digit_model(), []
    before = model.predict_proba(UNSEEN)
    pixels = np.array(
        [
            model.prepare(drawn(p))
            for p in ([40, 40, 100, 160, 160, 40], [40, 160, 100, 40, 160, 160])
        ]
    )
    new = retrained(model, pixels, np.array([5, 2]), progress.append)
    assert new.predict(pixels).tolist() == [5, 2]
    assert np.mean(new.predict(UNSEEN) == before.argmax(1)) > 0.99
    assert progress == sorted(progress) and progress[-1] == 1
    assert np.array_equal(model.predict_proba(UNSEEN), before)
