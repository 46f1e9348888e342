"""`add`, `remove`, `relabel`, and the flags for scope and devices."""

import polars as pl
import pytest

from tests.model.test_scope import sales
from tests.tables import orchard

FIXED = "--distance plain --k 5 --metric euclidean --vote distance"


@pytest.fixture
def fruit(run):
    orchard().write_csv("fruit.csv")
    assert run(f"train fruit.csv --target fruit -o m {FIXED}").code == 0


def test_each_edit_reaches_the_next_prediction(run, fruit):
    orchard(2, seed=5).with_columns(fruit=pl.lit("kiwi")).write_csv("new.csv", separator=";")

    def predictions():
        return [row["prediction"] for row in run("predict m new.csv --json").json["rows"]]

    added = run("add m new.csv")
    assert "Added 2 rows (ids 200, 201)" in added.out
    assert "nearkin retrain" in added.err
    assert run("relabel m --id 201 --to -fig --json").json["edits"]["relabelled"] == 1
    assert predictions() == ["kiwi", "-fig"]
    assert run("remove m --id 200 201 --id 3 --json").json["rows"] == 199
    assert set(predictions()) <= {"plum", "apple", "pear"}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("remove m --id 1 999", "no row with the id '999'"),
        ("remove absent --id 1", "does not exist"),
        ("remove m", "--id"),
        ("add m", "Name the data"),
        ("predict m fruit.csv --device gpu", "device"),
        ("predict m fruit.csv --scheduler nonsense://", "Cannot reach a Dask scheduler"),
    ],
)
def test_a_refusal_leaves_the_file_alone(run, fruit, tmp_path, torch, line, message):
    before, refused = (tmp_path / "m").read_bytes(), run(line)
    assert (refused.code, message in refused.err) == (2, True)
    assert (tmp_path / "m").read_bytes() == before


def test_rows_without_a_neighbour_are_counted(run):
    sales().write_csv("sales.csv")
    trained = run(f"train sales.csv --target price --same town --before sold -o m {FIXED}")
    assert "Neighbours share the row's 'town'" in trained.out
    predicted = run("predict m sales.csv")
    empty = pl.read_csv(predicted.out.encode())["prediction"].is_null().arg_true()
    assert f"have no prediction: {len(empty)}." in predicted.err
    assert "no eligible neighbour" in run(f"explain m sales.csv --row {empty[0]}").out
