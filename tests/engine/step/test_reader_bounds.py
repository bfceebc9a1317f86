"""The models' readers between guard pages. `tests/models` checks what they compute."""

import numpy as np
import pytest

import briskmlp as bm
from briskmlp.engine.layers import layout
from briskmlp.engine.predictor import Predictor
from briskmlp.engine.step.readers import Reading, Rows, for_ensemble
from briskmlp.models.features import features, shapes
from briskmlp.models.features.features import Feature
from briskmlp.models.images import distortion

pytestmark = pytest.mark.usefixtures("fenced_memory")


def fenced(value):
    if not isinstance(value, np.ndarray):
        return value
    copy = layout.zeros(value.size, value.dtype).reshape(value.shape)
    copy[...] = value
    return copy


def check(rows, threads):
    """With the data and the reader's own arrays fenced, training must go as it does without."""
    settings = rows.reading.settings
    fields = rows.reading.__getstate__() | {"settings": type(settings)(*map(fenced, settings))}
    fields["lookups"] = tuple(type(x)(*map(fenced, x)) for x in rows.reading.lookups)
    Y, trained = np.random.default_rng(0).random((rows.length, 1)), []
    for source in (rows, Rows(fenced(rows.data), rows.length, Reading(**fields))):
        net = bm.Network([rows.reading.width, 3, 1], seed=0)
        net.train(source, Y, bm.Adam(), 2, 13, None, threads=threads)
        trained.append(net.run(source))
    np.testing.assert_array_equal(*trained)
    assert np.isfinite(trained).all()


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("shape", [(28, 28), (5, 8), (17, 33), (40, 9)])
def test_distortion(shape, threads):
    pixels = np.random.default_rng(0).integers(0, 256, (30, shape[0] * shape[1]), np.uint8)
    for strength in (1, 5):
        check(distortion.distorted(pixels, shape, strength), threads)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("columns", [1, 7, 8, 17])
def test_table_features(columns, threads):
    random = np.random.default_rng(0)
    X = random.normal(size=(60, columns))
    X[random.random(X.shape) < 0.1] = np.nan
    scaled = [Feature(shapes.LINEAR, j, 0.1, 2.0, 0.0) for j in range(columns)]
    shaped = [Feature(s, j, 0.1, 2.0, 0.0) for s in shapes.SHAPES for j in range(columns)]
    for chosen in (scaled, shaped):
        reading = features.Features.of(columns, chosen).reading
        check(Rows(X, len(X), reading), threads)


@pytest.mark.parametrize("rows", [1, 4, 5, 47, 50, 53, 300])
def test_networks_with_features_of_their_own_answer_together_as_they_do_alone(rows):
    random = np.random.default_rng(0)
    X, readings = fenced(random.normal(size=(rows, 9))), []
    for width in (70, 3, 33, 17):
        places = zip(random.integers(5, size=width), random.integers(9, size=width), strict=True)
        chosen = [Feature(shape, j, 0.1, 2.0, 0.0) for shape, j in places]
        readings.append(features.Features.of(9, chosen).reading)
    nets = [bm.Network([reading.width, 50, 2], seed=0) for reading in readings]
    alone = [net.run(Rows(X, rows, x)) for net, x in zip(nets, readings, strict=True)]
    predictor, reading = Predictor([net.machine for net in nets], [1] * 4), for_ensemble(readings)
    together = predictor.predict(Rows(X, rows, reading))
    np.testing.assert_allclose(together, np.mean(alone, 0), atol=1e-6)
    np.testing.assert_array_equal(predictor.predict_row(X[-1], reading), together[-1])
