from datetime import date, datetime, time

import numpy as np
import polars as pl
import pytest

import nearkin
from nearkin import NearkinError
from nearkin.reading import ReadOptions, read_table
from nearkin.reading.profile import profile


def column(cells, name="x", *, kind=None, **options):
    """A table of these cells beside a feature and a target."""
    cells = list(cells)
    frame = {name: cells, "f": [0.5] * len(cells), "y": ["a"] * len(cells)}
    return read_table(frame, ReadOptions(**options), kinds={name: kind} if kind else None)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.5", "1,234", " 7 "], [1234.5, 1234, 7]),
        (["1.234,5", "1.234", "1\xa0234,5"], [1234.5, 1234, 1234.5]),
        (["1,234,567", "1'000", "12,34,567"], [1234567, 1000, 1234567]),
        (["1.234", "2.345"], [1.234, 2.345]),
        (["1,5", "2.5"], [1.5, 2.5]),
        (["€ 5", "-€2.5", "3 €"], [5, -2.5, 3]),
        (["12,-", "5,50", "7,- €"], [12, 5.5, 7]),
        ([" $ 1,234.50 ", " $ -   ", " $ (12.00)"], [1234.5, 0, -12]),
        (["81.5 bhp", "76 bhp"], [81.5, 76]),
        ([np.float32(0.1), np.int64(2), np.float64(1.234)], [0.1, 2, 1.234]),
        (["12%", "7.5 %"], [12, 7.5]),
        (["−1", "(2)", "3-", "+4", "１２", "1e3"], [-1, -2, -3, 4, 12, 1000]),
        (["1", "?", "NaN", "None", "#DIV/0!", "", "-", "2"], [1, *[None] * 6, 2]),
        (["9007199254740993", "1", "NA"], [9007199254740993, 1, None]),
        (["31/01/2024", "1/2/24"], [date(2024, 1, 31), date(2024, 2, 1)]),
        (["01/31/1999", "1/2/99"], [date(1999, 1, 31), date(1999, 1, 2)]),
        (["3 Feb 2024", "February 3rd, 2024", "03-Feb-24", "2024/2/3"], [date(2024, 2, 3)] * 4),
        (["2024-02", "Feb 2024"], [date(2024, 2, 1)] * 2),
        (["2024-02-03T01:30:00+02:00", "2024-02-02 23:30Z"], [datetime(2024, 2, 2, 23, 30)] * 2),
        (["2024-Q2", "Q2 2024"], [date(2024, 4, 1)] * 2),
        ([f"20240{month}15" for month in range(1, 6)], [date(2024, m, 15) for m in range(1, 6)]),
        (
            [
                *("Sat Feb  3 14:00:00 +0000 2024", "03/Feb/2024:15:00:00 +0100"),
                *("20240203T140000Z", "2024-02-03 09:00 EST", "2024-02-03 2 PM"),
            ],
            [datetime(2024, 2, 3, 14)] * 5,
        ),
        (["1/13/2024 12:05 AM"], [datetime(2024, 1, 13, 0, 5)]),
        (["18.00.00", "7:05", "7:05 pm"], [time(18), time(7, 5), time(19, 5)]),
        (["NA", "FR", "DE", "N/A"], ["NA", "FR", "DE", None]),
        (["NA", "FR", "DE", "de"], ["NA", "FR", "DE", "de"]),
        (["NA", "red", "None", "?"], [None, "red", "None", None]),
        (["+", "-", "+"], ["+", "-", "+"]),
        (["007", "120", "007"], ["007", "120", "007"]),
        (["TRUE", "False", "true"], ["true", "false", "true"]),
    ],
)
def test_values(cells, values):
    table = column(cells)
    assert table.values["x"].to_list() == values
    assert table.doubts == ()


SHUFFLED = np.random.default_rng(0).permutation(60).tolist()


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("instant", range(1, 61), "id"),
        ("x", SHUFFLED, "id"),
        ("x", range(5001, 5061), "id"),
        ("CustomerID", [17, 4, 92], "id"),
        ("Unnamed: 0", [0, 1, 2], "id"),
        ("x", [f"K-{n}" for n in SHUFFLED], "id"),
        ("x", [10**20 + n for n in SHUFFLED], "id"),
        ("x", range(1960, 2020), "number"),
        ("age", range(60), "number"),
        ("x", range(0, 600, 10), "number"),
        ("x", [n * n + 100 for n in SHUFFLED], "number"),
        ("x", [n + 0.5 for n in range(60)], "number"),
        ("paid", [17, 4, 92], "number"),
        ("store_id", [3, 8, 5] * 20, "category"),
        ("zip", [90210, 10001, 60601], "category"),
        ("x", ["2", "3", "4", "5more"] * 15, "category"),
        ("x", ["1.2.10", "1.3.11", "2.1.12"], "category"),
        ("x", [f"paid back in full {n % 3}" for n in range(60)], "category"),
        ("x", [f"town {n % 30}" for n in range(60)], "category"),
        ("x", [f"parcel {n} came late" for n in range(60)], "text"),
        ("x", [f"荷物{n}はまだ届いていません" for n in range(60)], "text"),
        ("order_date", [20240131, 20240201], "date"),
        ("date", [45322, 45323], "date"),
        ("x", ["", None, "NA"], "empty"),
    ],
)
def test_kinds(name, cells, kind):
    assert column(cells, name).layout.columns[0].kind == kind


def test_the_only_feature_is_no_row_number():
    table = read_table({"x": list(range(40)), "y": [n / 2 for n in range(40)]})
    assert [c.kind for c in table.layout.columns] == ["number", "number"]


@pytest.mark.parametrize("stray", ["about 5", "inf", "5 lb"])
def test_a_stray_cell_far_down_is_named(stray):
    table = column(["2.5 kg", "3 kg"] * 3000 + [stray])
    assert table.values["x"].tail(2).to_list() == [3, None]
    (doubt,) = table.doubts
    assert doubt.column == "x"
    assert f"row 6000: {stray!r}" in doubt.message


@pytest.mark.parametrize(
    ("cells", "flag", "setting", "first"),
    [
        (["1,234", "2,345"], "decimal", ",", 1.234),
        (["1,234", "2,345"], "decimal", ".", 1234),
        (["1.230", "1,5", "2.5"], "decimal", ".", 1.23),
        (["03/04/2025", "05/06/2025"], "date_order", "mdy", date(2025, 3, 4)),
        (["03/04/2025", "13/04/2025", "04/13/2025"], "date_order", "dmy", date(2025, 4, 3)),
        (["24-01-31", "24-02-15"], "date_order", "ymd", date(2024, 1, 31)),
    ],
)
def test_what_is_ambiguous_needs_a_flag(cells, flag, setting, first):
    message = f"row 0: '{cells[0]}' in column 'x'.*`{flag}=`"
    with pytest.raises(NearkinError, match=message):
        column(cells)
    assert column(cells, **{flag: setting}).values["x"][0] == first


def test_other_columns_settle_an_open_one(load):
    table = load("a;b;c;d\n1,234;0,5;03/04/2025;13/04/2025\n")
    assert table.values.row(0) == (1.234, 0.5, date(2025, 4, 3), date(2025, 4, 13))


def test_missing_flag_matches_text_and_value():
    table = column(["-200", "-200,0", "2,5", "void"], missing=("-200", "void"))
    assert table.values["x"].to_list() == [None, None, 2.5, None]


def test_labels_come_back_as_typed():
    table = column([" 1.10", "1.1", "007", "None"] * 2).with_kinds({" X": "category"})
    assert table.values["x"].head(4).to_list() == ["1.10", "1.1", "007", "None"]
    assert table.doubts == ()


def test_unknown_columns_and_kinds_get_a_suggestion():
    with pytest.raises(NearkinError, match="Did you mean 'price'"):
        column([1], "price").column("prize")
    with pytest.raises(NearkinError, match="Did you mean 'number'"):
        column([1], kind="numbers")


@pytest.mark.parametrize("kind", ["number", "category", "date", "text", "id", "empty"])
def test_any_type_can_be_given_any_kind(kind):
    frame = pl.DataFrame(
        {
            "number": [1.5, float("inf")],
            "huge": pl.Series([2**64 - 1, 1], dtype=pl.UInt64),
            "truth": [True, None],
            "time": [time(1), None],
            "when": [datetime(2024, 1, 1, 5), None],
            "list": [[1], []],
            "bytes": [b"\xff", None],
            "nothing": [None, None],
            "level": pl.Series(["a", "b"], dtype=pl.Categorical),
        }
    )
    frame = frame.with_columns(span=pl.col("when") - pl.col("when"))
    assert read_table(frame).with_kinds(dict.fromkeys(frame.columns, kind)).values.shape == (2, 10)


def test_read_warns_of_doubts(save):
    with pytest.warns(UserWarning, match="line 4: 'oops'"):
        frame = nearkin.read(save("a;b\n1;x\n2;y\noops;x\n"), separator=";", kind={"b": "text"})
    assert frame["a"].to_list() == [1, 2, None]


def test_an_unwanted_column_is_never_refused_but_still_gives_evidence(save):
    path = save('day,odd,price,tax\n03/04/2025,"1,5","1,234","2,5"\n04/03/2025,x,"2,345","3,5"\n')
    table = read_table(path, wanted=lambda names: names[2:3])
    assert table.values.row(0) == ("03/04/2025", "1,5", 1.234, "2,5")
    assert [column.kind for column in table.layout.columns] == ["id", "id", "number", "id"]
    assert not table.doubts


def test_two_digit_years_that_may_come_first_need_the_flag():
    cells = [f"23/01/{day:02}" for day in range(10, 20)]
    with pytest.raises(NearkinError, match=r"2023-01-10 \(`date_order='ymd'`\)"):
        column(cells)
    assert column(cells, date_order="ymd").values["x"][0] == date(2023, 1, 10)


def test_a_true_number_beside_text_keeps_its_decimal_point():
    table = read_table([{"a": 1.234, "b": "1,5"}, {"a": "n/a", "b": "2,5"}])
    assert table.values.rows() == [(1.234, 1.5), (None, 2.5)]


def test_phone_numbers_are_ids_and_phone_bills_are_not():
    kinds = [
        column([form.format(n * 37) for n in range(30)], "Phone").layout.columns[0].kind
        for form in ("+49301{:05}", "+1 555 {:04}", "{}")
    ]
    assert kinds == ["id", "id", "number"]


@pytest.mark.parametrize(
    ("code", "times", "doubted"),
    [(-200, 3, True), (9999, 3, True), (-200, 1, False), (0, 3, False), (5000, 3, False)],
)
def test_a_number_that_may_stand_for_a_gap_is_pointed_out(load, code, times, doubted):
    text = "level\n" + "".join(f"{50 + n / 4}\n" for n in range(20)) + f"{code}\n" * times
    assert any(f"--missing {code}" in doubt for doubt in profile(load(text)).doubts) == doubted
    assert not profile(load(text, missing=(str(code),))).doubts
