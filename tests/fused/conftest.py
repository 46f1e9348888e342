"""These tests run on an NVIDIA GPU or, with TRITON_INTERPRET=1, on the CPU."""

import os

import pytest

import nearkin
from tests.conftest import unavailable


@pytest.fixture(scope="session", autouse=True)
def device(torch, triton):
    from nearkin.search.tensor.fused import exact

    if os.environ.get("TRITON_INTERPRET") == "1":
        if tuple(map(int, triton.__version__.split(".")[:2])) < (3, 7):
            unavailable("needs Triton 3.7, whose interpreter runs loops with a variable bound")
        exact._LANES = 4096  # The interpreter takes as long over few as over many.
        return checked("cpu")
    if not torch.cuda.is_available():
        pytest.skip("needs an NVIDIA GPU. `make test-fused` runs it in Triton's interpreter")
    return checked("cuda")


def checked(device):
    """Now, since some tests break what the self-check would meet."""
    assert "fused" in repr(nearkin.Index([[0.0]], engine="torch", device=device))
    return device


@pytest.fixture
def fused(device):
    """Makes an index, which must not have fallen back on another engine."""

    def index(rows, metric="euclidean"):
        made = nearkin.Index(rows, metric, engine="torch", device=device)
        assert "fused" in repr(made)
        return made

    return index


@pytest.fixture
def little_room(monkeypatch):
    from nearkin.search.tensor.fused import engine

    monkeypatch.setattr(engine, "_MOST_WORDS", 2**12)
    monkeypatch.setattr(engine, "_FEWEST_WORDS", 2**6)


@pytest.fixture
def measured(monkeypatch):
    """How many pairs each launch has measured in float64."""
    from nearkin.search.tensor.fused import block

    counts, measure = [], block.measure
    monkeypatch.setattr(block, "measure", lambda *e: counts.append(len(e[1])) or measure(*e))
    return counts
