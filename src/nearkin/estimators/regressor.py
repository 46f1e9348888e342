"""`KNeighborsRegressor`."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import RegressorMixin
from sklearn.utils import check_array

from nearkin.estimators.calls import answering, editing, scoring
from nearkin.estimators.voting import VotingEstimator, are_draws
from nearkin.learn.arrays import Floats
from nearkin.learn.checks import refusing
from nearkin.learn.tasks import Regression, Task


class KNeighborsRegressor(RegressorMixin, VotingEstimator):
    """Predict numbers as the weighted mean of the nearest rows' targets.

    Parameters
    ----------
    n_neighbors, weights, bandwidth, ties
        As in `KNeighborsClassifier`.
    metric, p, metric_params, n_jobs, engine, device, algorithm, leaf_size
        As in `NearestNeighbors`.

    Examples
    --------
    >>> model = KNeighborsRegressor(2).fit([[0.0], [1.0], [5.0]], [10, 20, 60])
    >>> model.predict([[4.0]])
    array([40.])
    """

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        check_input: bool | None = None,
    ) -> Self:
        """Store the rows of `X` with their targets: a number each, or a column for each output.

        `sample_weight` multiplies a row's vote. A row of weight 0 is nobody's neighbour.
        `check_input` is for scikit-learn's bagging, whose weights are numbers of copies.
        """
        X, y, weights = self._training_data(X, y, sample_weight)
        self._target_shape = y.shape[1:]
        self._store(X, _outputs_of(y), weights, drawn=are_draws(sample_weight, check_input))
        return self

    @editing
    def partial_fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Store more rows. The result is that of one `fit` on all the rows so far."""
        if not self.__sklearn_is_fitted__():
            return self.fit(X, y, sample_weight)
        X, y, weights = self._training_data(X, y, sample_weight, more=True)
        self._store_more(X, _outputs_of(y), weights)
        return self

    score = scoring(RegressorMixin.score)

    @answering
    def predict(self, X: Any) -> Floats:
        """The target of each row of `X`. With `X=None`, of each fitted row from the others."""
        batches = list(map(np.column_stack, self._values(X)))
        return np.concatenate(batches).reshape(-1, *self._target_shape)

    def _tasks(self) -> list[tuple[Task, tuple[float, ...] | None]]:
        return [(Regression(), None)] * len(self._outputs)


def _outputs_of(y: NDArray[Any]) -> list[Floats]:
    with refusing("Give y as finite numbers, or use KNeighborsClassifier for labels."):
        numbers = check_array(y, dtype=np.float64, ensure_2d=False, input_name="y")
    return list(numbers.reshape(len(numbers), -1).T)
