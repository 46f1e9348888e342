"""Folders of parts, open files, JSON arrays and backslashes."""

import csv
import gzip
import io
import json
import sys
from dataclasses import replace

import dask.dataframe
import pandas as pd
import polars as pl
import pytest

import nearkin
from nearkin import NearkinError
from nearkin.reading import read_batches, read_table

FRAME = pd.DataFrame({"x": [n + 0.5 for n in range(24)], "town": ["Köln", "a/b"] * 12})
ROWS = list(FRAME.itertuples(index=False, name=None))
CSV = FRAME.to_csv(index=False)


@pytest.mark.parametrize("suffix", ["snappy.parquet", "csv", "csv.gz", "json"])
def test_a_spark_folder_is_one_table(save, tmp_path, suffix):
    for number, part in enumerate([FRAME[:0], FRAME[:10], FRAME[10:]]):
        name = f"part-{number:05}-1b2c-c000.{suffix}"
        save(b"crc\0", f"out/.{name}.crc")
        if suffix == "json":
            save(pl.from_pandas(part).write_ndjson(), f"out/{name}")
        else:
            write = part.to_csv if "csv" in suffix else part.to_parquet
            write(tmp_path / "out" / name, index=False)
    save("", "out/_SUCCESS")
    table = read_table(tmp_path / "out")
    assert (table.values.rows(), table.doubts) == (ROWS, ())
    batches = read_batches(tmp_path / "out", layout=table.layout)
    assert pl.concat(batch.values for batch in batches).rows() == ROWS


@pytest.mark.parametrize(
    ("method", "name"), [("to_parquet", ""), ("to_csv", ""), ("to_csv", "a-*.csv"), ("to_json", "")]
)
def test_a_dask_folder_is_read_in_order_without_its_index(tmp_path, method, name):
    parts = dask.dataframe.from_pandas(FRAME, npartitions=12).reset_index(drop=True)
    with dask.config.set(scheduler="synchronous"):
        getattr(parts, method)(str(tmp_path / "out" / name))
    table = read_table(tmp_path / "out")
    assert table.values["x", "town"].rows() == ROWS
    assert [column.name for column in table.layout.columns if column.kind != "id"] == ["x", "town"]


def test_partition_folders_are_columns(tmp_path):
    frame = FRAME[:3].assign(n=[10, 2, 2], town=["a/b", None, "Köln"])
    frame.to_parquet(tmp_path / "out", partition_cols=["n", "town"], index=False)
    assert nearkin.read(tmp_path / "out").rows() == [
        (2.5, 2, "Köln"),
        (1.5, 2, None),
        (0.5, 10, "a/b"),
    ]


def test_what_does_not_belong_among_parts_is_named(save, tmp_path):
    save(CSV, "out/part-0.csv")
    save("about", "out/README")
    assert "'README'" in read_table(tmp_path / "out").doubts[0].message
    save("x,city\n1,a\n", "out/part-1.csv")
    with pytest.raises(NearkinError, match="only one of them has 'city'"):
        read_table(tmp_path / "out")
    save("{}", "out/_delta_log/0.json")
    with pytest.raises(NearkinError, match="Delta table"):
        read_table(tmp_path / "out")


def test_documents_with_names_like_parts_are_documents(save, tmp_path):
    save("one", "docs/part-1.txt")
    save("two", "docs/part-2.txt")
    assert read_table(tmp_path / "docs").documents


def test_an_open_file_is_the_table_in_it(save):
    path, packed = save(CSV.encode("cp1252")), save(gzip.compress(CSV.encode()), "t.csv.gz")
    with (
        path.open(encoding="cp1252") as text,
        path.open("rb") as binary,
        gzip.open(packed) as unpacking,
        packed.open("rb") as still_packed,
    ):
        in_memory = io.StringIO(CSV), io.BytesIO(FRAME.to_parquet())
        for stream in (text, binary, unpacking, still_packed, *in_memory):
            assert nearkin.read(stream).rows() == ROWS
            assert not stream.closed
    assert nearkin.read([io.StringIO(CSV), path], encoding="cp1252").rows() == ROWS * 2


def test_train_and_predict_take_open_files():
    model = nearkin.train(io.StringIO(CSV), "town", k=1)
    assert model.predict(io.StringIO(CSV))["prediction"].to_list() == list(FRAME["town"])


def test_a_stream_that_cannot_be_read_is_refused(save, monkeypatch):
    with (
        save(CSV.encode("cp1252")).open(encoding="utf-8") as stream,
        pytest.raises(NearkinError, match="opened with"),
    ):
        read_table(stream)
    with pytest.raises(NearkinError, match="closed file"):
        read_table(stream)
    monkeypatch.setattr(sys, "stdin", None)
    with pytest.raises(NearkinError, match="Standard input is closed"):
        read_table("-")


@pytest.mark.usefixtures("small_chunks")
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize(("indent", "name"), [(None, "rows.json"), (2, "rows.txt")])
def test_a_json_array_of_objects(load, indent, name, encoding):
    text = json.dumps(FRAME.to_dict("records"), indent=indent)
    assert load(text.encode(encoding), name).values.rows() == ROWS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[ ]", "no rows"),
        ('[{"a": 1}, 5]', "item 2 is not"),
        ('[{"a": 1}, {"a": 2}', "complete"),
        ('[{"a": 1}]\n[{"a": 2}]', "one array"),
        ("[" * 100_000, "nested deeper"),
    ],
    ids=range(5),
)
def test_a_faulty_json_array_is_refused(load, text, message):
    with pytest.raises(NearkinError, match=message):
        load(text, "rows.json")


@pytest.mark.parametrize("small", [False, True])
@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("quoting", [csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC])
@pytest.mark.parametrize("style", [{}, {"doublequote": False, "escapechar": "\\"}])
@pytest.mark.parametrize(
    "cells",
    [
        ['say "hi", then go', "C:\\dir\\", '5"', 'two\n"lines"'],
        ['5"', '6"'],
        ['a\\"b', '{"a":"\\""}'],
        ['x", y', "z"],
    ],
)
def test_quotes_are_escaped_by_doubling_or_by_backslashes(
    load, request, cells, style, quoting, separator, small
):
    if small:
        request.getfixturevalue("small_chunks")
    text = io.StringIO()
    rows = [("n", "note"), *enumerate(["plain"] * 9 + cells)]
    csv.writer(text, delimiter=separator, quoting=quoting, **style).writerows(rows)
    assert load(text.getvalue()).cells["note"].to_list()[9:] == cells


def test_a_cell_may_end_in_a_backslash(load):
    table = load('path,other\n"C:\\dir\\","D:\\"\n"\\\\host\\",x\n')
    assert table.cells.rows() == [("C:\\dir\\", "D:\\"), ("\\\\host\\", "x")]


def test_an_old_model_keeps_the_backslashes_that_it_was_trained_on(load):
    text = 'n,note\n1,"a \\"b\\" c"\n'
    table = load(text)
    assert table.cells["note"][0] == 'a "b" c'
    old = replace(table.layout, reader_version=1)
    assert load(text, layout=old).cells["note"][0] == '"a \\"b\\" c"'


@pytest.mark.parametrize("shared", [0, 40])
def test_records_that_each_bring_a_new_key_are_refused(save, shared):
    records = [{f"k{n}": 1, **dict.fromkeys(map(str, range(shared)), 1)} for n in range(8000)]
    lines = save("\n".join(map(json.dumps, records)), "rows.jsonl")
    for source in (lines, save(json.dumps(records), "rows.json"), records):
        with pytest.raises(NearkinError, match="different keys"):
            read_table(source)


@pytest.mark.usefixtures("small_chunks")
def test_new_keys_are_counted_across_chunks(load):
    with pytest.raises(NearkinError, match="1,001 different keys"):
        load("".join(f'{{"k{n}": 1}}\n' for n in range(15_000)), "rows.jsonl")


@pytest.mark.parametrize(("rows", "keys"), [(150, 100), (900, 1)])
def test_keys_that_no_records_share_are_refused_unless_a_model_ignores_them(load, rows, keys):
    records = ({"x": row} | {f"{row}.{n}": 1 for n in range(keys)} for row in range(rows))
    lines = list(map(json.dumps, records))
    with pytest.raises(NearkinError, match=f"{rows * keys:,} different keys that only one"):
        load("\n".join(lines), "rows.jsonl")
    layout, few = load("x\n1.5\n2.5\n").layout, 300 // keys
    later = load("\n".join(lines[:few]), "rows.jsonl", layout=layout)
    assert later.values["x"].to_list() == list(range(few))


def test_sparse_records_are_read():
    records = [{f"k{n % 100}": n + 0.5, "y": "ab"[n % 2]} for n in range(12_000)]
    values = read_table(records).values
    assert values.shape == (12_000, 101)
    assert values["k7"].is_not_null().arg_true().to_list() == list(range(7, 12_000, 100))
    assert values["k7"][107] == 107.5
