"""The two reference workflows, step by step, against figures from scikit-learn and statsmodels."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import neighbors
from sklearn.datasets import load_files
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import f1_score
from sklearn.model_selection import GroupKFold, ShuffleSplit, cross_val_score, train_test_split
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from nearkin import CorrelationSelector, KNeighborsClassifier, NeighborsSearchCV, PValueSelector

FOLDS = GroupKFold(5, shuffle=True, random_state=0)


def scaled(k):
    return Pipeline([("scale", StandardScaler()), ("knn", KNeighborsClassifier(k))])


@pytest.fixture(scope="module")
def wine(wine_files):
    X = pd.concat([pd.read_csv(path, sep=";") for path in wine_files], ignore_index=True)
    quality = X.pop("quality")
    grades = np.array(["bad", "medium", "good"])[np.digitize(quality, [5, 7])]
    codes = np.unique(grades, return_inverse=True)[1]
    return SimpleNamespace(
        X=X,
        quality=quality,
        grades=grades,
        copies=X.groupby(list(X)).ngroup().to_numpy(),
        fifth=train_test_split(X, grades, test_size=0.2, random_state=0),
        by_p_value=PValueSelector(alpha=0.10, test="ols").fit(X, codes),
        by_correlation=CorrelationSelector(threshold=0.10).fit(X, quality),
    )


class TestWineRecipe:
    def test_the_classes(self, wine):
        assert np.unique(wine.grades, return_counts=True)[1].tolist() == [246, 1277, 4974]

    def test_the_strongest_correlations(self, wine):
        measures = wine.by_correlation.correlations_
        strongest = sorted(measures, key=measures.get, reverse=True)[:3]
        assert strongest == ["alcohol", "density", "volatile acidity"]

    def test_one_neighbour(self, wine):
        X, Q, y, truth = wine.fifth
        predictions = scaled(1).fit(X, y).predict(Q)
        assert ((predictions == truth).sum(), len(truth)) == (1073, 1300)
        assert f1_score(truth, predictions, average=None).round(2).tolist() == [0.24, 0.66, 0.89]

    @pytest.mark.parametrize("engine", ["auto", "torch"])
    def test_one_neighbour_from_tensors(self, wine, torch, engine):
        X, Q, y, truth = wine.fifth
        scaler, classes = StandardScaler().fit(X), np.unique(y)
        rows, queries = (torch.tensor(np.asarray(scaler.transform(each))) for each in (X, Q))
        model = KNeighborsClassifier(1, engine=engine).fit(
            rows, torch.tensor(classes.searchsorted(y))
        )
        assert (model.predict(queries) == torch.tensor(classes.searchsorted(truth))).sum() == 1073

    def test_one_to_ten_neighbours(self, wine):
        split = ShuffleSplit(1, test_size=0.2, random_state=0)
        search = NeighborsSearchCV(scaled(1), {"knn__n_neighbors": range(1, 11)}, cv=split)
        right = search.fit(wine.X, wine.grades).cv_results_["mean_test_score"] * 1300
        # These are scikit-learn's counts. It breaks a tie at the k-th distance in its own way.
        expected = [1073, 1003, 1046, 1044, 1058, 1057, 1065, 1045, 1048, 1038]
        assert_allclose(right.round(), expected, atol=1)

    def test_backward_elimination(self, wine):
        assert [(name, round(p, 6)) for name, p in wine.by_p_value.dropped_] == [
            ("citric acid", 0.659418),
            ("free sulfur dioxide", 0.407994),
            ("chlorides", 0.169499),
        ]

    @pytest.mark.parametrize("target", ["auto", "numbers"])
    def test_the_correlation_threshold(self, wine, target):
        selector = CorrelationSelector(0.10, target=target).fit(wine.X, wine.quality)
        kept = selector.get_feature_names_out().tolist()
        assert kept == ["volatile acidity", "chlorides", "density", "alcohol"]

    def test_both_subsets_unscaled(self, wine):
        def right(selector):
            columns = selector.transform(wine.X)
            X, Q, y, truth = train_test_split(columns, wine.grades, test_size=0.25, random_state=42)
            assert (len(truth), np.mean(truth == "medium").round(4)) == (1625, 0.7748)
            return (KNeighborsClassifier(1).fit(X, y).predict(Q) == truth).sum()

        assert right(wine.by_p_value) == 1247
        assert right(wine.by_correlation) in (1245, 1246)


class TestHowTheWineRecipeMisleads:
    """Figures on grouped folds move by a few thousandths with the draw of the folds."""

    def test_copies_leak_and_hide_a_score_below_the_baseline(self, wine):
        assert len(wine.X) - len(set(wine.copies)) == 1179
        X, Q, y, truth = wine.fifth
        model = scaled(1).fit(X, y)
        has_twin = model["knn"].kneighbors(model["scale"].transform(Q))[0][:, 0] == 0
        right = model.predict(Q) == truth
        assert has_twin.sum() == right[has_twin].sum() == 369
        assert right[~has_twin].mean().round(4) == 0.7562
        assert np.mean(truth[~has_twin] == "medium").round(4) == 0.7691
        assert np.mean(wine.grades == "medium").round(4) == 0.7656

    def test_with_copies_in_one_fold_the_best_k_is_large(self, wine):
        grid = {"knn__weights": ["uniform", "distance"], "knn__n_neighbors": [1, 5, 50]}
        search = NeighborsSearchCV(scaled(1), grid, cv=FOLDS)
        scores = search.fit(wine.X, wine.grades, groups=wine.copies).cv_results_["mean_test_score"]
        assert_allclose(scores[[0, -2, -1]], [0.747, 0.794, 0.800], atol=0.008)
        assert search.best_params_ == {"knn__n_neighbors": 50, "knn__weights": "distance"}

    def test_on_equal_folds_the_eight_columns_lose_nothing(self, wine):
        subsets = wine.X, wine.by_p_value.transform(wine.X), wine.by_correlation.transform(wine.X)
        scores = [
            cross_val_score(scaled(1), X, wine.grades, groups=wine.copies, cv=FOLDS).mean()
            for X in subsets
        ]
        assert_allclose(scores, [0.747, 0.745, 0.717], atol=0.008)

    def test_the_likelihood_ratio_keeps_what_label_codes_drop(self, wine):
        name = "free sulfur dioxide"
        assert name in PValueSelector().fit(wine.X, wine.grades).get_feature_names_out()
        # With the rest as one group and alpha at 0, it is dropped, and so shows its p-value.
        groups = np.where(wine.X.columns == name, name, "the rest")
        drops = PValueSelector(0, groups=groups).fit(wine.X, wine.grades).dropped_
        assert drops == [(name, pytest.approx(5e-12, abs=0.5e-12))]


@pytest.fixture(scope="module")
def posts(newsgroups):
    train, test = (
        load_files(newsgroups / f"20news-bydate-{part}", encoding="latin-1")
        for part in ("train", "test")
    )
    terms = TfidfVectorizer(max_features=10_000)
    return terms.fit_transform(train.data), train.target, terms.transform(test.data), test.target


class TestNewsgroups:
    def test_five_neighbours_by_cosine(self, posts):
        X, y, Q, truth = posts
        assert (X.shape, Q.shape) == ((11_314, 10_000), (7_532, 10_000))
        assert 0.638 <= KNeighborsClassifier(5, metric="cosine").fit(X, y).score(Q, truth) <= 0.640

    @pytest.mark.parametrize("n_iter", [None, 60])
    def test_the_search_picks_one_neighbour_on_a_flattering_split(self, posts, n_iter):
        X, y, Q, truth = posts
        search = NeighborsSearchCV(
            KNeighborsClassifier(),
            {"n_neighbors": range(1, 50), "metric": ["euclidean", "cosine"]},
            cv=ShuffleSplit(1, test_size=0.1, random_state=42),
            n_iter=n_iter,
            random_state=0,
        ).fit(X, y)
        assert search.best_params_["n_neighbors"] == 1
        assert search.best_score_ == pytest.approx(0.82, abs=0.005)
        # Terms tie for the last places in the vocabulary, and the processor's sort settles which
        # get in. That moves the score in its fourth place, for scikit-learn too.
        peer = neighbors.KNeighborsClassifier(**search.best_params_).fit(X, y)
        assert search.score(Q, truth) == peer.score(Q, truth) == pytest.approx(0.6395, abs=0.001)
