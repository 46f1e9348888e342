"""`LocalOutlierFactor`."""

import warnings
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import OutlierMixin
from sklearn.utils.metaestimators import available_if

from nearkin.errors import NearkinError
from nearkin.estimators.base import NeighborsEstimator
from nearkin.estimators.calls import answering
from nearkin.learn.arrays import Floats, Ints
from nearkin.learn.checks import check_parameters
from nearkin.search import Searchable

# These three are scikit-learn's, as its scores and its warning depend on them.
_AUTO_OFFSET = -1.5
_LEAST_REACH = 1e-10
_FACTOR_BESIDE_COPIES = 1e7


def _needs(*, novelty: bool) -> Callable[[Any], Any]:
    """A method that exists only under one setting of `novelty`."""

    def is_set(estimator: Any) -> bool:
        if bool(estimator.novelty) != novelty:
            judged = "new rows" if novelty else "the fitted rows"
            raise AttributeError(f"This method judges {judged}. Set novelty={novelty} to use it.")
        return True

    return available_if(is_set)


@dataclass(repr=False, eq=False)
class LocalOutlierFactor(OutlierMixin, NeighborsEstimator):
    """Find the rows whose surroundings are much emptier than their neighbours' are.

    A row's factor is its neighbours' mean density over its own: about 1 inside a cluster, and
    more outside. Scores are minus the factor, so that lower is odder.

    Parameters
    ----------
    n_neighbors : int, default=20
        How many rows make up the surroundings. With fewer other rows than that, all of them.
    contamination : "auto" or float, default="auto"
        The share of the fitted rows to call outliers, up to 0.5. "auto" calls those with a factor
        above 1.5.
    novelty : bool, default=False
        If false, `fit_predict` judges the fitted rows. If true, `predict`, `decision_function` and
        `score_samples` judge new ones.
    metric : str or callable, default="minkowski"
        Any of scikit-learn's names, "precomputed", or a function of two rows.
    p : float, default=2
        The Minkowski power: 1 is Manhattan and 2 is Euclidean.
    metric_params : dict, optional
        Keyword arguments for the metric.
    n_jobs : int, optional
        The number of threads. By default all cores.
    engine : str, default="auto"
        How to search, as in `Index`. It changes no answer.
    device : str or torch.device, optional
        Where to search, such as "cuda". By default, where `X` is. It changes no answer.
    algorithm : str, default="auto"
        Accepted for scikit-learn's sake, and ignored.
    leaf_size : int, default=30
        Accepted for scikit-learn's sake, and ignored.

    Attributes
    ----------
    negative_outlier_factor_ : ndarray of shape (n_rows,)
        The fitted rows' scores.
    offset_ : float
        The score below which a row is an outlier.
    n_neighbors_ : int
        The number of neighbours used.

    Examples
    --------
    >>> LocalOutlierFactor(2).fit_predict([[0.0], [1.0], [2.0], [30.0]])
    array([ 1,  1,  1, -1])
    """

    n_neighbors: int = 20
    _: KW_ONLY
    contamination: float | Literal["auto"] = "auto"
    novelty: bool = False

    def fit(self, X: Any, y: Any = None) -> Self:
        """Store the rows, and score each among the others.

        Parameters
        ----------
        X : array-like, sparse matrix, tensor or index of shape (n_rows, n_features)
            The rows. With `metric="precomputed"`, the distances among them.
        y : object, optional
            Ignored.

        Returns
        -------
        self
            The fitted estimator.
        """
        check_parameters(n_neighbors=self.n_neighbors, contamination=self.contamination)
        X = self._begin_fit(X)
        self.n_neighbors_ = self._usable_k(len(X) if isinstance(X, Searchable) else X.shape[0])
        self._finish_fit(X)
        with self._unfitted_on_error():
            distances, rows = self._surroundings(None)
        self._reaches = distances[:, -1].copy()
        self._densities = self._densities_of(distances, rows)
        self.negative_outlier_factor_ = scores = self._scores(self._densities, rows)
        if not self.novelty and scores.min() < -_FACTOR_BESIDE_COPIES:
            warnings.warn(
                "Duplicate values are making the factors of the rows near them huge. "
                "Raise n_neighbors above the number of copies, or drop the copies.",
                stacklevel=2,
            )
        share = self.contamination
        self.offset_ = _AUTO_OFFSET if share == "auto" else np.percentile(scores, 100 * share)
        return self

    @_needs(novelty=False)
    def fit_predict(self, X: Any, y: Any = None) -> Ints:
        """Fit, and say which of the rows are outliers. It needs `novelty=False`.

        Parameters
        ----------
        X : array-like, sparse matrix, tensor or index of shape (n_rows, n_features)
            The rows. With `metric="precomputed"`, the distances among them.
        y : object, optional
            Ignored.

        Returns
        -------
        ndarray of shape (n_rows,)
            -1 for an outlier, and 1 for any other row.
        """
        return self.fit(X)._verdicts(None)

    @_needs(novelty=True)
    def predict(self, X: Any = None) -> Ints:
        """Say which new rows are outliers. It needs `novelty=True`.

        Parameters
        ----------
        X : array-like, sparse matrix or tensor of shape (n_queries, n_features), or None
            The queries. With None they are the fitted rows, and none is its own neighbour.

        Returns
        -------
        ndarray of shape (n_queries,)
            -1 for an outlier, and 1 for any other row.
        """
        return self._verdicts(X)

    @_needs(novelty=True)
    def decision_function(self, X: Any) -> Floats:
        """`score_samples` less `offset_`. It needs `novelty=True`.

        Parameters
        ----------
        X : array-like, sparse matrix or tensor of shape (n_queries, n_features), or None
            The queries. With None they are the fitted rows, and none is its own neighbour.

        Returns
        -------
        ndarray of shape (n_queries,)
            Negative for an outlier.
        """
        return self.score_samples(X) - self.offset_

    @_needs(novelty=True)
    @answering
    def score_samples(self, X: Any) -> Floats:
        """Minus the factor of each new row. It needs `novelty=True`.

        Parameters
        ----------
        X : array-like, sparse matrix or tensor of shape (n_queries, n_features), or None
            The queries. With None they are the fitted rows, and none is its own neighbour.

        Returns
        -------
        ndarray of shape (n_queries,)
            About -1 inside a cluster, and lower outside.
        """
        return self._scored(X)

    @answering
    def _verdicts(self, X: Any) -> Ints:
        return np.where(self._scored(X) < self.offset_, -1, 1)

    def _scored(self, X: Any) -> Floats:
        self._check_fitted()
        if X is None:
            return self.negative_outlier_factor_.copy()
        distances, rows = self._surroundings(X)
        return self._scores(self._densities_of(distances, rows), rows)

    def _usable_k(self, n_rows: int) -> int:
        if n_rows < 2:
            raise NearkinError("X has 1 sample, and none to compare it with. Fit on more rows.")
        if self.n_neighbors > n_rows:
            warnings.warn(
                f"n_neighbors ({self.n_neighbors}) is greater than the number of rows "
                f"({n_rows}), so each row is compared with all the others.",
                stacklevel=3,
            )
        return min(self.n_neighbors, n_rows - 1)

    def _surroundings(self, X: Any) -> tuple[Floats, Ints]:
        distances, rows = self._nearest(X, self.n_neighbors_)
        if len(lost := np.flatnonzero(np.isinf(distances[:, -1]))):
            raise NearkinError(
                f"Row {lost[0]:,} has a defined distance to fewer than {self.n_neighbors_} rows, "
                "so it has no density. Fill its gaps, or drop it."
            )
        return distances, rows

    def _densities_of(self, distances: Floats, rows: Ints) -> Floats:
        """A neighbour never counts as nearer than its own k-th neighbour, which steadies this."""
        return 1 / (np.maximum(distances, self._reaches[rows]).mean(axis=1) + _LEAST_REACH)

    def _scores(self, densities: Floats, rows: Ints) -> Floats:
        return -self._densities[rows].mean(axis=1) / densities
