"""Teaching a trained model a few more pictures in seconds, without its training data.

Trained on them alone, it would forget the rest. So it also rehearses other glyphs, with its own old
answers as the targets (as in Li and Hoiem 2016).
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import cast

import numpy as np
from scipy import ndimage

from briskmlp.data.datasets import load_dataset
from briskmlp.models.glyphs import restyle
from briskmlp.models.model import Model
from briskmlp.network.activations import SOFTMAX
from briskmlp.network.network import Network
from briskmlp.training.optimizers import Adam

from .encoder import ImageEncoder
from .scribbles import scribbles

EPOCHS = 12
COPIES, MOST_COPIES = 100, 2000  # of each picture, and of all together


def retrained(
    model: Model, pixels: np.ndarray, codes: np.ndarray, report: Callable[[float], None]
) -> Model:
    """A copy of the model that has learned these prepared pixels and their classes' numbers.

    `report` gets the progress, from 0 to 1.
    """
    random = np.random.default_rng(0)
    picks = np.arange(max(min(COPIES * len(pixels), MOST_COPIES), len(pixels))) % len(pixels)
    taught = np.concatenate([pixels, _jittered(pixels[picks], random)])
    wanted = np.eye(len(model.classes_), dtype=np.float32)[np.concatenate([codes, codes[picks]])]
    rehearsed = _glyphs(cast(ImageEncoder, model.encoder), random)
    inputs = np.concatenate([taught, rehearsed]).reshape(len(taught) + len(rehearsed), -1)

    members = [replace(member, network=member.network.copy()) for member in model.members]
    for i, member in enumerate(members):
        network = member.network
        targets = np.concatenate([wanted, _own_targets(network, rehearsed)])
        network.train(
            inputs,
            targets,
            Adam(2e-3, schedule="one_cycle"),
            EPOCHS,
            batch_size=128,
            error_threshold=None,
            callback=lambda result, i=i: report((i + result.epochs / EPOCHS) / len(members)),  # type: ignore[misc]
            threads=1,
        )
        members[i] = replace(member, network=network.copy())  # without the optimiser's state
    return replace(model, members=members, held_out_unseen=False, unfinished=False)


def _glyphs(encoder: ImageEncoder, random: np.random.Generator) -> np.ndarray:
    """Digits and scribbles. Turned and mirrored, digits also stand in for letters."""
    digits, style, shape = load_dataset("digits").pixels, encoder.style, encoder.shape
    if (style, shape) != ("mnist", digits.shape[1:]):
        digits = np.array([restyle(digit, style, shape) for digit in digits])
    others = [_jittered(digits[::2], random), digits[::4, ::-1], digits[1::4, :, ::-1]]
    if shape[0] == shape[1]:
        others += [np.rot90(digits[2::4], 1, (1, 2)), np.rot90(digits[3::4], 3, (1, 2))]
    if style != "plain":
        others.append(scribbles(2000, style, shape, random))
    return np.concatenate([digits, *others])


def _jittered(images: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Each image a little turned, slanted, stretched and moved."""
    out, centre = np.empty_like(images), np.array(images.shape[1:]) / 2
    for image, place in zip(images, out, strict=True):
        matrix, shift = np.eye(image.ndim), np.zeros(image.ndim)
        matrix[:2, :2] += random.normal(0, [[0.04, 0.07], [0.1, 0.08]])
        shift[:2] = random.normal(0, 0.02 * math.sqrt(image.shape[0] * image.shape[1]), 2)
        ndimage.affine_transform(
            image, matrix, centre - matrix @ centre + shift, output=place, order=1, mode="nearest"
        )
    return out


def _own_targets(network: Network, images: np.ndarray) -> np.ndarray:
    """The targets that would leave a network's outputs as they are, once they are smoothed."""
    outputs = network.run(images.reshape(len(images), -1), threads=1)
    if network.output is not SOFTMAX:
        return outputs
    sharpened = np.maximum(outputs - network.label_smoothing / outputs.shape[1], 0)
    return sharpened / sharpened.sum(1, keepdims=True)
