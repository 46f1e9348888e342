"""Whether the fused search gives the CPU's answers on a device.

Its proof rests on how tensor cores add, and its bits on the compiler. Neither is ours.
"""

import warnings
from collections.abc import Iterator
from threading import Lock

import numpy as np
import torch

from nearkin.search.batching import Search
from nearkin.search.engines.scans import scan_engine
from nearkin.search.kernels.row_filter import KEEP_ALL, RowFilter, Tags
from nearkin.search.matrices import Array, query_matrix
from nearkin.search.metrics import resolve_metric
from nearkin.search.tensor.devices import is_out_of_memory
from nearkin.search.tensor.resident import uploaded

_N_ROWS, _N_QUERIES = 1100, 12

_verdicts: dict[torch.device, bool] = {}
_checking = Lock()


def passes(device: torch.device) -> bool:
    """It is found out once for each device. A failure gives a warning, and no error."""
    with _checking:
        if device not in _verdicts:
            try:
                fault = _fault(device)
            except Exception as error:  # A compiler or a driver may raise anything.
                if _is_shortage(error):  # It may pass, and says nothing of the device.
                    raise
                fault = f"could not run ({type(error).__name__}: {str(error).strip()[-200:]})"
            _verdicts[device] = fault is None
            if fault:
                warnings.warn(
                    f"On {device}, the fused search {fault}. The plain tensor engine takes its "
                    "place, and is as exact.",
                    stacklevel=9,
                )
        return _verdicts[device]


def _is_shortage(error: BaseException) -> bool:
    return any(
        isinstance(e, RuntimeError) and is_out_of_memory(e) for e in (error, error.__cause__)
    )


def _fault(device: torch.device) -> str | None:
    # Importing Triton can fail too.
    from nearkin.search.tensor.fused.engine import FusedEngine, exclusively

    with exclusively(device):
        if not all(_sums_are_close(width, device) for width in (16, 128, 192)):
            return "added less precisely than its proof allows"
    for name, rows, queries, rules, k in _cases():
        stored, metric = query_matrix(rows, allow_nan=False), resolve_metric(name, 2, None)
        expected = Search(scan_engine(stored, metric, 1), len(rows), queries, rules, 1).nearest(k)
        found = FusedEngine(stored, metric, 1, device).nearest(queries, rules, k)
        if not all(map(np.array_equal, found, expected)):
            return "gave other answers than the CPU"
    return None


def _sums_are_close(width: int, device: torch.device) -> bool:
    """Step 4 of `margins`, on terms of one sign, where cutting off loses most.

    Answers alone would seldom show a breach, as few rows lie near enough to a limit.
    """
    from nearkin.search.tensor.fused.margins import sum_error
    from nearkin.search.tensor.fused.screen import GROUPS, TILE, Lines, group_maxima

    points = (2 ** np.random.default_rng(0).uniform(0, 6, (TILE, width))).astype(np.float16)
    products = points.astype(np.float64) @ points.astype(np.float64).T
    biases = products.diagonal() / -2
    lines = Lines(uploaded(points, device), None, None, None)
    found = group_maxima(lines, lines, uploaded(biases, device, np.float32), GROUPS[0])
    errors = found.cpu().numpy().max(axis=0) - (products + biases).max(axis=1)
    return bool(np.abs(errors).max() <= sum_error(width) * 1.5 * products.max())


def _cases() -> Iterator[tuple[str, Array, Array, RowFilter, int]]:
    """Rows that half precision cannot tell apart, with copies, zeros and one wild value."""
    rng = np.random.default_rng(0)

    def hard(width: int, offset: float) -> tuple[Array, Array]:
        centres = rng.normal(size=(_N_QUERIES, width))
        rows = centres[rng.integers(_N_QUERIES, size=_N_ROWS)]
        rows += rng.normal(size=rows.shape) * 10 ** rng.uniform(-4, -1, size=(_N_ROWS, 1))
        rows[::50], rows[7], rows[9, 0] = rows[3], 0, 1e30
        centres[::2] += rng.normal(size=width) / 3
        return rows + offset, np.vstack([centres, rows[[3, 7]]]) + offset

    yield "euclidean", *hard(67, offset=1e6), KEEP_ALL, 1
    rows, queries = hard(139, offset=0)
    groups, keys, times = (
        Tags(rng.integers(n, size=len(rows)), rng.integers(n, size=len(queries))) for n in (5, 2, 9)
    )
    yield "euclidean", *hard(3, offset=0), RowFilter(groups=groups), 9
    earlier = Tags(times.stored * 1.0, times.queries + 0.5)
    rules = RowFilter(rng.random(len(rows)) < 0.9, groups, keys, earlier)
    yield "cosine", rows.astype(np.float32), queries, rules, 9
