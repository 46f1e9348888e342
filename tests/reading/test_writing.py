import csv
import json

import fastexcel
import polars as pl
import pytest

from nearkin import NearkinError
from nearkin.reading import Written, write_table

FORMULAS = ["=1+1", "+A1", "-2+3", "@sum", "\tx", "\rx"]
HARMLESS = ["-5", "+1.5e3", "-1.234,5", "-5%", "a=b", "007", "<r>x & y</r>", "http://a.example"]
FRAME = pl.DataFrame({"=name": FORMULAS + HARMLESS, "n": -1.5})


def test_csv_escapes_formulas_but_not_numbers(tmp_path):
    path = tmp_path / "out.CSV"
    assert write_table([FRAME[:3], FRAME[3:]], path) == Written(rows=14, escaped=7)
    with path.open(newline="") as file:
        first, second = zip(*csv.reader(file), strict=True)
    assert list(first) == [f"'{cell}" for cell in ["=name", *FORMULAS]] + HARMLESS
    assert set(second) == {"n", "-1.5"}


@pytest.mark.parametrize(
    ("suffix", "read_back"),
    [
        ("parquet", pl.read_parquet),
        ("jsonl", lambda path: pl.DataFrame(map(json.loads, path.read_text().splitlines()))),
        ("xlsx", lambda path: fastexcel.read_excel(path).load_sheet(0).to_polars()),
    ],
)
def test_other_formats_are_verbatim(tmp_path, suffix, read_back):
    path = tmp_path / f"out.{suffix}"
    assert write_table([FRAME[:3], FRAME[3:]], path) == Written(rows=14, escaped=0)
    assert read_back(path).equals(FRAME)


def test_standard_output(capsys):
    write_table([pl.DataFrame({"é": ["a,b", None], "list": [[1], None]})], None)
    assert capsys.readouterr().out == 'é,list\n"a,b",[1]\n,\n'


def failing():
    yield FRAME
    raise NearkinError("a bad line")


@pytest.mark.parametrize(
    ("name", "batches", "message"),
    [
        ("out.txt", failing, "Cannot tell the format"),
        ("out.csv", failing, "a bad line"),
        ("out.parquet", failing, "a bad line"),
        ("out.xlsx", lambda: [pl.DataFrame({"a": ["x" * 32_768]})], "at most 32,767"),
        ("out.xlsx", lambda: [pl.DataFrame({"a": pl.zeros(2**20, eager=True)})], "1,048,576 rows"),
    ],
)
def test_a_refusal_leaves_the_old_file(save, tmp_path, name, batches, message):
    path = save("old", name)
    with pytest.raises(NearkinError, match=message):
        write_table(batches(), path)
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]
