"""The screen on Intel's matrix unit: on the real one if it is here, and on a model of it."""

import ctypes

import numpy as np
import pytest
from llvmlite import ir

from nearkin import Index
from nearkin.search import within
from nearkin.search.kernels import amx, amx_tile, jit
from nearkin.search.kernels.dots import FORM, ZERO
from tests import oracle
from tests.search.checks import assert_same

pytestmark = pytest.mark.skipif(FORM.row_offset != ZERO, reason="ARM's queries have no offset")

WORD = ir.IntType(64)


def memory(address, size):
    return np.ctypeslib.as_array((ctypes.c_uint8 * size).from_address(address))


class Model:
    """Each instruction by its name. What would fault on a real unit fails an assertion."""

    registers = None

    def __init__(self):
        self.products, self.faults, self.callbacks = 0, [], []

    def ldtilecfg(self, address):
        settings = memory(address, 64)
        shapes = list(zip(settings[48:], settings[16:48].view("<u2"), strict=True))
        assert settings[:16].tolist() == [1] + [0] * 15
        assert all(0 < lines <= 16 and 0 < size <= 64 for lines, size in shapes[:8])
        assert not np.any(shapes[8:])
        self.registers = [np.zeros(shape, np.uint8) for shape in shapes[:8]]

    def tilerelease(self):
        self.registers = None

    def tilezero(self, register):
        self.registers[register][:] = 0

    def tileloadd64(self, register, address, stride):
        for n, line in enumerate(self.registers[register]):
            line[:] = memory(address + n * stride, len(line))

    def tilestored64(self, register, address, stride):
        for n, line in enumerate(self.registers[register]):
            memory(address + n * stride, len(line))[:] = line

    def tdpbsud(self, *numbers):
        assert len(set(numbers)) == 3
        totals, left, right = (self.registers[n] for n in numbers)
        right = right.reshape(len(right), -1, 4).swapaxes(1, 2).reshape(4 * len(right), -1)
        totals.view(np.int32)[:] += left.view(np.int8).astype(np.int32) @ right
        self.products += 1

    def call(self, builder, name, *given):
        """Emit a call of the method, in the instruction's place."""

        def run(*operands):
            try:
                getattr(self, name)(*operands)
            except Exception as error:
                self.faults.append(error)

        def as_word(each):
            if isinstance(each, int):
                return WORD(each)
            return each if each.type == WORD else builder.ptrtoint(each, WORD)

        self.callbacks.append(ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * len(given))(run))
        address = WORD(ctypes.cast(self.callbacks[-1], ctypes.c_void_p).value)
        kind = ir.FunctionType(ir.VoidType(), [WORD] * len(given))
        builder.call(builder.inttoptr(address, kind.as_pointer()), list(map(as_word, given)))


@pytest.fixture(scope="module", params=["model", *["real"] * amx.is_available()])
def unit(request):
    if request.param == "real":
        yield None
        return
    model = Model()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(amx, "is_available", lambda: True)
        patch.setattr(amx.Unit, "_call", lambda self, *given: model.call(self._builder, *given))
        uncached = jit._compiled(amx_tile.screen_by_amx.py_func, **jit._OPTIONS)
        patch.setattr(amx_tile, "screen_by_amx", uncached)
        yield model
    assert model.products
    assert not model.faults
    assert model.registers is None


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize(
    ("n_rows", "width", "n_queries"),
    [(200, 61, 16), (97, 64, 17), (48, 65, 23), (300, 127, 25), (145, 200, 47), (13, 384, 32)],
)
def test_any_shape_gives_the_plain_scans_answers(unit, metric, n_rows, width, n_queries):
    rng = np.random.default_rng(width)
    centres = rng.normal(size=(9, width))
    points = centres[rng.integers(9, size=n_rows + n_queries)]
    X, Q = np.split(points + rng.normal(size=points.shape) / 9, [n_rows])
    X[0], X[1], X[2], Q[0], Q[1] = 9, -9, X[3], 9, -9  # The largest codes, and a copy.
    index = Index(X, metric, engine="quantized", n_jobs=1)
    distances, rows = oracle.search(X, Q, n_rows, metric)
    for k in 1, 12:
        assert_same(index.search(Q, k), (distances[:, :k], rows[:, :k]))
    # A query that was screened twice would list its rows twice.
    radius = np.median(distances[:, 5])
    assert within(index, Q, radius).rows.tolist() == rows[distances <= radius].tolist()
