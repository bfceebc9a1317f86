import io

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps

from benchmarks.photos import from_pixels, photograph
from briskmlp.data.datasets import load_dataset
from briskmlp.models.images.building import image_fitting
from briskmlp.models.images.sets import load_images
from briskmlp.training.settings import Settings
from briskmlp.web import drawings

DIGITS = load_dataset("digits")


def save(folder, **pictures):
    for label, pixels in pictures.items():
        (folder / label).mkdir()
        Image.fromarray(pixels).save(folder / label / "a.png")
    return folder


def test_joins_by_label(tmp_path):
    pixels, labels, style, _ = load_images(
        ["digits", save(tmp_path, **{"7": DIGITS.pixels[7]})], "train"
    )
    assert (style, labels[-1], np.sum(labels == 7)) == ("mnist", 7, 501)
    assert np.array_equal(pixels[-1], DIGITS.pixels[7])
    labels = load_images([save(tmp_path, x=DIGITS.pixels[0]), "digits"], "train").labels
    assert labels[:3].tolist() == ["7", "x", "0"] and np.sum(labels == "7") == 501


def test_a_folder_of_drawings_is_prepared(tmp_path):
    drawing = np.pad(255 - DIGITS.pixels[3].repeat(4, 0).repeat(4, 1), (90, 5), constant_values=255)
    pixels, _, style, _ = load_images([save(tmp_path, three=drawing)], "train")
    assert style == "mnist" and pixels[0].any(1).sum() == 20


@pytest.mark.parametrize(("saved", "others"), [(40, 0), (40, 30), (5, 65), (0, 40)])
def test_no_saved_drawing_is_held_out(tmp_path, saved, others):
    for i in range(saved + others):
        Image.fromarray(DIGITS.pixels[i]).save(file := io.BytesIO(), "PNG")
        drawings.save(tmp_path, file.getvalue(), str(i % 2))
    for file in sorted(tmp_path.glob("*/*"), key=lambda file: file.name)[:others]:
        file.rename(file.with_stem("scan" + file.stem[4:]))
    images = load_images([tmp_path], "train")
    [fold] = image_fitting(images, Settings(seed=0, augment=0), images.files).folds
    held_out = [] if fold.held_out is None else images.files[fold.held_out]
    assert {file.name[:4] for file in held_out} == ({"scan"} if others else set())


def test_a_folder_of_photographs_is_left_plain(tmp_path):
    texture = np.random.default_rng(0).integers(0, 256, (28, 28), np.uint8)
    pixels, _, style, _ = load_images([save(tmp_path, gravel=texture)], "train")
    assert style == "plain" and np.array_equal(pixels[0], texture)


def test_sets_take_the_style_of_the_first(shared):
    pixels, labels, style, _ = load_images([shared / "emnist", "digits"], "train")
    assert (style, len(pixels), len(set(labels))) == ("emnist", 7000, 47)
    assert np.median(pixels[2000:].any(2).sum(1)) == 24


def test_an_unknown_source_lists_the_names():
    with pytest.raises(ValueError, match=r"minst is neither .* digits, mnist"):
        load_images(["minst"], "train")


def figure(colour, is_stroke):
    picture = Image.new("RGB", (48, 48), "white")
    ImageDraw.Draw(picture).ellipse((8, 8, 40, 36), None if is_stroke else colour, colour, 3)
    return np.asarray(picture)


@pytest.mark.parametrize(
    ("pictures", "shape"),
    [
        ({"a": ("red", False), "b": ("red", False)}, (28, 28, 3)),  # things
        ({"red": ("red", True), "blue": ("blue", True)}, (28, 28, 3)),  # told apart by colour
        ({"ring": ("blue", True), "oval": ("blue", True)}, (28, 28)),  # merely in blue pen
        ({"0": ("red", True), "o": ("blue", True)}, (28, 28)),  # characters in two pens
    ],
)
def test_colour_is_kept_unless_it_is_only_the_pens(tmp_path, pictures, shape):
    folder = save(tmp_path, **{label: figure(*look) for label, look in pictures.items()})
    images = load_images([folder], "train")
    assert (images.pixels.shape[1:], images.style) == (shape, "plain" if shape[2:] else "mnist")


@pytest.mark.parametrize("scene", ["desk", "boxes", "squared"])
def test_photographs_of_paper_are_handwriting(tmp_path, scene):
    random = np.random.default_rng(0)
    greys = [photograph([from_pixels(digit)], scene, random) for digit in DIGITS.pixels[:8]]
    tinted = {
        str(i): np.asarray(ImageOps.colorize(x, "navy", "wheat")) for i, x in enumerate(greys)
    }
    assert load_images([save(tmp_path, **tinted)], "train").style == "mnist"
