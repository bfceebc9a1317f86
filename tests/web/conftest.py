from dataclasses import replace

import numpy as np
import pytest
from handwriting import digit_model

from briskmlp.models.images.encoder import ImageEncoder
from briskmlp.models.tasks import Classification


@pytest.fixture
def model():
    return digit_model()


@pytest.fixture
def relabelled(model):
    """Makes the digit model give other names to its ten classes."""

    def relabelled(labels, style="mnist"):
        task = Classification(np.array(list(labels)))
        return replace(model, task=task, encoder=ImageEncoder(style, (28, 28)))

    return relabelled
