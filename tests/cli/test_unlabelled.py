import io
from pathlib import Path

import polars as pl
import pytest

import nearkin
from tests.reading.test_sheet_cells import sheet
from tests.tables import orchard


@pytest.fixture(autouse=True)
def crates(run):
    table = orchard(120)
    table[3, "weight"], table[4, "fruit"], table[5, "shelf"] = None, None, 90
    table.write_csv("crates.csv", separator=";", decimal_comma=True)


@pytest.mark.parametrize("job", ["similar", "outliers", "impute"])
def test_each_command_gives_what_its_twin_does(run, job):
    flags = "--distance plain" * (job == "impute")
    twin = getattr(nearkin, job)(
        "crates.csv", drop="price", **{"distance": "plain"} if flags else {}
    )
    line = f"{job} crates.csv --drop price --threads 1 {flags}"
    printed = run(line)
    assert pl.read_csv(io.StringIO(printed.out)).shape == twin.shape
    assert "Reading" in printed.err
    assert run(f"{line} -o out.parquet --json").json["rows"] == len(twin)
    assert pl.read_parquet("out.parquet").equals(twin)
    assert list(run(f"{line} --json").json["rows"][0]) == twin.columns
    assert run(f"{line} -o crates.csv").code == 2


def test_similar_takes_queries_and_weights(run):
    orchard(120)[7:8].write_csv("one.csv")
    rows = run("similar crates.csv --queries one.csv -k 2 --weight shelf=2.5 --json").json["rows"]
    assert [(row["rank"], row["neighbor_id"] == 7) for row in rows] == [(1, True), (2, False)]
    assert "COLUMN=N" in run("similar crates.csv --weight shelf=much").err
    assert run("similar crates.csv --queries one.csv -o one.csv").code == 2


def test_outliers_lists_the_oddest(run):
    assert "shelf is 90, where similar rows" in run("outliers crates.csv -o out.csv").out
    assert run("outliers crates.csv --json").json["outliers"] >= 1


def test_impute_reports_its_errors_and_writes_numbers_to_a_workbook(run):
    shown = run("impute crates.csv --distance plain -o out.xlsx").out
    assert ("weight" in shown, "% wrong" in shown) == (True, True)
    assert all(isinstance(cell, float) for cell in sheet("out.xlsx")["weight"])
    assert len(sheet("out.xlsx")["weight"]) == 120
    columns = run("impute crates.csv --distance plain --json").json["columns"]
    assert [(each["column"], each["filled"]) for each in columns] == [("weight", 1), ("fruit", 1)]


def test_outliers_writes_a_report(run):
    assert run("outliers crates.csv --json --report odd.html").json["outliers"] >= 1
    assert "crates.csv, line 7" in Path("odd.html").read_text("utf-8")
    assert "overwrite an input" in run("outliers crates.csv --report crates.csv").err
