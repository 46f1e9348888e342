"""A full disk, a read-only folder, a closed pipe and Ctrl-C."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import nearkin
from tests.tables import FIXED, orchard

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full and ulimit")


@pytest.fixture(scope="module")
def model():
    return nearkin.train(orchard(), "fruit", **FIXED)


@pytest.fixture(autouse=True)
def files(run, model):
    model.save("fruit.nearkin")
    orchard(5000).write_csv("fruit.csv")


def start(line, **options):
    command = ["bash", "-c", line.replace("nearkin ", f"exec {sys.executable} -m nearkin ", 1)]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options)


@pytest.mark.parametrize(
    "line",
    [
        "nearkin inspect fruit.csv > /dev/full",
        "ulimit -f 8; nearkin remove fruit.nearkin --id 3",
        "ulimit -f 8; nearkin predict fruit.nearkin fruit.csv -o out.csv",
        "ulimit -f 8; nearkin predict fruit.nearkin fruit.csv -o out.parquet",
        "ulimit -f 8; nearkin predict fruit.nearkin fruit.csv -o out.xlsx",
    ],
)
def test_a_full_disk_gets_a_message_and_changes_no_file(line):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    process = start(line)
    said = process.communicate()[1]
    assert "Error: Cannot write" in said
    assert "Traceback" not in said
    assert process.returncode == 2
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_read_only_folder_is_refused_before_the_work(run, monkeypatch):
    monkeypatch.setattr(os, "access", lambda *_, **__: False)  # Permissions do not stop root.
    result = run("train fruit.csv --target fruit -o new.nearkin")
    assert result.code == 2
    assert "is read-only" in result.err
    assert "Fitting" not in result.err


def test_a_closed_pipe_ends_the_command_quietly():
    with start("nearkin predict fruit.nearkin fruit.csv", stdout=subprocess.PIPE) as process:
        assert "prediction" in process.stdout.readline()
        process.stdout.close()
        assert "Error" not in process.stderr.read()
    assert process.returncode == 1


def test_ctrl_c_ends_training_and_leaves_the_old_model():
    def heed():  # A shell starts its background jobs deaf to the signal.
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    before = Path("fruit.nearkin").read_bytes()
    process = start("nearkin train fruit.csv --target price -o fruit.nearkin", preexec_fn=heed)
    next(line for line in process.stderr if "Fitting" in line)
    process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate(timeout=120)[1]
    assert process.returncode == 130
    assert Path("fruit.nearkin").read_bytes() == before


def test_version_and_completion(run, monkeypatch, tmp_path):
    assert run("--version").out.strip().count(".") == 2
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_DATA_HOME", raising=False)
    assert run("--install-completion --shell bash --output completion.sh").code == 0
    assert "--date-order" in Path("completion.sh").read_text()
