"""New, untrained models, fitted to their data's scale and shape."""

import copy
import zlib
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from briskmlp.network.network import Network

from . import defaults
from .folds import Fold, make_folds
from .images.encoder import ImageEncoder
from .model import Data, Model
from .recipe import ARCHITECTURE, Recipe
from .tables.encoder import TableEncoder
from .tables.encodings import learn_features
from .tasks import Classification, Regression

if TYPE_CHECKING:
    from briskmlp.data.datasets import Images

    from .tables.schema import Schema


def table_model(
    data: Data, classes: Classification | None, recipe: Recipe, schema: "Schema | None" = None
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
        inputs, widths = TableEncoder(width), [width] * 3
        if recipe.encoding != "none":
            largest = abs(raw if rows is None else raw[rows]).max(0).toarray().ravel()
            scales = 1 / np.where(largest > 0, largest, 1)
    else:
        kinds = [column.kind for column in schema.used] if schema else ["number"] * width
        features, widths = learn_features(raw, rows, kinds, recipe.encoding or "", weights)
        inputs = TableEncoder(width, features, schema)
    outputs = classes or Regression.learn(targets, weights, recipe.output or "")
    model = Model(inputs, _networks(recipe, widths, outputs.width, scales), outputs, recipe)
    model.baseline, model.trained_on = _baseline(targets, classes), fingerprint(data)
    return model, model.scaled(data), folds


def image_model(images: "Images", recipe: Recipe) -> tuple[Model, Data, list[Fold]]:
    """As `table_model`, for labelled images."""
    if recipe.encoding:
        raise ValueError("encoding is for tables, not images")
    count, height, width = images.pixels.shape
    classes, codes = np.unique(images.labels, return_inverse=True)
    inputs, outputs = ImageEncoder(images.style, (height, width)), Classification(classes)
    recipe = _with_output(defaults.for_images(recipe, count, inputs.is_handwriting), outputs)
    networks = _networks(recipe, [inputs.width] * 3, outputs.width, 1 / 255)
    data = Data(inputs.read(images.pixels), codes.astype(np.int32))
    model = Model(inputs, networks, outputs, recipe, baseline=_baseline(data.targets, outputs))
    model.trained_on = fingerprint(data)
    return model, data, make_folds(data.targets, recipe)


def _baseline(targets: np.ndarray, classes: Classification | None) -> Any:
    if classes and not classes.multilabel:
        return int(np.bincount(targets).argmax())
    return targets.mean(0).tolist()


def _with_output(recipe: Recipe, classes: Classification | None) -> Recipe:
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
            recipe.activation or (activation if recipe.encoding == "rich" else "relu"),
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


def continued(model: Model, data: Data, changes: Recipe) -> tuple[Data, list[Fold]]:
    """Set a trained model up to go on, with the settings that `changes` gives."""
    if data.targets.ndim == 1 and data.targets.min() < 0:
        raise ValueError("the data has classes that the model lacks: train a new model")
    old, blank = model.recipe or Recipe(), Recipe()
    new = {
        name: value
        for name, value in vars(changes).items()
        if value not in (getattr(blank, name), getattr(old, name))
    }
    fixed = new.keys() - {"threads"} if model.learners else new.keys() & ARCHITECTURE
    if fixed:
        run = "an interrupted run" if model.learners else "a trained model"
        raise ValueError(
            f"{run} keeps its {', '.join(sorted(fixed))}: leave that out, or start anew"
        )
    if model.learners and model.trained_on != fingerprint(data):
        raise ValueError("the interrupted run was on other data")
    if "optimizer" in new:
        old = replace(old, learning_rate=None, batch_size=None, epochs=None)
    hidden = model.networks[0].sizes[1:-1]
    recipe = replace(old, **new).over(hidden=hidden, networks=len(model.networks))
    if isinstance(model.encoder, ImageEncoder):
        recipe = defaults.for_images(recipe, len(data.targets), model.encoder.is_handwriting)
    else:
        recipe = defaults.for_table(recipe, len(data.targets))
    return _go_on(model, data, recipe)


def warm_started(model: Model, data: Data, recipe: Recipe) -> tuple[Model, Data, list[Fold]]:
    """As `table_model`, but from a copy of a trained model, whose architecture and seed stay."""
    kept = {name: getattr(model.recipe, name) for name in (*ARCHITECTURE, "seed")}
    model = replace(model, networks=copy.deepcopy(model.networks))
    return model, *_go_on(model, data, replace(recipe, **kept))


def _go_on(model: Model, data: Data, recipe: Recipe) -> tuple[Data, list[Fold]]:
    old, checksum = model.recipe or Recipe(), fingerprint(data)
    same_folds = (old.seed, old.validation) == (recipe.seed, recipe.validation)
    model.held_out_unseen &= same_folds and model.trained_on == checksum
    model.recipe, model.trained_on = recipe, checksum
    return model.scaled(data), make_folds(data.targets, recipe)


def fingerprint(data: Data) -> int:
    """Tells one training set from another, and so whether the same rows are held out."""
    return zlib.crc32(np.ascontiguousarray(data.targets).data)
