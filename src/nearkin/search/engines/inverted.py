"""Sparse rows, screened by an inverted index with a dense head."""

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearkin.search.engines.protocol import Cost, Engine, Screen
from nearkin.search.kernels import sparse
from nearkin.search.kernels.exact import SparsePairs
from nearkin.search.kernels.margins import Margins, scale_for
from nearkin.search.kernels.sparse import Lookup, Postings
from nearkin.search.kernels.tile import ADD_PRODUCT, HEIGHT, WIDTH, Tiles, blank_panels
from nearkin.search.kernels.vectors import SHAPE
from nearkin.search.matrices import Array, Matrix, sparse_rows
from nearkin.search.metrics import Metric

# A column that a share f of the rows and queries use costs f² list steps for each pair in the
# tail, and 1 / lanes of a vector step in the head. The factor is the price of a vector step in
# list steps; it and the block were set on the newsgroups line of benchmarks/search.py.
_HEAD_SHARE = math.sqrt(0.4 / SHAPE.lanes)
_BLOCK_ROWS = 12_000


class InvertedEngine(Engine):
    def __init__(self, stored: Matrix, metric: Metric, n_jobs: int | None) -> None:
        assert metric.formula is not None
        self._formula, self._as_units = metric.formula, metric.on_unit_vectors
        self._rows = rows = sparse_rows(stored.array, as_units=self._as_units)
        self._longest = stored.longest_row()
        # A hashed matrix can have billions of columns. Then only those in use get a term.
        self._used = np.unique(rows.columns) if stored.width > 4 * len(rows.columns) else None
        terms = self._terms(rows.columns)
        n_terms = stored.width if self._used is None else len(self._used) + 1

        counts = np.bincount(terms, minlength=n_terms)
        in_head = counts >= _HEAD_SHARE * max(len(stored), WIDTH)
        counts[in_head] = 0
        offsets = np.concatenate([[0], np.cumsum(counts)])
        self._panels = blank_panels(len(stored), int(in_head.sum()))
        self._postings = Postings(
            scale=scale_for(1.0 if self._as_units else stored.magnitude),
            head_lines=np.where(in_head, np.cumsum(in_head), 0),
            offsets=offsets.astype(np.uint64),
            rows=np.empty(offsets[-1], np.uint32),
            values=np.empty(offsets[-1], np.float32),
        )
        self._positive = sparse.fill_postings(rows, terms, self._postings, self._panels, offsets)

        list_steps = np.square(counts, dtype=float).sum() / len(stored)
        nanoseconds = list_steps + self._panels.size / SHAPE.lanes
        self.cost = Cost(nanoseconds, self._panels.shape[1] + len(terms) // len(stored))

    def screen(self, queries: Array) -> Screen:
        rows = sparse_rows(queries, as_units=self._as_units, dtype=np.float64)
        n_queries, width = queries.shape
        n_blocks = -(-len(self._panels) * WIDTH // _BLOCK_ROWS)
        lookup = Lookup(
            rows.offsets,
            self._terms(rows.columns),
            weights=np.empty(len(rows.columns), np.float32),
            cursors=np.empty(len(rows.columns), np.uint64),
            tails=np.empty((HEIGHT, -(-len(self._panels) // n_blocks) * WIDTH), np.float32),
        )
        tiles = Tiles.blank(ADD_PRODUCT, self._panels, n_queries)
        margins = Margins.blank(self._formula.kind, self._postings.scale, n_queries, width)
        sparse.fill_lookup(rows, self._postings, lookup, tiles.packed, margins, self._positive)
        pairs = SparsePairs.of(self._formula, rows, self._rows, self._longest)
        return Screen(pairs, margins, partial(sparse.screen_sparse, self._postings, lookup, tiles))

    def _terms(self, columns: NDArray[Any]) -> NDArray[Any]:
        """Each column's term. Those that no stored row uses share the last, whose list is empty."""
        if self._used is None:
            return columns
        terms = np.searchsorted(self._used, columns).astype(columns.dtype)
        known = terms < len(self._used)
        known[known] = self._used[terms[known]] == columns[known]
        terms[~known] = len(self._used)
        return terms
