"""The reports as a reader meets them, in headless Chromium."""

from functools import cache

import numpy as np
import polars as pl
import pytest

import nearkin
from nearkin.reading import ReadOptions, read_table
from nearkin.report import write_data_report
from tests.tables import FIXED

PHONE, DESKTOP = 375, 1280
HOSTILE = [
    "<img src=x onerror=alert(1)>",
    "</script><script>alert(2)</script>",
    "</svg><b>&amp;</b>",
    "<!--<script>",
    r"$\nope{$ and $5",
    "_underscore",
    '" onclick="alert(3)',
    "{{ 7 * 7 }}",
    "日本語 العربية हिन्दी",
]
TARGET, NUMBER, CATEGORY = "<u>y</u> $a$", "</title><u>$x^$", "<u>bell\x07</u>"


def hostile_table():
    rng = np.random.default_rng(0)
    codes = np.arange(180) % len(HOSTILE)
    return pl.DataFrame(
        {
            "key": [f"<u>{row}</u>" for row in range(len(codes))],
            NUMBER: codes + rng.normal(size=len(codes)),
            "other": rng.normal(size=len(codes)),
            CATEGORY: rng.choice(HOSTILE, len(codes)),
            TARGET: np.array(HOSTILE)[codes],
        }
    )


@pytest.fixture(scope="module")
def report(request, tmp_path_factory):
    """A model by name, loaded from its file, and its report. Each is made once."""
    folder, given = tmp_path_factory.mktemp("reports"), request.getfixturevalue

    def train(name):
        match name:
            case "wine":
                bins = {"bins": "5,7", "labels": "bad,medium,good"}
                return nearkin.train(given("wine_files"), "quality", **bins, **FIXED)
            case "newsgroups":
                posts = nearkin.read(given("newsgroups") / "20news-bydate-train").gather_every(10)
                settings = FIXED | {"metric": "cosine"}
                return nearkin.train(posts, "label", id_column="path", **settings)
            case "concrete":
                return nearkin.train(given("data") / "tables" / "concrete.csv", "strength", **FIXED)
            case "intents":
                asked = nearkin.read(given("data") / "text" / "clinc150_train.csv")
                return nearkin.train(asked.gather_every(25), "intent", **FIXED)
        return nearkin.train(hostile_table(), TARGET, id_column="key", **FIXED)

    @cache
    def made(name):
        train(name).save(folder / name)
        model = nearkin.load(folder / name)
        model.report(folder / f"{name}.html")
        return model, folder / f"{name}.html"

    return made


# The smallest text as drawn, and any figure's text that its frame cuts off.
MEASURE = """() => {
  const texts = [...document.querySelectorAll("figure svg text")];
  const size = (text) => {
    const { a, b } = text.getScreenCTM();
    return parseFloat(getComputedStyle(text).fontSize) * Math.hypot(a, b);
  };
  const isCut = (text) => {
    const [inner, outer] = [text, text.ownerSVGElement].map((e) => e.getBoundingClientRect());
    return inner.left < outer.left - 2 || inner.right > outer.right + 2;
  };
  return [Math.min(...texts.map(size)), texts.filter(isCut).map((text) => text.textContent)];
}"""


@pytest.mark.parametrize("name", ["wine", "newsgroups", "concrete", "intents"])
def test_a_report_is_readable_and_its_map_answers(report, visit, name):
    model, path = report(name)
    for width in (PHONE, DESKTOP):
        page = visit(path, width)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        smallest, cut_off = page.evaluate(MEASURE)
        assert smallest >= 9.5
        assert not cut_off
        verdict = page.locator(".verdict").bounding_box()
        assert verdict["y"] + verdict["height"] < 400
        assert page.locator("h2").count() == 5

        # The last dot is drawn over any that share its place.
        page.locator(".dots circle").last.hover(force=True)
        assert_shows_a_stored_row(page, model)
        for box in ("cx", "cy"):
            ring, dot = page.locator(".ring"), page.locator(".dots circle").last
            assert abs(int(ring.get_attribute(box)) - int(dot.get_attribute(box))) <= 6


def assert_shows_a_stored_row(page, model):
    known = model._state
    row_id = page.locator(".row small").text_content().removeprefix("row ")
    row = known.ids.cast(pl.String).index_of(row_id)
    label = known.target.named(known.predictor.voters.targets)[row]
    pairs = [(label, page.locator(".row bdi").text_content())]
    names, cells = (page.locator(f".row {tag}").all_text_contents() for tag in ("dt", "dd"))
    pairs += [(known.features[name][row], cell) for name, cell in zip(names, cells, strict=True)]
    assert len(pairs) > 1
    for stored, shown in pairs:
        if isinstance(stored, str):
            assert shown.split()[:2] == stored.split()[:2]
        else:
            assert float(shown) == pytest.approx(stored, rel=1e-5)


def test_the_wine_report_opens_with_the_verdict(report, visit):
    model, path = report("wine")
    page = visit(path)
    verdict = page.locator("header").inner_text()
    for fact in (f"{model.summary.scores['accuracy']:.1%}", "76.6%", "5 random folds", "1,179"):
        assert fact in verdict
    assert "A random 600 of the 6,497 rows" in page.locator("#map").inner_text()


def test_a_legend_of_150_classes_finds_and_singles_out_one(report, visit):
    page = visit(report("intents")[1], PHONE)
    assert page.locator(".legend button").count() == 150
    boxes = [name.bounding_box() for name in page.locator(".name:visible").all()]
    corners = np.array([[b["x"], b["y"], b["x"] + b["width"], b["y"] + b["height"]] for b in boxes])
    before = (corners[:, None, :2] < corners[:, 2:]).all(axis=2)
    assert (before & before.T).sum() == len(boxes) > 10, "each name should overlap only itself"

    page.get_by_label("Find a class").fill("Translate")
    (entry,) = page.locator(".legend button:visible").all()
    entry.click()
    assert page.locator(".dots :not(.dim)").count() == int(entry.locator("small").inner_text())
    assert page.locator(".name:visible").all_inner_texts() == ["translate"]
    page.locator(".plane svg").press("ArrowRight")
    assert page.locator(".row bdi").inner_text() == "translate"
    entry.click()
    assert not page.locator(".dim").count()


def test_markup_is_shown_as_text(report, visit):
    page = visit(report("hostile")[1])
    assert page.title() == page.locator("h1").inner_text() == f"Predicting {TARGET}"
    assert page.locator(".legend bdi").all_inner_texts() == sorted(HOSTILE)
    drawn = page.locator("figure svg text").all_text_contents()
    assert {label for label in HOSTILE if len(label) <= 24} | {NUMBER} <= set(drawn)
    for entry in page.locator(".legend button").all():
        entry.dispatch_event("click")
        page.locator(".plane svg").press("ArrowRight")
        assert page.locator(".row bdi").inner_text() == entry.locator("bdi").inner_text()
        assert not page.locator("u, img, [onclick]").count()
    assert page.locator("script").count() == 2


def test_markup_is_text_in_the_data_report_and_the_notebook(report, visit, tmp_path):
    write_data_report(read_table(hostile_table(), ReadOptions()), tmp_path / "data.html")
    (tmp_path / "cell.html").write_text(report("hostile")[0]._repr_html_(), "utf-8-sig")
    for name in ("data.html", "cell.html"):
        page = visit(tmp_path / name, PHONE)
        assert TARGET in page.locator("body").inner_text()
        assert not page.locator("u, img, script, [onclick]").count()
