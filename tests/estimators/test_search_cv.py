"""`NeighborsSearchCV` against scikit-learn's searches over the same estimator."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from imblearn.pipeline import Pipeline as SamplingPipeline
from imblearn.under_sampling import RandomUnderSampler
from joblib import parallel_config
from numpy.testing import assert_array_equal
from scipy import stats
from scipy.spatial.distance import cdist
from sklearn import config_context, neighbors
from sklearn.decomposition import PCA
from sklearn.exceptions import FitFailedWarning
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.inspection import permutation_importance
from sklearn.metrics import accuracy_score, make_scorer
from sklearn.model_selection import GridSearchCV, GroupKFold, RandomizedSearchCV, cross_val_score
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator

from nearkin import (
    KNeighborsClassifier,
    KNeighborsRegressor,
    KNeighborsTransformer,
    NearkinError,
    NeighborsSearchCV,
    PValueSelector,
)
from nearkin.search import up_to

RNG = np.random.default_rng(0)
# Few distinct values, so that nearly every k-th distance is a tie.
X = RNG.integers(4, size=(90, 3)).astype(float)
NUMBERS = X @ [1.0, 0.5, 0.0] + RNG.normal(size=90)
LABELS = np.array(["ash", "birch", "cedar"])[np.digitize(NUMBERS, [1.5, 3.5])]
WEIGHTS = RNG.choice([0.0, 0.3, 1.0, 2.7], size=90)
KS = {"n_neighbors": [4, 1, 11]}
STEP_KS = {"knn__n_neighbors": [4, 1, 11]}


def by_rank(distances):
    return np.broadcast_to(1 / np.arange(1, distances.shape[1] + 1), distances.shape)


VOTES = {**KS, "weights": ["uniform", "distance", "gaussian", by_rank], "ties": ["first", "fair"]}


def scaled():
    return Pipeline([("scale", StandardScaler()), ("knn", KNeighborsClassifier())])


def assert_same_results(ours, expected):
    assert ours.cv_results_.keys() == expected.cv_results_.keys()
    assert ours.cv_results_["params"] == expected.cv_results_["params"]
    for name, column in expected.cv_results_.items():
        if "_test_" in name or "_train_" in name:
            assert_array_equal(ours.cv_results_[name], column, err_msg=name)
    for name in ("best_index_", "best_params_", "best_score_", "n_splits_", "multimetric_"):
        assert getattr(ours, name, None) == getattr(expected, name, None)


def compare(estimator, grid, X=X, y=LABELS, params=None, **options):
    options = {"cv": 2, "error_score": "raise", **options}
    ours, expected = (
        search(estimator, grid, **options).fit(X, y, **params or {})
        for search in (NeighborsSearchCV, GridSearchCV)
    )
    assert_same_results(ours, expected)
    if ours.refit:
        assert_array_equal(ours.predict(X), expected.predict(X))
    return ours


@pytest.fixture
def searches(monkeypatch):
    """The k of each search that is made."""
    made = []

    def recorded(index, queries, k, filters):
        made.append(k)
        return up_to(index, queries, k, filters)

    monkeypatch.setattr("nearkin.learn.neighbors.up_to", recorded)
    return made


def test_every_vote_and_tie_rule_for_classes():
    options = {"scoring": ["accuracy", "neg_log_loss"], "refit": "neg_log_loss"}
    ours = compare(KNeighborsClassifier(), VOTES, params={"sample_weight": WEIGHTS}, **options)
    assert list(ours.scorer_) == ["accuracy", "neg_log_loss"]


@pytest.mark.parametrize("y", [NUMBERS, np.column_stack([NUMBERS, -(NUMBERS**2)])])
def test_every_vote_and_tie_rule_for_numbers(y):
    params = {"sample_weight": WEIGHTS}
    compare(KNeighborsRegressor(), VOTES, y=y, params=params, return_train_score=True)


def test_several_outputs_of_classes():
    y = np.column_stack([NUMBERS > 2, X[:, 2] > 1]).astype(int)
    compare(KNeighborsClassifier(ties="fair"), KS, y=y, scoring="f1_macro")


def test_class_weights_even_those_that_remove_a_class():
    grid = {**KS, "class_weight": [None, "balanced", {"ash": 3.0}, {"birch": 0.0}]}
    compare(KNeighborsClassifier(), grid, scoring="balanced_accuracy")


def test_a_list_of_grids_and_groups():
    grids = [{**KS, "p": [1, 3]}, {"weights": ["gaussian"], "bandwidth": [0.2, 2.0]}, {}]
    compare(KNeighborsClassifier(), grids, params={"groups": np.arange(90) % 7}, cv=GroupKFold(3))


def test_precomputed_distances():
    compare(KNeighborsClassifier(metric="precomputed"), KS, X=cdist(X, X))
    with pytest.raises(NearkinError, match="must be square"):
        NeighborsSearchCV(KNeighborsClassifier(metric="precomputed"), KS).fit(X, LABELS)


def test_a_scorer_may_ask_anything_and_refit_may_choose():
    def scorer(model, X, y):
        # This one shuffles a copy of the rows in place, between calls.
        importance = permutation_importance(model, X, y, n_repeats=2, random_state=0)
        return {
            "importance": importance.importances_mean[0],
            "reach": model[-1].kneighbors(model[:-1].transform(X))[0].mean(),
            "k": model.get_params()["knn__n_neighbors"],
        }

    ours = compare(scaled(), STEP_KS, scoring=scorer, refit=lambda r: r["mean_test_k"].argmin())
    assert ours.best_params_ == {"knn__n_neighbors": 1}


def test_a_random_sample_of_settings():
    grid = {"n_neighbors": stats.randint(1, 20), "weights": ["uniform", "distance"], "p": [1, 2]}
    ours, expected = (
        search(KNeighborsClassifier(), grid, n_iter=8, random_state=3, cv=2).fit(X, LABELS)
        for search in (NeighborsSearchCV, RandomizedSearchCV)
    )
    assert_same_results(ours, expected)


def test_steps_swapped_in_the_grid():
    grids = [
        {**STEP_KS, "scale": [MinMaxScaler(copy=False), "passthrough", PValueSelector()]},
        {**STEP_KS, "scale": [PCA()], "scale__n_components": [1, 2]},
        {**STEP_KS, "knn": [KNeighborsClassifier(p=1), KNeighborsClassifier(ties="fair")]},
        {"knn": [DecisionTreeClassifier(random_state=0)], "knn__max_depth": [1, 3]},
    ]
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    ours = compare(scaled(), grids, X=frame, y=pd.Series(LABELS), return_train_score=True)
    assert ours.feature_names_in_.tolist() == ["a", "b", "c"]


def test_text_where_one_and_one_point_zero_differ():
    texts = [f"a{a:.0f} b{b:.0f} c{c:.0f} own{i}" for i, (a, b, c) in enumerate(X)]
    model = Pipeline([("terms", TfidfVectorizer()), ("knn", KNeighborsClassifier(metric="cosine"))])
    compare(model, {**STEP_KS, "terms__max_df": [1, 1.0]}, X=texts)


def test_a_pipeline_that_resamples():
    steps = [("sample", RandomUnderSampler(random_state=0)), *scaled().steps]
    compare(SamplingPipeline(steps), STEP_KS, return_train_score=True)


def test_sample_weights_reach_the_last_step_with_and_without_routing():
    compare(scaled(), STEP_KS, params={"knn__sample_weight": WEIGHTS})
    with config_context(enable_metadata_routing=True):
        model = scaled()
        model["scale"].set_fit_request(sample_weight=False)
        model["knn"].set_fit_request(sample_weight=True)
        scorer = make_scorer(accuracy_score).set_score_request(sample_weight=True)
        compare(model, STEP_KS, params={"sample_weight": WEIGHTS}, scoring=scorer)


def test_folds_in_parallel():
    options = {"estimator": scaled(), "param_grid": STEP_KS, "cv": 3}
    with parallel_config("threading"):
        ours = NeighborsSearchCV(**options, n_jobs=2).fit(X, LABELS)
    assert_same_results(ours, GridSearchCV(**options).fit(X, LABELS))


def test_one_search_for_each_fold_and_metric(searches):
    grid = {
        **KS,
        "weights": ["uniform", "gaussian"],
        "class_weight": [None, "balanced"],
        "metric": ["euclidean", "manhattan"],
    }
    NeighborsSearchCV(KNeighborsClassifier(), grid, cv=3).fit(X, LABELS)
    assert searches == [11] * 6


def test_earlier_steps_run_once_for_each_fold_and_setting_of_theirs(searches):
    sizes = []

    def multiply(X, by):
        sizes.append(len(X))
        return X * by

    model = Pipeline([("multiply", FunctionTransformer(multiply)), *scaled().steps])
    grid = {**STEP_KS, "knn__p": [1, 2], "multiply__kw_args": [{"by": 1}, {"by": 2}]}
    NeighborsSearchCV(model, grid, cv=3, refit=False).fit(X, LABELS)
    assert sizes == [60, 30] * 6
    assert searches == [11] * 12


@pytest.mark.parametrize("scoring", ["accuracy", ["accuracy", "f1_macro"]])
def test_a_setting_that_fails_spoils_no_other(scoring):
    grids = [
        {"knn__n_neighbors": [3, 0, 500, 7, "many"], "knn__weights": ["distance", "heavy"]},
        {"scale__with_mean": ["perhaps"]},
    ]
    options = {"scoring": scoring, "refit": False, "error_score": -1.0, "return_train_score": True}
    with warnings.catch_warnings(action="ignore"):
        compare(scaled(), grids, **options)
    with warnings.catch_warnings(record=True, action="always") as caught:
        NeighborsSearchCV(scaled(), grids, cv=2, **options).fit(X, LABELS)
    assert "only 45 rows to choose from" in str(caught[0].message)
    assert caught[-1].category is FitFailedWarning
    assert "16 fits failed out of 22" in str(caught[-1].message)


def test_a_graph_too_short_for_the_largest_k_serves_the_others():
    steps = [
        ("graph", KNeighborsTransformer(n_neighbors=6)),
        ("knn", KNeighborsClassifier(metric="precomputed")),
    ]
    with warnings.catch_warnings(action="ignore"):
        ours = compare(Pipeline(steps), STEP_KS, error_score=-1.0)
    assert (ours.cv_results_["mean_test_score"] > 0).tolist() == [True, True, False]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"estimator": neighbors.KNeighborsClassifier()}, "sklearn.* cannot share its searches"),
        ({"param_grid": {"k": [1]}}, "Invalid parameter 'k'"),
        ({"param_grid": {"n_neighbors": 3}}, "needs to be a list"),
        ({"param_grid": []}, "no settings"),
        ({"param_grid": {"n_neighbors": [0]}}, "All the 5 fits failed"),
        ({"param_grid": {"n_neighbors": [500]}, "error_score": "raise"}, "Lower n_neighbors"),
        ({"n_iter": 0}, "n_iter=0 is not valid"),
        ({"cv": []}, "no splits"),
        ({"scoring": ["accuracy", "f1_macro"]}, "refit must be set"),
    ],
)
def test_refusals(options, message):
    search = NeighborsSearchCV(**{"estimator": KNeighborsClassifier(), "param_grid": KS, **options})
    with pytest.raises(NearkinError, match=message):
        search.fit(X, LABELS)


def test_it_nests_and_pickles():
    ours, expected = (
        search(scaled(), STEP_KS, cv=2) for search in (NeighborsSearchCV, GridSearchCV)
    )
    assert_array_equal(*(cross_val_score(search, X, LABELS, cv=2) for search in (ours, expected)))
    loaded = pickle.loads(pickle.dumps(ours.fit(X, LABELS)))
    assert_array_equal(loaded.predict_proba(X), expected.fit(X, LABELS).predict_proba(X))


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks():
    grid = {"n_neighbors": [1, 2]}
    check_estimator(NeighborsSearchCV(KNeighborsRegressor(), grid, cv=2, error_score="raise"))


@pytest.mark.parametrize("changed", [None, lambda: None], ids=["gone", "other arguments"])
@pytest.mark.parametrize(
    "method",
    [
        "_validate_params",
        "_get_scorers",
        "_get_routed_params_for_fit",
        "_format_results",
        "_check_refit_for_multimetric",
    ],
)
def test_a_change_to_scikit_learns_private_methods_costs_only_time(monkeypatch, method, changed):
    def search():
        folds = GroupKFold(2).split(X, groups=np.arange(90) % 4)
        options = {"scoring": ["accuracy", "f1_macro"], "refit": "accuracy", "random_state": 0}
        search = NeighborsSearchCV(KNeighborsClassifier(), (KS,), cv=folds, n_iter=2, **options)
        return search.fit(X, LABELS, sample_weight=WEIGHTS)

    expected = search()
    monkeypatch.setattr(NeighborsSearchCV, method, changed)
    with pytest.warns(UserWarning, match="The results are the same, but slower"):
        ours = search()
    assert_same_results(ours, expected)
    assert ours.score(X, LABELS) == expected.score(X, LABELS)
