"""New, untrained models, fitted to their data's scale and shape."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.network import Network
from . import defaults
from .encodings import learn_features
from .fitting import Fold, make_folds
from .image_inputs import ImageInputs
from .model import Data, Model
from .outputs import Classes, Numbers
from .recipe import Recipe
from .table_inputs import TableInputs

if TYPE_CHECKING:
    from ..data.datasets import Images
    from .schema import Schema


def table_model(
    data: Data, classes: Classes | None, recipe: Recipe, schema: "Schema | None" = None
) -> tuple[Model, Data, list[Fold]]:
    """A model for `data`, the data with its targets scaled for that model, and the folds.

    With `classes`, the targets are class numbers or rows of 0 and 1, and otherwise rows of numbers.
    """
    raw, targets, weights = data
    recipe = _with_output(defaults.for_table(recipe, raw.shape[0]), classes)
    if recipe.augment:
        raise ValueError("augment is for images, not tables")
    folds = make_folds(targets, recipe)
    rows = folds[0].train if len(folds) == 1 else None  # no fold is held out from all of several
    width, scales = raw.shape[1], None
    if hasattr(raw, "tocsr"):  # to centre it would fill its zeros in
        inputs, widths = TableInputs(width), [width] * 3
        if recipe.encoding != "none":
            largest = abs(raw if rows is None else raw[rows]).max(0).toarray().ravel()
            scales = 1 / np.where(largest > 0, largest, 1)
    else:
        kinds = [column.kind for column in schema.used] if schema else ["number"] * width
        features, widths = learn_features(raw, rows, kinds, recipe.encoding or "", weights)
        inputs = TableInputs(width, features, schema)
    outputs = classes or Numbers.learn(targets, weights, recipe.output or "")
    model = Model(inputs, _networks(recipe, widths, outputs.width, scales), outputs, recipe)
    model.baseline = _baseline(targets, classes)
    return model, model.scaled(data), folds


def image_model(images: "Images", recipe: Recipe) -> tuple[Model, Data, list[Fold]]:
    """As `table_model`, for labelled images."""
    if recipe.encoding:
        raise ValueError("encoding is for tables, not images")
    count, height, width = images.pixels.shape
    classes, codes = np.unique(images.labels, return_inverse=True)
    inputs, outputs = ImageInputs(images.style, (height, width)), Classes(classes)
    recipe = _with_output(
        defaults.for_images(recipe, count, images.style != "plain" and width >= 16), outputs
    )
    networks = _networks(recipe, [inputs.width] * 3, outputs.width, 1 / 255)
    data = Data(inputs.read(images.pixels), codes.astype(np.int32))
    model = Model(inputs, networks, outputs, recipe, baseline=_baseline(data.targets, outputs))
    return model, data, make_folds(data.targets, recipe)


def _baseline(targets: np.ndarray, classes: Classes | None) -> Any:
    return (
        int(np.bincount(targets).argmax())
        if classes and targets.ndim == 1
        else targets.mean(0).tolist()
    )


def _with_output(recipe: Recipe, classes: Classes | None) -> Recipe:
    if classes is None:
        return recipe.over(output="exp" if recipe.loss == "poisson" else "identity", loss="squared")
    if recipe.output not in (None, "softmax", "sigmoid"):
        raise ValueError(f"classes need a softmax or sigmoid output, not {recipe.output}")
    return recipe.over(output="sigmoid" if classes.multilabel else "softmax", loss="cross_entropy")


def _networks(recipe: Recipe, widths: list[int], outputs: int, scales: Any) -> list[Network]:
    networks = []
    for i in range(recipe.networks or 1):
        fineness, activation = defaults.MEMBERS[i % len(defaults.MEMBERS)]
        network = Network(
            [widths[fineness], *(recipe.hidden or ()), outputs],
            recipe.activation or activation,
            recipe.output or "",
            recipe.loss or "",
            seed=(recipe.seed or 0) + i * 2**32,
            initializer=recipe.initializer,
            label_smoothing=recipe.label_smoothing or 0.0,
        )
        if scales is not None:
            network.input_scales[:] = scales
        networks.append(network)
    return networks
