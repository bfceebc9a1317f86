import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image, ImageDraw, ImageOps

from briskmlp.data.datasets import load_dataset
from briskmlp.models.glyphs import prepare
from briskmlp.models.glyphs.ink import find_writing
from briskmlp.models.glyphs.marks import Box, bounds, joined, stroke_width


def seven(pen=14, size=(300, 300), at=(90, 60)):
    picture = Image.new("L", size, 255)
    points = np.array([(0, 0), (110, 0), (40, 170)]) + at
    ImageDraw.Draw(picture).line(points.ravel().tolist(), 0, pen, "curve")
    return picture


def encoded(picture, kind="PNG", **options):
    file = io.BytesIO()
    picture.save(file, kind, **options)
    return file.getvalue()


def ink_only(grey):
    return encoded(Image.merge("LA", [Image.new("L", (300, 300), grey), ImageOps.invert(seven())]))


def photographed(picture):
    """Pencil on grainy paper, lit from the right, with a hard shadow across it."""
    light = np.linspace(110, 220, picture.width) * np.ones((picture.height, 1))
    light[picture.height // 2 :] *= 0.7
    grain = np.random.default_rng(0).normal(0, 4, light.shape)
    return (light * (0.5 + np.asarray(picture) / 510) + grain).astype(np.uint8)


def specked():
    picture = seven()
    for centre in [(10, 12), (280, 40), (230, 200), (30, 270)]:
        ImageDraw.Draw(picture).circle(centre, 3, 0)
    return picture


def turned():
    exif = Image.Exif()
    exif[0x0112] = 6
    return encoded(seven().rotate(90), "JPEG", exif=exif)


def likeness(a, b):
    """The best correlation within a pixel's shift, as centring rounds to whole pixels."""
    shifts = [(y, x) for y in (-1, 0, 1) for x in (-1, 0, 1)]
    return max(np.corrcoef(np.roll(a, by, (0, 1)).ravel(), b.ravel())[0, 1] for by in shifts)


VERSIONS = {
    "light on dark": lambda: ImageOps.invert(seven()),
    "black on transparent": lambda: ink_only(0),
    "white on transparent": lambda: ink_only(255),
    "16 bits": lambda: encoded(Image.fromarray(np.asarray(seven(), np.uint16) * 200 + 9000)),
    "floats": lambda: np.asarray(seven()) / 255,
    "booleans": lambda: np.asarray(seven()) < 128,
    "colour": lambda: np.asarray(ImageOps.colorize(seven(), "blue", "yellow")),
    "small": lambda: seven().reduce(8),
    "lost on a large sheet": lambda: seven(size=(2400, 1800), at=(2100, 90)),
    "cut close": lambda: seven().crop(ImageOps.invert(seven()).getbbox()),
    "hairline": lambda: seven(pen=1),
    "photographed": lambda: photographed(seven(pen=3)),
    "specks": specked,
    "turned by EXIF": turned,
}


@pytest.mark.parametrize("version", VERSIONS)
def test_the_same_glyph_comes_out(version):
    assert likeness(prepare(VERSIONS[version](), "mnist"), prepare(seven(), "mnist")) > 0.9


@pytest.mark.parametrize(("pen", "expected"), [(1, 2.2), (14, 2.2), (28, 2.9), (44, 3.4)])
def test_a_pen_is_brought_into_the_sets_range(pen, expected):
    glyph = prepare(seven(pen=pen), "mnist")
    assert stroke_width(glyph / 255) == pytest.approx(expected, abs=0.3)


def test_follows_each_sets_own_layout():
    mnist, emnist = prepare(seven(), "mnist"), prepare(seven(), "emnist")
    assert mnist.any(1).sum() == 20
    for centre in np.indices((28, 28)):
        assert np.average(centre, weights=mnist) == pytest.approx(14, abs=0.5)
    assert np.flatnonzero(emnist.any(1))[[0, -1]].tolist() == [2, 25]
    assert prepare(seven(), "mnist", shape=(56, 70)).any(1).sum() == 40


def test_prepared_images_come_through_unchanged():
    for image in load_dataset("digits").pixels[:100]:
        assert np.array_equal(prepare(encoded(Image.fromarray(image)), "mnist"), image)
        assert np.array_equal(prepare(255 - image, "mnist"), image)


def test_enlarged_emnist_comes_back(shared):
    images = load_dataset(shared / "emnist").pixels[:50]
    again = [prepare(Image.fromarray(image).resize((140, 140)), "emnist") for image in images]
    assert np.median(list(map(likeness, again, images))) > 0.92


def test_keeps_the_dot_of_an_i():
    picture = Image.new("L", (300, 300), 255)
    ImageDraw.Draw(picture).line([150, 130, 150, 250], 0, 14)
    ImageDraw.Draw(picture).circle((150, 80), 7, 0)
    rows = prepare(picture, "emnist").max(1) > 100
    assert np.count_nonzero(np.diff(rows)) == 4


def test_without_centring_the_glyph_stays_put():
    pixels = prepare(seven(size=(600, 600), at=(30, 30)), "mnist", centre=False)
    assert pixels.any() and pixels[:12, :12].sum() == pixels.sum()


def test_plain_only_greys_and_resizes():
    assert np.array_equal(
        prepare(Image.new("RGB", (90, 40), "red"), "plain"), np.full((28, 28), 76)
    )


def test_blank_pictures_give_zeros():
    white = Image.new("L", (300, 300), 255)
    for blank in (white, np.zeros((28, 28)), Image.new("RGBA", (9, 9)), photographed(white)):
        assert not prepare(blank, "mnist").any()


@pytest.mark.parametrize(
    ("picture", "message"),
    [
        (b"<svg/>", "not a PNG"),
        (encoded(seven())[:200], "damaged"),
        (b"P5 9000 9000 255 ", "9000 x 9000 is over the limit"),
        (b"P5 90000 90000 255 ", "over the limit"),
        ("missing.png", "missing.png: No such file"),
        (np.zeros(784), r"shaped \(784,\)"),
        (np.zeros((0, 5)), "empty"),
        (np.full((5, 5), np.nan), "NaN"),
    ],
    ids=range(8),
)
def test_refusals(picture, message):
    with pytest.raises(ValueError, match=message):
        prepare(picture, "mnist")


@given(
    arrays(np.uint8, array_shapes(min_dims=2, max_dims=2, max_side=400) | st.just((28, 28))),
    st.sampled_from(["mnist", "emnist", "plain"]),
    st.booleans(),
)
def test_any_array_gives_a_glyph(array, style, centre):
    pixels = prepare(array, style, centre=centre)
    assert (pixels.shape, pixels.dtype) == ((28, 28), np.uint8)


@given(st.sampled_from(["PNG", "JPEG", "GIF", "WEBP"]), st.integers(0, 400), st.binary(max_size=4))
def test_damaged_files_give_a_glyph_or_a_value_error(kind, at, patch):
    file = encoded(seven().reduce(6), kind)
    try:
        assert prepare(file[:at] + patch + file[at + 2 :], "mnist").shape == (28, 28)
    except ValueError as error:
        assert str(error).startswith("picture: ")


def marked(mark, picture=None):
    picture = picture or seven()
    mark(ImageDraw.Draw(picture))
    return picture


def note_on_a_desk():
    desk = Image.new("L", (1100, 800), 50)
    desk.paste(seven(pen=6), (500, 200))
    return desk.rotate(3, fillcolor=50)


def comb(draw):
    draw.line((10, 250, 290, 250), 0, 2)
    for x in range(10, 291, 70):
        draw.line((x, 250, x, 232), 0, 2)


def in_a_shadow():
    y, x = np.indices((300, 300))
    return (np.asarray(seven(at=(170, 100))) * np.where(x + y > 340, 0.5, 0.9) + 20).astype(
        np.uint8
    )


CLUTTER = {
    "shadow": in_a_shadow,
    "strip of desk": lambda: marked(lambda draw: draw.rectangle((0, 0, 20, 300), 40)),
    "note on a desk": note_on_a_desk,
    "sliver of a line": lambda: marked(lambda draw: draw.line((292, 0, 296, 170), 0, 3)),
    "box": lambda: marked(lambda draw: draw.rectangle((60, 30, 240, 260), None, 0, 3)),
    "box that it touches": lambda: marked(
        lambda draw: draw.rectangle((60, 30, 240, 226), None, 0, 3)
    ),
    "rounded box": lambda: marked(
        lambda draw: draw.rounded_rectangle((50, 20, 250, 270), 25, None, 0, 3)
    ),
    "ring": lambda: marked(lambda draw: draw.ellipse((15, 10, 285, 280), None, 0, 3)),
    "line through it": lambda: marked(lambda draw: draw.line((0, 150, 300, 165), 0, 2)),
    "dotted line": lambda: marked(
        lambda draw: [draw.circle((x, 245), 2, 0) for x in range(20, 290, 12)]
    ),
    "comb": lambda: marked(comb),
}


@pytest.mark.parametrize("clutter", CLUTTER)
def test_what_is_not_writing_is_left_out(clutter):
    assert likeness(prepare(CLUTTER[clutter](), "mnist"), prepare(seven(), "mnist")) > 0.9


@pytest.mark.parametrize(
    "points",
    [
        [(150, 20), (150, 280)],
        [(40, 150), (260, 150)],
        [(60, 60), (240, 60), (240, 240), (60, 240), (60, 60)],
        [(60, 40), (60, 260), (200, 260)],
        [(190, 270), (190, 30), (60, 200), (240, 200)],
    ],
    ids=["1", "dash", "square", "L", "4"],
)
@pytest.mark.parametrize("pen", [2, 10])
def test_straight_strokes_are_not_taken_for_printed_lines(points, pen):
    picture = marked(lambda draw: draw.line(points, 0, pen), Image.new("L", (300, 300), 255))
    found = joined(find_writing(picture).marks, Box(0, 0, 300, 300)).darkness > 0.5
    assert np.mean(found[np.asarray(picture) == 0]) > 0.98


def test_blank_squared_paper_gives_zeros():
    paper = np.full((300, 300), 230, np.uint8)
    paper[10::40] = paper[:, 25::40] = 120
    assert not prepare(paper, "mnist").any()


def test_the_thickest_digits_survive_being_cut_close():
    pixels, found = load_dataset("digits").pixels, []
    for digit in pixels[np.argsort(pixels.sum((1, 2)))[-40:]]:
        close = ImageOps.pad(Image.fromarray(digit[bounds(digit > 0).slices]), (16, 16))
        found += [likeness(prepare(x, "mnist"), digit) for x in (close, ImageOps.invert(close))]
    assert np.mean(np.array(found) > 0.6) >= 0.9


def test_a_white_thumbnail_has_no_shadow_but_a_grey_one_may():
    blotted_six = Image.new("L", (16, 16), 255)
    ImageDraw.Draw(blotted_six).line((10, 0, 4, 8), 0, 3)
    ImageDraw.Draw(blotted_six).rounded_rectangle((3, 6, 13, 15), 3, 0)
    with_margin = ImageOps.expand(blotted_six, 20, 255)
    assert likeness(prepare(blotted_six, "mnist"), prepare(with_margin, "mnist")) > 0.9

    small = seven(pen=20).reduce(10)
    shaded = np.asarray(small) * np.where(np.arange(30) < 14, 0.5, 0.9)
    assert likeness(prepare(shaded, "mnist"), prepare(small, "mnist")) > 0.9


def test_plain_keeps_colour_if_the_shape_has_it():
    pixels = prepare(Image.new("RGB", (90, 40), "red"), "plain", shape=(8, 9, 3))
    assert np.array_equal(pixels, np.full((8, 9, 3), (255, 0, 0)))


def test_a_dark_frame_does_not_make_the_paper_into_ink():
    for digit in load_dataset("digits").pixels[:30]:
        cell = Image.fromarray(220 - digit // 2).resize((64, 64))
        framed, bare = (prepare(ImageOps.expand(cell, 4, grey), "mnist") for grey in (90, 220))
        assert likeness(framed, bare) > 0.9
