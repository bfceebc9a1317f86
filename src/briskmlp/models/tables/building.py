"""Starting a new model of a table."""

from briskmlp.models.ensemble.search import Search
from briskmlp.models.model import Data
from briskmlp.models.tasks import Regression, Task
from briskmlp.training.settings import Settings

from .encoder import TableEncoder
from .schema import Schema


def table_fitting(
    data: Data,
    classes: Task | None,
    settings: Settings,
    schema: Schema | None = None,
    validation: Data | None = None,
) -> Search:
    """With `classes`, the targets are class numbers or rows of 0 and 1, and otherwise numbers."""
    if settings.split and (data.groups is not None or data.times is not None):
        raise ValueError("a random split takes no groups or times: leave one or the other out")
    task = classes or Regression.learn(data.targets, data.weights, Regression.link_for(settings))
    data = data.weighted(task, settings.class_weight)
    encoder = TableEncoder(data.raw.shape[1], schema)
    encoder.check(data.raw)
    return Search(encoder, data, task, settings, validation)
