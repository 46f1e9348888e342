"""Standardised columns, gathered into terms, and the space that some of the terms span."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csc_array, issparse
from sklearn.preprocessing import StandardScaler

from nearkin.learn.arrays import Floats, Ints, Matrix, dense

# A linear combination that varies by less than this, in standard deviations, is constant. That
# covers float32 rounding, and its square is still far above the rounding of a float64 covariance.
_NEGLIGIBLE = 1e-5


def standardised(X: Matrix) -> Matrix:
    """Columns of variance 1, or of zeros where they were constant. Sparse ones stay uncentred."""
    scaler = StandardScaler(with_mean=not issparse(X)).set_output(transform="default").fit(X)
    varies = scaler.scale_ == np.sqrt(scaler.var_)
    scaled = scaler.transform(X)
    return csc_array(csc_array(scaled) * varies) if issparse(X) else scaled * varies


def covariance(left: Matrix, right: Matrix) -> Floats:
    """Of each column on the left with each on the right."""
    return dense(left.T @ right) / left.shape[0] - np.outer(left.mean(axis=0), right.mean(axis=0))


@dataclass(frozen=True)
class Span:
    """The space that some columns span.

    The columns times `whitening` are its axes: uncorrelated, and each of variance 1. The columns
    times `null` are constant.
    """

    whitening: Floats
    null: Floats

    @classmethod
    def of(cls, covariances: Floats) -> Self:
        variances, vectors = np.linalg.eigh(covariances)
        varies = variances > _NEGLIGIBLE**2
        return cls(vectors[:, varies] / np.sqrt(variances[varies]), vectors[:, ~varies])

    @property
    def rank(self) -> int:
        return self.whitening.shape[1]

    def lost_without(self, columns: Ints) -> Floats:
        """Orthonormal directions, in the span's axes, that only these columns reach.

        Their number is the columns' degrees of freedom. A fit can do without the columns exactly
        when its coefficients on them are those of a constant combination, so what is left to test
        is the part of the coefficients that no constant combination has.
        """
        vectors, singular_values, _ = np.linalg.svd(self.null[columns])
        testable = vectors[:, np.count_nonzero(singular_values > _NEGLIGIBLE) :]
        return np.linalg.qr(self.whitening[columns].T @ testable).Q


@dataclass(frozen=True)
class Design:
    """Standardised columns, with the name and the column numbers of each term."""

    matrix: Matrix
    names: list[object]
    terms: list[Ints]

    def columns_of(self, terms: Sequence[int]) -> Ints:
        return np.concatenate([self.terms[term] for term in terms])

    def places_of(self, terms: Sequence[int]) -> list[Ints]:
        """Where each of these terms lies among their `columns_of`."""
        ends = np.cumsum([len(self.terms[term]) for term in terms])
        return np.split(np.arange(ends[-1]), ends[:-1])
