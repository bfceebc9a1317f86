"""Small models of every kind, trained with little effort."""

from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import cache
from types import SimpleNamespace
from unittest import mock

import numpy as np
import polars as pl

import briskmlp as bm
from briskmlp.models.images.building import image_fitting
from briskmlp.models.images.sets import load_images
from briskmlp.models.small.distillation import within_budget
from briskmlp.models.small.pictures import PictureTransfer
from briskmlp.models.small.tables import TableTransfer
from briskmlp.models.small.transfer import Effort
from briskmlp.training.settings import Settings

QUICK = {"n_networks": 2, "max_iter": 20, "random_state": 0, "n_jobs": 1}


@contextmanager
def little_effort(weights=4000):
    effort = Effort(weights, 100_000, 4000)
    with (
        mock.patch.object(TableTransfer, "effort", effort),
        mock.patch.object(PictureTransfer, "effort", effort),
    ):
        yield


def sensors(seed, rows=400, pumps=12):
    """A frame with gaps, categories of few and many levels, and a date; and a number to predict."""
    random = np.random.default_rng(seed)
    heat, pump = random.normal(40, 10, rows), random.integers(0, pumps, rows)
    hours, mode = random.integers(0, 2000, rows), random.integers(0, 3, rows)
    frame = pl.DataFrame(
        {
            "heat": np.where(np.arange(rows) % 9, heat, np.nan),
            "noise": random.lognormal(0, 2, rows),
            "pump": [f"pump {i}" for i in pump],
            "mode": [["Idle", "Läuft */", None][i] for i in mode],
            "when": [datetime(2024, 1, 1) + timedelta(hours=int(h)) for h in hours],
        }
    )
    return frame, heat / 10 + np.sin(3 * pump) + mode + np.cos(hours * np.pi / 12)


def _table(estimator, target, drop=("when",), **settings):
    (frame, y), (later, _) = sensors(0), sensors(1, 60, 15)
    later = later.with_columns(pl.col("noise") * np.resize([1, 1, -1, 1e12, 1e-40, 0], 60))
    return estimator(**QUICK, **settings).fit(frame.drop(drop), target(y)).model_, later.drop(drop)


def _array(estimator, target, **settings):
    X = np.random.default_rng(0).normal(size=(260, 4)).astype(np.float32)
    return estimator(**QUICK, **settings).fit(X[:200], target(X[:200])).model_, 2 * X[200:]


def _digits():
    digits = load_images(["digits"], "train")
    settings = Settings((32,), epochs=4, max_kb=4, seed=0, threads=1)
    pixels = digits.pixels[::200].reshape(-1, 784).astype(np.float32)
    return within_budget(image_fitting(digits, settings)).run(), np.vstack([pixels, pixels / 2 - 9])


def _colour_noise():
    """Its strongest components are far down both bases, and it has room for only a few."""
    pixels = np.random.default_rng(0).integers(0, 256, (60, 30, 24, 3), np.uint8)
    images = SimpleNamespace(pixels=pixels, labels=np.arange(60) % 3, style="plain")
    settings = Settings((8,), epochs=4, max_kb=2.3, seed=0, threads=1)
    model = within_budget(image_fitting(images, settings)).run()
    return model, pixels[:5].reshape(5, -1).astype(np.float32)


KINDS = {
    "classes": lambda: _table(bm.MLPClassifier, lambda y: (y // 2).astype(int) % 3, max_kb=4),
    "threshold, dates": lambda: _table(
        bm.MLPClassifier, lambda y: y > 6, (), max_kb=8, threshold=0.2
    ),
    "number": lambda: _table(bm.MLPRegressor, lambda y: np.maximum(y - 4, 0), max_kb=3),
    "far numbers": lambda: _table(
        bm.MLPRegressor, lambda y: np.c_[1.7e9 + 50 * y, -1e-3 * y, 0 * y + 0.1], max_kb=6
    ),
    "labels": lambda: _array(bm.MLPClassifier, lambda X: (X[:, :3] > 0).astype(int), max_kb=3),
    "least": lambda: _array(bm.MLPRegressor, lambda X: X[:, 0].clip(-1, 1), max_kb=1.5),
    "pictures": _digits,
    "colour": _colour_noise,
}


@cache
def small_model(kind):
    """The model, and new rows for it, some of them far out."""
    with little_effort():
        return KINDS[kind]()
