"""Settings from a TOML file and from flags, which win."""

import dataclasses
import difflib
import re
import tomllib
from pathlib import Path
from typing import Any

from briskmlp.checks import choose
from briskmlp.models.tables.choices import Choices
from briskmlp.training.settings import DECLARED, Settings

TABLE_KEYS = [field.name for field in dataclasses.fields(Choices)]
KEYS = [*DECLARED, *TABLE_KEYS]
TASKS = {"classification": "classification", "regression": "regression"}


def combine(flags: dict[str, Any], config: Path | None) -> tuple[Settings, Choices]:
    values = _read(config) if config else {}
    values |= {key: flags[key] for key in KEYS if flags.get(key) not in (None, (), [])}
    if isinstance(values.get("hidden"), str):
        values["hidden"] = _sizes(values["hidden"])
    if "target" in values:
        values["target"] = str(values["target"])
    if "task" in values:
        values["task"] = choose("task", values["task"], TASKS)
    drop = values.get("drop", [])
    values["drop"] = tuple(map(str, drop if isinstance(drop, list | tuple) else [drop]))
    table = {key: values.pop(key) for key in TABLE_KEYS if key in values}
    return Settings(**values), Choices(**table)


def _sizes(text: str) -> list[int | str]:
    """From "500,80", "500 80" or "500-80". What is no size stays text, for `Settings` to refuse."""
    words = re.split(r"[,\s]+|(?<=\d)-", text)
    return [int(word) if word.isdecimal() else word for word in words if word]


def _read(config: Path) -> dict[str, Any]:
    try:
        found = tomllib.loads(config.read_text("utf-8-sig"))
    except OSError as error:
        raise OSError(f"cannot read {config}: {error.strerror}") from None
    except ValueError as error:
        raise ValueError(f"{config} is not valid TOML: {error}") from None
    values = {key.lower().replace("-", "_"): value for key, value in found.items()}
    for key in values:
        if key not in KEYS:
            close = difflib.get_close_matches(key, KEYS, 1)
            hint = f"did you mean {close[0]!r}?" if close else f"known: {', '.join(KEYS)}"
            raise ValueError(f"{config} has the unknown key {key!r} ({hint})")
    return values
