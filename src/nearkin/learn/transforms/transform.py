"""What a view needs of its transform."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from nearkin.learn.arrays import Ints, Matrix, unit_rows
from nearkin.learn.voters import Voters


class Transform(Protocol):
    """A frozen dataclass of arrays and plain values, which is how it comes to be saved.

    One that inherits from this class has to write only `apply`. The other methods then suit a
    transform that gives one coordinate for each encoded column, in order.
    """

    def apply(self, encoded: Matrix) -> Matrix:
        """The rows' coordinates. A row gets the same bits alone as in any batch."""

    def by_column(self, encoded: Matrix, metric: str) -> Matrix:
        """The coordinates that stand for the encoded columns, as the metric compares them."""
        points = self.apply(encoded)
        return unit_rows(points.copy()) if metric == "cosine" else points

    def moves(self, first: Matrix, second: Matrix, owners: Ints, metric: str) -> Iterator[Matrix]:
        """For each of the table's columns: how it alone moves one encoded row from the other.

        `owners` has the table's column for each encoded column.
        """
        gaps = self.by_column(first, metric) - self.by_column(second, metric)
        return (gaps[:, np.flatnonzero(owners == c)] for c in range(owners.max(initial=-1) + 1))

    def widened(self, places: Ints, owners: Ints, metric: str) -> tuple[Self, Ints] | None:
        """The transform for an encoding that has gained levels or terms, or None to do without.

        The old encoded columns are now at `places`. With it comes the place of each old coordinate.
        """
        return None

    def with_classes(self, encode: Callable[[], Matrix], voters: Voters, new: range) -> Self:
        """After an edit of the targets. Unless this gives `self`, the rows are mapped again."""
        return self

    def is_sound(self, width: int, n_classes: int) -> bool:
        """Whether what a file held suits encoded rows this wide. Loading also tries `apply`."""
        return True

    @property
    def use_of_labels(self) -> str | None:
        """What it took from the labels, "distance" or "class scores", or None for nothing."""
        return "distance"


@dataclass(frozen=True)
class Identity(Transform):
    """The plain distance."""

    use_of_labels = None

    def apply(self, encoded: Matrix) -> Matrix:
        return encoded

    def widened(self, places: Ints, owners: Ints, metric: str) -> tuple[Self, Ints]:
        return self, places
