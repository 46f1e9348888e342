import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from nearkin.learn.splits import Fold
from nearkin.learn.transforms.descent import TrainingSet, learn
from nearkin.learn.transforms.metric_models import ColumnWeights, LinearMap
from nearkin.learn.transforms.projection import Pieces
from nearkin.learn.transforms.term_map import TermMap, fit_scorer, fit_term_weights
from tests.learn.voters import voters_of


def training_set(n_rows, numbers=False):
    """Two columns that matter, a flag, and three of noise."""
    rng = np.random.default_rng(0)
    matrix = np.column_stack([rng.normal(size=(n_rows, 5)), rng.integers(2, size=n_rows)])
    amount = matrix[:, 0] + matrix[:, 1] ** 2
    targets = amount if numbers else np.digitize(amount, [0, 1.5])
    pieces = Pieces.fit(matrix)
    weights, groups = rng.random(n_rows) + 0.5, np.arange(n_rows) // 2
    return matrix, pieces, TrainingSet.of(pieces, matrix, voters_of(targets, weights), groups)


def model_of(name, pieces):
    return (
        ColumnWeights(pieces, np.array([0, 1, 2, 3, 3, 4]))
        if name == "weights"
        else LinearMap(pieces)
    )


@pytest.mark.parametrize("numbers", [False, True])
@pytest.mark.parametrize("name", ["weights", "map"])
def test_gradients_match_finite_differences(name, numbers):
    _, pieces, data = training_set(60, numbers)
    data = TrainingSet(data.code.astype(np.float64), data.voters, data.groups)
    model, rng = model_of(name, pieces), np.random.default_rng(1)
    parameters = model.start(rng)
    parameters += rng.normal(scale=0.1, size=parameters.shape)

    def loss(at):
        return data.loss(model, at, np.arange(25), np.arange(10, 60))

    gradient = loss(parameters)[1]()
    for direction in rng.normal(size=(8, *parameters.shape)):
        rise = loss(parameters + 1e-6 * direction)[0] - loss(parameters - 1e-6 * direction)[0]
        assert np.sum(gradient * direction) == pytest.approx(rise / 2e-6, rel=1e-5, abs=1e-8)


@pytest.mark.parametrize(("name", "metric"), [("weights", "cityblock"), ("map", "euclidean")])
def test_the_projection_gives_the_distance_that_was_learned_and_mutes_noise(name, metric):
    matrix, pieces, data = training_set(500)
    model = model_of(name, pieces)
    parameters = learn(model, data, Fold(np.arange(400), np.arange(400, 500)), seed=0)
    projection = model.projection([parameters])
    points = projection.apply(matrix)
    learned, _ = model.distances(parameters, data.code[:20], data.code[20:40])
    np.testing.assert_allclose(cdist(points[:20], points[20:40], metric), learned, atol=0.1)

    moved = [np.abs(projection.apply(matrix + step) - points).sum() for step in np.eye(6)[:5]]
    assert min(moved[:2]) > 2 * max(moved[2:])
    np.testing.assert_array_equal(projection.apply(matrix[7:8]), points[7:8])


def test_a_column_of_mostly_zeros_spends_its_bins_on_the_rest():
    column = np.append(np.zeros(9500), np.arange(1.0, 501))
    assert len(Pieces.fit(column[:, None])) > 20


def test_terms_weigh_by_how_well_they_tell_classes_apart():
    classes = np.repeat([0, 1], [90, 10])
    telling, everywhere, seen_once = classes, np.ones(100), np.arange(100) == 0
    matrix = sparse.csr_array(np.column_stack([telling, everywhere, seen_once]).astype(float))
    weights = fit_term_weights(matrix, voters_of(classes))
    assert weights[0] > 0.9 > 0.2 > weights[2] > weights[1] > 0


@pytest.mark.parametrize("targets", [np.arange(60) % 3, np.arange(60) % 2, np.arange(60.0)])
def test_class_scores_sit_beside_the_lexical_block(targets):
    matrix = sparse.random_array((60, 20), density=0.4, rng=0, format="csr")
    term_map = TermMap(
        fit_term_weights(matrix, voters_of(targets)), fit_scorer(matrix, voters_of(targets), 0), 0.5
    )
    points = term_map.apply(matrix).toarray()
    np.testing.assert_allclose(np.linalg.norm(points[:, :20], axis=1), 1)
    np.testing.assert_allclose(np.linalg.norm(points[:, 20:], axis=1), 0.5)
    np.testing.assert_array_equal(term_map.apply(matrix[[3]]).toarray(), points[[3]])
