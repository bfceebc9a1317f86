"""The readers that run inside the engine, against NumPy and SciPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import briskmlp as bm
from briskmlp.data.tables.columns.categories import Category
from briskmlp.data.tables.columns.measures import Date, Number
from briskmlp.engine.step.readers import Rows
from briskmlp.models.features.encodings import bin_features, plain_features, smooth_features
from briskmlp.models.features.features import Features
from briskmlp.models.images import distortion


def inputs_from(rows):
    """What a network is fed."""
    width = rows.reading.width
    net = bm.Network([width, width], output="identity", dtype="float64")
    net.parameters = bm.Parameters([np.eye(width)], [np.zeros(width)])
    return net.run(rows)


@given(
    kinds=st.lists(st.sampled_from([Number, Category, Date]), min_size=1, max_size=4),
    rows=st.sampled_from([1, 2, 9, 300]),
    size=st.sampled_from([1e-200, 1, 500, 1e100]),
    encoding=st.sampled_from(["rich", "scaled"]),
)
def test_features_follow_their_formulas(kinds, rows, size, encoding):
    random = np.random.default_rng(rows)
    raw = np.column_stack(
        [
            random.integers(-1, 4, rows)
            if kind is Category
            else random.normal(0, size if kind is Number else 500, rows)
            for kind in kinds
        ]
    ).astype(float)
    raw[random.random(raw.shape) < 0.1] = np.nan
    f = plain_features(raw, kinds, True, None)
    if encoding == "rich":
        found = [
            each for j, kind in enumerate(kinds) for each in smooth_features(j, raw[:, j], kind)
        ]
        found += bin_features(0, raw[:, 0], 10)
        f = Features.of(len(kinds), [each._replace(height=random.uniform(0, 2)) for each in found])
    x = raw[:, f.source]
    t = np.where(np.isnan(x), f.fill, np.clip((x - f.offset) * f.scale, -1e9, 1e9))
    expected = np.choose(
        f.shape,
        [t, t / np.sqrt(1 + t * t / 9), t == 0, 4 * abs(t - t.round()) - 1, t.clip(-0.5, 0.5)],
    )
    np.testing.assert_allclose(
        inputs_from(Rows(raw, rows, f.reading)), expected * f.height, atol=1e-9
    )


def distort(images, strength):
    rows = distortion.distorted(images.reshape(len(images), -1), images.shape[1:], strength)
    return inputs_from(rows).reshape(images.shape)


@pytest.mark.parametrize("shape", [(28, 28), (5, 8), (17, 33), (40, 9)])
def test_no_distortion_leaves_only_the_contrast(shape):
    images = np.random.default_rng(0).integers(0, 256, (3, *shape), np.uint8)
    np.testing.assert_allclose(distort(images, 0), ((images - 20.0) * 1.15).clip(0, 255), atol=0.02)


def test_distortions_differ_and_stay_within_their_limits():
    dot = np.zeros((300, 28, 28), np.uint8)
    dot[:, 11:17, 11:17] = 255
    images = distort(dot, 1)
    moves = np.array([ndimage.center_of_mass(image) for image in images]) - 13.5
    assert len({image.tobytes() for image in images}) == 300
    assert abs(moves.mean(0)).max() < 0.2 < 0.5 < moves.std(0).min()
    assert abs(moves).max() < 4
    assert 0.9 < images.sum() / dot.sum() < 1.15


def test_every_epoch_has_new_distortions():
    digits = bm.load_dataset("digits")
    rows = distortion.distorted(digits.pixels[:50].reshape(50, -1), (28, 28), 1)
    history = bm.Network([784, 10], seed=0).train(rows, digits.labels[:50], bm.SGD(0), 5).history
    assert len(set(history)) == 5


def test_extra_rows_are_read_like_the_others():
    pixels = np.random.default_rng(0).integers(0, 256, (7, 9 * 11), np.uint8)
    joined = inputs_from(distortion.distorted(pixels, (9, 11), 1))
    apart = inputs_from(distortion.distorted(pixels[:4], (9, 11), 1, extra=pixels[4:]))
    np.testing.assert_array_equal(apart, joined)


def test_rows_name_their_images_or_draw_from_the_pool():
    shades = np.repeat(np.arange(40, 240, 40, dtype=np.uint8)[:, None], 64, 1)
    sources = np.array([2, 0, 2, 1] + [distortion.ANY_OF_POOL] * 50)
    rows = distortion.distorted(shades[:2], (8, 8), 0, sources, shades[2:], pool_size=2)
    numbers = np.rint((inputs_from(rows)[:, 27] / 1.15 + 20) / 40 - 1)
    assert numbers[:4].tolist() == [2, 0, 2, 1] and set(numbers[4:]) == {3, 4}
