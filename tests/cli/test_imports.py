"""Importing scikit-learn would take most of the time of a small `predict`."""

import json
import subprocess
import sys

from tests.promises.old_models import FOLDER

SCRIPT = """
import sys
from nearkin import cli
for model, rows in zip(sys.argv[1::2], sys.argv[2::2]):
    for command in "predict", "explain":
        assert cli.main([command, model, rows, "--json"]) == 0
slow = {"sklearn", "scipy.stats", "pandas", "narwhals", "xlsxwriter", "chardet"}
assert not slow & set(sys.modules)
"""


def test_predicting_and_explaining_import_no_scikit_learn(tmp_path):
    arguments = []
    for kind in "classes", "text", "tags", "two-views", "trees":
        model, rows = FOLDER / "format-2" / f"{kind}.nearkin", tmp_path / f"{kind}.jsonl"
        queries = json.loads(model.with_suffix(".json").read_text())["queries"]
        rows.write_text("\n".join(map(json.dumps, queries)))
        arguments += [model, rows]
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT, *arguments], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
