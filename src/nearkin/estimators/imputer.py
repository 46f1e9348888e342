"""`KNNImputer`."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.impute import MissingIndicator
from sklearn.utils import Tags
from sklearn.utils.validation import FLOAT_DTYPES, check_is_fitted, validate_data

from nearkin.errors import NearkinError
from nearkin.estimators.donors import Donors, donors_for
from nearkin.estimators.voting import weights_of, whole_vote
from nearkin.learn.arrays import Bools, Floats
from nearkin.learn.checks import check_parameters, check_plain_weights, refusing
from nearkin.learn.tasks import Regression
from nearkin.learn.voters import Voters
from nearkin.pickles import Versioned
from nearkin.search import ABSENT, Index, NeighborTable, stored_rows
from nearkin.search.tensor import off_device


@dataclass(repr=False, eq=False, kw_only=True)
class KNNImputer(Versioned, TransformerMixin, BaseEstimator):
    """Fill each gap with the mean value of the nearest rows that have one.

    Two rows are compared on the columns that both have. A row that shares none with any donor gets
    the column's mean.

    Parameters
    ----------
    missing_values : float or None, default=nan
        What marks a gap. None and `pandas.NA` mean NaN.
    n_neighbors : int, default=5
        How many rows give their value to each gap.
    weights : "uniform", "distance" or callable, default="uniform"
        A row at distance d counts 1 or 1/d. Under "distance", exact matches take the whole vote.
        A function maps an array of distances to as many weights.
    metric : "nan_euclidean", "gower" or callable, default="nan_euclidean"
        "gower" measures each column against its range. A function gets two rows and the keyword
        `missing_values`.
    copy : bool, default=True
        If false, `transform` fills a writeable array of floats in place.
    add_indicator : bool, default=False
        Whether to append, for each column that had gaps in `fit`, a column with 1 at its gaps.
    keep_empty_features : bool, default=False
        Whether a column that had no value in `fit` comes back as zeros. Otherwise it is dropped.
    n_jobs : int, optional
        The number of threads. By default all cores.

    Attributes
    ----------
    indicator_ : sklearn.impute.MissingIndicator or None
        With `add_indicator`, the record of which columns had gaps.

    Examples
    --------
    >>> KNNImputer(n_neighbors=2).fit_transform([[0, 10], [1, 20], [9, 90], [2, None]])[-1]
    array([ 2., 15.])
    """

    missing_values: Any = np.nan
    n_neighbors: int = 5
    weights: Literal["uniform", "distance"] | Callable[[Floats], ArrayLike] | None = "uniform"
    metric: str | Callable[..., float] = "nan_euclidean"
    copy: bool = True
    add_indicator: bool = False
    keep_empty_features: bool = False
    n_jobs: int | None = None

    def fit(self, X: Any, y: Any = None) -> Self:
        """Store the rows that will give their values.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The rows, which may have gaps themselves.
        y : object, optional
            Ignored.

        Returns
        -------
        self
            The fitted estimator.
        """
        self.__dict__.pop("_index", None)
        self._check_parameters()
        X, gaps = self._with_gaps(X, reset=True)
        self._held = np.ascontiguousarray(~gaps.T)
        totals = X.sum(axis=0, dtype=np.float64, where=~gaps)
        self._means = totals / np.maximum(self._held.sum(axis=1), 1)
        self.indicator_ = None
        if self.add_indicator:
            indicator = MissingIndicator(missing_values=self._marker, error_on_new=False)
            self.indicator_ = indicator.fit(X)
        keywords = {"missing_values": self.missing_values, "ensure_all_finite": "allow-nan"}
        self._index = Index(
            self._as_measured(X, gaps),
            self.metric,
            metric_params=keywords if callable(self.metric) else None,
            n_jobs=self.n_jobs,
        )
        return self

    def transform(self, X: Any) -> NDArray[Any]:
        """Fill the gaps of some rows.

        Parameters
        ----------
        X : array-like of shape (n_queries, n_features)
            The rows to fill.

        Returns
        -------
        ndarray of shape (n_queries, n_features_out)
            The filled rows, and then any indicator columns. Floats keep their precision.
        """
        check_is_fitted(self)
        self._check_parameters()
        X, gaps = self._with_gaps(X, reset=False, copy=self.copy, force_writeable=True)
        queries, usable = self._as_measured(X, gaps), self._held.any(axis=1)
        # An empty row is near to nothing, unless the caller's own metric says so.
        comparable = ~gaps.all(axis=1, keepdims=True) | callable(self.metric)
        np.copyto(X, self._means, where=gaps)
        wanted = gaps & usable & comparable
        for donors in donors_for(self._index, self._held, queries, wanted, self.n_neighbors):
            X[donors.queries, donors.column] = self._mean_of(donors)
        if self.keep_empty_features:
            X[:, ~usable] = 0
        elif not usable.all():
            X = X[:, usable]
        return X if self.indicator_ is None else np.hstack([X, gaps[:, self.indicator_.features_]])

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[Any]:
        """The names of the columns that `transform` returns.

        Parameters
        ----------
        input_features : array-like of str, optional
            The names of the columns of `X`. By default those that `fit` saw, or x0, x1 and so on.

        Returns
        -------
        ndarray of str objects
            The columns that are kept, and then any indicator columns.
        """
        check_is_fitted(self)
        names = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        kept = names[self._held.any(axis=1) | self.keep_empty_features]
        if self.indicator_ is None:
            return kept
        return np.concatenate([kept, self.indicator_.get_feature_names_out(names)])

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_index")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = math.isnan(self._marker)
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    @property
    def _marker(self) -> Any:
        return self.missing_values if isinstance(self.missing_values, Real) else np.nan

    def _check_parameters(self) -> None:
        check_plain_weights(self.weights)
        check_parameters(**self.get_params(deep=False))
        if not (callable(self.metric) or self.metric in ("nan_euclidean", "gower")):
            raise NearkinError(
                f"metric={self.metric!r} cannot pass over gaps. "
                "Make it 'nan_euclidean', 'gower' or a function."
            )

    def _with_gaps(self, X: Any, **options: Any) -> tuple[NDArray[Any], Bools]:
        """`X` as floats, and where its gaps are."""
        if issparse(X := off_device(X)):
            raise NearkinError("X is sparse, and its gaps cannot be filled. Pass X.toarray().")
        by_nan = math.isnan(self._marker)
        finite = "allow-nan" if by_nan else True
        with refusing(f"Give X as rows of numbers, with {self._marker} for each gap."):
            X = validate_data(self, X, dtype=FLOAT_DTYPES, ensure_all_finite=finite, **options)
        return X, np.isnan(X) if by_nan else np.equal(X, self._marker)

    def _as_measured(self, X: NDArray[Any], gaps: Bools) -> NDArray[Any]:
        """A copy. Our metrics know a gap as NaN, and the caller's by the caller's mark."""
        return X.copy() if callable(self.metric) else np.where(gaps, np.nan, X)

    def _mean_of(self, donors: Donors) -> Floats:
        defined = np.isfinite(donors.distances)
        table = NeighborTable.of(donors.distances, np.where(defined, donors.rows, ABSENT))
        values = stored_rows(self._index)[:, donors.column]
        voters = Voters(Regression(), values, np.broadcast_to(1.0, len(values)), "first")
        if callable(self.weights):
            weights = weights_of(np.where(defined, donors.distances, np.nan), self.weights)
            means = whole_vote(voters, table, weights[defined])
        else:
            means = whole_vote(voters, table, self.weights or "uniform")
        return np.where(defined[:, 0], means, self._means[donors.column])
