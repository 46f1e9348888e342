"""Lining a source's columns up with those of the other sources, or of the training table."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import polars as pl

from nearkin.errors import NearkinError, listing, suggest
from nearkin.reading.blocks import Block, Origin, Schema, common_encoding, conform, is_saved_index
from nearkin.reading.columns.inference import ColumnCells, guess
from nearkin.reading.layout import Kind, Layout
from nearkin.reading.names import pair_names


def without_stray_columns(origin: Origin, schema: Schema) -> Schema:
    """Less the columns with neither name nor cells. With no header, only the last can be such."""
    stray = {name for name in origin.unnamed if schema[name] == pl.Null}
    names = list(schema)
    while names and names[-1] in stray:
        names.pop()
    return {name: schema[name] for name in names if not (origin.header and name in stray)}


def renamed(cells: pl.DataFrame, spellings: dict[str, str]) -> pl.DataFrame:
    """The columns that are the values of `spellings`, under the names that are its keys."""
    return pl.DataFrame({name: cells.get_column(typed) for name, typed in spellings.items()})


def join_by_name(blocks: Sequence[Block]) -> list[Block]:
    """Whole sources, each with the columns of the first in the same order and spelling.

    They share one encoding to remember, and any kind that one of them settles.
    """
    kept = [without_stray_columns(block.origin, block.cells.schema) for block in blocks]
    # pandas saves the index of one frame as a column, and that of another not at all.
    uneven = {n for s in kept for n in s if is_saved_index(n) and not all(n in o for o in kept)}
    kept = [{name: schema[name] for name in schema if name not in uneven} for schema in kept]
    names, first = list(kept[0]), blocks[0].origin.name
    joined = []
    kinds: dict[str, Kind] = {}
    for block, schema in zip(blocks, kept, strict=True):
        pairs = pair_names(names, list(schema))
        lacking = [name for name in names if name not in pairs]
        paired = set(pairs.values())
        extra = [name for name in schema if name not in paired]
        if lacking or extra:
            sides = {first: lacking, block.origin.name: extra}
            only = (f"only {side} has {listing(own)}" for side, own in sides.items() if own)
            raise NearkinError(
                f"Cannot join files with different columns: {', and '.join(only)}. "
                "Give them the same columns, or check --header-row."
            )
        joined.append(replace(block, cells=renamed(block.cells, pairs)))
        settled = block.origin.kinds
        kinds = {name: settled[own] for name, own in pairs.items() if own in settled} | kinds
    encoding = common_encoding(block.origin.encoding for block in blocks)
    return [replace(b, origin=replace(b.origin, kinds=kinds, encoding=encoding)) for b in joined]


@dataclass(frozen=True)
class Match:
    """How one source's columns answer to a layout's."""

    schema: Schema
    """The source's columns that are kept."""
    spellings: dict[str, str]
    """For each of the layout's columns that is present, its name in the source."""
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, first: Block, schema: Schema, layout: Layout, required: Collection[str]) -> "Match":
        """Match a source, given its first block and the columns of all its blocks."""
        origin = first.origin
        kept = without_stray_columns(origin, schema)
        names = [column.name for column in layout.columns]
        spellings = pair_names(names, list(kept)) if origin.header else {}
        absent = [name for name in required if name not in spellings]
        if origin.header and not absent and (spellings or layout.header):
            return cls(kept, spellings)
        first = replace(first, cells=conform(first.cells, kept))
        if origin.header and (found := _by_role(first, spellings, absent, layout, required)):
            notes = (
                f"{origin.name}: column {typed!r} stands for {name!r}."
                for name, typed in found.items()
            )
            return cls(kept, spellings | found, tuple(notes))
        if not origin.header or not (layout.header or spellings):
            return cls._by_position(origin, schema, layout, required)
        unclaimed = [name for name in kept if name not in spellings.values()]
        hint = (
            " " + suggest(absent[0], unclaimed, lead="Its other columns are") if unclaimed else ""
        )
        raise NearkinError(
            f"{origin.name} lacks the column{'s' * (len(absent) > 1)} {listing(absent)}, which "
            f"the model needs.{hint}"
        )

    @classmethod
    def _by_position(
        cls, origin: Origin, schema: Schema, layout: Layout, required: Collection[str]
    ) -> "Match":
        everything = [column.name for column in layout.columns]
        needed = [name for name in everything if name in required] or everything
        with_ids = [
            c.name for c in layout.columns if c.name in required or c.kind in ("id", "empty")
        ]
        filled = without_stray_columns(origin, schema)
        columns = list(filled if origin.header else schema)
        # Empty last columns may be missing cells, or only a separator at the end of each line.
        for width in range(len(columns), len(filled) - 1, -1):
            for names in (needed, everything, with_ids):
                if len(names) == width:
                    kept = {name: schema[name] for name in columns[:width]}
                    note = f"{origin.name}: columns taken by position, as {listing(names)}."
                    return cls(kept, dict(zip(names, kept, strict=True)), (note,))
        whole = f", or all {len(everything)} of its training table" if needed != everything else ""
        raise NearkinError(
            f"The columns of {origin.name} are taken by position, and there are {len(columns)}. "
            f"The model needs {len(needed)} ({listing(needed)}){whole}."
        )

    def typed_cells(self, block: Block) -> pl.DataFrame:
        """The block's cells to hand back. Columns that had no names get the layout's."""
        cells = conform(block.cells, self.schema)
        return cells if block.origin.header else renamed(cells, self.spellings)

    def as_layout(self, block: Block, names: Sequence[str]) -> Block:
        """The block with exactly these of the layout's columns."""
        cells = renamed(conform(block.cells, self.schema), self.spellings).to_dict()
        absent = pl.repeat(None, block.cells.height, eager=True)
        return replace(block, cells=pl.DataFrame({name: cells.get(name, absent) for name in names}))


def _by_role(
    block: Block,
    spellings: dict[str, str],
    absent: list[str],
    layout: Layout,
    required: Collection[str],
) -> dict[str, str] | None:
    """For a model of one text: the only text, and a folder's labels, whatever their names."""
    kinds = {column.name: column.kind for column in layout.columns}
    texts = [name for name in required if kinds[name] == "text"]
    if len(texts) != 1 or len(required) > 2:
        return None
    unclaimed = [name for name in block.cells.columns if name not in spellings.values()]
    if block.origin.documents:
        roles = {name: "text" if name in texts else "label" for name in absent}
        return roles if set(roles.values()) <= set(unclaimed) else None
    if block.cells.width > 1:
        unclaimed = [
            name for name in unclaimed if guess(ColumnCells(name, [block], ())).kind == "text"
        ]
    return {texts[0]: unclaimed[0]} if absent == texts and len(unclaimed) == 1 else None
