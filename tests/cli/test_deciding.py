import polars as pl
import pytest

from tests.reading.test_sheet_cells import DAY, sheet
from tests.tables import customers, orchard, tagged

QUICK = "--distance plain --k 15 --metric euclidean --vote uniform"


@pytest.fixture
def churn(run):
    customers(500).drop("chance").write_csv("known.csv")
    customers(40, seed=1).drop("chance").write_csv("new.csv")
    return run(f"train known.csv --target left --cost Yes No 5 {QUICK} -o m.nearkin")


def test_train_stores_costs_and_the_other_commands_override_them(run, churn):
    assert "Costs: 'Yes' taken for 'No', 5" in churn.out
    assert "cost per row" in churn.out
    rows = run("predict m.nearkin new.csv --probabilities --top 2 --neighbors 1 --json").json[
        "rows"
    ]
    assert all((row["prediction"] == "Yes") == (row["probability_Yes"] > 1 / 6) for row in rows)
    assert {"prediction_2", "confidence_2", "neighbor_1_id", "neighbor_1_share"} <= rows[0].keys()
    rows = run("predict m.nearkin new.csv --positive no --threshold 0.001 --json").json["rows"]
    assert {row["prediction"] for row in rows} == {"No"}
    scored = run("evaluate m.nearkin new.csv --cost Yes No 0 --cost No Yes 0 --json").json
    assert scored["scores"]["cost"] == 0
    assert "has the largest share of the vote, but" in run("explain m.nearkin new.csv").out


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--cost Yes No", "--cost"),
        ("--cost Yes No lots", "lots"),
        ("--cost Yes Maybe 2", "no such class"),
        ("--top 0", "1 or more"),
        ("--neighbors 5000", "at most 1,000"),
    ],
)
def test_bad_decisions_are_usage_errors(run, churn, flags, message):
    result = run(f"predict m.nearkin new.csv {flags}")
    assert (result.code, result.out) == (2, "")
    assert message in result.err


def test_comparables_and_predictions_have_real_cells_in_a_workbook(run):
    table = orchard(80).with_columns(ref=pl.Series([f"{n:05}" for n in range(80)]))
    table.write_csv("known.csv")
    table[:3].with_columns(note=pl.lit("=1+1")).write_csv("new.csv")
    run(f"train known.csv --target price --id-column ref {QUICK} -o m.nearkin")
    run("explain m.nearkin new.csv --neighbors 4 -o comparables.xlsx")
    run("predict m.nearkin new.csv --coverage 0.8 -o predictions.xlsx")
    lines, predictions = sheet("comparables.xlsx"), sheet("predictions.xlsx")
    assert lines["rank"] == [1, 2, 3, 4] * 3
    for cells, key in ((lines, "id"), (predictions, "ref")):
        assert (cells[key][0], cells["weight"][0]) == ("00000", table["weight"][0])
        assert cells["picked"][0][1] == DAY
    assert predictions["note"] == ["=1+1"] * 3


def test_export_and_retrain_use_the_corrected_rows(run, churn):
    run("relabel m.nearkin --id 3 --to Maybe")
    run("remove m.nearkin --id 0")
    assert run("export m.nearkin").out.splitlines()[0] == "id,months,calls,left"
    assert run("export m.nearkin -o rows.parquet").code == 0
    assert pl.read_parquet("rows.parquet")["id", "left"].row(2) == (3, "Maybe")
    summary = run("retrain m.nearkin -o new.nearkin --json").json
    assert (summary["rows"], summary["settings"]["k"], len(summary["classes"])) == (499, 15, 3)
    assert summary["decisions"]["costs"] == [["Yes", "No", 5]]
    assert run("retrain m.nearkin").code == 0
    assert run("export m.nearkin").out == run("export new.nearkin").out
    assert (
        run("retrain m.nearkin -o known.csv").code == run("export m.nearkin -o m.nearkin").code == 2
    )


def test_ordered_classes_show_their_cut_points(run):
    orchard().write_csv("known.csv")
    shown = run(f"train known.csv --target price --bins 1.2,1.6 --labels low,mid,high {QUICK}").out
    captions = "low (under 1.2)", "mid (1.2 to under 1.6)", "high (1.6 and up)"
    assert [each for line in shown.splitlines() for each in captions if each in line] == [
        *captions
    ] * 2


def test_several_labels_go_from_train_to_report(run, tmp_path):
    tagged(120).write_csv("known.csv")
    assert "--multi-label ';'" in run(f"train known.csv --target tags {QUICK}").err
    shown = run(f"train known.csv --target tags --multi-label ';' {QUICK} -o m --report r.html").out
    assert ("3 labels" in shown, "threshold" in shown, "Confusion" in shown) == (True, True, False)
    assert "micro F1" in (tmp_path / "r.html").read_text()
    assert "billing;" in run("predict m known.csv").out
