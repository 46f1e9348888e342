"""The two forms in which a register tile reads stored rows: float32, and bytes."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, Self

from nearkin.search.engines.protocol import Screen
from nearkin.search.kernels import amx_tile
from nearkin.search.kernels.arrays import Singles
from nearkin.search.kernels.byte_tile import PANEL, BytePanels, ByteQueries, screen_bytes
from nearkin.search.kernels.dense import Frame, pack_panels, pack_queries, screen_dense
from nearkin.search.kernels.dots import FORM
from nearkin.search.kernels.exact import Pairs
from nearkin.search.kernels.margins import Margins
from nearkin.search.kernels.quantization import Line, pack_byte_queries, pack_bytes
from nearkin.search.kernels.row_map import RowMap
from nearkin.search.kernels.rows import DenseRows
from nearkin.search.kernels.tile import WIDTH, Tiles, blank_panels
from nearkin.search.kernels.vectors import SHAPE
from nearkin.search.threads import Workload, run_batches


class Source(NamedTuple):
    """Rows to be packed, a place for each distinct one, in a frame's coordinates."""

    frame: Frame
    rows: DenseRows
    row_map: RowMap
    n_jobs: int | None

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.row_map.firsts) or len(self.rows.values), len(self.frame.centre)

    def in_spans(self, pack: Callable[[tuple[int, int]], None], granule: int) -> None:
        workload = Workload.over_values(*self.shape, granule)
        run_batches(lambda places: pack((places.start, places.stop)), workload, self.n_jobs)


class FloatRows(NamedTuple):
    frame: Frame
    step: int
    panels: Singles

    @classmethod
    def of(cls, source: Source, step: int) -> Self:
        frame, rows, row_map, _ = source
        panels = blank_panels(*source.shape)
        source.in_spans(partial(pack_panels, frame, rows, row_map, step, panels), WIDTH)
        return cls(frame, step, panels)

    @property
    def nanoseconds(self) -> float:
        return self.panels.size / (2 * SHAPE.lanes)

    def screen(self, queries: DenseRows, pairs: Pairs, margins: Margins) -> Screen:
        tiles = Tiles.blank(self.step, self.panels, len(queries.values))
        refresh = partial(pack_queries, self.frame, queries, self.step, tiles.packed, margins)
        refresh()
        return Screen(pairs, margins, partial(screen_dense, tiles), refresh)


class ByteRows(NamedTuple):
    frame: Frame
    tolerance: float
    panels: BytePanels

    @classmethod
    def of(cls, source: Source, tolerance: float) -> Self:
        frame, rows, row_map, _ = source
        panels = BytePanels.blank(*source.shape)

        def pack(span: tuple[int, int]) -> None:
            line = Line.blank(panels.words.shape[1])
            pack_bytes(frame, rows, row_map, tolerance, line, panels, span)

        source.in_spans(pack, PANEL)
        return cls(frame, tolerance, panels)

    @property
    def nanoseconds(self) -> float:
        return self.panels.words.size / FORM.shape.lanes

    def screen(self, queries: DenseRows, pairs: Pairs, margins: Margins) -> Screen:
        n_words, margins = self.panels.words.shape[1], margins._replace(two_sided=False)
        by_amx, line = amx_tile.pays(count := len(queries.values), n_words), Line.blank(n_words)
        packed = ByteQueries.blank(count, n_words, amx_tile.AMX_FORM if by_amx else FORM)
        refresh = partial(
            pack_byte_queries, self.frame, queries, self.tolerance, line, packed, margins
        )
        refresh()
        if by_amx:
            registers = amx_tile.Registers.blank(n_words)
            run = partial(amx_tile.screen_by_amx, self.panels, packed, registers)
        else:
            run = partial(screen_bytes, self.panels, packed)
        return Screen(pairs, margins, run, refresh)
