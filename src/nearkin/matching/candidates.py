"""The pairs that are worth comparing: each record with its nearest, by an exact search."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from nearkin.learn.arrays import Floats, Ints, Matrix
from nearkin.matching.records import Records
from nearkin.search import NO_FILTERS, Filters, Index, NeighborTable, up_to

_log = logging.getLogger(__name__)

_NEAREST = 6
# In a short list, that a row has no near misses says little for it.
_USUAL_CROWDING, _SHORT_LIST = 0.25, 50
# What a search may spend on each row, in pairs that a term links. Short lists keep every term.
_LINKS_PER_ROW = 10_000
_ROWS_PER_REPORT = 25_000


def spaces_of(records: Records) -> list[Matrix]:
    """The records as unit vectors: by their terms, and by any embeddings."""
    if not records.has_terms:
        return list(records.directions)
    most = _LINKS_PER_ROW * len(records)
    return [records.terms.points(records.left, records.right, most), *records.directions]


@dataclass(frozen=True)
class Candidates:
    """Pairs of points, the lower number first.

    A point's `crowding` is its mean similarity to its runners-up. Where that is high, a high
    similarity to its nearest says little.
    """

    first: Ints
    second: Ints
    crowding: Floats

    @classmethod
    def among(
        cls,
        spaces: list[Matrix],
        sides: list[tuple[Ints, Ints]],
        keys: Ints | None,
        originals: Ints,
    ) -> Self:
        """Each of the `sides` has points that ask, and those to search. Keys must be equal.

        A point may be the mean of several records, and similarities are then their means too.
        Points with the same `originals` are copies, and no runners-up to each other.
        """
        n_points, pairs = spaces[0].shape[0], [np.zeros(0, np.int64)]
        crowding = np.zeros(n_points)
        for points in spaces:
            lengths, power = np.sqrt((points**2).sum(axis=1)), 1 + isinstance(points, np.ndarray)
            for asking, stored in sides:
                for rows, others, nearest, cosines in _nearest(points, asking, stored, keys):
                    alike = (cosines * lengths[rows] * lengths[others]).clip(0) ** power
                    is_runner_up = originals[others] != originals[nearest]
                    crowding += np.bincount(rows, alike * is_runner_up, n_points)
                    low, high = np.sort([rows, others], axis=0)[:, alike > 0]
                    pairs.append(low * n_points + high)
        first, second = np.divmod(np.unique(np.concatenate(pairs)), n_points)
        least = _USUAL_CROWDING * _SHORT_LIST / (_SHORT_LIST + n_points)
        return cls(first, second, (crowding / (_NEAREST - 1) / len(spaces)).clip(least))


def _nearest(
    points: Matrix, asking: Ints, stored: Ints, keys: Ints | None
) -> Iterator[tuple[Ints, Ints, Ints, Floats]]:
    """In batches: each asking point, a stored one, the nearest of those, and their cosine."""
    index = Index(points[stored], "cosine")
    for start in range(0, len(asking), _ROWS_PER_REPORT):
        if len(asking) > _ROWS_PER_REPORT:
            _log.info("Searching: %s of %s rows", f"{start:,}", f"{len(asking):,}")
        rows = asking[start : start + _ROWS_PER_REPORT]
        filters = Filters(groups=(stored, rows)) if rows[0] in stored else NO_FILTERS
        if keys is not None:
            filters = filters._replace(same=(keys[stored], keys[rows]))
        found = NeighborTable.of(*up_to(index, points[rows], min(_NEAREST, len(stored)), filters))
        nearest = stored[found.rows[found.offsets[found.queries]]]
        yield rows[found.queries], stored[found.rows], nearest, 1 - found.distances
