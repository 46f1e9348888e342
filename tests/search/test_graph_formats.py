"""A precomputed graph has the same neighbours in each of SciPy's formats."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from nearkin import Index, KNeighborsRegressor, NearestNeighbors, NearkinError, NeighborsSearchCV

pytestmark = pytest.mark.filterwarnings("ignore:Constructing a DIA", "ignore:.*pads a graph")

X, Q = np.random.default_rng(0).normal(size=(2, 60, 3))
EXACT = {name: lambda g, name=name: g.asformat(name) for name in ("csc", "coo", "lil", "dok")}
EXACT["bsr 1x1"] = lambda graph: graph.tobsr((1, 1))
PADDED = {"bsr 2x2": lambda g: g.tobsr((2, 2)), "bsr 1x3": lambda g: g.tobsr((1, 3))}
PADDED["dia"] = lambda graph: graph.todia()
FORMATS = EXACT | PADDED


def graph_of(queries, k=12, rows=X):
    return NearestNeighbors(n_neighbors=k).fit(rows).kneighbors_graph(queries, mode="distance")


def answers(stored, asked):
    index = Index(stored, "precomputed")
    model = KNeighborsRegressor(3, metric="precomputed")
    search = NeighborsSearchCV(model, {"n_neighbors": [1, 2]}, cv=5, error_score="raise")
    return [
        index.search(asked, 3),
        index.search(None, 3),
        NearestNeighbors().fit(index).kneighbors(asked),
        model.fit(stored, X[:, 0]).predict(asked),
        model.predict(None),
        search.fit(stored, X[:, 0]).cv_results_["mean_test_score"],
    ]


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.csr_array])
@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize(("stored", "asked"), [(None, Q), (X, X)], ids=["others", "selves"])
def test_each_format_answers_as_csr_does(kind, form, stored, asked):
    graphs = kind(graph_of(stored)), kind(graph_of(asked))
    converted = [FORMATS[form](graph.copy()) for graph in graphs]
    for found, expected in zip(answers(*converted), answers(*graphs), strict=True):
        assert_array_equal(found, expected)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("form", EXACT)
def test_a_copy_stays_at_distance_0(form):
    distances, rows = Index(graph_of(None), "precomputed").search(EXACT[form](graph_of(X[6:])), 1)
    assert (distances.max(), rows.ravel().tolist()) == (0, list(range(6, 60)))


@pytest.mark.parametrize("form", PADDED)
def test_padding_is_warned_of_and_refused_where_it_hides_a_distance(form):
    index = Index(graph_of(None), "precomputed")
    with pytest.warns(UserWarning, match="any distance of 0 among them. Build the graph as CSR"):
        index.search(PADDED[form](graph_of(Q)), 1)
    with pytest.raises(NearkinError, match="cannot be told from its distances of 0"):
        index.search(PADDED[form](graph_of(X[6:])), 1)
