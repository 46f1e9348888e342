"""The fused kernels compile for NVIDIA's cards, from the arguments that they are launched with."""

import re
from itertools import product
from types import SimpleNamespace

import pytest

# What a block may have on sm_86 and sm_89, which are built as sm_80 is, and on sm_90.
SHARED_BYTES = {80: 99 * 1024, 90: 227 * 1024}


@pytest.fixture(params=[80, 90])
def compiled(request, triton, monkeypatch):
    """Each launch compiles its kernel for a card that is not there, and adds it to this list."""
    from triton.backends.compiler import GPUTarget

    target, kernels, run = GPUTarget("cuda", request.param, 32), [], triton.JITFunction.run
    driver = SimpleNamespace(
        get_current_target=lambda: target,
        get_current_device=lambda: f"sm_{target.arch}",
        get_current_stream=lambda _: None,
    )
    monkeypatch.setattr(triton.runtime.driver, "_active", driver)
    monkeypatch.setattr(
        triton.JITFunction,
        "run",
        lambda *given, **options: kernels.append(run(*given, **options | {"warmup": True})),
    )
    return kernels


@pytest.mark.parametrize(
    ("width", "group", "filtered"),
    [(3, 128, False), (128, 128, False), (128, 16, True), (768, 128, True), (130, 16, False)],
)
def test_the_screen_uses_tensor_cores(torch, compiled, width, group, filtered):
    from nearkin.search.tensor.fused import screen

    codes, singles = torch.zeros(screen.TILE, dtype=torch.int64), torch.zeros(screen.TILE)
    halves = torch.zeros(screen.TILE, screen.padded_width(width), dtype=torch.float16)
    lines = screen.Lines(halves, *([codes, codes, codes.double()] if filtered else [None] * 3))
    screen.group_maxima(lines, lines, singles, group)
    screen.rows_within(lines, lines, singles, group, singles, (codes, codes))
    assert len(compiled) == 2
    for kernel in compiled:
        assert kernel.asm["cubin"]
        assert kernel.metadata.shared <= SHARED_BYTES[kernel.metadata.target.arch]
        # Halves in, and sums in float32, as the proof takes them to be.
        assert re.search(r"mma\S+\.f32\.f16\.f16", kernel.asm["ptx"])


def test_the_finish_rounds_every_operation_as_the_cpu_does(torch, compiled):
    from nearkin.search.tensor.fused.exact import Rows, measure

    places = torch.zeros(9, dtype=torch.int64)
    for dtype, as_units in product([torch.float32, torch.float64], [False, True]):
        rows = Rows.of(torch.zeros(9, 5, dtype=dtype), as_units=as_units)
        measure(rows._replace(matrix=rows.matrix.double()), places, rows, places)
    assert len(compiled) == 6
    for kernel in compiled:
        used = set(re.findall(r"\b(?:add|sub|mul|div|sqrt|rcp|fma|mad)\S*\.f64", kernel.asm["ptx"]))
        # Without .rn, the assembler would be free to fuse a product with a sum.
        assert {"add.rn.f64", "mul.rn.f64"} <= used
        assert used <= {f"{name}.rn.f64" for name in ("add", "sub", "mul", "div", "sqrt")}
        assert ".ftz" not in kernel.asm["ptx"]
