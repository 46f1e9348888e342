"""The screen for few columns: a k-d tree, searched 16 boxes or 32 rows at a time.

The rows are in k-d order. Each run of `LEAF` is a leaf, each run of `FAN` leaves is a node, and so
on up. A node holds the box around each of its children, so one vector scores them all.

Neighbours in few columns are close together and far from the centre, so Euclidean scores are sums
of squared differences, with a base of 0. In the terms of `margins`:

7. Squared differences. Step 1 moves |a - b| by at most s = 1.01 u (2 |a| + sqrt(T)), and so its
   square by 2 s sqrt(T) + s². The only large part is 4.04 u |a| sqrt(T), which is at most
   2^-10 T + 4179 u² |a|². The subtractions and the sum are off by g times the score. In all, the
   error is within (2 e + 2^-10) K + 2^-35 |a|² + floor.
8. Boxes. A box is scored as its nearest point. On the float32 coordinates, that is no farther in
   any column than each row inside. Every upper bound on a row's score grows from those same
   differences, so it holds for the box too: a box beyond a limit holds no row that matters.

Under cosine, a stored zero vector lies at the origin, nearer to any query than it should. Scores
are then only lower bounds. A query of zeros has every row measured.
"""

from typing import Any, NamedTuple

import numpy as np

from nearkin.search.kernels.arrays import Ints, Singles, Span, signed
from nearkin.search.kernels.collect import GIVEN_UP, Batch, Shortlists, flush, offer
from nearkin.search.kernels.dense import Frame, coordinate
from nearkin.search.kernels.instructions import count_bits, prefetch, trailing_zeros
from nearkin.search.kernels.jit import inlined, kernel
from nearkin.search.kernels.lanes import (
    SINGLE_LANES,
    at_most,
    larger,
    least,
    load,
    spread,
    store,
)
from nearkin.search.kernels.references import by_reference
from nearkin.search.kernels.rows import DenseRows
from nearkin.search.kernels.tile import ADD_GAP, LARGEST_GAP

FAN = SINGLE_LANES
LEAF = 2 * SINGLE_LANES
# Rows are measured several times as slowly in k-d order as in their own, so a query that lets
# through more than this is left to the scan. Set on the hard data of benchmarks/engines.py.
_HITS_PER_LEAF, _HITS_PER_NEIGHBOR = 4, 64


class Tree(NamedTuple):
    step: int
    leaves: Singles
    """By leaf, column and row. The rows that pad the last leaf are at infinity."""
    boxes: Singles
    """By node, column, end (low or high) and child. An absent child is at infinity."""
    levels: Ints
    """The first node of each level, from the parents of the leaves up to the root."""


@kernel
def pack_leaves(frame: Frame, stored: DenseRows, rows: Ints, tree: Tree, span: Span) -> None:
    """Copy rows into a span of leaves, and draw the box around each."""
    for leaf in range(span[0], span[1]):
        for ahead in rows[(leaf + 2) * LEAF : (leaf + 3) * LEAF]:
            prefetch(stored.values, ahead * len(frame.centre))
            prefetch(stored.values, (ahead + 1) * len(frame.centre) - 1)
        members = rows[leaf * LEAF : (leaf + 1) * LEAF]
        for column in range(len(frame.centre)):
            low, high = np.float32(np.inf), np.float32(-np.inf)
            for lane in range(len(members)):
                value = coordinate(frame, stored, members[lane], column)
                tree.leaves[leaf, column, lane] = value
                low, high = min(low, value), max(high, value)
            tree.boxes[leaf // FAN, column, 0, leaf % FAN] = low
            tree.boxes[leaf // FAN, column, 1, leaf % FAN] = high


@kernel
def screen_tree(
    tree: Tree, packed: Singles, scores: Singles, batch: Batch, lists: Shortlists
) -> None:
    """Go depth first, nearest box first. `scores` has a line for each level, and one for a leaf."""
    batch, lists = by_reference(batch), by_reference(lists)
    top, k = len(tree.levels) - 1, lists.rows.shape[1]
    for query in range(len(packed)):
        allowance = len(tree.leaves) * _HITS_PER_LEAF + k * _HITS_PER_NEIGHBOR
        level, node, point = top, signed(0), packed[query]
        store(scores, top * LEAF, _score_boxes(tree, tree.levels[top], point))
        while level <= top and not batch.cancelled[0]:
            children = load(scores, level * LEAF)
            nearest = least(children)
            if nearest > lists.limits[query]:
                level, node = level + 1, node // FAN
                continue
            lane = trailing_zeros(at_most(children, nearest))
            scores[level, lane] = np.inf
            child = node * FAN + lane
            if level:
                level, node = level - 1, child
                store(scores, level * LEAF, _score_boxes(tree, tree.levels[level] + node, point))
                continue
            hits = _score_leaf(tree, child, point, lists.limits[query], scores[top + 1])
            if hits:
                allowance -= count_bits(hits)
                if k and allowance < 0:
                    lists.waiting[query], lists.found[query] = 0, GIVEN_UP
                    break
                offer(lists, batch, query, child * LEAF, hits, scores[top + 1])
    flush(lists, batch)


@inlined
def _score_boxes(tree: Tree, node: int, point: Singles) -> Any:
    score = zero = spread(np.float32(0))
    for column in range(len(point)):
        at, value = (node * len(point) + column) * 2 * FAN, spread(point[column])
        outside = larger(load(tree.boxes, at) - value, value - load(tree.boxes, at + FAN))
        score = _add_gap(tree.step, score, larger(outside, zero))
    return score


@inlined
def _score_leaf(tree: Tree, leaf: int, point: Singles, limit: float, scores: Singles) -> int:
    """Write the score of each row, and return a bit for each within the limit."""
    front = back = spread(np.float32(0))
    for column in range(len(point)):
        at, value = (leaf * len(point) + column) * LEAF, spread(point[column])
        front = _add_gap(tree.step, front, load(tree.leaves, at) - value)
        back = _add_gap(tree.step, back, load(tree.leaves, at + SINGLE_LANES) - value)
    store(scores, 0, front)
    store(scores, SINGLE_LANES, back)
    return at_most(front, limit) | at_most(back, limit) << SINGLE_LANES


@inlined
def _add_gap(step: int, score: Any, gap: Any) -> Any:
    if step == LARGEST_GAP:
        return larger(score, abs(gap))
    return score + (abs(gap) if step == ADD_GAP else gap * gap)
