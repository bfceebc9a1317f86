"""The default recipe for tables. docs/accuracy.md has what it achieves, and how it was chosen."""

import math
import secrets
from typing import Any, NamedTuple

import numpy as np

from briskmlp.models.recipes import batch_size, epoch_count, share_held_out, with_optimizer
from briskmlp.training.settings import Settings

FOLDS = 8
MANY_ROWS, VERY_MANY_ROWS = 20_000, 150_000
MOST_EPOCHS, FEWEST_EPOCHS = 2000, 3
MOST_STRETCH = 6
USUAL_NOISE = 0.6  # for which the designs' penalties are given


class Design(NamedTuple):
    """One candidate for the ensemble. Penalties are for a usual table: see `settings_for`."""

    hidden: tuple[int, ...] = (128,)
    activation: str = "relu"  # of the first layer; gaussian is followed by relu
    learning_rate: float = 0.005
    scale_rate: float = 10.0
    l2: float = 0.01
    weight_decay: float = 0.0
    dropout: float = 0.1
    batch_size: int = 64
    # Its inputs
    bins: int = 0  # for each number
    bin_height: float = 0.3
    waves: int = 0  # triangle waves of each rank, with random frequencies and phases
    wave_top: float = 4.0  # the highest frequency, in cycles for each standard deviation
    significant_only: bool = False  # leave out the columns in which the survey found nothing
    weak_share: float = 1.0  # of the weaker columns, how many each network takes
    # The heights of derived columns. 0 leaves them out.
    combinations: float = 1.0  # ratios, differences and products
    crosses: float = 0.7  # target means of pairs
    whitened: float = 0.0
    # Its length: so much of the table's `budget`, unless that is more steps than it can use
    effort: float = 0.25
    steps: int = 4000
    repeats: int = 1  # networks for each fold
    keep_best: bool = True  # whether it goes back to its best weights on held-out rows


# The first shows how noisy the target is, by which the others' penalties are set.
# fmt: off
PORTFOLIO = (
    Design((48,), l2=0.01, waves=8, wave_top=2, whitened=0.3, effort=0.06, steps=1500),
    Design((64, 64), "silu", l2=0.008, dropout=0.0, bins=32, significant_only=True, effort=0.2),
    Design((96, 48), "gaussian", 0.008, l2=0.02, dropout=0.0, batch_size=48, waves=16,
           significant_only=True, combinations=0, crosses=0, whitened=1.0, effort=0.2, steps=4000),
    Design((96, 96, 64), learning_rate=0.006, scale_rate=20, l2=0.004, dropout=0.15, waves=24,
           wave_top=8, weak_share=0.7, crosses=0.4, effort=0.27, steps=12_000),
    Design((64, 48), "gaussian", 0.007, l2=0.015, dropout=0.05, bins=12, crosses=0.4, whitened=0.2,
           effort=0.15, steps=5000),
    Design((96, 48), "silu", 0.004, l2=0.004, waves=5, wave_top=1, crosses=0, whitened=0.7,
           effort=0.12, steps=5000),
)
# Added where rows come again: see copies.py.
CLOSE_FIT = Design((128, 128), learning_rate=0.01, scale_rate=1, l2=0, dropout=0.03, waves=12,
                   wave_top=6, combinations=0, crosses=0, whitened=0.3, effort=0.3, steps=50_000,
                   keep_best=False)
# For a time limit, in this order: those that add most to the ones before.
FURTHER = (
    Design((128, 64), "gaussian", 0.008, l2=0.015, dropout=0.0, batch_size=32, waves=16, wave_top=6,
           significant_only=True, combinations=0, crosses=0, whitened=1.3, effort=0.3, steps=6000),
    Design((96, 64), "silu", l2=0.008, dropout=0.05, waves=10, crosses=0.3),
    Design((48, 48), "silu", scale_rate=60, dropout=0.0, waves=96, wave_top=40,
           significant_only=True, combinations=0, crosses=0),
    CLOSE_FIT._replace(learning_rate=0.005, scale_rate=3, weight_decay=0.05, waves=0),
    Design((96, 96), "silu", l2=0.006, dropout=0.05, waves=12, wave_top=1.5, crosses=0.4,
           whitened=0.2, steps=5000),
    Design((96, 48), "gaussian", 0.008, l2=0.02, dropout=0.0, waves=12, significant_only=True,
           crosses=0, whitened=1.0),
    Design((64, 64), "silu", l2=0.008, dropout=0.05, waves=24, combinations=0.5, effort=0.2),
    Design((128, 128), "gaussian", 0.006, l2=0.003, dropout=0.0, combinations=0, crosses=0,
           whitened=0.7, effort=0.4, steps=20_000),
    Design((64, 64), "silu", scale_rate=30, l2=0.01, dropout=0.0, bins=12, waves=16, wave_top=8,
           significant_only=True, effort=0.2),
    Design((128, 128, 128), learning_rate=0.004, l2=0.001, combinations=0.7, crosses=0,
           whitened=0.3, effort=0.6, steps=25_000),
    CLOSE_FIT._replace(hidden=(128, 128, 96), effort=0.5),
    Design((96, 64), scale_rate=30, dropout=0.15, waves=48, wave_top=12, crosses=0.4),
    Design((96, 48), "gaussian", 0.008, l2=0.02, dropout=0.0, batch_size=32, bins=32,
           bin_height=0.6, significant_only=True, combinations=0, crosses=0, whitened=1.0,
           effort=0.17, steps=3000),
    Design((128, 64), l2=0.003, bins=16, bin_height=0.5, weak_share=0.2, steps=2500),
    Design((64,), "silu", scale_rate=3, l2=0.04, dropout=0.0, bins=8, whitened=0.1, effort=0.08,
           steps=1500),
)
# fmt: on
PROBE = PORTFOLIO[0]
ALONE = Design((96, 64), l2=0.006, bins=24, whitened=0.3, effort=0.4)  # where there is to be one


def is_plain(settings: Settings) -> bool:
    """Whether the user asks for a network of their own, and not for our ensemble."""
    return settings.hidden is not None or settings.optimizer not in (None, "adam")


def common_settings(settings: Settings, rows: int) -> Settings:
    """With what all of a model's networks share. For a plain network, that is everything."""
    if settings.augment:
        raise ValueError("augment is for images, not tables")
    if is_plain(settings):
        settings = settings.over(hidden=(100,), activation="relu", networks=1, encoding="scaled")
        settings = settings.over(keep_best=False, validation=share_held_out(rows, 0.15))
        epochs = epoch_count(rows, 100, 5_000_000, 0)
        return with_optimizer(settings, batch_size(rows, 200), epochs, 3e-3)
    return settings.over(
        networks=FOLDS if rows <= MANY_ROWS else 5 if rows <= VERY_MANY_ROWS else 2,
        encoding="rich",
        validation=share_held_out(rows, 1 / FOLDS),
        keep_best=True,
        seed=secrets.randbits(32),
    )


def default_settings(settings: Settings, rows: int) -> Settings:
    """For training on with networks that exist already, gently if they are an ensemble's."""
    settings = common_settings(settings, rows)
    if is_plain(settings):
        return settings
    settings = settings.over(dropout=0.1, weight_decay=0.1, beta2=0.95)
    return with_optimizer(settings, batch_size(rows, 128), epoch_count(rows, 20, 300_000, 0), 1e-3)


def budget(rows: int) -> float:
    """Multiply-adds for the whole portfolio: two seconds of one core for 1,000 rows."""
    thousands = rows / 1000
    return 1.8e11 * min(thousands, thousands**0.72, 2.5 * thousands**0.5)


def settings_for(
    design: Design, common: Settings, rows: int, noise: float, loss_scale: float
) -> Settings:
    """All but the epochs. What the user gave stands.

    `noise` is the share of the loss that the inputs do not explain, and `loss_scale` the loss of a
    constant answer, relative to the usual. The best penalty rises with both, and falls with rows.
    """
    if is_plain(common):
        return common
    larger = 1 if rows <= 3000 else 2 if rows <= VERY_MANY_ROWS else 4
    later = "relu" if design.activation == "gaussian" else design.activation
    networks, keep_best = (
        (common.networks or 1) * design.repeats,
        common.keep_best and design.keep_best,
    )
    return common.changed(networks=networks, keep_best=keep_best).over(
        hidden=design.hidden,
        activation=(design.activation, *[later] * (len(design.hidden) - 1)),
        optimizer="adam",
        learning_rate=design.learning_rate,
        schedule="one_cycle",
        beta2=0.999,
        weight_decay=design.weight_decay,
        scale_rate=design.scale_rate,
        l2=design.l2 * loss_scale * (noise / USUAL_NOISE) ** 1.2 * math.sqrt(2000 / max(rows, 300)),
        dropout=design.dropout * min(1, 2 * noise),
        batch_size=min(max(rows // 16, 16), larger * design.batch_size, rows),
    )


def row_cost(sizes: tuple[int, ...], batch: int, spared: int) -> float:
    """Of training on one row, in multiply-adds. Lookups have `spared` the work of some inputs."""
    weights = np.multiply(sizes[:-1], sizes[1:])
    passes = 3 * weights.sum() - weights[0]  # nothing goes back through the first layer
    passes -= 2 * spared * sizes[1]
    return float(passes + (30 * weights.sum() + 50_000) / batch + 40 * sum(sizes))


def epochs_for(design: Design, epoch_cost: float, rows: int, batch: int) -> int:
    useful = design.steps * batch / rows
    affordable = design.effort * budget(rows) / epoch_cost
    return round(max(min(useful, affordable, MOST_EPOCHS), FEWEST_EPOCHS))


def stretched(design: Design, factor: float) -> Design:
    """With up to `factor` times the effort. Beyond some length, more networks gain more than more
    steps do."""
    factor = min(max(factor, 1), MOST_STRETCH)
    repeats = 2 if factor >= 3 else 1
    steps = round(design.steps * min(factor / repeats, 1.5))
    return design._replace(effort=design.effort * factor, steps=steps, repeats=repeats)


def explore(random: np.random.Generator, parent: Design, effort: float) -> Design:
    """A design to try when there is time to spare: `parent`, with some things changed."""

    def pick(*choices: Any) -> Any:
        return choices[random.integers(len(choices))]

    def near(value: float, spread: float, least: float, most: float) -> float:
        return float(np.clip(value * random.lognormal(0, spread), least, most))

    width = pick(64, 128, 128, 256)
    changes = {
        "hidden": pick((2 * width,), (width, width), (width, width // 2), (width,) * 3),
        "activation": pick("relu", "relu", "silu", "gaussian"),
        "learning_rate": near(parent.learning_rate, 0.5, 0.001, 0.015),
        "scale_rate": pick(3.0, 10.0, 30.0),
        "l2": near(parent.l2, 1.0, 1e-5, 0.1),
        "weight_decay": pick(0.0, 0.0, 0.1, 0.4),
        "dropout": pick(0.0, 0.1, 0.2, 0.35),
        "batch_size": pick(32, 64, 128),
        "bins": pick(0, 8, 16, 32, 48),
        "bin_height": pick(0.15, 0.3, 0.6),
        "waves": pick(0, 8, 16, 32),
        "wave_top": pick(1.5, 4.0, 10.0),
        "significant_only": pick(False, False, True),
        "weak_share": pick(0.3, 0.6, 1.0),
        "combinations": pick(0.0, 1.0),
        "crosses": pick(0.0, 0.7),
        "whitened": pick(0.0, 0.4, 1.0),
    }
    chosen = {name: value for name, value in changes.items() if random.random() < 0.3}
    return parent._replace(**chosen, effort=effort, steps=round(parent.steps * pick(0.7, 1, 2)))
