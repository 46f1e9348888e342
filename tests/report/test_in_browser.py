"""The reports as a reader meets them, in headless Chromium."""

import re
from itertools import islice

import numpy as np
import polars as pl
import pytest

import nearkin
from nearkin.reading import ReadOptions, read_table
from nearkin.report import write_data_report
from tests.report import geometry
from tests.report.samples import (
    ANSWERS,
    DESKTOP,
    HOSTILE,
    NUMBER,
    PHONE,
    QUESTIONS,
    TARGET,
    hostile_table,
)

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

GRADES = ["bad (under 5)", "medium (5 to under 7)", "good (7 and up)"]


def figure(page, name):
    return page.get_by_role("img", name=name, exact=True)


def texts_in(page, name):
    return figure(page, name).locator("text").all_text_contents()


@pytest.mark.parametrize("name", ["wine", "newsgroups", "ames", "banking", "sms", "survey"])
def test_a_report_is_legible_and_its_map_answers(report, visit, name):
    model, path = report(name)
    for width in (PHONE, DESKTOP):
        page = visit(path, width)
        geometry.assert_legible(page, width)
        assert geometry.is_in_view(page.locator(".wary"))

        # The last dot is drawn over any that share its place.
        page.locator(".dots circle").last.hover(force=True)
        assert_shows_a_stored_row(page, model)
        for box in ("cx", "cy"):
            ring, dot = page.locator(".ring"), page.locator(".dots circle").last
            assert abs(int(ring.get_attribute(box)) - int(dot.get_attribute(box))) <= 6


def assert_shows_a_stored_row(page, model):
    known = model._state
    row = known.ids.cast(pl.String).index_of(
        page.locator(".row small").inner_text().split("id ")[1]
    )
    label = known.target.named(known.predictor.voters.targets)[row]
    pairs = [(label, page.locator(".row bdi").text_content().split(" (")[0])]
    names, cells = (page.locator(f".row {tag}").all_text_contents() for tag in ("dt", "dd"))
    pairs += [(known.features[name][row], cell) for name, cell in zip(names, cells, strict=True)]
    assert len(pairs) > 1
    for stored, shown in pairs:
        if isinstance(stored, str):
            assert shown.split()[:2] == stored.split()[:2]
        elif isinstance(stored, float):
            assert float(shown.replace(",", "")) == pytest.approx(stored, rel=1e-5)


@pytest.mark.parametrize(("name", "theme"), [("wine", "light"), ("sms", "dark"), ("ames", "dark")])
def test_a_report_is_accessible_in_either_theme(report, visit, axe, name, theme):
    page = visit(report(name)[1], PHONE, color_scheme=theme)
    page.locator(".plane").press("ArrowRight")
    assert not axe(page)

    def is_light(selector, part):
        colour = page.locator(selector).first.evaluate(f"(e) => getComputedStyle(e).{part}")
        return min(map(int, re.findall(r"\d+", colour))) > 128

    assert is_light("body", "backgroundColor") == (theme == "light") != is_light("svg text", "fill")


def test_on_paper_all_is_open_light_and_within_the_page(report, visit):
    page = visit(report("ames")[1], 718, media="print", color_scheme="dark")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert not page.locator("details:not([open]), nav:visible").count()
    assert page.evaluate("getComputedStyle(document.body).color") == "rgb(29, 39, 51)"
    too_wide = "(all) => all.filter((e) => e.scrollWidth > e.clientWidth + 2).length"
    assert not page.locator(".card, .scrolls").evaluate_all(too_wide)
    assert not geometry.overlapping_labels(page)


def test_the_wine_report_opens_with_the_verdict(report, visit):
    model, path = report("wine")
    page = visit(path)
    verdict = page.locator("header").inner_text()
    for fact in (f"{model.summary.scores['accuracy']:.1%}", "76.6%", "5 random folds", "1,179"):
        assert fact in verdict
    assert "weakest on bad (under 5)" in page.locator(".wary").inner_text()
    assert "A random 600 of the 6,497 rows" in page.locator("#map").inner_text()


def test_bins_are_in_one_order_with_their_cut_points(report, visit):
    page = visit(report("wine")[1])
    for name, times in {"target": 1, "confusion": 2, "ROC curve": 1}.items():
        assert re.findall(r"[a-z]+ \(.*?\)", " ".join(texts_in(page, name))) == GRADES * times
    for selector in (".legend bdi", "#model td.label", ".threshold option"):
        assert page.locator(selector).all_text_contents() == GRADES
    assert set(page.locator("#mistakes td.label").all_text_contents()) <= set(GRADES)
    assert "cut at 5 and 7" in page.locator("#data").inner_text()


def test_numbers_have_one_format_and_a_column_gives_its_ends(report, visit):
    page = visit(report("ames")[1])
    assert "200,000" in texts_in(page, "predicted against actual")
    assert "2000" in texts_in(page, "distribution: YearBuilt")
    seen = [page.locator("main").inner_text(), *page.locator("svg text").all_text_contents()]
    assert not re.findall(r"(?<![\d.])\d{5,}", " ".join(seen))
    caption = page.locator("figure", has=figure(page, "target")).locator("figcaption").inner_text()
    assert "min 34,900 · max 755,000" in caption


def test_the_worst_mistakes_are_the_largest_misses(report, visit):
    model, path = report("ames")
    outcomes = model._state.held_out.calibration.outcomes
    largest = np.sort(np.abs(outcomes.truth - outcomes.predicted))[::-1][:8]
    listed = re.findall(r"off by ([\d,.]+)", visit(path).locator("#mistakes").inner_text())
    assert [float(each.replace(",", "")) for each in listed] == pytest.approx(largest, abs=1)


@pytest.mark.parametrize("name", ["sms", "banking"])
def test_the_rows_under_a_mistake_make_up_its_vote(report, visit, name):
    cards = visit(report(name)[1]).locator("#mistakes details").all()
    assert len(cards) == 8
    for card in cards:
        predicted = card.locator("summary b").last.text_content()
        said = int(re.search(r"(\d+)% of the vote", card.locator("summary").text_content())[1])
        labels, shares = (card.locator(e).all_text_contents()[1:] for e in (".label", "td.number"))
        shares = [float(each.strip("%")) for each in shares]
        own = sum(share for label, share in zip(labels, shares, strict=True) if label == predicted)
        assert own - 1 <= said <= own + (100 - sum(shares)) + 1


def test_a_row_is_named_by_its_file_and_line(report, visit, wine_files):
    model, path = report("wine")
    page, files = visit(path), {each.name: each for each in wine_files}
    named = re.findall(r"(\S+\.csv), line (\d+)\sid\s(\d+)", page.locator("main").text_content())
    assert {name for name, *_ in named} == set(files)
    for name, line, row in named:
        with files[name].open() as file:
            cells = re.split("[;,]", next(islice(file, int(line) - 1, None)))
        assert tuple(map(float, cells[:-1])) == model._state.features.row(int(row))


def test_counts_are_true_where_nothing_was_used_or_judged(report, visit, data, tmp_path):
    page = visit(report("banking")[1])
    assert page.locator("#audit .tally dd").first.inner_text() == "not judged"
    assert "banking77_test.csv, line " in page.locator("#mistakes summary").first.inner_text()
    write_data_report(read_table(data / "text" / "sms_spam.csv"), tmp_path / "data.html")
    line = visit(tmp_path / "data.html").locator("tr", has_text="nearly empty").first
    assert line.locator("td").all_inner_texts()[2:4] == ["50", "5,522"]


def test_long_names_are_told_apart_and_whole_under_the_pointer(report, visit):
    page = visit(report("survey")[1])
    for name, whole in {"target": ANSWERS, "importance": QUESTIONS}.items():
        titled = figure(page, name).locator("g:has(> title)")
        titles, short = (titled.locator(tag).all_text_contents() for tag in ("title", "text"))
        assert sorted(titles) == sorted(whole)
        assert len(set(short)) == len(whole)
        assert ["not" in each for each in short] == ["_not_" in each for each in titles]


@pytest.mark.parametrize("width", [PHONE, DESKTOP])
def test_the_maps_names_hide_nothing_and_its_panel_follows_a_search(report, visit, width):
    page = visit(report("banking")[1], width)
    search, entries = page.get_by_label("Find a class"), page.locator(".legend button:visible")
    names = geometry.names_on_map(page)
    assert len(names) > (width == DESKTOP) * 4
    assert all(hidden == 0 and name == nearest for name, hidden, nearest in names)

    for typed, meant in {
        "card arrival": "card_arrival",
        "ARRIVAL  card": "card_arrival",
        "cárd arival": "card_arrival",
        "topup failed": "top_up_failed",
        "refund not showing": "Refund_not_showing_up",
    }.items():
        search.fill(typed)
        assert entries.first.locator("bdi").inner_text() == meant
        search.press("Enter")
        assert page.locator(".row bdi").inner_text() == meant
        assert all(map(geometry.is_in_view, (page.locator(".row h3"), page.locator(".plane"))))
        assert not any(hidden for _, hidden, _ in geometry.names_on_map(page))
    n_lit = page.locator(".dots :not(.dim)").count()
    assert n_lit == int(entries.first.locator("small").inner_text())
    entries.first.click()
    assert not page.locator(".dim").count()
    search.fill("zzzzqq")
    assert (entries.count(), page.locator(".unfound").is_visible()) == (0, True)


def test_the_slider_gives_the_counts_and_the_cost(report, visit):
    model, path = report("sms")
    page, seen = visit(path), model._state.held_out.calibration.outcomes
    is_spam = seen.truth == 1
    chances = np.where(is_spam, seen.true_probability, 1 - seen.true_probability)

    def shown(name):
        return float(page.locator(f"[data-figure='{name}']").inner_text().replace(",", ""))

    def cost(threshold, of_miss):
        said = chances >= threshold
        return np.mean(of_miss * (is_spam & ~said) + 4 * (said & ~is_spam))

    assert page.locator(".threshold output").inner_text() == "0.8"
    assert shown("cost per row") == pytest.approx(model.summary.scores["cost"], abs=1e-4)
    dot = figure(page, "ROC curve").locator("circle")
    height = float(dot.get_attribute("cy"))
    page.get_by_role("slider").fill("0.1")
    said = chances >= 0.1
    assert shown("found") == (said & is_spam).sum()
    assert shown("false alarms") == (said & ~is_spam).sum()
    assert float(dot.get_attribute("cy")) < height
    assert page.locator(".threshold code").inner_text() == "--positive spam --threshold 0.1"
    page.get_by_label("Cost of a miss").fill("20")
    assert shown("cost per row") == pytest.approx(cost(0.1, 20), abs=1e-4)
    page.get_by_role("button", name="Find the cheapest").click()
    least = min(cost(each / 100, 20) for each in range(1, 100))
    assert shown("cost per row") == pytest.approx(least, abs=1e-4)


def test_markup_is_shown_as_text(report, visit):
    page = visit(report("hostile")[1])
    assert page.title() == page.locator("h1").inner_text() == f"Predicting {TARGET}"
    assert page.locator(".legend bdi").all_inner_texts() == sorted(HOSTILE)
    drawn = page.locator("figure svg text").all_text_contents()
    assert {label for label in HOSTILE if len(label) <= 22} | {NUMBER} <= set(drawn)
    for entry in page.locator(".legend button").all():
        entry.dispatch_event("click")
        page.locator(".plane").press("ArrowRight")
        assert page.locator(".row bdi").inner_text() == entry.locator("bdi").inner_text()
        assert not page.locator("u, img, [onclick]").count()
    assert "alert" not in "".join(page.locator("script:not([type])").all_text_contents())


def test_markup_is_text_in_the_data_report_and_the_notebook(report, visit, tmp_path):
    write_data_report(read_table(hostile_table(), ReadOptions()), tmp_path / "data.html")
    (tmp_path / "cell.html").write_text(report("hostile")[0]._repr_html_(), "utf-8-sig")
    for name in ("data.html", "cell.html"):
        page = visit(tmp_path / name, PHONE)
        assert TARGET in page.locator("body").inner_text()
        assert not page.locator("u, img, script, [onclick]").count()


@pytest.mark.parametrize("job", ["match", "dedupe", "outliers"])
def test_the_jobs_without_a_target_have_reports(visit, axe, tmp_path, job):
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list("abcdefghijk"), 7)) for _ in range(240)]
    names = [f"{HOSTILE[n % 3]} {words[n]} {words[n + 120]}" for n in range(120)]
    sizes = [*rng.normal(100, 5, 119).round(1), 9999.0]
    (left := pl.DataFrame({TARGET: names, "size": sizes})).write_csv(tmp_path / "left.csv")
    right = left[:40].with_columns(pl.col(TARGET) + " ltd")
    data = {"match": [tmp_path / "left.csv", right], "dedupe": [pl.concat([left, right])]}
    found = getattr(nearkin, job)(
        *data.get(job, [tmp_path / "left.csv"]), report=(path := tmp_path / "report.html")
    )
    for width, theme in ((PHONE, "dark"), (DESKTOP, "light")):
        page = visit(path, width, color_scheme=theme)
        geometry.assert_legible(page, width)
        assert not page.locator("u, img, script").count()
        assert not axe(page)
    title, marked = page.locator("h1").inner_text(), page.locator("td mark").all_inner_texts()
    if job == "outliers":
        assert title.startswith(f"{found['outlier'].sum()} outlier")
        assert "left.csv, line 121" in page.locator("td.place").first.inner_text()
        assert "size is 9999" in marked[0]
    else:
        expected = (
            160 - found["cluster"].n_unique() if job == "dedupe" else found["right_id"].count()
        )
        assert title.startswith(f"{expected} ")
        assert "ltd" in marked
