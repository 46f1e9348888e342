"""Dense rows, screened by PyTorch a block at a time.

The device scores a block, and takes the least score of each *run* of rows. The k least of those
so far belong to k different rows, so they set each query's limit. Only the runs with a score inside
it come back to the CPU, which shortlists and measures them as it does for any engine.

The scores are those of `kernels.margins`, whose bound holds for sums in any order.
"""

import math
from functools import partial
from typing import Any

import numpy as np
import torch

from nearkin.errors import NearkinError
from nearkin.search.engines.dense import DenseEngine
from nearkin.search.engines.protocol import Cost, Screen
from nearkin.search.kernels.arrays import Ints, Singles
from nearkin.search.kernels.collect import Batch, Shortlists
from nearkin.search.kernels.dense import pack_lines
from nearkin.search.kernels.margins import lower_limits
from nearkin.search.kernels.plain import scan_runs
from nearkin.search.kernels.row_filter import RowFilter
from nearkin.search.kernels.tile import ADD_GAP, ADD_PRODUCT
from nearkin.search.matrices import Array, Matrix
from nearkin.search.metrics import Metric
from nearkin.search.tensor.devices import cdist_holds_every_gap, is_out_of_memory, product_dtype
from nearkin.search.tensor.own_thread import on_own_thread
from nearkin.search.tensor.resident import unless_full
from nearkin.search.threads import Workload, run_batches

_RUN = 32
# The CPU's were set with benchmarks/tensors.py. An accelerator's are a guess, and not measured.
_SCORES_AT_ONCE = {"cpu": 2**20, "accelerator": 2**27}
_QUERIES_AT_ONCE = {"cpu": 2048, "accelerator": 4096}


class TensorEngine(DenseEngine):
    def __init__(self, stored: Matrix, metric: Metric, n_jobs: int | None, device: Any) -> None:
        """`device` is as `find_device` gives it."""
        super().__init__(stored, metric, n_jobs)
        self._device = device
        kind = "cpu" if self._device.type == "cpu" else "accelerator"
        spreads = self._step != ADD_PRODUCT and cdist_holds_every_gap(self._device)
        self._most_scores = max(1, _SCORES_AT_ONCE[kind] // (stored.width if spreads else 1))
        self._scores_at_once = self._most_scores
        self._lines = torch.from_numpy(self._packed_rows(n_jobs))
        # Rows that do not fit stay here, and each block crosses over when its turn comes.
        if (moved := unless_full(partial(self._lines.to, self._device))) is not None:
            self._lines = moved
        most = _QUERIES_AT_ONCE[kind]
        self.cost = Cost(stored.values.size, stored.width, threads_help=False, most_queries=most)

    def screen(self, queries: Array) -> Screen:
        # Where the lines end in a squared length, the queries end in a 1 that adds it.
        packed = np.ones((queries.shape[0], self._lines.shape[1]), np.float32)
        return self._screen(queries, packed, partial(self._run, packed))

    def _packed_rows(self, n_jobs: int | None) -> Singles:
        """Whole runs of rows. The rows that pad the last one score infinity."""
        n_rows, width = self._rows.values.shape
        lines = np.zeros((n_rows + -n_rows % _RUN, width + (self._step == ADD_PRODUCT)), np.float32)
        lines[n_rows:, -1] = np.inf

        def pack(span: slice) -> None:
            pack_lines(self._frame, self._rows, lines, (span.start, span.stop))

        run_batches(pack, Workload.over_values(n_rows, width, granule=1), n_jobs)
        return lines

    def _run(self, packed: Singles, batch: Batch, lists: Shortlists) -> None:
        cancelled = np.zeros_like(batch.cancelled)
        sweep = partial(self._sweep, packed, batch._replace(cancelled=cancelled), lists)
        on_own_thread(sweep, cancel=lambda: cancelled.fill(True))

    def _sweep(self, packed: Singles, batch: Batch, lists: Shortlists) -> None:
        sweep, start = _Sweep(self._step, self._device, packed, batch, lists), 0
        # A shortage may have passed, and small blocks are slow.
        self._scores_at_once = min(2 * self._scores_at_once, self._most_scores)
        while start < len(self._lines) and not batch.cancelled[0]:
            size = _RUN * max(1, self._scores_at_once // max(len(packed), packed.shape[1]) // _RUN)
            try:
                runs = sweep.runs_in(self._lines[start : start + size], start)
            except RuntimeError as error:
                if not is_out_of_memory(error):
                    raise
                self._use_less_memory(size, error)
                continue
            start += size
            scan_runs(*runs, start >= len(self._lines), batch, lists)

    def _use_less_memory(self, size: int, error: RuntimeError) -> None:
        """Take smaller blocks, and in the end take the rows off the device."""
        if size > _RUN:
            self._scores_at_once = max(1, self._scores_at_once // 2)
            return
        self._scores_at_once = self._most_scores
        if self._lines.device.type == "cpu":
            raise NearkinError(
                f"The device {self._device} has no memory left for even {_RUN} rows. "
                "Free some, or search on the CPU."
            ) from error
        self._lines = self._lines.cpu()


class _Sweep:
    """One batch's way through the blocks. A block that fails leaves it as it was."""

    def __init__(
        self, step: int, device: torch.device, packed: Singles, batch: Batch, lists: Shortlists
    ) -> None:
        self._step, self._device, self._batch, self._limits = step, device, batch, lists.limits
        self._queries = torch.from_numpy(packed)
        self._buffer: torch.Tensor | None = None
        self._least = torch.full((len(packed), lists.rows.shape[1]), math.inf, dtype=torch.float32)

    def runs_in(self, lines: torch.Tensor, first: int) -> tuple[Ints, Ints, Singles]:
        """The runs with a row that may matter: each one's query, first row and scores."""
        scores = self._scores(lines.to(self._device))
        if not (rules := self._batch.rules).keeps_all:
            self._mask_excluded(scores, rules.for_rows(slice(first, first + len(lines))))
        by_run = scores.view(-1, _RUN, scores.shape[1])
        lowest, least = by_run.amin(dim=1), self._least.to(self._device)
        near = lowest <= self._sent(self._limits)
        # The shortlists tighten the limits too, which is enough once few runs get through.
        if (k := least.shape[1]) and near.count_nonzero() > 2 * len(self._limits):
            least = torch.cat([least, lowest.T], dim=1).topk(k, largest=False, sorted=False).values
            lower_limits(self._batch.margins, least.amax(dim=1).cpu().numpy(), self._limits)
            near = lowest <= self._sent(self._limits)
        runs, queries = near.nonzero().T
        found = queries.contiguous(), first + runs * _RUN, by_run[runs, :, queries].contiguous()
        query_numbers, first_rows, run_scores = (each.cpu().numpy() for each in found)
        self._least = least
        return query_numbers, first_rows, run_scores

    def _scores(self, lines: torch.Tensor) -> torch.Tensor:
        """Rows by queries."""
        self._queries = packed = self._queries.to(self._device)
        if self._step != ADD_PRODUCT:
            return torch.cdist(lines, packed, p=1 if self._step == ADD_GAP else math.inf)
        if (dtype := product_dtype(self._device)) != torch.float32:
            return (lines.to(dtype) @ packed.to(dtype).T).float()
        # Fresh memory for each block would cost the CPU as much as a narrow product does.
        if self._buffer is None or len(self._buffer) != len(lines):
            self._buffer = None
            self._buffer = packed.new_empty(len(lines), len(packed))
        return torch.mm(lines, packed.T, out=self._buffer)

    def _mask_excluded(self, scores: torch.Tensor, rules: RowFilter) -> None:
        def mask(excluded: torch.Tensor) -> None:
            scores[: len(excluded)].masked_fill_(excluded, math.inf)

        if len(rules.allowed):
            mask(~self._sent(rules.allowed)[:, None])
        if len(rules.groups.stored):
            mask(self._sent(rules.groups.stored)[:, None] == self._sent(rules.groups.queries))
        if len(rules.keys.stored):
            mask(self._sent(rules.keys.stored)[:, None] != self._sent(rules.keys.queries))
        if len(rules.times.stored):
            # As ranks among the queries' times, since not every device has float64.
            stored, of_queries = rules.times
            passed = np.sort(of_queries).searchsorted(stored, side="right")
            ranks = np.where(np.isnan(of_queries), -1, np.sort(of_queries).searchsorted(of_queries))
            mask(self._sent(passed)[:, None] > self._sent(ranks))

    def _sent(self, array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array).to(self._device)
