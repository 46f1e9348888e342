"""Putting rows in k-d order, on all threads."""

from functools import partial

from nearkin.search.kernels.arrays import Ints
from nearkin.search.kernels.dense import Frame
from nearkin.search.kernels.rows import DenseRows
from nearkin.search.kernels.splits import ROW_BITS, halve_blocks
from nearkin.search.kernels.tree import LEAF
from nearkin.search.threads import Workload, run_batches

# These were set on the 3- and 8-column lines of benchmarks/search.py.
_ROWS_SPLIT_IN_CACHE = 2**14
_NANOSECONDS_TO_SPLIT_A_ROW = 4


def put_in_kd_order(numbers: Ints, frame: Frame, rows: DenseRows, n_jobs: int | None) -> None:
    """Reorder row numbers so that each aligned run of `LEAF` times a power of two is a cell."""

    def halve(size: int, final_size: int, blocks: slice) -> None:
        span = blocks.start * size, min(blocks.stop * size, len(numbers))
        halve_blocks(frame, rows, numbers, span, size, final_size)

    size = LEAF << ((len(numbers) - 1) // LEAF).bit_length()
    while size > LEAF:
        final_size = size // 2 if size > _ROWS_SPLIT_IN_CACHE else LEAF
        rounds = (size // final_size).bit_length() - 1
        nanoseconds = _NANOSECONDS_TO_SPLIT_A_ROW * len(numbers) * rounds
        workload = Workload(-(-len(numbers) // size), 1, 1, nanoseconds)
        run_batches(partial(halve, size, final_size), workload, n_jobs)
        size = final_size
    numbers &= ROW_BITS
