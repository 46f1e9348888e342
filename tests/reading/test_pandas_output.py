import subprocess
import sys
from datetime import UTC, date, datetime

import pandas as pd
import polars as pl
import pytest
from pandas.testing import assert_frame_equal, assert_index_equal

from nearkin import NearkinError
from nearkin.reading import as_output, check_output, read, read_table

INDEXES = [
    pd.RangeIndex(3),
    pd.Index([2, 0, 1]),
    pd.Index(["a", "a", "b"], name="x"),
    pd.MultiIndex.from_tuples([(1, "a"), (1, "a"), (0, "b")], names=["n", None]),
    pd.date_range("2025-01-01", periods=3, tz="UTC"),
]


def answered(source, rows=None, **keywords):
    table = read_table(source, **keywords)
    frame = table.cells.with_columns(prediction=pl.int_range(pl.len()))
    frame = frame if rows is None else frame[rows]
    return as_output(frame, "pandas", source, table=table, rows=rows, passes_cells=True)


def test_polars_is_handed_back():
    frame = pl.DataFrame({"a": [1]})
    assert as_output(frame, "polars", pd.DataFrame({"a": [1]})) is frame


@pytest.mark.parametrize("output", ["numpy", None, pd.DataFrame])
def test_another_output_is_refused_before_the_work(output):
    with pytest.raises(NearkinError, match="`output=` cannot be"):
        read("no such file.csv", output=output)


def test_without_pandas(monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    check_output("polars")
    with pytest.raises(NearkinError, match="pip install pandas"):
        check_output("pandas")


def test_without_pyarrow():
    code = """
import sys
sys.modules["pyarrow"] = None
from nearkin.reading import read
assert "pandas" not in sys.modules
frame = read({"a": [1, None], "b": ["x", None], "c": ["2025-01-01", None]}, output="pandas")
assert frame.isna().sum().tolist() == [1, 1, 1]
assert read(frame.set_axis([7, 5]), output="pandas").index.tolist() == [7, 5]
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_types_and_gaps():
    firsts = {
        "int": 2**62 + 1,
        "float": 0.5,
        "truth": True,
        "text": "a",
        "list": ["a", "b"],
        "zoned": datetime(2025, 1, 1, tzinfo=UTC),
        "day": date(2025, 1, 1),
    }
    frame = pl.DataFrame({name: [first, None] for name, first in firsts.items()})
    frame = frame.with_columns(level=pl.col("text").cast(pl.Categorical), nothing=None)
    result = as_output(frame, "pandas")
    assert result.iloc[1].isna().all()
    assert {name: result[name][0] for name in firsts} == firsts | {"day": datetime(2025, 1, 1)}
    assert [str(result[name].dtype) for name in ("int", "truth")] == ["Int64", "boolean"]
    assert as_output(frame[:1], "pandas")["int"].dtype == "int64"
    assert as_output(frame[:0], "pandas").shape == (0, frame.width)
    result.iloc[0, :2] = [1, 2.0]


@pytest.mark.parametrize("index", INDEXES)
@pytest.mark.parametrize("names", [["x", " y "], [0, 1], ["x", "x"], [["a", "a"], ["b", "c"]]])
def test_the_index_and_the_columns_are_the_users(index, names):
    source = pd.DataFrame({"a": pd.Categorical([3, None, 1]), "b": [1.5, None, 4]}, index=index)
    source.columns = names
    assert_index_equal(read(source, output="pandas").index, index)
    result = answered(source)
    assert_frame_equal(result.iloc[:, :2], source, check_column_type=False)
    assert result["prediction"].tolist() == [0, 1, 2]
    for rows in ([2, 2, 0], []):
        result = answered(source, rows)
        assert_frame_equal(result.iloc[:, :2], source.iloc[rows], check_column_type=False)
        assert result["prediction"].tolist() == rows


def test_a_row_that_is_left_out_takes_its_label_along():
    source = pd.DataFrame({"a": [131, 277, 359, 412, 97], "b": [17, 23, 41, 59, 83]})
    source = pd.concat([source.sum().to_frame("total").T, source])
    with pytest.warns(UserWarning, match="totals"):
        assert read(source, output="pandas").index.tolist() == [0, 1, 2, 3, 4]
    assert answered(source, [1]).to_dict("index") == {1: {"a": 277, "b": 23, "prediction": 1}}
    assert answered(source, keep_totals=True).index[0] == "total"


@pytest.mark.parametrize(
    ("name", "columns"),
    [(None, ["text", "prediction"]), ("prediction", ["prediction", "nearkin_prediction"])],
)
def test_a_series(name, columns):
    result = answered(pd.Series(["good", "bad"], index=[9, 4], name=name))
    assert (list(result.columns), list(result.index)) == (columns, [9, 4])


def test_rows_are_never_lined_up_by_guess():
    source, frame = pd.DataFrame({"a": [1, 5]}, index=[9, 4]), pl.DataFrame({"p": [1, 2]})
    assert as_output(frame, "pandas", source).index.tolist() == [9, 4]
    with pytest.raises(ValueError, match="needs its table"):
        as_output(frame, "pandas", source, rows=[1, 0])
    with pytest.raises(ValueError, match="cannot stand for"):
        as_output(frame[:1], "pandas", source, table=read_table(source))
