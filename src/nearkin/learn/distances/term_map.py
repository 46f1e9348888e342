"""A learned distance for text: terms weighed by how well they tell classes apart, and class scores.

The scores only place a row in space. The prediction is still the vote of the rows found there.
"""

import threading
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.special import entr
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge
from sklearn.svm import LinearSVC

from nearkin.learn.arrays import Floats, Ints, Matrix, Singles, Targets, are_classes, unit_rows

# Every term is taken to have been seen this often, spread evenly, so a rare one is not trusted.
_PRIOR_SIGHTINGS = 1.0
_BINS_FOR_NUMBERS = 5
_MOST_COEFFICIENTS = 50_000_000
# Each costs a fit, and a number for every term and row. Later ones are told by their terms alone.
_MOST_LATECOMERS = 64
# liblinear has one random generator for the process, so fits side by side would not repeat.
_ONE_SVM_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class Scorer:
    """A linear model, with a column of coefficients for each class, or one for numbers.

    The last columns are for the `latecomers`: classes added after training, each given as its code
    and the number of its rows that its column was fitted on.
    """

    coefficients: Singles
    intercepts: Floats
    latecomers: tuple[tuple[int, int], ...] = ()

    def classes_due(self, sizes: Ints, new: Iterable[int]) -> list[int]:
        """The new classes, and latecomers that have doubled: one example makes a poor column."""
        doubled = [code for code, size in self.latecomers if sizes[code] >= 2 * size]
        admitted = islice(new, max(0, _MOST_LATECOMERS - len(self.latecomers)))
        return [code for code in (*doubled, *admitted) if 0 < sizes[code] < sizes.sum()]

    def with_classes(self, matrix: Matrix, targets: Ints, codes: list[int]) -> Self:
        """With a one-against-the-rest column for each of these classes. No other changes."""
        columns, intercepts = list(self.coefficients.T), list(self.intercepts)
        if len(columns) == 1:  # Two classes shared one score.
            columns, intercepts = [-columns[0], columns[0]], [-intercepts[0], intercepts[0]]
        n_trained = len(columns) - len(self.latecomers)
        late = {
            code: (size, columns[place], intercepts[place])
            for place, (code, size) in enumerate(self.latecomers, n_trained)
        }
        for code in codes:
            model = _fit_svm(matrix, targets == code, seed=0, class_weight="balanced")
            late[code] = int((targets == code).sum()), model.coef_[0], model.intercept_[0]
        sizes, late_columns, late_intercepts = zip(*late.values(), strict=True)
        return type(self)(
            np.ascontiguousarray(np.array([*columns[:n_trained], *late_columns], np.float32).T),
            np.array([*intercepts[:n_trained], *late_intercepts]),
            tuple(zip(late, sizes, strict=True)),
        )

    def directions(self, matrix: Matrix) -> Floats:
        """Each row's scores as a unit vector."""
        # A sparse product, whose sums do not depend on the batch.
        scores = sparse.csr_array(matrix, dtype=np.float32) @ self.coefficients + self.intercepts
        if scores.shape[1] == 1:
            angles = np.clip(scores * np.pi / 6, -np.pi / 2, np.pi / 2)
            return np.hstack([np.cos(angles), np.sin(angles)])
        return unit_rows(scores - scores.mean(axis=1, keepdims=True))


@dataclass(frozen=True)
class TermMap:
    """The lexical block at unit length, and beside it the scores at length `strength`."""

    term_weights: Floats | None = None
    scorer: Scorer | None = None
    strength: float = 0.0

    def widened(self, places: Ints, width: int) -> Self:
        """For a matrix whose old terms are at `places`. A new term weighs as a typical one does."""
        weights, scorer = None, self.scorer
        if self.term_weights is not None:
            weights = np.full(width, np.median(self.term_weights))
            weights[places] = self.term_weights
        if scorer is not None:
            coefficients = np.zeros((width, scorer.coefficients.shape[1]), np.float32)
            coefficients[places] = scorer.coefficients
            scorer = replace(scorer, coefficients=coefficients)
        return replace(self, term_weights=weights, scorer=scorer)

    def apply(self, matrix: Matrix) -> Matrix:
        weighted: Any = matrix.astype(np.float64)
        if self.term_weights is not None:
            weighted.data *= self.term_weights[weighted.indices]
        lexical = unit_rows(weighted)
        if self.scorer is None:
            return lexical
        scores = self.strength * self.scorer.directions(matrix)
        if sparse.issparse(matrix):
            return sparse.hstack([lexical, sparse.csr_array(scores)], format="csr")
        return np.hstack([lexical, scores])


def fit_term_weights(matrix: sparse.csr_array, targets: Targets) -> Floats:
    """One minus the entropy of each term's spread over the classes, were those of one size."""
    _, classes, sizes = np.unique(_classes(targets), return_inverse=True, return_counts=True)
    if len(sizes) == 1:
        return np.ones(matrix.shape[1])
    balance = sizes.mean() / sizes[classes]
    members = sparse.csr_array((balance, (classes, np.arange(len(classes)))))
    sightings = (members @ (matrix > 0)).tocoo()
    terms, prior = sightings.coords[1], _PRIOR_SIGHTINGS / len(sizes)
    totals = sightings.sum(axis=0) + _PRIOR_SIGHTINGS
    absent = len(sizes) - np.bincount(terms, minlength=len(totals))
    seen = np.bincount(terms, entr((sightings.data + prior) / totals[terms]), len(totals))
    entropy = seen + absent * entr(prior / totals)
    # Never quite 0: the lexical block is what makes neighbours look alike to a reader.
    return np.maximum(1 - entropy / np.log(len(sizes)), 0.01)


def fit_scorer(matrix: Matrix, targets: Targets, seed: int) -> Scorer | None:
    """A scorer, unless the targets are all alike or it would be too large to keep."""
    n_scores = len(np.unique(targets)) if are_classes(targets) else 1
    if targets.min() == targets.max() or matrix.shape[1] * n_scores > _MOST_COEFFICIENTS:
        return None
    if are_classes(targets):
        model = _fit_svm(matrix, targets, seed)
    else:
        model = Ridge().fit(matrix, (targets - targets.mean()) / targets.std())
    coefficients = np.ascontiguousarray(np.atleast_2d(model.coef_).T, dtype=np.float32)
    return Scorer(coefficients, np.atleast_1d(model.intercept_))


def _fit_svm(matrix: Any, targets: Targets, seed: int, class_weight: str | None = None) -> Any:
    if sparse.issparse(matrix):  # liblinear takes only 32-bit indices.
        indices = sparse.safely_cast_index_arrays(matrix, np.int32)
        matrix = sparse.csr_array((matrix.data, *indices), shape=matrix.shape)
    model = LinearSVC(dual=True, tol=0.05, class_weight=class_weight, random_state=seed % 2**32)
    with _ONE_SVM_AT_A_TIME, warnings.catch_warnings():
        # A rough fit places rows as well as a fine one, and the jury will say if it does not.
        warnings.simplefilter("ignore", ConvergenceWarning)
        return model.fit(matrix, targets)


def _classes(targets: Targets) -> Ints:
    if are_classes(targets):
        return targets
    return np.searchsorted(
        np.quantile(targets, np.linspace(0, 1, _BINS_FOR_NUMBERS + 1)[1:-1]), targets
    )
