import re
import runpy
import sys
from pathlib import Path

import pytest


@pytest.fixture
def run_example(capsys, monkeypatch):
    def run(name, folder):
        script = Path(__file__).parents[1] / "examples" / name
        monkeypatch.setattr(sys, "argv", [str(script), str(folder)])
        runpy.run_path(str(script))
        return capsys.readouterr().out

    return run


def figure_after(words, printed):
    return float(re.search(re.escape(words) + r" (0\.\d+)", printed)[1])


def test_wine(run_example, data):
    printed = run_example("wine.py", data / "wine")
    assert figure_after("k=1:", printed) == 0.8254
    assert "drops citric acid (p = 0.659418)" in printed
    assert "1,179 of 6,497 rows" in printed
    assert figure_after("On new wines:", printed) == pytest.approx(0.80, abs=0.01)
    assert figure_after("copies and all:", printed) > 0.82
    assert figure_after("'medium':", printed) == 0.7656


def test_newsgroups(run_example, newsgroups):
    printed = run_example("newsgroups.py", newsgroups)
    assert 0.638 <= figure_after("k=5:", printed) <= 0.640
    assert "'n_neighbors': 1}" in printed
    assert figure_after("defaults:", printed) >= 0.855
