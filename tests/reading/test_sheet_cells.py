"""The user's cells in a workbook, looked at in its XML and as they are read back."""

import zipfile
from datetime import UTC, date, datetime, time
from xml.etree import ElementTree

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from nearkin.reading import ReadOptions, cells_for, read_batches, read_table, write_table

DAY, MOMENT = "yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss"
APRIL_3 = 45_750


def sheet(path):
    """Each column's filled cells: text, a truth value, a number, or a number and its format."""
    with zipfile.ZipFile(path) as book:
        styles = ElementTree.fromstring(book.read("xl/styles.xml"))
        cells = ElementTree.fromstring(book.read("xl/worksheets/sheet1.xml")).findall(".//{*}c")
    codes = {f.get("numFmtId"): f.get("formatCode") for f in styles.findall(".//{*}numFmt")}
    formats = [({"1": "0"} | codes).get(s.get("numFmtId")) for s in styles.find("{*}cellXfs")]
    columns = {}
    for cell in cells:
        assert cell.find("{*}f") is None
        value, style = "".join(cell.itertext()), formats[int(cell.get("s", 0))]
        if cell.get("t") != "inlineStr":
            value = value == "1" if cell.get("t") == "b" else float(value)
        columns.setdefault(cell.get("r")[0], []).append((value, style) if style else value)
    return {column[0]: column[1:] for column in columns.values()}


@pytest.fixture
def written(tmp_path):
    def written(*tables):
        path = tmp_path / "out.XLSX"
        write_table((cells_for(table, path) for table in tables), path)
        return path

    return written


def lines(name, cells):
    return f"x;{name}\n" + "".join(f"{'ab'[row % 2]};{cell}\n" for row, cell in enumerate(cells))


@pytest.mark.parametrize("codes", [["1.10", "1.1"], ["12E3", "45E7"], ["+4412345", "+4467890"]])
def test_codes_in_a_column_that_is_only_carried_along_stay_text(codes, written):
    layout = read_table({"x": ["a", "b"]}).layout
    table = read_table({"x": ["a", "b"], "code": codes}, layout=layout, required=["x"])
    assert sheet(written(table))["code"] == codes


COLUMNS = [
    ("n", ["1", "-2.5", "1e3"], [1, -2.5, 1000]),
    ("n", ["1.234,5", "1.500", "(3)"], [1234.5, 1500, -3]),
    ("n", ["1.5", "n/a", "unknown", "2", "=A1", "4"], [1.5, "n/a", "unknown", 2, "=A1", 4]),
    ("n", ["1,5", "0,12345678901234567891", "2"], [1.5, "0,12345678901234567891", 2]),
    ("n", ["123456789012345", "1", "1"], [(123456789012345, "0"), 1, 1]),
    ("n", ["$1,200", "-$3.50", "7"], [(1200, '"$"#,##0'), (-3.5, '"$"#,##0.00'), 7]),
    ("n", ["12%", "0,5 %"], [(12, '#,##0"%"'), (0.5, '#,##0.0" %"')]),
    ("n", ["1 day", "3 days"], [(1, '#,##0" day"'), (3, '#,##0" days"')]),
    ("n", ["5 m2", "7,5 m2"], [(5, '#,##0" m2"'), (7.5, '#,##0.0" m2"')]),
    ("n", ["5 kg", "6 kg", "6 kg", "7 lb"], None),
    ("day", ["03/04/2025", "13/04/2025", "?"], [(APRIL_3, DAY), (APRIL_3 + 10, DAY), "?"]),
    ("day", ["04/13/2025", "04/03/1850"], [(APRIL_3 + 10, DAY), "1850-04-03"]),
    ("day", ["2025-04-03", "2025-04-03 12:00"], [(APRIL_3, MOMENT), (APRIL_3 + 0.5, MOMENT)]),
    ("day", ["2025-04", "Apr 2025"], [(APRIL_3 - 2, "yyyy-mm")] * 2),
    ("day", ["2025-04-03T10:00+02:00", "2025-04-03T10:00Z"], None),
    ("day", ["2025-Q1", "2025-Q2"], None),
    ("at", ["6:00 pm", "00:00"], [(0.75, "hh:mm:ss"), (0, "hh:mm:ss")]),
    ("id", ["1", "2", "3"], [1, 2, 3]),
    ("store_id", ["1.0", "2.0", "2.0", "2.0"], [1, 2, 2, 2]),
    ("doors", ["2", "4", "4", "5more", "2", "5more"], [2, 4, 4, "5more", 2, "5more"]),
    ("zip", ["90210", "10001", "02134"], None),
    ("id", ["1", "1234567890123456", "3"], None),
    ("phone", ["+4915112345678", "4915112345679"], None),
    ("note", ["=1+1", "@a", "-b"], None),
]


@pytest.mark.parametrize(("name", "cells", "expected"), COLUMNS)
def test_cells_are_typed_and_read_back(load, written, name, cells, expected):
    table = load(lines(name, cells), header_row=1, keep_totals=True)
    path = written(table)
    assert sheet(path)[name] == (expected or cells)
    assert_frame_equal(read_table(path, ReadOptions(header_row=1)).values, table.values)


@pytest.mark.parametrize("known", [True, False])
@pytest.mark.parametrize(("name", "cells", "expected"), COLUMNS)
def test_batches_change_nothing(load, save, written, request, name, cells, expected, known):
    """The telling cell may come last, in a column that the model knows or only carries along."""
    text = lines(name, [cell for cell in cells for _ in range(30)])
    layout = load(text if known else "x;y\na;1\nb;2\n", header_row=1, keep_totals=True).layout
    options = ReadOptions(header_row=1)
    whole = sheet(written(read_table(save(text), options, layout=layout, keep_totals=True)))
    request.getfixturevalue("small_chunks")
    batches = list(read_batches(save(text), options, layout=layout))
    assert len(batches) > 2
    assert sheet(written(*batches)) == whole
    if "=A1" not in cells:
        assert whole[name][::30] == (expected or cells)


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("x,more\n1,1.234\n", {}, 1.234),
        ("x;more\n1;1.234\n", {}, "1.234"),
        ("x;more\n1,5;1.234\n", {}, 1234),
        ("x;more\n1;1.234\n", {"decimal": ","}, 1234),
        ('x,more\n1,"1,234"\n', {}, "1,234"),
        ("x,more\n1,03/04/2025\n", {}, "03/04/2025"),
        ("x,more\n1,03/04/2025\n", {"date_order": "dmy"}, (APRIL_3, DAY)),
        ("x,day,more\n1,04/13/2025,04/03/2025\n", {}, (APRIL_3, DAY)),
    ],
)
def test_an_extra_column_is_never_guessed(load, written, text, options, expected):
    layout = load("x,day\n1,2025-01-01\n5,2025-01-02\n").layout
    assert sheet(written(load(text, layout=layout, **options)))["more"] == [expected]


def test_a_later_file_loses_nothing(load, written):
    training = "price,day,ok,label\n1.5,13/04/2025,0,1.1\n2,14/04/2025,1,1.10\n"
    layout = load(training, kinds={"label": "category"}).layout
    later = load('PRICE,Day,ok,label\n"1,200",03/04/2025 12:00,yes,1.10\n', layout=layout)
    assert sheet(written(later)) == {
        "PRICE": [1200],
        "Day": [(APRIL_3 + 0.5, MOMENT)],
        "ok": ["yes"],
        "label": ["1.10"],
    }


def test_columns_that_were_left_out_are_typed_too(save, written):
    table = read_table(save("a,^b$\n1,2025-04-03\n"), wanted=lambda names: ["a"])
    assert sheet(written(table)) == {"a": [1], "^b$": [(APRIL_3, DAY)]}


def test_other_formats_get_the_cells_as_typed(load, tmp_path):
    table = load("a,b\n1.50,x\n")
    assert all(cells_for(table, path) is table.cells for path in (None, tmp_path / "out.csv"))


def test_our_columns_stand_beside_any_of_the_rows(load, tmp_path):
    path = tmp_path / "out.xlsx"
    rows = cells_for(load("a,b\n1.50,x\n2,y\n"), path).hstack([pl.Series("p", [0.1 + 0.2, 1])])
    write_table([rows[:0]], path)
    assert sheet(path) == {"a": [], "b": [], "p": []}
    write_table([rows[[1, 0]]], path)
    assert sheet(path) == {"a": [2, 1.5], "b": ["y", "x"], "p": [1, 0.1 + 0.2]}


TYPED = pl.DataFrame(
    {
        "list": [["a", "b"], []],
        "day": [datetime(2025, 4, 3), datetime(2025, 4, 4)],
        "moment": [datetime(2025, 4, 3), datetime(2025, 4, 3, 12)],
        "whole": [3.0, float("nan")],
        "small": pl.Series([1, 0.1], dtype=pl.Float32),
        "truth": [True, False],
    }
)


def test_typed_columns_in_a_workbook(tmp_path):
    write_table([TYPED[:1], TYPED[1:]], path := tmp_path / "out.xlsx")
    assert sheet(path) == {
        "list": ['["a", "b"]', "[]"],
        "day": [(APRIL_3, DAY), (APRIL_3 + 1, DAY)],
        "moment": [(APRIL_3, MOMENT), (APRIL_3 + 0.5, MOMENT)],
        "whole": [3],
        "small": [1, 0.1],
        "truth": [True, False],
    }


def test_typed_columns_in_csv(capsys):
    write_table([TYPED], None)
    assert capsys.readouterr().out.splitlines()[1:] == [
        '"[""a"", ""b""]",2025-04-03,2025-04-03 00:00:00,3,1.0,true',
        "[],2025-04-04,2025-04-03 12:00:00,,0.1,false",
    ]


@pytest.mark.parametrize(
    "cells",
    [
        [datetime(2025, 4, 3, 1, 2, 3, 456_000), datetime(2025, 4, 3, 1, 2, 3, 456_789)],
        [datetime(2025, 4, 3, 1, tzinfo=UTC), datetime(2025, 4, 3, tzinfo=UTC)],
        [date(1900, 1, 1), date(1900, 3, 1), date(9999, 12, 31)],
        [time(1, 2, 3), time(23, 59, 59, 999_000)],
        [0.1 + 0.2, 1e-20, 1e300],
    ],
)
def test_fine_values_are_read_back(written, cells):
    table = read_table(pl.DataFrame({"a": cells, "b": "x"}))
    assert_frame_equal(read_table(written(table)).values, table.values, check_exact=True)
