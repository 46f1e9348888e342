import gzip
import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import nearkin
from nearkin import NearkinError
from nearkin.reading import ColumnFormat, Layout, read_batches, read_table, write_table

ROWS = [[0.5, -1.25, 3.0], None, [2.0, 0.0, 2.0**-20], [0.0, 1.0, 7.5]]
LABELS = ["a", "b", "a", "b"]
FRAME = pl.DataFrame({"v": ROWS, "y": LABELS})
MATRIX = np.arange(12).reshape(4, 3) / 8


def each(change):
    return [row and change(row) for row in ROWS]


def assert_read(source, **keywords):
    column = nearkin.read(source, **keywords)["v"]
    assert (column.dtype, column.to_list()) == (pl.Array(pl.Float64, 3), ROWS)


@pytest.mark.parametrize(
    "source",
    [
        FRAME,
        FRAME.cast({"v": pl.Array(pl.Float32, 3)}),
        FRAME.to_arrow(),
        FRAME.to_dicts(),
        pd.DataFrame({"v": ROWS, "y": LABELS}),
        pd.DataFrame({"v": each(np.float32), "y": LABELS}),
        {"v": each(tuple), "y": LABELS},
    ],
)
def test_frames(source):
    assert_read(source)


@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "parquet", "xlsx"])
def test_what_is_written_reads_back(tmp_path, suffix):
    write_table([FRAME], path := tmp_path / f"rows.{suffix}")
    assert_read(path)


@pytest.mark.parametrize(
    "spell",
    [
        lambda row: json.dumps(row, separators=(",", ":")),
        lambda row: np.array2string(np.array(row), precision=20, max_line_width=30),
        lambda row: str(list(np.array(row))),
        lambda row: str(row).replace(",", ";").replace(".", ","),
    ],
)
def test_spellings(tmp_path, spell):
    pl.DataFrame({"v": each(spell), "y": LABELS}).write_csv(tmp_path / "rows.csv")
    assert_read(tmp_path / "rows.csv")


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("names", [["v", "y"], ["y", "v"], ["v"]])
@pytest.mark.parametrize("spell", [str, lambda row: str(row.tolist())])
def test_long_vectors_do_not_hide_the_separator(tmp_path, separator, names, spell):
    cells = list(map(spell, np.random.default_rng(0).normal(size=(4, 1000))))
    pl.DataFrame({"v": cells, "y": LABELS})[names].write_csv(tmp_path / "v", separator=separator)
    read = nearkin.read(tmp_path / "v")
    assert (read.columns, read["v"].dtype) == (names, pl.Array(pl.Float64, 1000))


def test_the_kind_needs_no_brackets():
    assert_read({"v": each(lambda row: " ".join(map(str, row)))}, kind={"v": "vector"})


@pytest.mark.parametrize("gap", [[], [np.nan] * 3, "", "NA", "[]"])
def test_gaps(gap):
    assert_read({"v": [ROWS[0], gap, *ROWS[2:]], "y": LABELS})


@pytest.mark.parametrize(
    "cells",
    [[["a", "b"], ["1", "2"]], [[1, 2, 3], [4], [5, 6]], ["[1]", "[2]"], ["[10-20]", "[20-30]"]],
)
def test_other_lists_stay_words(cells):
    assert nearkin.read({"v": cells * 3})["v"].dtype == pl.String


@pytest.mark.parametrize(
    ("cell", "fault"),
    [
        ([1.0, 2.0], "has 2 numbers, but the others have 3"),
        ([1.0, np.inf, 2.0], "not a finite number, at place 2"),
        ([1.0, 2.0, np.nan], "not a finite number, at place 3"),
        ([None, 1.0, 2.0], "not a finite number, at place 1"),
        ("[0.1 ... 0.3]", "not a finite number, at place 2"),
    ],
)
def test_a_faulty_cell_is_refused_by_its_row(cell, fault):
    with pytest.raises(NearkinError, match=f"row 4: .* in column 'v' .*{fault}"):
        nearkin.read({"v": [*ROWS, cell]})


def test_a_total_is_told_from_rows_that_have_vectors():
    amounts = [1234.5, 871.25, 4410.75, 93.5, 2650.0, 318.25]
    rows = {"v": [ROWS[0]] * 6, "amount": amounts, "more": amounts[::-1]}
    rows = {name: [*cells, None if name == "v" else sum(cells)] for name, cells in rows.items()}
    with pytest.warns(UserWarning, match="totals"):
        assert len(nearkin.read(rows)) == 6
    rows["v"][-1] = ROWS[0]
    assert read_table(rows).values["v"].dtype == pl.Array(pl.Float64, 3)


def test_later_files_must_have_the_trained_width():
    layout = read_table(FRAME).layout
    assert read_table({"v": [None]}, layout=layout).values["v"].dtype == pl.Array(pl.Float64, 3)
    with pytest.raises(NearkinError, match=r"row 0: .* 2 numbers, but the stored rows have 3"):
        read_table({"v": [[1, 2]]}, layout=layout)


def test_the_first_reader_takes_lists_as_they_are_printed():
    layout = Layout((ColumnFormat("v", "text"),))
    cells = [[1, 2.5], np.array([0.5, 1.5])]
    for source in ({"v": cells}, pd.DataFrame({"v": cells}), [{"v": cell} for cell in cells]):
        assert read_table(source, layout=layout).values["v"].to_list() == ["[1, 2.5]", "[0.5 1.5]"]


@pytest.fixture
def npy(tmp_path):
    def saved(array, name="x.npy"):
        np.save(tmp_path / name, array)
        return tmp_path / name

    return saved


def test_npy_alone_is_columns_unless_a_vector_is_called_for(npy, tmp_path):
    path = npy(np.asfortranarray(MATRIX, ">f4"))
    (packed := tmp_path / "x.npy.gz").write_bytes(gzip.compress(path.read_bytes()))
    assert nearkin.read(packed).equals(nearkin.read(MATRIX))
    assert_array_equal(nearkin.read(path, kind={"v": "vector"})["v"], MATRIX)
    [batch] = read_batches(path, layout=read_table(FRAME).layout, required=["v"])
    assert_array_equal(batch.values["v"], MATRIX)


def test_npy_is_a_vector_column_beside_a_table_or_labels(npy, tmp_path):
    pl.DataFrame({"label": LABELS}).write_csv(table := tmp_path / "y.csv")
    for other in (table, npy(LABELS, "y.npy")):
        read = nearkin.read([npy(MATRIX), other])
        assert read.rows() == list(zip(LABELS, MATRIX.tolist(), strict=True))
    with pytest.raises(NearkinError, match=r"x.npy has 3 rows and .*y.csv has 4"):
        nearkin.read([table, npy(MATRIX[:3])])


def test_npy_that_cannot_be_a_table(npy):
    with pytest.raises(NearkinError, match="Python objects"):
        nearkin.read(npy(np.array([{"a": 1}])))
    with pytest.raises(NearkinError, match=r"shape \(2, 2, 3\)"):
        nearkin.read(npy(MATRIX.reshape(2, 2, 3)))
    (path := npy(MATRIX)).write_bytes(path.read_bytes()[:-8])
    with pytest.raises(NearkinError, match="damaged"):
        nearkin.read(path)
