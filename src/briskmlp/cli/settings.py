"""Settings from a TOML file and from flags, which win."""

import dataclasses
import difflib
import re
import tomllib
from collections.abc import Sequence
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
    table = {key: values.pop(key) for key in TABLE_KEYS if key in values}
    return Settings(**values), choices(table)


def choices(given: dict[str, Any]) -> Choices:
    """From flags or TOML keys, by name. Any others among them are ignored."""
    values = {key: given[key] for key in TABLE_KEYS if given.get(key) not in (None, (), [])}
    for key in values.keys() & {"target", "drop"}:
        values[key] = tuple(map(str, _listed(values[key])))
    for key in values.keys() & {"group", "time", "weight", "charset", "sheet"}:
        if len(listed := _listed(values[key])) > 1:
            raise ValueError(f"--{key} takes one name, and was given {len(listed)}")
        values[key] = str(listed[0])
    if "task" in values:
        values["task"] = choose("task", values["task"], TASKS)
    if "kind" in values and not isinstance(values["kind"], dict):
        values["kind"] = dict(map(_kind, _listed(values["kind"])))
    return Choices(**values)


def _listed(value: Any) -> Sequence[Any]:
    return value if isinstance(value, list | tuple) else [value]


def _kind(text: object) -> tuple[str, str]:
    column, _, kind = str(text).rpartition("=")
    if not column:
        raise ValueError(f"--kind takes COLUMN=KIND, such as zip=category, not {text!r}")
    return column, kind.strip()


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
