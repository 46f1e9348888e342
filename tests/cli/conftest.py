import json
import shlex
from dataclasses import dataclass

import pytest

from nearkin.cli import main


@dataclass
class Run:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def run(capfd, tmp_path, monkeypatch):
    """Run a command line in an empty folder. Paths may follow the line as further arguments."""
    monkeypatch.chdir(tmp_path)

    def run(line, *paths):
        code = main([*shlex.split(line), *map(str, paths)])
        return Run(code, *capfd.readouterr())

    return run
