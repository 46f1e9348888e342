"""A segment: some of an index's rows, the engine built on them, and the numbers that they go by."""

import math
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from nearkin.search.batching import DeviceSearch, Search
from nearkin.search.engines import Choice, Job, fused_device
from nearkin.search.engines.protocol import DeviceEngine, Engine
from nearkin.search.graphs import as_graph
from nearkin.search.kernels.arrays import Doubles, Flags, Ints
from nearkin.search.kernels.row_filter import KEEP_ALL, RowFilter
from nearkin.search.lazy import LazyEngine
from nearkin.search.matrices import Array, Matrix, stored_matrix
from nearkin.search.metrics import Metric, check_values, fit_rows, resolve_metric
from nearkin.search.table import ABSENT, Nearest, NeighborTable
from nearkin.search.tensor import could_stay
from nearkin.search.threads import check_n_jobs


@dataclass(frozen=True)
class Recipe:
    """How to index rows: the arguments of `Index`, but for the rows.

    Pickles from before `Index` had a versioned state name this class, its fields and `_rebuilt`,
    and through `metric` also `Metric`, `Formula`, `_by_scipy` and `_by_scikit_learn`.
    """

    metric_name: str | Callable[..., float]
    p: float | None
    metric_params: Mapping[str, Any] | None
    engine: str
    device: Any
    n_jobs: int | None

    def __post_init__(self) -> None:
        check_n_jobs(self.n_jobs)
        private = {
            name: deepcopy(value) if isinstance(value, np.ndarray | list) else value
            for name, value in (self.metric_params or {}).items()
        }
        object.__setattr__(self, "metric_params", private)

    def arguments(self) -> tuple[Any, ...]:
        return self.metric_name, self.p, self.metric_params, self.engine, self.device, self.n_jobs

    @cached_property
    def metric(self) -> Metric:
        return resolve_metric(self.metric_name, self.p, self.metric_params)

    @property
    def home(self) -> Any:
        """The device on which dense tensors can stay, if there is one."""
        return fused_device(self.engine, self.metric, self.device)


@dataclass(frozen=True, eq=False)
class Segment:
    """It never changes. A removed row stays in the engine, and `alive` keeps it from queries."""

    recipe: Recipe
    stored: Matrix
    lazy: LazyEngine
    numbers: slice | Ints
    """Each row's number, ascending. A dead row's may repeat the one before it."""
    alive: Flags | None = None

    @classmethod
    def of(cls, X: Any, recipe: Recipe, numbers: int | Ints = 0) -> Self:
        """Index a copy of `X`. `numbers` has one for each row, or is the first of a run."""
        metric = recipe.metric
        X = as_graph(X) if metric.is_precomputed else X
        stored = stored_matrix(
            X, recipe.n_jobs, allow_nan=metric.takes_nan, home=could_stay(X) and recipe.home
        )
        return cls.over(stored, recipe, numbers)

    @classmethod
    def over(
        cls, stored: Matrix, recipe: Recipe, numbers: int | Ints = 0, choice: Choice | None = None
    ) -> Self:
        """Index rows that nobody else will change, where they lie."""
        stored = fit_rows(metric := recipe.metric, stored)
        lazy = LazyEngine(Job(recipe.engine, stored, metric, recipe.device, recipe.n_jobs), choice)
        if isinstance(numbers, np.ndarray) and numbers[-1] - numbers[0] >= len(numbers):
            return cls(recipe, stored, lazy, numbers)
        first = int(np.min(numbers))
        return cls(recipe, stored, lazy, slice(first, first + len(stored)))

    @property
    def engine(self) -> Engine | DeviceEngine:
        return self.lazy.built()

    def __reduce__(self) -> tuple[Any, ...]:
        # For Dask. An engine's layout suits one processor, and is quick to build again.
        return _rebuilt, (self.stored.array, self.recipe, self.numbers, self.alive)

    def __sizeof__(self) -> int:
        """Roughly. Dask goes by this in deciding what to move."""
        return self.stored.values.nbytes + 4 * math.prod(self.stored.values.shape)

    def __len__(self) -> int:
        return self._n_alive

    @cached_property
    def _n_alive(self) -> int:
        return len(self.stored) if self.alive is None else int(np.count_nonzero(self.alive))

    def all_numbers(self) -> Ints:
        if isinstance(self.numbers, slice):
            return np.arange(self.numbers.start, self.numbers.stop, dtype=np.int64)
        return self.numbers

    def living_numbers(self) -> Ints:
        return self.all_numbers() if self.alive is None else self.all_numbers()[self.alive]

    def living_rows(self) -> Array:
        return self.stored.array if self.alive is None else self.stored.array[self.alive]

    def without(self, numbers: Ints) -> Self:
        """The segment less those of these rows that it has."""
        places = self.places_of(numbers)
        if not len(places := places[places >= 0]):
            return self
        alive = np.ones(len(self.stored), np.bool_) if self.alive is None else self.alive.copy()
        alive[places] = False
        return replace(self, alive=alive)

    def places_of(self, numbers: Ints) -> Ints:
        """Where each of these rows is stored, or -1 if it is not alive here."""
        last = len(self.stored) - 1
        if isinstance(self.numbers, slice):
            places = np.clip(numbers - self.numbers.start, 0, last)
            here = places + self.numbers.start == numbers
        else:
            places = np.minimum(np.searchsorted(self.numbers, numbers), last)
            here = self.numbers[places] == numbers
        return np.where(here if self.alive is None else here & self.alive[places], places, -1)

    def renumbered(self, first: int) -> Self:
        """The living rows, numbered on from `first` with no gaps."""
        if self.alive is None:
            return replace(self, numbers=slice(first, first + len(self)))
        return replace(self, numbers=first - 1 + np.cumsum(self.alive, dtype=np.int64))

    def prepare(self, queries: Matrix, rules: RowFilter) -> Search | DeviceSearch:
        """`rules` is for this segment's rows alone."""
        check_values(self.recipe.metric, self.stored, queries)
        rules = rules if self.alive is None else rules.among(self.alive)
        if isinstance(engine := self.lazy.for_search(len(queries)), DeviceEngine):
            return DeviceSearch(engine, queries.array, rules)
        return Search(engine, len(self.stored), queries.array, rules, self.recipe.n_jobs)

    def nearest(self, queries: Matrix, rules: RowFilter, k: int) -> Nearest:
        distances, rows = self.prepare(queries, rules).nearest(min(k, len(self.stored)))
        return distances, self._numbered(rows)

    def nearest_to_copies(self, k: int) -> Nearest | None:
        """A self-search without filters, if the engine knows of copies that could share one."""
        if isinstance(engine := self.engine, DeviceEngine) or not len(engine.row_map.nexts):
            return None
        search = Search(engine, len(self.stored), self.stored.array, KEEP_ALL, self.recipe.n_jobs)
        return search.nearest_to_copies(k)

    def within(self, queries: Matrix, rules: RowFilter, radii: Doubles) -> NeighborTable:
        table = self.prepare(queries, rules).within(radii)
        return replace(table, rows=self._numbered(table.rows))

    def _numbered(self, rows: Any) -> Any:
        """Turn places into row numbers: in place, if they are an array."""
        if not isinstance(rows, np.ndarray):
            from nearkin.search.tensor.resident import numbered

            return numbered(rows, self.numbers)
        if not isinstance(self.numbers, slice):
            np.copyto(rows, self.numbers.take(rows, mode="clip"), where=rows != ABSENT)
        elif self.numbers.start:
            np.add(rows, self.numbers.start, out=rows, where=rows != ABSENT)
        return rows


def _rebuilt(rows: Array, recipe: Recipe, numbers: slice | Ints, alive: Flags | None) -> Segment:
    return replace(Segment.of(rows, recipe), numbers=numbers, alive=alive)
