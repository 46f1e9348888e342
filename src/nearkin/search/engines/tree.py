"""Dense rows with few columns, screened by a k-d tree."""

from functools import partial

import numpy as np

from nearkin.search.engines.copies import deduplicated
from nearkin.search.engines.dense import DenseEngine
from nearkin.search.engines.kd_order import put_in_kd_order
from nearkin.search.engines.protocol import Cost, Screen
from nearkin.search.kernels.arrays import Ints, Singles, aligned_zeros
from nearkin.search.kernels.row_map import RowMap
from nearkin.search.kernels.tile import ADD_PRODUCT, ADD_SQUARED_GAP, LARGEST_GAP
from nearkin.search.kernels.tree import FAN, LEAF, Tree, pack_leaves, screen_tree
from nearkin.search.matrices import Array, Matrix
from nearkin.search.metrics import Metric
from nearkin.search.threads import Workload, run_batches

# These were set on the 3- and 8-column lines of benchmarks/search.py.
_MOST_QUERIES = 1024
_BYTES_THAT_STAY_IN_CACHE = 2**20
_QUERIES_TRIED, _LEAVES_TRIED = 16, 32


class TreeEngine(DenseEngine):
    refreshes = True

    def __init__(
        self, stored: Matrix, metric: Metric, n_jobs: int | None, copies: RowMap | None = None
    ) -> None:
        super().__init__(stored, metric, n_jobs)
        firsts, nexts = copies or deduplicated(stored.array)
        order = firsts if len(firsts) else np.arange(len(stored), dtype=np.int64)
        put_in_kd_order(order, self._frame, self._rows, n_jobs)
        self.row_map = RowMap(order, nexts)
        self._has_zero_vectors = not self._rows.lengths[:, 0].all()

        self._step = ADD_SQUARED_GAP if self._step == ADD_PRODUCT else self._step
        self._tree = _blank_tree(self._step, len(order), stored.width)
        packing = Workload.over_values(len(self._tree.leaves), LEAF * stored.width, FAN)
        run_batches(self._pack, packing, n_jobs)
        _box_the_nodes(self._tree)
        # Each column multiplies the leaves that a query visits, until it visits them all.
        nanoseconds = min(100 * 1.7 ** min(stored.width, 64), self._tree.leaves.size / FAN)
        self.cost = Cost(nanoseconds, stored.width, most_queries=_MOST_QUERIES)

    def screen(self, queries: Array) -> Screen:
        packed = np.empty(queries.shape, np.float32)
        scores = np.empty((len(self._tree.levels) + 1, LEAF), np.float32)
        run = partial(screen_tree, self._tree, packed, scores)
        return self._screen(queries, packed, run, two_sided=not self._has_zero_vectors)

    def share_visited(self) -> float:
        """Roughly the share of the leaves that a search for a stored row's neighbours opens."""
        leaves, shares = self._tree.leaves, []
        boxes = self._tree.boxes[: -(-len(leaves) // FAN)]
        for point in leaves[:: -(-len(leaves) // _QUERIES_TRIED), :, :1]:
            outside = np.maximum(boxes[:, :, 0] - point, point - boxes[:, :, 1])
            bounds = self._scores(np.maximum(outside, 0))[: len(leaves)]
            opened = leaves[np.argsort(bounds)[:_LEAVES_TRIED]]
            reach = np.sort(self._scores(abs(opened - point)))[LEAF - 1]
            shares.append(np.mean(bounds <= reach))
        return float(np.mean(shares))

    def _scores(self, gaps: Singles) -> Singles:
        """From gaps by leaf or node, column and lane."""
        if self._step == LARGEST_GAP:
            return gaps.max(axis=1).ravel()
        return (gaps * gaps if self._step == ADD_SQUARED_GAP else gaps).sum(axis=1).ravel()

    def best_order(self, queries: Array, n_jobs: int | None) -> Ints | None:
        """Queries that are near each other find their leaves still in cache."""
        if queries.shape[0] < _MOST_QUERIES or self._tree.leaves.nbytes < _BYTES_THAT_STAY_IN_CACHE:
            return None
        order = np.arange(queries.shape[0], dtype=np.int64)
        put_in_kd_order(order, self._frame, self._query_rows(queries), n_jobs)
        return order

    def _pack(self, leaves: slice) -> None:
        span = leaves.start, leaves.stop
        pack_leaves(self._frame, self._rows, self.row_map.firsts, self._tree, span)


def _blank_tree(step: int, n_rows: int, width: int) -> Tree:
    counts = [-(-n_rows // (LEAF * FAN))]
    while counts[-1] > 1:
        counts.append(-(-counts[-1] // FAN))
    leaves = aligned_zeros(-(-n_rows // LEAF), width, LEAF)
    boxes = aligned_zeros(sum(counts), width, 2, FAN)
    leaves[-1], boxes[:, :, 0], boxes[:, :, 1] = np.inf, np.inf, -np.inf
    return Tree(step, leaves, boxes, np.cumsum([0, *counts[:-1]], dtype=np.int64))


def _box_the_nodes(tree: Tree) -> None:
    """Give each node's parent the box around that node's own boxes."""
    for start, end in zip(tree.levels, tree.levels[1:], strict=False):
        parents, lanes = np.divmod(np.arange(end - start), FAN)
        tree.boxes[end + parents, :, 0, lanes] = tree.boxes[start:end, :, 0].min(axis=2)
        tree.boxes[end + parents, :, 1, lanes] = tree.boxes[start:end, :, 1].max(axis=2)
