"""The default recipe for images. docs/handwriting.md has what it achieves."""

from briskmlp.models.recipes import batch_size, epoch_count, share_held_out, with_optimizer
from briskmlp.training.settings import Settings

HIDDEN = (256, 128), (256, 256), (512, 256)  # a step wider for many images, and for augmentation


def default_settings(settings: Settings, rows: int, handwriting: bool) -> Settings:
    if settings.encoding:
        raise ValueError("encoding is for tables, not images")
    settings = settings.over(augment=1.0 if handwriting else 0.0)
    is_large, is_augmented = rows > 20_000, bool(settings.augment)
    settings = settings.over(
        hidden=HIDDEN[is_large + is_augmented],
        activation="silu",
        networks=1,
        validation=share_held_out(rows, min(0.1, 2000 / rows)),
        keep_best=False,
        weight_decay=0.05,
        beta2=0.95,
    )
    if settings.loss in (None, "cross_entropy"):
        settings = settings.over(label_smoothing=0.08 if is_augmented else 0.05)
    batch = batch_size(rows, 256)
    if is_augmented:
        epochs = epoch_count(rows, 130, 1_000_000, 1200 * batch)  # each about 2.2 times as long
        return with_optimizer(settings, batch, epochs, 4e-3 if is_large else 8e-3)
    settings = settings.over(dropout=0.1)
    return with_optimizer(settings, batch, epoch_count(rows, 30, 1_600_000, 600 * batch), 4e-3)
