"""A learned distance for text: terms weighed by how well they tell classes apart, and class scores.

The scores only place a row in space. The prediction is still the vote of the rows found there.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, Self

import numpy as np
import scipy
from scipy import sparse

from nearkin.learn.arrays import Floats, Ints, Matrix, Singles, unit_rows
from nearkin.learn.svm import fit_svm
from nearkin.learn.transforms.transform import Transform
from nearkin.learn.voters import Voters

# Every term is taken to have been seen this often, spread evenly, so a rare one is not trusted.
_PRIOR_SIGHTINGS = 1.0
_BINS_FOR_NUMBERS = 5
_MOST_COEFFICIENTS = 50_000_000
# Each costs a fit, and a number for every term and row. Later ones are told by their terms alone.
_MOST_ADDED_CLASSES = 64


@dataclass(frozen=True)
class Scorer:
    """A linear model, with a column of coefficients for each class, or one for numbers.

    The last columns are for the `added_classes`, which came after training. Each is given as its
    code and the number of its rows that its column was fitted on.
    """

    coefficients: Singles
    intercepts: Floats
    added_classes: tuple[tuple[int, int], ...] = ()

    def classes_due(self, voters: Voters, new: Iterable[int]) -> list[int]:
        """The new classes, and added ones that have doubled: one example makes a poor column."""
        sizes = voters.task.sizes(voters.targets)
        doubled = [code for code, size in self.added_classes if sizes[code] >= 2 * size]
        admitted = islice(new, max(0, _MOST_ADDED_CLASSES - len(self.added_classes)))
        return [code for code in (*doubled, *admitted) if 0 < sizes[code] < len(voters)]

    def with_classes(self, matrix: Matrix, voters: Voters, codes: list[int]) -> Self:
        """With a one-against-the-rest column for each of these classes. No other changes."""
        columns, intercepts = list(self.coefficients.T), list(self.intercepts)
        if len(columns) == 1:  # Two classes shared one score.
            columns, intercepts = [-columns[0], columns[0]], [-intercepts[0], intercepts[0]]
        n_trained = len(columns) - len(self.added_classes)
        late = {
            code: (size, columns[place], intercepts[place])
            for place, (code, size) in enumerate(self.added_classes, n_trained)
        }
        for code in codes:
            members = voters.task.has(voters.targets, code)
            (column,), (intercept,) = fit_svm(matrix, members, seed=0, class_weight="balanced")
            late[code] = int(members.sum()), column, intercept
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
class TermMap(Transform):
    """The lexical block at unit length, and beside it the scores at length `strength`."""

    term_weights: Floats | None = None
    scorer: Scorer | None = None
    strength: float = 0.0

    def apply(self, encoded: Matrix) -> Matrix:
        weighted: Any = encoded.astype(np.float64)
        if self.term_weights is not None:
            weighted.data *= self.term_weights[weighted.indices]
        lexical = unit_rows(weighted)
        if self.scorer is None:
            return lexical
        scores = self.strength * self.scorer.directions(encoded)
        if sparse.issparse(encoded):
            return sparse.hstack([lexical, sparse.csr_array(scores)], format="csr")
        return np.hstack([lexical, scores])

    def by_column(self, encoded: Matrix, metric: str) -> Matrix:
        """The class scores, which all the terms feed, are taken to follow the terms."""
        return TermMap(self.term_weights).apply(encoded)

    def widened(self, places: Ints, owners: Ints, metric: str) -> tuple[Self, Ints]:
        """A new term weighs as a typical one does."""
        width, weights, scorer = len(owners), None, self.scorer
        if self.term_weights is not None:
            weights = np.full(width, np.median(self.term_weights))
            weights[places] = self.term_weights
        if scorer is not None:
            coefficients = np.zeros((width, scorer.coefficients.shape[1]), np.float32)
            coefficients[places] = scorer.coefficients
            scorer = replace(scorer, coefficients=coefficients)
            places = np.append(places, width + np.arange(max(2, len(scorer.intercepts))))
        return replace(self, term_weights=weights, scorer=scorer), places

    def with_classes(self, encode: Callable[[], Matrix], voters: Voters, new: range) -> Self:
        """The old scores would scatter a new class's rows, so it gets a score of its own."""
        if self.scorer is None or not (new or self.scorer.added_classes):
            return self
        if not (due := self.scorer.classes_due(voters, new)):
            return self
        return replace(self, scorer=self.scorer.with_classes(encode(), voters, due))

    def is_sound(self, width: int, n_classes: int) -> bool:
        if self.term_weights is not None and self.term_weights.shape != (width,):
            return False
        return (scorer := self.scorer) is None or (
            scorer.coefficients.shape[1:] == scorer.intercepts.shape
            and len(scorer.added_classes) < len(scorer.intercepts)
            and all(0 <= code < n_classes for code, _ in scorer.added_classes)
        )

    @property
    def use_of_labels(self) -> str | None:
        return "class scores" if self.scorer else None if self.term_weights is None else "distance"


def fit_term_weights(matrix: sparse.csr_array, voters: Voters) -> Floats:
    """One minus the entropy of each term's spread over the classes, were those of one size."""
    strata = voters.task.strata(voters.targets, _BINS_FOR_NUMBERS)
    _, classes, sizes = np.unique(strata, return_inverse=True, return_counts=True)
    if len(sizes) == 1:
        return np.ones(matrix.shape[1])
    balance = sizes.mean() / sizes[classes]
    members = sparse.csr_array((balance, (classes, np.arange(len(classes)))))
    sightings = (members @ (matrix > 0)).tocoo()
    terms, prior = sightings.coords[1], _PRIOR_SIGHTINGS / len(sizes)
    totals = sightings.sum(axis=0) + _PRIOR_SIGHTINGS
    absent = len(sizes) - np.bincount(terms, minlength=len(totals))
    seen = np.bincount(
        terms, scipy.special.entr((sightings.data + prior) / totals[terms]), len(totals)
    )
    entropy = seen + absent * scipy.special.entr(prior / totals)
    # Never quite 0: the lexical block is what makes neighbours look alike to a reader.
    return np.maximum(1 - entropy / np.log(len(sizes)), 0.01)


def fit_scorer(matrix: Matrix, voters: Voters, seed: int) -> Scorer | None:
    """A scorer, unless the targets are all alike or it would be too large to keep."""
    task, targets = voters.task, voters.targets
    n_scores = len(np.unique(task.strata(targets, 1)))
    if targets.min() == targets.max() or matrix.shape[1] * n_scores > _MOST_COEFFICIENTS:
        return None
    coefficients, intercepts = task.linear_model(matrix, targets, seed)
    return Scorer(np.ascontiguousarray(coefficients.T, dtype=np.float32), intercepts)
