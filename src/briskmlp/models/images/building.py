"""A new, untrained model of images."""

from typing import TYPE_CHECKING

import numpy as np

from briskmlp.data.folders import is_drawing
from briskmlp.models.fitting import Fitting, split_rows
from briskmlp.models.members import Member
from briskmlp.models.model import Data, Model
from briskmlp.models.recipes import new_network
from briskmlp.models.tasks import Classification
from briskmlp.training.settings import Settings

from .encoder import ImageEncoder

if TYPE_CHECKING:
    from briskmlp.data.datasets import Images

    from .sets import ImageSet

OWN_SHARE = 0.05  # of an epoch, for a few pictures that are joined to a data set
MOST_PER_PICTURE = 0.003  # of an epoch, for any one of them


def image_fitting(
    images: "Images | ImageSet", settings: Settings, files: np.ndarray | None = None
) -> Fitting:
    """`files` are as in an `ImageSet`."""
    classes, codes = np.unique(images.labels, return_inverse=True)
    encoder, task = ImageEncoder(images.style, images.pixels.shape[1:]), Classification(classes)
    if files is not None and all(file and is_drawing(file) for file in files):
        settings = settings.over(validation=0.0)  # each was saved in order to be learned
    settings = task.default_settings(encoder.default_settings(settings, len(codes)))
    members = [
        Member(new_network(settings, i, encoder.width, task.width, 1 / 255))
        for i in range(settings.networks or 1)
    ]
    data = Data(
        encoder.read(images.pixels), codes.astype(np.int32), files=files, repeats=repeats(files)
    )
    data = data.weighted(task, settings.class_weight)
    model = Model(encoder, members, task, settings, baseline=task.baseline(data.targets))
    model.trained_on = data.checksum()
    return Fitting(model, data, split_rows(data, settings).folds)


def repeats(files: np.ndarray | None) -> np.ndarray | None:
    """How often to show each image in an epoch, so that saved drawings, or a few pictures beside a
    data set, count among its thousands. None if all are alike."""
    if files is None:
        return None
    is_own = files.astype(bool)
    if 2 * is_own.sum() >= len(files):
        is_own[is_own] = list(map(is_drawing, files[is_own]))
    own, others = is_own.sum(), (~is_own).sum()
    if not (own and others):
        return None
    times = others * min(OWN_SHARE / own, MOST_PER_PICTURE)
    return np.where(is_own, max(round(times), 2), 1)
