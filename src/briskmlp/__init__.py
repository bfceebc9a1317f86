"""Small neural networks for tables and handwriting, trained in seconds on a CPU."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .data.datasets import load_dataset as load_dataset
    from .estimators.classifier import MLPClassifier as MLPClassifier
    from .estimators.regressor import MLPRegressor as MLPRegressor
    from .formats.exporting import export as export
    from .formats.from_sklearn import from_sklearn as from_sklearn
    from .formats.loading import load as load
    from .models.model import Model as Model
    from .network.activations import Activation as Activation
    from .network.losses import Loss as Loss
    from .network.network import Network as Network
    from .network.network import OptimizerState as OptimizerState
    from .network.parameters import Parameters as Parameters
    from .report.page import write_report as write_report
    from .report.panels import figures as figures
    from .training.optimizers import SGD as SGD
    from .training.optimizers import Adam as Adam
    from .training.optimizers import Rprop as Rprop
    from .training.run import Result as Result
    from .training.trainer import DivergenceWarning as DivergenceWarning

__version__ = "0.2.0"

# Each name is imported when first used, so that nobody waits for a library that they do not need.
_MODULES = {
    "load_dataset": "data.datasets",
    "MLPClassifier": "estimators.classifier",
    "MLPRegressor": "estimators.regressor",
    "export": "formats.exporting",
    "from_sklearn": "formats.from_sklearn",
    "load": "formats.loading",
    "Model": "models.model",
    "Activation": "network.activations",
    "Loss": "network.losses",
    "Network": "network.network",
    "OptimizerState": "network.network",
    "Parameters": "network.parameters",
    "write_report": "report.page",
    "figures": "report.panels",
    "SGD": "training.optimizers",
    "Adam": "training.optimizers",
    "Rprop": "training.optimizers",
    "Result": "training.run",
    "DivergenceWarning": "training.trainer",
}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(f".{_MODULES[name]}", __name__), name)
    return globals()[name]


def __dir__() -> list[str]:
    return list(__all__)
