"""Tensors in and out, and what is particular to the PyTorch engine. `checks` covers its answers."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import nearkin
from nearkin import Index, NearkinError
from tests import oracle
from tests.search.checks import FAST_METRICS, assert_same
from tests.search.test_edits import some_filters

RNG = np.random.default_rng(0)
X, Q = RNG.normal(size=(3000, 24)).astype(np.float32), RNG.normal(size=(70, 24)).astype(np.float32)


@pytest.fixture(params=["cpu", "cuda"])
def device(request, torch):
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs an NVIDIA GPU")
    return request.param


@pytest.fixture
def engine(torch, monkeypatch):
    """The plain engine's module, set to take the rows in many blocks, and to take every job."""
    from nearkin.search.tensor import devices, engine

    monkeypatch.setattr(devices, "can_fuse", lambda _: False)
    monkeypatch.setattr(engine, "_SCORES_AT_ONCE", dict.fromkeys(engine._SCORES_AT_ONCE, 2**15))
    return engine


def arrays(found):
    return [each.cpu().numpy() for each in found]


@pytest.mark.parametrize("metric", FAST_METRICS)
@pytest.mark.parametrize("seed", range(4))
def test_blocks_and_filters_change_nothing(engine, device, metric, seed):
    filters = some_filters(np.random.default_rng(seed), len(X), len(Q))
    if filters.before:
        filters = filters._replace(before=(filters.before[0], 1 + np.arange(len(Q)) % 9))
    index = Index(X.round(), metric, engine="torch", device=device)
    expected = oracle.search(X.round(), Q, 7, metric, **filters._asdict())
    assert_same(index.search(Q, 7, **filters._asdict()), expected)


def test_tensors_come_back_where_they_came_from(torch, device):
    index = Index(torch.tensor(X[:300], device=device))
    assert ("torch" in repr(index)) == (device != "cpu")
    for queries, plain in ((torch.tensor(Q, device=device), Q), (None, None)):
        distances, rows = index.search(queries, 5)
        assert (distances.dtype, rows.dtype) == (torch.float64, torch.int64)
        assert distances.device.type == rows.device.type == device
        assert_same(arrays((distances, rows)), oracle.search(X[:300], plain, 5))
    assert isinstance(index.search(Q, 5)[0], np.ndarray)


@pytest.mark.parametrize("form", ["float16", "bfloat16", "gradient", "strided", "uint8"])
@pytest.mark.parametrize("name", ["auto", "torch"])
def test_any_kind_of_tensor(torch, device, form, name):
    plain = torch.tensor(abs(X[:400]) * 9, device=device)
    if form == "gradient":
        rows = plain.requires_grad_() * 1
    else:
        rows = plain.T.contiguous().T[::2] if form == "strided" else plain.to(getattr(torch, form))
    values = rows.detach().double().cpu().numpy()
    keys = torch.arange(len(rows), device=device) % 2
    found = Index(rows, engine=name).search(rows[:9], 4, same=(keys, keys[:9]))
    assert_same(arrays(found), oracle.search(values, values[:9], 4, same=arrays((keys, keys))))


def test_the_callers_precision_settings_do_not_reach_the_screen(torch, engine, device):
    # Two far clusters, so that products rounded to 10 bits would scramble each one's order.
    rows = X + np.float32(50) * np.sign(X[:, :1])
    before = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision("medium")
    try:
        with torch.autocast(device, dtype=torch.bfloat16):
            found = Index(rows, engine="torch", device=device).search(rows[:70], 5)
        from nearkin.search.tensor.devices import product_dtype

        assert product_dtype(torch.device(device)) == torch.float64
        assert torch.get_float32_matmul_precision() == "medium"
    finally:
        torch.set_float32_matmul_precision(before)
    assert_same(found, oracle.search(rows, rows[:70], 5))


@pytest.mark.parametrize("room", [100, 0])
def test_running_out_of_memory_shrinks_the_block(torch, engine, monkeypatch, room):
    score, sizes = engine._Sweep._scores, []

    def cramped(sweep, lines):
        sizes.append(len(lines))
        if len(lines) > room and (room == 0 or len(sizes) > 2):
            raise torch.OutOfMemoryError("out of memory")
        return score(sweep, lines)

    monkeypatch.setattr(engine._Sweep, "_scores", cramped)
    index = Index(X, engine="torch")
    if room:
        assert_same(index.search(Q, 5), oracle.search(X, Q, 5))
        assert sizes[0] > room >= sizes[-2]
    else:
        with pytest.raises(NearkinError, match="no memory left"):
            index.search(Q, 5)


def test_rows_that_do_not_fit_the_device_are_streamed(torch, engine, device, monkeypatch):
    move, refused = torch.Tensor.to, []

    def cramped(tensor, *where):
        if len(tensor) >= len(X):
            refused.append(len(tensor))
            raise torch.OutOfMemoryError("out of memory")
        return move(tensor, *where)

    monkeypatch.setattr(torch.Tensor, "to", cramped)
    assert_same(Index(X, engine="torch", device=device).search(Q, 5), oracle.search(X, Q, 5))
    assert len(refused) == 1


@pytest.mark.parametrize(
    ("name", "message"), [("cuda:99", "not available.* only cpu"), ("gpu", "no device called")]
)
def test_an_absent_device_is_named(torch, name, message):
    with pytest.raises(NearkinError, match=message):
        Index(X, device=name)


def test_sparse_rows_stay_on_the_cpu_and_say_so(torch):
    rows = np.maximum(X[:200], 0)
    for given in (sparse.csr_array(rows), torch.tensor(rows).to_sparse()):
        with pytest.warns(UserWarning, match="stays on the CPU, as the rows are sparse"):
            index = Index(given, engine="torch")
        assert_same(index.search(Q, 3), oracle.search(rows, Q, 3))


def test_estimators_take_and_return_tensors(torch, device):
    labels = (X[:, 0] > 0) * 7
    rows, queries, y = (torch.tensor(each, device=device) for each in (X, Q, labels))
    for kind in (nearkin.KNeighborsClassifier, nearkin.KNeighborsRegressor):
        plain, model = kind().fit(X, labels), kind().fit(rows.requires_grad_(), y)
        assert model.predict(queries).device.type == device
        assert_array_equal(model.predict(queries).cpu(), plain.predict(Q))
        assert_same(arrays(model.kneighbors()), plain.kneighbors())
        assert model.score(rows, y) == plain.score(X, labels)


def test_a_grid_is_searched_on_tensors(torch, device):
    def scores(rows, labels):
        search = nearkin.NeighborsSearchCV(nearkin.KNeighborsRegressor(), {"n_neighbors": [1, 3]})
        return search.fit(rows, labels).cv_results_["mean_test_score"]

    rows = torch.tensor(X[:200], device=device)
    # NumPy cannot read a tensor that has a gradient, any more than one on a GPU.
    assert_array_equal(
        scores(rows, rows[:, 0].clone().requires_grad_()), scores(X[:200], X[:200, 0])
    )


@pytest.fixture
def block_sizes(engine, monkeypatch):
    """The number of rows in each block that is scored."""
    score, sizes = engine._Sweep._scores, []
    monkeypatch.setattr(
        engine._Sweep, "_scores", lambda sweep, rows: sizes.append(len(rows)) or score(sweep, rows)
    )
    return sizes


@pytest.mark.parametrize(
    "message", ["Invalid buffer size: 64.00 GB", "CUDA error: CUBLAS_STATUS_ALLOC_FAILED"]
)
@pytest.mark.parametrize("n_failures", [2, 4])
def test_blocks_grow_again_after_a_shortage(engine, block_sizes, monkeypatch, message, n_failures):
    score, failures = engine._Sweep._scores, [RuntimeError(message)] * n_failures

    def cramped(sweep, lines):
        if failures:
            raise failures.pop()
        return score(sweep, lines)

    monkeypatch.setattr(engine._Sweep, "_scores", cramped)
    index = Index(X, engine="torch")
    if n_failures == 4:
        with pytest.raises(NearkinError, match="no memory left"):
            index.search(Q, 5)
    for _ in range(3):
        assert_same(index.search(Q, 5), oracle.search(X, Q, 5))
    assert max(block_sizes) * len(Q) > 2**14


def test_blocks_allow_for_a_cdist_that_holds_every_gap(engine, block_sizes, monkeypatch):
    monkeypatch.setattr(engine, "cdist_holds_every_gap", lambda _: True)
    found = Index(X, "manhattan", engine="torch").search(Q[:30], 5)
    assert_same(found, oracle.search(X, Q[:30], 5, "manhattan"))
    assert max(block_sizes) * Q[:30].size <= 2**15


def test_tf32_forced_from_outside_pytorch_is_seen(torch, monkeypatch):
    from nearkin.search.tensor.devices import product_dtype

    monkeypatch.setenv("NVIDIA_TF32_OVERRIDE", "1")
    assert product_dtype(torch.device("cuda")) == torch.float64


def test_tensors_that_cannot_be_read_are_refused(torch):
    for rows in (torch.empty(2, 2, device="meta"), list(torch.ones(2, 2, requires_grad=True))):
        with pytest.raises(NearkinError, match="not a table of numbers"):
            Index(rows)


@pytest.mark.parametrize("dtype", [">i4", np.ulonglong, bool])
def test_labels_of_any_dtype_become_tensors(torch, dtype):
    model = nearkin.KNeighborsClassifier(1).fit([[0], [1]], np.array([0, 1], dtype))
    assert model.predict(torch.ones(1, 1)).tolist() == [1]
