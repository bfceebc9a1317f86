"""A new, untrained model of images."""

from typing import TYPE_CHECKING

import numpy as np

from briskmlp.models.fitting import Fitting
from briskmlp.models.model import Data, Member, Model
from briskmlp.models.recipes import new_network
from briskmlp.models.tasks import Classification
from briskmlp.training.settings import Settings
from briskmlp.training.splits import make_folds

from .encoder import ImageEncoder

if TYPE_CHECKING:
    from briskmlp.data.datasets import Images


def image_fitting(images: "Images", settings: Settings) -> Fitting:
    count, height, width = images.pixels.shape
    classes, codes = np.unique(images.labels, return_inverse=True)
    encoder, task = ImageEncoder(images.style, (height, width)), Classification(classes)
    settings = task.default_settings(encoder.default_settings(settings, count))
    members = [
        Member(new_network(settings, i, encoder.width, task.width, 1 / 255))
        for i in range(settings.networks or 1)
    ]
    data = Data(encoder.read(images.pixels), codes.astype(np.int32)).weighted(
        task, settings.class_weight
    )
    model = Model(encoder, members, task, settings, baseline=task.baseline(data.targets))
    model.trained_on = data.checksum()
    return Fitting(model, data, make_folds(data.targets, settings))
