import io
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from tests.tables import messages, orchard

QUICK = "--distance plain --k 5 --metric euclidean --vote distance"


@pytest.fixture
def trained(run):
    orchard().write_csv("fruit.csv")
    orchard(30, seed=1).write_csv("new.csv")
    return run(f"train fruit.csv --target fruit {QUICK} -o fruit.nearkin")


def test_train_shows_each_score_beside_the_baseline_and_each_class(trained):
    assert trained.code == 0
    lines = [line.split() for line in trained.out.splitlines()]
    assert ["model", "baseline", "95%", "interval"] in lines
    assert ["class", "precision", "recall", "F1", "support"] in lines
    matrix = lines[lines.index(["apple", "pear", "plum"]) + 1 :]
    assert sum(int(count) for row in matrix for count in row[1:]) == 200
    assert "5 random folds" in trained.out
    assert "Fitting: 6 of 6 done" in trained.err


def test_json_has_the_promised_keys(run, trained):
    summary = run(f"train fruit.csv new.csv --target price {QUICK} --json").json
    assert (summary["task"], summary["rows"], summary["duplicates"]) == ("regress", 230, 0)
    assert (summary["settings"]["k"], summary["settings"]["metric"]) == (5, "euclidean")
    assert set(summary["scores"]) == set(summary["baseline"]) == {"r2", "rmse", "mae"}

    evaluation = run("evaluate fruit.nearkin new.csv --json").json
    assert evaluation["rows"] == 30
    assert set(evaluation["baseline"]) == {
        "accuracy",
        "balanced_accuracy",
        "macro_f1",
        "log_loss",
        "roc_auc",
        "brier",
    }

    profile = run("inspect fruit.csv --kind shelf=category --json").json
    kinds = [column["kind"] for column in profile["columns"]]
    assert kinds == ["number", "category", "category", "date", "number", "category"]
    assert (profile["rows"], profile["columns"][0]["missing"]) == (200, 0)


def test_predict_keeps_every_row_and_cell_as_typed(run, trained):
    Path("typed.csv").write_text(
        "Weight,colour,shelf,picked,price,note\n180.00,green,.5,2024-07-01,1.80,=1+1\n,,,,,007\n"
    )
    result = run("predict fruit.nearkin typed.csv")
    rows = pl.read_csv(io.StringIO(result.out), infer_schema=False)
    assert rows.row(0)[:7] == ("180.00", "green", ".5", "2024-07-01", "1.80", "'=1+1", "pear")
    assert rows["note"][1] == "007"
    assert rows["prediction"].null_count() == 0
    assert "apostrophe before 1 cell" in result.err


def test_every_format_and_form_gives_the_same_predictions(run):
    table = orchard().with_columns(pl.col("weight").shift(4))
    european = table.with_columns(pl.col("picked").dt.strftime("%d.%m.%Y"))
    saved = european.write_csv(separator=";", decimal_comma=True, line_terminator="\r\n")
    Path("t.txt").write_bytes(("Harvest of 2024\r\n\r\n" + saved).encode("utf-16"))
    table.write_csv("t.csv")
    table.write_csv("t.tsv", separator="\t", null_value="NA")
    table.write_parquet("t.parquet")
    table.write_ndjson("t.jsonl")
    table.write_excel("t.xlsx")
    names = sorted(path.name for path in Path().glob("t.*"))

    found = set()
    for trained_on, asked in zip(names, names[1:] + names[:1], strict=True):
        assert (
            run(f"train {trained_on} --target price --distance plain --vote uniform -o m").code == 0
        )
        assert run(f"predict m {asked} -o out.parquet").code == 0
        found.add(tuple(pl.read_parquet("out.parquet")["prediction"]))
    assert len(names) == 6
    assert len(found) == 1


def test_a_folder_of_class_folders_needs_no_target(run):
    for number, (text, topic) in enumerate(messages().rows()):
        Path("inbox", topic).mkdir(parents=True, exist_ok=True)
        Path("inbox", topic, f"{number}.txt").write_text(text)
    assert run("train inbox --distance plain -o m --json").json["scores"]["accuracy"] > 0.9
    assert run("evaluate m inbox --json").json["copies"] == 120


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("train absent.csv --target fruit -o fruit.nearkin", "absent.csv"),
        ("train fruit.csv --target friut -o fruit.nearkin", "Did you mean 'fruit'"),
        ("train fruit.csv --target fruit --k 999 -o fruit.nearkin", "--k 999"),
        ("train fruit.csv --target fruit --k many -o fruit.nearkin", "many"),
        ("train fruit.csv --targte fruit -o fruit.nearkin", "--targte"),
        ("train fruit.csv --target fruit -o fruit.csv", "would overwrite"),
        ("train fruit.csv --target fruit -o nowhere/m", "no folder"),
        ("train plums.csv --target fruit -o fruit.nearkin", "only one class"),
        ("train empty.csv --target fruit -o fruit.nearkin", "empty.csv"),
        ("train --target fruit", "Name the data"),
        ("predict fruit.nearkin narrow.csv -o out.csv", "weight"),
        ("predict fruit.csv new.csv -o out.csv", "not a nearkin model"),
        ("predict absent.nearkin new.csv -o out.csv", "absent.nearkin"),
        ("evaluate fruit.nearkin narrow.csv", "weight"),
    ],
)
def test_bad_input_gets_one_message_and_touches_no_file(run, trained, line, cause):
    orchard().filter(fruit="plum").write_csv("plums.csv")
    orchard().clear().write_csv("empty.csv")
    orchard().drop("weight").write_csv("narrow.csv")
    Path("out.csv").write_text("precious")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = run(line)
    assert (result.code, result.out, result.err.count("\n")) == (2, "", 1)
    assert cause in result.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_markup_and_control_characters_are_inert(run):
    labels = {"plum": "[b]p[/]", "pear": "\x1b[2J\u202e"}
    orchard().with_columns(pl.col("fruit").replace(labels)).write_csv("odd.csv")
    for result in run(f"train odd.csv --target fruit {QUICK}"), run("inspect odd.csv"):
        assert "[b]p[/]" in result.out
        assert r"\x1b[2J\u202e" in result.out
        assert "\x1b" not in result.out + result.err


def test_the_demo_runs_the_main_job_on_one_screen(run, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    shown = run("demo").out
    assert Path(shown.split()[-1]).read_text().count("<svg") > 3
    assert "share of the vote" in shown
    assert len(shown.splitlines()) <= 24


def test_data_can_come_from_standard_input():
    command = [sys.executable, "-m", "nearkin", "inspect", "-"]
    result = subprocess.run(command, input="a;b\n1,5;x\n2;y\n", capture_output=True, text=True)
    assert "1.5 to 2" in result.stdout


def test_help_loads_no_numerical_library():
    script = (
        "import sys; from nearkin.cli import main; main(['train', '--help']);"
        "print({'numpy', 'polars', 'numba', 'sklearn'} & set(sys.modules))"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "--target" in result.stdout
    assert result.stdout.endswith("set()\n")


def test_predict_adds_the_uncertainty_that_is_asked_for(run, trained):
    result = run("predict fruit.nearkin new.csv --coverage 0.9 --max-error 0.1")
    added = ["prediction", "confidence", "unfamiliar", "prediction_set", "abstain"]
    assert pl.read_csv(io.StringIO(result.out)).columns[6:] == added
    assert "not guaranteed" in result.err


def test_explain_shows_the_voters_of_one_row_or_all(run, trained):
    rows = run("explain fruit.nearkin new.csv --json").json["rows"]
    assert len(rows) == 30
    assert {"id", "label", "distance", "share"} <= set(rows[3]["neighbors"][0])
    shown = run("explain fruit.nearkin new.csv --row 3").out
    assert shown.startswith(f"Row 3: {rows[3]['prediction']}")
    assert all(f"id {each['id']} " in shown.replace("\n", " ") for each in rows[3]["neighbors"][:3])
    assert "not among the 30 rows" in run("explain fruit.nearkin new.csv --row 30").err


def test_audit_ranks_its_findings_and_writes_every_row(run):
    pl.concat([orchard(), orchard()[:2]]).with_columns(crate=pl.col("fruit") + "s").write_csv(
        "f.csv"
    )
    result = run("audit f.csv --target fruit --distance plain -o audit.csv")
    assert "Surplus copies: 2" in result.out
    assert "'crate' alone" in result.out
    rows = pl.read_csv("audit.csv", infer_schema_length=None)
    assert {"id", "label_doubt", "suggested", "duplicate_of", "outlier"} <= set(rows.columns)
    assert rows["duplicate_of"][-2:].to_list() == [0, 1]
    assert run("audit f.csv --target fruit --distance plain --json").json["copies"]["count"] == 2


def test_train_and_inspect_write_reports(run, trained):
    assert run(f"train fruit.csv --target price {QUICK} --report model.html --json").json["rows"]
    assert run("inspect fruit.csv --report data.html").code == 0
    assert "baseline" in Path("model.html").read_text()
    assert "colour" in Path("data.html").read_text()


def write_letters(folder, seed):
    texts = messages(30, seed).with_columns(n=pl.row_index().over("topic"))
    for text, topic, number in texts.iter_rows():
        Path(folder, topic).mkdir(parents=True, exist_ok=True)
        Path(folder, topic, f"{number}.txt").write_text(text)


@pytest.mark.parametrize(("folders", "an_id"), [("a b", "b/login/0.txt"), ("a a", "59")])
def test_folders_whose_files_share_names_give_each_an_id(run, folders, an_id):
    write_letters("a", 0)
    write_letters("b", 1)
    assert run(f"train {folders} --distance plain -o letters").code == 0
    assert run(f"remove letters --id {an_id} --json").json["rows"] == 59


def test_a_model_of_documents_takes_one_file_as_a_document(run):
    write_letters("a", 0)
    run("train a --distance plain -o letters")
    Path("letter.txt").write_text(text := "Hello,\nmy parcel is late, again.\nRegards, me\n")
    (row,) = run("predict letters letter.txt --json").json["rows"]
    assert (row["text"], row["prediction"]) == (text, "delivery")
    Path("table.csv").write_text("text\nmy invoice refund\nmy password reset\n")
    assert len(run("predict letters table.csv --json").json["rows"]) == 2
    assert "rename the new files" in run("add letters a").err


def test_a_slip_in_a_label_is_named_as_a_new_class(run):
    orchard().write_csv("fruit.csv")
    run("train fruit.csv --target fruit --distance plain -o fruit")
    assert "gained the class 'Paer', beside 'apple'" in run("relabel fruit --id 1 --to Paer").err


@pytest.mark.parametrize("flags", ["--time picked --before picked", "--same colour"])
def test_explain_shows_a_model_whose_neighbours_are_limited(run, flags):
    orchard().write_csv("fruit.csv")
    assert run(f"train fruit.csv --target price {flags} {QUICK} -o m").code == 0
    shown = run("explain m fruit.csv --row 0")
    assert (shown.code, "of the vote" in shown.out) == (0, True)
    (row,) = run("explain m fruit.csv --row 0 --json").json["rows"]
    assert row["neighbors"][0]["values"].keys() == row["values"].keys()


def test_predict_warns_once_of_unseen_levels_in_any_number_of_batches(run, trained, monkeypatch):
    monkeypatch.setattr("nearkin.reading.formats.streams._CHUNK_CHARACTERS", 600)
    orchard(90).with_columns(colour=pl.lit("gren")).write_csv("slips.csv")
    said = run("predict fruit.nearkin slips.csv").err
    assert said.count("'colour'") == said.count("90 rows: 'gren' (nearest known: 'green')") == 1
