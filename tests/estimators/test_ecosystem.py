"""The estimators inside other libraries' tools."""

import numpy as np
import pytest
from imblearn.over_sampling import SMOTE
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn import config_context, neighbors
from sklearn.cluster import DBSCAN, SpectralClustering
from sklearn.datasets import make_blobs
from sklearn.manifold import TSNE, Isomap, trustworthiness
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from nearkin import (
    KNeighborsClassifier,
    KNeighborsRegressor,
    KNeighborsTransformer,
    NearestNeighbors,
)

BLOBS, BLOB_OF = make_blobs(90, n_features=4, cluster_std=0.5, random_state=0)


def test_grid_search_over_a_pipeline(problem):
    grid = {
        "kneighborsclassifier__n_neighbors": [1, 4, 9],
        "kneighborsclassifier__weights": ["uniform", "distance"],
        "kneighborsclassifier__p": [1, 2],
    }
    ours, expected = (
        GridSearchCV(make_pipeline(StandardScaler(), estimator()), grid, cv=3)
        .fit(problem.X, problem.labels)
        .cv_results_["mean_test_score"]
        for estimator in (KNeighborsClassifier, neighbors.KNeighborsClassifier)
    )
    assert_array_equal(ours, expected)


def test_cross_validation_cuts_precomputed_distances_both_ways(problem):
    model = KNeighborsRegressor(metric="precomputed")
    assert_allclose(
        cross_val_predict(model, cdist(problem.X, problem.X), problem.numbers),
        cross_val_predict(KNeighborsRegressor(), problem.X, problem.numbers),
    )


def test_sample_weights_are_routed_through_a_pipeline(problem):
    with config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(KNeighborsClassifier().set_fit_request(sample_weight=True))
        pipeline.fit(problem.X, problem.labels, sample_weight=problem.labels == "cedar")
    assert set(pipeline.predict(problem.Q)) == {"cedar"}


@pytest.mark.filterwarnings("error::sklearn.exceptions.EfficiencyWarning")
def test_tsne():
    tsne = TSNE(metric="precomputed", init="random", perplexity=5, max_iter=300, random_state=0)
    points = make_pipeline(KNeighborsTransformer(n_neighbors=16), tsne).fit_transform(BLOBS)
    assert trustworthiness(BLOBS, points) > 0.9


def test_dbscan():
    expected = DBSCAN(eps=0.9).fit_predict(BLOBS)
    assert set(expected) == {-1, 0, 1, 2}
    for graph in (
        KNeighborsTransformer(n_neighbors=30).fit_transform(BLOBS),
        NearestNeighbors(radius=0.9).fit(BLOBS).radius_neighbors_graph(BLOBS, mode="distance"),
    ):
        assert_array_equal(DBSCAN(eps=0.9, metric="precomputed").fit_predict(graph), expected)


def test_isomap(problem):
    isomap = Isomap(n_neighbors=8, metric="precomputed")
    pipeline = make_pipeline(KNeighborsTransformer(n_neighbors=8), isomap).fit(problem.X)
    expected = Isomap(n_neighbors=8).fit(problem.X)
    assert_allclose(pipeline.transform(problem.Q), expected.transform(problem.Q), atol=1e-8)


@pytest.mark.filterwarnings("ignore:Graph is not fully connected")
def test_spectral_clustering():
    clustering = SpectralClustering(3, affinity="precomputed_nearest_neighbors", random_state=0)
    found = make_pipeline(KNeighborsTransformer(n_neighbors=10), clustering).fit_predict(BLOBS)
    assert adjusted_rand_score(BLOB_OF, found) == 1


def test_smote(problem):
    ours, expected = (
        SMOTE(k_neighbors=k, random_state=0).fit_resample(problem.X, problem.labels)
        for k in (NearestNeighbors(n_neighbors=6), 5)
    )
    assert len(ours[0]) > len(problem.X)
    np.testing.assert_equal(ours, expected)
