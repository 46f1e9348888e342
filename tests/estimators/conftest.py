from types import SimpleNamespace

import numpy as np
import pytest


@pytest.fixture
def problem():
    """Rows `X` and queries `Q` with no tied distances, and targets of each kind."""
    rng = np.random.default_rng(0)
    return SimpleNamespace(
        X=rng.normal(size=(120, 4)),
        Q=rng.normal(size=(40, 4)),
        labels=rng.choice(["ash", "birch", "cedar"], 120, p=[0.6, 0.3, 0.1]),
        numbers=rng.normal(size=120),
        weights=rng.uniform(0.5, 2, 120),
    )
