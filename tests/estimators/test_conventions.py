"""scikit-learn's conventions, in the drop-ins that `test_drop_in` leaves out."""

import inspect
import pickle

import pytest
from sklearn import impute, neighbors
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    check_transformer_get_feature_names_out_pandas,
    parametrize_with_checks,
)

import nearkin
from nearkin.pickles import VERSION

ESTIMATORS = [
    nearkin.KNNImputer(),
    nearkin.LocalOutlierFactor(),
    nearkin.LocalOutlierFactor(novelty=True),
    nearkin.RadiusNeighborsClassifier(),
    nearkin.RadiusNeighborsRegressor(),
    nearkin.RadiusNeighborsTransformer(),
]
NAMES = sorted({type(each).__name__ for each in ESTIMATORS})


@pytest.mark.filterwarnings("ignore:n_neighbors", "ignore:One or more", "ignore:Duplicate values")
@parametrize_with_checks(ESTIMATORS)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_column_names(estimator):
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)
    if hasattr(estimator, "transform"):
        check_transformer_get_feature_names_out_pandas(type(estimator).__name__, estimator)


@pytest.mark.parametrize("name", [*NAMES, "kneighbors_graph", "radius_neighbors_graph"])
def test_every_parameter_keeps_its_default_and_its_place(name):
    ours = inspect.signature(getattr(nearkin, name)).parameters
    theirs = inspect.signature(getattr(neighbors, name, impute.KNNImputer)).parameters
    for parameter in theirs.values():
        assert repr(ours[parameter.name].default) == repr(parameter.default)
        assert ours[parameter.name].kind == parameter.kind


@pytest.mark.parametrize("name", NAMES)
def test_a_newer_pickle_is_refused(name, problem, monkeypatch):
    fitted = getattr(nearkin, name)().fit(problem.X, problem.numbers > 0)
    with monkeypatch.context() as patch:
        patch.setattr("nearkin.pickles.VERSION", VERSION + 1)
        saved = pickle.dumps(fitted)
    with pytest.raises(nearkin.NearkinError, match="newer nearkin"):
        pickle.loads(saved)
