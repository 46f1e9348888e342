"""What a pickled or copied index holds."""

import copy
import io
import pickle

import numpy as np
import pytest
from scipy import sparse

from nearkin import Index, NearkinError
from tests.search.checks import assert_same

X = np.random.default_rng(0).normal(size=(9000, 4))


def edited(container=np.asarray, **options):
    """Two segments, with removed rows in both and a gap at the end of the numbers."""
    index = Index(container(X), **options)
    index.add(container(X[:20] + 1))
    index.remove([3, 9001, 9019])
    return index


def names_in(pickled):
    names = set()

    class Recorder(pickle.Unpickler):
        def find_class(self, module, name):
            names.add(f"{module}.{name}")
            return super().find_class(module, name)

    Recorder(io.BytesIO(pickled)).load()
    return names


@pytest.mark.parametrize(
    ("container", "options"),
    [
        (np.asarray, {"engine": "scan", "metric": "minkowski", "p": 3, "n_jobs": 1}),
        (np.asarray, {"metric": "seuclidean", "metric_params": {"V": np.arange(1.0, 5)}}),
        (sparse.csr_array, {"metric": "cosine"}),
    ],
)
def test_a_pickle_keeps_edits_and_names_no_inner_class(container, options):
    index = edited(container, **options)
    pickled = pickle.dumps(index)
    assert {n for n in names_in(pickled) if "nearkin" in n} == {"nearkin.search.index.Index"}
    loaded = pickle.loads(pickled)
    assert (len(loaded), repr(loaded)) == (len(index), repr(index))
    assert_same(loaded.search(X[:30] + 1, 3), index.search(X[:30] + 1, 3))
    assert loaded.add(X[:1]).tolist() == [9020]


def test_an_emptied_index_keeps_its_width_and_numbers():
    index = Index(X[:3])
    index.remove([0, 1, 2])
    loaded = pickle.loads(pickle.dumps(index))
    assert loaded.add(X[:1]).tolist() == [3]


def test_an_index_of_tensors_still_answers_with_tensors(torch):
    loaded = pickle.loads(pickle.dumps(Index(torch.from_numpy(X[:50]))))
    assert isinstance(loaded.search(None, 2)[0], torch.Tensor)


def test_a_newer_state_is_refused():
    newer = {"version": Index(X[:3]).__getstate__()["version"] + 1}
    with pytest.raises(NearkinError, match=r"newer nearkin.*Upgrade"):
        Index.__new__(Index).__setstate__(newer)


def test_the_state_from_before_versions_is_accepted():
    index, loaded = edited(), Index.__new__(Index)
    loaded.__setstate__((index._corpus, None))
    assert_same(loaded.search(X[:5], 3), index.search(X[:5], 3))
    assert loaded.add(X[:1]).tolist() == [9020]


def test_a_shallow_copy_shares_the_engines_and_not_the_edits():
    index = edited()
    twin = copy.copy(index)
    assert twin._corpus is index._corpus
    twin.remove([0])
    assert (len(index), len(twin)) == (9017, 9016)
