"""A learned distance for text: terms weighed by how well they tell classes apart, and class scores.

The scores only place a row in space. The prediction is still the vote of the rows found there.
"""

import threading
import warnings
from dataclasses import dataclass
from typing import Any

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
# liblinear has one random generator for the process, so fits side by side would not repeat.
_ONE_SVM_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class Scorer:
    """A linear model, with a column of coefficients for each class, or one for numbers."""

    coefficients: Singles
    intercepts: Floats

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
    if sparse.issparse(matrix):
        matrix = sparse.csr_array((matrix.data, *_narrow(matrix)), shape=matrix.shape)
    if are_classes(targets):
        model = LinearSVC(dual=True, tol=0.05, random_state=seed % 2**32)
        with _ONE_SVM_AT_A_TIME, warnings.catch_warnings():
            # A rough fit places rows as well as a fine one, and the jury will say if it does not.
            warnings.simplefilter("ignore", ConvergenceWarning)
            model.fit(matrix, targets)
    else:
        model = Ridge().fit(matrix, (targets - targets.mean()) / targets.std())
    coefficients = np.ascontiguousarray(np.atleast_2d(model.coef_).T, dtype=np.float32)
    return Scorer(coefficients, np.atleast_1d(model.intercept_))


def _narrow(matrix: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Indices as liblinear takes them."""
    return matrix.indices.astype(np.int32, copy=False), matrix.indptr.astype(np.int32, copy=False)


def _classes(targets: Targets) -> Ints:
    if are_classes(targets):
        return targets
    return np.searchsorted(
        np.quantile(targets, np.linspace(0, 1, _BINS_FOR_NUMBERS + 1)[1:-1]), targets
    )
