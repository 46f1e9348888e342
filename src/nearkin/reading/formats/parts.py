"""A table that Spark, Dask or Arrow saved as a folder of parts."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from nearkin.errors import NearkinError, listing
from nearkin.reading.blocks import Block, Doubt, Origin, is_saved_index, positions_of
from nearkin.reading.formats.documents import expects_documents
from nearkin.reading.formats.records import SparsityCheck
from nearkin.reading.formats.streams import walk
from nearkin.reading.layout import Kind, Layout
from nearkin.reading.options import ReadOptions
from nearkin.wording import counted

_PARTITION = re.compile(r"([^=]+)=(.*)")
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
_TABLE = r"\.(csv|tsv|jsonl|ndjson)(\.gz)?"
_PART = re.compile(
    rf"(?i)(.*\.(parquet|parq|pq)|(\d+\.part|part-(\w-)?\d{{5}}[-\w]*)(\.gz)?"
    rf"|part[-._]\d.*({_TABLE}|\.json(\.gz)?))"
)


def in_written_order(paths: Iterable[Path]) -> list[Path]:
    """Writers number their parts, not always with leading zeros: part.2 precedes part.10."""

    def key(path: Path) -> tuple[list[str | int], Path]:
        runs = re.split(r"([0-9]+)", path.as_posix())
        return [int(run) if position % 2 else run for position, run in enumerate(runs)], path

    return sorted(paths, key=key)


def is_bookkeeping(path: Path) -> bool:
    """Whether this is a writer's own file, such as _SUCCESS, _metadata or a checksum."""
    return path.name.startswith(".") or (path.name.startswith("_") and "=" not in path.name)


def entries_of(folder: Path) -> list[Path]:
    """What is in a folder and its `key=value` folders, in the order of writing."""
    if (folder / "_delta_log").is_dir():
        raise NearkinError(
            f"{folder} is a Delta table, whose files may hold rows that were since changed or "
            "deleted. Save it as plain Parquet."
        )
    return in_written_order(p for p in walk(folder, _is_partition) if not is_bookkeeping(p))


def _is_partition(path: Path) -> bool:
    return not is_bookkeeping(path) and bool(_PARTITION.fullmatch(path.name)) and path.is_dir()


@dataclass(frozen=True)
class Parts:
    folder: Path
    paths: list[Path]
    others: list[Path]

    @classmethod
    def find(cls, folder: Path, layout: Layout | None) -> "Parts | None":
        """The parts, if the folder is one table and not a collection of documents."""
        entries = entries_of(folder)
        paths = [path for path in entries if _PART.fullmatch(path.name) and not path.is_dir()]
        finished = (folder / "_SUCCESS").exists()
        if not (paths or expects_documents(layout)):
            tables = [path for path in entries if re.search(f"(?i){_TABLE}$", path.name)]
            numbered = len({re.sub(r"\d+", "0", path.name) for path in entries}) == 1 < len(tables)
            if finished or numbered or all(path.parent != folder for path in entries):
                paths = tables
        others = sorted(set(entries) - set(paths))
        # Beside class folders, a table is only one more file.
        is_table = finished or (len(paths) >= len(others) and not any(map(Path.is_dir, others)))
        return cls(folder, paths, others) if paths and is_table else None

    def blocks(
        self, read: Callable[[Path, ReadOptions], Iterator[Block]], options: ReadOptions
    ) -> Iterator[Block]:
        """The blocks of all parts as those of one source, with a column for each `key=value`."""
        first, sparsity, rows = None, SparsityCheck(str(self.folder)), 0
        partitions = self._partitions()
        for number, path in enumerate(self.paths):
            headless = first is not None and not first.origin.header
            for block in read(path, replace(options, header_row="none") if headless else options):
                if block.positions.is_empty():
                    continue
                if first is None:
                    first = block
                    origin = self._origin(block)
                    notes = (f"{self.folder}: {counted(len(self.paths), 'part')}.", *block.notes)
                    doubts = self._doubts()
                else:
                    # The first note of each part says how it was saved, which they have in common.
                    notes, doubts = tuple(n for n in block.notes if ": skipped" in n), ()
                cells = block.cells
                if block.origin.ragged:
                    gaps = sum(column.null_count() for column in cells)
                    sparsity.add(cells.columns, cells.height, cells.height * cells.width - gaps)
                else:
                    _check_same_columns(first, block)
                keys = [values for values in partitions if values.name not in cells]
                cells = cells.hstack([key.new_from_index(number, cells.height) for key in keys])
                yield Block(origin, cells, positions_of(cells, rows), notes, doubts + block.doubts)
                rows += cells.height

    def _origin(self, first: Block) -> Origin:
        origin = first.origin
        # Dask heads each CSV part with its index, unnamed, and may start it again in each.
        index = origin.unnamed & set(first.cells.columns[:1]) if origin.header else frozenset()
        kinds: dict[str, Kind] = {**origin.kinds, **dict.fromkeys(index, "id")}
        return replace(origin, name=str(self.folder), unit="row", kinds=kinds, ragged=True)

    def _doubts(self) -> tuple[Doubt, ...]:
        names = [str(path.relative_to(self.folder)) for path in self.others]
        message = f"{self.folder}: skipped what is not a part of its table: {listing(names)}."
        return (Doubt(None, message),) if names else ()

    def _partitions(self) -> list[pl.Series]:
        """For each key, its value in each part."""
        folders = (path.relative_to(self.folder).parts[:-1] for path in self.paths)
        pairs = [
            {unquote(key): unquote(value) for key, value in (name.split("=", 1) for name in names)}
            for names in folders
        ]
        columns = []
        for key in dict.fromkeys(key for pair in pairs for key in pair):
            text = pl.Series(key, [pair.get(key) for pair in pairs]).replace(_NO_VALUE, None)
            whole = text.cast(pl.Int64, strict=False)
            columns.append(whole if whole.cast(pl.String).equals(text) else text)
        return columns


def _check_same_columns(first: Block, block: Block) -> None:
    different = set(first.cells.columns) ^ set(block.cells.columns)
    if odd := sorted(name for name in different if not is_saved_index(name)):
        raise NearkinError(
            f"{first.origin.name} and {block.origin.name} are not parts of one table: only one of "
            f"them has {listing(odd)}. Name the files to read, or check --header-row."
        )
