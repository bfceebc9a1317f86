"""What a model predicts: one class, several labels, or numbers.

A task takes the user's targets to a network's and its outputs back to answers, and chooses the
link, the loss and the scores.
"""

from typing import Any

from .classification import Classification, Multilabel
from .regression import Regression
from .task import Answers, Task

__all__ = ["TASKS", "Answers", "Classification", "Multilabel", "Regression", "Task"]

TASKS: dict[str, Any] = {task.kind: task for task in (Classification, Multilabel, Regression)}
