"""An index that a release saved opens in every later one, and on every processor."""

import pytest

from nearkin import Index
from nearkin.search.saving import FORMAT_VERSION
from tests.promises.old_indexes import FOLDER, ROWS, made
from tests.search.checks import assert_same


@pytest.mark.parametrize("mmap", [False, True])
@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_it_gives_the_answers_of_one_built_now(version, mmap):
    loaded = Index.load(FOLDER / f"format-{version}.index", mmap)
    assert_same(loaded.search(ROWS + 1, 5), made().search(ROWS + 1, 5))
