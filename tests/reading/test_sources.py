from datetime import date, datetime, time

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal

from nearkin import NearkinError
from nearkin.reading import ReadOptions, read_table, write_table

FRAME = pl.DataFrame(
    {
        "id": [10**17 + 1, 10**17 + 2, 10**17 + 3],
        "size": [0.1, None, 1e-12],
        "count": [3, None, 5],
        "code": ["007", "120", "007"],
        "open": [True, False, None],
        "day": [date(2024, 3, 4), None, date(2024, 5, 6)],
        "stamp": [datetime(2024, 3, 4, 5, 6, 7), datetime(2024, 3, 5), None],
        "clock": [time(5, 6), time(18), None],
        "note": ["it came far too late", 'a "fine", cheap thing', None],
        "nothing": [None, None, None],
    }
)
KINDS = "id number number category category date date date text empty"
CONTAINERS = {
    "pandas": FRAME.to_pandas,
    "nullable pandas": lambda: FRAME.to_pandas().convert_dtypes(),
    "arrow": FRAME.to_arrow,
    "lazy": FRAME.lazy,
    "dicts": FRAME.to_dicts,
    "float32": lambda: FRAME.cast({"size": pl.Float32, "count": pl.Float32}),
    "zoned": lambda: FRAME.with_columns(
        pl.col("stamp").dt.replace_time_zone("UTC").dt.convert_time_zone("Asia/Tokyo")
    ),
    "its own values": lambda: read_table(FRAME).values,
}


def assert_same_table(source):
    table = read_table(source)
    assert [column.kind for column in table.layout.columns] == KINDS.split()
    expected = FRAME.cast(dict.fromkeys(["id", "open", "nothing"], pl.String))
    assert_frame_equal(table.values, expected, check_exact=True)


@pytest.mark.parametrize("suffix", ["csv", "tsv.gz", "xlsx", "parquet", "jsonl"])
def test_every_format_gives_the_same_table(tmp_path, suffix):
    path = tmp_path / f"table [1].{suffix}"
    write_table([FRAME[:1], FRAME[1:]], path)
    assert_same_table(path)


@pytest.mark.parametrize("container", CONTAINERS)
def test_every_container_gives_the_same_table(container):
    assert_same_table(CONTAINERS[container]())


def test_arrays_and_mixed_cells():
    assert read_table(np.array([[1.5, np.nan], [2, 3]])).values.rows() == [(1.5, None), (2, 3)]
    assert read_table([[1, "a"], ["2", "b"]]).values.rows() == [(1, "a"), (2, "b")]
    assert read_table(pd.DataFrame({"a": [1, "2.5", pd.NA]})).values["a"].to_list() == [
        1,
        2.5,
        None,
    ]


def test_a_list_of_strings_is_texts_unless_it_names_files(save):
    texts = ["see data.csv", ".", "x" * 5000, "nul\0"]
    assert read_table(texts).cells["text"].to_list() == texts
    assert read_table([str(save("a,b\n1,2\n"))]).values.rows() == [(1, 2)]
    with pytest.raises(NearkinError, match=r"no file or folder 'gone\.csv'"):
        read_table([str(save("a,b\n1,2\n")), "gone.csv"])


@pytest.mark.parametrize(
    "source", [None, 5, [], [1, 2], [[1], [1, 2]], np.zeros((2, 2, 2)), {"a": [1], "b": [1, 2]}, ""]
)
def test_what_is_no_table_is_refused(source):
    with pytest.raises(NearkinError):
        read_table(source)


def test_files_are_joined_by_name_each_with_its_own_conventions(save):
    first = save("size,kind\n0.5,a\n1.001,b\n", "first.csv")
    second = save("KIND;Size\nc;0,25\nd;1,002\n", "second.csv")
    table = read_table([first, second])
    assert table.values.rows() == [(0.5, "a"), (1.001, "b"), (0.25, "c"), (1.002, "d")]
    assert table.cells["size"].to_list() == ["0.5", "1.001", "0,25", "1,002"]
    with pytest.raises(NearkinError, match=r"only \S*first.csv has 'kind'.*has 'sort'"):
        read_table([first, save("size,sort\n1,a\n")])


def test_json_lines_with_uneven_keys(load):
    table = load('{"a": 1, "t": [1]}\n\n{"b": "x\\ud83d", "a": "2.5"}\n', "rows.jsonl")
    assert table.values.rows() == [(1, "[1]", None), (2.5, None, "x?")]


def test_sheets(tmp_path):
    path = tmp_path / "book.xlsx"
    with xlsxwriter.Workbook(path) as book:
        book.add_worksheet("Blank")
        small, large = book.add_worksheet("Small"), book.add_worksheet("Large")
        for row, cells in enumerate([["a", "b"], [1, 2]]):
            small.write_row(row, 0, cells)
        for row, cells in enumerate([["Title"], ["x", "y"], [1 / 3, "007"], [2, "1.10"]], 2):
            large.write_row(row, 1, cells)
    table = read_table(path)
    assert table.cells.rows() == [(1 / 3, "007"), (2, "1.10")]
    assert "header on row 4" in table.notes[0]
    assert "--sheet" in table.doubts[0].message
    for sheet in ("small", 2):
        assert read_table(path, ReadOptions(sheet=sheet)).values.rows() == [(1, 2)]
    for sheet, message in {"Smal": "Did you mean 'Small'", "Blank": "is empty"}.items():
        with pytest.raises(NearkinError, match=message):
            read_table(path, ReadOptions(sheet=sheet))


def test_a_sheet_too_large_to_lay_out_is_refused(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "far.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", 1)
        sheet.write("XFD1048576", 1)
    with pytest.raises(NearkinError, match="1,048,576 rows and 16,384 columns"):
        read_table(tmp_path / "far.xlsx")


def test_a_folder_of_class_folders(save, tmp_path):
    save("un café crème".encode("cp1252"), "docs/1.10/b.txt")
    save("thé vert".encode("utf-16"), "docs/007/deep/a.txt")
    save("", "docs/007/empty")
    save("a loose note", "docs/note.txt")
    save("hidden", "docs/007/.hidden")
    save(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "docs/007/photo.png")
    (tmp_path / "docs/007/loop").symlink_to(tmp_path / "docs")
    table = read_table(tmp_path / "docs")
    assert table.documents
    assert [column.kind for column in table.layout.columns] == ["id", "text", "category"]
    assert table.values.rows() == [
        ("007/deep/a.txt", "thé vert", "007"),
        ("007/empty", None, "007"),
        ("1.10/b.txt", "un café crème", "1.10"),
        ("note.txt", "a loose note", None),
    ]
    assert "'007/.hidden'" in table.notes[1]
    assert "'007/photo.png'" in table.doubts[0].message
    assert read_table(tmp_path / "docs/1.10").values.columns == ["path", "text"]


def test_a_class_folder_is_a_label_whatever_its_name(save, tmp_path):
    save("one", "docs/null/a")
    save("two", "docs/NA/b")
    table = read_table(tmp_path / "docs").with_kinds({"label": "category"})
    assert table.values["label"].to_list() == ["NA", "null"]


def test_masked_cells_are_missing():
    array = np.ma.array([[1.5, 2], [3, 4]], mask=[[0, 1], [0, 0]])
    assert read_table(array).values.rows() == [(1.5, None), (3, 4)]


def test_keys_in_another_case_are_one_column_unless_a_record_has_both():
    assert read_table(iter([{"a": 5}, {"A ": 7}])).values.rows() == [(5,), (7,)]
    assert read_table([{"a": 5, "A": 7}]).values.rows() == [(5, 7)]
