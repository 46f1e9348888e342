"""One-row requests for the wine model, beside a scikit-learn pipeline behind FastAPI and uvicorn.

python -m benchmarks.serving [--seconds 60]

The clients are on loopback, in this process, and share the cores with the server.
"""

import argparse
import asyncio
import json
import os
import re
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil

import nearkin
from benchmarks.suite import data_folder
from benchmarks.timing import duration, machine, print_table

N_CLIENTS, EDIT_EVERY = 16, 100
TOKEN = secrets.token_hex()


def wines():
    return nearkin.read(sorted(data_folder().glob("wine/*.csv")))


def serve_pipeline():
    """The peer at its best: no checks of its own, no thread pool, and an array, not a frame."""
    import uvicorn
    from fastapi import FastAPI, Request
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    table, app = wines(), FastAPI()
    features = table.drop("quality")
    pipeline = make_pipeline(StandardScaler(), KNeighborsClassifier())
    pipeline.fit(features.to_numpy(), np.digitize(table["quality"], [5, 7]))

    @app.post("/predict")
    async def predict(request: Request):
        rows = [[row[name] for name in features.columns] for row in (await request.json())["rows"]]
        return {"rows": [{"prediction": each} for each in pipeline.predict(rows).tolist()]}

    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    print(f"http://127.0.0.1:{listener.getsockname()[1]}", file=sys.stderr, flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])


@contextmanager
def running(*arguments):
    command, environment = [sys.executable, "-m", *arguments], os.environ | {"NEARKIN_TOKEN": TOKEN}
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as server:
        try:
            found = (re.search(r"http://127.0.0.1:(\d+)", line) for line in server.stderr)
            yield int(next(filter(None, found))[1]), psutil.Process(server.pid)
        finally:
            server.terminate()


async def client(port, rows, deadline, edits, record):
    """A bare keep-alive client. A library's would take more time than the server does."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)

    async def post(path, body):
        began, content = time.perf_counter(), json.dumps(body)
        head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {TOKEN}\r\n"
        head += f"Content-Type: application/json\r\nContent-Length: {len(content)}\r\n\r\n"
        writer.write((head + content).encode())
        reply = await reader.readuntil(b"\r\n\r\n")
        answer = await reader.readexactly(int(re.search(rb"content-length: (\d+)", reply)[1]))
        record.append((path == "/predict", b" 200 " in reply[:14], time.perf_counter() - began))
        return answer

    rng = np.random.default_rng(id(reader))
    while time.perf_counter() < deadline:
        row = rows[rng.integers(len(rows))]
        if edits and rng.random() < 1 / EDIT_EVERY:
            added = json.loads(await post("/add", {"rows": [row]}))
            await post("/remove", {"ids": added.get("ids")})
        else:
            await post("/predict", {"rows": [row]})
    writer.close()


async def load(name, server, rows, seconds, n_clients=N_CLIENTS, edits=False):
    (port, process), record, memory = server, [], []
    deadline = time.perf_counter() + seconds
    clients = asyncio.gather(
        *(client(port, rows, deadline, edits, record) for _ in range(n_clients))
    )
    for _ in range(3):
        await asyncio.sleep(seconds / 3)
        memory.append(f"{process.memory_info().rss / 1e6:.0f}")
    await clients
    is_prediction, is_right, times = map(np.array, zip(*record, strict=True))
    latencies = map(duration, np.quantile(times[is_prediction], [0.5, 0.99]))
    counts = f"{is_prediction.sum() / seconds:,.0f}", *latencies, (~is_prediction).sum()
    return [name, n_clients, *counts, (~is_right).sum(), ", ".join(memory)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--peer", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.peer:
        serve_pipeline()
        return
    # Near the stored wines but not among them, as new ones would be.
    rows = wines().with_columns(wines()["alcohol"] + 0.01).to_dicts()
    brief, lines = options.seconds / 6, []
    with running("benchmarks.serving", "--peer") as server:
        lines += [asyncio.run(load("scikit-learn", server, rows, brief, n)) for n in (N_CLIENTS, 1)]
    with tempfile.TemporaryDirectory() as folder:
        nearkin.train(wines(), "quality", bins=[5, 7]).save(path := Path(folder, "wine.nearkin"))
        with running("nearkin", "serve", path, "--port", "0", "--allow-edits") as server:
            lines += [asyncio.run(load("nearkin", server, rows, brief, n)) for n in (N_CLIENTS, 1)]
            mixed = load("nearkin, with edits", server, rows, options.seconds, edits=True)
            lines.append(asyncio.run(mixed))
    print(machine(), end="\n\n")
    heading = ["Server", "Clients", "Predictions a second", "Median", "99th percentile", "Edits"]
    print_table([*heading, "Errors", "MB after each third"], lines)


if __name__ == "__main__":
    main()
