"""What both selectors do around the choice itself: check the input, and report the columns kept."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, assert_all_finite
from sklearn.utils.validation import check_is_fitted, validate_data

from nearkin.errors import NearkinError
from nearkin.learn.arrays import Bools, Matrix, Targets
from nearkin.learn.checks import check_parameters, check_targets, refusing
from nearkin.learn.selection.design import Design, standardised
from nearkin.learn.tasks import Classification, Regression, Task
from nearkin.pickles import Versioned

# Whole numbers from 0 with more values than this are a count, not the codes of classes.
_MOST_CODES = 100


class TermSelector(Versioned, SelectorMixin, BaseEstimator):
    """A selector that keeps or drops whole terms."""

    groups: ArrayLike | None
    support_: Bools

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _validated(self, X: Any, y: Any) -> tuple[Matrix, NDArray[Any]]:
        check_parameters(**self.get_params(deep=False))
        check_targets(y)
        remedy = "Give X as two or more rows of finite numbers, and y with a value for each."
        with refusing(remedy):
            return validate_data(
                self, X, y, accept_sparse="csc", dtype=np.float64, ensure_min_samples=2
            )

    def _design(self, X: Matrix) -> Design:
        columns: dict[object, list[int]] = {}
        for column, label in enumerate(self._labels(X.shape[1])):
            columns.setdefault(label, []).append(column)
        return Design(standardised(X), list(columns), [np.array(c) for c in columns.values()])

    def _labels(self, n_columns: int) -> list[object]:
        if self.groups is None:
            return list(getattr(self, "feature_names_in_", (f"x{i}" for i in range(n_columns))))
        labels = np.asarray(self.groups, dtype=object)
        if labels.shape != (n_columns,):
            raise NearkinError(
                f"groups has shape {labels.shape}, but X has {n_columns:,} columns. "
                "Give one label for each column."
            )
        return labels.tolist()

    def _keep(self, design: Design, terms: list[int]) -> None:
        self.support_ = np.isin(np.arange(self.n_features_in_), design.columns_of(terms))

    def _get_support_mask(self) -> Bools:
        check_is_fitted(self, "support_")
        return self.support_


def targets_of(y: NDArray[Any], *, as_classes: bool | None) -> tuple[Task, Targets]:
    """Class codes or numbers, as asked, or with `None` as `y` looks.

    Labels that are asked for as numbers become their places in sorted order.
    """
    numeric = y.dtype.kind in "iuf" or all(isinstance(value, Real) for value in y)
    with refusing("Give every row a target, and make all labels or all numbers.", TypeError):
        if numeric:
            assert_all_finite(y := y.astype(np.float64), input_name="y")
        values, codes = np.unique(y, return_inverse=True)
    if as_classes is None:
        are_codes = len(values) <= _MOST_CODES and np.array_equal(values, np.arange(len(values)))
        as_classes = not numeric or len(values) == 2 or are_codes
    if as_classes:
        return Classification(len(values)), codes.astype(np.int64)
    return Regression(), y if numeric else codes.astype(np.float64)
