"""Small neural networks for tables and handwriting, trained in seconds on a CPU."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .data.datasets import load_dataset
    from .estimators.classifier import MLPClassifier
    from .estimators.regressor import MLPRegressor
    from .formats.exporting import export
    from .formats.from_sklearn import from_sklearn
    from .formats.loading import load
    from .models.model import Model
    from .network.activations import Activation
    from .network.losses import Loss
    from .network.network import Network, OptimizerState
    from .network.parameters import Parameters
    from .report.page import write_report
    from .report.panels import figures
    from .training.optimizers import SGD, Adam, Rprop
    from .training.run import Result
    from .training.trainer import DivergenceWarning

__all__ = [
    "SGD",
    "Activation",
    "Adam",
    "DivergenceWarning",
    "Loss",
    "MLPClassifier",
    "MLPRegressor",
    "Model",
    "Network",
    "OptimizerState",
    "Parameters",
    "Result",
    "Rprop",
    "export",
    "figures",
    "from_sklearn",
    "load",
    "load_dataset",
    "write_report",
]
__version__ = "0.2.0"

# Each name is imported when first used, so that nobody waits for a library that they do not need.
_HOMES = {
    "network.activations": ("Activation",),
    "network.losses": ("Loss",),
    "network.network": ("Network", "OptimizerState"),
    "training.optimizers": ("SGD", "Adam", "Rprop"),
    "network.parameters": ("Parameters",),
    "training.run": ("Result",),
    "training.trainer": ("DivergenceWarning",),
    "data.datasets": ("load_dataset",),
    "estimators.classifier": ("MLPClassifier",),
    "estimators.regressor": ("MLPRegressor",),
    "formats.loading": ("load",),
    "formats.exporting": ("export",),
    "formats.from_sklearn": ("from_sklearn",),
    "models.model": ("Model",),
    "report.page": ("write_report",),
    "report.panels": ("figures",),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            globals()[name] = getattr(importlib.import_module(f".{module}", __name__), name)
            return globals()[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)
