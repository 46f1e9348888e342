"""The page, in a browser the size of a phone unless a test says otherwise."""

import re

import polars as pl
import pytest
from playwright.sync_api import expect

import nearkin
from nearkin.cli import main
from nearkin.wording import figure
from tests.tables import FIXED, customers, messages, orchard

DESKTOP = {"width": 1280, "height": 800}
HOUSE = {"area": "1647", "built": "1975", "town": "Westvale"}
FRUIT = {"weight": "99", "colour": "purple", "shelf": "0.5", "picked": "2024-07-01", "price": "1"}
DROP = """async ([name, text]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], name));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""
# Not `page.route`: Chromium starts to intercept a moment late, so that a request can slip by.
HOLD = """path => {
    const send = window.fetch;
    window.fetch = (url, request) => {
        if (url !== path) return send(url, request);
        window.fetch = send;
        return new Promise((resolve) => {
            window.release = async () => {
                const reply = send(url, request);
                resolve(reply);
                await Promise.allSettled([reply]);
            };
        });
    };
}"""

expect.set_options(timeout=20_000)


def field(page, name):
    return page.get_by_label(name, exact=True)


def beside(page, name):
    """What stands beside a field, and describes it to a screen reader."""
    ids = field(page, name).get_attribute("aria-describedby").split()
    return page.locator(f"#{ids[0]}"), page.locator(f"#{ids[1]}")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def ask(page, cells):
    for name, cell in cells.items():
        field(page, name).fill(cell)
    page.keyboard.press("Enter")


def printed(model, cells):
    row = dict.fromkeys(model.summary.features) | cells
    return figure(model.predict([row])["prediction"][0])


def hold_next_answer(page):
    """Keeps the next request for an answer from the server. Gives the way to send it on."""
    page.evaluate(HOLD, "form/answer")
    return lambda: page.evaluate("release()")


def test_the_columns_that_matter_come_first_with_what_is_known(page, visit, house_model, houses):
    visit(house_model)
    labels = page.locator("#ask label:visible")
    expect(labels).to_have_text(list(house_model.summary.importance)[:8])
    assert set(labels.all_inner_texts()[:3]) == set(HOUSE)
    least, most = houses["area"].min(), houses["area"].max()
    expect(beside(page, "area")[1]).to_have_text(f"{least} to {most:,}")
    expect(beside(page, "built")[1]).to_have_text("1900 to 2010")
    expect(beside(page, "town")[1]).to_contain_text("Northfield")
    assert field(page, "town").evaluate("box => box.list.options.length") == 3
    page.get_by_text("9 more columns").click()
    expect(labels).to_have_count(17)


def test_the_form_is_filled_from_a_stored_row_and_kept_on_reload(page, visit, house_model, houses):
    visit(house_model)
    page.get_by_text("Fill from").click()
    ask(page, {"Id of a stored row": "H999"})
    expect(page.locator("#fill-fault")).to_contain_text("No stored row has the id 'H999'")
    press(page, "Any row")
    expect(field(page, "area")).not_to_have_value("")
    ask(page, {"Id of a stored row": "H7"})
    expect(page.locator("#filled")).to_contain_text(f"H7, whose price is {houses['price'][7]:,}")
    field(page, "town").fill("Eastham")
    page.reload()
    expect(field(page, "area")).to_have_value(str(houses["area"][7]))
    expect(field(page, "spare 0")).to_have_value(str(houses["spare 0"][7]))
    expect(field(page, "town")).to_have_value("Eastham")


def test_the_form_is_filled_from_a_pasted_line(page, visit, house_model, houses):
    visit(house_model)
    page.get_by_text("Fill from").click()
    page.get_by_label("spreadsheet line").fill(houses[3:4].write_csv(separator=";"))
    press(page, "Use the line")
    expect(field(page, "area")).to_have_value(str(houses["area"][3]))
    page.get_by_label("spreadsheet line").fill("1,2,3")
    press(page, "Use the line")
    expect(page.locator("#fill-fault")).to_contain_text("there are 3. The model needs 17")

    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    line = houses[4:5].write_csv(separator="\t", include_header=False)
    page.evaluate("line => navigator.clipboard.writeText(line)", line)
    field(page, "built").press("ControlOrMeta+v")
    expect(field(page, "area")).to_have_value(str(houses["area"][4]))
    expect(field(page, "built")).to_have_value(str(houses["built"][4]))


@pytest.mark.parametrize("size", [{"width": 375, "height": 600}, DESKTOP], ids=["phone", "desktop"])
def test_enter_shows_that_it_is_busy_and_then_the_answer(page, visit, house_model, size):
    page.set_viewport_size(size)
    visit(house_model)
    release = hold_next_answer(page)
    page.get_by_text("9 more columns").click()
    ask(page, HOUSE | {list(house_model.summary.importance)[-1]: "5"})
    expect(page.get_by_role("button", name="Predicting…")).to_be_in_viewport()
    expect(page.locator("#result")).to_have_attribute("aria-busy", "true")
    release()
    expect(page.locator("#prediction")).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") == size["width"]


def test_an_error_stands_beside_its_field_even_one_that_was_folded_away(page, visit, house_model):
    visit(house_model)
    last = list(house_model.summary.importance)[-1]
    page.get_by_text("9 more columns").click()
    field(page, last).fill("plenty")
    expect(field(page, last)).to_have_attribute("aria-invalid", "true")
    page.get_by_text("9 more columns").click()
    ask(page, HOUSE)
    expect(field(page, last)).to_be_focused()
    expect(beside(page, last)[0]).to_contain_text("'plenty' is not a number")
    expect(beside(page, last)[0]).to_be_in_viewport(ratio=1)
    expect(page.locator("#prediction")).to_have_count(0)


def test_the_figure_and_its_interval_are_those_of_predict(page, visit, house_model):
    visit(house_model)
    ask(page, HOUSE)
    row = dict.fromkeys(house_model.summary.features) | HOUSE
    expected = house_model.predict([row], coverage=0.9).row(0, named=True)
    expect(page.locator("#prediction")).to_have_text(re.compile(r"^\d{3},\d{3}$"))
    assert f"Row 0: {page.inner_text('#prediction')}" in repr(house_model.explain([row])[0])
    interval = f"90% interval: {figure(expected['lower'])} to {figure(expected['upper'])}"
    expect(page.locator("#reliability")).to_have_text(interval)


def test_classes_have_their_probabilities_in_order_with_their_cut_points(page, visit):
    bins = {"bins": [120, 160], "labels": ["light", "fair", "big"]}
    model = nearkin.train(orchard().select("weight", "price"), "weight", **bins, **FIXED)
    visit(model)
    ask(page, {"price": "1.2"})
    expected = model.predict([{"price": 1.2}], probabilities=True).row(0, named=True)
    captions = {"light": "under 120", "fair": "120 to under 160", "big": "160 and up"}
    lines = [f"{n} ({cut}){expected[f'probability_{n}']:.1%}" for n, cut in captions.items()]
    expect(page.get_by_label("Probabilities").get_by_role("listitem")).to_have_text(lines)
    expect(page.locator("#prediction")).to_contain_text(expected["prediction"])


def test_each_field_has_one_reading_which_is_shown_back(page, visit, house_model):
    visit(house_model)
    reading = beside(page, "area")[0]
    field(page, "area").fill("80.125")
    expect(reading).to_contain_text("Read as 80.125, with a decimal mark.")
    ask(page, {"built": "1975,5", "area": "1,647"})
    expect(page.locator("#prediction")).to_have_text(
        printed(house_model, {"built": 1975.5, "area": 1647})
    )
    expect(reading).to_contain_text("Read as 1,647, with a thousands mark.")
    press(page, "Use 1.647")
    expect(field(page, "area")).to_have_value("1.647")
    expect(reading).to_contain_text("Read as 1.647")


def test_an_unknown_level_is_named_with_the_nearest(page, visit, house_model):
    visit(house_model)
    ask(page, HOUSE | {"town": "Wetsvale"})
    doubt = "No stored row has 'Wetsvale'. The nearest is 'Westvale'."
    expect(page.locator("#verdict")).to_contain_text(f"town: {doubt}")
    expect(beside(page, "town")[0]).to_contain_text(doubt)
    press(page, "Use Westvale")
    expect(field(page, "town")).to_have_value("Westvale")


def test_neither_a_changed_field_nor_a_slow_reply_leaves_a_stale_answer(page, visit, house_model):
    visit(house_model)
    ask(page, HOUSE)
    expect(page.locator("#prediction")).to_have_text(printed(house_model, HOUSE))
    field(page, "area").fill("600")
    assert page.locator("#prediction, table").count() == 0

    release, larger = hold_next_answer(page), HOUSE | {"area": "2900"}
    page.keyboard.press("Enter")
    ask(page, larger)
    expect(page.locator("#prediction")).to_have_text(printed(house_model, larger))
    release()
    with page.expect_response("**/form"):  # By the next look at the model, it would have come.
        pass
    assert page.inner_text("#prediction") == printed(house_model, larger)


def test_the_answer_and_the_form_follow_the_models_file(page, visit, fruit_model, model_path):
    visit(fruit_model)
    ask(page, FRUIT)
    expect(page.locator("#prediction")).to_have_text("plum")
    shouted = orchard().drop("shelf").with_columns(pl.col("fruit").str.to_uppercase())
    nearkin.train(shouted, "fruit", **FIXED).save(model_path)
    expect(page.locator("#prediction")).to_have_text("PLUM")
    expect(field(page, "shelf")).to_have_count(0)
    expect(field(page, "weight")).to_have_value("99")


def test_neighbours_are_a_table_with_differences_marked(page, visit, house_model):
    visit(house_model)
    ask(page, HOUSE)
    row = dict.fromkeys(house_model.summary.features) | HOUSE
    first = house_model.explain([row])[0].neighbors[0]

    def line(name):
        header = page.get_by_role("rowheader", name=name, exact=True)
        return page.get_by_role("row").filter(has=header).get_by_role("cell")

    expect(page.get_by_role("columnheader").nth(1)).to_contain_text(f"id {first.id}")
    expect(line("price").nth(1)).to_have_text(f"{first.label:,.0f}")
    expect(line("town").nth(1)).to_have_text("= Westvale (same)")
    expect(line("area").first).to_have_text("1,647")
    expect(line("area").nth(1)).to_contain_text(f"≠ {first.values['area']:,} (differs")
    expect(page.get_by_text("(differs most)")).to_have_count(5)
    press(page, "Show all 17 columns")
    expect(page.get_by_role("rowheader")).to_have_count(18)


def test_a_bare_class_has_the_targets_name_and_a_runner_up(page, visit):
    table = customers(300).drop("chance").with_columns(left=(pl.col("left") == "Yes").cast(int))
    model = nearkin.train(table, "left", **FIXED)
    visit(model)
    ask(page, {"months": "70", "calls": "0"})
    expect(page.locator("#verdict").get_by_role("heading")).to_have_text("left 0")
    rival = model.explain([{"months": 70, "calls": 0}])[0].runner_up
    header = page.get_by_role("columnheader").filter(has_text="runner-up")
    expect(header).to_contain_text(f"id {rival.id}")
    expect(page.get_by_role("rowheader").first).to_have_text("left")


def test_shared_words_are_highlighted_and_markup_stays_text(page, visit):
    markup = " <img src=x onerror=alert(1)>"
    texts = messages().with_columns(pl.all() + markup).rename({"topic": f"topic{markup}"})
    visit(nearkin.train(texts, f"topic{markup}", **FIXED))
    ask(page, {"message": "Parcel zebra courier"})
    expect(page.locator("#prediction")).to_have_text(f"delivery{markup}")
    assert set(page.locator("mark").all_inner_texts()) == {"Parcel", "parcel", "courier"}
    assert page.locator("img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_a_stopped_server_is_reported_in_plain_words(page, visit, fruit_model):
    stop = visit(fruit_model)
    field(page, "weight").fill("99")
    stop()
    page.keyboard.press("Enter")
    expect(page.locator("#failure")).to_contain_text("The server does not answer.")
    expect(page.locator("#failure")).to_be_in_viewport()
    expect(page.get_by_role("button", name="Predict", exact=True)).to_be_visible()


def test_the_token_is_asked_for_kept_by_the_tab_and_forgotten(page, visit, fruit_model):
    visit(fruit_model, token="secret")
    for wrong in ("sécret", "guess"):
        ask(page, {"This server's token": wrong})
        expect(page.locator("#token-fault")).to_have_text("That is not this server's token.")
    with page.expect_response(lambda answer: answer.status == 401):
        ask(page, {"This server's token": "another"})
    ask(page, {"This server's token": "secret"})
    field(page, "weight").fill("99")
    page.reload()
    expect(field(page, "weight")).to_have_value("99")
    press(page, "Lock")
    kept = page.evaluate("JSON.stringify([sessionStorage, localStorage])")
    assert not re.search("secret|99", kept)
    page.reload()
    expect(page.get_by_label("token")).to_be_visible()


def test_an_example_is_added_corrected_and_removed(page, visit, fruit_model, model_path):
    visit(fruit_model, token="secret", allow_edits=True)
    prediction, about = page.locator("#prediction"), page.locator("#about")
    ask(page, FRUIT)
    expect(prediction).to_have_text("plum")

    press(page, "Add example")
    press(page, "Add")
    expect(beside(page, "fruit")[0]).to_have_text("Give the class.")
    ask(page, {"fruit": "pear"})
    expect(prediction).to_have_text("pear")
    expect(about).to_contain_text("201 stored rows")

    press(page, "Correct id 200")
    ask(page, {"fruit": "apple"})
    expect(prediction).to_have_text("apple")
    expect(page.locator("#edited")).to_have_text("Corrected id 200.")
    assert nearkin.load(model_path).rows()["fruit"][-1] == "apple"

    press(page, "Remove id 200")
    press(page, "Remove")
    expect(prediction).to_have_text("plum")
    expect(about).to_contain_text("200 stored rows")


def test_a_slip_in_a_label_makes_no_class_unless_it_is_confirmed(
    page, visit, fruit_model, model_path
):
    visit(fruit_model, token="secret", allow_edits=True)
    ask(page, FRUIT)
    press(page, "Add example")
    ask(page, {"fruit": "plun"})
    expect(page.locator("#editor")).to_contain_text("Nothing is saved yet")
    expect(page.get_by_role("button", name="Use plum")).to_be_visible()
    assert len(nearkin.load(model_path).rows()) == 200
    press(page, "Add")
    expect(page.locator("#edited")).to_contain_text("gained the class 'plun'")


def test_a_read_only_page_offers_no_edit(page, visit, fruit_model):
    visit(fruit_model)
    ask(page, FRUIT)
    expect(page.get_by_role("table")).to_be_visible()
    assert page.get_by_role("button", name=re.compile("Add|Correct|Remove")).count() == 0


def test_a_dropped_file_is_downloaded_with_predictions(page, visit, fruit_model, model_path):
    visit(fruit_model)
    expect(page.locator("#limits")).to_contain_text("Up to 8 MiB")
    source, expected = model_path.with_name("new.csv"), model_path.with_name("expected.csv")
    orchard(20, seed=1).with_columns(colour=pl.lit("gren"), note=pl.lit("=1+1")).write_csv(source)
    page.evaluate(DROP, ["new.csv", source.read_text()])
    with page.expect_download() as download:
        page.get_by_role("link", name="Download new-predictions.csv").click()
    assert main(["predict", str(model_path), str(source), "-o", str(expected)]) == 0
    assert download.value.path().read_bytes() == expected.read_bytes()
    expect(page.locator("#file-result")).to_contain_text("'gren' (nearest known: 'green')")

    assert main(["remove", str(model_path), "--id", "0"]) == 0
    expect(page.locator("#file-result")).to_contain_text("The model has changed")
    assert page.get_by_role("link").count() == 0


def test_a_chosen_file_that_is_unclear_or_too_large_is_refused(page, visit, fruit_model, tmp_path):
    visit(fruit_model)
    chooser, fault = page.get_by_label("or choose one"), page.locator("#file-fault")
    (tmp_path / "big.csv").write_bytes(b"1" * (2**23 + 1))
    chooser.set_input_files(tmp_path / "big.csv")
    expect(fault).to_contain_text("big.csv is too large. Up to 8 MiB")
    pl.DataFrame([FRUIT | {"picked": "03/04/2024"}]).write_csv(tmp_path / "days.csv")
    chooser.set_input_files(tmp_path / "days.csv")
    expect(fault).to_contain_text("Choose the order of dates below.")
    expect(fault).to_be_in_viewport()
    page.get_by_label("Order of dates").select_option("Day first")
    expect(page.get_by_role("link", name="Download days-predictions.csv")).to_be_visible()


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_axe_finds_no_serious_fault(page, visit, fruit_model, axe, scheme):
    page.emulate_media(color_scheme=scheme)
    visit(fruit_model, token="secret", allow_edits=True)
    page.get_by_text("Fill from").click()
    page.evaluate(DROP, ["new.csv", orchard(5).write_csv()])
    ask(page, FRUIT | {"colour": "gren"})
    expect(page.get_by_role("table")).to_be_visible()
    expect(page.get_by_role("link")).to_be_visible()
    assert axe(page) == []
    paper = page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert paper == {"light": "rgb(246, 247, 249)", "dark": "rgb(20, 24, 30)"}[scheme]

    page.evaluate(DROP, ["new.csv", "a,b\n1,2\n"])
    ask(page, {"weight": "heavy"})
    expect(field(page, "weight")).to_have_attribute("aria-invalid", "true")
    expect(page.locator("#file-fault")).to_be_visible()
    assert axe(page) == []
    press(page, "Add example")
    assert axe(page) == []
    press(page, "Cancel")
    press(page, "Lock")
    assert axe(page) == []
