import json
from types import SimpleNamespace

import pytest

from nearkin.errors import missing_extra

GIT = {"url": "https://example.com/n.git", "vcs_info": {"vcs": "git", "commit_id": "ab12"}}


@pytest.mark.parametrize(
    ("origin", "ending"),
    [
        (GIT, '"nearkin[serve] @ git+https://example.com/n.git@ab12"'),
        ({"url": "file:///w/n.whl", "archive_info": {}}, '"nearkin[serve] @ file:///w/n.whl"'),
        ({"url": "file:///w", "dir_info": {"editable": True}}, '--editable ".[serve]"'),
        (None, '--editable ".[serve]"'),
    ],
)
def test_a_missing_extra_is_installed_from_where_nearkin_was(origin, ending, monkeypatch):
    found = SimpleNamespace(read_text=lambda _: origin and json.dumps(origin))
    monkeypatch.setattr("importlib.metadata.distributions", lambda name: [found])
    assert str(missing_extra("Serving", "serve")).endswith(f"pip install {ending}")
