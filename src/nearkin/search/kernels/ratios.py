"""The scans for distances that divide by a count, which depends on both rows.

No sum of products bounds those closely, so each row's distance is worked out in float64, several
rows side by side. A score is that distance's key, rounded to float32: see `Margins.of_rounding`.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from nearkin.search.kernels.arrays import Doubles, Ints, Singles, unsigned
from nearkin.search.kernels.collect import Batch, Shortlists, flush, offer
from nearkin.search.kernels.exact import GOWER, Formula
from nearkin.search.kernels.jit import inlined, kernel
from nearkin.search.kernels.lanes import (
    DOUBLE_LANES,
    at_most,
    choose,
    larger,
    load,
    smaller,
    spread,
    store,
)
from nearkin.search.kernels.margins import NO_LIMIT
from nearkin.search.kernels.references import by_reference

RUN = 4 * DOUBLE_LANES
"""The rows scored at once: enough independent sums to keep the vector units busy."""

HIGHEST_OVERLAPPING = 1 - 2.0**-23
"""The highest score of a set that shares anything with the query."""


class Run(NamedTuple):
    """Room for the scores of consecutive rows, before and after rounding."""

    keys: Doubles
    scores: Singles

    @classmethod
    def blank(cls) -> Self:
        return cls(np.empty(RUN), np.empty(RUN, np.float32))


class GappedRows(NamedTuple):
    """Dense rows with NaN for their gaps."""

    formula: Formula
    scale: float
    n_rows: int
    panels: Doubles
    """Each holds a run of rows, column by column."""


class Members(NamedTuple):
    """Sparse rows as sets of columns, and a batch's way into them."""

    sizes: Doubles
    """Of each stored set, and then zeros up to a whole run."""
    n_rows: int
    holders: NDArray[Any]
    """The rows that hold each column, one column after another."""
    offsets: Ints
    spans: Ints
    """For each member of each query, where its holders start and end."""
    shared: Doubles
    """Room for the size of each stored set's intersection with one query."""


@kernel
def scan_gapped(
    stored: GappedRows, queries: Doubles, run: Run, batch: Batch, lists: Shortlists
) -> None:
    """Score by the mean term over the columns that both rows have."""
    batch, lists = by_reference(batch), by_reference(lists)
    panels, width, scale = stored.panels, queries.shape[1], spread(stored.scale)
    for panel in range(batch.part, len(panels), batch.parts):
        if batch.cancelled[0]:
            return
        for query in range(len(queries)):
            first = second = third = fourth = spread(0.0), spread(0.0)
            for column in range(width):
                value = spread(queries[unsigned(query), unsigned(column)])
                line, formula = (panel * width + column) * RUN, stored.formula
                first = _add(first, formula, column, value - load(panels, line))
                second = _add(second, formula, column, value - load(panels, line + 8))
                third = _add(third, formula, column, value - load(panels, line + 16))
                fourth = _add(fourth, formula, column, value - load(panels, line + 24))
            limit = np.float64(lists.limits[query])
            hits = _keep(run, 0, first[0] / first[1] * scale * scale, limit)
            hits |= _keep(run, 8, second[0] / second[1] * scale * scale, limit)
            hits |= _keep(run, 16, third[0] / third[1] * scale * scale, limit)
            hits |= _keep(run, 24, fourth[0] / fourth[1] * scale * scale, limit)
            if hits:
                _offer_run(run, panel * RUN, stored.n_rows, hits, query, batch, lists)
    flush(lists, batch)


@inlined
def _add(sums: Any, formula: Formula, column: int, gap: Any) -> Any:
    """One more column in a total and a count. `larger` turns a NaN on its left into the right."""
    if formula.kind == GOWER:
        term = larger(abs(gap) * spread(formula.weights[unsigned(column)]), spread(0.0))
        term = smaller(term, spread(1.0))
    else:
        term = larger(gap * gap, spread(0.0))
    total, count = sums
    return total + term, choose(gap, np.inf, count + spread(1.0), count)


@kernel
def scan_sets(members: Members, run: Run, batch: Batch, lists: Shortlists) -> None:
    """Score by Jaccard's distance, counting intersections along each column's holders."""
    batch, lists = by_reference(batch), by_reference(lists)
    shared, offsets = members.shared, members.offsets
    for query in range(len(lists.limits)):
        if batch.cancelled[0]:
            return
        for row in range(len(shared)):
            shared[row] = 0
        for member in range(offsets[query], offsets[query + 1]):
            for entry in range(members.spans[member, 0], members.spans[member, 1]):
                shared[unsigned(members.holders[unsigned(entry)])] += 1
        size = spread(np.float64(offsets[query + 1] - offsets[query]))
        for first in range(0, len(shared), RUN):
            hits, limit = 0, np.float64(lists.limits[query])
            for lane in range(0, RUN, DOUBLE_LANES):
                both = load(shared, first + lane)
                union = size + load(members.sizes, first + lane) - both
                apart = larger((union - both) / union, spread(0.0))  # Two empty sets are alike.
                key = choose(both, 0.0, apart, smaller(apart, spread(HIGHEST_OVERLAPPING)))
                hits |= _keep(run, lane, key, limit)
            if hits:
                _offer_run(run, first, members.n_rows, hits, query, batch, lists)
    flush(lists, batch)


@inlined
def _keep(run: Run, lane: int, keys: Any, limit: float) -> int:
    """Note some keys, and give a bit for each within the limit. A NaN ranks last."""
    keys = smaller(keys, spread(NO_LIMIT))
    store(run.keys, lane, keys)
    return at_most(keys, limit) << lane


@inlined
def _offer_run(
    run: Run, first: int, n_rows: int, hits: int, query: int, batch: Batch, lists: Shortlists
) -> None:
    for lane in range(RUN):
        run.scores[lane] = run.keys[lane]
    real_rows = (1 << min(RUN, n_rows - first)) - 1
    offer(lists, batch, query, first, hits & real_rows, run.scores)
