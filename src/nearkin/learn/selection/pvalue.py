"""`PValueSelector`: backward elimination."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from nearkin.errors import NearkinError
from nearkin.learn.arrays import Matrix, Targets
from nearkin.learn.selection.base import TermSelector, targets_of
from nearkin.learn.selection.correlation import correlations
from nearkin.learn.selection.design import Design, Span, covariance
from nearkin.learn.selection.least_squares import LeastSquares
from nearkin.learn.selection.likelihood import LikelihoodRatio
from nearkin.learn.tasks import Task

# Every drop costs the cube of the number of coefficients, so past this it takes many minutes.
_MOST_COEFFICIENTS = 1_000


class Drop(NamedTuple):
    """A column or group that was dropped, with its p-value among those then left."""

    name: object
    p_value: float


@dataclass(repr=False, eq=False)
class PValueSelector(TermSelector):
    """Drop the column with the largest p-value, and refit, while that value is above `alpha`.

    The last column is never dropped. What cannot be tested goes first, with a p-value of 1: a
    constant, a mix of other columns, or, where there are too few rows to fit all the columns, those
    least correlated with the target, until there are two rows for each column left.

    The fit may have up to 1,000 coefficients: one for each column, times, under the likelihood
    ratio, the number of classes less one.

    Parameters
    ----------
    alpha : float, default=0.10
        The largest p-value that a column may have and stay.
    test : {"auto", "ols", "likelihood_ratio"}, default="auto"
        "ols" is the F-test of least squares with a constant; it codes labels in sorted order.
        "likelihood_ratio" is that of multinomial logistic regression, for unordered classes.
        "auto" tells numbers from classes as `CorrelationSelector` does.
    groups : array-like, optional
        A label for each column. Columns with one label, such as the one-hot columns of a category,
        are tested, dropped and named as one.

    Attributes
    ----------
    dropped_ : list of (name, p_value)
        In order of dropping. A name is the group's label, else the feature's, else x0, x1, ...
    test_ : {"ols", "likelihood_ratio"}
        The test that was used.
    support_ : ndarray of bool
        Which columns are kept.

    Examples
    --------
    >>> X = [[1, 5], [2, 3], [3, 4], [4, 3], [5, 5]]
    >>> [drop.name for drop in PValueSelector().fit(X, [1.1, 2.0, 2.8, 4.1, 5.0]).dropped_]
    ['x1']
    """

    alpha: float = 0.10
    _: KW_ONLY
    test: Literal["auto", "ols", "likelihood_ratio"] = "auto"
    groups: ArrayLike | None = None

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Eliminate columns, or groups of them, as predictors of the target.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
            Two or more rows of finite numbers.
        y : array-like of shape (n_rows,)
            The labels or numbers to predict.

        Returns
        -------
        self
            The fitted selector.
        """
        X, y = self._validated(X, y)
        as_classes = {"likelihood_ratio": True, "ols": False}.get(self.test)
        task, targets = targets_of(y, as_classes=as_classes)
        _check_size(X, task)
        design = self._design(X)
        # The products are many and small: threads gain little, and on a busy machine they stall.
        with threadpool_limits(1, "blas"):
            drops = dict(_eliminate(design, task, targets, self.alpha))
        self.test_ = task.significance_test
        self.dropped_ = [Drop(design.names[term], p_value) for term, p_value in drops.items()]
        self._keep(design, [term for term in range(len(design.terms)) if term not in drops])
        return self


def _check_size(X: Matrix, task: Task) -> None:
    per_column = max(1, task.n_classes - 1)
    if (size := X.shape[1] * per_column) > _MOST_COEFFICIENTS:
        classes = f" and {per_column + 1:,} classes" if per_column > 1 else ""
        raise NearkinError(
            f"Selecting by p-value fits at most {_MOST_COEFFICIENTS:,} coefficients, but "
            f"{X.shape[1]:,} columns{classes} need {size:,}. "
            "Select by correlation instead, or drop some columns first."
        )


def _eliminate(
    design: Design, task: Task, targets: Targets, alpha: float
) -> Iterator[tuple[int, float]]:
    """Each term to drop, with its p-value."""
    if alpha == 1:
        return
    # Weakest first, and of equals the later: the order in which untestable terms go. Rounding
    # keeps a column level with its multiples.
    kept = np.argsort(-correlations(design, task, targets).round(9), kind="stable")[::-1].tolist()
    covariances = covariance(design.matrix, design.matrix)
    if (most := _most_columns(Span.of(covariances), targets)) is not None:
        while len(kept) > 1 and len(design.columns_of(kept)) > most:
            yield kept.pop(0), 1.0

    test = (
        LikelihoodRatio(design.matrix, targets, alpha)
        if task.significance_test == "likelihood_ratio"
        else LeastSquares(design.matrix, targets)
    )
    while len(kept) > 1:
        columns = design.columns_of(kept)
        span = Span.of(covariances[np.ix_(columns, columns)])
        terms = [span.lost_without(places) for places in design.places_of(kept)]
        redundant = [place for place, term in enumerate(terms) if not term.size]
        place, p_value = (redundant[0], 1.0) if redundant else test.weakest(columns, span, terms)
        if p_value <= alpha:
            return
        yield kept.pop(place), p_value


def _most_columns(span: Span, targets: Targets) -> int | None:
    """How few columns there must be before any can be tested, unless all of them can."""
    if (targets == targets[0]).all():
        return 0
    return len(targets) // 2 if span.rank >= len(targets) - 1 else None
