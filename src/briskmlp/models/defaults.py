"""The default recipes. docs/accuracy.md has what they achieve, and how they were chosen."""

import math
import secrets

from .recipe import Recipe

FEWEST_TO_HOLD_OUT = 30  # rows
MOST_HELD_OUT = 20_000  # more would only sharpen a score that is sharp enough

# Members of an ensemble differ, since bins help on some tables and hurt on smooth ones.
# Each is (how finely numbers are binned: 0, 1 or 2; activation). Neighbours cost about the same.
MEMBERS = ((2, "silu"), (2, "silu"), (1, "silu"), (0, "relu"), (1, "relu"), (0, "silu"))


def is_plain(recipe: Recipe) -> bool:
    """Whether the user asks for a network of their own, and not for our ensemble."""
    return recipe.hidden is not None or recipe.optimizer not in (None, "adam")


def for_table(recipe: Recipe, rows: int) -> Recipe:
    if is_plain(recipe):
        recipe = recipe.over(hidden=(100,), networks=1, encoding="scaled")
        recipe = recipe.over(keep_best=False, validation=_share(rows, 0.15))
        return _with_optimizer(recipe, _batch(rows, 200), _epochs(rows, 100, 5_000_000, 0), 3e-3)
    large = rows > 6000
    networks = recipe.networks or (2 if rows > 150_000 else 4 if large else 6)
    batch = recipe.batch_size or (256 if rows > 150_000 else 128 if large else _batch(rows, 64))
    recipe = recipe.over(
        hidden=(128, 128, 128) if large else (128, 128) if rows > 200 else (64, 64),
        networks=networks,
        encoding="rich",
        validation=_share(rows, 0.1 if large else 1 / 6),
        keep_best=True,
        dropout=0.15 if rows <= 150_000 else 0.05,
        scale_rate=5.0 if large else 10.0,
        weight_decay=0.05 if large else 0.1,
        beta2=0.95,
    )
    epochs = _epochs(rows, 40, 1_500_000, 800 * batch)
    return _with_optimizer(recipe, batch, epochs, 5e-3 if large else 3e-3)


def for_images(recipe: Recipe, rows: int, handwriting: bool) -> Recipe:
    recipe = recipe.over(
        hidden=(256, 256) if rows > 20_000 else (256, 128),
        activation="silu",
        networks=1,
        augment=1.0 if handwriting else 0.0,
        validation=_share(rows, min(0.1, 2000 / rows)),
        keep_best=False,
        weight_decay=0.05,
        beta2=0.95,
    )
    if recipe.loss in (None, "cross_entropy"):
        recipe = recipe.over(label_smoothing=0.05)
    batch = _batch(rows, 256)
    if recipe.augment:
        return _with_optimizer(recipe, batch, _epochs(rows, 140, 1_450_000, 2000 * batch), 8e-3)
    recipe = recipe.over(dropout=0.1)
    return _with_optimizer(recipe, batch, _epochs(rows, 30, 1_600_000, 600 * batch), 4e-3)


def _with_optimizer(recipe: Recipe, batch: int, epochs: int, adam_rate: float) -> Recipe:
    recipe = recipe.over(optimizer="adam", seed=secrets.randbits(32))
    if recipe.optimizer == "rprop":
        return recipe.over(epochs=500)
    if recipe.optimizer == "sgd":
        rate = 0.1 if recipe.activation == "sigmoid" else 0.02
        recipe = recipe.over(learning_rate=rate, momentum=0.9)
    return recipe.over(
        learning_rate=adam_rate, schedule="one_cycle", batch_size=batch, epochs=epochs
    )


def _share(rows: int, share: float) -> float:
    return min(share, MOST_HELD_OUT / rows) if rows >= FEWEST_TO_HOLD_OUT else 0.0


def _batch(rows: int, most: int) -> int:
    return min(max(rows // 8, 16), most, rows)


def _epochs(rows: int, usual: int, most_rows: int, least_rows: int) -> int:
    """`usual`, unless that shows the network too few rows in all, or too many."""
    return max(math.ceil(least_rows / rows), min(usual, round(most_rows / rows)), 3)
