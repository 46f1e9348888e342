import pytest

from nearkin.reading import ReadOptions, read_table
from nearkin.reading.formats import streams


@pytest.fixture
def save(tmp_path):
    def save(content, name="table.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def load(save):
    """Read text as a file. Keywords are the reading options, or those of `read_table`."""

    def load(content, name="table.csv", *, kinds=None, layout=None, required=(), **options):
        path = save(content, name)
        return read_table(
            path, ReadOptions(**options), kinds=kinds, layout=layout, required=required
        )

    return load


@pytest.fixture
def small_chunks(monkeypatch):
    """Make a few lines fill a block, so that small files cross many boundaries."""
    monkeypatch.setattr(streams, "_CHUNK_CHARACTERS", 60)
