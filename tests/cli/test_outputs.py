"""No output replaces an input or a file of another kind, and shared files stay usable."""

import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import polars as pl
import pytest

import nearkin
from nearkin.files import locked
from tests.tables import FIXED, messages, orchard

TRAIN = "--target fruit --distance plain --k 5"
as_root = pytest.mark.skipif(
    not hasattr(os, "geteuid") or os.geteuid() != 0, reason="needs root, to act as two users"
)


@pytest.fixture(scope="module")
def model():
    return nearkin.train(orchard(), "fruit", **FIXED)


@pytest.fixture(autouse=True)
def files(run, model):
    model.save("fruit.nearkin")
    model.save("model.csv")
    for name in ("red.csv", "white.csv", "table.html", "table.nearkin"):
        orchard(60).write_csv(name)
    orchard(60).write_parquet("parquet.csv")
    Path("notes.txt").write_text("Water the orchid.\n")
    Path("page.html").write_text("<!DOCTYPE html><p>An earlier report")
    for number, (text, topic) in enumerate(messages(30).iter_rows()):
        Path("letters", topic).mkdir(parents=True, exist_ok=True)
        Path("letters", topic, f"{number}.html").write_text(f"<html>{text}")


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("inspect --report red.csv white.csv", "red.csv is a table"),
        ("inspect white.csv --report fruit.nearkin", "is a model"),
        ("inspect white.csv --report table.html", "is a table"),
        ("inspect white.csv --report notes.txt", "another kind"),
        ("inspect letters --report letters/login/0.html", "overwrite an input"),
        (f"train -o red.csv white.csv {TRAIN}", "would be replaced by a model"),
        (f"train white.csv -o table.nearkin {TRAIN}", "is a table"),
        (f"train white.csv -o page.html {TRAIN}", "is a web page"),
        ("predict fruit.nearkin white.csv -o model.csv", "is a model"),
        ("predict fruit.nearkin white.csv -o parquet.csv", "is a Parquet file"),
        ("predict fruit.nearkin white.csv -o letters/../white.csv", "overwrite an input"),
        ("audit white.csv --target fruit -o model.csv", "is a model"),
    ],
)
def test_it_is_refused_and_no_file_changes(run, line, cause):
    before = contents()
    result = run(line)
    assert (result.code, cause in result.err) == (2, True), result.err
    assert contents() == before


def test_python_is_refused_too(model):
    before = contents()
    for write in (
        model.save,
        model.report,
        lambda p: nearkin.train("white.csv", "fruit", report=p),
    ):
        with pytest.raises(nearkin.NearkinError, match="is a table"):
            write("red.csv")
    assert contents() == before


def test_a_file_of_the_same_kind_is_replaced_even_if_empty_or_cut_short(run, model):
    Path("cut").write_bytes(Path("fruit.nearkin").read_bytes()[:100])
    Path("empty").touch()
    for name in ("cut", "empty", "model.csv"):
        model.save(name)
        assert nearkin.load(name).summary == model.summary
    assert run("predict fruit.nearkin white.csv -o red.csv").code == 0
    assert "prediction" in Path("red.csv").read_text()


def shell(line):
    line = line.replace("nearkin ", f"{sys.executable} -m nearkin ", 1)
    return subprocess.run(["bash", "-c", line], capture_output=True, text=True)


@pytest.mark.skipif(sys.platform != "linux", reason="needs bash")
@pytest.mark.parametrize(
    ("line", "code", "said"),
    [
        ("nearkin predict fruit.nearkin - -o red.csv < red.csv", 2, "overwrite an input"),
        ("nearkin inspect - <&-", 2, "standard input"),
        ("nearkin inspect red.csv <&- >&-", 0, ""),
        ("nearkin inspect absent.csv 2>&-", 2, ""),
    ],
)
def test_redirected_and_closed_streams(line, code, said):
    done = shell(line)
    assert (done.returncode, said in done.stderr) == (code, True), done.stderr


@contextmanager
def acting_as(user):
    os.seteuid(user)
    try:
        yield
    finally:
        os.seteuid(0)


@pytest.fixture
def shared(model):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o777)
        model.save(path := Path(folder, "fruit.nearkin"))
        yield path


@as_root
@pytest.mark.parametrize("mode", [None, 0o644, 0o600])
def test_a_lock_left_by_one_user_does_not_block_another(shared, mode):
    (lock,) = shared.parent.glob(".*.lock")
    if mode:
        lock.chmod(mode)
    with acting_as(65534), locked(shared):
        assert lock.stat().st_mode & 0o777 == 0o666


@as_root
def test_a_model_stays_in_the_group_that_shares_it(shared, model):
    os.chown(shared, -1, 4242)
    model.save(shared)
    assert shared.stat().st_gid == 4242


@as_root
@pytest.mark.parametrize("closed", ["file", "folder"])
def test_an_unreadable_model_is_not_called_absent(shared, closed):
    (shared if closed == "file" else shared.parent).chmod(0o700)
    with acting_as(65534), pytest.raises(nearkin.NearkinError, match="Permission denied"):
        nearkin.load(shared)


@pytest.mark.parametrize("command", ["predict", "explain"])
def test_json_keeps_any_text_in_plain_ascii(run, command):
    text = "grün \x7f\x9b\u202e 🍐"
    table = orchard(60).with_columns(fruit=pl.col("fruit") + text)
    nearkin.train(table, "fruit", **FIXED).save("model")
    table[:2].write_parquet("new.parquet")
    done = run(f"{command} model new.parquet --json")
    assert all(line.isascii() and line.isprintable() for line in done.out.splitlines())
    assert done.json["rows"][0]["prediction"].endswith(text)


def test_json_keeps_the_numbers_that_other_writers_lose(run, model):
    model.save("model")
    odd = {"far": float("inf"), "long": 2**70}
    orchard(1).with_columns(far=odd["far"], long=pl.lit(odd["long"], pl.Int128)).write_parquet(
        "new.parquet"
    )
    assert run("predict model new.parquet --json").json["rows"][0].items() >= odd.items()
