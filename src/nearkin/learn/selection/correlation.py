"""`CorrelationSelector`, and its one measure for every kind of term and target."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csc_array
from scipy.stats import chi2

from nearkin.errors import NearkinError
from nearkin.learn.arrays import Floats, Matrix, Targets
from nearkin.learn.selection.base import TermSelector, targets_of
from nearkin.learn.selection.design import Design, Span, covariance, standardised
from nearkin.learn.tasks import Task

# A term's columns are decorrelated at a cost that grows with the cube of their number.
_WIDEST_TERM = 2_000
# How often noise may beat the allowance that is made for degrees of freedom.
_CHANCE = 0.05


@dataclass(repr=False, eq=False)
class CorrelationSelector(TermSelector):
    """Keep the columns whose correlation with the target exceeds a threshold.

    The measure runs from 0 to 1. Between a column and numbers it is the absolute value of Pearson's
    r. Where one side is a category it is the correlation ratio, and where both are, Cramér's V.
    Many levels would fit anything, so these two are lessened by what their levels gain by chance.

    Parameters
    ----------
    threshold : float, default=0.10
        The measure that a column must exceed. If none does, the strongest is kept.
    target : {"auto", "numbers", "classes"}, default="auto"
        What `y` holds. "auto" takes labels, any two values, and the codes 0, 1, 2, ... (up to 100
        of them, none skipped) as unordered classes. The rest, a score or a price, are numbers.
    groups : array-like, optional
        A label for each column. Columns with one label, such as the one-hot columns of a category,
        are measured, kept and named as one. A group may have up to 2,000 columns.

    Attributes
    ----------
    correlations_ : dict
        The measure by name: the group's label, else the feature's name, else x0, x1, ...
    target_ : {"numbers", "classes"}
        What `y` was taken for.
    support_ : ndarray of bool
        Which columns are kept.

    Examples
    --------
    >>> X = [[1, 5], [2, 3], [3, 3], [4, 5]]
    >>> CorrelationSelector().fit(X, [10, 20, 30, 40]).get_feature_names_out()
    array(['x0'], dtype=object)
    """

    threshold: float = 0.10
    _: KW_ONLY
    target: Literal["auto", "numbers", "classes"] = "auto"
    groups: ArrayLike | None = None

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Measure each column, or each group of them, against the target.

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
        as_classes = {"classes": True, "numbers": False}.get(self.target)
        task, targets = targets_of(y, as_classes=as_classes)
        design = self._design(X)
        measures = correlations(design, task, targets)
        self.target_ = task.noun
        self.correlations_ = dict(zip(design.names, measures.tolist(), strict=True))
        strong = np.flatnonzero(measures > self.threshold).tolist()
        self._keep(design, strong or [int(measures.argmax())])
        return self


def correlations(design: Design, task: Task, targets: Targets) -> Floats:
    """Each term's root mean square canonical correlation with the target, less chance's part.

    Pearson's r, the correlation ratio and Cramér's V are all cases of it.
    """
    axes, target_rank = _target_axes(task, targets)
    covariances = covariance(design.matrix, axes)
    # A lone column is its own axis, which spares wide data a decomposition for each.
    shared = (covariances**2).sum(axis=1)[[columns[0] for columns in design.terms]]
    ranks = np.ones(len(design.terms))
    for term, columns in enumerate(design.terms):
        if len(columns) > _WIDEST_TERM:
            raise NearkinError(
                f"The group {design.names[term]!r} has {len(columns):,} columns, and at most "
                f"{_WIDEST_TERM:,} can be measured as one. Merge its rare levels, or split it."
            )
        if len(columns) > 1:
            block = design.matrix[:, columns]
            span = Span.of(covariance(block, block))
            shared[term] = ((span.whitening.T @ covariances[columns]) ** 2).sum()
            ranks[term] = span.rank

    # For noise, `shared` times the rows is chi-squared. The first degree of freedom goes free, so
    # that a column against a number is Pearson's r exactly.
    dof = np.maximum(1, ranks * target_rank)
    chance = (chi2.isf(_CHANCE, dof) - chi2.isf(_CHANCE, 1)) / (len(targets) - 1)
    room = np.minimum(ranks, target_rank) - chance
    squares = np.divide(shared - chance, room, out=np.zeros_like(room), where=room > 0)
    return np.sqrt(squares.clip(0, 1))


def _target_axes(task: Task, targets: Targets) -> tuple[Matrix, int]:
    """Orthogonal columns of mean square 1 that span the target, and their rank once centred."""
    if not task.n_classes:
        return standardised(targets[:, None]), 1
    shares = np.bincount(targets) / len(targets)
    return csc_array((shares[targets] ** -0.5, (np.arange(len(targets)), targets))), len(shares) - 1
