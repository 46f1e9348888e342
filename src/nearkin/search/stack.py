"""The rows of an index at one moment: a few segments, each much smaller than the one before.

An edit makes a new stack that shares most segments with the old, so a search that has begun is
never disturbed. New rows start a segment, and segments of a like size are merged. Each row is thus
indexed again only a logarithmic number of times.
"""

from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import Any, Self

import numpy as np

from nearkin.errors import NearkinError, listing
from nearkin.search.batching import Search
from nearkin.search.kernels.arrays import Doubles, Ints
from nearkin.search.kernels.row_filter import KEEP_ALL, RowFilter
from nearkin.search.matrices import Array, Matrix, stacked
from nearkin.search.metrics import check_values
from nearkin.search.segment import Recipe, Segment
from nearkin.search.single import SAFE_MAGNITUDE, SingleQuerySearch
from nearkin.search.table import Nearest, NeighborTable, nearest_of
from nearkin.search.tensor import off_device

# Each further segment slows every query, and each merge an edit: see benchmarks/editing.py.
_GROWTH = 16
_FEWEST_ROWS_APART = 512
_MOST_DEAD = 0.25
_MOST_SINGLES = 8


@dataclass(frozen=True, eq=False)
class Stack:
    """Pickles from before `Index` had a versioned state call this constructor."""

    recipe: Recipe
    blank: Array
    """No rows, in the index's width and form."""
    segments: tuple[Segment, ...]
    n_numbers: int
    """How many row numbers have been given out."""
    singles: dict[int, SingleQuerySearch] = field(default_factory=dict, init=False)
    """Idle ones, by k. A thread takes one out while it searches, so none is ever shared."""

    @classmethod
    def of(cls, X: Any, recipe: Recipe) -> Self:
        segment = Segment.of(X, recipe)
        return cls(recipe, off_device(segment.stored.array[:0]).copy(), (segment,), len(segment))

    def __len__(self) -> int:
        return sum(map(len, self.segments))

    @property
    def width(self) -> int:
        return self.blank.shape[1]

    @property
    def home(self) -> Any:
        return self.recipe.home if isinstance(self.blank, np.ndarray) else None

    def numbers(self) -> Ints:
        return np.concatenate([np.empty(0, np.int64), *map(Segment.living_numbers, self.segments)])

    def rows(self) -> Array:
        return stacked([each.living_rows() for each in self.segments] or [self.blank])

    def fast_path(self, Q: Any, k: Any) -> Nearest | None:
        is_single = type(Q) is np.ndarray and Q.shape[:1] == (1,) and type(k) is int
        if not (is_single and (single := self.singles.pop(k, None))):
            return None
        found = single.nearest(Q)
        self.singles[k] = single
        return found

    def nearest(self, queries: Matrix | None, rules: RowFilter, k: int) -> Nearest:
        if rules is KEEP_ALL and (whole := self._whole()):
            if queries is None and (shared := whole.nearest_to_copies(k)):
                return shared
            if queries is not None and len(queries) == 1 and k not in self.singles:
                self._cache_single(whole, queries, k)
        queries, rules = self._or_selves(queries, rules)
        found = [each.nearest(queries, rules.for_rows(each.numbers), k) for each in self.segments]
        return nearest_of(found, k)

    def within(self, queries: Matrix | None, rules: RowFilter, radii: Doubles) -> NeighborTable:
        queries, rules = self._or_selves(queries, rules)
        return NeighborTable.union(
            [each.within(queries, rules.for_rows(each.numbers), radii) for each in self.segments]
        )

    def plus(self, more: Matrix) -> Self:
        """The stack with more rows, numbered on from the last number given."""
        if self.recipe.metric.is_precomputed:
            raise NearkinError("Rows cannot be added to precomputed distances. Build a new index.")
        for segment in self.segments:
            check_values(self.recipe.metric, segment.stored, more)
        kept, count = len(self.segments), len(more)
        while kept and len(self.segments[kept - 1]) < max(_GROWTH * count, _FEWEST_ROWS_APART):
            kept, count = kept - 1, count + len(self.segments[kept - 1])
        merging, end = self.segments[kept:], self.n_numbers + len(more)
        rows = stacked([self.blank, *map(Segment.living_rows, merging), more.array])
        numbers = [*map(Segment.living_numbers, merging), np.arange(self.n_numbers, end)]
        newest = Segment.of(rows, self.recipe, np.concatenate(numbers))
        return replace(self, segments=(*self.segments[:kept], newest), n_numbers=end)

    def minus(self, numbers: Ints) -> Self:
        """The stack without these rows. The others keep their numbers."""
        held = np.zeros(len(numbers), np.bool_)
        for segment in self.segments:
            held |= segment.places_of(numbers) >= 0
        if not held.all():
            raise NearkinError(
                f"The index has no row {listing(numbers[~held].tolist())}: it was never added, or "
                "was removed before. Nothing was removed."
            )
        thinned = (segment.without(numbers) for segment in self.segments)
        return replace(self, segments=tuple(self._compacted(each) for each in thinned if len(each)))

    def renumbered(self) -> Self:
        """The same rows, numbered from 0 with no gaps."""
        firsts = accumulate(map(len, self.segments), initial=0)
        segments = tuple(map(Segment.renumbered, self.segments, firsts))
        return replace(self, segments=segments, n_numbers=len(self))

    def _compacted(self, segment: Segment) -> Segment:
        # A precomputed query has a column for each row, dead or alive.
        few_dead = len(segment) >= (1 - _MOST_DEAD) * len(segment.stored)
        if few_dead or self.recipe.metric.is_precomputed:
            return segment
        return Segment.of(segment.living_rows(), self.recipe, segment.living_numbers())

    def _whole(self) -> Segment | None:
        """The only segment, if each of its places is the row of that number."""
        is_whole = len(self.segments) == 1 and len(self.segments[0].stored) == self.n_numbers
        return self.segments[0] if is_whole and self.segments[0].alive is None else None

    def _or_selves(self, queries: Matrix | None, rules: RowFilter) -> tuple[Matrix, RowFilter]:
        if queries is not None:
            return queries, rules
        selves = Matrix(self.rows(), max(each.stored.magnitude for each in self.segments))
        return selves, rules.without_selves(np.arange(self.n_numbers), self.numbers())

    def _cache_single(self, whole: Segment, query: Matrix, k: int) -> None:
        if whole.stored.magnitude >= SAFE_MAGNITUDE or query.is_sparse or not whole.lazy.is_built:
            return
        search = whole.prepare(query, KEEP_ALL)
        if isinstance(search, Search) and (single := search.for_single_queries(k)):
            if len(self.singles) >= _MOST_SINGLES:
                self.singles.clear()
            self.singles[k] = single
