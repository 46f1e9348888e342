"""`similar`: the nearest rows to each row."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any, Self

import numpy as np
import polars as pl

from nearkin.errors import NearkinError, listing
from nearkin.learn.arrays import Ints
from nearkin.learn.neighbors import have_neighbors
from nearkin.model.dataset import Dataset, feature_frame
from nearkin.model.export import as_typed, free_name
from nearkin.model.options import FitOptions, Roles, check_count, core_limit, listed, read_options
from nearkin.model.roles import row_ids
from nearkin.model.table_index import TableIndex
from nearkin.model.training.preparation import with_embedding
from nearkin.reading import Kind, Output, Table, as_output, check_output, read_table
from nearkin.search import NO_FILTERS, Filters, NeighborTable, up_to
from nearkin.spelling import warn
from nearkin.unlabelled.in_common import in_common
from nearkin.unlabelled.source import Source, doubts_in
from nearkin.unlabelled.weighted_space import WeightedSpace
from nearkin.wording import counted

_log = logging.getLogger(__name__)

_OURS = "id", "rank", "neighbor_id", "distance"
_LINES_PER_BATCH = 100_000
_HEAVIEST = 1e12


def similar(
    data: Any,
    queries: Any = None,
    k: int = 5,
    *,
    weight: Mapping[str, float] | None = None,
    same: str | None = None,
    before: str | None = None,
    embed: str | None = None,
    drop: str | Iterable[str] | None = None,
    features: str | Iterable[str] | None = None,
    id_column: str | None = None,
    kind: Mapping[str, Kind] | None = None,
    threads: int | None = None,
    output: Output = "polars",
    **reading: Any,
) -> Any:
    """A frame with a line for each row and each of the rows that are most like it.

    Its columns are `id`, `rank`, `neighbor_id`, `distance`, the neighbour's own, and what the two
    have `in_common`.

    Parameters
    ----------
    data : path, list of paths, frame, array or list of dicts
        The rows to search. Anything that `nearkin.read` takes.
    queries : same as `data`, optional
        The rows to find neighbours for. By default those of `data`, each without itself.
    k : int
        How many to find for each.
    weight : dict, optional
        For a column's name, how many columns it counts as. Others count as 1.
    same : str, optional
        Compare a row only with rows that share its value in this column.
    before : str, optional
        Compare a row only with rows that are earlier by this column.
    embed : str, optional
        Compare texts by this sentence-transformers model, and not by their words.
    drop, features, id_column, kind
        As in `nearkin.train`.
    threads : int, optional
        Use at most this many cores.
    output : {"polars", "pandas"}
        The kind of frame to return. A pandas frame has the index of the queries.
    **reading
        The other keywords of `nearkin.read`.

    Examples
    --------
    >>> import nearkin
    >>> homes = {"town": ["Ely", "Rye", "Ely", "Rye"], "area": [80, 81, 95, 140]}
    >>> found = nearkin.similar(homes, [{"town": "Ely", "area": 82}], k=2)
    >>> found["neighbor_id", "in_common"].rows()
    [(0, 'town; close area'), (2, 'town')]
    """
    check_output(output)
    roles = Roles(listed(drop), listed(features), id_column, same=same, before=before)
    source = Source(data, read_options(reading, similar), roles, kind)
    with core_limit(threads):
        search = SimilarRows.of(source, queries, k, weight or {}, embed)
        asking, lines = zip(*search.batches(), strict=True)
    warn(search.warnings())
    asked, rows = data if queries is None else queries, np.concatenate(asking).tolist()
    return as_output(pl.concat(lines), output, asked, table=search.asked, rows=rows)


@dataclass(frozen=True)
class SimilarRows:
    """The `asked` table is the `stored` one itself, unless there are queries."""

    stored: Table
    asked: Table
    dataset: Dataset
    id_column: str | None
    query_ids: pl.Series
    space: WeightedSpace
    k: int

    @classmethod
    def of(
        cls, source: Source, queries: Any, k: int, weights: Mapping[str, float], embed: str | None
    ) -> Self:
        check_count("--k", k, least=1)
        stored, dataset = source.read()
        asked, ids, named = stored, dataset.ids, source.roles.id_column
        id_column = named and stored.column(named)
        if queries is not None:
            layout, columns = stored.layout, dataset.inputs.columns
            asked = read_table(
                queries, source.options, layout=layout, required=columns, keep_totals=True
            )
            named = named if id_column and id_column in asked.values else None
            ids = row_ids(asked, named, np.arange(len(asked.values)))
        elif len(dataset) < 2:
            raise NearkinError("There is only one row, and so none like it. Give --queries.")
        weights = _checked(weights, stored, dataset)
        space = WeightedSpace.fit(
            dataset, weights, with_embedding(FitOptions(), embed, dataset).embedding
        )
        k = min(k, len(dataset) - (queries is None))
        return cls(stored, asked, dataset, id_column, ids, space, k)

    def batches(self) -> Iterator[tuple[Ints, pl.DataFrame]]:
        """The lines, and each one's row among the queries. A row with no neighbour has one line."""
        features, own = self.dataset.features, self._own_columns()
        table, inputs = TableIndex(self.space, self.space.points(features)), self._inputs
        size, last = (
            max(1, _LINES_PER_BATCH // self.k),
            free_name("in_common", own.columns, "nearkin_"),
        )
        for start in range(0, len(inputs), size):
            _log.info("Searching: %s of %s rows", f"{start:,}", f"{len(inputs):,}")
            batch = inputs[start : start + size]
            filters = self._filters(batch, start)
            found = NeighborTable.of(
                *up_to(table.index, self.space.queries(batch), self.k, filters)
            )
            ranks = np.arange(len(found.rows)) - found.offsets[found.queries] + 1
            ours = [ranks, self.dataset.ids.gather(found.rows), found.distances]
            lines = pl.DataFrame(dict(zip(_OURS, [found.queries, *ours], strict=True)))
            shared = in_common(self.space, batch, found.queries, features[found.rows])
            lines = lines.hstack([*own[found.rows], shared.alias(last)])
            everyone = pl.DataFrame({"id": np.arange(len(batch))})
            lines = everyone.join(lines, on="id", how="left", maintain_order="left_right")
            asking = start + lines["id"].to_numpy()
            yield asking, lines.with_columns(id=self.query_ids.gather(asking))

    def warnings(self) -> Iterator[str]:
        yield from doubts_in(self.stored, self.asked)
        if self.dataset.scope.series:
            filters = self._filters(self._inputs, 0)
            if alone := int((~have_neighbors(filters, len(self.dataset), len(self._inputs))).sum()):
                yield f"Under --same or --before, {counted(alone, 'row')} had no neighbour."

    @cached_property
    def _inputs(self) -> pl.DataFrame:
        return feature_frame(self.asked, self.dataset.inputs.columns)

    def _filters(self, batch: pl.DataFrame, start: int) -> Filters:
        themselves = np.arange(len(self.dataset)), np.arange(start, start + len(batch))
        apart = Filters(groups=themselves) if self.asked is self.stored else NO_FILTERS
        return self.dataset.scope.filters(batch, apart)

    def _own_columns(self) -> pl.DataFrame:
        """All but the ids, which `neighbor_id` has."""
        own = []
        columns = [as_typed(c) for c in self.stored.values if c.name != self.id_column]
        taken = [*_OURS, *(each.name for each in columns)]
        for each in columns:
            is_ours = each.name.casefold() in _OURS
            taken.append(free_name(each.name, taken, "neighbor_") if is_ours else each.name)
            own.append(each.alias(taken[-1]))
        return pl.DataFrame(own)


def _checked(weights: Any, table: Table, dataset: Dataset) -> dict[str, float]:
    is_sound = isinstance(weights, Mapping) and all(
        isinstance(each, Real) and 0 <= float(each) < _HEAVIEST for each in weights.values()
    )
    if not is_sound:
        raise NearkinError("Each --weight is a column's name and a number, 0 or more.")
    named = {table.column(name): float(weight) for name, weight in weights.items()}
    if unused := [name for name in named if name not in dataset.features]:
        raise NearkinError(
            f"--weight names {listing(unused)}, which rows are not compared by. Those that they "
            f"are compared by are {listing(dataset.features.columns, most=30)}."
        )
    if not any(named.get(name, 1) for name in dataset.features.columns):
        raise NearkinError("Every --weight is 0, which leaves nothing to compare rows by.")
    return named
