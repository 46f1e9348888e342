"""A later file is read as the training file was, in one piece or in batches."""

from datetime import date

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from nearkin import NearkinError
from nearkin.reading import ReadOptions, read_batches, read_table

TRAINING = "day;price;land;code;y\n31/01/2024;1,5;FR;007;a\n01/02/2024;-9;DE;120;b\n"
FEATURES = ["day", "price", "land", "code"]
ROW = (date(2025, 4, 3), 1.234, "NA", "007")


@pytest.fixture
def layout(load):
    return load(TRAINING, missing=("-9",)).layout


@pytest.mark.parametrize(
    "text",
    [
        "day;price;land;code\n03/04/2025;1,234;NA;007\n",
        "CODE,Land, price ,day,extra\n7,NA,1.234,2025-04-03,01/02/2003\n",
        "Title\n\nday\tprice\tland\tcode\n45750\t1,234\tNA\t7.0\n",
        "03/04/2025;1,234;NA;007\n",
        '{"day": "3 April 2025", "price": 1.234, "land": "NA", "code": 7}\n',
    ],
)
def test_one_row_in_any_form(load, layout, text):
    table = load(text, layout=layout, required=FEATURES)
    assert table.values.columns == FEATURES
    assert table.values.rows() == [ROW]


def test_the_files_own_evidence_beats_the_layout_and_a_flag_beats_both(load, layout):
    text = "day;price\n03/04/2025;1,234\n04/13/2025;2.5\n"
    assert load(text, layout=layout).values.row(0) == (date(2025, 3, 4), 1234)
    flagged = load(text, layout=layout, date_order="dmy", decimal=",")
    assert flagged.values.rows() == [ROW[:2], (None, None)]
    assert [doubt.column for doubt in flagged.doubts] == ["day", "price"]


def test_stored_markers_apply_and_unreadable_cells_are_doubted(load, layout):
    table = load("price;day\n-9;soon\n", layout=layout)
    assert table.values.rows() == [(None, None)]
    (doubt,) = table.doubts
    assert "line 2: 'soon' in column 'day' is not a date" in doubt.message


def test_only_a_required_column_can_cause_a_refusal(load):
    layout = load("day,x\n2024-01-31,1\n").layout
    later = "day,x,extra\n03/04/2025,2,05/06/2025\n"
    table = load(later, layout=layout, required=["x"])
    assert table.values.rows() == [(None, 2)]
    assert table.cells.columns == ["day", "x", "extra"]
    with pytest.raises(NearkinError, match="date_order="):
        load(later, layout=layout, required=["day"])


def test_a_lacking_column_is_named(load, layout):
    with pytest.raises(NearkinError, match=r"lacks the column 'price'.*Did you mean 'prize'"):
        load("day,prize\n2024-01-31,1\n", layout=layout, required=["day", "price"])


def test_columns_without_names_match_by_position(load):
    layout = load("a,1.5,2\nb,2.5,3\na,1,1\n").layout
    needed = ["column_2", "column_3"]
    for source in (np.array([[5.5, 6]]), [["b", 5.5, 6]], [{"u": 5.5, "v": 6}]):
        assert read_table(source, layout=layout, required=needed).values[needed].rows() == [
            (5.5, 6)
        ]
    assert load("5.5,\n", layout=layout, required=needed).values.rows() == [(5.5, None)]
    with pytest.raises(NearkinError, match=r"there are 4\. The model needs 2"):
        read_table(np.zeros((1, 4)), layout=layout, required=needed)


def test_a_single_text_matches_whatever_its_name(load, save, tmp_path):
    layout = load("review,y\nit came far too late,bad\nwhat a fine thing,good\n").layout
    text = "well, it is not so bad"
    save(text, "docs/good/a.txt")
    files = [f"message\n{text}\n", f"{text}\n", f'n,body\n1,"{text}"\n']
    paths = [save(content, f"{number}.csv") for number, content in enumerate(files)]
    for source in ([text], tmp_path / "docs", *paths):
        assert read_table(source, layout=layout, required=["review"]).values.rows() == [(text,)]
    labelled = read_table(tmp_path / "docs", layout=layout, required=["review", "y"])
    assert labelled.values.rows() == [(text, "good")]


LONG = {
    "late evidence.csv": "day,price,\n" + '03/04/2025,"1,234",\n' * 9 + "04/13/2025,2.5,x\n",
    "blank stretch.csv": "day;price\n" + "03/04/2025;1,5\n" * 5 + ";\n" * 90 + "4/4/2025;2\n",
    "late key.jsonl": '{"price": 1}\n' * 9 + '{"price": "2,5", "day": "2025-04-03"}\n',
}


@pytest.mark.parametrize("name", LONG)
def test_batches_give_the_rows_of_the_whole(save, layout, request, name):
    sources = [save(LONG[name], name), save("PRICE,more\n3,x\n")]
    whole = read_table(sources, layout=layout, required=["price"])
    request.getfixturevalue("small_chunks")
    batches = list(read_batches(sources, ReadOptions(), layout=layout, required=["price"]))
    assert len(batches) > 2
    assert all(batch.values.height for batch in batches)
    assert_frame_equal(pl.concat(batch.cells for batch in batches), whole.cells)
    assert [row for batch in batches for row in batch.values.rows()] == whole.values.rows()


def test_a_clear_file_gives_its_first_batch_before_its_end_is_read(save, layout, small_chunks):
    path = save("price;land\n" + "1,5;FR\n" * 200 + "1;2;3\n")
    batches = read_batches(path, layout=layout, required=["price"])
    assert next(batches).values.row(0) == (1.5, "FR")
    with pytest.raises(NearkinError, match="line 202 has 3 cells"):
        list(batches)


def test_batches_are_refused_when_a_late_line_undoes_their_reading(save, small_chunks):
    layout = read_table({"day": ["2024-01-31"], "x": [1]}).layout
    path = save("day,x\n31/01/2024,1\n" + "03/04/2024,1\n" * 20 + "01/31/2024,1\n" * 20)
    with pytest.raises(NearkinError, match=r"line 3.*both forms"):
        list(read_batches(path, layout=layout, required=["day"]))


@pytest.mark.parametrize(
    ("first", "later", "doubted"),
    [
        ("12%", "0.12", True),
        ("0.12", "12%", True),
        ("12%", "12", False),
        ("12%", "0.5%", False),
        ("12%", "0", False),
    ],
)
def test_fractions_that_meet_percentages_are_doubted(load, first, later, doubted):
    layout = load(f"rate,y\n{first},a\n{first},b\n").layout
    doubts = load(f"rate,y\n{later},a\n", layout=layout).doubts
    assert any("12% is read as 12" in doubt.message for doubt in doubts) == doubted


def test_fractions_among_percentages_are_doubted(load):
    (doubt,) = load("rate,y\n12%,a\n0.15,b\n7%,a\n").doubts
    assert "'rate' is in percent" in doubt.message
