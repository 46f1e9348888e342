import shutil
from pathlib import Path

import polars as pl
import pytest

import nearkin
from tests.reading.test_sheet_cells import sheet

LISTS = "products.csv catalogue.csv"


@pytest.fixture(autouse=True)
def lists(run):
    for name in (*LISTS.split(), "suppliers.csv"):
        shutil.copy(Path(__file__).parents[2] / "examples" / name, name)


@pytest.mark.parametrize(("job", "files"), [("match", LISTS), ("dedupe", "suppliers.csv")])
def test_each_command_gives_what_its_twin_does(run, job, files):
    twin, line = getattr(nearkin, job)(*files.split()), f"{job} {files} --threads 1"
    assert run(f"{line} -o out.parquet --json").json["rows"] == len(twin)
    assert pl.read_parquet("out.parquet").equals(twin)
    printed = run(line)
    assert len(printed.out.splitlines()) == 1 + len(twin)
    assert "Sure pairs" in printed.err
    for outputs in (
        f"-o {files.split()[-1]}",
        f"--review {files.split()[0]}",
        "-o a.csv --review a.csv",
    ):
        assert run(f"{line} {outputs}").code == 2


def test_match_says_what_it_compared_and_what_decided(run):
    shown = run(f"match {LISTS} -o out.csv").out
    for part in ("item = description (by content)", "of 150 left rows", "Doubtful pairs"):
        assert part in shown
    assert "Not compared on the left: price" in run(f"match {LISTS} --on item=description").err
    facts = run(f"match {LISTS} --on item=description --json").json
    assert facts["columns"] == [{"left": ["item"], "right": ["description"], "by": "request"}]
    assert facts["matched"] == sum(row["right_id"] is not None for row in facts["rows"])
    (agreement,) = facts["agreements"]
    assert agreement["in_matches"] > agreement["in_near_misses"]


def test_a_review_is_answered_and_passed_back(run):
    line = "dedupe suppliers.csv --id-column account"
    assert "--examples doubts.xlsx" in run(f"{line} --review doubts.xlsx").err
    asked = sheet("doubts.xlsx")
    pair = asked["left_id"][0], asked["right_id"][0]
    for answer in ("yes", "no"):
        Path("answers.csv").write_text(f"Left Id;Right_ID;Match\n{';'.join(pair)};{answer}\n")
        rows = run(f"{line} --examples answers.csv --json").json["rows"]
        clusters = {row["cluster"] for row in rows if row["account"] in pair}
        assert len(clusters) == 1 + (answer == "no")


def test_the_summary_keeps_a_cell_inert(run):
    Path("firms.csv").write_text("firm\nRye Motors \x1b[2J\nRye Motors Ltd \x1b[2J\nHythe Books\n")
    shown = run("dedupe firms.csv -o out.csv").out
    assert "Rye Motors \\x1b[2J" in shown


@pytest.mark.parametrize("line", [f"match {LISTS}", "dedupe suppliers.csv"])
def test_a_report_has_a_file_of_its_own(run, line):
    assert "Wrote the report" in run(f"{line} --report pairs.html").err
    assert f"{line.split()[-1]}, line " in Path("pairs.html").read_text("utf-8")
    for clash in (line.split()[-1], "same.csv -o same.csv", "same.csv --review same.csv"):
        assert run(f"{line} --report {clash}").code == 2
