import numpy as np
import pytest

from briskmlp.data.datasets import load_dataset
from briskmlp.models.glyphs import prepare


class NearestMean:
    """Enough of a model for the page: the nearest of the ten mean digits wins."""

    def __init__(self):
        pixels, labels, _ = load_dataset("digits")
        self.classes_ = np.arange(10)
        self.means = np.stack([pixels[labels == digit].mean(0) for digit in self.classes_])

    def prepare(self, picture, centre=True):
        return prepare(picture, "mnist", centre=centre)

    def predict_proba(self, pixels):
        closeness = np.exp(-((pixels[:, np.newaxis] - self.means) ** 2).sum((2, 3)) / 2e5)
        return closeness / closeness.sum(1, keepdims=True)


@pytest.fixture
def model():
    return NearestMean()
