"""`briskmlp info`."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from briskmlp.cli import show, tables
from briskmlp.formats.loading import load_model
from briskmlp.models.model import Model
from briskmlp.models.small.footprint import footprint
from briskmlp.network.network import Network
from briskmlp.report.wording import counted, listing, one_line


def info(path: Path, as_json: bool) -> None:
    model = load_model(path)
    facts = _facts(model)
    if as_json:
        show.as_json(facts)
        return
    rows = [("Inputs", facts["inputs"]), ("Predicts", facts["predicts"])]
    rows += _groups(model.networks)
    rows += [("Parameters", f"{facts['parameters']:,}"), ("Training", facts["training"])]
    if needs := footprint(model):
        rows.append(("C header", str(needs)))
    print(f"{path}\n{show.grid(rows)}")
    if schema := model.encoder.schema:
        print(f"Columns\n{tables.column_grid(schema)}")
    if facts["settings"]:
        print(f"Settings\n{show.grid(list(facts['settings'].items()))}")


def _facts(model: Model) -> dict[str, Any]:
    takes, gives = model.encoder.summary, model.task.summary
    if model.task.is_exclusive:
        gives += f": {listing(model.classes_, 64)}"
    gives += model.task.rule
    settings = model.settings.describe() if model.settings else {}
    return {
        "inputs": takes,
        "predicts": f"{one_line(model.target)}, {gives}" if model.target else gives,
        "networks": list(map(_network, model.networks)),
        "parameters": sum(network.parameters.flat.size for network in model.networks),
        "training": _training(model),
        "settings": settings,
    }


def _groups(networks: list[Network]) -> list[tuple[str, str]]:
    """Networks that differ only in their layers' sizes share a line, which gives the largest."""
    groups = defaultdict(list)
    for network in networks:
        groups[len(network.sizes), _functions(network)].append(network.sizes)
    rows = []
    for (_, functions), sizes in groups.items():
        largest = "-".join(str(max(layer)) for layer in zip(*sizes, strict=True))
        bound = "up to " if len(set(map(tuple, sizes))) > 1 else ""
        rows.append((counted(len(sizes), "network"), f"{bound}{largest}, {functions}"))
    return rows


def _network(network: Network) -> str:
    return f"{'-'.join(map(str, network.sizes))}, {_functions(network)}"


def _functions(network: Network) -> str:
    hidden = "/".join(dict.fromkeys(function.name for function in network.hidden)) or "no"
    return (
        f"{hidden} hidden layers, {network.output.name} output, "
        f"{network.loss_function.name} loss, {network.dtype}"
    )


def _training(model: Model) -> str:
    epochs = int(model.networks[0].state.clock["epoch"])
    if model.unfinished:
        return f"interrupted after {counted(epochs, 'epoch')}: `train --resume` finishes it"
    return counted(epochs, "epoch") if epochs else "none by briskmlp"
