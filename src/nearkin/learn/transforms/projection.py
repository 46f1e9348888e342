"""A piecewise-linear code, over which a linear projection can bend each column's scale."""

from collections.abc import Iterator
from dataclasses import astuple, dataclass, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np
from scipy.sparse import block_diag, csr_array, vstack

from nearkin.learn.arrays import Bools, Floats, Ints, Matrix, dense
from nearkin.learn.transforms.transform import Transform

# Set on benchmarks/accuracy.py, like the other constants of this package.
_FEWEST_BINS, _MOST_BINS = 4, 32
# These two bound the cost of a step of learning on a wide table.
_MOST_COLUMNS, _MOST_PIECES = 512, 1536
_ROWS_PER_BATCH = 4096
_MOST_DENSE_ADDITIONS = 32


@dataclass(frozen=True)
class Pieces:
    """Each piece follows one column from `lows` to `highs` at its slope, and is flat outside.

    A column's first piece spans its whole range in the column's own units. Where the column has
    more than two values, there is one more piece for each of its quantile bins.
    """

    columns: Ints
    lows: Floats
    highs: Floats
    slopes: Floats

    @classmethod
    def fit(cls, matrix: Matrix) -> Self:
        """Pieces for the columns that vary. If there are very many, the emptiest are left out."""
        filled = (matrix != 0).sum(axis=0)
        columns = np.sort(np.argsort(-filled, kind="stable")[:_MOST_COLUMNS])
        tallies = [np.unique(values, return_counts=True) for values in dense(matrix[:, columns]).T]
        n_binned = max(1, sum(len(distinct) > 2 for distinct, _ in tallies))
        most_bins = min(_MOST_BINS, (_MOST_PIECES - len(columns)) // n_binned)
        n_bins = min(most_bins, max(_FEWEST_BINS, int(matrix.shape[0] ** 0.5 / 3)))
        found = [
            (column, *piece)
            for column, tally in zip(columns, tallies, strict=True)
            for piece in _pieces_of(*tally, n_bins)
        ]
        owners, lows, highs, slopes = np.array(found).reshape(-1, 4).T
        return cls(owners.astype(np.int64), lows, highs, slopes)

    def __len__(self) -> int:
        return len(self.columns)

    @property
    def is_whole(self) -> Bools:
        """Which pieces span their whole column."""
        return np.diff(self.columns, prepend=-1) != 0

    def code(self, matrix: Matrix) -> Floats:
        code = np.clip(dense(matrix[:, self.columns]), self.lows, self.highs)
        code -= self.lows
        code *= self.slopes
        return code


def _pieces_of(distinct: Floats, counts: Ints, n_bins: int) -> list[tuple[float, float, float]]:
    if len(distinct) == 1:
        return []
    # By the root of the counts, so that a column of mostly zeros spends its bins on the rest.
    shares = np.linspace(0, 1, n_bins + 1)
    knots = np.unique(np.quantile(distinct, shares, method="inverted_cdf", weights=counts**0.5))
    bins = list(pairwise(knots)) if len(knots) > 2 else []
    # Many bins rise less each, so that a column's code has about the same length however it is cut.
    rise = (8 / max(8, len(bins))) ** 0.5
    # The whole piece runs on past the range, so a row outside that is not put at its edge.
    span = knots[-1] - knots[0]
    return [
        (knots[0] - span, knots[-1] + span, 1.0),
        *((low, high, rise / (high - low)) for low, high in bins),
    ]


@dataclass(frozen=True)
class Projection(Transform):
    """`weights` has a row for each dimension of the result, and a column for each piece."""

    pieces: Pieces
    weights: Matrix

    def apply(self, encoded: Matrix) -> Matrix:
        # A sparse product adds in one fixed order. BLAS does not, and would put a row at a small
        # distance from its own copy when one came in a batch and the other alone.
        weights = csr_array(self.weights)
        starts = range(0, encoded.shape[0], _ROWS_PER_BATCH)
        codes = (self.pieces.code(encoded[start : start + _ROWS_PER_BATCH]) for start in starts)
        batches = ((weights @ code.T).T for code in codes)
        if self._n_added <= max(_MOST_DENSE_ADDITIONS, weights.shape[0] - self._n_added):
            return np.vstack(list(batches))
        return vstack(list(map(csr_array, batches)), format="csr")

    def moves(self, first: Matrix, second: Matrix, owners: Ints, metric: str) -> Iterator[Matrix]:
        gaps, weights = self.pieces.code(first) - self.pieces.code(second), dense(self.weights)
        for column in range(owners.max() + 1):
            own = owners[self.pieces.columns] == column
            yield gaps[:, own] @ weights[:, own].T

    def widened(self, places: Ints, owners: Ints, metric: str) -> tuple[Self, Ints]:
        """A new level gets a dimension to itself, as long as those of its siblings typically are.

        The old dimensions come first, and the old rows are at 0 in the new ones.
        """
        old = replace(self.pieces, columns=places[self.pieces.columns])
        weights, norm = csr_array(self.weights), 1 if metric == "manhattan" else 2
        lengths = (abs(weights) ** norm).sum(axis=0) ** (1 / norm)
        new = np.setdiff1d(np.flatnonzero(np.isin(owners, owners[old.columns])), places)
        new = new[: max(0, _MOST_COLUMNS - weights.shape[0])]
        typical = [np.median(lengths[owners[old.columns] == owners[column]]) for column in new]
        zeros, ones = np.zeros(len(new)), np.ones(len(new))
        parts: Any = map(np.append, astuple(old), (new, zeros, ones, ones))
        wider = block_diag([weights, csr_array(np.diag(typical))], format="csr")
        return type(self)(Pieces(*parts), wider), np.arange(weights.shape[0])

    def is_sound(self, width: int, n_classes: int) -> bool:
        columns, shapes = self.pieces.columns, {each.shape for each in vars(self.pieces).values()}
        return shapes == {(len(columns),)} and bool(np.all((columns >= 0) & (columns < width)))

    @property
    def _n_added(self) -> int:
        """The dimensions from `widened`, in nearly all of which any row is 0."""
        pieces = self.pieces
        return int(np.count_nonzero(pieces.is_whole & (pieces.lows == 0) & (pieces.highs == 1)))
