"""Comparisons with the oracle, bit for bit."""

from importlib.util import find_spec
from unittest import mock

import numpy as np
from numpy.testing import assert_array_equal
from scipy import sparse

from nearkin.search import Filters, Index, engines, within
from nearkin.search.engines.projected import ProjectedEngine
from nearkin.search.engines.trials import principal_axes
from nearkin.search.engines.unpacked import UnpackedEngine
from tests import oracle

FAST_METRICS = ["euclidean", "cosine", "manhattan", "chebyshev"]
# Without it, test_tensors.py says so.
HAS_TORCH = find_spec("torch") is not None


def assert_same(found, expected):
    assert_array_equal(found[1], expected[1])
    assert_array_equal(found[0], expected[0])


def assert_table(table, expected):
    assert_array_equal(np.diff(table.offsets), [len(rows) for _, rows in expected])
    assert_same((table.distances, table.rows), [*map(np.concatenate, zip(*expected, strict=True))])


def check_every_engine(X, Q, k, metric, groups=None, *, scans=True):
    """Search dense and sparse, screened and not; then fetch the whole tie at the k-th distance."""
    nearest = oracle.search(X, Q, k, metric, groups)
    radii = nearest[0][:, -1]
    ties = oracle.within(X, Q, radii, metric, groups)
    for rows, engine in contenders(X, metric):
        if engine == "scan" and not scans:
            continue
        index = Index(rows, metric, engine=engine)
        assert_same(index.search(Q, k, groups), nearest)
        assert_table(within(index, Q, radii, Filters(groups)), ties)
    if metric in ("euclidean", "cosine"):
        for variant in unpacked, projected_as(None), projected_as(0.01):
            index = variant(X, metric)
            assert_same(index.search(Q, k, groups), nearest)
            assert_table(within(index, Q, radii, Filters(groups)), ties)


def unpacked(X, metric):
    """An index that always searches as a large one does at first."""
    with mock.patch.dict(engines.ENGINES, tiled=UnpackedEngine):
        return Index(X, metric, engine="tiled")


def projected_as(tolerance):
    """In float32 or in bytes, whichever a trial would choose."""

    def build(stored, metric, n_jobs):
        axes = principal_axes(stored, as_units=metric.on_unit_vectors)
        return ProjectedEngine(stored, metric, n_jobs, axes._replace(tolerance=tolerance))

    def index(X, metric):
        with mock.patch.dict(engines.ENGINES, projected=build):
            return Index(X, metric, engine="projected")

    return index


def contenders(X, metric):
    """Each engine that takes the metric, with the rows in the form that it takes."""
    by_products, thin = metric in ("euclidean", "cosine"), sparse.csr_array(X)
    return [
        (X, "tiled"),
        (X, "scan"),
        *([(X, "torch")] if HAS_TORCH else []),
        (thin, "scan"),
        (X, "tree"),
        *([(X, "projected"), (X, "quantized"), (thin, "inverted")] if by_products else []),
    ]
