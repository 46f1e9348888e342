"""Sharing out queries and rows, so that any number of either fits the device."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from threading import Lock
from typing import Any, TypeVar

import numpy as np
import torch
from triton import TritonError

from nearkin.errors import NearkinError
from nearkin.search.engines.protocol import DeviceEngine
from nearkin.search.kernels.arrays import Doubles
from nearkin.search.kernels.row_filter import RowFilter
from nearkin.search.matrices import Array, Matrix
from nearkin.search.metrics import Metric
from nearkin.search.table import ABSENT, Nearest, NeighborTable
from nearkin.search.tensor import device_of
from nearkin.search.tensor.devices import is_out_of_memory
from nearkin.search.tensor.fused.block import Block, Hits, Room
from nearkin.search.tensor.fused.exact import Rows
from nearkin.search.tensor.resident import as_rows, nearest_of, unless_full, uploaded

Found = TypeVar("Found")

# About 2 GiB at the peak, and a quarter of that after each shortage.
_MOST_WORDS, _FEWEST_WORDS = 2**27, 2**13
_SHORTAGES_BEFORE_STREAMING = 3
# In a tie, one query may have every row of a block as a candidate.
_MOST_ROWS_IN_BLOCK = 2**24
# One search fills a GPU, so a second would gain nothing but need its own room.
_ONE_AT_A_TIME = Lock()


class FusedEngine(DeviceEngine):
    """The rows stay on the device if they fit. If not, each block crosses over in its turn."""

    def __init__(self, stored: Matrix, metric: Metric, n_jobs: int | None, device: Any) -> None:
        self._stored, self._as_units, self._device = stored, metric.on_unit_vectors, device
        with exclusively(self._device):
            self._kept = self._all_blocks()
        self._did_fit = self._kept is not None

    def nearest(self, queries: Array, rules: RowFilter, k: int) -> Nearest:
        return self._within_memory(partial(self._nearest, queries, rules, k))

    def within(self, queries: Array, rules: RowFilter, radii: Doubles) -> NeighborTable:
        return self._within_memory(partial(self._within, queries, rules, radii))

    def _nearest(self, queries: Array, rules: RowFilter, k: int, room: Room) -> Any:
        shape, home = (queries.shape[0], k), device_of(queries)
        distances = torch.empty(shape, dtype=torch.float64, device=home or "cpu")
        rows = torch.empty_like(distances, dtype=torch.int64)
        for span, asked in self._windows(queries, k, room):
            best: list[Any] = []
            for block in self._blocks(room):
                runs = block.search(asked, rules.for_queries(span), k, room)
                found = map(torch.cat, zip(*(_first(hits, k) for hits in runs), strict=True))
                best = [nearest_of([*best, tuple(found)], k)]
            distances[span], rows[span] = best[0]
        return (distances, rows) if home else (distances.numpy(), rows.numpy())

    def _within(self, queries: Array, rules: RowFilter, radii: Doubles, room: Room) -> Any:
        tables = []
        for span, asked in self._windows(queries, 1, room):
            parts, reach = [], uploaded(radii[span], self._device)
            for block in self._blocks(room):
                runs = block.search(asked, rules.for_queries(span), reach, room)
                parts.append(NeighborTable.joined(list(map(_as_table, runs))))
            tables.append(_cut_off(NeighborTable.union(parts), radii[span]))
        return NeighborTable.joined(tables)

    def _windows(self, queries: Array, k: int, room: Room) -> Iterator[tuple[slice, Rows]]:
        """As many queries as fit, since each window takes a pass over rows that may be streamed."""
        stride = max(1, room.doubles // max(k, queries.shape[1]))
        for start in range(0, queries.shape[0], stride):
            values = as_rows(queries[(span := slice(start, start + stride))], self._device)
            yield span, Rows.of(values.double(), as_units=self._as_units)

    def _blocks(self, room: Room) -> Iterator[Block]:
        n_rows = min(_MOST_ROWS_IN_BLOCK, max(1, room.words // (self._stored.width + 8)))
        return iter(self._kept or self._packed(n_rows, room))

    def _all_blocks(self) -> list[Block] | None:
        return unless_full(lambda: list(self._packed(_MOST_ROWS_IN_BLOCK, Room(_MOST_WORDS))))

    def _packed(self, n_rows: int, room: Room) -> Iterator[Block]:
        for start in range(0, len(self._stored), n_rows):
            span = slice(start, start + n_rows)
            values = as_rows(self._stored.array[span], self._device)
            yield Block.of(Rows.of(values, as_units=self._as_units), span, room)

    def _within_memory(self, search: Callable[[Room], Found]) -> Found:
        """Try in ever less room, and after a few shortages with the rows off the device."""
        words, shortages = _MOST_WORDS, 0
        with exclusively(self._device):
            if self._did_fit and not self._kept:  # The last shortage may have passed.
                self._kept = self._all_blocks()
            while True:
                try:
                    return search(Room(words))
                except RuntimeError as error:
                    if not is_out_of_memory(error):
                        raise
                    if words <= _FEWEST_WORDS:
                        raise NearkinError(
                            f"The device {self._device} has no memory left for this search. "
                            "Free some, or search on the CPU."
                        ) from error
                words, shortages = words // 4, shortages + 1
                if self._kept and shortages == _SHORTAGES_BEFORE_STREAMING:
                    self._kept, words = None, _MOST_WORDS


@contextmanager
def exclusively(device: torch.device) -> Iterator[None]:
    """Triton launches on the thread's current device, wherever the tensors are."""
    with _ONE_AT_A_TIME, torch.cuda.device(device) if device.type == "cuda" else nullcontext():
        try:
            yield
        except TritonError as error:  # Each width and set of filters is compiled on its first use.
            raise NearkinError(
                f"Triton could not build the search for {device} ({str(error).strip()[-200:]}). "
                "Search on the CPU, or try the Triton that came with PyTorch."
            ) from error


def _first(hits: Hits, k: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Each query's first k, and `ABSENT` rows where it has fewer."""
    entries = hits.offsets[:-1, None] + torch.arange(k, device=hits.rows.device)
    entries.masked_fill_(entries >= hits.offsets[1:, None], len(hits.rows))
    distances = torch.cat([hits.distances, hits.distances.new_full([1], np.inf)])
    return distances[entries], torch.cat([hits.rows, hits.rows.new_full([1], ABSENT)])[entries]


def _as_table(hits: Hits) -> NeighborTable:
    return NeighborTable(*(each.cpu().numpy() for each in hits))


def _cut_off(table: NeighborTable, radii: Doubles) -> NeighborTable:
    inside = table.distances <= radii[table.queries]
    offsets = np.append(0, np.cumsum(inside))[table.offsets]
    return NeighborTable(offsets, table.distances[inside], table.rows[inside])
