"""Units, month names and truth values as other languages and programs spell them."""

from dataclasses import replace
from datetime import date, datetime
from itertools import product

import polars as pl
import pytest
import xlsxwriter

import nearkin
from nearkin.reading import ColumnFormat, read_table
from nearkin.reading.columns.categories import read_levels
from nearkin.reading.columns.truth import with_truth_levels

SCATTERED = [7 * n * n + 13 for n in range(1, 30)]
MARCH = date(2024, 3, 3)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["8408,5 руб.", "1 200 руб.", "-3,25 руб"], [8408.5, 1200, -3.25]),
        (["%61", "%7,5"], [61, 7.5]),
        (["¥14,067", "¥980"], [14067, 980]),
        (["14,067円", "980円"], [14067, 980]),
        (["Rp 14.067", "Rp 980.000"], [14067, 980000]),
        (["RM12.50", "RM7.00"], [12.5, 7]),
        ([f"KES {n}" for n in SCATTERED], SCATTERED),
        (["5 mins", "90 mins"], [5, 90]),
        (["1 year", "12 years"], [1, 12]),
        (["5.5 mg/dL", "7 mg/dL", "n/a"], [5.5, 7, None]),
        (["72 м²", "38,5 м²"], [72, 38.5]),
        (["3. März 2024", "Sonntag, 3. März 2024", "03. Mrz 24", "3 mars 2024"], [MARCH] * 4),
        (
            ["3 de marzo de 2024", "3 марта 2024 г.", "3 marca 2024", "2024. március 3."],
            [MARCH] * 4,
        ),
        (
            ["1er févr. 2024", "Februar 2024", "1 Şubat 2024", "1-ene-2024"],
            [date(2024, 2, 1)] * 3 + [date(2024, 1, 1)],
        ),
        (["3. Okt. 2024 um 14:30 Uhr"], [datetime(2024, 10, 3, 14, 30)]),
    ],
)
def test_values_in_training_and_later(load, cells, values):
    table = load("x;y\n" + "".join(f"{cell};a\n" for cell in cells))
    assert table.values["x"].to_list() == values
    assert not table.doubts
    assert load(f"x;y\n{cells[0]};a\n", layout=table.layout).values["x"][0] == values[0]


@pytest.mark.parametrize("form", ["A{}", "Room {}", "Q{}", "SKU{}", "v1.{}", "{}th", "0{} B"])
def test_codes_are_no_amounts(form):
    table = read_table({"x": [form.format(n) for n in SCATTERED] * 3})
    assert table.layout.columns[0].kind == "category"
    assert not table.doubts


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ([f"{n} {('руб.', 'грн', 'лв')[n % 3]}" for n in range(30)], "its units differ"),
        ([f"١{digit}{digit}" for digit in "٠١٢٣٤٥٦٧٨٩"] + ["٤٢"], "digits other than 0 to 9"),
        ([f"{n} Machi 2024" for n in range(1, 29)], "'1 Machi 2024' has no known month"),
    ],
)
def test_what_only_looks_like_numbers_or_dates_is_doubted(cells, cause):
    (doubt,) = read_table({"x": cells}).doubts
    assert cause in doubt.message


@pytest.mark.parametrize("numbers", [[1.234, 2.5, 7], [1.234, 2.345, 7]])
def test_a_text_cell_with_a_comma_among_true_numbers(tmp_path, numbers):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        book.add_worksheet().write_column(0, 0, ["x", *numbers, "4,5"])
    table = read_table(tmp_path / "a.xlsx")
    assert table.values["x"].to_list() == [*numbers, 4.5]
    assert "row 5: '4,5' in column 'x' is text with a decimal comma" in table.doubts[0].message


def test_a_first_version_layout_keeps_its_decimal_point(load):
    layout = load("x,y\n1.5,a\n").layout
    columns = (replace(layout.columns[0], unit="₩"), layout.columns[1])
    old = replace(layout, columns=columns, reader_version=1)
    assert load("x,y\n₩1.234,a\n", layout=old).values["x"][0] == 1.234


TRUTHS = [
    *(["FALSE", "TRUE"], ["no", "Yes"], ["N", "Y"], ["F", "T"], ["off", "on"], ["nein", "ja"]),
    *(["FALSCH", "WAHR"], ["0", "1"], ["0.0", "1.0"], [0, 1], [0.0, 1.0], [False, True]),
]


@pytest.mark.parametrize("kinds", [None, {"x": "category"}])
def test_truth_values_read_as_in_training(kinds):
    for trained, asked in product(TRUTHS, repeat=2):
        table = read_table({"x": trained * 2}, kinds=kinds)
        later = read_table({"x": asked * 2}, layout=table.layout)
        assert later.values.equals(table.values), (trained, asked)
        assert not later.doubts


@pytest.mark.parametrize(
    ("levels", "read"),
    [
        (["Y"], ["Y", "n", "n"]),
        (["N", "S"], ["1", "no", "false"]),
        (["N", "Y", "maybe"], ["1", "no", "false"]),
        (["F", "M"], ["1", "no", "false"]),
    ],
)
def test_only_a_column_of_truth_values_is_respelled(levels, read):
    column = with_truth_levels(ColumnFormat("x", "category"), pl.Series(levels))
    assert read_levels(pl.Series(["1", "no", "FALSE"]), column).to_list() == read


def test_a_model_answers_and_is_scored_alike_in_any_spelling():
    def rows(false, true):
        return {"member": [false, true] * 15, "buys": [true, false] * 15}

    model = nearkin.train(rows("FALSE", "TRUE"), "buys")
    for spelling in ((0, 1), ("no", "yes")):
        assert model.predict(rows(*spelling))["prediction"].to_list() == ["TRUE", "FALSE"] * 15
        assert model.evaluate(rows(*spelling)).scores["accuracy"] == 1
