"""Merged cells, whose value a sheet holds only in the first of them."""

from dataclasses import replace

import polars as pl

from nearkin.reading.blocks import Block
from nearkin.reading.formats.grids import LINE, cell_columns
from nearkin.reading.formats.tiers import Spans

_TOP_ROWS = 100


def spans_of(merges: pl.DataFrame, grid: pl.DataFrame) -> Spans:
    """The merges that are near enough to the top to be part of a header."""
    high = merges.filter(pl.col("top").is_in(grid[LINE].head(_TOP_ROWS).implode()))
    return {(top, left): (bottom, right) for top, left, bottom, right in high.iter_rows()}


def with_merges(block: Block, grid: pl.DataFrame, merges: pl.DataFrame) -> Block:
    """The block of a grid, with merged values repeated over its rows of data.

    No row or column is made for a merge, so a record that is two rows tall stays one record.
    """
    if merges.is_empty() or block.cells.is_empty():
        return block
    merges = _with_values(merges.filter(pl.col("top") >= block.positions[0]), grid)
    rows = block.positions.to_frame("row")
    cells = {name: block.column(name) for name in block.cells.columns}
    for position, (name, column) in enumerate(cells.items()):
        if column.count() and column.has_nulls():
            over = merges.filter(pl.col("left") <= position, pl.col("right") >= position)
            latest = rows.join_asof(over.sort("top"), left_on="row", right_on="top")
            merged = latest.select(pl.when(pl.col("row") <= pl.col("bottom")).then("value"))
            cells[name] = column.zip_with(column.is_not_null(), merged.to_series())
    return replace(block, cells=pl.DataFrame(cells))


def _with_values(merges: pl.DataFrame, grid: pl.DataFrame) -> pl.DataFrame:
    """The merges that hold a value. One that runs across an otherwise empty row is a title."""
    columns = cell_columns(grid)
    alone = grid.select(pl.sum_horizontal(pl.col(columns).is_not_null()) == 1).to_series()
    inside = merges.filter(
        pl.col("top") <= grid[LINE][-1], pl.col("left").is_in(range(len(columns)))
    )
    valued = [merges.clear().with_columns(value=pl.lit(None, pl.String))]
    for (left,), some in inside.group_by("left"):
        rows = some["top"] - grid[LINE][0]
        title = alone.gather(rows) & (some["right"] > left)
        valued.append(some.with_columns(value=grid[str(left)].gather(rows)).filter(~title))
    return pl.concat(valued).drop_nulls()
