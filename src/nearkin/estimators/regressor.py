"""`KNeighborsRegressor`, and what it shares with the regressor by radius."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import RegressorMixin
from sklearn.utils import check_array

from nearkin.estimators.calls import answering, editing, scoring
from nearkin.estimators.voting import SupervisedEstimator, VotingEstimator, are_draws
from nearkin.learn.arrays import Floats
from nearkin.learn.checks import refusing
from nearkin.learn.tasks import Regression, Task


class Regressor(RegressorMixin, SupervisedEstimator):
    """Numbers in, and their weighted means out, whichever rows vote."""

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        check_input: bool | None = None,
    ) -> Self:
        """Store the rows with their targets.

        Parameters
        ----------
        X : array-like, sparse matrix, tensor or index of shape (n_rows, n_features)
            The rows to store. With `metric="precomputed"`, the distances among them.
        y : array-like of shape (n_rows,) or (n_rows, n_outputs)
            The targets: finite numbers.
        sample_weight : array-like of shape (n_rows,), optional
            Multiplies each row's vote. A row of weight 0 is nobody's neighbour.
        check_input : bool, optional
            Only for scikit-learn's bagging. If it is given, integer weights are numbers of copies.

        Returns
        -------
        self
            The fitted estimator.
        """
        X, y, weights = self._training_data(X, y, sample_weight)
        self._target_shape = y.shape[1:]
        self._store(X, _outputs_of(y), weights, drawn=are_draws(sample_weight, check_input))
        return self

    @editing
    def partial_fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Store more rows. The result is that of one `fit` on all the rows so far.

        Parameters
        ----------
        X : array-like, sparse matrix or tensor of shape (n_rows, n_features)
            The new rows. They are numbered on from those already fitted.
        y : array-like of shape (n_rows,) or (n_rows, n_outputs)
            Their targets.
        sample_weight : array-like of shape (n_rows,), optional
            Multiplies each row's vote. A row of weight 0 is nobody's neighbour.

        Returns
        -------
        self
            The fitted estimator.
        """
        if not self.__sklearn_is_fitted__():
            return self.fit(X, y, sample_weight)
        X, y, weights = self._training_data(X, y, sample_weight, more=True)
        self._store_more(X, _outputs_of(y), weights)
        return self

    score = scoring(RegressorMixin.score)

    @answering
    def predict(self, X: Any) -> Floats:
        """Predict the weighted mean of the targets of each query's neighbours.

        Parameters
        ----------
        X : array-like, sparse matrix or tensor of shape (n_queries, n_features), or None
            The queries. With None they are the fitted rows, and none is its own neighbour.

        Returns
        -------
        ndarray of shape (n_queries,) or (n_queries, n_outputs)
            The predictions.
        """
        batches = list(map(np.column_stack, self._values(X)))
        return np.concatenate(batches).reshape(-1, *self._target_shape)

    def _tasks(self) -> list[tuple[Task, tuple[float, ...] | None]]:
        return [(Regression(), None)] * len(self._outputs)


class KNeighborsRegressor(Regressor, VotingEstimator):
    """Predict numbers as the weighted mean of the nearest rows' targets.

    Parameters
    ----------
    n_neighbors : int, default=5
        How many rows vote.
    weights : "uniform", "distance", "gaussian" or callable, default="uniform"
        A row at distance d counts 1, 1/d or exp(-(d/h)²/2). Under "distance", exact matches take
        the whole vote. A function maps an array of distances to as many weights. None is "uniform".
    bandwidth : float, default=0.5
        The Gaussian's h, as a multiple of the query's k-th distance.
    ties : {"first", "fair"}, default="first"
        "first" takes the first rows of a tie at the k-th distance. "fair" shares the places left
        among the whole tie: the order of the rows then changes no prediction.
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
    >>> model = KNeighborsRegressor(2).fit([[0.0], [1.0], [5.0]], [10, 20, 60])
    >>> model.predict([[4.0]])
    array([40.])
    """


def _outputs_of(y: NDArray[Any]) -> list[Floats]:
    with refusing("Give y as finite numbers, or use KNeighborsClassifier for labels."):
        numbers = check_array(y, dtype=np.float64, ensure_2d=False, input_name="y")
    return list(numbers.reshape(len(numbers), -1).T)
