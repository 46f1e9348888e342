"""What a sheet shows beyond its cells' values, and sheets that would cost more than they hold."""

import re
import zipfile
from dataclasses import replace
from datetime import datetime, time

import pytest
import xlsxwriter
from xlsxwriter.utility import xl_cell_to_rowcol

from nearkin import NearkinError
from nearkin.reading import ReadOptions, read_table
from nearkin.reading.formats import sheets

REGIONS = [
    ["region", "shop", "sales"],
    ["north", "a", 1],
    [None, "b", 2],
    ["south", "c", 3],
    [None, "d", 4],
    [None, "e", 5],
]
SIZES = [
    ["item", "Size", None, "price"],
    [None, "width", "height", None],
    ["a", 1, 2, 3],
    ["b", 4, 5, 6],
]


@pytest.fixture
def book(tmp_path):
    """Save rows as the last sheet. `others` are the sheets before it, as cells by address."""

    def book(rows, merges=(), *, at="A1", cells=None, shown_as=None, others=None, **options):
        path = tmp_path / "book.xlsx"
        with xlsxwriter.Workbook(path, options) as workbook:
            tabs = {name: workbook.add_worksheet(name) for name in [*(others or {}), "Data"]}
            tabs["Data"].activate()
            for span in merges:
                first, last = map(xl_cell_to_rowcol, span.split(":"))
                tabs["Data"].merge.append([*first, *last])
            style = workbook.add_format({"num_format": shown_as} if shown_as else {})
            top, left = xl_cell_to_rowcol(at)
            for line, row in enumerate(rows, top):
                tabs["Data"].write_row(line, left, row, style)
            for name, content in {**(others or {}), "Data": cells or {}}.items():
                for address, value in content.items():
                    tabs[name].write(address, value)
            if "Hidden" in tabs:
                tabs["Hidden"].hide()
        return path

    return book


def rewritten(path, *changes):
    """The workbook as another program would have saved it. Patterns apply to names and contents."""
    with zipfile.ZipFile(path) as archive:
        parts = [(name, archive.read(name).decode()) for name in archive.namelist()]
    for pattern, replacement in changes:
        parts = [[re.sub(pattern, replacement, text) for text in part] for part in parts]
    with zipfile.ZipFile(path, "w") as archive:
        for name, xml in parts:
            archive.writestr(name, xml)
    return path


def messages(table):
    return " ".join(doubt.message for doubt in table.doubts)


def released(path):
    return replace(read_table(path).layout, reader_version=1)


NO_ADDRESSES = (r'<c r="\w+"', "<c")
PREFIXED = (r"<(/?)(c|v|row|mergeCell)\b", r"<\1x:\2"), ("<worksheet ", '<worksheet xmlns:x="x" ')
RENAMED = (
    ("sheet1.xml", "b.xml"),
    ("sheet2.xml", "sheet1.xml"),
    ('="worksheets', '="/xl/worksheets'),
)


@pytest.mark.parametrize("changes", [(), PREFIXED, RENAMED, [NO_ADDRESSES]])
def test_a_cell_merged_downward_is_repeated(book, changes):
    path = book(REGIONS, ["A2:A3", "A4:A5"], shown_as="0", others={"Notes": {"A1": "hello"}})
    table = read_table(rewritten(path, *changes))
    assert table.values["region"].to_list() == ["north", "north", "south", "south", None]
    assert not table.doubts


def test_a_sheet_is_the_same_in_pieces(book, monkeypatch):
    monkeypatch.setattr(sheets, "_CHUNK_BYTES", 50)
    path = book([["spent"], [1], [None], [2]], shown_as="[h]")
    path = rewritten(path, NO_ADDRESSES, (r'<row r="\d+"', "<row"))
    assert read_table(path).values["spent"].to_list() == [86_400, 172_800]


def test_merges_under_a_merged_title_and_away_from_the_corner(book):
    rows = [["Sales by shop"], [], *REGIONS, ["Source: the till"]]
    table = read_table(book(rows, ["C3:E4", "C6:C7", "C8:C10", "C11:E11"], at="C3"))
    assert table.values.columns == REGIONS[0]
    assert table.values["region"].to_list() == ["north"] * 2 + ["south"] * 3


def test_a_merge_across_is_repeated_but_makes_no_row_or_column(book):
    rows = [["a", "b", None, "c"], [1, 2, None, 3], [], [4, 5], [6, 7, None, 8], [9, None]]
    merges = ["B1:C1", "A2:A3", "B2:C3", "D2:D3", "B4:D4", "D5:XFD1048576"]
    assert read_table(book(rows, merges)).values.rows() == [
        (1, 2, 3),
        (4, 5, 5),
        (6, 7, 8),
        (9, None, 8),
    ]


@pytest.mark.parametrize("merges", [(), ["A1:A2", "B1:C1", "D1:D2"]])
def test_a_header_of_two_rows_gives_joined_names(book, merges):
    table = read_table(book(SIZES, merges))
    assert table.values.columns == ["item", "Size width", "Size height", "price"]
    assert table.values.rows() == [("a", 1, 2, 3), ("b", 4, 5, 6)]
    assert not table.doubts


def test_a_group_ends_with_its_merge_and_csv_of_it_still_matches(book, load):
    rows = [["item", "Size"], [None, "width", "height", "price"], *SIZES[2:]]
    path, text = book(rows, ["B1:C1"]), "item,Size,,\n,width,height,price\na,1,2,3\n"
    table = read_table(path)
    assert table.values.columns == ["item", "Size width", "Size height", "price"]
    assert load(text, layout=table.layout).values.equals(table.values[:1])
    assert read_table(path, layout=load(text).layout).values["Size price"].to_list() == [3, 6]


@pytest.mark.parametrize("date_1904", [False, True])
@pytest.mark.parametrize("shown_as", ["[h]:mm", "[mm]:ss", "[Red][hh]:mm:ss;-[h]:mm", 46])
@pytest.mark.parametrize("hours", [[2, 26, 50], [1, 2.5, 0], [-2, 2000, 0.25]])
def test_durations_are_seconds(book, hours, shown_as, date_1904):
    rows = [["spent"], *([hour / 24] for hour in hours)]
    table = read_table(book(rows, at="B2", shown_as=shown_as, date_1904=date_1904))
    assert table.values["spent"].to_list() == [hour * 3600 for hour in hours]


@pytest.mark.parametrize("date_1904", [False, True])
@pytest.mark.parametrize("shown_as", ["h:mm", 'h:mm" [h]"', "[$-F400]h:mm:ss AM/PM"])
def test_times_of_day_stay_times(book, shown_as, date_1904):
    table = read_table(book([["at"], [0.25], [0.5]], shown_as=shown_as, date_1904=date_1904))
    assert table.values["at"].to_list() == [time(6), time(12)]


def test_durations_are_times_to_a_model_that_learned_them_so(book, load):
    layout = load("at\n6:00\n7:30\n").layout
    table = read_table(book([["at"], [0.25]], shown_as="[h]:mm"), layout=layout)
    assert table.values["at"].to_list() == [time(6)]


def test_an_old_model_reads_a_workbook_as_it_was_trained_to(book, load):
    path = book(REGIONS, ["A2:A3"])
    assert read_table(path, layout=released(path)).values["region"][1] is None
    layout = replace(load("spent\n1900-01-01 02:00\n").layout, reader_version=1)
    path = book([["spent"], [26 / 24]], shown_as="[h]:mm")
    assert read_table(path, layout=layout).values.item() == datetime(1900, 1, 1, 2)


FORMULAS = [["a", "twice"], [1, "=2*A2"], [2, "=2*A3"]]


@pytest.mark.parametrize("value", ["<v/>", "<v></v>", ""])
def test_formulas_with_no_saved_value_are_doubted(book, value):
    (doubt,) = read_table(rewritten(book(FORMULAS), ("</f><v>0</v>", f"</f>{value}"))).doubts
    assert re.search(r"'twice'.*no saved value.*B2, B3.*recalculate", doubt.message)


def test_formulas_saved_as_zero_are_doubted_if_never_calculated(book):
    assert "never to have been calculated" in messages(read_table(book(FORMULAS)))
    assert not read_table(rewritten(book(FORMULAS), (' fullCalcOnLoad="1"', ""))).doubts
    assert not read_table(rewritten(book(FORMULAS), ("A2</f><v>0", "A2</f><v>2"))).doubts
    blank = ("><f>(.*?)</f><v>0", r' t="str"><f>\1</f><v>')
    assert not read_table(rewritten(book(FORMULAS), blank)).doubts


@pytest.mark.parametrize("header", [[], ["a", "b"]])
def test_a_sheet_of_nothing_but_unsaved_formulas_is_refused(book, header):
    path = rewritten(book([header, ["=1", "=2"]]), ("<v>0</v></c>(?<=</f><v>0</v></c>)", "</c>"))
    with pytest.raises(NearkinError, match=r"no saved value, in A2, B2.*recalculate"):
        read_table(path)


LYING_DIMENSION = (r'dimension ref="[\w:]+"', 'dimension ref="A1"')


@pytest.mark.parametrize("changes", [(), PREFIXED, [LYING_DIMENSION], [('r="(\\w+)"', r"r='\1'")]])
@pytest.mark.parametrize("far", ["CU1000000", "XFD1"])
def test_a_far_cell_is_refused_by_its_address(book, far, changes):
    with pytest.raises(NearkinError, match=f"{far}.*stray cells"):
        read_table(rewritten(book([["a"], [1]], cells={far: 1}), *changes))


def test_a_far_cell_without_an_address_is_refused(book):
    path = rewritten(book([range(99)], cells={"A1000000": 1}), NO_ADDRESSES)
    with pytest.raises(NearkinError, match="A1000000 and CU1"):
        read_table(path)


@pytest.mark.parametrize("other", ["Hidden", "Notes"])
def test_a_far_cell_on_another_sheet_does_no_harm(book, other):
    table = read_table(path := book(REGIONS, others={other: {"A1": 1, "XFD1000000": 2}}))
    assert table.values.height == 5
    assert ("Notes" in messages(table)) == (other == "Notes")
    with pytest.raises(NearkinError, match="XFD1000000"):
        read_table(path, ReadOptions(sheet=other))


def test_only_values_count_towards_a_sheets_extent(book):
    styled = ("</sheetData>", '<row r="999999"><c r="XFD999999" s="0"></c></row></sheetData>')
    dimension = (LYING_DIMENSION[0], 'dimension ref="A1:XFD1048576"')
    assert read_table(rewritten(book(REGIONS, at="ZZ9"), styled, dimension)).values.height == 5
