"""Tensors that stay where they are, memory that runs short, and a device that cannot be trusted."""

import pickle
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import nearkin
from nearkin import Index, NearkinError
from nearkin.search import Filters, engines, within
from tests import oracle
from tests.search.checks import assert_same, assert_table
from tests.search.test_tensors import arrays
from tests.tables import FIXED, orchard

RNG = np.random.default_rng(0)
X, Q = (RNG.normal(size=(n, 6)).astype(np.float32) for n in (700, 30))


@pytest.fixture
def tensor(torch, device):
    return lambda values: torch.tensor(values, device=device)


@pytest.fixture
def nothing_leaves(torch):
    """Fails if a matrix is read by the host, or a tensor is made without naming its device."""

    class Watch(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, _, given=(), options=None):
            if function.__name__ in ("cpu", "numpy", "tolist", "__array__") and not in_triton():
                assert given[0].ndim < 2 or given[0].shape[1] != X.shape[1] or not len(given[0])
            return function(*given, **options or {})

    def in_triton():
        """Its interpreter reads every argument so."""
        return any("triton" in frame.f_code.co_filename for frame, _ in traceback.walk_stack(None))

    @contextmanager
    def watching():
        with torch.device("meta"), Watch():
            yield

    return watching


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_rows_stay_on_the_device_through_edits(fused, tensor, nothing_leaves, metric):
    first, second, third, queries = map(tensor, (X[:650], X[650:670], X[670:], Q))
    gone = [3, 651, *range(100, 300)]
    with nothing_leaves():
        index = fused(first, metric)
        first.zero_()
        index.add(second)
        index.add(third)
        index.remove(gone[:2])
        with_dead_rows, of_selves = index.search(queries, 4), index.search(None, 2)
        index.remove(gone[2:])
        compacted = index.search(queries, 4)
    assert compacted[0].device == compacted[1].device == of_selves[1].device == queries.device
    for found, removed in (with_dead_rows, gone[:2]), (compacted, gone):
        kept = ~np.isin(np.arange(len(X)), removed)
        assert_same(arrays(found), oracle.search(X, Q, 4, metric, allowed=kept))
    kept = np.delete(np.arange(len(X)), gone[:2])
    distances, places = oracle.search(X[kept], None, 2, metric)
    assert_same(arrays(of_selves), (distances, kept[places]))


def test_arrays_and_tensors_mix_and_an_index_is_saved(fused, tensor, tmp_path):
    expected = oracle.search(X, Q, 3)
    for first, more in (tensor(X[:300]), X[300:]), (X[:300], tensor(X[300:])):
        (index := fused(first)).add(more)
        assert_same(index.search(Q, 3), expected)
        assert_same(arrays(index.search(tensor(Q), 3)), expected)
    (index := fused(tensor(X))).save(tmp_path / "index")
    for again in (Index.load(tmp_path / "index"), pickle.loads(pickle.dumps(index))):
        assert_same(again.search(Q, 3), expected)


@pytest.mark.parametrize("form", ["bfloat16", "float64", "int64", "uint8", "bool", "strided"])
def test_any_kind_of_tensor(torch, fused, tensor, form):
    plain = tensor(abs(X[:200]) * 9).requires_grad_() * 1
    rows = plain.T.contiguous().T[::2] if form == "strided" else plain.to(getattr(torch, form))
    values = rows.detach().double().cpu().numpy()
    with torch.autocast(rows.device.type):
        assert_same(arrays(fused(rows).search(rows[:9], 4)), oracle.search(values, values[:9], 4))


def test_bad_tensors_are_refused_as_arrays_are(fused, tensor):
    with pytest.raises(NearkinError, match="NaN, first at row 1, column 0"):
        fused(tensor([[1.0], [np.nan]]))
    with pytest.raises(NearkinError, match="would overflow"):
        fused(tensor(np.array([[1e200], [-1e200]])))
    index = fused(tensor(X))
    for queries, fault in (Q[:, :2], "2 columns"), (Q * np.inf, "infinity"), (Q[0], "two dim"):
        with pytest.raises(NearkinError, match=fault):
            index.search(tensor(queries), 1)


def test_the_estimators_use_it(tensor, nothing_leaves, measured):
    labels, rows, queries = (X[:, 0] > 0) * 7, tensor(X), tensor(Q)
    for kind, settings, method in (
        (nearkin.KNeighborsClassifier, {"ties": "fair"}, "predict_proba"),
        (nearkin.KNeighborsRegressor, {"metric": "cosine"}, "predict"),
        (nearkin.RadiusNeighborsRegressor, {"radius": 4}, "predict"),
        (nearkin.LocalOutlierFactor, {"novelty": True, "n_neighbors": 3}, "score_samples"),
    ):
        measured.clear()
        with nothing_leaves():
            found = getattr(kind(engine="torch", **settings).fit(rows, labels), method)(queries)
        assert measured
        assert_array_equal(found.cpu(), getattr(kind(**settings).fit(X, labels), method)(Q))


def test_an_estimator_takes_weights_and_more_rows(tensor):
    labels, weights = (X[:, 0] > 0) * 7, np.arange(200) % 3

    def fitted(given, **settings):
        model = nearkin.KNeighborsClassifier(**settings).fit(given(X[:200]), labels[:200], weights)
        return model.partial_fit(given(X[200:250]), labels[200:250])

    model, plain = fitted(tensor, engine="torch"), fitted(np.asarray)
    assert_array_equal(model.predict_proba(None).cpu(), plain.predict_proba(None))
    assert model.score(tensor(X[:50]), labels[:50]) == plain.score(X[:50], labels[:50])


def test_training_uses_it(device, measured, monkeypatch):
    expected = nearkin.train(orchard(60), "fruit", **FIXED)
    monkeypatch.setattr(engines, "is_cpu", lambda given: given is None)
    model = nearkin.train(orchard(60), "fruit", device=device, **FIXED)
    assert "fused" in repr(model._state.predictor.views[0].table.index)
    assert len(measured) > 5
    assert model.summary.scores == expected.summary.scores
    assert model.predict(orchard(9, seed=1)).equals(expected.predict(orchard(9, seed=1)))


def test_threads_share_an_index(fused):
    index = fused(X)
    with ThreadPoolExecutor(3) as pool:
        for found in pool.map(lambda _: index.search(Q, 3), range(3)):
            assert_same(found, oracle.search(X, Q, 3))


@pytest.mark.parametrize("from_the_start", [True, False])
def test_rows_that_do_not_fit_are_streamed(torch, fused, little_room, monkeypatch, from_the_start):
    from nearkin.search.tensor.fused import block

    index, sizes, score = None if from_the_start else fused(X), [], block.group_maxima
    pack = block.Block.of

    def cramped(work, n_rows):
        def run(*given):
            if n_rows(*given) > 400:
                raise torch.OutOfMemoryError("out of memory")
            sizes.append(n_rows(*given))
            return work(*given)

        return run

    monkeypatch.setattr(block.Block, "of", cramped(pack, lambda rows, *_: len(rows.matrix)))
    monkeypatch.setattr(block, "group_maxima", cramped(score, lambda *given: len(given[2])))
    index, few, keys = index or fused(X), Q[:4], (np.arange(len(X)) % 2, np.arange(4) % 2)
    expected = oracle.search(X, few, 160, same=keys)
    assert_same(index.search(few, 160, same=keys), expected)
    radii = expected[0][:, 5]
    ties = oracle.within(X, few, radii, same=keys)
    assert_table(within(index, few, radii, Filters(same=keys)), ties)
    assert len(sizes) > 4


def test_a_device_with_no_room_says_so(torch, fused, monkeypatch):
    from nearkin.search.tensor.fused import block, self_check

    def full(*_):
        raise torch.OutOfMemoryError("out of memory")

    index = fused(X)
    with monkeypatch.context() as patch:
        patch.setattr(block, "group_maxima", full)
        with pytest.raises(NearkinError, match="no memory left"):
            index.search(Q, 3)
        patch.setattr(self_check, "_verdicts", {})
        with pytest.raises(NearkinError, match="no memory left"):
            fused(X)
        assert not self_check._verdicts
    assert_same(index.search(Q, 3), oracle.search(X, Q, 3))
    assert index._corpus.segments[0].engine._kept, "the rows should be back on the device"


def test_a_kernel_that_cannot_be_built_later_says_so(triton, fused, monkeypatch):
    from nearkin.search.tensor.fused import block

    def too_large(*_):
        raise triton.OutOfResources(2, 1, "shared memory")

    monkeypatch.setattr(block, "group_maxima", too_large)
    with pytest.raises(NearkinError, match=r"could not build .*shared memory"):
        fused(X).search(Q, 3)


@pytest.mark.parametrize("fault", ["last bit", "coarse sums", "no compiler"])
def test_a_device_that_fails_its_check_gets_the_plain_engine(
    torch, device, tensor, monkeypatch, fault
):
    from nearkin.search.tensor.fused import block, screen, self_check

    measure, score = block.measure, screen.group_maxima

    def no_compiler(*_):
        raise RuntimeError("Failed to find C compiler")

    *broken, words = {
        "last bit": (block, "measure", lambda *e: measure(*e) * (1 + 2.0**-52), "other answers"),
        "coarse sums": (screen, "group_maxima", lambda *e: score(*e) * 0.9997, "less precisely"),
        "no compiler": (block, "group_maxima", no_compiler, "could not run .*C compiler"),
    }[fault]
    monkeypatch.setattr(*broken)
    monkeypatch.setattr(self_check, "_verdicts", {})
    with pytest.warns(UserWarning, match=words) as warned:
        indexes = [Index(tensor(X), engine="torch", device=device) for _ in range(2)]
    assert len(warned) == 1
    assert "on the torch engine" in repr(indexes[0])
    assert_same(arrays(indexes[1].search(tensor(Q), 3)), oracle.search(X, Q, 3))


@pytest.mark.filterwarnings("error")
def test_other_metrics_and_machines_without_triton_keep_the_plain_engine(device, monkeypatch):
    from nearkin.search.tensor import devices

    assert "on the torch engine" in repr(Index(X, "manhattan", engine="torch", device=device))
    monkeypatch.setattr(devices, "find_spec", lambda _: None)
    assert "on the torch engine" in repr(Index(X, engine="torch", device=device))
