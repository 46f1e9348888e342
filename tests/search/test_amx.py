"""The instructions of Intel's matrix unit, and the permission to use it."""

import ctypes
import re
import sys
from types import SimpleNamespace

import pytest
from llvmlite import binding, ir

from nearkin.search.kernels import amx
from nearkin.search.kernels.vectors import TRIPLE


@pytest.mark.skipif(not TRIPLE.startswith("x86_64"), reason="llvmlite is built for one family")
def test_the_real_instructions_compile_with_their_operands_in_place():
    module = ir.Module()
    signature = ir.FunctionType(ir.VoidType(), [ir.IntType(32).as_pointer()])
    function = ir.Function(module, signature, "multiply")
    builder = ir.IRBuilder(function.append_basic_block())
    unit, address = amx.Unit(builder), function.args[0]
    unit.configure(address)
    unit.clear(0)
    unit.load(1, address, ir.IntType(64)(16))
    unit.add_dots(0, 1, 2)
    unit.store(0, address, ir.IntType(64)(16))
    unit.release()
    builder.ret_void()
    target = binding.Target.from_triple(TRIPLE)
    machine = target.create_target_machine(features=",".join(amx._NEEDED))
    assembly = machine.emit_assembly(binding.parse_assembly(str(module)))
    assert re.search(
        r"ldtilecfg.*tilezero\s%tmm0.*tileloadd.*, %tmm1.*"
        r"tdpbsud\s%tmm2, %tmm1, %tmm0.*tilestored\s%tmm0.*tilerelease",
        assembly,
        re.DOTALL,
    )


@pytest.mark.parametrize(("answer", "expected"), [(0, True), (-1, False)])
def test_it_is_used_only_if_linux_agrees(monkeypatch, answer, expected):
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.setattr(amx, "FEATURES", ",".join(amx._NEEDED))
    monkeypatch.setattr(ctypes, "CDLL", lambda _: SimpleNamespace(syscall=lambda *_: answer))
    assert amx.is_available.__wrapped__() == expected
