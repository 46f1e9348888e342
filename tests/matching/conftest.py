import pytest

from benchmarks.lists import made_up


@pytest.fixture(scope="session")
def people():
    return made_up("people", 400)


@pytest.fixture(scope="session")
def firms():
    return made_up("firms", 400)
