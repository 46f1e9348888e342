"""`RadiusNeighborsClassifier` and `RadiusNeighborsRegressor`: every row within reach votes."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nearkin.errors import NearkinError, listing
from nearkin.estimators.classifier import Classifier
from nearkin.estimators.radius import RadiusEstimator, Ragged, ragged
from nearkin.estimators.regressor import Regressor
from nearkin.estimators.voting import SupervisedEstimator, whole_vote
from nearkin.learn.arrays import Floats
from nearkin.learn.checks import check_plain_weights, refusing
from nearkin.learn.voting import VoteName
from nearkin.search import NeighborTable


@dataclass(repr=False, eq=False)
class _RadiusVoting(SupervisedEstimator, RadiusEstimator):
    radius: float = 1.0
    _: KW_ONLY
    weights: Literal["uniform", "distance"] | Callable[[Ragged], Any] | None = "uniform"

    def _check_parameters(self) -> None:
        check_plain_weights(self.weights)
        super()._check_parameters()

    def _votes(self, X: Any) -> Iterator[list[Floats]]:
        """As `_values`, with NaN for a query that has no row within the radius."""
        self._check_fitted()
        check_plain_weights(self.weights)
        outputs = self._voters("first")
        for table in self._batches_within(X):
            weights = self._weights_in(table)
            yield [whole_vote(each, table, weights) for each in outputs]

    def _weights_in(self, table: NeighborTable) -> VoteName | Floats:
        if not callable(self.weights):
            return self.weights or "uniform"
        given = self.weights(ragged(table.distances, table.offsets))
        with refusing("Have the weights function return a number for each distance.", TypeError):
            if not np.array_equal(list(map(len, given)), np.diff(table.offsets)):
                raise ValueError("The weights are not laid out as the distances are.")
            return np.concatenate(list(given)).astype(np.float64)


@dataclass(repr=False, eq=False, kw_only=True)
class RadiusNeighborsClassifier(Classifier, _RadiusVoting):
    """Predict classes by a vote of all the rows within a radius.

    Parameters
    ----------
    radius : float, default=1.0
        The distance of the farthest row that may vote.
    weights : "uniform", "distance" or callable, default="uniform"
        A row at distance d counts 1 or 1/d. Under "distance", exact matches take the whole vote.
        A function gets an object array, with an array of distances for each query, and returns
        weights laid out alike. None is "uniform".
    outlier_label : label, list of labels or "most_frequent", optional
        The answer for a query with no row within the radius; a list has one for each output. A
        label that is not among `classes_` comes with probabilities of 0. By default, such a query
        is refused.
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
    classes_ : ndarray, or a list with one for each output
        The sorted labels, which name the columns of `predict_proba`.
    outlier_label_ : list or None
        For each output, the label that `outlier_label` comes to.
    outputs_2d_ : bool
        Whether there are several outputs.

    Examples
    --------
    >>> model = RadiusNeighborsClassifier(2, outlier_label="most_frequent")
    >>> model.fit([[0], [1], [9]], ["low", "low", "high"]).predict([[8], [50]])
    array(['high', 'low'], dtype='<U4')
    """

    outlier_label: Any = None

    # Given weights, `check_estimator` asks about rows beyond any default radius.
    def fit(self, X: Any, y: ArrayLike) -> Self:  # type: ignore[override]
        """Store the rows with their labels.

        Parameters
        ----------
        X : array-like, sparse matrix, tensor or index of shape (n_rows, n_features)
            The rows to store. With `metric="precomputed"`, the distances among them.
        y : array-like of shape (n_rows,) or (n_rows, n_outputs)
            The labels: strings or whole numbers.

        Returns
        -------
        self
            The fitted estimator.
        """
        return super().fit(X, y)

    def _weigh_classes(self, labels: list[NDArray[Any]]) -> None:
        super()._weigh_classes(labels)
        with self._unfitted_on_error():
            self.outlier_label_ = self._outlier_labels()

    def _outlier_labels(self) -> list[Any] | None:
        asked, labels = self.outlier_label, self._labels
        if asked is None:
            return None
        if isinstance(asked, str) and asked == "most_frequent":
            totals = (np.bincount(codes, self._row_weights) for codes in self._outputs)
            return [names[each.argmax()] for names, each in zip(labels, totals, strict=True)]
        is_one = isinstance(asked, str) or not np.iterable(asked)
        chosen = [asked] * len(labels) if is_one else list(asked)
        if len(chosen) != len(labels) or not all(map(_is_like, chosen, labels)):
            raise NearkinError(
                f"outlier_label={asked!r} does not suit y. Give one label like "
                f"{listing(labels[0][:3].tolist())}, a list with one for each output, or "
                "'most_frequent'."
            )
        return chosen

    def _values(self, X: Any) -> Iterator[list[Floats]]:
        start = 0
        for outputs in self._votes(X):
            if len(alone := np.flatnonzero(np.isnan(outputs[0][:, 0]))):
                if self.outlier_label_ is None:
                    raise NearkinError(
                        f"No neighbors found within radius={self.radius} of query "
                        f"{start + alone[0]:,}. Raise radius, or give an outlier_label."
                    )
                each_output = zip(outputs, self._labels, self.outlier_label_, strict=True)
                for shares, names, label in each_output:
                    shares[alone] = _certainly(label, names)
            start += len(outputs[0])
            yield outputs

    def _decided(self, output: int, shares: Floats) -> NDArray[Any]:
        labels, answered = super()._decided(output, shares), shares.any(axis=1)
        if self.outlier_label_ is None or answered.all():
            return labels
        return np.where(answered, labels, self.outlier_label_[output])


class RadiusNeighborsRegressor(Regressor, _RadiusVoting):
    """Predict numbers as the weighted mean of the targets of all the rows within a radius.

    A query with no such row gets NaN, with a warning.

    Parameters
    ----------
    radius : float, default=1.0
        The distance of the farthest row that may vote.
    weights : "uniform", "distance" or callable, default="uniform"
        A row at distance d counts 1 or 1/d. Under "distance", exact matches take the whole vote.
        A function gets an object array, with an array of distances for each query, and returns
        weights laid out alike. None is "uniform".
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

    Examples
    --------
    >>> RadiusNeighborsRegressor(2).fit([[0.0], [1.0], [5.0]], [10, 20, 60]).predict([[0.5]])
    array([15.])
    """

    def _values(self, X: Any) -> Iterator[list[Floats]]:
        alone = 0
        for outputs in self._votes(X):
            alone += int(np.isnan(outputs[0]).sum())
            yield outputs
        if alone:
            warnings.warn(
                f"One or more samples have no neighbors within radius={self.radius}, so "
                f"{alone:,} of the predictions are NaN. Raise radius to reach them.",
                stacklevel=4,
            )


def _is_like(label: Any, names: NDArray[Any]) -> bool:
    """Whether a label can stand among these without changing what kind of thing they are."""
    if np.ndim(label) or isinstance(label, str) != isinstance(names[0], str):
        return False
    return np.append(names, label).dtype.kind == names.dtype.kind


def _certainly(label: Any, names: NDArray[Any]) -> NDArray[np.bool_]:
    """The probabilities that stand for an outlier's label."""
    if not (shares := names == label).any():
        warnings.warn(
            f"Outlier label {label} is not in training classes, so a query with no neighbours has "
            "a probability of 0 for each.",
            stacklevel=2,
        )
    return shares
