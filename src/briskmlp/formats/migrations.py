"""Documents of earlier format versions, brought up to the present one."""

import numpy as np

from briskmlp.documents import Document


def migrate(document: Document) -> Document:
    if document["version"] == 1 and document["kind"] == "model":
        return _model_from_version_1(document)
    return document


def _model_from_version_1(old: Document) -> Document:
    """Each network took the leading features of one list. A checkpoint becomes the finished model
    of its best networks so far."""
    features, task = old["inputs"].get("features"), old["outputs"]

    def member(network: Document) -> Document:
        own = features and {key: array[: network["sizes"][0]] for key, array in features.items()}
        own = own and own | {"height": np.ones(len(own["shape"]))}
        return {"network": network, "features": own, "weight": 1.0}

    if task["kind"] == "numbers":
        bands = {"centres": task["centres"], "errors": task["errors"]}
        task = task | {"intervals": None if task["centres"] is None else bands}
    return old | {
        "encoder": old["inputs"],
        "members": list(map(member, old["networks"])),
        "task": task,
        "targets": [] if old["target"] is None else [old["target"]],
        "settings": old["recipe"],
        "unfinished": False,
    }
