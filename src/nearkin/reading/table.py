"""A table as read."""

import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from nearkin.errors import NearkinError, suggest
from nearkin.files import replacing
from nearkin.reading.layout import ColumnFormat, Kind, Layout
from nearkin.reading.options import ReadOptions


@dataclass(frozen=True)
class Doubt:
    column: str | None
    message: str


@dataclass(frozen=True)
class Written:
    rows: int
    escaped: int


@dataclass(frozen=True)
class Table:
    values: pl.DataFrame
    cells: pl.DataFrame
    layout: Layout
    notes: tuple[str, ...] = ()
    doubts: tuple[Doubt, ...] = ()
    documents: bool = False

    def column(self, name: str) -> str:
        for known in (name, *self.values.columns):
            if known in self.values and known.casefold() == name.strip().casefold():
                return known
        raise NearkinError(f"There is no column {name!r}. {suggest(name, self.values.columns)}")

    def with_kinds(self, kinds: Mapping[str, Kind]) -> "Table":
        chosen = {c.name: c.kind for c in self.layout.columns}
        chosen |= {self.column(name): kind for name, kind in kinds.items()}
        return replace(_typed(self.cells, chosen), documents=self.documents)


def _typed(cells: pl.DataFrame, kinds: Mapping[str, Kind]) -> Table:
    values, formats = [], []
    for name, kind in kinds.items():
        text = cells[name].cast(pl.String).str.strip_chars().replace("", None)
        values.append(text.cast(pl.Float64, strict=False) if kind == "number" else text)
        formats.append(ColumnFormat(name, kind))
    return Table(pl.DataFrame(values), cells, Layout(tuple(formats)))


def _kind(cells: pl.Series) -> Kind:
    text = cells.cast(pl.String).drop_nulls()
    if not text.cast(pl.Float64, strict=False).null_count():
        return "number"
    return "id" if cells.name == "path" else "text" if cells.name == "text" else "category"


def _cells(source: Any) -> pl.DataFrame:
    if not isinstance(source, str | Path):
        return pl.DataFrame(source)
    path = Path(source)
    if path.is_dir():
        return pl.DataFrame(
            {"path": f.relative_to(path).as_posix(), "text": f.read_text("latin-1")}
            | {"label": f.parent.name}
            for f in sorted(path.glob("*/*"))
        )
    separator = max(",;\t", key=path.read_text()[:1000].count)
    return pl.read_csv(path, separator=separator, infer_schema=False)


def read_table(
    source: Any,
    options: ReadOptions = ReadOptions(),  # noqa: B008
    *,
    kinds: Mapping[str, Kind] | None = None,
    layout: Layout | None = None,
    required: Collection[str] = (),
) -> Table:
    several = isinstance(source, list) and isinstance(source[0], str | Path)
    parts = source if several else [source]
    cells = pl.concat([_cells(part) for part in parts])
    found = {column.name: _kind(column) for column in cells}
    if layout:
        found = {c.name: c.kind for c in layout.columns if c.name in cells}
    folder = isinstance(parts[0], str | Path) and Path(parts[0]).is_dir()
    return replace(_typed(cells, found), documents=folder).with_kinds(kinds or {})


def read_batches(
    source: Any, options: ReadOptions, *, layout: Layout, required: Collection[str] = ()
) -> Iterator[Table]:
    yield read_table(source, options, layout=layout, required=required)


def read(source: Any) -> pl.DataFrame:
    return read_table(source).values


def write_table(batches: Iterable[pl.DataFrame], path: Path | None) -> Written:
    frame = pl.concat(batches)
    if path is None:
        sys.stdout.write(frame.write_csv())
    else:
        with replacing(path) as draft:
            frame.write_csv(draft)
    return Written(frame.height, 0)
