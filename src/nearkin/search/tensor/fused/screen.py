"""The half-precision screen. A score is a.b - |b|²/2, so the nearer row has the higher one."""

from typing import Any, NamedTuple

import torch
import triton
import triton.language as tl

TILE = 128
"""Rows and queries are padded to a multiple of this."""
GROUPS = 128, 16
"""The sizes that a group may have. A tensor core takes no fewer rows."""

# These have not been timed. They fit the 99 KiB of shared memory that the smallest cards have, and
# without filters, two programs fit a multiprocessor of sm_90.
_TILES_PER_PROGRAM, _WARPS, _STAGES, _STAGES_AT_MOST_DEPTH = 16, 8, 3, 2
_PAIRS_AT_ONCE = 32
_LEAST_DEPTH, _MOST_DEPTH, _DEPTH_OF_WIDE_ROWS = 16, 128, 64


class Lines(NamedTuple):
    """Rows or queries in half precision, with their values under each filter that is in use."""

    halves: torch.Tensor
    groups: torch.Tensor | None
    keys: torch.Tensor | None
    times: torch.Tensor | None


def padded_width(width: int) -> int:
    if width <= _MOST_DEPTH:
        return max(_LEAST_DEPTH, triton.next_power_of_2(width))
    return width + -width % _DEPTH_OF_WIDE_ROWS


def group_maxima(queries: Lines, rows: Lines, biases: torch.Tensor, group: int) -> torch.Tensor:
    """Groups by queries. `biases` has each row's -|b|²/2, or -inf to leave it out."""
    n_queries, n_rows = len(queries.halves), len(rows.halves)
    maxima = biases.new_empty(n_rows // group, n_queries)
    n_programs = n_queries // TILE * triton.cdiv(n_rows // TILE, _TILES_PER_PROGRAM)
    _group_maxima[(n_programs,)](
        *(queries, rows, biases, maxima, n_queries // TILE, n_rows // TILE),
        **_sizes(rows, group),
        TILE=TILE,
        TILES=_TILES_PER_PROGRAM,
        num_warps=_WARPS,
        num_stages=_STAGES_AT_MOST_DEPTH if rows.halves.shape[1] == _MOST_DEPTH else _STAGES,
        enable_fp_fusion=False,
    )
    return maxima


def rows_within(
    queries: Lines,
    rows: Lines,
    biases: torch.Tensor,
    group: int,
    limits: torch.Tensor,
    pairs: tuple[torch.Tensor, torch.Tensor],
) -> torch.Tensor:
    """For `pairs` of a group and a query, by rising group: which rows reach the query's limit."""
    groups, asking = pairs
    n_groups = len(rows.halves) // group
    starts = torch.searchsorted(groups, torch.arange(n_groups + 1, device=groups.device))
    flags = torch.empty(len(groups), group, dtype=torch.uint8, device=groups.device)
    _rows_within[(n_groups,)](
        *(queries, rows, biases, limits, starts, asking, flags),
        **_sizes(rows, group),
        PAIRS=_PAIRS_AT_ONCE,
        num_warps=4,
        num_stages=2,
        enable_fp_fusion=False,
    )
    return flags


def _sizes(rows: Lines, group: int) -> dict[str, Any]:
    """`DEPTH` columns are multiplied at a time."""
    width = rows.halves.shape[1]
    depth = width if width <= _MOST_DEPTH else _DEPTH_OF_WIDE_ROWS
    return {"WIDTH": width, "DEPTH": depth, "GROUP": group}


@triton.jit(do_not_specialize=["n_query_tiles", "n_row_tiles"])
def _group_maxima(
    queries, rows, biases, maxima, n_query_tiles, n_row_tiles,
    WIDTH: tl.constexpr, DEPTH: tl.constexpr, GROUP: tl.constexpr,
    TILE: tl.constexpr, TILES: tl.constexpr,
):  # fmt: skip
    # Programs that run together have the same rows, which then come from the cache.
    program = tl.program_id(0)
    asking = program % n_query_tiles * TILE + tl.arange(0, TILE)
    first = program // n_query_tiles * TILES
    leading = _columns(queries.halves, asking, 0, WIDTH, DEPTH)
    for tile in range(first, tl.minimum(first + TILES, n_row_tiles)):
        places = tile * TILE + tl.arange(0, TILE)
        scores = _scores(queries, asking, leading, rows, places, biases, WIDTH, DEPTH)
        best = tl.max(tl.reshape(scores, (TILE, TILE // GROUP, GROUP)), axis=2)
        groups = tile * (TILE // GROUP) + tl.arange(0, TILE // GROUP)
        cells = groups.to(tl.int64)[None, :] * (n_query_tiles * TILE) + asking[:, None]
        tl.store(maxima + cells, best)


@triton.jit
def _rows_within(
    queries, rows, biases, limits, starts, queries_of_pairs, flags,
    WIDTH: tl.constexpr, DEPTH: tl.constexpr, GROUP: tl.constexpr, PAIRS: tl.constexpr,
):  # fmt: skip
    group = tl.program_id(0)
    places, end = group * GROUP + tl.arange(0, GROUP), tl.load(starts + group + 1)
    for start in range(tl.load(starts + group), end, PAIRS):
        pairs = start + tl.arange(0, PAIRS).to(tl.int64)
        asking = tl.load(queries_of_pairs + pairs, mask=pairs < end, other=0)
        leading = _columns(queries.halves, asking, 0, WIDTH, DEPTH)
        scores = _scores(queries, asking, leading, rows, places, biases, WIDTH, DEPTH)
        passed = scores >= tl.load(limits + asking)[:, None]
        cells = pairs[:, None] * GROUP + tl.arange(0, GROUP)[None, :]
        tl.store(flags + cells, passed.to(tl.uint8), mask=(pairs < end)[:, None])


@triton.jit
def _scores(
    queries, asking, leading, rows, places, biases, WIDTH: tl.constexpr, DEPTH: tl.constexpr
):
    """Queries by rows. `leading` has narrow queries whole, so that a loop need not load them."""
    if WIDTH == DEPTH:
        scores = tl.dot(leading, tl.trans(_columns(rows.halves, places, 0, WIDTH, DEPTH)))
    else:
        scores = tl.zeros((asking.shape[0], places.shape[0]), tl.float32)
        for start in range(0, WIDTH, DEPTH):
            left = _columns(queries.halves, asking, start, WIDTH, DEPTH)
            right = _columns(rows.halves, places, start, WIDTH, DEPTH)
            scores = tl.dot(left, tl.trans(right), scores)
    scores += tl.load(biases + places)[None, :]
    if rows.groups is not None:
        apart = tl.load(rows.groups + places)[None, :] != tl.load(queries.groups + asking)[:, None]
        scores = tl.where(apart, scores, -float("inf"))
    if rows.keys is not None:
        alike = tl.load(rows.keys + places)[None, :] == tl.load(queries.keys + asking)[:, None]
        scores = tl.where(alike, scores, -float("inf"))
    if rows.times is not None:
        earlier = tl.load(rows.times + places)[None, :] < tl.load(queries.times + asking)[:, None]
        scores = tl.where(earlier, scores, -float("inf"))
    return scores


@triton.jit
def _columns(halves, lines, start, WIDTH: tl.constexpr, DEPTH: tl.constexpr):
    return tl.load(halves + lines.to(tl.int64)[:, None] * WIDTH + (start + tl.arange(0, DEPTH)))
