"""A file that is dropped on the page."""

import base64
import gzip
import io
import tempfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import polars as pl
import pytest

import nearkin
from nearkin.cli import main
from nearkin.server.form import uploads
from tests.server.test_routes import ROW, client_of
from tests.tables import FIXED, messages, orchard

BYTES = {"Content-Type": "application/octet-stream"}
ROWS = orchard(30, seed=1).with_columns(note=pl.lit("=1+1"))
MESSY = "Fruit, café\n\n" + ROWS.write_csv(separator=";", decimal_comma=True)


@pytest.fixture
def client(model_file):
    return client_of(model_file)


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """Every test fails if it leaves a temporary file behind."""
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    yield
    assert not list(folder.iterdir())


def upload(client, name, content):
    response = client.post("/form/file", params={"name": name}, content=content, headers=BYTES)
    assert tempfile.gettempdir() not in response.text
    return response


def saved(write):
    write(stream := io.BytesIO())
    return stream.getvalue()


def zipped(size):
    def write(stream):
        with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("xl/worksheets/sheet1.xml", b" " * size)

    return saved(write)


def check_as_predict(client, model_file, name, content, ending):
    source, expected = model_file.with_name(name), model_file.with_name(f"expected{ending}")
    source.write_bytes(content)
    assert main(["predict", str(model_file), str(source), "-o", str(expected)]) == 0
    answer = upload(client, name, content).json()
    assert answer["name"] == f"new-predictions{ending}"
    found = base64.b64decode(answer["content"])
    if ending == ".xlsx":  # A workbook holds the time at which it was made.
        assert pl.read_excel(found).equals(pl.read_excel(expected))
    else:
        assert found == expected.read_bytes()


@pytest.mark.parametrize(
    ("name", "content", "ending"),
    [
        ("new.txt", lambda: MESSY.encode("cp1252"), ".csv"),
        ("new.TSV.gz", lambda: gzip.compress(ROWS.write_csv(separator="\t").encode()), ".tsv"),
        ("new.xlsx", lambda: saved(ROWS.write_excel), ".xlsx"),
        ("new.parquet", lambda: saved(ROWS.write_parquet), ".parquet"),
        ("new.json", lambda: ROWS.write_json().encode(), ".jsonl"),
        ("new.csv", lambda: ROWS.with_columns(t=pl.lit(":" * 5000)).write_csv().encode(), ".csv"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_file_that_comes_back_is_that_of_predict(client, model_file, name, content, ending):
    check_as_predict(client, model_file, name, content(), ending)


def test_a_model_of_documents_takes_a_document(tmp_path):
    for number, (text, topic) in enumerate(messages(60).rows()):
        (tmp_path / "letters" / topic).mkdir(parents=True, exist_ok=True)
        (tmp_path / "letters" / topic / f"{number}.txt").write_text(text)
    nearkin.train(tmp_path / "letters", **FIXED).save(path := tmp_path / "m")
    check_as_predict(client_of(path), path, "new.txt", b"Dear all,\nmy parcel is late", ".csv")


def test_warnings_name_the_file_and_no_flag(client):
    content = pl.DataFrame([ROW | {"weight": "heavy"}, ROW | {"weight": "2"}]).write_csv()
    stray, unseen = upload(client, "new.csv", content).json()["warnings"]
    assert stray == (
        "new.csv, line 2: 'heavy' in column 'weight' is not a number, so it counts as missing."
    )
    assert "'brown' (nearest known:" in unseen


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("../../a.csv", "a"),
        ("C:\\x\\a\r\n\0\u202e.csv", "a____"),
        ("", "file"),
        ("é" * 900, "é" * 100),
    ],
    ids=["path", "controls", "none", "long"],
)
def test_a_name_is_only_a_name(client, name, expected):
    assert upload(client, name, ROWS.write_csv()).json()["name"] == f"{expected}-predictions.csv"


@pytest.mark.parametrize(
    "content",
    [
        # In UTF-16, each of these letters has the byte of a carriage return.
        ROWS.with_columns(note=pl.lit("മലയാളം")).write_csv().encode("utf-16"),
        ROWS.write_csv(line_terminator="\r\n"),
        ROWS.write_json().replace(",", ",\n"),
    ],
    ids=["utf-16", "crlf", "indented json"],
)
def test_only_a_tables_real_lines_count_toward_their_limit(client, monkeypatch, content):
    monkeypatch.setattr(uploads, "_MOST_LINES", len(ROWS) + 1)
    assert upload(client, "new", content).json()["note"].startswith("Predicted 30 rows.")


@pytest.mark.parametrize(
    ("content", "status", "words"),
    [
        (lambda: b"", 422, "new is empty"),
        (lambda: b"a,b\n1,2\n", 422, "new lacks the columns 'weight'"),
        (lambda: b"%PDF-1.7", 422, "new is a PDF"),
        (lambda: b"\x1f\x8b nonsense", 422, "damaged gzip"),
        (lambda: b"PK\x03\x04 nonsense", 422, "not an xlsx workbook"),
        (lambda: b" " * (2**23 + 1), 413, "8 MiB"),
        (lambda: gzip.compress(b"1\n" * (2**25 + 1), 1), 422, "64 MiB once unpacked"),
        (lambda: gzip.compress(b"\n" * 2_000_001), 422, "2,000,000 lines"),
        (lambda: b",\r" * 1_000_001 + b",\n" * 1_000_000, 422, "2,000,000 lines"),
        (lambda: zipped(2**26 + 1), 422, "64 MiB once unpacked"),
        (lambda: gzip.compress(zipped(2**26 + 1)), 422, "64 MiB once unpacked"),
        (lambda: saved(ROWS[[0] * 100_001].write_parquet), 422, "100,000 rows"),
        (
            lambda: saved(ROWS[[0] * 100].with_columns(note=pl.lit("x" * 2**20)).write_parquet),
            422,
            "64 MiB once unpacked",
        ),
        (
            lambda: saved(
                ROWS[[0] * 90_000].with_columns(**{f"c{n}": 0 for n in range(50)}).write_parquet
            ),
            422,
            "5,000,000 cells",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_before_any_prediction(client, monkeypatch, content, status, words):
    monkeypatch.delattr(uploads, "predict_in_batches")
    response = upload(client, "new", content())
    assert (response.status_code, words in response.json()["detail"]) == (status, True)


def test_a_form_on_another_site_cannot_send_a_file(client):
    headers = {"Content-Type": "text/plain"}
    assert client.post("/form/file", content=ROWS.write_csv(), headers=headers).status_code == 415


def test_the_server_answers_meanwhile_but_takes_one_file_at_a_time(client, monkeypatch):
    has_begun, may_end = Event(), Event()
    monkeypatch.setattr(uploads, "_check_size", lambda *_: (has_begun.set(), may_end.wait(60)))
    with client, ThreadPoolExecutor(1) as pool:
        first = pool.submit(upload, client, "new.csv", ROWS.write_csv())
        assert has_begun.wait(60)
        predicted = client.post("/predict", json={"rows": [ROW]})
        second = upload(client, "new.csv", ROWS.write_csv())
        may_end.set()
        assert [e.status_code for e in (predicted, second, first.result())] == [200, 429, 200]
