from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

ODD = 'a "b" */ /* ??/ \\ é\n@ bm_x'


@pytest.fixture(scope="session")
def odd():
    """Text that would break a careless C header."""
    return ODD


@pytest.fixture(scope="session")
def frame():
    """Every kind of column, with gaps. float32 holds its ordinary numbers exactly."""
    rng, rows = np.random.default_rng(0), 90
    size = rng.normal(5, 2, rows).astype(np.float32).astype(float)
    hours = rng.integers(0, 20_000, rows).tolist()
    return pl.DataFrame(
        {
            ODD: [None if i % 9 == 0 else x for i, x in enumerate(size.tolist())],
            "prediction": [["Red", "RED ", "Grün", ODD, None, "Na"][i % 6] for i in range(rows)],
            "shape": rng.choice(["Round", "flat"], rows),
            "constant": [1] * rows,
            "when": [datetime(2020, 1, 1) + timedelta(hours=h) if h % 7 else None for h in hours],
            "seconds": 1.7e9 + rng.normal(0, 100, rows),
        }
    )
