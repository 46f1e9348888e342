"""Some rows on the device, and the search of them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import torch

from nearkin.search.kernels.row_filter import RowFilter
from nearkin.search.tensor.fused.exact import Rows, measure
from nearkin.search.tensor.fused.margins import Frame, Margins
from nearkin.search.tensor.fused.screen import GROUPS, TILE, Lines, group_maxima, rows_within
from nearkin.search.tensor.resident import uploaded

# With this many groups for each row that is wanted, few of the nearest share one.
_GROUPS_PER_NEAREST = 8
_ROWS_IN_A_RADIUS = 16


class Room(NamedTuple):
    """How many of each thing are held at one time, out of a number of four-byte `words`."""

    words: int

    @property
    def maxima(self) -> int:
        return self.words

    @property
    def flags(self) -> int:
        return 2 * self.words

    @property
    def doubles(self) -> int:
        """Values, pairs or results, each of which takes several arrays of eight-byte numbers."""
        return self.words // 8


class Hits(NamedTuple):
    """For a run of queries, every row that may matter, by query, distance and row number.

    Query `i` owns the entries from `offsets[i]` to `offsets[i + 1]`.
    """

    offsets: torch.Tensor
    distances: torch.Tensor
    rows: torch.Tensor


@dataclass(frozen=True)
class Block:
    """`halves` and `biases` go by *place*, and `order` has each place's row.

    The places are shuffled, since in sorted data one group would hold all of a query's nearest
    rows. The first `n_near` have no far row, whose score would make it seem nearer than it is.
    """

    span: slice
    rows: Rows
    frame: Frame
    order: torch.Tensor
    halves: torch.Tensor
    biases: torch.Tensor
    n_near: int

    @classmethod
    def of(cls, rows: Rows, span: slice, room: Room) -> Self:
        frame, device, n_rows = Frame.of(rows), rows.matrix.device, len(rows.matrix)
        halves, squares, is_far = frame.packed(rows, room.doubles)
        generator = torch.Generator(device).manual_seed(0)
        order = torch.randperm(n_rows, generator=generator, device=device)
        order = _padded(order[is_far[order].byte().argsort(stable=True)])
        biases = (squares[order] / -2).float()
        biases[n_rows:] = -math.inf
        return cls(span, rows, frame, order, halves[order], biases, n_rows - int(is_far.sum()))

    def search(
        self, queries: Rows, rules: RowFilter, wanted: int | torch.Tensor, room: Room
    ) -> Iterator[Hits]:
        """For consecutive runs of the queries. `wanted` is k, or each query's radius."""
        k, device = wanted if isinstance(wanted, int) else _ROWS_IN_A_RADIUS, self.order.device
        group = next((g for g in GROUPS if self.n_near >= g * _GROUPS_PER_NEAREST * k), GROUPS[-1])
        rules, biases = rules.for_rows(self.span), self.biases
        if len(rules.allowed):
            biases = biases.masked_fill(~uploaded(rules.allowed, device)[self.order], -math.inf)
        tags = (_tags(each.stored, device) for each in rules[1:])
        lines = Lines(self.halves, *(each if each is None else each[self.order] for each in tags))
        eligible = _Eligible(self, lines, biases, group)
        stride = TILE * max(1, room.maxima * group // len(self.halves) // TILE)
        for start in range(0, len(queries.matrix), stride):
            span = slice(start, start + stride)
            batch = _Batch(eligible, queries.take(span), rules.for_queries(span), room)
            yield from batch.hits(wanted if isinstance(wanted, int) else wanted[span])


class _Eligible(NamedTuple):
    """A block as one search sees it: under its filters, and in groups of a size that suits it."""

    block: Block
    lines: Lines
    biases: torch.Tensor
    group: int


class _Batch:
    """Queries that have been scored against a block."""

    def __init__(self, rows: _Eligible, queries: Rows, rules: RowFilter, room: Room) -> None:
        self._block, self._group, self._queries, self._room = rows.block, rows.group, queries, room
        packed = rows.block.frame.packed(queries, room.doubles)
        tags = (_tags(each.queries, rows.biases.device) for each in rules[1:])
        asked = Lines(packed.halves, *(each if each is None else _padded(each) for each in tags))
        self._screen = asked, rows.lines, rows.biases, rows.group
        self._margins = Margins(rows.block.frame, packed)
        self._maxima = group_maxima(*self._screen)[:, : len(queries.matrix)]

    def hits(self, wanted: int | torch.Tensor) -> Iterator[Hits]:
        if isinstance(wanted, int):
            limits = self._margins.limits_to_match(self._kth_scores(wanted))
        else:
            limits = self._margins.limits_within(wanted)
        return self._hits(limits, 0, len(limits))

    def _kth_scores(self, k: int) -> torch.Tensor:
        """For each query, a score that k rows reach, none of which is far."""
        maxima = self._maxima[: self._block.n_near // self._group]
        if len(maxima) < k:
            return maxima.new_full(maxima.shape[1:], -math.inf)
        # Selecting is slow, so groups are first joined into no more than are needed.
        joined = max(1, len(maxima) // (2 * _GROUPS_PER_NEAREST * k))
        maxima = maxima[: len(maxima) // joined * joined].unflatten(0, (-1, joined)).amax(dim=1)
        return maxima.T.contiguous().topk(k, sorted=False).values.amin(dim=1)

    def _hits(self, limits: torch.Tensor, start: int, stop: int) -> Iterator[Hits]:
        if pairs := self._candidates(limits, start, stop):
            yield self._ranked(*pairs, start, stop)
        else:
            yield from self._hits(limits, start, middle := (start + stop) // 2)
            yield from self._hits(limits, middle, stop)

    def _candidates(
        self, limits: torch.Tensor, start: int, stop: int
    ) -> tuple[torch.Tensor, torch.Tensor] | None:
        """Queries and their rows, or None if there is no room for so many. One query always has."""
        is_alone, passed = stop - start == 1, self._maxima[:, start:stop] >= limits[start:stop]
        if not is_alone and int(passed.sum(dtype=torch.int32)) * self._group > self._room.flags:
            return None
        groups, asking = passed.nonzero().T.contiguous()
        asking = asking + start
        flags = rows_within(*self._screen, limits, (groups, asking))
        # A sum first copies its terms into its own dtype, so each group's is taken in bytes.
        if not is_alone and flags.sum(dim=1, dtype=torch.uint8).sum() > self._room.doubles:
            return None
        pairs, members = flags.nonzero().T
        return asking[pairs], self._block.order[groups[pairs] * self._group + members]

    def _ranked(self, asking: torch.Tensor, rows: torch.Tensor, start: int, stop: int) -> Hits:
        # Sorted first, so that threads which run together read the same query.
        order = (asking * len(self._block.order) + rows).argsort()
        asking, rows = asking[order], rows[order]
        distances = measure(self._queries, asking, self._block.rows, rows)
        order = distances.argsort(stable=True)
        order = order[asking.int()[order].argsort(stable=True)]
        offsets = torch.searchsorted(asking, torch.arange(start, stop + 1, device=rows.device))
        return Hits(offsets, distances[order], rows[order] + self._block.span.start)


def _tags(values: np.ndarray, device: torch.device) -> torch.Tensor | None:
    return uploaded(values, device) if len(values) else None


def _padded(values: torch.Tensor) -> torch.Tensor:
    return torch.cat([values, values.new_zeros(-len(values) % TILE)])
