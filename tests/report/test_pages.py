"""Awkward data still makes a report, and the figures are the caller's to keep."""

import io
import re
from datetime import datetime, time
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import numpy as np
import polars as pl
import pytest

import nearkin
from nearkin.reading import ReadOptions, read_table
from nearkin.report import columns, write_data_report
from nearkin.report.drawing import bars
from nearkin.report.svg import inline_svg
from tests.tables import FIXED, messages, noise, orchard

pytestmark = pytest.mark.filterwarnings("error")

OLD_MODELS = Path(__file__).parents[1] / "promises" / "models" / "format-1"
ODD_COLUMNS = {
    "constant": pl.lit(1.5),
    "nothing": pl.lit(None, pl.Float64),
    "once": pl.when(pl.int_range(pl.len()) == 0).then(2.0),
    "vast": pl.col("shelf") * 1e300,
    "slight": pl.col("shelf") * 1e-300,
    "narrow": pl.col("shelf") + 1e15,
    "flag": pl.col("shelf") > 0.5,
    "moment": pl.lit(datetime(2024, 1, 1)) + pl.duration(seconds=pl.col("weight")),
    "clock": pl.time(pl.col("weight").cast(int) % 24, 30),
    "noon": pl.lit(time(12)),
    "bell\x07\ufffe": pl.lit("a\x00b\x1b"),
}


def checked(path):
    """The page's text, once its figures have proved well formed."""
    page = path.read_text("utf-8")
    for svg in re.findall(r"<figure.*?(<svg.*?</svg>)", page, re.DOTALL):
        ElementTree.fromstring(svg.replace("xlink:", ""))
    assert not re.search(r"\bnan\b|\bNone\b|[\x00-\x08]", page)
    return " ".join(page.split())


@pytest.fixture
def page_of(tmp_path):
    def write(table, target, **settings):
        nearkin.train(table, target, **settings).report(tmp_path / "report.html")
        return checked(tmp_path / "report.html")

    return write


@pytest.mark.parametrize("target", [["a", "b"], [0.5, 1.7]])
def test_two_rows_and_one_column(page_of, target):
    task = "classify" if target[0] == "a" else "regress"
    page = page_of(pl.DataFrame({"x": [0.5, 2.5], "y": target}), "y", task=task, distance="plain")
    assert page.count("<circle cx") == 2


def test_odd_columns(page_of, tmp_path):
    table = orchard(60).with_columns(**ODD_COLUMNS)
    assert "59 missing" in page_of(table, "price", **FIXED)
    write_data_report(read_table(table, ReadOptions()), tmp_path / "data.html")
    assert "<td>nothing</td><td>empty</td>" in checked(tmp_path / "data.html")


def test_rows_that_are_nearly_all_copies(page_of):
    table = pl.DataFrame({"x": list("uvw") * 100, "y": list("abb") * 99 + list("bbb")})
    assert "<dt>copies</dt><dd>297</dd>" in page_of(table, "y", **FIXED)


def test_long_and_wide_data_say_what_is_left_out(page_of, monkeypatch):
    monkeypatch.setattr(columns, "_MOST_ROWS", 50)
    monkeypatch.setattr(columns, "_MOST_DISTRIBUTIONS", 2)
    page = page_of(noise(80, 40), "y", **FIXED)
    for admission in ("38 columns not drawn", "random 50 of the 80"):
        assert admission in page
    assert "Of 40 columns, the 15 most correlated with the target." in page
    assert 'class="warnings"' in page.partition("</header>")[0], "noise does not beat the baseline"


def test_a_map_of_class_scores_says_that_it_flatters(page_of):
    assert "flatters" not in page_of(messages(), "topic", **FIXED)
    model = nearkin.train(messages(), "topic", distance="learned")
    assert model._state.predictor.views[0].space.transform.scorer
    assert "flatters the map" in page_of(messages(), "topic", distance="learned")


def test_selection_steps_and_leaks_are_shown(page_of):
    table = orchard().with_columns(tell=pl.col("fruit") + "s")
    page = page_of(table, "fruit", select="correlation", **FIXED)
    assert "<td>weight</td><td>kept</td>" in page
    assert "<bdi>tell</bdi></b> all but gives the target away" in page


def test_figures_draw_any_label_and_leave_the_callers_settings_alone():
    names = {"plum": "_plum", "apple": r"$\nope$", "pear": "pear"}
    table = orchard().with_columns(pl.col("fruit").replace(names))
    model = nearkin.train(table, "fruit", distance="plain", metric="euclidean")
    with matplotlib.rc_context({"font.size": 30, "svg.fonttype": "none"}):
        before = dict(matplotlib.rcParams)
        figures = model.figures()
        assert dict(matplotlib.rcParams) == before
        figures["map"].savefig(svg := io.StringIO(), format="svg")
    assert set(names.values()) <= set(re.findall(r">([^<]+)</text>", svg.getvalue()))
    assert all(figure.canvas.manager is None for figure in figures.values())
    assert {"target", "correlations", "confusion", "calibration", "importance"} <= set(figures)
    assert {"ROC curve", "precision against recall"} <= set(figures)
    curve = model.summary.curves[0]
    line = figures["score against k"].axes[0].lines[0]
    np.testing.assert_array_equal(line.get_data(), [curve.ks, curve.scores])


def test_a_path_that_cannot_be_written_is_refused(tmp_path):
    with pytest.raises(nearkin.NearkinError, match="no folder"):
        write_data_report(read_table(orchard(), ReadOptions()), tmp_path / "absent" / "data.html")


def test_a_figure_is_laid_out_and_drawn_in_one_pass():
    figure, passes = bars([1, 2], ["a name that needs a margin", "b"], ["1", "2"], 4.3), []
    figure.canvas.mpl_connect("draw_event", passes.append)
    inline_svg(figure, "bars")
    assert len(passes) == 1
    assert figure.axes[0].get_position().x0 > 0.3


def test_an_outlier_shows_the_cell_that_makes_it_one(page_of):
    table = noise(80, 8)
    table[5, "x6"] = 4321.0
    assert (
        '<td class="glimpse">x6: 4,321 ·' in page_of(table, "y", **FIXED).partition("Outliers")[2]
    )


def test_labels_wrap_at_underscores(page_of):
    page = page_of(orchard().with_columns(fruit="<b>_" + pl.col("fruit")), "fruit", **FIXED)
    assert '<td class="label">&lt;b&gt;_<wbr>plum</td>' in page


@pytest.mark.parametrize("name", ["classes", "edited", "numbers", "text", "two-views"])
@pytest.mark.filterwarnings("ignore")
def test_a_model_of_the_first_release_says_what_it_lacks(name, tmp_path):
    nearkin.load(OLD_MODELS / f"{name}.nearkin").report(tmp_path / "old.html")
    page = checked(tmp_path / "old.html")
    assert ("Those are not the rows that voted" in page) == (" taken for <b>" in page)
    assert "of the vote ·" not in page


def test_a_report_counts_the_rows_that_edits_have_left(tmp_path):
    model = nearkin.train(orchard(), "fruit", same="colour", **FIXED)
    model.remove(list(range(10)))
    model.report(tmp_path / "report.html")
    page = checked(tmp_path / "report.html")
    assert "190 rows and" in page
    assert "random 190" not in page
    assert "with the same <bdi>colour</bdi> vote" in page


def test_an_outlier_report_shows_the_oddest_rows_where_none_is_flagged(tmp_path):
    table = pl.DataFrame({"x": np.cos(np.arange(50)), "y": np.sin(np.arange(50)), "left out": 7})
    found = nearkin.outliers(table, features="x,y", report=tmp_path / "odd.html")
    assert not found["outlier"].any()
    page = checked(tmp_path / "odd.html")
    assert page.count('<tbody class="together">') == 5
    assert "left out" not in page
