"""The default recipe for images. docs/handwriting.md has what it achieves."""

from typing import NamedTuple

from briskmlp.models.recipes import batch_size, epoch_count, share_held_out, with_optimizer
from briskmlp.training.settings import Settings

MANY_IMAGES = 20_000


class _Recipe(NamedTuple):
    hidden: tuple[int, ...]
    learning_rate: float
    weight_decay: float
    label_smoothing: float


# For a few images, and for many.
_PLAIN = _Recipe((256, 128), 4e-3, 0.05, 0.05), _Recipe((256, 256), 4e-3, 0.05, 0.05)
_AUGMENTED = _Recipe((256, 256), 6e-3, 0.1, 0.09), _Recipe((384, 320, 160), 3.5e-3, 0.1, 0.11)


def default_settings(settings: Settings, rows: int, handwriting: bool) -> Settings:
    if settings.encoding:
        raise ValueError("encoding is for tables, not images")
    settings = settings.over(augment=1.0 if handwriting else 0.0)
    recipe = (_AUGMENTED if settings.augment else _PLAIN)[rows > MANY_IMAGES]
    settings = settings.over(
        hidden=recipe.hidden,
        activation="silu",
        networks=1,
        validation=share_held_out(rows, min(0.1, 2000 / rows)),
        keep_best=False,
        weight_decay=recipe.weight_decay,
        beta2=0.95,
    )
    if settings.loss in (None, "cross_entropy"):
        settings = settings.over(label_smoothing=recipe.label_smoothing)
    batch = batch_size(rows, 256)
    if settings.augment:  # which makes an epoch about 2.4 times as long
        epochs = epoch_count(rows, 125, 900_000, 1200 * batch)
    else:
        settings = settings.over(dropout=0.1)
        epochs = epoch_count(rows, 30, 1_600_000, 600 * batch)
    return with_optimizer(settings, batch, epochs, recipe.learning_rate)
