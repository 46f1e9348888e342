import json
import pickle

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import save_file
from scipy import sparse

import nearkin
from nearkin import Index, NearkinError
from nearkin.search import saving
from nearkin.search.engines import quantized
from tests.search.checks import assert_same

RNG = np.random.default_rng(0)
X, Q = RNG.normal(size=(2200, 9)), RNG.normal(size=(11, 9))
both_ways = pytest.mark.parametrize("mmap", [False, True])


def edited(rows, *arguments, **settings):
    index = Index(rows[:2100], *arguments, **settings)
    index.add(rows[2100:])
    index.remove([3, *range(2100, 2150)])
    return index


@pytest.fixture
def path(tmp_path):
    """Of rows with many copies, so that the file has an array of every kind."""
    edited(X[RNG.integers(200, size=2200)], "cosine", engine="quantized").save(tmp_path / "index")
    return tmp_path / "index"


def rewrite(path, change):
    """Alter an index as someone would who knows the format, with checksums to match."""
    with safe_open(path, "numpy") as file:
        header = json.loads(file.metadata()["nearkin_index"])
        tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    change(header, tensors)
    for key in "sha256", "sha256_of_small":
        header[key] = saving._checksum(key, header["state"], tensors)
    save_file(tensors, path, metadata={"nearkin_index": json.dumps(header)})


@both_ways
@pytest.mark.parametrize(
    ("rows", "settings"),
    [
        (X, {"engine": "quantized"}),
        (X.round(), {"engine": "quantized", "metric": "cosine", "n_jobs": np.int64(1)}),
        (X, {"metric": "manhattan"}),
        (sparse.csr_array(X.clip(0)), {"metric": "cosine"}),
        (X, {"metric": "minkowski", "p": np.inf, "metric_params": {"w": [*range(9)]}}),
        (np.where(X > 2, np.nan, X), {"metric": "gower", "metric_params": {"categorical": [2]}}),
        (X, {"metric": "mahalanobis", "metric_params": {"VI": np.eye(9)}}),
    ],
)
def test_it_opens_with_its_edits_and_can_be_edited_and_saved_again(tmp_path, rows, settings, mmap):
    index, path = edited(rows, **settings), tmp_path / "index"
    index.save(path)
    loaded = Index.load(path, mmap=mmap)
    assert (repr(loaded), len(loaded)) == (repr(index), 2149)
    assert_same(loaded.search(Q, 7), index.search(Q, 7))
    for each in index, loaded:
        assert each.add(Q[:2]).tolist() == [2200, 2201]
        each.remove(5)
    loaded.save(str(path))  # Over the file that it may be mapped from.
    for each in loaded, Index.load(path, mmap=mmap), pickle.loads(pickle.dumps(loaded)):
        assert_same(each.search(Q, 7), index.search(Q, 7))


@both_ways
def test_an_index_with_every_row_removed_keeps_its_count_of_numbers(tmp_path, mmap):
    index = Index(X[:3])
    index.remove([0, 1, 2])
    index.save(tmp_path / "index")
    assert Index.load(tmp_path / "index", mmap).add(X[:1]).tolist() == [3]


def test_a_mapped_index_neither_copies_nor_packs_its_rows(path, monkeypatch):
    expected = Index.load(path).search(None, 3)
    monkeypatch.setattr(quantized.ByteRows, "of", None)
    loaded = Index.load(path, mmap=True)
    assert not loaded._corpus.segments[0].stored.array.flags.writeable
    assert_same(loaded.search(None, 3), expected)


def test_a_function_as_the_metric_is_refused_and_the_old_file_stays(path):
    before = path.read_bytes()
    with pytest.raises(NearkinError, match="Pickle it"):
        Index(X[:5], lambda a, b: 0.0).save(path)
    assert path.read_bytes() == before


def test_a_model_and_an_index_are_not_taken_for_each_other(path, tmp_path):
    model = nearkin.train({"x": [1, 2, 3, 4.5], "y": list("aabb")}, "y", distance="plain")
    model.save(tmp_path / "model")
    with pytest.raises(NearkinError, match="not a nearkin index"):
        Index.load(tmp_path / "model")
    with pytest.raises(NearkinError, match="not a nearkin model"):
        nearkin.load(path)
    with pytest.raises(NearkinError, match="is a model, and would be replaced by an index"):
        Index(X).save(tmp_path / "model")
    with pytest.raises(NearkinError, match="does not exist"):
        Index.load(tmp_path / "absent")


@both_ways
def test_a_cut_file_or_a_changed_byte_is_refused(path, mmap):
    whole = path.read_bytes()
    for at in np.linspace(0, len(whole) - 1, 25).astype(int):
        for damaged in whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]:
            path.write_bytes(damaged)
            with pytest.raises(NearkinError, match="damaged"):
                Index.load(path, mmap)


def test_a_newer_format_asks_for_an_upgrade(path):
    rewrite(path, lambda header, _: header.update(format=2))
    with pytest.raises(NearkinError, match="Upgrade nearkin"):
        Index.load(path)


CHANGES = [
    lambda array: array[1:],
    lambda array: array[..., 1:],
    lambda array: array.reshape(-1, 1),
    lambda array: array.astype(np.int8),
    lambda array: np.zeros_like(array),
    lambda array: array[::-1],
    lambda array: (array * 1e6).astype(array.dtype),
    lambda array: np.full(array.shape, -np.inf).astype(array.dtype),
    lambda array: np.full(array.shape, np.nan).astype(array.dtype),
]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("change", CHANGES)
def test_any_altered_array_is_refused_or_gives_only_rows_that_exist(path, change):
    whole, refused = path.read_bytes(), 0
    with safe_open(path, "numpy") as file:
        names = file.keys()
    for name in names:
        path.unlink()
        path.write_bytes(whole)
        rewrite(path, lambda _, t, name=name: t.update({name: change(t[name]).copy()}))
        try:
            rows = Index.load(path, mmap=True).search(Q, 3)[1]
        except NearkinError:
            refused += 1
        else:
            assert rows.max() < 2200
    assert refused


@both_ways
@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("next_number", 2000),
        ("next_number", 1.5),
        ("segments", None),
        ("metric", "os.system"),
        ("metric_params", {"w": {"array": "absent"}}),
        ("n_jobs", 0),
    ],
)
def test_an_altered_header_is_refused(path, key, value, mmap):
    rewrite(path, lambda header, _: header["state"].update({key: value}))
    with pytest.raises(NearkinError, match="damaged or was altered"):
        Index.load(path, mmap)
