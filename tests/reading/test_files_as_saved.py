"""Each way of saving a table gives the values of the clean file, or a message that says why not."""

import gzip
import io
import sys
from dataclasses import replace
from datetime import date

import polars as pl
import pytest

from nearkin import NearkinError
from nearkin.reading import ReadOptions, limits, read_table

HEADER = "day,city,price,sold\n"
BODY = "2024-01-31,Zoë,1234.5,yes\n2024-02-01,Oslo,-3.25,no\n2024-03-15,Oslo,,yes\n"
CLEAN = HEADER + BODY
ROWS = [
    (date(2024, 1, 31), "Zoë", 1234.5, "yes"),
    (date(2024, 2, 1), "Oslo", -3.25, "no"),
    (date(2024, 3, 15), "Oslo", None, "yes"),
]
FORMS = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-le"),
    "windows-1252": CLEAN.encode("cp1252"),
    "decomposed accents": CLEAN.replace("ë", "e\u0308"),
    "gzip": gzip.compress(CLEAN.encode()),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "title": "Sales, by city\n\n" + CLEAN,
    "export details": "Exported by,shop\nRows,3\n\n" + CLEAN,
    "comment": "# made, by, the, till\n" + CLEAN,
    "separator line": "sep=,\n" + CLEAN,
    "group names": ",Place,Trade,\n" + CLEAN,
    "units": HEADER + ",,(EUR),\n" + BODY,
    "repeated header": CLEAN.replace("no\n", "no\n,,,\nSecond shop,,,\n" + HEADER),
    "empty rows": "\n\n" + CLEAN.replace("\n", "\n\n") + ",,,\n  \n",
    "empty columns": "," + CLEAN.replace("\n", ",,\n,"),
    "padding": CLEAN.replace(",", " , "),
    "quotes": '"' + CLEAN.replace(",", '", "').replace("\n", '"\n"')[:-1],
    "totals": CLEAN + "Total,,1231.25,\n",
    "footer": CLEAN + "\nSource: the till\n",
    "missing marker": CLEAN.replace(",,", ",n/a,"),
    "currency": CLEAN.replace("1234.5", '"$1,234.50"').replace("-3.25", "($3.25)"),
}


def messages(table):
    return " ".join(doubt.message for doubt in table.doubts)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_table(load, form):
    table = load(FORMS[form])
    assert table.values.columns == ["day", "city", "price", "sold"]
    assert table.values.rows() == ROWS


def test_notes_say_what_was_chosen_and_skipped(load, tmp_path):
    table = load(("Sales\n" + CLEAN.replace("no\n", "no\n\n")).replace(",", ";").encode("cp1252"))
    assert [note.removeprefix(f"{tmp_path / 'table.csv'}: ") for note in table.notes] == [
        "cp1252 text, separated by semicolons, header on line 2.",
        "skipped line 1 above the table, starting 'Sales'.",
        "skipped line 5: empty.",
    ]


def test_cells_are_as_typed(load):
    assert load("a,b\n 1.50 ,NA\n2,x\n").cells.rows() == [(" 1.50 ", "NA"), ("2", "x")]


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(FORMS["gzip"])))
    assert read_table("-").values.rows() == ROWS


def test_an_accent_far_down_decides_the_encoding(load):
    table = load(("a,b\n" + "x,1\n" * 60_000 + "café,2\n").encode("cp1252"))
    assert table.values["a"][-1] == "café"


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("1.5,2,a\n3.5,1,b\n", ["column_1", "column_2", "column_3"], 2),
        ("1.5  2\n 3.5 1\n", ["column_1", "column_2"], 2),
        ("land,2019,2020\nNO,5,6\nSE,7,9\n", ["land", "2019", "2020"], 2),
        ("0,1,2\n5.5,6,1\n7,9,3\n", ["0", "1", "2"], 2),
        ("size,colour\nbig,red\nbig,blue\nbig,red\n", ["size", "colour"], 3),
        ("big,red\nbig,blue\nsmall,red\n", ["column_1", "column_2"], 3),
        ("ham,see you at six\nspam,win a big prize now\n", ["column_1", "column_2"], 2),
        ("text,spam\nsee you at six,ham\nwin a big prize,spam\n", ["text", "spam"], 2),
        ("a,a,,a_2\n1,2,3,4\n", ["a", "a_3", "column_3", "a_2"], 1),
        ("^a$,*,line\n1,x,3\n", ["^a$", "*", "line"], 1),
        (",value\n0,5\n1,7\n", ["column_1", "value"], 2),
        ("text\nhello, you\nfine\nwell, well, well\n", ["text"], 3),
        ("price\n1,5\n2,25\n", ["price"], 2),
        ("Title\na,b\n1,2\n", ["a", "b"], 1),
    ],
)
def test_finds_the_header(load, text, names, rows):
    values = load(text).values
    assert (values.columns, values.height) == (names, rows)


def test_a_header_without_evidence_is_doubted_and_a_flag_settles_it(load):
    text = "ant,red\nbee,blue\ncat,green\n"
    assert "--header-row none" in messages(load(text))
    assert load(text, header_row="none").values.height == 3
    assert load(text, header_row=2).values.rows() == [("cat", "green")]


@pytest.mark.parametrize("chunked", [False, True])
def test_quotes(load, request, chunked):
    if chunked:
        request.getfixturevalue("small_chunks")
    cells = ['two\nlines, "quoted"\n' * 5 + "end", '5" pipe', '"Good" film', "a,b", '"never closed']
    typed = ['"' + cells[0].replace('"', '""') + '"', cells[1], cells[2], '"a,b"', cells[4]]
    table = load("size,text\n" + "".join(f"7,{cell}\n" for cell in typed) + "7,last\n")
    assert table.values["text"].to_list() == [*cells, "last"]


def test_stray_quotes_that_swallow_rows_are_doubted(load):
    assert "line 3 runs over" in messages(load('a,b,c\n1,x,5\n2,",6\n3,",7\n'))


def test_a_short_line_is_kept_and_named(load):
    table = load("a,b,c\n1,2,3\n4,5\n7,8,9\n")
    assert table.values.row(1) == (4, 5, None)
    assert "fewer than 3 cells on line 3" in messages(table)


@pytest.mark.parametrize(
    "text",
    [
        "sex,n\nTotal,9\nmale,4\nTotal,7\n",
        "a,b\n<5,<1\n6,2\n7,3\n",
        "a,b\n6,x\noops,\n7,y\n",
        "text,y\nNote: this is urgent,\nall is well here,a\nsee you at six,b\n",
    ],
)
def test_data_that_resemble_totals_units_or_remarks_are_kept(load, text):
    assert load(text).values.height == 3


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ('a,b\n1,"x\ny"\n2,z\n3,z,9\n', {}, "line 5 has 3 cells.*separator="),
        ("", {}, "is empty"),
        (",,\n,,\n", {}, "is empty"),
        ("a,b\n", {}, "no rows"),
        ("a,b\n1,2\n", {"header_row": 9}, "line 9.*header_row="),
        (b"a,b\n1,caf\xe9\n", {"encoding": "utf-8"}, "not utf-8.*encoding="),
        (bytes(range(256)) * 9, {}, "encoding="),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], {}, "damaged gzip"),
        (b"PK\x03\x04 cut short", {}, "not an xlsx"),
        (b"PAR1\x15 cut short", {}, "damaged Parquet"),
        (b"%PDF-1.7", {}, "is a PDF"),
        ('{"a": 1}\n{"a": \n', {}, "line 2 is not a JSON object"),
        ('{"a": ' + "[" * 70 + "]" * 70 + "}", {}, "nested deeper"),
        ('{"a": ' + "[" * 100_000, {}, "nested deeper"),
        ("a," * 20_001, {}, "limit is 20,000"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_refusals(load, content, options, message):
    with pytest.raises(NearkinError, match=message):
        load(content, **options)


def test_size_limits(load, monkeypatch):
    monkeypatch.setattr(limits, "MOST_CELL_BYTES", 100)
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 1000)
    with pytest.raises(NearkinError, match="cell larger"):
        load("a,b\n1," + "x" * 101)
    with pytest.raises(NearkinError, match="unpacks to more"):
        load(gzip.compress(b"1,2\n" * 10**6))


@pytest.mark.parametrize(("cell", "rows"), [(1, 10**6), ("x" * 100, 20_000)])
def test_parquet_may_not_unpack_without_limit(tmp_path, monkeypatch, cell, rows):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 1000)
    pl.select(a=pl.repeat(cell, rows)).write_parquet(tmp_path / "small.parquet")
    with pytest.raises(NearkinError, match="unpacks to more"):
        read_table(tmp_path / "small.parquet")


@pytest.mark.parametrize(
    "text",
    ["Sales, by region, 2024\na,b,c\n1,2,u\n3,4,v\n", "Sales, all, final\n\na,b,c\nx,y,u\nx,z,v\n"],
)
def test_a_title_with_commas_is_no_header(load, text):
    table = load(text)
    assert table.values.columns == ["a", "b", "c"]
    assert table.values["c"].to_list() == ["u", "v"]


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("encoding", "klingon"),
        ("encoding", "zip"),
        ("separator", ";;"),
        ("decimal", "x"),
        ("date_order", "myd"),
        ("header_row", 0),
    ],
)
def test_options_are_checked(option, value):
    with pytest.raises(NearkinError, match=f"`{option}="):
        ReadOptions(**{option: value})


def test_marks_between_tags_are_no_separator(load):
    table = load("tags,y\n" + "a;b;c;d,u\na;c;d;e,v\n" * 20)
    assert table.values.row(0) == ("a;b;c;d", "u")


@pytest.mark.parametrize("separator", [";", "\t", "|"])
@pytest.mark.parametrize("title", ["", "People\n", "People, by town, 2024\n"])
@pytest.mark.parametrize(
    ("names", "cells", "values"),
    [
        (["Weight, kg", "Height, cm"], ["71,5", "180,5"], (71.5, 180.5)),
        (
            ["Name, first", "City, state", "Age, y"],
            ["Lee, A", "Reno, NV", "7,5"],
            ("Lee, A", "Reno, NV", 7.5),
        ),
        (["Mass (kg, net)", "Cost (EUR, net)", "y"], ["6,5 kg", "7,5 €", "u"], (6.5, 7.5, "u")),
    ],
)
def test_commas_in_every_name_are_no_separator(load, separator, title, names, cells, values):
    table = load(title + separator.join(names) + "\n" + (separator.join(cells) + "\n") * 30)
    assert table.values.columns == names
    assert table.values.rows() == [values] * 30


@pytest.mark.parametrize("comma", [",", ", "])
def test_tags_between_numbers_leave_commas_the_separator(load, comma):
    table = load(("n,tags,y\n" + "1,3;4;5,0\n" * 20).replace(",", comma))
    assert table.values.row(0) == (1, "3;4;5", 0)


def test_two_separators_that_fit_equally_are_refused(load):
    text = "a;b,c;d,y\n" + "x;y,u;v,red\n" * 30
    with pytest.raises(NearkinError, match=r"commas or semicolons.*separator="):
        load(text)
    assert load(text, layout=load(text, separator=",").layout).values.width == 3


TIERS = {
    "two rows": ("id,Size,,y\n,w,h,\n", "id|Size w|Size h|y"),
    "more names below": ("id,Size,,\n,w,h,d\n", "id|Size w|Size h|Size d"),
    "repeated names": ("Old,,New,\nw,h,w,h\n", "Old w|Old h|New w|New h"),
    "repeated groups": ("id,Size,Size,y\n,w,h,\n", "id|Size w|Size h|y"),
    "years above": ("2023,,2024,\nw,h,w,h\n", "2023 w|2023 h|2024 w|2024 h"),
    "years below": ("id,Sales,,y\n,2023,2024,\n", "id|Sales 2023|Sales 2024|y"),
    "three rows": ("id,Box,,\n,Size,,kg\n,w,h,\n", "id|Box Size w|Box Size h|Box kg"),
    "title and units": ("Boxes,,,\nid,Size,,y\n,w,h,\n,cm,cm,kg\n", "id|Size w|Size h|y"),
    "groups that are not needed": (",Size,,\nid,w,h,y\n", "id|w|h|y"),
    "a title over a gap": ("Boxes,,,\n,w,h,y\n", "column_1|w|h|y"),
    "a dated title over a gap": ("Boxes,,,May\n,w,h,y\n", "column_1|w|h|y"),
    "a detail over a gap": ("Author,Ann\n,w,h,y\n", "column_1|w|h|y"),
    "units under a gap": (",w,h,y\n,cm,mm,\n", "column_1|w|h|y"),
    "units under repeats": ("id,t,t,y\n,(C),(F),\n", "id|t|t_2|y"),
}


@pytest.mark.parametrize("form", TIERS)
def test_header_rows_are_joined_where_one_does_not_name_the_columns(load, form):
    header, names = TIERS[form]
    table = load(header + "7,1,2,3.5\n9,4,5,6.5\n" * 4)
    assert (table.values.columns, table.values.height) == (names.split("|"), 8)
    later = load(header + "7,1,2,3.5\n", layout=table.layout, required=table.values.columns)
    assert later.values.equals(table.values[:1])


def test_a_header_of_two_rows_over_words_and_again_below(load):
    text = "who,Home,\n,town,land\n" + "Ann,Oslo,NO\nBo,Lund,SE\n" * 3
    table = load(text + text.replace("Ann", "Cy").replace("Bo", "Di"))
    assert load(text).values.columns == ["who", "Home town", "Home land"]
    assert (table.values.columns, table.values.height) == (["who", "Home town", "Home land"], 12)


@pytest.mark.parametrize("first", ["Ann,Lee,", "Ann,Lee,31"])
def test_data_under_a_missing_name_are_no_header(load, first):
    values = load(f"name,,age\n{first}\nBo,Ek,40\nCy,Li,25\nDi,Wu,33\n").values
    assert (values.columns, values.height) == (["name", "column_2", "age"], 4)


def test_later_files_get_the_names_that_the_model_has(load):
    text = "Old,,New,\nw,h,w,h\n1,2,3,4\n"
    later = load("Old,,New\nw,h,x\n1,2,3\n", layout=load(text).layout)
    assert later.values.to_dicts() == [{"Old w": 1, "Old h": 2}]

    text = "id,Size,,y\n,w,h,\n1,2,3,4\n5,6,7,8\n"
    unjoined = load(text, header_row=1)
    assert unjoined.values.columns == ["id", "Size", "column_3", "y"]
    for version in (1, 2):
        layout = replace(unjoined.layout, reader_version=version)
        assert load(text, layout=layout).values.equals(unjoined.values)
