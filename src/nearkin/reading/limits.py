"""Sizes far above what people bring, past which a file is refused rather than left to hang."""

from nearkin.errors import NearkinError

MOST_COLUMNS = 20_000
MOST_CELL_BYTES = 16 * 2**20
MOST_LINE_CHARACTERS = 64 * 2**20
MOST_NESTING = 64
MOST_SHEET_CELLS = 100_000_000

# Every cell of a sheet's extent takes memory. It may always have the first number of cells, and
# beyond that the factor for each that is filled.
SPARSE_SHEET_CELLS = 2**19
SPARSENESS_FACTOR = 50
MOST_EMPTY_COLUMNS = 256

# A packed file may always grow to the first size, and beyond it by the factor.
UNPACKED_BYTES = 256 * 2**20
UNPACKING_FACTOR = 200


def check_columns(count: int, where: str) -> None:
    if count > MOST_COLUMNS:
        raise NearkinError(
            f"{where} has {count:,} columns, and the limit is {MOST_COLUMNS:,}. "
            "Check --separator, or keep fewer columns."
        )


def check_cell(size: int, where: str) -> None:
    if size > MOST_CELL_BYTES:
        raise NearkinError(
            f"{where} holds a cell larger than the limit of {MOST_CELL_BYTES // 2**20} MiB. "
            "Shorten it, or close its quote if one is left open."
        )


def check_unpacked(unpacked: int, packed: int, where: str) -> None:
    if unpacked > max(UNPACKED_BYTES, UNPACKING_FACTOR * packed):
        raise NearkinError(
            f"{where} unpacks to more than the limit of {UNPACKED_BYTES // 2**20} MiB and "
            f"{UNPACKING_FACTOR} times its size. If you trust it, save it as plain CSV first."
        )
