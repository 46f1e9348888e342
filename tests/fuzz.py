"""Tables and model files, damaged at random. Every outcome must be a result or a `NearkinError`.

The tests run the first few seeds. For more, under a memory cap (which needs Linux):

python -m tests.fuzz tables|models SECONDS [FIRST_SEED]
"""

import gzip
import io
import itertools
import json
import random
import sys
import tempfile
import time
import traceback
import warnings
import zipfile
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save_file

import nearkin
from nearkin.model.io import file as storage
from nearkin.tensor_file import digest
from tests.promises.old_models import FOLDER, KINDS
from tests.tables import orchard

MEMORY_CAP = 4 * 2**30
SNIPPETS = [
    *(bytes([byte]) for byte in b"\0\n\r\t\",;|'#%$-.:/\\[]{}<>9e \xff\xc3"),
    *(b"\xef\xbb\xbf", b"\xff\xfe", b"1e999", b"9" * 400, b"NaN", b"null", b"0000-00-00", b'""'),
    *(b"31/02/2024", b"\xe2\x80\xa8", b"\\ud800", b"," * 3000, b"[" * 3000, b"^.*$", b"*"),
]
ODD_VALUES = [None, True, -1, 0, 1, 10**9, 10**30, -0.5, 1e308, np.nan, "", "0", "weight", [], {}]


def rewrite(path, change):
    """Alter a model as someone would who knows the format, with a checksum to match."""
    with safe_open(path, "numpy") as file:
        header = json.loads(file.metadata()["nearkin"])
        tensors = {name: file.get_tensor(name).copy() for name in file.keys()}  # noqa: SIM118
    change(header, tensors)
    header["sha256"] = digest(header["state"], tensors)
    save_file(tensors, path, metadata={"nearkin": json.dumps(header)})


def try_table(seed, folder):
    """Whether the damaged table was read."""
    rng = random.Random(seed)
    ending, contents = rng.choice(list(_tables().items()))
    if ending == "xlsx" and rng.random() < 0.8:
        contents = _scrambled_inside(contents, rng)
    else:
        contents = _scrambled(contents, rng)
    (path := folder / f"table.{ending}").write_bytes(contents)
    try:
        nearkin.read(path)
    except nearkin.NearkinError:
        return False
    return True


def try_model(seed, folder):
    """Whether the altered model opened. One that does is then put to every use but the report."""
    rng = random.Random(seed)
    # The last kind would load an embedding network each time.
    source = FOLDER / f"format-{storage.FORMAT_VERSION}" / f"{rng.choice(KINDS[:-1])}.nearkin"
    (path := folder / "model.nearkin").write_bytes(source.read_bytes())
    rewrite(path, lambda *parts: rng.choice([_alter_value, _alter_array])(*parts, rng))
    try:
        model = nearkin.load(path)
    except nearkin.NearkinError:
        return False
    record = json.loads(source.with_suffix(".json").read_text())
    rows = [row | {record["summary"]["target"]: 1.5} for row in record["queries"]]
    nearest = record["explanation"]["neighbors"][0]["id"]
    for use in (
        lambda: repr(model),
        lambda: model.predict(rows, coverage=0.8),
        lambda: model.explain(rows, row=0),
        lambda: model.evaluate(rows),
        lambda: model.add(rows),
        lambda: model.remove(nearest),
        lambda: model.save(path),
    ):
        with suppress(nearkin.NearkinError), warnings.catch_warnings(action="ignore"):
            use()
    return True


@cache
def _tables():
    table, parquet, workbook = orchard(30), io.BytesIO(), io.BytesIO()
    table.write_parquet(parquet, compression="uncompressed")
    table.write_excel(workbook)
    text = table.write_csv()
    local = table.write_csv(separator=";", decimal_comma=True, date_format="%d.%m.%Y")
    return {
        "csv": text.encode(),
        "txt": f"Récolte\r\n\r\n{local}".encode("cp1252"),
        "tsv": table.write_csv(separator="\t", quote_style="always").encode("utf-16"),
        "csv.gz": gzip.compress(text.encode(), mtime=0),
        "jsonl": table.write_ndjson().encode(),
        "parquet": parquet.getvalue(),
        "xlsx": workbook.getvalue(),
    }


def _scrambled(contents, rng):
    for _ in range(rng.choice([1, 1, 3, 20])):
        start = rng.randrange(rng.choice([60, len(contents) + 1]))
        stop = start + rng.choice([0, 1, 1, 1, 5, 100, len(contents)])
        again = contents[start : start + 40] * rng.choice([2, 200])
        put = rng.choice([b"", rng.randbytes(1), again, *rng.choices(SNIPPETS, k=3)])
        contents = contents[:start] + put + contents[stop:]
    return contents


def _scrambled_inside(workbook, rng):
    altered = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(workbook)) as old, zipfile.ZipFile(altered, "w") as new:
        victim = rng.choice([*old.namelist(), *["xl/worksheets/sheet1.xml"] * 10])
        for name in old.namelist():
            new.writestr(
                name, _scrambled(old.read(name), rng) if name == victim else old.read(name)
            )
    return altered.getvalue()


def _places(tree):
    """Each container and key. A list's first item stands for the others."""
    for key in tree if isinstance(tree, dict) else range(min(2, len(tree))):
        yield tree, key
        if isinstance(tree[key], dict | list):
            yield from _places(tree[key])


def _alter_value(header, tensors, rng):
    part = header["state"][
        rng.choice([k for k, v in header["state"].items() if isinstance(v, dict)])
    ]
    places = list(_places(part))
    (home, key), (other_home, other_key) = rng.choices(places, k=2)
    if rng.random() < 0.15:
        del home[key]
    else:
        others = [json.loads(json.dumps(other_home[other_key])), rng.choice(list(tensors))]
        home[key] = rng.choice([*ODD_VALUES, *others * 3])


def _alter_array(header, tensors, rng):
    array = tensors[name := rng.choice(sorted(tensors))]
    one_changed = array.copy()
    with np.errstate(all="ignore"):
        if array.size:
            odd = rng.choice([-1, 0, 1e6, -1e6, 2.0**62, 1e308, np.nan])
            one_changed.flat[rng.randrange(array.size)] = np.array(odd).astype(array.dtype)
        recast = array.astype(rng.choice(["?", "u1", "i4", "i8", "f2", "f4", "f8"]))
    shapes = [array[:0], array[:1], array[1:], np.concatenate([array, array]), array[None], array.T]
    tensors[name] = np.ascontiguousarray(
        rng.choice([*shapes, array[::-1], array * 0, *[recast, one_changed] * 3])
    )


def main(what, seconds, first_seed=0):
    import resource

    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
    attempt = {"tables": try_table, "models": try_model}[what]
    deadline, outcomes, faults = time.monotonic() + float(seconds), [], {}
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        for seed in itertools.count(int(first_seed)):
            if time.monotonic() > deadline:
                break
            print(f"\rSeed {seed}", end=" ", file=sys.stderr)  # A crash leaves this on the screen.
            try:
                outcomes.append(attempt(seed, Path(folder)))
            except KeyboardInterrupt:
                break
            except BaseException as error:  # A panic in polars is not an `Exception`.
                frames = traceback.extract_tb(error.__traceback__)
                ours = [frame for frame in frames if "site-packages" not in frame.filename][-1]
                faults.setdefault((ours.filename, ours.lineno), f"seed {seed}: {error!r:.150}")
    print(f"\n{sum(outcomes):,} taken, {outcomes.count(False):,} refused, {len(faults)} faults")
    for (filename, line), fault in faults.items():
        print(f"{filename}:{line}, {fault}")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
