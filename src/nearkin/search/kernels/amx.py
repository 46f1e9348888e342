"""Intel's matrix unit, AMX, which multiplies 16 lines of up to 64 bytes by 16 others at once."""

import ctypes
import sys
from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils

from nearkin.search.kernels.arrays import Bytes
from nearkin.search.kernels.vectors import FEATURES, Value

SIDE = 16
"""The most lines in a register, and the most words in a line."""

_NEEDED = {"+amx-int8", "+amx-tile", "+avx512bw", "+avx512vnni"}
_ARCH_PRCTL, _REQUEST_PERMISSION, _TILE_DATA = 158, 0x1023, 18
_LINE_BYTES_AT, _LINES_AT = 16, 48


@cache
def is_available() -> bool:
    """Linux lends the registers only to a process that has asked, as they enlarge signal frames."""
    if sys.platform != "linux" or not _NEEDED.issubset(FEATURES.split(",")):
        return False
    request = map(ctypes.c_long, (_ARCH_PRCTL, _REQUEST_PERMISSION, _TILE_DATA))
    return ctypes.CDLL(None).syscall(*request) == 0


def settings_for(shapes: list[tuple[int, int]]) -> Bytes:
    """What `ldtilecfg` takes, from each register's lines, and words in a line."""
    lines, words = zip(*shapes, strict=True)
    settings = np.zeros(64, np.uint8)
    settings[0] = 1  # The only palette.
    settings[_LINE_BYTES_AT:].view("<u2")[: len(shapes)] = 4 * np.array(words)
    settings[_LINES_AT:][: len(shapes)] = lines
    return settings


class Unit:
    """Emits the instructions. Registers are numbers, and strides are in words."""

    def __init__(self, builder: Any) -> None:
        self._builder = builder

    def configure(self, settings: Value) -> None:
        self._call("ldtilecfg", settings)

    def release(self) -> None:
        self._call("tilerelease")

    def clear(self, register: int) -> None:
        self._call("tilezero", register)

    def load(self, register: int, address: Value, stride: Value) -> None:
        self._call("tileloadd64", register, address, self._builder.mul(stride, stride.type(4)))

    def store(self, register: int, address: Value, stride: Value) -> None:
        self._call("tilestored64", register, address, self._builder.mul(stride, stride.type(4)))

    def add_dots(self, totals: int, signed: int, unsigned: int) -> None:
        """`totals[i, j] += signed[i, n] . unsigned[n, j]` for each n, on words of four bytes."""
        self._call("tdpbsud", totals, signed, unsigned)

    def _call(self, name: str, *given: Any) -> None:
        def operand(each: Any) -> Value:
            if isinstance(each, int):
                return ir.IntType(8)(each)
            is_address = isinstance(each.type, ir.PointerType)
            return self._builder.bitcast(each, cgutils.voidptr_t) if is_address else each

        operands = list(map(operand, given))
        signature = ir.FunctionType(ir.VoidType(), [each.type for each in operands])
        module = self._builder.module
        function = cgutils.get_or_insert_function(module, signature, f"llvm.x86.{name}")
        self._builder.call(function, operands)
