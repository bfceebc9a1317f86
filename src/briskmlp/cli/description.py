"""`briskmlp info`."""

from pathlib import Path
from typing import Any

from briskmlp.formats.loading import load_model
from briskmlp.models.images.encoder import ImageEncoder
from briskmlp.models.model import Model
from briskmlp.models.tasks import Classification
from briskmlp.network.network import Network
from briskmlp.report.wording import counted, one_line

from . import show, tables


def info(path: Path, as_json: bool) -> None:
    model = load_model(path)
    facts = _facts(model)
    if as_json:
        show.as_json(facts)
        return
    rows = [("Inputs", facts["inputs"]), ("Predicts", facts["predicts"])]
    rows += [("Network", line) for line in facts["networks"]]
    rows += [("Parameters", f"{facts['parameters']:,}"), ("Training", facts["training"])]
    print(f"{path}\n{show.grid(rows)}")
    if schema := getattr(model.encoder, "schema", None):
        print(f"Columns\n{tables.columns(schema)}")
    if facts["settings"]:
        print(f"Settings\n{show.grid(list(facts['settings'].items()))}")


def _facts(model: Model) -> dict[str, Any]:
    inputs, outputs = model.encoder, model.task
    if isinstance(inputs, ImageEncoder):
        takes = f"pictures, as {inputs.shape[1]} x {inputs.shape[0]} in the {inputs.style} style"
    else:
        takes = f"{inputs.width} {'named columns' if inputs.schema else 'numbers'}"
    if isinstance(outputs, Classification):
        how_many = "any" if outputs.multilabel else "one"
        gives = f"{how_many} of {len(outputs.classes)} classes: {show.listing(outputs.classes, 64)}"
    else:
        gives = "a number" if outputs.width == 1 else f"{outputs.width} numbers"
    settings = model.recipe.describe() if model.recipe else {}
    return {
        "inputs": takes,
        "predicts": f"{one_line(model.target)}, {gives}" if model.target else gives,
        "networks": list(map(_network, model.networks)),
        "parameters": sum(network.parameters.flat.size for network in model.networks),
        "training": _training(model),
        "settings": {name: value for name, value in settings.items() if value is not None},
    }


def _network(network: Network) -> str:
    hidden = "/".join(dict.fromkeys(function.name for function in network.hidden)) or "no"
    return (
        f"{'-'.join(map(str, network.sizes))}, {hidden} hidden layers, {network.output.name} "
        f"output, {network.loss_function.name} loss, {network.dtype}"
    )


def _training(model: Model) -> str:
    epochs = int((model.learners or model.networks)[0].state.clock["epoch"])
    if model.learners:
        return f"interrupted after {counted(epochs, 'epoch')}: `train --resume` finishes it"
    return counted(epochs, "epoch") if epochs else "none by briskmlp"
