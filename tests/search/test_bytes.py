"""The 8-bit screen: each processor's tile, its bound, and when it is chosen."""

from dataclasses import replace

import numba
import numpy as np
import pytest
from llvmlite import binding, ir

from nearkin import Index
from nearkin.search.engines.quantized import QuantizedEngine
from nearkin.search.engines.trials import Trial
from nearkin.search.kernels.byte_tile import PANEL, BytePanels, ByteQueries, tile_scorer
from nearkin.search.kernels.dots import FORM, ZERO, Dots, dot_form
from nearkin.search.kernels.quantization import LEAST_TOLERANCE, MOST_TOLERANCE
from tests import oracle
from tests.search.checks import assert_same

X86, ARM, AVX2 = "x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu", "+avx,+avx2,+fma"
PROCESSORS = {
    "AVX-512 VNNI": (X86, f"{AVX2},+avx512f,+avx512bw,+avx512vnni", "vpdpbusd"),
    "AVX-512": (X86, f"{AVX2},+avx512f,+avx512bw", "vpmaddubsw"),
    "AVX-VNNI": (X86, f"{AVX2},+avxvnni", "vpdpbusd"),
    "AVX2": (X86, AVX2, "vpmaddubsw"),
    "ARM sdot": (ARM, "+neon,+dotprod", "sdot"),
}
FORMS = {
    name: replace(dot_form(triple, features), is_portable=True)
    for name, (triple, features, _) in PROCESSORS.items()
} | {"generic": dot_form(X86, ""), "this processor": FORM}
chooses_bytes = pytest.mark.skipif(FORM.is_portable, reason="needs AVX2 or ARM's sdot")


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_form_of_the_tile_gives_the_integer_dot_products(form):
    scorer, rng = tile_scorer(form), np.random.default_rng(0)
    score = numba.njit(lambda *given: scorer(given[0], 3, given[1], 1, given[2], given[3]))
    height, width, most = (
        form.shape.height,
        form.shape.lanes * form.shape.vectors,
        form.largest_code,
    )
    rows = rng.integers(-127, 128, (96, 20))
    codes = rng.integers(-most, most + 1, (1 + height, 20))
    rows[48], rows[49], codes[1], codes[2] = 127, -127, most, -most  # Nothing may saturate.
    panels, queries = BytePanels.blank(96, 20), ByteQueries.blank(1 + height, 5, form)
    panels.words[:] = (rows + ZERO).astype("u1").view("i4").reshape(-1, PANEL, 5).swapaxes(1, 2)
    starts, steps = rng.integers(999, size=96), 2.0 ** rng.integers(2, size=96)
    panels.terms[:] = np.stack([starts.reshape(-1, PANEL), steps.reshape(-1, PANEL)], axis=1)
    queries.words[:] = codes.astype("i1").view("i4")
    queries.offsets[:], queries.factors[:] = -form.row_offset * codes.sum(axis=1), -2
    expected = (starts - 2 * steps * (codes @ rows.T))[:, 48 : 48 + width]
    limits = np.sort(expected)[:, 3].astype(np.float32)
    for count in height, 1:
        queries.scores[:] = 0
        assert score(panels, queries, count, limits) == 2**count - 1
        np.testing.assert_array_equal(queries.scores[:count], expected[1 : 1 + count])
        hits = (expected <= limits[:, None]) @ 2 ** np.arange(width)
        np.testing.assert_array_equal(queries.hits[:count], hits[1 : 1 + count])
        assert score(panels, queries, count, limits - 1e7) == 0


@pytest.mark.parametrize(("triple", "features", "instruction"), PROCESSORS.values(), ids=PROCESSORS)
def test_each_form_compiles_to_its_instruction(triple, features, instruction):
    form, module = dot_form(triple, features), ir.Module()
    words = ir.VectorType(ir.IntType(32), form.shape.lanes)
    function = ir.Function(module, ir.FunctionType(words, [words] * 3), "dots")
    builder = ir.IRBuilder(function.append_basic_block())
    builder.ret(form.add_dots(Dots(builder, form), *function.args))
    parsed = binding.parse_assembly(str(module))
    parsed.verify()
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    try:
        target = binding.Target.from_triple(triple)
    except RuntimeError:  # llvmlite is built for one family of processors.
        assert instruction in str(parsed).replace("pmadd.ub.sw", "vpmaddubsw").replace(
            "pmaddubs.w", "vpmaddubsw"
        )
    else:
        assert instruction in target.create_target_machine(features=features).emit_assembly(parsed)


@pytest.mark.parametrize("tolerance", [LEAST_TOLERANCE, 0.004, MOST_TOLERANCE])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_rows_that_round_as_badly_as_they_can_are_found(monkeypatch, metric, tolerance):
    """One large value sets each step, and all the others lie just short of half of it, or past."""
    monkeypatch.setattr(
        "nearkin.search.engines.quantized.try_bytes", lambda *_, **__: Trial(tolerance, 1)
    )
    rng = np.random.default_rng(0)
    signs = rng.choice([-1, 1], (12, 40))[rng.integers(12, size=660)]
    rows = (
        signs
        * rng.choice([0.499, 0.501, 1.007, 1.009], (660, 40))
        * rng.choice([0.99, 1], (660, 1))
    )
    rows[:, 0] = 127 * rng.choice([-1, 0, 1], 660)
    X, Q = rows[:600], rows[600:]
    index = Index(X, metric, engine="quantized")
    assert index._corpus.segments[0].engine.codes.tolerance == tolerance
    for k in 1, 9:
        assert_same(index.search(Q, k), oracle.search(X, Q, k, metric))


@chooses_bytes
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_wide_rows_are_screened_as_bytes_even_with_a_wild_one(metric):
    X, Q = np.split(np.random.default_rng(0).standard_normal((33_013, 96), np.float32), [33_000])
    X[5] *= 1e3
    index = Index(X, metric)
    engine = index._corpus.segments[0].engine
    assert isinstance(engine, QuantizedEngine)
    assert sum(each.nbytes for each in engine.codes.panels) < 0.3 * X.nbytes
    expected = oracle.search(X, Q, 10, metric)
    assert_same(index.search(Q, 10), expected)
    for _ in range(2):
        assert_same(index.search(Q[:1], 10), [each[:1] for each in expected])


@chooses_bytes
def test_rows_whose_differences_a_byte_would_lose_keep_float32():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(33_000, 96)) + rng.choice([-1e4, 1e4], (33_000, 1)) * (np.arange(96) < 1)
    assert "tiled" in repr(Index(X))
