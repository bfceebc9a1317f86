"""Settings from a TOML file and from flags, which win."""

import dataclasses
import difflib
import tomllib
from pathlib import Path
from typing import Any

from ..core.checks import choose
from ..models.recipe import Choices, Recipe

RECIPE_KEYS = [field.name for field in dataclasses.fields(Recipe)]
TABLE_KEYS = [field.name for field in dataclasses.fields(Choices)]
TASKS = {"classification": "classification", "regression": "regression"}


def combine(flags: dict[str, Any], config: Path | None) -> tuple[Recipe, Choices]:
    values = _read(config) if config else {}
    values |= {
        key: x for key in RECIPE_KEYS + TABLE_KEYS if (x := flags.get(key)) not in (None, (), [])
    }
    if isinstance(hidden := values.get("hidden"), str):
        words = (
            hidden.replace("-", ",").replace(",", " ").split() if hidden[:1] != "-" else [hidden]
        )
        values["hidden"] = [int(word) if word.isdecimal() else word for word in words]
    if "target" in values:
        values["target"] = str(values["target"])
    if "task" in values:
        values["task"] = choose("task", values["task"], TASKS)
    drop = values.get("drop", [])
    values["drop"] = tuple(map(str, drop if isinstance(drop, list | tuple) else [drop]))
    recipe, table = (
        {k: values[k] for k in keys if k in values} for keys in (RECIPE_KEYS, TABLE_KEYS)
    )
    return Recipe(**recipe), Choices(**table)


def _read(config: Path) -> dict[str, Any]:
    try:
        found = tomllib.loads(config.read_text("utf-8-sig"))
    except OSError as error:
        raise OSError(f"cannot read {config}: {error.strerror}") from None
    except ValueError as error:
        raise ValueError(f"{config} is not valid TOML: {error}") from None
    values = {key.lower().replace("-", "_"): value for key, value in found.items()}
    for key in values:
        if key not in RECIPE_KEYS + TABLE_KEYS:
            close = difflib.get_close_matches(key, RECIPE_KEYS + TABLE_KEYS, 1)
            hint = (
                f"did you mean {close[0]!r}?"
                if close
                else f"known: {', '.join(RECIPE_KEYS + TABLE_KEYS)}"
            )
            raise ValueError(f"{config} has the unknown key {key!r} ({hint})")
    return values
