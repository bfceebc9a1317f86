"""The default recipe for tables. docs/accuracy.md has what it achieves, and how it was chosen."""

from briskmlp.models.recipes import batch_size, epoch_count, share_held_out, with_optimizer
from briskmlp.training.settings import Settings

# Members of an ensemble differ, since bins help on some tables and hurt on smooth ones.
# Each is (how finely numbers are binned: 0, 1 or 2; activation). Neighbours cost about the same.
MEMBERS = ((2, "silu"), (2, "silu"), (1, "silu"), (0, "relu"), (1, "relu"), (0, "silu"))


def is_plain(settings: Settings) -> bool:
    """Whether the user asks for a network of their own, and not for our ensemble."""
    return settings.hidden is not None or settings.optimizer not in (None, "adam")


def default_settings(settings: Settings, rows: int) -> Settings:
    if settings.augment:
        raise ValueError("augment is for images, not tables")
    if is_plain(settings):
        settings = settings.over(hidden=(100,), networks=1, encoding="scaled")
        settings = settings.over(keep_best=False, validation=share_held_out(rows, 0.15))
        return with_optimizer(
            settings, batch_size(rows, 200), epoch_count(rows, 100, 5_000_000, 0), 3e-3
        )
    large = rows > 6000
    networks = settings.networks or (2 if rows > 150_000 else 4 if large else 6)
    batch = settings.batch_size or (
        256 if rows > 150_000 else 128 if large else batch_size(rows, 64)
    )
    settings = settings.over(
        hidden=(128, 128, 128) if large else (128, 128) if rows > 200 else (64, 64),
        networks=networks,
        encoding="rich",
        validation=share_held_out(rows, 0.1 if large else 1 / 6),
        keep_best=True,
        dropout=0.15 if rows <= 150_000 else 0.05,
        scale_rate=5.0 if large else 10.0,
        weight_decay=0.05 if large else 0.1,
        beta2=0.95,
    )
    epochs = epoch_count(rows, 40, 1_500_000, 800 * batch)
    return with_optimizer(settings, batch, epochs, 5e-3 if large else 3e-3)
