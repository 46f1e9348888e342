import os
import tarfile
from pathlib import Path

import pytest


def unavailable(reason):
    """Skip for a user, who may lack the public data or an extra; fail in CI, which has both."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets."""
    folder = os.environ.get("NEARKIN_DATA")
    if not folder or not Path(folder).is_dir():
        unavailable("needs the public data: set NEARKIN_DATA to its folder (see CONTRIBUTING.md)")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def wine_files(data):
    return [data / "wine" / f"winequality-{colour}.csv" for colour in ("white", "red")]


@pytest.fixture(scope="session")
def newsgroups(data, tmp_path_factory):
    """The folder that holds 20news-bydate-train and 20news-bydate-test."""
    folder = tmp_path_factory.mktemp("newsgroups")
    with tarfile.open(data / "20news-bydate.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder
